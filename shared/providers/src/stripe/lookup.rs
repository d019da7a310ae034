//! Stripe's lookup: one call for the payment, and a further one only for what that call leaves open.

use async_trait::async_trait;
use futures::future::{OptionFuture, join, try_join};
use paylatch_core::ports::Http;
use paylatch_core::{
    Amount, Kind, Known, Lookup, LookupError, NoticeKind, Observation, Origin, PaymentId, Purchase, Question, Refunded,
    Stage, Stored, Timestamp, Twin,
};

use super::events::Events;
use super::{billing, connect, indirect, objects, rights};
use crate::api::{Calls, Endpoint};
use crate::json::{Flaw, Node};

const INTENT: &str = "/v1/payment_intents/{id}?expand[]=latest_charge.balance_transaction\
                      &expand[]=latest_charge.refunds.data.balance_transaction";
const CHARGE: &str = "/v1/charges/{id}?expand[]=balance_transaction&expand[]=refunds.data.balance_transaction";
const INVOICE_OF_INTENT: &str =
    "/v1/invoice_payments?payment[type]=payment_intent&payment[payment_intent]={id}&expand[]=data.invoice";
const INVOICES: &str = "/v1/invoices?subscription={id}&limit=12";
const PAID_INVOICES: &str = "/v1/invoices?subscription={id}&status=paid&limit=12";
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
        let account = connect::account_of(&Node::or_empty(notification.body), self.events.connect);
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
        // If nothing has given a reference, the session is nearly always asked for next.
        let may_want_session =
            !known.has_reference && !known.is_told_as_paid && matches!(known.origin, None | Some(Origin::Other));
        let session = (may_want_session && self.calls.is_slow()).then(|| self.find_session("payment_intent", id));
        let (seen, session) = join(self.intent_alone(id), OptionFuture::from(session)).await;
        let mut seen = seen?;
        let own_stage = seen.stage;
        // A reference that turned up now would have the shop fulfil an order that it may have dealt with long ago.
        if !known.is_told_as_paid {
            self.find_origin(&mut seen, id, known, session).await?;
        } else if let Some(invoice) = known.invoice.filter(|_| known.origin == Some(Origin::Invoice)) {
            self.find_prices(&mut seen, invoice).await?;
        }
        seen.has_unread_prices = seen.stage == Some(Stage::Paid) && !known.is_told_as_paid;
        // A session is also complete and unpaid if a second card was authorised after the intent was read.
        if seen.stage != own_stage && self.intent_alone(id).await?.stage != own_stage {
            seen.stage = own_stage;
        }
        self.find_money_that_left(&mut seen, "payment_intent", id, known).await?;
        Ok(seen)
    }

    async fn intent_alone(&self, id: &str) -> Result<Observation, LookupError> {
        let reply = self.calls.get(INTENT, id).await?;
        let mut seen = objects::looked_up_intent(&reply, self.reference_key)?;
        seen.fees.extend(objects::fees_of_refunds(reply.object("latest_charge")));
        identify(&mut seen, &reply);
        Ok(seen)
    }

    async fn charge(&self, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
        let reply = self.calls.get(CHARGE, id).await?;
        let mut seen = objects::charge(&reply, self.reference_key)?;
        seen.fees.extend(objects::fees_of_refunds(&reply));
        if let Some(status) = &seen.unknown_status {
            return Err(Flaw::unknown("status", status).into());
        }
        identify(&mut seen, &reply);
        seen.is_no_sale = self.account.is_some() && connect::is_money_passed_on(&reply);
        seen.disputed = reply.flag("disputed").filter(|_| seen.stage == Some(Stage::Paid));
        self.find_money_that_left(&mut seen, "charge", id, known).await?;
        Ok(seen)
    }

    /// A session stands for the payment that it has made.
    async fn session(&self, id: &str) -> Result<Observation, LookupError> {
        let reply = self.calls.get("/v1/checkout/sessions/{id}", id).await?;
        let mut payer = reply.text("payment_intent");
        if let Some(invoice) = reply.text("invoice").filter(|_| payer.is_none()) {
            let rows = self.calls.get_related(rights::INVOICES, PAYMENTS_OF_INVOICE, &invoice).await?;
            payer = rows.objects("data")?.iter().find_map(billing::payer);
        }
        let mut seen = Observation::default();
        if payer.is_none() && (reply.word("mode") == "setup" || reply.child("subscription").is_some()) {
            seen.is_no_sale = true;
        } else if payer.is_none() {
            seen = objects::session_as_payment(&reply, self.reference_key)?;
        }
        identify(&mut seen, &reply);
        seen.twin = payer.as_ref().and_then(|payer| payer.parse().ok()).map(Twin::PaymentOf);
        seen.payment_id = payer.or(seen.payment_id);
        Ok(seen)
    }

    /// An invoice is a payment, of nothing, only if no other is there to say that the subscriber has paid.
    async fn invoice(&self, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
        let (invoice, rows) =
            try_join(self.calls.get("/v1/invoices/{id}", id), self.calls.get(PAYMENTS_OF_INVOICE, id)).await?;
        let (mut seen, _) = objects::priced(&invoice)?;
        identify(&mut seen, &invoice);
        if invoice.word("status") == "open" {
            seen.stage = Some(Stage::Pending);
            return Ok(seen);
        }
        seen.is_no_sale = !billing::is_settled_without_money(&invoice, rows.objects("data")?);
        seen.stage = Some(Stage::Paid);
        seen.amount = Some(Amount::ZERO);
        seen.prices = billing::prices(&invoice)?;
        billing::describe(&mut seen, &invoice, self.reference_key)?;
        seen.origin = Some(self.origin_of(&invoice).await?);
        self.find_reference_of_subscription(&mut seen, known).await?;
        Ok(seen)
    }

    async fn subscription(&self, id: &str, known: Known<'_>) -> Result<Observation, LookupError> {
        let reply = self.calls.get("/v1/subscriptions/{id}?expand[]=latest_invoice", id).await?;
        let mut seen = billing::subscription(&reply, self.reference_key)?;
        identify(&mut seen, &reply);
        seen.particulars.subscription = Some(id.to_owned());
        self.find_reference_of_subscription(&mut seen, known).await?;
        Ok(seen)
    }

    /// Neither a Checkout session nor an invoice leaves a trace on its intent.
    async fn find_origin(
        &self,
        seen: &mut Observation,
        id: &str,
        known: Known<'_>,
        found_ahead: Option<Result<Option<Node>, LookupError>>,
    ) -> Result<(), LookupError> {
        let is_declined = seen.notices.iter().any(|notice| notice.kind() == NoticeKind::Decline);
        if !is_declined && seen.stage < Some(Stage::Authorized) {
            return Ok(());
        }
        let lacks_reference = seen.reference.is_none() && !known.has_reference;
        let is_curious = lacks_reference || known.wants_prices;
        // An invoice always has a customer. Checkout makes a subscription's first invoice only after its payment.
        let has_customer = seen.particulars.customer.is_some();
        let (wants_session, wants_invoice) = match known.origin {
            None => (is_curious || is_declined, has_customer),
            Some(Origin::Other) => (is_curious, is_curious && has_customer),
            Some(Origin::Checkout) => (is_declined || known.wants_prices, false),
            Some(_) => (false, is_curious),
        };
        let session = match found_ahead {
            _ if !wants_session => None,
            Some(answer) => answer?,
            None => self.find_session("payment_intent", id).await?,
        };
        if let Some(session) = session {
            self.take_in_session(seen, &session, lacks_reference)?;
        } else if wants_invoice {
            self.find_invoice(seen, id, known).await?;
        }
        if wants_session || known.wants_prices {
            seen.prices.extend(seen.captured);
        }
        Ok(())
    }

    fn take_in_session(&self, seen: &mut Observation, session: &Node, lacks_reference: bool) -> Result<(), Flaw> {
        seen.origin = Some(Origin::Checkout);
        if lacks_reference {
            seen.reference = objects::session(session, self.reference_key)?.reference;
            // The shop may have bound the session.
            seen.checkout = session.text("id").filter(|_| seen.reference.is_none());
        }
        if seen.captured.is_some() && seen.captured == seen.amount && session.child("currency").is_some() {
            seen.prices = objects::prices_of_session(session)?;
        }
        // The buyer has left Checkout, as after choosing boleto or a debit, and cannot try again. A declined card
        // leaves the session open, so there a later attempt has completed it.
        let is_left_unpaid = session.word("status") == "complete" && session.word("payment_status") != "paid";
        let decline = seen.notices.iter().find(|notice| notice.kind() == NoticeKind::Decline);
        if let Some(decline) = decline.filter(|_| is_left_unpaid && seen.particulars.method.as_deref() != Some("card"))
        {
            seen.particulars.cause = decline.cause.clone();
            seen.stage = Some(Stage::Failed);
        }
        Ok(())
    }

    async fn find_invoice(&self, seen: &mut Observation, id: &str, known: Known<'_>) -> Result<(), LookupError> {
        let reply = self.calls.get_related(rights::INVOICES, INVOICE_OF_INTENT, id).await?;
        let rows = reply.objects("data")?;
        let Some(row) = rows.iter().find(|row| row.word("status") == "paid").or(rows.first()) else {
            seen.origin = Some(Origin::Other);
            return Ok(());
        };
        let (invoice, own_reference) = (row.object("invoice"), seen.reference.clone());
        billing::describe(seen, invoice, self.reference_key)?;
        if known.has_reference {
            seen.reference = own_reference;
        }
        let due = objects::priced(invoice).and_then(|(_, decimals)| invoice.minor_units("amount_due", decimals));
        match due.ok().flatten().zip(seen.captured) {
            Some((due, paid)) if paid < due => {
                seen.purchase = Some(Purchase::new(invoice.word("id"), due, Vec::new()));
                // The parts add up to what is due by themselves. The price before tax counts once they have all come.
                if invoice.word("status") == "paid" {
                    seen.prices = billing::prices(invoice)?.into_iter().filter(|price| *price != due).collect();
                }
            }
            Some(_) => seen.prices = billing::prices(invoice)?,
            None => {}
        }
        let (origin, ()) = try_join(self.origin_of(invoice), self.find_reference_of_subscription(seen, known)).await?;
        seen.origin = Some(origin);
        Ok(())
    }

    /// An invoice that is made late brings the payment's reference, and only the invoice explains a discount.
    async fn find_prices(&self, seen: &mut Observation, invoice: &str) -> Result<(), LookupError> {
        let Some(invoice) = self.calls.get_if_shown("/v1/invoices/{id}", invoice).await? else { return Ok(()) };
        let (_, decimals) = objects::priced(&invoice)?;
        if invoice.minor_units("amount_due", decimals)?.is_some_and(|due| seen.captured >= Some(due)) {
            seen.prices = billing::prices(&invoice)?;
        }
        Ok(())
    }

    pub(super) async fn origin_of(&self, invoice: &Node) -> Result<Origin, LookupError> {
        let subscription = billing::subscription_of(invoice).filter(|_| billing::is_later_cycle(invoice));
        let Some(subscription) = subscription else { return Ok(Origin::Invoice) };
        let paid = self.calls.get_if_shown(PAID_INVOICES, &subscription).await?.unwrap_or_default();
        if matches!(paid.objects("data")?, [only] if only.word("id") == invoice.word("id")) {
            let plan = self.calls.get_if_shown("/v1/subscriptions/{id}", &subscription);
            let (plan, all) = try_join(plan, self.calls.get_if_shown(INVOICES, &subscription)).await?;
            let is_first = billing::began_billing_with(&plan.unwrap_or_default(), invoice)
                || (billing::has_lost_first_bill(all.unwrap_or_default().objects("data")?)
                    && !billing::is_for_nothing(invoice));
            return Ok(if is_first { Origin::Invoice } else { Origin::Renewal });
        }
        Ok(billing::origin_of_later_cycle(invoice, &paid)?)
    }

    async fn find_reference_of_subscription(
        &self,
        seen: &mut Observation,
        known: Known<'_>,
    ) -> Result<(), LookupError> {
        let lacks_reference = seen.reference.is_none() && !known.has_reference && !known.is_told_as_paid;
        if let Some(subscription) = seen.particulars.subscription.as_ref().filter(|_| lacks_reference) {
            let session = self.find_session("subscription", subscription).await?.unwrap_or_default();
            seen.reference = objects::session(&session, self.reference_key)?.reference;
            // The shop may have bound the session.
            seen.checkout = session.text("id").filter(|_| seen.reference.is_none());
        }
        Ok(())
    }

    async fn find_session(&self, filter: &str, id: &str) -> Result<Option<Node>, LookupError> {
        let path = format!("/v1/checkout/sessions?{filter}={{id}}");
        Ok(self.calls.get_related(rights::SESSIONS, &path, id).await?.objects("data")?.first().cloned())
    }

    /// A charge says that there is a dispute and not how it stands, and a total that fell does not say why.
    async fn find_money_that_left(
        &self,
        seen: &mut Observation,
        filter: &str,
        id: &str,
        known: Known<'_>,
    ) -> Result<(), LookupError> {
        let is_disputed = seen.disputed == Some(true) || (known.has_open_dispute && seen.stage == Some(Stage::Paid));
        let total = if let Some(Refunded::Total(total)) = seen.refunded { Some(total) } else { None };
        // The old handler has dealt with the refunds from before the takeover.
        let is_old = known.took_over_at.is_some_and(|at| seen.created_at < Some(at));
        // Only the list dates a refund that no webhook has announced.
        let wants_refunds = total.is_some_and(|total| total != known.refunded || (is_old && !total.is_zero()));
        let list = async |is_wanted: bool, right, name: &str| {
            let path = format!("/v1/{name}?{filter}={{id}}&limit=100");
            if is_wanted { self.calls.get_related(right, &path, id).await } else { Ok(Node::Absent) }
        };
        let (disputes, refunds) =
            try_join(list(is_disputed, rights::DISPUTES, "disputes"), list(wants_refunds, rights::CHARGES, "refunds"))
                .await?;

        seen.disputed.take_if(|_| is_disputed);
        for object in disputes.objects("data")? {
            let said = objects::dispute(object)?;
            seen.disputes.extend(said.dispute);
            seen.notices.extend(said.notices);
            seen.fees.extend(objects::fees_of_dispute(object));
        }
        for refund in refunds.objects("data")? {
            if objects::has_failed(refund) {
                seen.failed_refunds.extend(objects::refund(refund)?.operation);
            } else {
                seen.refund_times.extend(objects::dated_amount(refund)?);
            }
        }
        Ok(())
    }
}

/// A charge or a session that has an intent must not become a second payment beside it.
fn identify(seen: &mut Observation, reply: &Node) {
    seen.payment_id = reply.text("payment_intent").or(reply.text("id"));
    seen.test_mode = reply.flag("livemode") == Some(false);
}
