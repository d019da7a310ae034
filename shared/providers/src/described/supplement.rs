//! What a shipped provider needs and a description cannot say: whatever takes arithmetic, or a chain of calls.

use std::fmt::Debug;

use async_trait::async_trait;
use paylatch_core::{Fee, Known, LookupError, Observation, PaymentId, Reference, Stage, Timestamp};
use serde_json::Value;

use super::client::Calls;
use crate::api::{about, escaped, if_shown};
use crate::json::{Flaw, Node};

pub(crate) type Claims = Vec<(PaymentId, Observation)>;

#[async_trait]
pub(crate) trait Supplement: Debug + Send + Sync {
    /// Adds to what the description has read. `order` is the reply to `payment.order`, if that was asked for.
    async fn add_to_payment(
        &self,
        asking: Asking<'_>,
        payment: &Node,
        order: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError>;

    async fn add_to_subscription(
        &self,
        _: Asking<'_>,
        _subscription: &Node,
        _: &mut Observation,
    ) -> Result<(), LookupError> {
        Ok(())
    }

    /// What was charged or given back with a refund that is done.
    fn fees_of_refund(&self, _refund: &Node) -> Vec<Fee> {
        Vec::new()
    }

    fn fees_of_dispute(&self, _dispute: &Node) -> Vec<Fee> {
        Vec::new()
    }

    /// For a payment that has refunds and no known dispute: the disputes that may be behind them, where a dispute's money
    /// shows as a refund and only a webhook would name the dispute.
    async fn disputes_behind_refunds(&self, _: Asking<'_>, _payment: &Node) -> Result<Vec<Node>, LookupError> {
        Ok(Vec::new())
    }

    /// For an id that `payment.path` does not know: an object that can be read as that path's reply.
    async fn as_payment(&self, _: Asking<'_>, _id: &str) -> Result<Option<Node>, LookupError> {
        Ok(None)
    }

    /// For an id that neither knows.
    async fn other_payment(&self, _: Asking<'_>, _id: &str) -> Result<Observation, LookupError> {
        Err(LookupError::NotFound)
    }

    /// For a row in a list of payments that is not the sort of object which `payment.path` gives.
    fn other_row(&self, _row: &Node) -> Option<Result<Observation, Flaw>> {
        None
    }

    /// For an event whose rule says `invoice`: it is about an object that has to be read to find its payments.
    async fn follow_invoice(&self, _: Asking<'_>, _id: &str, _event: &str) -> Result<Claims, LookupError> {
        Err(LookupError::NotFollowed)
    }
}

/// One lookup's calls, and what is known before them.
#[derive(Clone, Copy)]
pub(crate) struct Asking<'a> {
    pub(super) calls: Calls<'a>,
    pub(crate) known: Known<'a>,
    pub(crate) reference_key: &'a str,
    pub(crate) now: Timestamp,
    pub(super) took_over_at: Timestamp,
}

impl Asking<'_> {
    /// `path` has a `{}` for each id. Its absence is an error, since `what` could change the outcome.
    pub(crate) async fn get(&self, what: &'static str, path: &str, ids: &[&str]) -> Result<Node, LookupError> {
        self.calls.get_related(what, &filled(path, ids)?).await
    }

    /// The same, for an object that need not exist.
    pub(crate) async fn get_if_shown(
        &self,
        what: &'static str,
        path: &str,
        ids: &[&str],
    ) -> Result<Option<Node>, LookupError> {
        if_shown(self.calls.get(&filled(path, ids)?).await).map_err(|error| about(what, error))
    }

    /// For a search that the provider takes only as a POST. It changes nothing.
    pub(crate) async fn search(
        &self,
        what: &'static str,
        path: &str,
        query: &Value,
    ) -> Result<Option<Node>, LookupError> {
        if_shown(self.calls.search(path, query).await).map_err(|error| about(what, error))
    }

    /// Whether this lookup decides how the shop first hears of the money. After that, further calls would add nothing.
    pub(crate) fn is_new_money(&self, seen: &Observation) -> bool {
        seen.stage == Some(Stage::Paid) && !self.known.is_told_as_paid
    }

    pub(crate) fn is_before_takeover(&self, time: Option<Timestamp>) -> bool {
        time.is_some_and(|time| time < self.took_over_at)
    }

    pub(crate) fn reference_in(&self, metadata: &Node) -> Result<Option<Reference>, Flaw> {
        metadata.optional(self.reference_key)
    }
}

fn filled(path: &str, ids: &[&str]) -> Result<String, LookupError> {
    ids.iter().try_fold(path.to_owned(), |path, id| Ok(path.replacen("{}", &escaped(id)?, 1)))
}
