// The least that can stand in for Lambda's Node runtime, whose own client does more and has to be compiled.
import { request } from "node:http";
import { text } from "node:stream/consumers";

const { handler } = await import(`./dist/${process.argv[2] ?? "handler"}.mjs`);
const base = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation`;

function call(method, path, body) {
  return new Promise((resolve, reject) => request(`${base}/${path}`, { method }, resolve).on("error", reject).end(body));
}

for (;;) {
  const next = await call("GET", "next");
  const awsRequestId = next.headers["lambda-runtime-aws-request-id"];
  const deadline = Number(next.headers["lambda-runtime-deadline-ms"]);
  const context = { awsRequestId, getRemainingTimeInMillis: () => deadline - Date.now() };
  const answer = await handler(JSON.parse(await text(next)), context);
  await text(await call("POST", `${awsRequestId}/response`, JSON.stringify(answer)));
}
