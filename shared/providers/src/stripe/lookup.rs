//! Stripe's lookup: one call for the payment, and a further one only for what that call leaves open.

use async_trait::async_trait;
use paylatch_core::ports::Http;
use paylatch_core::{
    Amount, Kind, Known, Lookup, LookupError, NoticeKind, Observation, Origin, PaymentId, Question, Reference,
    Refunded, Stage, Stored, Timestamp,
};

use super::events::Events;
use super::{billing, connect, indirect, objects, rights};
use crate::api::{Calls, Endpoint};
use crate::json::{Flaw, Object};

const INVOICE_OF_INTENT: &str =
    "/v1/invoice_payments?payment[type]=payment_intent&payment[payment_intent]={id}&expand[]=data.invoice";
pub(super) const PAYMENTS_OF_INVOICE: &str = "/v1/invoice_payments?invoice={id}&limit=100";

pub(super) struct Api {
    base: Endpoint,
    events: Events,
}

/// The calls that one question takes.
pub(super) struct Inquiry<'a> {
    pub(super) calls: Calls<'a>,
    pub(super) reference_key: &'a str,
    /// The connected account as which the calls are made.
    account: Option<&'a str>,
}

impl Api {
    pub(super) fn new(base: Endpoint, events: Events) -> Self {
        Self { base, events }
    }

    fn inquiry<'a>(&'a self, calls: Calls<'a>, account: Option<&'a str>) -> Inquiry<'a> {
        Inquiry { calls, reference_key: &self.events.reference_key, account }
    }
}

#[async_trait]
impl Lookup for Api {
    async fn look_up(&self, http: &dyn Http, question: Question<'_>) -> Result<Observation, LookupError> {
        let account = question.known.account;
        let base = connect::as_account(&self.base, account)?;
        let inquiry = self.inquiry(base.calls(http, question.now), account);
        let id = question.id.as_str();
        let mut seen = match id.split_once('_').map(|(prefix, _)| prefix) {
            _ if question.kind == Kind::Subscription => inquiry.subscription(id, question.known).await?,
            Some("ch" | "py") => inquiry.charge(id, question.known).await?,
            Some("cs") => inquiry.session(id).await?,
            Some("in") => inquiry.invoice(id, question.known).await?,
            _ => inquiry.intent(id, question.known).await?,
        };
        seen.must_agree.clear();
        seen.particulars.account = account.map(str::to_owned);
        Ok(seen)
    }

    async fn follow(
        &self,
        http: &dyn Http,
        notification: Stored<'_>,
        now: Timestamp,
    ) -> Result<Vec<(PaymentId, Observation)>, LookupError> {
        let account = connect::account_of(&Object::or_empty(notification.body), self.events.connect);
        let base = connect::as_account(&self.base, account.as_deref())?;
        let inquiry = self.inquiry(base.calls(http, now), account.as_deref());
        let mut claims = indirect::follow(&inquiry, notification).await?;
        for (_, seen) in &mut claims {
            seen.particulars.account.clone_from(&account);
        }
        Ok(claims)
    }

    async fn missing_rights(&self, http: &dyn Http, now: Timestamp) -> Result<Vec<&'static str>, LookupError> {
        rights::missing(self.base.calls(http, now), self.events.connect).await
    }
}

