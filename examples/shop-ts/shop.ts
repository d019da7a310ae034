// A small shop that takes its payments through Paylatch. Copy `apply` first: the rest is what your framework does.
// It needs Node.js 22.18 or later, and has the same routes and settings as ../shop/shop.py.
//
//     cd examples/shop-ts && npm ci && npm start
//     paylatch dev --forward http://127.0.0.1:8000/paylatch
//
// `npm run types` makes paylatch.d.ts from docs/openapi.yaml. Only your editor and `npm run check` need that file.

import { randomUUID } from "node:crypto";
import { DatabaseSync } from "node:sqlite";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import createClient from "openapi-fetch";
import { Webhook } from "standardwebhooks";
import type { components, paths } from "./paylatch.js";

type Effect = components["schemas"]["Effect"];
type OrderState = components["schemas"]["OrderState"];
type Status = components["schemas"]["Status"];

const { env } = process;
const webhook = new Webhook(env.PAYLATCH_EFFECT_SECRET ?? "whsec_cGF5bGF0Y2gtbG9jYWwtZWZmZWN0cw==");
const paylatch = createClient<paths>({
  baseUrl: env.PAYLATCH_URL ?? "http://127.0.0.1:8787",
  headers: { Authorization: `Bearer ${env.PAYLATCH_TOKEN ?? "paylatch-local-shop"}` },
  fetch: (request) =>
    fetch(request, { signal: AbortSignal.timeout(10_000) }).catch((error) =>
      Response.json({ detail: `could not reach Paylatch: ${error.cause ?? error}` }, { status: 503 }),
    ),
});

// Amounts are text, so that none passes through a float. The warehouse works from `shipments`.
const db = new DatabaseSync(env.SHOP_DATABASE ?? "shop.sqlite3", { timeout: 10_000 });
db.exec(`
  CREATE TABLE IF NOT EXISTS orders (reference TEXT PRIMARY KEY, amount TEXT, currency TEXT);
  CREATE TABLE IF NOT EXISTS effects (id TEXT PRIMARY KEY);
  CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS order_states (reference TEXT PRIMARY KEY, version INTEGER, state TEXT);
`);

// An order's payments are told independently, so an older state can come after a newer one.
const KEEP_NEWEST_STATE = `
  INSERT INTO order_states VALUES (?, ?, ?)
  ON CONFLICT DO UPDATE SET version = excluded.version, state = excluded.state WHERE excluded.version > version
`;

// While a bill is past due the provider keeps trying the card, and this shop lets the buyer stay.
const STATUSES_WITH_ACCESS: Status[] = ["active", "past_due"];

/** Does an effect's work once, whatever its type, and however often and however concurrently it comes. */
function apply({ id, data }: Effect): void {
  // The id and the work are committed together or not at all, so a crash can neither lose nor repeat the work.
  transaction(() => {
    if (db.prepare("INSERT OR IGNORE INTO effects VALUES (?)").run(id).changes === 0) return;
    if (data.fulfil) db.prepare("INSERT INTO shipments VALUES (?)").run(data.reference);
    if ("order" in data && data.order) {
      db.prepare(KEEP_NEWEST_STATE).run(data.reference, data.order.version, JSON.stringify(data.order));
    }
  });
}

/** Commits when `work` returns, or rolls back if it throws. All requests share a connection, so it must not await. */
function transaction(work: () => void): void {
  db.exec("BEGIN IMMEDIATE");
  try {
    work();
    db.exec("COMMIT");
  } finally {
    if (db.isTransaction) db.exec("ROLLBACK");
  }
}

function findOrder(reference: string) {
  const order = db.prepare("SELECT * FROM orders WHERE reference = ?").get(reference);
  const kept = db.prepare("SELECT state FROM order_states WHERE reference = ?").get(reference);
  const shipped = db.prepare("SELECT 1 FROM shipments WHERE reference = ?").all(reference).length;
  const { status, refunded_total }: Pick<OrderState, "status" | "refunded_total"> = kept
    ? JSON.parse(String(kept.state))
    : { status: "unpaid", refunded_total: "0" };
  return order && { ...order, status, shipped, refunded_total };
}

