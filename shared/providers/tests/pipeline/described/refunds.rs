//! Refunds that a provider shows in a misleading way: too early, beyond the price, or mixed with disputes' money.

use serde_json::{Value, json};

use super::{Acme, SECRET, request};
use crate::world::{MINUTE, NOTHING};

const MIXED: &str = r#"
events = [
    { types = "changed" },
    { types = "refunded", says = "refund", id = "/id", amount = "/amount", currency = "fixed:EUR" },
]
payment.captured = "/with_tip"

[refunds]
whole_when = { "/all_back" = true }
list = { rows = "/refunds" }
id = "/id"
amount = "/amount"
made_at = "/at"
status = { done = { "/state" = "done" }, pending = { "/state" = "new" }, failed = { "/state" = "failed" } }

[disputes]
list = { rows = "/disputes" }
id = "/id"
amount = "/amount"
made_at = "/at"
status = { open = { "/state" = "open" }, won = { "/state" = "won" }, lost = { "/state" = "lost" } }
shows_as_refund = true
"#;

fn row(id: &str, state: &str, cents: u32, day: u8) -> Value {
    json!({ "id": id, "state": state, "amount": cents, "at": format!("2026-03-{day:02}T10:00:00Z") })
}

impl Acme {
    fn with_a_payment(fields: Value) -> Self {
        let acme = Self::new(MIXED);
        acme.change_to(fields);
        acme
    }

    fn change_to(&self, fields: Value) {
        self.show(fields);
        self.announce("changed");
        self.world.run_for(10 * MINUTE);
    }

    fn told_since_paid(&self) -> Vec<String> {
        let told = self.world.told();
        assert_eq!(told[0], "payment.paid 100");
        told[1..].to_vec()
    }
}

#[test]
fn a_payment_that_shows_as_refunded_is_not_told_so_while_its_last_refund_is_pending() {
    let acme = Acme::with_a_payment(json!({}));
    let refunds =
        |state| json!({ "all_back": true, "refunds": [row("r1", "done", 3000, 1), row("r2", state, 7000, 2)] });
    acme.change_to(refunds("new"));
    assert_eq!(acme.told_since_paid(), ["payment.refunded 30"]);
    acme.change_to(refunds("done"));
    assert_eq!(acme.told_since_paid(), ["payment.refunded 30", "payment.refunded 70"]);
}

#[test]
fn refunds_beyond_the_price_are_told_in_full() {
    for with_tip in [10_000, 12_000] {
        let acme = Acme::with_a_payment(json!({ "with_tip": with_tip }));
        let refunds = [row("r1", "done", 10_000, 1), row("r2", "done", 2000, 2)];
        acme.change_to(json!({ "with_tip": with_tip, "refunds": refunds[..1] }));
        acme.change_to(json!({ "with_tip": with_tip, "refunds": refunds }));
        assert_eq!(acme.told_since_paid(), ["payment.refunded 100", "payment.refunded 20"]);
    }
}

#[test]
fn a_payment_that_nobody_requested_is_told_with_what_came() {
    let acme = Acme::with_a_payment(json!({ "amount": 0, "with_tip": 10_000 }));
    assert_eq!(acme.world.told(), ["payment.paid 100"]);
}

#[test]
fn a_reversal_that_showed_before_its_dispute_is_not_told_again() {
    for (cents, opened_on) in [(10_000, 1), (10_000, 3), (4000, 1)] {
        let acme = Acme::with_a_payment(json!({}));
        let reversal = [row("r1", "done", cents, 2)];
        acme.change_to(json!({ "refunds": reversal }));
        acme.change_to(json!({ "refunds": reversal, "disputes": [row("d1", "lost", cents, opened_on)] }));
        acme.world.outwait();
        let refunded = format!("payment.refunded {}", cents / 100);
        assert_eq!(acme.told_since_paid(), [refunded.as_str(), "payment.held unreadable"]);
    }
}

#[test]
fn a_refund_and_a_later_lost_dispute_are_both_told_whether_or_not_its_money_shows() {
    let refunds = [row("r1", "done", 3000, 1), row("r2", "done", 7000, 3)];
    for shown in [&refunds[..1], &refunds] {
        let acme = Acme::with_a_payment(json!({}));
        acme.change_to(json!({ "refunds": refunds[..1] }));
        acme.change_to(json!({ "refunds": shown, "disputes": [row("d1", "lost", 7000, 2)] }));
        assert_eq!(acme.told_since_paid(), ["payment.refunded 30", "payment.reversed 70"]);
    }
}

