//! A described provider's lookup: one call for the payment, and further ones only for what that leaves open.

use std::sync::Arc;

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::{
    Known, Lookup, LookupError, Observation, PaymentId, Question, Reference, Stage, Stored, Timestamp,
};

use super::client::{Calls, Client, path};
use super::disputes::Disputed;
use super::events::Events;
use super::format::{Find, PaymentFormat, Says, Scope, Variables};
use super::records::{self, Wanted};
use super::request::{Fit, Request};
use super::{disputes, payment, refunds, rights};
use crate::json::Flaw;

#[derive(Clone)]
pub(super) struct Api {
    pub(super) client: Arc<Client>,
    pub(super) events: Events,
    pub(super) format: PaymentFormat,
}

#[async_trait]
impl Lookup for Api {
    async fn look_up(&self, http: &dyn Http, question: Question<'_>) -> Result<Observation, LookupError> {
        let description = &self.events.description;
        let calls = self.client.calls(http, question.now);
        let variables = Variables::from([("id", question.id.to_string())]);
        let nothing = Default::default();
        let scope = Scope { variables: &variables, reference_key: &self.events.reference_key, ..Scope::of(&nothing) };
        let own_path = path(&self.format.path, scope);
        let own_path = own_path.ok_or_else(|| LookupError::Failed("the id cannot be put in a URL".to_owned(), None))?;
        let reply = calls.get(&own_path).await?;
        let scope = scope.at(&reply).inside(self.format.root.as_ref());
        let scope = Scope { payment: scope.here, ..scope };

        let mut seen = payment::read(description, &self.format, scope)?;
        // A reference that turned up now would have the shop fulfil an order that it may have dealt with long ago.
        let is_known = question.known.has_reference && !payment::has_outranking_order(&self.format, scope);
        let has_reference = seen.reference.is_some() || is_known;
        if !has_reference && !question.known.is_told_as_paid && !seen.is_no_sale {
            seen.reference = self.reference_of_order(calls, scope).await?;
        }
        let Some(currency) = seen.currency.clone().filter(|_| seen.stage == Some(Stage::Paid)) else { return Ok(seen) };
        let known = question.known;
        let disputed = self.find_disputes(&mut seen, calls, scope, known).await?;
        if let Some(format) = &description.refunds {
            let inquiry =
                refunds::Inquiry { description, format, payment: scope, currency: &currency, known, disputed };
            inquiry.describe(&mut seen, calls).await?;
        }
        Ok(seen)
    }

    async fn follow(
        &self,
        http: &dyn Http,
        notification: Stored<'_>,
        now: Timestamp,
    ) -> Result<Vec<(PaymentId, Observation)>, LookupError> {
        let request = Request::stored(&self.events.description, notification);
        let scope = request.scope(&self.events.reference_key);
        let Fit::Rule(_, rule) = self.events.description.fit(scope) else { return Ok(Vec::new()) };
        let mut ids = rule.payment_id(&self.events.description.webhook).all(scope)?;
        if let Some(find) = rule.find.as_ref().filter(|_| ids.is_empty()) {
            ids = find.ask(self.client.calls(http, now), scope).await?;
        }
        match ids.as_slice() {
            [] if rule.says.is_some_and(Says::moves_money) => Err(LookupError::NotFollowed),
            [id] => Ok(vec![(id.clone(), self.events.said(rule, scope)?)]),
            // The event's own figures are of no one payment, so each is only looked up.
            _ => Ok(ids.into_iter().map(|id| (id, Observation::default())).collect()),
        }
    }

    async fn missing_rights(&self, http: &dyn Http, now: Timestamp) -> Result<Vec<&'static str>, LookupError> {
        Ok(rights::missing(&self.events, self.client.calls(http, now), now).await)
    }
}

impl Find {
    /// The payments that the object which it finds belongs to.
    pub(super) async fn ask(&self, calls: Calls<'_>, scope: Scope<'_>) -> Result<Vec<PaymentId>, LookupError> {
        let path = path(&self.path, scope).ok_or_else(|| Flaw::Unknown("it has nothing to find it by".to_owned()))?;
        Ok(self.payment_id.all(scope.at(&calls.get(&path).await?))?)
    }
}

impl Api {
    async fn reference_of_order(&self, calls: Calls<'_>, payment: Scope<'_>) -> Result<Option<Reference>, LookupError> {
        let Some(order) = &self.format.order else { return Ok(None) };
        let Some(path) = path(&order.path, payment) else { return Ok(None) };
        let reply = calls.get_related("its order", &path).await?;
        Ok(order.reference.optional(payment.at(&reply))?)
    }

    async fn find_disputes(
        &self,
        seen: &mut Observation,
        calls: Calls<'_>,
        payment: Scope<'_>,
        known: Known<'_>,
    ) -> Result<Disputed, LookupError> {
        let description = &self.events.description;
        let Some(format) = &description.disputes else { return Ok(Disputed::default()) };
        let wanted = Wanted {
            what: "its disputes",
            list: format.list.as_ref(),
            each: format.each.as_ref(),
            id: &format.id,
            only: &format.only,
            known_ids: known.dispute_ids,
        };
        let rows = records::gather(calls, &wanted, payment).await?.rows;
        let mut disputed = Disputed::default();
        for row in &rows {
            if let Some(stake) = disputes::take_in(seen, description, format, payment.at(row))? {
                disputed.add(stake);
            }
        }
        Ok(disputed)
    }
}
