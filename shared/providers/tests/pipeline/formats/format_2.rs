//! Format 2, whose files never change.

use serde_json::{Value, json};

use super::golden;
use super::story::stage;
use crate::world::{HOUR, MINUTE, Reply, World};

pub(super) fn empty_stack() -> World {
    let world = stage();
    let refunded = json!({ "status": "REFUNDED", "parentPaymentId": "t1", "amount": 95, "currency": "USD" });
    world.api_at("/payments/unstated", [Reply::Body(refunded.to_string())]);

    world.set("effects", json!({ "also": ["subscriptions"] }));
    world.show("/v1/subscriptions/sub_1", subscription());
    let row = json!({ "status": "paid", "payment": { "payment_intent": "pi_renewal" } });
    world.show("/v1/invoice_payments", json!({ "data": [row] }));
    let transactions = json!({ "payments": [{ "reference_id": "3001" }] });
    let order =
        json!({ "status": "processed", "total_amount": "100", "currency": "BRL", "transactions": transactions });
    world.show("/v1/orders/ORD1", order);
    world.show("/v3/payments/pay_cash", json!({ "id": "pay_cash", "status": "PENDING", "value": 100 }));
    world
}

pub(super) fn subscription() -> Value {
    json!({ "id": "sub_1", "status": "active", "customer": "cus_1", "metadata": { "order_id": "plan" } })
}

fn restored() -> World {
    let world = empty_stack();
    world.skip(10 * MINUTE);
    golden::restore(2, &world);
    world
}

#[test]
fn golden_items_show_what_they_showed_when_written() {
    let world = restored();
    golden::assert_shown_as(2, &world);
    assert!(world.order("basket").partial);
}

#[test]
fn the_sweeper_alone_carries_golden_work_on() {
    let world = restored();
    world.run_for(HOUR);
    assert_eq!(world.attempts(), golden::read(2, "pending-effects.jsonl"));
    assert_eq!((world.signals("fault"), world.signals("newer format")), (0, 0));
}
