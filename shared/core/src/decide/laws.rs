//! The laws of the decision, tried on seeded random orders.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::operator::{self, Operator};
use super::{DecisionInput, LookupOutcome, ReadNotification, absorb, allot, conclude, registration, scope};
use crate::model::evidence::Trigger;
use crate::model::order::Order;
use crate::model::payment::Payment;
use crate::settings::{Also, OrderSettings, Section, Timing, TookOver};
use crate::{
    Amount, Binding, Dispute, DisputeStage, EffectType, HoldReason, Kind, Observation, Operation, OrderState,
    OrderStatus, PaymentKey, Stage, Terms, Timestamp,
};

const SEEDS: u64 = 2000;
const NOW: Timestamp = Timestamp::MIN;

/// Which payment a webhook is about, and what it says.
type Webhook = (usize, Observation);

#[derive(Clone, Debug, PartialEq)]
struct Shop {
    order: Order,
    payments: Vec<Payment>,
    repeats_references: bool,
}

fn amount(units: u64) -> Amount {
    Amount::from_minor_units(units, 0).unwrap()
}

/// Up to three payments, which share an order, compete for it, or miss its price.
fn draw(rng: &mut Rng) -> (Shop, Vec<Webhook>) {
    let mut order = Order::new("order".parse().unwrap());
    if rng.u8(..4) > 0 {
        let terms = Terms::new(amount(100), "EUR".parse().unwrap()).unwrap();
        registration::register(&mut order, &terms, rng.bool(), NOW).unwrap();
    }
    let (mut payments, mut webhooks) = (Vec::new(), Vec::new());
    for place in 0..rng.usize(1..=3) {
        payments.push(Payment::new(PaymentKey::new("acme", place.to_string().parse().unwrap()), Kind::Payment, 0, NOW));
        let price = [40, 60, 100][rng.usize(..3)];
        let (reference, currency) = (Some(order.reference.clone()), "EUR".parse().ok());
        let about = Observation { reference, currency, ..Observation::default() };
        let stage = |stage| Observation { stage: Some(stage), amount: Some(amount(price)), ..about.clone() };
        let refund = |operation| Observation { operation: Some(operation), ..about.clone() };
        let dispute = |id, stage| Observation { dispute: Some(Dispute::new(id, stage, None)), ..about.clone() };
        let news = [
            stage(Stage::Authorized),
            stage(Stage::Failed),
            refund(Operation::refund("a", amount(10))),
            refund(Operation::refund("b", amount(price - 10))),
            refund(Operation::refund("a", amount(10)).failed()),
            dispute("d", DisputeStage::Open),
            dispute("", DisputeStage::Lost),
        ];
        webhooks.push((place, stage(Stage::Paid)));
        webhooks.extend(news.into_iter().filter(|_| rng.u8(..3) == 0).map(|seen| (place, seen)));
    }
    rng.shuffle(&mut webhooks);
    (Shop { order, payments, repeats_references: false }, webhooks)
}

impl Shop {
    fn decide(&mut self, place: usize, seen: Option<&Observation>) {
        let read = seen.map(|seen| ReadNotification { event: String::new(), received_at: NOW, says: Ok(seen.clone()) });
        let also = Also::parse(&Section::new("effects", None)).unwrap();
        let input = DecisionInput {
            notifications: read.as_slice(),
            lookup: &LookupOutcome::Trusted,
            trigger: Trigger::Event,
            account: None,
            live: true,
            has_only_tests: false,
            took_over: TookOver::Unset,
            orders: &OrderSettings { repeat_references: self.repeats_references, ..OrderSettings::default() },
            also: Some(&also),
            timing: &Timing::default(),
            now: NOW,
            chance: 0,
        };
        let payment = &mut self.payments[place];
        absorb::absorb(payment, &input);
        scope::settle(payment, &input);
        let role = allot::allot(Some(&mut self.order), payment, &input);
        conclude(payment, &role, Some(&self.order), &input);
    }

    fn after(&self, webhooks: &[Webhook]) -> Self {
        let mut shop = self.clone();
        webhooks.iter().for_each(|(place, seen)| shop.decide(*place, Some(seen)));
        shop
    }

    /// The payment of each effect that says to fulfil, oldest first.
    fn shipments(&self) -> Vec<usize> {
        let mut shipments = Vec::new();
        for (place, payment) in self.payments.iter().enumerate() {
            let fulfilling = payment.outbox.entries.iter().filter(|entry| entry.fulfil == Some(true));
            shipments.extend(fulfilling.map(|entry| (entry.order.as_ref().unwrap().version, place)));
        }
        shipments.sort_unstable();
        shipments.into_iter().map(|(_, place)| place).collect()
    }

    fn newest_order_state(&self) -> Option<OrderState> {
        let states = self.payments.iter().flat_map(|it| &it.outbox.entries).filter_map(|entry| entry.order.clone());
        states.max_by_key(|state| state.version)
    }
}

#[test]
fn deciding_again_with_nothing_new_changes_nothing() {
    for seed in 0..SEEDS {
        let (mut shop, webhooks) = draw(&mut Rng::with_seed(seed));
        for (place, seen) in &webhooks {
            shop.decide(*place, Some(seen));
            let once = shop.clone();
            shop.decide(*place, None);
            assert_eq!(shop, once, "seed {seed}");
        }
    }
}

