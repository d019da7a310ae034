//! The demo's stories. Each is about one order, with payments of 50.00.

use paylatch_sandbox::Provider::{Adyen, Asaas, Hiboupay, Inyo, Mercadopago, Stripe, Yoobank};
use paylatch_sandbox::{Flow, Provider};

use super::stage::Beat;
use super::stage::Beat::{
    Begin, Claim, Forge, Lose, NewPayment, Refund, Register, Release, Repeat, Send, ShopFails, Subscription, Told,
};

pub(super) struct Story {
    pub(super) provider: Provider,
    pub(super) title: &'static str,
    pub(super) beats: &'static [Beat],
    pub(super) expected: &'static [&'static str],
}

#[rustfmt::skip]
pub(super) const ALL: &[Story] = &[
    story(Yoobank, "a payment, announced five times", &["paid 50"],
        &[Send("pay_in.created"), Repeat("pay_in.paid")]),
    story(Yoobank, "a forged payment", &[],
        &[Forge("pay_in.paid")]),
    story(Yoobank, "paid arrives before created", &["paid 50"],
        &[Send("pay_in.paid"), Told(1), Send("pay_in.created")]),
    story(Yoobank, "the webhook says 500, the lookup 50", &["held mismatch"],
        &[Lose("pay_in.paid"), Claim("pay_in.paid", 50_000)]),
    story(Yoobank, "the paid webhook never comes", &["paid 50"],
        &[Send("pay_in.awaiting_payment"), Lose("pay_in.paid")]),
    story(Yoobank, "an order of 80 is underpaid, then released", &["held order_mismatch", "paid 50"],
        &[Register("80"), Send("pay_in.paid"), Told(1), Release]),

    story(Hiboupay, "a payment, announced five times", &["paid"],
        &[Repeat("payment.approved")]),
    story(Hiboupay, "a forged payment", &[],
        &[Forge("payment.approved")]),
    story(Hiboupay, "an older expiry arrives after the approval", &["paid"],
        &[Send("payment.approved"), Told(1), Claim("session.expired", 5000)]),
    story(Hiboupay, "the webhook says approved, the lookup denied", &["failed"],
        &[Lose("payment.denied"), Claim("payment.approved", 5000)]),
    story(Hiboupay, "the shop is down for two tries", &["paid"],
        &[ShopFails(2), Send("payment.approved")]),
    story(Hiboupay, "the buyer pays one order twice", &["paid", "held order_already_paid"],
        &[Register("50"), Send("payment.approved"), Told(1), NewPayment, Send("payment.approved")]),

    story(Inyo, "a payment, announced five times", &["paid 50.00"],
        &[Repeat("pull.captured")]),
    story(Inyo, "a forged payment", &[],
        &[Forge("pull.captured")]),
    story(Inyo, "captured arrives before authorized", &["paid 50.00"],
        &[Send("pull.captured"), Told(1), Send("pull.authorized")]),
    story(Inyo, "the webhook says captured, the lookup declined", &["failed 50.00"],
        &[Lose("pull.declined"), Claim("pull.captured", 5000)]),
    story(Inyo, "the captured webhook never comes", &["authorized 50.00", "paid 50.00"],
        &[Send("pull.authorized"), Told(1), Lose("pull.captured")]),
    story(Inyo, "two partial refunds share one key", &["paid 50.00", "refunded 20.00", "refunded 5.00"],
        &[Send("pull.captured"), Told(1), Refund("pull.partially_refunded", 2000), Told(2),
          Refund("pull.partially_refunded", 500)]),
    story(Inyo, "it is refunded before any webhook", &["returned 50.00"],
        &[Lose("pull.refunded"), Send("pull.captured")]),

    story(Stripe, "a decline, then three events for one success", &["attempt_failed 50.00", "paid 50.00"],
        &[Send("payment_intent.payment_failed"), Told(1), Send("charge.succeeded"), Send("payment_intent.succeeded"),
          Send("checkout.session.completed")]),
    story(Stripe, "Checkout's own event never comes", &["paid 50.00"],
        &[Begin(Flow::Checkout), Send("payment_intent.succeeded")]),
    story(Stripe, "a subscription renews, fails to, and ends",
        &["activated", "paid 50.00", "paid 50.00 (renewal)", "attempt_failed 50.00 (renewal)", "past_due", "ended"],
        &[Register("50"), Subscription("customer.subscription.updated:active"), Told(1),
          Begin(Flow::FirstCycle), Send("invoice.paid"), Told(2),
          Begin(Flow::Renewal), Send("invoice.paid"), Told(3),
          Begin(Flow::Renewal), Send("invoice.payment_failed"), Told(4),
          Subscription("customer.subscription.updated:past_due"), Told(5),
          Subscription("customer.subscription.deleted")]),
    story(Mercadopago, "an order also shows as a payment", &["paid 50.00"],
        &[Begin(Flow::Order), Send("order.processed"), Send("payment.approved")]),
    story(Mercadopago, "it is paid, and sends no webhook at all", &["paid 50.00"],
        &[Lose("payment.approved")]),
    story(Mercadopago, "a chargeback opens, and is won", &["paid 50.00", "disputed 50.00", "dispute_won 50.00"],
        &[Send("payment.approved"), Told(1), Send("payment.charged_back"), Told(2),
          Send("payment.chargeback_reimbursed")]),
    story(Adyen, "a refund overtakes its payment", &["paid 50.00", "refunded 10.00"],
        &[Refund("REFUND", 1000), Send("AUTHORISATION")]),
    story(Asaas, "confirmed and received both mean paid", &["paid 50.00"],
        &[Send("PAYMENT_CONFIRMED"), Repeat("PAYMENT_RECEIVED")]),
];

const fn story(
    provider: Provider,
    title: &'static str,
    expected: &'static [&'static str],
    beats: &'static [Beat],
) -> Story {
    Story { provider, title, beats, expected }
}
