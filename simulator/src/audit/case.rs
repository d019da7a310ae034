//! Sorts what reached the shop by payment, and reads it as a shop would.

use std::collections::BTreeMap;

use paylatch_sandbox::Deal;
use serde_json::Value;

use super::{Check, Verdict};
use crate::ledger::{Delivery, Ledger, Reply, Story, Verb};

/// One payment's truth, and what the shop was told of it.
pub(super) struct Case<'a> {
    pub(super) story: &'a Story,
    /// In the order that they first arrived.
    pub(super) told: Vec<Told<'a>>,
}

/// One effect, with every delivery of it.
pub(super) struct Told<'a> {
    pub(super) effect_type: String,
    /// Money that shows as two objects can be held under either id, each with a sequence of its own.
    pub(super) payment_id: String,
    pub(super) sequence: u64,
    pub(super) reference: String,
    pub(super) cents: Option<u64>,
    pub(super) refunded_total_cents: Option<u64>,
    pub(super) currency: String,
    pub(super) confirmed_by: String,
    pub(super) order_check: String,
    pub(super) reason: String,
    pub(super) fulfil: bool,
    pub(super) status: String,
    pub(super) previous_status: String,
    pub(super) deal: Deal,
    pub(super) paid_until: String,
    /// Null where it has none.
    pub(super) order: Value,
    /// When it first arrived.
    pub(super) at_ms: u64,
    pub(super) deliveries: Vec<&'a Delivery>,
}

impl<'a> Case<'a> {
    pub(super) fn name(&self) -> String {
        format!("{} {}", self.story.payment.provider, self.story.payment.id)
    }

    pub(super) fn first(&self, effect_type: &str) -> Option<&Told<'a>> {
        self.told.iter().find(|told| told.effect_type == effect_type)
    }

    /// Whether the effect had been acknowledged or dismissed by then.
    pub(super) fn is_settled(&self, told: &Told<'_>, by_ms: u64) -> bool {
        told.deliveries.iter().any(|it| matches!(it.reply, Reply::Acknowledged(at_ms) if at_ms <= by_ms))
            || self.story.actions_until(by_ms).any(|action| action.verb == Verb::Skip(told.sequence))
    }
}

impl Told<'_> {
    /// Whether it says that a payment's money came.
    pub(super) fn brings_money(&self) -> bool {
        matches!(self.effect_type.as_str(), "payment.paid" | "payment.part_paid")
    }

    /// A shop that goes by the type, and not by `fulfil`, ships on these.
    pub(super) fn completes(&self) -> bool {
        matches!(self.effect_type.as_str(), "payment.paid" | "payment.linked")
    }

    /// Whether it brings money, or is the like for a payout or a card check.
    pub(super) fn is_success(&self) -> bool {
        self.brings_money() || matches!(self.effect_type.as_str(), "payout.delivered" | "card_check.verified")
    }

    /// It can be told though no lookup has ever worked, and so before anything shows that two ids are one sum.
    pub(super) fn needs_no_lookup(&self) -> bool {
        self.effect_type == "payment.held" || self.is_notice()
    }

    pub(super) fn is_notice(&self) -> bool {
        matches!(self.effect_type.as_str(), "payment.attempt_failed" | "payment.warning")
    }

    pub(super) fn is_optional(&self) -> bool {
        self.is_notice() || self.effect_type.starts_with("subscription.")
    }

    pub(super) fn is_failure(&self) -> bool {
        [".failed", ".cancelled", ".expired"].into_iter().any(|ending| self.effect_type.ends_with(ending))
    }
}

/// One case for each story, in the ledger's order.
pub(super) fn gather<'a>(ledger: &'a Ledger, verdict: &mut Verdict) -> Vec<Case<'a>> {
    let mut cases: Vec<_> = ledger.stories.iter().map(|story| Case { story, told: Vec::new() }).collect();
    let mut places: BTreeMap<String, (usize, usize)> = BTreeMap::new();
    for delivery in &ledger.deliveries {
        let Some((id, story, told)) = read(ledger, delivery) else {
            if holds_an_invoice(ledger, delivery) {
                continue;
            }
            verdict.add(Check::WellFormed, format!("the shop got {}", delivery.body));
            continue;
        };
        if let Some(&(story, place)) = places.get(&id) {
            let earlier = &mut cases[story].told[place];
            let first_body = &earlier.deliveries[0].body;
            if *first_body != delivery.body {
                verdict.add(Check::OneBody, format!("{first_body} came again as {}", delivery.body));
            }
            earlier.deliveries.push(delivery);
        } else {
            places.insert(id, (story, cases[story].told.len()));
            cases[story].told.push(told);
        }
    }
    cases
}

/// While no lookup finds an invoice's payments, its event is held under the invoice's own id.
fn holds_an_invoice(ledger: &Ledger, delivery: &Delivery) -> bool {
    let effect: Value = serde_json::from_str(&delivery.body).unwrap_or_default();
    let owner = effect["data"]["payment_id"].as_str().map(paylatch_sandbox::owner_of);
    effect["type"] == "payment.held"
        && effect["data"]["reason"] == "unreadable"
        && owner.is_some_and(|id| ledger.story_of(id).is_some())
}

/// The effect's id, its story and what it says.
fn read<'a>(ledger: &Ledger, delivery: &'a Delivery) -> Option<(String, usize, Told<'a>)> {
    let effect: Value = serde_json::from_str(&delivery.body).ok()?;
    let data = &effect["data"];
    let story = ledger.story_of(data["payment_id"].as_str()?)?;
    if data["provider"] != ledger.stories[story].payment.provider.name() {
        return None;
    }
    let text = |name: &str| data[name].as_str().unwrap_or_default().to_owned();
    let amount =
        |name: &str| if data[name].is_null() { Some(None) } else { data[name].as_str().and_then(cents).map(Some) };
    let told = Told {
        effect_type: effect["type"].as_str()?.to_owned(),
        payment_id: text("payment_id"),
        sequence: data["sequence"].as_u64()?,
        reference: text("reference"),
        cents: amount("amount")?,
        refunded_total_cents: amount("refunded_total")?,
        currency: text("currency"),
        confirmed_by: text("confirmed_by"),
        order_check: text("order_check"),
        reason: text("reason"),
        fulfil: data["fulfil"].as_bool()?,
        status: text("status"),
        previous_status: text("previous_status"),
        deal: Deal {
            plan: data["plans"][0]["id"].as_str().map(str::to_owned),
            ends_on: text("cancel_at").get(..10).map(str::to_owned),
        },
        paid_until: text("paid_until"),
        order: data["order"].clone(),
        at_ms: delivery.at_ms,
        deliveries: vec![delivery],
    };
    Some((effect["id"].as_str()?.to_owned(), story, told))
}

/// `None` unless the text is a plain decimal of whole cents.
pub(super) fn cents(text: &str) -> Option<u64> {
    let (units, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits = format!("{units}{fraction:0<2}");
    let is_plain = !units.is_empty() && fraction.len() <= 2 && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|_| is_plain)
}
