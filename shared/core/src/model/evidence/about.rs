//! What effects say besides money: who paid, how and for what, and the provider's times and reasons.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::digest::tag;
use crate::model::fee::Fees;
use crate::model::is_default;
use crate::model::news::kept;
use crate::{Amount, EffectType, Observation, Origin, Particulars, Proceeds, Refunded, Stage, Timestamp};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct About {
    /// Those that every effect has.
    #[serde_with(skip_apply)]
    #[serde(flatten)]
    pub(crate) lasting: Particulars,
    pub(crate) origin: Option<Origin>,
    /// By the provider's clock.
    pub(crate) paid_at: Option<Timestamp>,
    /// Stands in for that where only a day is known, or the time of a related step.
    paid_about: Option<Timestamp>,
    #[serde(rename = "got")]
    pub(crate) proceeds: Proceeds,
    pub(crate) fees: Fees,
    /// The highest [`Observation::refundable`] that a lookup has shown.
    pub(crate) refundable: Option<Amount>,
    /// See [`Observation::prices`].
    pub(crate) prices: Vec<Amount>,
    pub(crate) has_unread_prices: bool,
    pub(crate) needs_polling: bool,
    /// The provider's time and cause for each sort of change, kept only until that change is told.
    pub(crate) changes: BTreeMap<String, Particulars>,
    #[serde_with(skip_apply)]
    #[serde(flatten)]
    pub(crate) ids: PartIds,
}

/// As the provider spells them, where the lookup has to ask for each.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PartIds {
    pub(crate) dispute_ids: Vec<String>,
    pub(crate) refund_ids: Vec<String>,
}

impl PartIds {
    /// These, and those that `said` adds.
    pub(crate) fn with(&self, said: &[&Observation]) -> Self {
        let mut all = self.clone();
        for seen in said {
            for (known, named) in [(&mut all.dispute_ids, &seen.dispute_ids), (&mut all.refund_ids, &seen.refund_ids)] {
                for id in named.iter().filter_map(|id| kept(Some(id))) {
                    if !known.contains(&id) && known.len() < CHANGES_MAX {
                        known.push(id);
                    }
                }
            }
        }
        all
    }
}

const PRICES_MAX: usize = 8;
const ENDING: &str = "ending";
const REFUND: &str = "refund";
/// The disputes that a payment can keep, and the two others.
const CHANGES_MAX: usize = 66;

impl About {
    pub(crate) fn paid_about(&self) -> Option<Timestamp> {
        self.paid_at.or(self.paid_about)
    }

    /// A webhook may be late, so only a lookup says what the payment has brought.
    pub(crate) fn take_proceeds(&mut self, found: &Observation) {
        if found.proceeds != Proceeds::default() && found.stage == Some(Stage::Paid) {
            self.proceeds = found.proceeds.clone();
        }
        if !found.prices.is_empty() {
            self.prices = found.prices.iter().copied().take(PRICES_MAX).collect();
        }
        self.has_unread_prices = found.has_unread_prices && self.prices.is_empty();
        self.refundable = self.refundable.max(found.refundable);
    }

    pub(crate) fn for_effect(&self, effect_type: EffectType) -> Particulars {
        match effect_type {
            EffectType::Paid | EffectType::Linked => {
                Particulars { occurred_at: self.paid_about(), ..self.lasting.clone() }
            }
            EffectType::Failed | EffectType::Cancelled | EffectType::Expired => self.with_change(ENDING),
            EffectType::Refunded | EffectType::RefundFailed | EffectType::Returned => self.with_change(REFUND),
            _ => self.with_change(""),
        }
    }

    pub(crate) fn for_dispute(&self, id: &str) -> Particulars {
        self.with_change(&dispute(id))
    }

    /// A provider moves the period on when it bills, so only an effect that says that the bill is paid has its end.
    fn with_change(&self, name: &str) -> Particulars {
        let change = self.changes.get(name).cloned().unwrap_or_default();
        Particulars {
            occurred_at: change.occurred_at,
            cause: change.cause,
            respond_by: change.respond_by,
            paid_until: None,
            ..self.lasting.clone()
        }
    }

    pub(crate) fn take_in(&mut self, seen: &Observation, heard_at: Timestamp) {
        let said = &seen.particulars;
        let lasting = &mut self.lasting;
        lasting.customer = kept(said.customer.as_ref()).or(lasting.customer.take());
        lasting.subscription = kept(said.subscription.as_ref()).or(lasting.subscription.take());
        lasting.invoice = kept(said.invoice.as_ref()).or(lasting.invoice.take());
        lasting.account = kept(said.account.as_ref()).or(lasting.account.take());
        // A declined attempt may have used another method than the one that pays.
        if seen.stage == Some(Stage::Paid) || self.paid_at.is_none() {
            lasting.method = kept(said.method.as_ref()).or(lasting.method.take());
        }
        lasting.paid_until = lasting.paid_until.max(said.paid_until);
        self.paid_at = self.paid_at.into_iter().chain(seen.paid_at).min();
        self.paid_about = self.paid_about.or(seen.paid_about(heard_at)).filter(|_| self.paid_at.is_none());
        if matches!(self.origin, None | Some(Origin::Other)) {
            self.origin = seen.origin.or(self.origin);
        }
        self.ids = self.ids.with(&[seen]);
        self.fees.take_in(&seen.fees, heard_at);
        self.needs_polling |= seen.needs_polling;
        self.note_changes(seen);
    }

    fn note_changes(&mut self, seen: &Observation) {
        let occurred_at = seen.particulars.occurred_at;
        if matches!(seen.stage, Some(Stage::Failed | Stage::Expired | Stage::Cancelled)) {
            self.note_change(ENDING.to_owned(), occurred_at, seen.particulars.cause.as_ref(), None);
        }
        if seen.operation.is_some() || seen.refunded.is_some_and(|it| it != Refunded::Total(Amount::ZERO)) {
            let latest_refund_at = seen.refund_times.iter().map(|(at, _)| *at).max();
            self.note_change(REFUND.to_owned(), latest_refund_at.or(occurred_at), None, None);
        }
        for it in seen.all_disputes() {
            self.note_change(dispute(&tag(&it.id)), occurred_at, it.cause.as_ref(), it.respond_by);
        }
    }

    fn note_change(&mut self, name: String, at: Option<Timestamp>, cause: Option<&String>, due: Option<Timestamp>) {
        let says_nothing = at.is_none() && cause.is_none() && due.is_none();
        if says_nothing || self.changes.len() >= CHANGES_MAX {
            return;
        }
        let change = self.changes.entry(name).or_default();
        change.occurred_at = change.occurred_at.max(at);
        change.cause = kept(cause).or(change.cause.take());
        change.respond_by = due.or(change.respond_by);
    }
}

fn dispute(id: &str) -> String {
    format!("dispute {id}")
}
