//! Mercado Pago's orders, purchases with two cards, and its other topics.

use futures::executor::block_on;
use paylatch_core::{Binding, Kind};
use paylatch_sandbox::Provider::Mercadopago;
use paylatch_sandbox::{Flow, Step};
use serde_json::{Value, json};

use crate::world::fixtures::mercadopago_request;
use crate::world::{CAPTURE, HOUR, NOTHING, Reply, World, key};

fn approved(id: u64, amount: u64) -> Value {
    json!({
        "id": id,
        "status": "approved",
        "collector_id": 100_200_300,
        "transaction_amount": amount,
        "currency_id": "BRL",
        "external_reference": "basket",
    })
}

#[test]
fn an_order_and_its_payment_are_one_sum_whichever_side_arrives() {
    for sides in [&["order"][..], &["payment"], &["order", "payment"], &["payment", "order"]] {
        let world = World::new();
        let mut payment = world.in_flow(Mercadopago, Flow::Order);
        for step in [CAPTURE, Step::Refund { cents: 3000 }] {
            let events = world.happen(&mut payment, &[step]);
            for side in sides {
                world.announce(events.iter().find(|event| event.name.starts_with(side)).unwrap());
            }
            world.run_for(HOUR);
        }

        assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 30"], "{sides:?}");
        assert_eq!(world.effect("payment.paid")["payment_id"], world.effect("payment.refunded")["payment_id"]);
    }
}

#[test]
fn shipping_is_part_of_the_price() {
    let world = World::new();
    world.register("basket", "100", "BRL");
    let mut payment = approved(1, 80);
    payment["shipping_amount"] = json!(20);
    world.show("/v1/payments/1", payment);
    world.mercadopago("payment", "1");
    assert_eq!(world.told(), ["payment.paid 100"]);
}

#[test]
fn a_purchase_with_two_cards_ships_once() {
    for price in [Some("100"), None] {
        let world = World::new();
        price.inspect(|price| world.register("basket", price, "BRL"));
        let parts = [approved(1, 60), approved(2, 40)];
        world.show("/merchant_orders/7", json!({ "id": 7, "total_amount": 100, "payments": parts }));
        for mut part in parts {
            part["order"] = json!({ "id": 7, "type": "mercadopago" });
            world.show(&format!("/v1/payments/{}", part["id"]), part);
        }
        world.mercadopago("topic_merchant_order_wh", "7");
        world.mercadopago("payment", "2");
        world.mercadopago("payment", "1");
        world.run_for(HOUR);

        let mut types = world.types();
        types.sort();
        assert_eq!(types, ["payment.paid", "payment.part_paid"], "{price:?}");
    }
}

#[test]
fn a_card_validation_is_no_sale() {
    let world = World::new();
    let mut validation = approved(1, 0);
    validation["operation_type"] = json!("card_validation");
    world.show("/v1/payments/1", validation);
    world.mercadopago("payment", "1");
    world.outwait();
    assert_eq!(world.told(), NOTHING);
    assert_eq!(world.ignored().len(), 1);
}

#[test]
fn a_chargebacks_own_topic_leads_to_its_payment() {
    let world = World::new();
    let mut payment = world.payment(Mercadopago);
    world.play(&mut payment, &[CAPTURE]);
    world.happen(&mut payment, &[Step::OpenDispute]);
    let deadline = "2026-09-20T23:59:59.000-03:00";
    let case = json!({ "payments": [payment.id], "date_documentation_deadline": deadline });
    world.show("/v1/chargebacks/234000062890459000", case);
    world.mercadopago("topic_chargebacks_wh", "234000062890459000");
    assert_eq!(world.effect("payment.disputed")["respond_by"], "2026-09-21T02:59:59Z");
}

#[test]
fn a_topic_that_leads_nowhere_is_held_in_the_end() {
    let world = World::new();
    world.api_at("/merchant_orders/7", [Reply::Status(500)]);
    world.mercadopago("topic_merchant_order_wh", "7");
    world.outwait();
    assert_eq!(world.held().len(), 1);
}

#[test]
fn an_unsigned_ipn_call_is_refused_without_ringing_the_alarm() {
    let world = World::new();
    let mut call = mercadopago_request("payment", "1", json!({}), world.now());
    *call.uri_mut() = "/webhooks/mercadopago?topic=payment&id=1".parse().unwrap();

    assert_eq!(world.post(&call), 401);
    assert_eq!((world.signals("unsigned"), world.signals("refused")), (1, 0));
    assert!(world.table().items().is_empty());
}

#[test]
fn what_only_the_payments_side_shows_reaches_its_order() {
    let world = World::new();
    let mut payment = world.in_flow(Mercadopago, Flow::Order);
    world.play(&mut payment, &[CAPTURE]);
    world.announce(&world.reach(&mut payment, "stop_delivery_op_wh"));
    let mediation = json!({ "status": "in_mediation", "date_last_updated": "2026-09-08T09:00:00.000-03:00" });
    world.api(&payment, [Reply::with(mediation)]);
    world.mercadopago("payment", &payment.id);
    assert_eq!(world.types(), ["payment.paid", "payment.warning", "payment.disputed"]);
}

#[test]
fn an_order_and_its_payment_that_were_both_held_are_still_one_sum() {
    let world = World::new();
    let mut payment = world.in_flow(Mercadopago, Flow::Order);
    let paths = [format!("/v1/payments/{}", payment.id), format!("/v1/orders/{}", payment.twin_id().unwrap())];
    paths.iter().for_each(|path| world.api_at(path, [Reply::Status(500)]));
    world.play(&mut payment, &[CAPTURE]);
    world.outwait();
    paths.iter().for_each(|path| world.api_at(path, [Reply::Truth]));
    world.run_for(12 * HOUR);

    assert_eq!(world.types(), ["payment.held", "payment.held", "payment.paid"]);
    assert!(world.held().is_empty());
}

#[test]
fn an_order_follows_a_binding_of_its_payment() {
    let world = World::new();
    let mut payment = world.in_flow(Mercadopago, Flow::Order);
    block_on(world.pipeline.bind(&key(&payment), Kind::Payment, &Binding::new("basket".parse().unwrap()))).unwrap();
    world.purge_queue();
    world.announce(&world.pay(&mut payment));
    assert_eq!(world.effect("payment.paid")["reference"], "basket");
}
