//! A provider's fewest events tell the shop all that its other events would.

use paylatch_providers::Profile;
use paylatch_sandbox::Provider::Stripe;
use paylatch_sandbox::{Flow, Step};

use crate::world::{CAPTURE, MINUTE, World};

/// Each effect, with the references that were fulfilled.
fn told(flow: Flow, steps: &[Step], is_sent: impl Fn(&str) -> bool) -> (Vec<String>, Vec<String>) {
    let world = World::new();
    let mut payment = world.in_flow(Stripe, flow);
    for &step in steps {
        for event in world.happen(&mut payment, &[step]).iter().filter(|event| is_sent(&event.name)) {
            world.announce(event);
        }
        world.run_for(2 * MINUTE);
    }
    (world.told(), world.fulfilled())
}

#[test]
fn stripes_lose_no_effect() {
    let fewest = Profile::of("stripe").unwrap().fewest_events();
    let refund = Step::Refund { cents: 2500 };
    let stories: [(Flow, &[Step]); 10] = [
        (Flow::Plain, &[Step::Decline, CAPTURE, refund, refund, Step::FailRefund]),
        (Flow::Plain, &[Step::Authorize, Step::Cancel]),
        (Flow::Checkout, &[CAPTURE, Step::OpenDispute, Step::LoseDispute]),
        (Flow::Checkout, &[Step::Authorize, CAPTURE]),
        (Flow::Debit, &[Step::Await, CAPTURE]),
        (Flow::Debit, &[Step::Await, Step::Decline]),
        (Flow::EmptyCheckout, &[Step::Capture { cents: 0 }]),
        (Flow::BareCharge, &[CAPTURE, refund]),
        (Flow::FirstCycle, &[CAPTURE]),
        (Flow::Renewal, &[Step::Decline, CAPTURE]),
    ];
    for (flow, steps) in stories {
        let with_all = told(flow, steps, |_| true);
        assert!(!with_all.0.is_empty(), "{flow:?} {steps:?}");
        assert_eq!(told(flow, steps, |name| fewest.contains(&name)), with_all, "{flow:?} {steps:?}");
    }
}
