//! A described provider's lookup: one call for the payment, and further ones only for what that leaves open.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::try_join3;
use paylatch_core::ports::Http;
use paylatch_core::{Kind, Known, Lookup, LookupError, Observation, PaymentId, Question, Stage, Stored, Timestamp};

use super::client::{Calls, Client, path};
use super::disputes::Disputed;
use super::events::Events;
use super::format::{Find, Node, PaymentFormat, Says, Scope, Template, Variables};
use super::records::{self, Records, Wanted};
use super::request::{Fit, Request};
use super::{Asking, Claims, Supplement, disputes, payment, refunds, rights, subscription};
use crate::api::{about, if_shown};
use crate::json::Flaw;

#[derive(Clone)]
pub(super) struct Api {
    pub(super) client: Arc<Client>,
    pub(super) events: Events,
    pub(super) format: PaymentFormat,
    pub(super) supplement: Option<&'static dyn Supplement>,
    pub(super) took_over_at: Timestamp,
}

#[async_trait]
impl Lookup for Api {
    async fn look_up(&self, http: &dyn Http, question: Question<'_>) -> Result<Observation, LookupError> {
        let asking = self.asking(http, question.known, question.now);
        let mut variables = Variables::from([("id", question.id.to_string())]);
        variables.extend(question.known.customer.map(|customer| ("customer", customer.to_owned())));
        let scope = Scope { variables: &variables, reference_key: asking.reference_key, ..Scope::of(&Node::Absent) };
        if question.kind == Kind::Subscription {
            return self.subscription(asking, scope).await;
        }
        let id = question.id.as_str();
        let reply = match (asking.calls.get(&own_path(&self.format.path, scope)?).await, self.supplement) {
            (Err(LookupError::NotFound), Some(supplement)) => match supplement.as_payment(asking, id).await? {
                Some(reply) => reply,
                None => return supplement.other_payment(asking, id).await,
            },
            (reply, _) => reply?,
        };
        let scope = scope.at(&reply).inside(self.format.root.as_ref());
        self.payment(asking, Scope { payment: scope.here, ..scope }).await
    }

