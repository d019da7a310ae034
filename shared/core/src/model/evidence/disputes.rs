//! Chargebacks and mediations, each by its id: what webhooks claim, and what is confirmed.
//!
//! Some providers give a payment's disputes no ids. A second chargeback after a win then looks just like late news of
//! the first. The provider's own clock tells them apart, or else several lookups in a row that insist.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sightings::{Recency, Sightings, Trigger};
use crate::model::digest::tag;
use crate::model::is_default;
use crate::model::observation::Standing;
use crate::{Amount, DisputeStage, Observation, Timestamp};

type ById = BTreeMap<String, Standing>;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Disputes {
    claimed: ById,
    /// The provider's own time on the newest webhook about a dispute.
    claimed_as_of: Option<Timestamp>,
    /// That webhook came in this very decision, and is newer than the one before it.
    #[serde_with(skip_apply)]
    #[serde(skip)]
    is_claim_newer: bool,
    pub(crate) confirmed: ById,
    /// Lookups that have shown a dispute that was won as open or lost.
    pub(super) reopenings: Sightings,
    /// A stage came from a webhook, since the lookup only says that there is a dispute.
    pub(crate) rests_on_webhook: bool,
    /// The id that a dispute turned out to have, after it was confirmed with none.
    nameless_is: Option<String>,
}

impl Disputes {
    /// Whether a webhook shows a dispute that was won as open or lost.
    pub(crate) fn may_be_reopened(&self) -> bool {
        self.reopens(&self.claimed)
    }

    pub(crate) fn is_any_undecided(&self) -> bool {
        self.claimed.values().chain(self.confirmed.values()).any(|standing| standing.stage == DisputeStage::Open)
    }

    pub(crate) fn is_any_lost(&self) -> bool {
        self.confirmed.values().any(|standing| standing.stage.is_lost())
    }

    /// The stage of a dispute that a webhook says has got further than is confirmed.
    pub(super) fn unconfirmed_stage(&self) -> Option<DisputeStage> {
        let mut claimed = self.claimed.iter();
        claimed.find(|(id, standing)| self.is_ahead(id, standing.stage)).map(|(_, standing)| standing.stage)
    }

    pub(super) fn lost_amounts(&self) -> impl Iterator<Item = Option<Amount>> {
        self.confirmed.values().filter(|standing| standing.stage.is_lost()).map(|standing| standing.amount)
    }

    pub(crate) fn claim(&mut self, seen: &Observation) {
        let named = self.identify(seen);
        if named.is_empty() {
            return;
        }
        match Recency::of(seen.as_of, self.claimed_as_of) {
            Recency::Older => return,
            Recency::Newer => {
                self.claimed.extend(named);
                self.is_claim_newer = true;
            }
            Recency::Unknown => join(&mut self.claimed, &named),
        }
        self.claimed_as_of = self.claimed_as_of.max(seen.as_of);
    }

    pub(crate) fn follow_lookup(&mut self, found: &Observation, recency: Recency, trigger: Trigger) {
        let named = self.identify(found);
        self.is_claim_newer = false;
        if !self.reopens(&named) {
            self.reopenings.clear();
        }
        if recency == Recency::Newer || (self.reopens(&named) && self.reopenings.insist(recency, trigger)) {
            self.confirmed.extend(named.clone());
            self.reopenings.clear();
        }
        if named.iter().any(|(id, standing)| self.is_ahead(id, standing.stage)) {
            self.rests_on_webhook = false;
        }
        // Some lookups only say whether there is a dispute. Its stage and its amount are then the webhook's.
        if let Some(is_disputed) = found.disputed {
            for (id, claimed) in self.claimed.clone() {
                let is_borne_out = is_disputed || claimed.stage.is_won();
                if is_borne_out && self.is_ahead(&id, claimed.stage) {
                    self.confirmed.insert(id, claimed);
                    self.rests_on_webhook = true;
                }
            }
        }
        join(&mut self.confirmed, &named);
    }

    pub(crate) fn win_those_open(&mut self) {
        for standing in self.confirmed.values_mut().filter(|standing| standing.stage == DisputeStage::Open) {
            standing.stage = DisputeStage::Won;
        }
    }

    /// Confirms all that is claimed, with no lookup.
    pub(crate) fn accept_claims(&mut self) {
        if std::mem::take(&mut self.is_claim_newer) && self.may_be_reopened() {
            self.confirmed.extend(self.claimed.clone());
        }
        join(&mut self.confirmed, &self.claimed);
    }

    /// A later lookup of the payment does not make these its own word.
    pub(crate) fn accept_released_claims(&mut self) {
        self.rests_on_webhook |= self.unconfirmed_stage().is_some();
        self.accept_claims();
    }

    pub(crate) fn drop_claims(&mut self) {
        self.claimed.clear();
        self.reopenings.clear();
    }

    pub(crate) fn stages(&self) -> BTreeMap<String, DisputeStage> {
        self.confirmed.iter().map(|(id, standing)| (id.clone(), standing.stage)).collect()
    }

    /// The disputes in a statement, under the ids that they are known by here. One source may name a dispute that
    /// another does not, and it is still one dispute.
    fn identify(&mut self, seen: &Observation) -> ById {
        let mut identified = ById::new();
        for (id, standing) in named_in(seen) {
            let id = if id.is_empty() { self.likeliest(standing.stage) } else { self.known_as(id) };
            identified.insert(id, standing);
        }
        identified
    }

    /// Which dispute is meant by news that names none.
    fn likeliest(&self, stage: DisputeStage) -> String {
        let known = if self.confirmed.is_empty() { &self.claimed } else { &self.confirmed };
        let fit = |(_, known): &(&String, &Standing)| (known.stage == DisputeStage::Open, known.stage == stage);
        known.iter().max_by_key(fit).map(|(id, _)| id.clone()).unwrap_or_default()
    }

    fn known_as(&mut self, id: String) -> String {
        if self.confirmed.contains_key(&id) {
            return id;
        }
        // Its effects have ids that were made with no name, so it keeps that.
        if self.confirmed.contains_key("") && *self.nameless_is.get_or_insert_with(|| id.clone()) == id {
            return String::new();
        }
        if !self.confirmed.contains_key("")
            && let Some(nameless) = self.claimed.remove("")
        {
            join(&mut self.claimed, &[(id.clone(), nameless)].into());
        }
        id
    }

    /// A second chargeback may have no id of its own, and an appeal keeps that of the dispute.
    fn reopens(&self, said: &ById) -> bool {
        let is_won = |id: &str| self.confirmed.get(id).is_some_and(|known| known.stage == DisputeStage::Won);
        said.iter().any(|(id, said)| is_won(id) && said.stage < DisputeStage::Won)
    }

    fn is_ahead(&self, id: &str, stage: DisputeStage) -> bool {
        self.confirmed.get(id).is_none_or(|known| known.stage < stage)
    }
}

fn named_in(seen: &Observation) -> ById {
    seen.all_disputes().map(|dispute| (tag(&dispute.id), dispute.standing)).collect()
}

/// Events come in any order, so each dispute keeps the furthest stage that was said of it.
fn join(known: &mut ById, said: &ById) {
    for (id, standing) in said {
        let furthest = known.entry(id.clone()).or_insert(*standing);
        *furthest = (*furthest).max(*standing);
    }
}
