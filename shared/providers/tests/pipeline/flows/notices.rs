//! Declines and warnings, which only a shop that asks for them is told.

use paylatch_sandbox::Provider::{Adyen, Asaas, Mercadopago, Stripe};
use paylatch_sandbox::Step;

use crate::world::{CAPTURE, HOUR, World};

#[test]
fn each_decline_is_told_once_with_its_cause() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    world.play(&mut payment, &[Step::Decline, Step::Decline]);
    world.run_for(HOUR);
    world.play(&mut payment, &[CAPTURE]);

    assert_eq!(world.types(), ["payment.attempt_failed", "payment.attempt_failed", "payment.paid"]);
    assert_eq!(world.each("payment.attempt_failed")[0]["cause"], "card_declined");
}

#[test]
fn a_decline_that_is_heard_of_after_the_payment_is_old_news() {
    let world = World::new();
    let mut payment = world.payment(Stripe);
    let decline = world.happen(&mut payment, &[Step::Decline]).remove(0);
    world.play(&mut payment, &[CAPTURE]);
    world.announce(&decline);
    assert_eq!(world.types(), ["payment.paid"]);
}

#[test]
fn a_due_date_that_passes_is_a_failed_attempt() {
    let world = World::new();
    world.play(&mut world.payment(Asaas), &[Step::Await]);
    world.outwait();
    assert_eq!(world.effect("payment.attempt_failed")["cause"], "OVERDUE");
}

#[test]
fn a_fraud_warning_moves_no_money_and_reaches_only_a_shop_that_asks() {
    let warnings = [
        (Stripe, "radar.early_fraud_warning.created"),
        (Mercadopago, "stop_delivery_op_wh"),
        (Adyen, "NOTIFICATION_OF_FRAUD"),
    ];
    for (provider, name) in warnings {
        let (asking, silent) = (World::new(), World::with_only_money());
        for world in [&asking, &silent] {
            let mut payment = world.payment(provider);
            world.play(&mut payment, &[CAPTURE]);
            world.announce(&world.reach(&mut payment, name));
            assert_eq!(world.status(&payment), "paid", "{provider}");
        }
        assert_eq!(asking.types(), ["payment.paid", "payment.warning"], "{provider}");
        assert_eq!(silent.types(), ["payment.paid"], "{provider}");
    }
}
