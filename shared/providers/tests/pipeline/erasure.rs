//! Erasing all that is stored of one customer.

use futures::executor::block_on;
use paylatch_sandbox::Provider::Stripe;
use serde_json::{Value, json};

use crate::world::{World, operator};

fn invoice(id: &str, customer: &str, address: &str) -> Value {
    json!({ "id": id, "object": "invoice", "status": "draft", "customer": customer, "customer_address": address })
}

#[test]
fn a_customers_erasure_is_whole_and_lasting_and_spares_the_others() {
    erase_a_customer(&World::new());
    let indexed = World::new();
    indexed.reindex();
    erase_a_customer(&indexed);
}

fn erase_a_customer(world: &World) {
    let (payment, paid) = world.paid(Stripe);
    world.api(&payment, [crate::world::Reply::with(json!({ "customer": "cus_gone" }))]);
    world
        .accept(&world.altered(&paid, json!({ "data": { "object": { "customer": "cus_gone", "to": "Elm Street" } } })));
    world.stripe("invoice.created", invoice("in_1", "cus_gone", "Elm Street"));
    let merger = json!({ "id": "cus_other", "object": "customer", "was": { "customer": "cus_gone" } });
    world.stripe("customer.updated", merger);
    world.stripe("invoice.created", invoice("in_2", "cus_kept", "Oak Lane"));

    let erasure = block_on(world.pipeline.erase_customer(&["stripe".to_owned()], "cus_gone", &operator())).unwrap();
    assert_eq!((erasure.erased.len(), erasure.busy.len(), erasure.bodies_erased), (1, 0, 3));
    world.stripe("invoice.created", invoice("in_3", "cus_gone", "Elm Street"));
    world.stripe("customer.updated", json!({ "id": "cus_gone", "object": "customer", "address": "Elm Street" }));

    let stored = world.stored_text();
    assert!(!stored.contains("Elm Street") && !stored.contains("cus_gone") && stored.contains("Oak Lane"));
}
