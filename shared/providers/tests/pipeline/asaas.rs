//! Asaas: several statuses mean paid, and each instalment is a payment of its own.

use paylatch_sandbox::Provider::Asaas;
use paylatch_sandbox::Step;
use serde_json::json;

use crate::world::{CAPTURE, DAY, NOTHING, Reply, World};

fn pay_instalment(world: &World, number: u8) {
    let mut payment = world.payment(Asaas);
    payment.reference = "basket".to_owned();
    let place = json!({ "installment": "plan-1", "installmentNumber": number });
    world.api(&payment, [Reply::with(&place)]);
    world.accept(&world.altered(&world.pay(&mut payment), json!({ "payment": place })));
}

#[test]
fn an_overdue_charge_is_paid_once_though_confirmed_and_received_a_month_apart() {
    let world = World::with_only_money();
    let mut payment = world.payment(Asaas);
    world.play(&mut payment, &[Step::Await]);
    world.outwait();
    assert_eq!(world.told(), NOTHING);

    for event in world.happen(&mut payment, &[CAPTURE]) {
        world.announce(&event);
        world.skip(30 * DAY);
    }
    assert_eq!(world.told(), ["payment.paid 100"]);
    assert_eq!(world.effect("payment.paid")["currency"], "BRL");
}

#[test]
fn with_no_order_the_first_instalment_is_the_one_that_is_paid() {
    let world = World::new();
    for number in [2, 1, 3] {
        pay_instalment(&world, number);
    }
    assert_eq!(world.types(), ["payment.part_paid", "payment.paid", "payment.part_paid"]);
}

#[test]
fn with_an_order_the_instalment_that_completes_it_is_paid() {
    let world = World::new();
    world.register("basket", "300", "BRL");
    for number in [1, 3, 2] {
        pay_instalment(&world, number);
    }
    assert_eq!(world.types(), ["payment.part_paid", "payment.part_paid", "payment.paid"]);
}

#[test]
fn only_refunds_that_are_done_count() {
    let world = World::new();
    let (payment, event) = world.paid(Asaas);
    let refunds = [("DONE", 2), ("PENDING", 10), ("CANCELLED", 20), ("DONE", 3)]
        .map(|(status, value)| json!({ "status": status, "value": value }));
    world.api(&payment, [Reply::with(json!({ "status": "RECEIVED_IN_CASH", "refunds": refunds }))]);
    world.announce(&event);
    assert_eq!(world.told(), ["payment.paid 100", "payment.refunded 5"]);
}

#[test]
fn the_lookup_names_its_client_as_asaas_demands() {
    let world = World::new();
    world.announce(&world.paid(Asaas).1);
    let request = world.state().requests.remove(0);
    assert!(!request.headers()["user-agent"].is_empty());
}
