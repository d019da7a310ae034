// A company's OpenID Connect provider, for the tests of the team's console. It takes any name on its list, with no password.
//
// Its argument is JSON: { client, people }. A person's `claims` are in the ID token, or with `thin` only at the
// userinfo endpoint. Providers differ in that.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const { client, people } = JSON.parse(process.argv[2]);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
// To a browser this is another site than 127.0.0.1, where the console is.
const issuer = `http://localhost:${server.address().port}`;

const provider = new Provider(issuer, {
  clients: [client],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  conformIdTokenClaims: false,
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: (use) => (people[sub].thin && use === "id_token" ? { sub } : { sub, ...people[sub].claims }),
  }),
  renderError: (context, error) => {
    context.body = error;
  },
});

async function logIn(request, response, name) {
  const { params } = await provider.interactionDetails(request, response);
  if (!(name in people)) {
    return provider.interactionFinished(request, response, { error: "access_denied", error_description: "<b>no</b>" });
  }
  const grant = new provider.Grant({ accountId: name, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: name }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const serveProtocol = provider.callback();
server.on("request", (request, response) => {
  const url = new URL(request.url, issuer);
  if (!url.pathname.startsWith("/interaction/")) return serveProtocol(request, response);
  if (url.searchParams.has("name")) return logIn(request, response, url.searchParams.get("name"));
  response.setHeader("Content-Type", "text/html");
  response.end('<form><label>Name <input name="name"></label><button>Log in</button></form>');
});
console.log(`The issuer is ${issuer}`);