const app = new Hono().use(bodyLimit({ maxSize: 256 * 1024 }));

// If `apply` throws, the answer is 500 and Paylatch sends the effect again.
app.post("/paylatch", async (c) => {
  const body = await c.req.text();
  let effect: Effect;
  try {
    effect = webhook.verify(body, c.req.header()) as Effect; // Over the raw text, before any parsing.
  } catch {
    return c.json({ error: "not signed by Paylatch" }, 401);
  }
  apply(effect);
  return c.json({});
});

// A real shop takes the price from its own catalogue, never from the request.
app.post("/orders", async (c) => {
  const asked = await c.req.json<Record<string, unknown> | null>().catch(() => null);
  if (asked?.amount === undefined || asked.currency === undefined) {
    return c.json({ error: "send JSON with an amount and a currency" }, 400);
  }
  const terms = { amount: String(asked.amount), currency: String(asked.currency) };
  const reference = String(asked.reference || `order-${randomUUID()}`);
  const insert = db.prepare("INSERT OR IGNORE INTO orders VALUES (?, ?, ?)");
  if (insert.run(reference, terms.amount, terms.currency).changes === 0) {
    return c.json({ error: "that order exists" }, 409);
  }
  // From now on Paylatch holds a payment of any other amount, and a second payment.
  // The `-` in the path stands for the reference, which goes in the query, where any character is safe.
  const { error, response } = await paylatch.PUT("/v1/orders/{reference}", {
    params: { path: { reference: "-" }, query: { reference } },
    body: terms,
  });
  if (!response.ok) {
    db.prepare("DELETE FROM orders WHERE reference = ?").run(reference);
    return c.json({ error: error?.detail }, [400, 422].includes(response.status) ? 400 : 502);
  }
  return c.json(findOrder(reference), 201);
});

// For `paylatch reconcile --shop`. A real shop shows this only to its staff.
app.get("/orders.csv", (c) => {
  const kept = db.prepare("SELECT reference, state FROM orders JOIN order_states USING (reference)").all();
  const rows = kept.map(({ reference, state }) => {
    const { paid_total, refunded_total, currency }: OrderState = JSON.parse(String(state));
    return [`"${String(reference).replaceAll('"', '""')}"`, paid_total, refunded_total, currency].join(",");
  });
  const lines = ["reference,paid_total,refunded_total,currency", ...rows, ""];
  return c.body(lines.join("\r\n"), 200, { "Content-Type": "text/csv" });
});

app.get("/orders/:reference", (c) => {
  const order = findOrder(c.req.param("reference"));
  return order ? c.json(order) : c.json({ error: "no such order" }, 404);
});

// A busy shop would store each subscription's `status` instead, from its effect with the highest `sequence`.
app.get("/orders/:reference/access", async (c) => {
  const { data, error, response } = await paylatch.GET("/v1/orders/{reference}", {
    params: { path: { reference: "-" }, query: { reference: c.req.param("reference") } },
  });
  if (!data) return c.json({ error: error?.detail }, response.status === 404 ? 404 : 502);
  return c.json({
    access: data.subscriptions.some((it) => STATUSES_WITH_ACCESS.includes(it.status)),
    subscriptions: Object.fromEntries(data.subscriptions.map((it) => [`${it.provider}/${it.payment_id}`, it.status])),
  });
});

// Tells the buyer where the payment stands, even before its webhook. Only an effect ships the order.
app.get("/return/:provider/:payment_id", async (c) => {
  const { provider, payment_id } = c.req.param();
  const { data } = await paylatch.POST("/v1/payments/{provider}/{payment_id}/sync", {
    params: { path: { provider, payment_id: "-" }, query: { payment_id } },
  });
  return c.json({ payment: data?.status ?? "pending" });
});

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(env.SHOP_PORT ?? 8000) }, ({ port }) =>
  console.log(`The shop is open at http://127.0.0.1:${port}`),
);