/// Which of two rival payments is held depends on which came first, so this is about each one's own webhooks. Money that
/// went before the shop heard of it is told in one effect, and leaves the shop with what two would have.
#[test]
fn webhooks_in_any_order_and_number_leave_the_shop_with_the_same_money() {
    let kept = |shop: &Shop| {
        let state = shop.order.state();
        let gone = state.refunded_total.zip(state.lost_total).map(|(refunded, lost)| refunded.saturating_add(lost));
        state.paid_total.zip(gone).map(|(paid, gone)| paid.saturating_sub(gone))
    };
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (shop, mut webhooks) = draw(rng);
        webhooks.retain(|(place, _)| *place == 0);
        let one = shop.after(&webhooks);
        webhooks.extend(webhooks.clone().into_iter().filter(|_| rng.bool()));
        rng.shuffle(&mut webhooks);
        let other = shop.after(&webhooks);

        assert_eq!(kept(&one), kept(&other), "seed {seed}");
        let [one, other] = [&one.payments[0], &other.payments[0]];
        assert_eq!(one.is_held(), other.is_held(), "seed {seed}");
        if one.told.is_paid() && other.told.is_paid() {
            assert_eq!((one.status(), one.told.refunded()), (other.status(), other.told.refunded()), "seed {seed}");
        }
    }
}

#[test]
fn folding_the_effects_gives_what_was_told_and_the_newest_order_state_is_true() {
    for seed in 0..SEEDS {
        let (shop, webhooks) = draw(&mut Rng::with_seed(seed));
        let shop = shop.after(&webhooks);
        let mut states = BTreeMap::new();
        for payment in &shop.payments {
            let (mut status, mut captured, mut refunded) = (Default::default(), None, Amount::ZERO);
            for entry in &payment.outbox.entries {
                let sum = entry.amount.unwrap_or_default();
                match entry.effect_type {
                    EffectType::Paid | EffectType::PartPaid => captured = entry.amount,
                    EffectType::Refunded => refunded = refunded.saturating_add(sum),
                    EffectType::RefundFailed => refunded = refunded.saturating_sub(sum),
                    _ => {}
                }
                status = entry.status.unwrap();
                let state = entry.order.as_ref().unwrap();
                assert_eq!(*states.entry(state.version).or_insert(state), state, "seed {seed}");
            }
            let told = (payment.status(), payment.told.paid().and_then(|paid| paid.captured), payment.told.refunded());
            assert_eq!((status, captured, refunded), told, "seed {seed}");
        }
        assert_eq!(shop.newest_order_state(), Some(shop.order.state()), "seed {seed}");
    }
}

/// The shop registers late and wrongly, and an operator releases what is held.
#[test]
fn an_order_is_fulfilled_once_and_its_newest_state_is_true_whatever_people_do() {
    for seed in 0..10 * SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (mut shop, webhooks) = draw(rng);
        shop.repeats_references = rng.u8(..4) == 0;
        for payment in shop.payments.iter_mut().filter(|_| rng.u8(..4) == 0) {
            payment.evidence.binding = Some(Binding { partial: true, ..Binding::new(shop.order.reference.clone()) });
        }
        let (mut registered, mut is_kept) = (shop.order.state(), false);
        let (mut unrefunded_shipments, mut may_ship_again) = (Vec::<usize>::new(), Vec::new());
        for (place, seen) in &webhooks {
            let shipments_before = shop.shipments().len();
            let is_each_its_own = shop.repeats_references && shop.order.terms.is_none();
            shop.decide(*place, Some(seen));
            let terms = Terms::new(amount([60, 100, 120][rng.usize(..3)]), "EUR".parse().unwrap()).unwrap();
            if rng.u8(..5) == 0 && registration::register(&mut shop.order, &terms, rng.bool(), NOW).is_ok() {
                registered = shop.order.state();
            }
            let (held, fulfil) = (rng.usize(..shop.payments.len()), rng.bool());
            if let Some(hold) = shop.payments[held].first_hold().filter(|_| rng.u8(..3) == 0) {
                operator::release(&mut shop.payments[held], &Operator::new("", "").fulfilling(fulfil), NOW).unwrap();
                may_ship_again.extend((fulfil && hold.reason == HoldReason::OrderAlreadyPaid).then_some(held));
                is_kept |= !fulfil;
                shop.decide(held, None);
            }
            for (key, _) in registration::undecided(&shop.order) {
                shop.decide(shop.payments.iter().position(|it| it.key == key).unwrap(), None);
            }

            unrefunded_shipments.retain(|place| !shop.payments[*place].evidence.is_fully_refunded());
            for place in shop.shipments().split_off(shipments_before) {
                let is_allowed = unrefunded_shipments.is_empty() || may_ship_again.contains(&place) || is_each_its_own;
                assert!(is_allowed, "seed {seed}");
                unrefunded_shipments.push(place);
            }
        }
        let state = shop.order.state();
        assert!(state.status != OrderStatus::Paid || is_kept || !shop.shipments().is_empty(), "seed {seed}");
        if shop.order.terms.is_some() {
            let newest = shop.newest_order_state().into_iter().chain([registered]).max_by_key(|it| it.version);
            assert_eq!(newest.map(|it| OrderState { version: state.version, ..it }), Some(state), "seed {seed}");
        }
    }
}