impl Inquiry<'_> {
    async fn intent(&self, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
        let mut seen = self.intent_alone(id).await?;
        let own_stage = seen.stage;
        // A reference that turned up now would have the shop fulfil an order that it may have dealt with long ago.
        if !known.is_told_as_paid {
            self.find_origin(&mut seen, id, known).await?;
        }
        // A session is also complete and unpaid if a second card was authorised after the intent was read.
        if seen.stage != own_stage && self.intent_alone(id).await?.stage != own_stage {
            seen.stage = own_stage;
        }
        self.find_money_that_left(&mut seen, "payment_intent", id, known).await?;
        Ok(seen)
    }

    async fn intent_alone(&self, id: &str) -> Result<Observation, LookupError> {
        let reply = self.calls.get("/v1/payment_intents/{id}?expand[]=latest_charge.balance_transaction", id).await?;
        let reply = Object::parse(&reply)?;
        let mut seen = objects::looked_up_intent(&reply, self.reference_key)?;
        identify(&mut seen, &reply);
        Ok(seen)
    }

    async fn charge(&self, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
        let reply = self.calls.get("/v1/charges/{id}?expand[]=balance_transaction", id).await?;
        let reply = Object::parse(&reply)?;
        let mut seen = objects::charge(&reply, self.reference_key)?;
        if let Some(status) = &seen.unknown_status {
            return Err(Flaw::unknown("status", status).into());
        }
        identify(&mut seen, &reply);
        seen.is_no_sale = self.account.is_some() && connect::is_money_passed_on(&reply);
        seen.disputed = reply.flag("disputed").filter(|_| seen.stage == Some(Stage::Paid));
        self.find_money_that_left(&mut seen, "charge", id, known).await?;
        Ok(seen)
    }

    async fn session(&self, id: &str) -> Result<Observation, LookupError> {
        let reply = self.calls.get("/v1/checkout/sessions/{id}", id).await?;
        let reply = Object::parse(&reply)?;
        let mut seen = Observation::default();
        seen.is_no_sale = reply.word("mode") == "setup" || reply.raw("subscription").is_some();
        if !seen.is_no_sale && reply.raw("payment_intent").is_none() {
            seen = objects::session_as_payment(&reply, self.reference_key)?;
        }
        identify(&mut seen, &reply);
        Ok(seen)
    }

    /// An invoice is a payment, of nothing, only if no other is there to say that the subscriber has paid.
    async fn invoice(&self, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
        let reply = self.calls.get("/v1/invoices/{id}", id).await?;
        let invoice = Object::parse(&reply)?;
        let rows = self.calls.get(PAYMENTS_OF_INVOICE, id).await?;
        let (mut seen, _) = objects::priced(&invoice)?;
        identify(&mut seen, &invoice);
        if invoice.word("status") == "open" {
            seen.stage = Some(Stage::Pending);
            return Ok(seen);
        }
        seen.is_no_sale = !billing::is_settled_without_money(&invoice, &Object::parse(&rows)?.objects("data")?);
        seen.stage = Some(Stage::Paid);
        seen.amount = Some(Amount::ZERO);
        billing::describe(&mut seen, &invoice, self.reference_key)?;
        self.find_reference_of_subscription(&mut seen, known).await?;
        Ok(seen)
    }

    async fn subscription(&self, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
        let reply = self.calls.get("/v1/subscriptions/{id}", id).await?;
        let reply = Object::parse(&reply)?;
        let mut seen = billing::subscription(&reply, self.reference_key)?;
        identify(&mut seen, &reply);
        seen.particulars.subscription = Some(id.to_owned());
        self.find_reference_of_subscription(&mut seen, known).await?;
        Ok(seen)
    }

    /// Neither a Checkout session nor an invoice leaves a trace on its intent.
    async fn find_origin(&self, seen: &mut Observation, id: &str, known: Known<'_>) -> Result<(), LookupError> {
        let decline = seen.notices.iter().find(|notice| notice.kind() == NoticeKind::Decline).cloned();
        if decline.is_none() && seen.stage < Some(Stage::Authorized) {
            return Ok(());
        }
        let lacks_reference = seen.reference.is_none() && !known.has_reference;
        let wants_session = match known.origin {
            None => lacks_reference || decline.is_some(),
            Some(Origin::Other) => lacks_reference,
            Some(Origin::Checkout) => decline.is_some(),
            Some(_) => false,
        };
        if wants_session && let Some(session) = self.find_session("payment_intent", id).await? {
            seen.origin = Some(Origin::Checkout);
            seen.reference = seen.reference.take().or(session.reference.filter(|_| lacks_reference));
            // The buyer has left Checkout, as after choosing boleto or a debit, and cannot try again.
            // A declined card leaves the session open, so there a later attempt has completed it.
            let is_card = seen.particulars.method.as_deref() == Some("card");
            if let Some(decline) = decline.filter(|_| session.is_left_unpaid && !is_card) {
                seen.stage = Some(Stage::Failed);
                seen.particulars.cause = decline.cause;
            }
            return Ok(());
        }
        // An invoice always has a customer. A subscription's reference may come only once its Checkout is complete.
        let is_unknown = known.origin.is_none() && seen.particulars.customer.is_some();
        if is_unknown || (matches!(known.origin, Some(Origin::Invoice | Origin::Renewal)) && lacks_reference) {
            self.find_invoice(seen, id, known).await?;
        }
        Ok(())
    }

    async fn find_invoice(&self, seen: &mut Observation, id: &str, known: Known<'_>) -> Result<(), LookupError> {
        let reply = self.calls.get_related(rights::INVOICES, INVOICE_OF_INTENT, id).await?;
        let rows = Object::parse(&reply)?.objects("data")?;
        let Some(row) = rows.iter().find(|row| row.word("status") == "paid").or(rows.first()) else {
            seen.origin = Some(Origin::Other);
            return Ok(());
        };
        let own_reference = seen.reference.clone();
        billing::describe(seen, &row.object("invoice"), self.reference_key)?;
        if known.has_reference {
            seen.reference = own_reference;
        }
        self.find_reference_of_subscription(seen, known).await
    }

    async fn find_reference_of_subscription(
        &self,
        seen: &mut Observation,
        known: Known<'_>,
    ) -> Result<(), LookupError> {
        let lacks_reference = seen.reference.is_none() && !known.has_reference && !known.is_told_as_paid;
        if let Some(subscription) = seen.particulars.subscription.as_ref().filter(|_| lacks_reference) {
            seen.reference = self.find_session("subscription", subscription).await?.and_then(|it| it.reference);
        }
        Ok(())
    }

    async fn find_session(&self, filter: &str, id: &str) -> Result<Option<Session>, LookupError> {
        let path = format!("/v1/checkout/sessions?{filter}={{id}}");
        let reply = self.calls.get_related(rights::SESSIONS, &path, id).await?;
        let sessions = Object::parse(&reply)?.objects("data")?;
        let Some(session) = sessions.first() else { return Ok(None) };
        let reference = objects::session(session, self.reference_key)?.reference;
        // One that is complete and paid has been paid since its intent was read.
        let is_left_unpaid = session.word("status") == "complete" && session.word("payment_status") != "paid";
        Ok(Some(Session { reference, is_left_unpaid }))
    }

    /// A charge says that there is a dispute and not how it stands, and a total that fell does not say why.
    async fn find_money_that_left(
        &self,
        seen: &mut Observation,
        filter: &str,
        id: &str,
        known: Known<'_>,
    ) -> Result<(), LookupError> {
        if seen.disputed == Some(true) || (known.has_open_dispute && seen.stage == Some(Stage::Paid)) {
            let path = format!("/v1/disputes?{filter}={{id}}&limit=100");
            let reply = self.calls.get_related(rights::DISPUTES, &path, id).await?;
            seen.disputed = None;
            for object in Object::parse(&reply)?.objects("data")? {
                let said = objects::dispute(&object)?;
                seen.disputes.extend(said.dispute);
                seen.notices.extend(said.notices);
            }
        }
        let Some(Refunded::Total(total)) = seen.refunded else { return Ok(()) };
        // The old handler has dealt with the refunds from before the takeover.
        let may_be_old = known.took_over_at.is_some_and(|at| seen.created_at < Some(at)) && !total.is_zero();
        // Only the list dates a refund that no webhook has announced.
        if total != known.refunded || may_be_old {
            let path = format!("/v1/refunds?{filter}={{id}}&limit=100");
            let reply = self.calls.get_related(rights::CHARGES, &path, id).await?;
            for refund in Object::parse(&reply)?.objects("data")? {
                if !objects::has_failed(&refund) {
                    seen.refund_times.extend(objects::dated_amount(&refund)?);
                } else if total < known.refunded {
                    seen.failed_refunds.extend(objects::refund(&refund)?.operation);
                }
            }
        }
        Ok(())
    }
}

struct Session {
    reference: Option<Reference>,
    is_left_unpaid: bool,
}

/// A charge or a session that has an intent must not become a second payment beside it.
fn identify(seen: &mut Observation, reply: &Object<'_>) {
    seen.payment_id = reply.text("payment_intent").or(reply.text("id"));
    seen.test_mode = reply.flag("livemode") == Some(false);
}
