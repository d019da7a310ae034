// The Node peer: verifies a HibouPay or Stripe webhook, dedupes it with Powertools, and queues it.
import { createHmac, timingSafeEqual } from "node:crypto";
import { IdempotencyConfig, makeIdempotent } from "@aws-lambda-powertools/idempotency";
import { DynamoDBPersistenceLayer } from "@aws-lambda-powertools/idempotency/dynamodb";
import { getParameter } from "@aws-lambda-powertools/parameters/ssm";
import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";

const TOLERANCE_SECONDS = 300;
const SECRETS_FRESH_SECONDS = 240;
const { signatureHeader, eventKeyJmesPath } = {
  hiboupay: { signatureHeader: "x-hiboupay-signature", eventKeyJmesPath: "[sessionId, event]" },
  stripe: { signatureHeader: "stripe-signature", eventKeyJmesPath: "id" },
}[process.env.PROVIDER ?? "hiboupay"];

const sqs = new SQSClient({});
const persistenceStore = new DynamoDBPersistenceLayer({ tableName: process.env.TABLE, keyAttr: "pk" });
const config = new IdempotencyConfig({ eventKeyJmesPath });

const enqueue = makeIdempotent(
  async (webhook) => {
    await sqs.send(new SendMessageCommand({ QueueUrl: process.env.QUEUE_URL, MessageBody: JSON.stringify(webhook) }));
    return "OK";
  },
  { persistenceStore, config },
);

function isAuthentic(secrets, header, body) {
  const { t, v1 = "" } = Object.fromEntries(header.split(",").map((entry) => entry.split("=")));
  const given = Buffer.from(v1, "hex");
  const matches = (secret) => {
    const expected = createHmac("sha256", secret).update(`${t}.${body}`).digest();
    return given.length === expected.length && timingSafeEqual(given, expected);
  };
  return Math.abs(Date.now() / 1000 - Number(t)) <= TOLERANCE_SECONDS && secrets.some(matches);
}

export async function handler(event, context) {
  config.registerLambdaContext(context);
  const options = { decrypt: true, transform: "json", maxAge: SECRETS_FRESH_SECONDS };
  const { secrets } = await getParameter(process.env.SECRETS_PARAMETER, options);
  if (!isAuthentic(secrets, event.headers[signatureHeader] ?? "", event.body)) {
    return { statusCode: 401, body: "Unauthorized" };
  }
  return { statusCode: 200, body: await enqueue(JSON.parse(event.body)) };
}
