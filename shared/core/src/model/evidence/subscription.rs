//! Where a subscription stands.
//!
//! A payment only goes forward, so old news of it does no harm. A subscription goes round in circles: "active" after
//! "past due" may be a recovery, or a lookup that lags. So a change is believed at once only if the newest webhook
//! announces it or the provider's clock proves it, and otherwise once several lookups in a row insist.

use serde::{Deserialize, Serialize};

use super::sightings::{Recency, Sightings, Trigger};
use crate::model::is_default;
use crate::model::news::kept_plans;
use crate::{Observation, Plan, Status, Timestamp};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subscription {
    pub(crate) confirmed: Status,
    confirmed_as_of: Option<Timestamp>,
    /// What the newest webhook says, or what its newest payment suggests.
    claimed: Option<Status>,
    claimed_as_of: Option<Timestamp>,
    /// Lookups that have shown a change that nothing announced.
    pub(super) sightings: Sightings,
    paid_until: Option<Timestamp>,
    deal: Deal,
    claimed_deal: Option<Deal>,
    /// What a lookup that lags would still show.
    former_deal: Option<Deal>,
}

/// What the subscriber has signed up for.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Deal {
    pub(crate) plans: Vec<Plan>,
    pub(crate) trial_until: Option<Timestamp>,
    pub(crate) cancel_at: Option<Timestamp>,
}

/// All that a subscription's effect says of it.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SubscriptionState {
    pub(crate) status: Status,
    pub(crate) paid_until: Option<Timestamp>,
    pub(crate) deal: Deal,
}

impl Deal {
    fn of(seen: &Observation) -> Self {
        let said = &seen.particulars;
        Self { plans: kept_plans(&said.plans), trial_until: said.trial_until, cancel_at: said.cancel_at }
    }
}

impl Subscription {
    pub(crate) fn state(&self) -> SubscriptionState {
        SubscriptionState { status: self.confirmed, paid_until: self.paid_until, deal: self.deal.clone() }
    }

    pub(crate) fn is_claimed_ahead(&self) -> bool {
        self.is_status_claimed_ahead() || self.claimed_deal.as_ref().is_some_and(|claimed| *claimed != self.deal)
    }

    fn is_status_claimed_ahead(&self) -> bool {
        self.claimed.is_some_and(|claimed| claimed != self.confirmed && claimed != Status::Pending)
    }

    pub(crate) fn is_claimed_ended(&self) -> bool {
        self.claimed == Some(Status::Ended)
    }

    pub(crate) fn has_had_webhook(&self) -> bool {
        self.claimed_as_of.is_some()
    }

    pub(crate) fn has_had_webhook_since(&self, at: Timestamp) -> bool {
        self.claimed_as_of > Some(at) && self.claimed != Some(Status::Pending)
    }

    /// Gives whether the webhook is the newest so far.
    pub(crate) fn claim(&mut self, seen: &Observation) -> bool {
        let recency = Recency::of(seen.as_of, self.claimed_as_of);
        // The last change and the end often fall within one second of the provider's clock.
        let is_past_the_end = self.is_claimed_ended() && recency != Recency::Newer;
        if recency == Recency::Older || is_past_the_end {
            return false;
        }
        // "Pending" and "active" do too, in either order.
        let is_before_the_start = seen.subscription_status == Some(Status::Pending) && self.claimed.is_some();
        if !is_before_the_start {
            self.claimed = seen.subscription_status.or(self.claimed);
        }
        if !seen.particulars.plans.is_empty() {
            self.claimed_deal = Some(Deal::of(seen));
        }
        self.claimed_as_of = self.claimed_as_of.max(seen.as_of.or(Some(Timestamp::MIN)));
        true
    }

    /// One of its payments has come. That is no reason to bring back a subscription that is paused or over.
    pub(crate) fn expect_to_be_active(&mut self) {
        if self.is_running_as_claimed() {
            self.claimed = Some(Status::Active);
        }
    }

    /// One of its payments has failed.
    pub(crate) fn expect_to_be_past_due(&mut self) {
        if self.is_running_as_claimed() && self.confirmed == Status::Active {
            self.claimed = Some(Status::PastDue);
        }
    }

    fn is_running_as_claimed(&self) -> bool {
        let has_stopped = |status| matches!(status, Status::Paused | Status::Ended);
        !has_stopped(self.confirmed) && !self.claimed.is_some_and(has_stopped)
    }

