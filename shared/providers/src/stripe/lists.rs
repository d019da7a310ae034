//! Stripe's lists. Only its events show a later change to an old payment, and they reach back 30 days.

use std::time::Duration;

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::{
    Amount, ListEntry, ListPage, ListQuery, Listed, Lister, LookupError, Observation, Reading, Stage, Wanted,
};

use super::events::Events;
use super::{Subject, billing, connect, objects};
use crate::api::Endpoint;
use crate::json::{Flaw, Node};
use crate::lists::{self, Place};

const EVENTS: &str = "events";
const CHARGES: &str = "charges";
const REFUNDS: &str = "refunds";
const DISPUTES: &str = "disputes";
const LISTS: [&str; 4] = [EVENTS, CHARGES, REFUNDS, DISPUTES];
const REACH_OF_EVENTS: Duration = Duration::from_secs(29 * 86_400);

/// Stripe takes no more than twenty.
const EVENT_TYPES: [&str; 20] = [
    "payment_intent.succeeded",
    "payment_intent.amount_capturable_updated",
    "payment_intent.payment_failed",
    "payment_intent.canceled",
    "charge.succeeded",
    "charge.captured",
    "charge.refunded",
    "charge.refund.updated",
    "refund.failed",
    "charge.dispute.created",
    "charge.dispute.updated",
    "charge.dispute.closed",
    "radar.early_fraud_warning.created",
    "checkout.session.completed",
    "checkout.session.expired",
    "checkout.session.async_payment_failed",
    "invoice.paid",
    "customer.subscription.created",
    "customer.subscription.updated",
    "customer.subscription.deleted",
];

pub(super) struct Lists {
    pub(super) base: Endpoint,
    pub(super) events: Events,
}

#[async_trait]
impl Lister for Lists {
    async fn list(&self, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError> {
        let place = Place::of(query.page, if query.wanted == Wanted::Money { &LISTS[1..] } else { &LISTS });
        let reply = self.base.calls(http, query.now).get_page(&path(&place, query), place.within).await?;
        let objects = lists::rows(&reply, "data")?;
        let rows = objects.iter().filter_map(|object| self.row(place.list(), object)).collect();

        let last_id = objects.last().and_then(|last| last.text("id"));
        let within = last_id.filter(|_| reply.flag("has_more") == Some(true));
        if within.as_deref() == Some(place.within) {
            return Err(lists::repeated_page());
        }
        let is_all_in_events = place.list() == EVENTS && query.now < query.period.start + REACH_OF_EVENTS;
        Ok(ListPage::new(rows, if within.is_none() && is_all_in_events { None } else { place.next(within) }))
    }
}

/// The period is fixed and each page follows the last row of the one before, so new rows shift nothing.
fn path(place: &Place<'_>, query: &ListQuery<'_>) -> String {
    let (since, until) = (query.period.start.seconds(), query.period.end.seconds());
    let mut path = format!("/v1/{}?limit={{limit}}&created[gte]={since}&created[lte]={until}", place.list());
    if place.list() == EVENTS {
        path.extend(EVENT_TYPES.map(|event_type| format!("&types[]={event_type}")));
    }
    if !place.within.is_empty() {
        path.push_str("&starting_after={id}");
    }
    path
}

impl Lists {
    fn row(&self, list: &str, object: &Node) -> Option<Listed> {
        let owner = |subject: Subject| subject.owner(object)?.parse().ok();
        match list {
            EVENTS => self.event(object),
            // An attempt that failed is no news of its intent.
            CHARGES if object.word("status") == "failed" => None,
            CHARGES if self.events.connect && connect::is_money_passed_on(object) => None,
            CHARGES => Some(lists::whole(owner(Subject::Charge)?, self.charge(object))),
            _ => {
                let subject = if list == REFUNDS { Subject::Refund } else { Subject::Dispute };
                let record = format!("{} {}", object.word("id"), object.word("status"));
                Some(Listed::new(owner(subject)?, ListEntry::Movement(record, object.unix_time("created"))))
            }
        }
    }

    fn charge(&self, charge: &Node) -> Result<Observation, Flaw> {
        let mut seen = objects::charge(charge, &self.events.reference_key)?;
        seen.test_mode = charge.flag("livemode") == Some(false);
        seen.awaits_reference = charge.child("payment_intent").is_some();
        seen.disputed = charge.flag("disputed").filter(|_| seen.stage == Some(Stage::Paid));
        Ok(seen)
    }

    fn event(&self, event: &Node) -> Option<Listed> {
        let object = event.object("data").object("object");
        let (id, seen) = match self.events.event(event) {
            Ok(Reading::Claim(id, seen)) => (id, *seen),
            // An invoice that a payment pays is told by that payment's own event.
            Ok(Reading::Indirect) if billing::is_settled_without_money(object, &[]) => {
                (object.text("id")?.parse().ok()?, self.settled_invoice(object).unwrap_or_default())
            }
            Ok(_) => return None,
            Err(_) => {
                let subject = Subject::of(&event.word("type")).filter(|it| *it != Subject::Subscription)?;
                (subject.owner(object)?.parse().ok()?, Observation::default())
            }
        };
        Some(Listed::new(id, ListEntry::Event(event.word("id"), Box::new(seen))))
    }

    fn settled_invoice(&self, invoice: &Node) -> Result<Observation, Flaw> {
        let mut seen = Observation::default();
        billing::describe(&mut seen, invoice, &self.events.reference_key)?;
        seen.stage = Some(Stage::Paid);
        seen.amount = Some(Amount::ZERO);
        Ok(seen)
    }
}