    async fn follow(&self, http: &dyn Http, notification: Stored<'_>, now: Timestamp) -> Result<Claims, LookupError> {
        let request = Request::stored(&self.events.description, notification);
        let scope = request.scope(&self.events.reference_key);
        let Fit::Rule(_, rule) = self.events.description.fit(scope) else { return Ok(Vec::new()) };
        let asking = self.asking(http, Known::default(), now);
        let mut ids: Vec<PaymentId> = rule.payment_id(&self.events.description.webhook).all(scope)?;
        if let Some(find) = rule.find.as_ref().filter(|_| ids.is_empty()) {
            ids = find.ask(asking.calls, scope).await?;
        }
        match ids.as_slice() {
            [invoice] if rule.says == Some(Says::Invoice) => {
                let supplement = self.supplement.ok_or(LookupError::NotFollowed)?;
                supplement.follow_invoice(asking, invoice.as_str(), notification.event).await
            }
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

fn own_path(template: &Template, scope: Scope<'_>) -> Result<String, LookupError> {
    path(template, scope).ok_or_else(|| LookupError::Failed("the id cannot be put in a URL".to_owned(), None))
}

impl Api {
    fn asking<'a>(&'a self, http: &'a dyn Http, known: Known<'a>, now: Timestamp) -> Asking<'a> {
        let calls = self.client.calls(http, now);
        Asking { calls, known, reference_key: &self.events.reference_key, now, took_over_at: self.took_over_at }
    }

    async fn payment(&self, asking: Asking<'_>, scope: Scope<'_>) -> Result<Observation, LookupError> {
        let (description, Asking { calls, known, .. }) = (&self.events.description, asking);
        let mut seen = payment::read(description, &self.format, scope)?;
        if seen.is_no_sale {
            return Ok(seen);
        }
        let paid_in = seen.currency.clone().filter(|_| seen.stage == Some(Stage::Paid));
        let inquiry = description.refunds.as_ref().zip(paid_in.as_ref()).map(|(format, currency)| refunds::Inquiry {
            description,
            format,
            payment: scope,
            currency,
            known,
            supplement: self.supplement,
        });
        // One after the other, these could take longer than a consumer has while the provider is slow.
        let related = async {
            let order = self.find_order(asking, scope, &mut seen).await?;
            match self.supplement {
                Some(supplement) => supplement.add_to_payment(asking, scope.here, &order, &mut seen).await,
                None => Ok(()),
            }
        };
        let disputes =
            async { if paid_in.is_some() { self.find_disputes(asking, scope).await } else { Ok(Vec::new()) } };
        let refunds = async {
            match &inquiry {
                Some(inquiry) => inquiry.fetch(calls).await,
                None => Ok(Records::default()),
            }
        };
        let ((), mut disputes, refunds) = try_join3(related, disputes, refunds).await?;

        if let Some(supplement) = self.supplement.filter(|_| disputes.is_empty() && !refunds.rows.is_empty()) {
            disputes = supplement.disputes_behind_refunds(asking, scope.here).await?;
        }
        let disputed = self.take_in_disputes(&mut seen, &disputes, scope)?;
        if let Some(inquiry) = &inquiry {
            inquiry.describe(&mut seen, &refunds, &disputed)?;
        }
        Ok(seen)
    }

    /// The provider's own order may have the reference, and says whether the payment is all of it.
    async fn find_order(
        &self,
        asking: Asking<'_>,
        payment: Scope<'_>,
        seen: &mut Observation,
    ) -> Result<Node, LookupError> {
        let is_known = asking.known.has_reference && !payment::has_outranking_order(&self.format, payment);
        // A reference that turned up now would have the shop fulfil an order that it may have dealt with long ago.
        let wants_reference = seen.reference.is_none() && !is_known && !asking.known.is_told_as_paid;
        let wants_price = self.supplement.is_some() && asking.is_new_money(seen);
        let order = self.format.order.as_ref().filter(|_| wants_reference || wants_price);
        let Some((order, path)) = order.and_then(|it| Some((it, path(&it.path, payment)?))) else {
            return Ok(Node::Absent);
        };
        if !wants_reference {
            let reply = if_shown(asking.calls.get(&path).await).map_err(|error| about("its order", error))?;
            return Ok(reply.unwrap_or_default());
        }
        let reply = asking.calls.get_related("its order", &path).await?;
        seen.reference = order.reference.optional(payment.at(&reply))?;
        Ok(reply)
    }

    async fn subscription(&self, asking: Asking<'_>, scope: Scope<'_>) -> Result<Observation, LookupError> {
        let description = &self.events.description;
        let format = description.subscription.as_ref().ok_or(LookupError::NotFound)?;
        // Where the path needs the customer, nothing can be asked until a payment or a list has named one.
        let reply = asking.calls.get(&path(&format.path, scope).ok_or(LookupError::NotFound)?).await?;
        let scope = scope.at(&reply).inside(format.root.as_ref());
        let mut seen = subscription::read(description, format, scope)?;
        seen.reference = format.reference.optional(scope)?;
        if let Some(supplement) = self.supplement {
            supplement.add_to_subscription(asking, scope.here, &mut seen).await?;
        }
        Ok(seen)
    }

    async fn find_disputes(&self, asking: Asking<'_>, payment: Scope<'_>) -> Result<Vec<Node>, LookupError> {
        let Some(format) = &self.events.description.disputes else { return Ok(Vec::new()) };
        let wanted = Wanted {
            what: "its disputes",
            list: format.list.as_ref(),
            each: format.each.as_ref(),
            id: &format.id,
            only: &format.only,
            known_ids: asking.known.dispute_ids,
        };
        Ok(records::gather(asking.calls, &wanted, payment).await?.rows)
    }

    fn take_in_disputes(&self, seen: &mut Observation, rows: &[Node], payment: Scope<'_>) -> Result<Disputed, Flaw> {
        let (description, mut disputed) = (&self.events.description, Disputed::default());
        let Some(format) = &description.disputes else { return Ok(disputed) };
        for row in rows {
            seen.fees.extend(self.supplement.iter().flat_map(|it| it.fees_of_dispute(row)));
            if let Some(stake) = disputes::take_in(seen, description, format, payment.at(row))? {
                disputed.add(stake);
            }
        }
        Ok(disputed)
    }
}