    /// Gives whether the lookup is believed.
    pub(crate) fn follow_lookup(&mut self, found: &Observation, trigger: Trigger) -> bool {
        let recency = Recency::of(found.as_of, self.confirmed_as_of);
        let is_before_the_start =
            found.subscription_status == Some(Status::Pending) && self.confirmed != Status::Pending;
        // However long lookups lag behind an end that an operator has accepted, they do not undo it.
        let is_before_the_end =
            self.confirmed == Status::Ended && self.is_claimed_ended() && found.as_of <= self.claimed_as_of;
        if recency == Recency::Older || is_before_the_start || is_before_the_end {
            self.sightings.clear();
            return false;
        }
        self.confirmed_as_of = self.confirmed_as_of.max(found.as_of);
        let status = found.subscription_status.unwrap_or(self.confirmed);
        let deal = Deal::of(found);
        // A webhook from before the end must not vouch for a lookup that lags behind it.
        let is_status_claimed = self.claimed == Some(status) && self.confirmed != Status::Ended;
        let cannot_be_stale = [status, Status::Pending].contains(&self.confirmed) || status == Status::Ended;
        let may_be_former_deal = self.former_deal.as_ref() == Some(&deal) && self.claimed_deal.as_ref() != Some(&deal);
        let is_vouched_for = (is_status_claimed || cannot_be_stale) && (!may_be_former_deal || status == Status::Ended);
        if !is_vouched_for && !self.sightings.insist(recency, trigger) {
            return false;
        }
        self.confirm(status, deal);
        // A provider moves the period on when it bills, whether or not the bill is paid.
        if status == Status::Active {
            self.paid_until = self.paid_until.max(found.particulars.paid_until);
        }
        true
    }

    /// Takes the claim as true, with no lookup.
    pub(crate) fn accept_claim(&mut self) {
        let status = self.claimed.filter(|claimed| *claimed != Status::Pending).unwrap_or(self.confirmed);
        self.confirm(status, self.claimed_deal.clone().unwrap_or_else(|| self.deal.clone()));
    }

    /// An earlier claim must not vouch for a lookup that still shows it.
    pub(crate) fn drop_claim(&mut self) {
        self.claimed = self.claimed.map(|_| self.confirmed);
        self.claimed_deal = None;
    }

    fn confirm(&mut self, status: Status, deal: Deal) {
        if !self.is_status_claimed_ahead() {
            self.claimed = self.claimed.map(|_| status);
            // The subscription has moved past that webhook, so a release must not bring back its deal.
            self.claimed_deal.take_if(|_| status != self.confirmed);
        }
        if deal != self.deal {
            let former = std::mem::replace(&mut self.deal, deal);
            self.former_deal = Some(former).filter(|_| self.confirmed != Status::Pending);
        }
        self.confirmed = status;
        self.sightings.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_from_before_the_start_does_not_bring_back_the_first_plan() {
        let mut subscription = Subscription::default();
        for (status, plan) in [(Status::Active, "large"), (Status::Pending, "small")] {
            let mut found = Observation { subscription_status: Some(status), ..Observation::default() };
            found.particulars.plans = vec![Plan::new(plan.to_owned(), None)];
            subscription.follow_lookup(&found, Trigger::Event);
        }
        assert_eq!(subscription.deal.plans, [Plan::new("large".to_owned(), None)]);
    }

    #[test]
    fn a_doubt_ends_once_the_lookups_behind_it_are_known_to_be_old() {
        let said = |status| Observation { subscription_status: Some(status), ..Observation::default() };
        let mut subscription = Subscription::default();
        subscription.follow_lookup(&said(Status::Ended), Trigger::Event);
        subscription.follow_lookup(&said(Status::Active), Trigger::Event);
        assert!(subscription.sightings.is_doubted());
        subscription.claim(&said(Status::Ended));
        subscription.follow_lookup(&said(Status::Active), Trigger::Schedule);
        assert!(!subscription.sightings.is_doubted());
    }

    #[test]
    fn a_release_does_not_bring_back_the_plan_of_a_webhook_that_lookups_have_moved_past() {
        let said = |status, plan: &str| {
            let mut seen = Observation { subscription_status: Some(status), ..Observation::default() };
            seen.particulars.plans = vec![Plan::new(plan, None)];
            seen
        };
        let mut subscription = Subscription::default();
        subscription.claim(&said(Status::Active, "small"));
        subscription.follow_lookup(&said(Status::Active, "large"), Trigger::Event);
        while !subscription.follow_lookup(&said(Status::Paused, "large"), Trigger::Schedule) {}
        let state = subscription.state();
        subscription.accept_claim();
        assert_eq!(subscription.state(), state);
    }
}
