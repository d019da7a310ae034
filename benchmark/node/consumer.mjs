// The Node peer's consumer: looks a batch's events up together, tells the shop, and leaves any retry to SQS.
const CALL_MILLISECONDS_MAX = 10_000;

async function call(url, options) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(CALL_MILLISECONDS_MAX) });
  const body = await response.text();
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return body;
}

async function stripe(path) {
  return JSON.parse(await call(process.env.STRIPE_URL + path, { headers: { authorization: "Bearer benchmark-only-key" } }));
}

async function paidOrder(webhook) {
  // HibouPay has no lookup.
  if (webhook.event === "payment.approved") return webhook.platformPaymentId;
  const intent = await stripe(`/v1/payment_intents/${webhook.data.object.id}?expand[]=latest_charge.balance_transaction`);
  if (intent.status !== "succeeded") return undefined;
  const sessions = await stripe(`/v1/checkout/sessions?payment_intent=${intent.id}`);
  return sessions.data[0].client_reference_id;
}

async function consume(record) {
  const reference = await paidOrder(JSON.parse(record.body));
  if (!reference) return;
  await call(process.env.SHOP_URL, { method: "POST", body: JSON.stringify({ type: "payment.paid", data: { reference } }) });
}

export async function handler({ Records }) {
  const outcomes = await Promise.allSettled(Records.map(consume));
  const failed = Records.filter((_, index) => outcomes[index].status === "rejected");
  return { batchItemFailures: failed.map((record) => ({ itemIdentifier: record.messageId })) };
}