#[test]
fn a_won_disputes_money_is_no_refund_and_a_real_refund_after_it_is() {
    let acme = Acme::with_a_payment(json!({}));
    let refunds = [row("r1", "done", 10_000, 2), row("r2", "done", 3000, 9)];
    for state in ["open", "won"] {
        acme.change_to(json!({ "refunds": refunds[..1], "disputes": [row("d1", state, 10_000, 1)] }));
    }
    assert_eq!(acme.told_since_paid(), ["payment.disputed 100", "payment.dispute_won 100"]);

    // By now the provider may have stopped showing the dispute's money, or not.
    for shown in [&refunds[1..], &refunds] {
        acme.show(json!({ "refunds": shown, "disputes": [row("d1", "won", 10_000, 1)] }));
        let body = json!({ "type": "refunded", "payment": "p1", "id": "r2", "amount": 3000 });
        acme.world.accept(&request("", &[("x-token", SECRET)], &body.to_string()));
        acme.world.outwait();
        assert_eq!(acme.told_since_paid()[2..], ["payment.refunded 30"]);
    }
}

const NO_AMOUNT: &str = r#"
events = [{ types = "paid", says = "paid" }, { types = "refunded", says = "refund" }, { types = "changed" }]
refunds = { total = "/back" }
"#;

#[test]
fn the_change_that_one_webhook_claims_is_not_taken_for_the_one_that_another_hints_at() {
    let acme = Acme::new(NO_AMOUNT);
    // The API lags: at first it does not know the payment, and then it shows it without its refund.
    acme.announce("changed");
    acme.show(json!({ "back": 0 }));
    acme.announce("paid");
    assert_eq!(acme.world.told(), ["payment.paid 100"]);

    acme.show(json!({ "back": 3000 }));
    acme.world.run_for(10 * MINUTE);
    assert_eq!(acme.told_since_paid(), ["payment.refunded 30"]);
}

#[test]
fn a_refund_of_no_stated_amount_is_held_if_no_lookup_shows_one() {
    let acme = Acme::new(NO_AMOUNT);
    acme.show(json!({ "back": 0 }));
    acme.announce("refunded");
    acme.world.outwait();
    assert_eq!(acme.told_since_paid(), ["payment.held unconfirmed"]);
    let detail = acme.world.held().remove(0).hold.unwrap().detail;
    assert!(detail.starts_with("a webhook claims a refund of no stated amount, and the lookup shows"), "{detail}");
}

#[test]
fn an_earlier_refund_is_not_taken_for_one_of_no_stated_amount() {
    let acme = Acme::new(NO_AMOUNT);
    acme.change_to(json!({ "back": 1000 }));
    acme.show(json!({ "back": 3000 }));
    acme.announce("refunded");
    acme.show(json!({ "back": 7000 }));
    acme.world.run_for(10 * MINUTE);
    assert_eq!(acme.told_since_paid(), ["payment.refunded 10", "payment.refunded 20", "payment.refunded 40"]);
}

#[test]
fn a_lookup_that_lags_does_not_bring_back_a_refund_that_failed_before_it_was_counted() {
    let refunds = |state| json!({ "refunds": [row("r1", state, 3000, 1)] });
    let acme = Acme::with_a_payment(refunds("failed"));
    acme.show(refunds("done"));
    acme.announce("changed");
    acme.show(refunds("failed"));
    acme.world.run_for(10 * MINUTE);
    assert_eq!(acme.told_since_paid(), NOTHING);

    acme.change_to(json!({ "refunds": [row("r1", "failed", 3000, 1), row("r2", "done", 3000, 2)] }));
    assert_eq!(acme.told_since_paid(), ["payment.refunded 30"]);
}

#[test]
fn a_status_that_lags_behind_a_failed_refund_is_no_refund() {
    let acme = Acme::with_a_payment(json!({}));
    acme.change_to(json!({ "all_back": true, "refunds": [row("r1", "failed", 10_000, 1)] }));
    assert_eq!(acme.told_since_paid(), NOTHING);
}

#[test]
fn a_refund_that_shows_only_once_it_has_failed_is_taken_back() {
    let refunds = |state| json!({ "refunds": [row("r1", state, 3000, 1)] });
    let acme = Acme::with_a_payment(json!({}));
    acme.show(refunds("done"));
    acme.announce("changed");
    acme.show(refunds("failed"));
    acme.world.run_for(10 * MINUTE);
    assert_eq!(acme.told_since_paid(), ["payment.refunded 30", "payment.refund_failed 30"]);
}
