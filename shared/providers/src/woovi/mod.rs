//! What Woovi's description cannot say. Money also comes with no charge: as an instalment of Pix Automático, or as a
//! bare Pix to a static QR code or a key.

use async_trait::async_trait;
use paylatch_core::{LookupError, Observation, Origin, Stage, Status, Twin};

use crate::bills;
use crate::described::{Asking, Supplement};
use crate::json::{Flaw, Node};

const SUBSCRIPTION: &str = "/api/v1/subscriptions/{}";
const INSTALMENTS: &str = "/api/v1/subscriptions/{}/installments";

#[derive(Debug)]
pub(crate) struct Woovi;

#[async_trait]
impl Supplement for Woovi {
    async fn add_to_payment(
        &self,
        asking: Asking<'_>,
        charge: &Node,
        _: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        let subscription = charge.object("subscription");
        let Some(id) = subscription.text("globalID").or(subscription.text("correlationID")) else { return Ok(()) };
        // Woovi has made this charge, and its correlationID with it.
        seen.reference = subscription.optional("correlationID")?;
        seen.particulars.subscription = Some(id.clone());
        if !asking.known.may_yet_fulfil() || !matches!(seen.stage, Some(Stage::Paid | Stage::Expired)) {
            return Ok(());
        }
        if seen.reference.is_none() {
            seen.reference = asking
                .get("its subscription", SUBSCRIPTION, &[&id])
                .await?
                .object("subscription")
                .optional("correlationID")?;
        }
        let filter = seen.reference.as_ref().map_or(id, ToString::to_string);
        let list =
            asking.get("its subscription's charges", "/api/v1/charge?subscription={}&limit=100", &[&filter]).await?;
        let paid = list.objects("charges")?.iter().filter(|it| {
            it.word("status") == "COMPLETED"
                && it
                    .child("subscription")
                    .is_none_or(|its| its.text("correlationID") == subscription.text("correlationID"))
        });
        let paid = paid.map(|it| (it.word("correlationID"), it.time("paidAt").or(it.time("createdAt"))));
        let has_more = list.object("pageInfo").flag("hasNextPage") == Some(true);
        let origin = if has_more { Origin::Renewal } else { bills::origin_among(&charge.word("correlationID"), paid) };
        // An origin is kept for good, and another charge may be paid before one that has expired.
        seen.origin = Some(origin).filter(|origin| *origin == Origin::Renewal || seen.stage == Some(Stage::Paid));
        Ok(())
    }

    /// Only its instalments say how far it is paid, and whether the latest has failed.
    async fn add_to_subscription(
        &self,
        asking: Asking<'_>,
        subscription: &Node,
        seen: &mut Observation,
    ) -> Result<(), LookupError> {
        if seen.subscription_status == Some(Status::Active) {
            let list = asking
                .get_if_shown("its instalments", INSTALMENTS, &[&subscription.word("globalID")])
                .await?
                .unwrap_or_default();
            // One whose debit was rejected shows as cancelled.
            let has_failed =
                |it: &Node| it.word("status") == "EXPIRED" || it.object("cobr").word("status") == "REJECTED";
            let is_decided = |it: &&Node| it.word("status") == "COMPLETED" || has_failed(it);
            let decided = list.objects("installments")?.iter().filter(is_decided);
            let latest = decided.max_by_key(|it| it.word("installmentNumber").parse::<u32>().ok());
            let is_whole = list.object("pageInfo").flag("hasNextPage") != Some(true);
            if is_whole && latest.is_some_and(|it| it.word("status") != "COMPLETED") {
                seen.subscription_status = Some(Status::PastDue);
            }
            let planned = list.objects("installments")?.iter().filter(|it| it.word("status") == "SCHEDULED");
            seen.particulars.paid_until = planned.filter_map(|it| it.time("dateGenerateCharge")).min();
        }
        Ok(())
    }

    /// A dispute goes by the id of the Pix that paid, which the charge does not show.
    async fn disputes_behind_refunds(&self, asking: Asking<'_>, charge: &Node) -> Result<Vec<Node>, LookupError> {
        let id = charge.word("correlationID");
        let list = asking.get_if_shown("its Pix", "/api/v1/transaction?charge={}&type=PAYMENT", &[&id]).await?;
        let list = list.unwrap_or_default();
        let has_paid_it = |pix: &&Node| {
            pix.word("type") == "PAYMENT" && pix.object("charge").text("correlationID").is_none_or(|its| its == id)
        };
        let pix = list.object("transactions").items().iter().find(has_paid_it).and_then(|pix| pix.text("endToEndId"));
        let Some(pix) = pix else { return Ok(Vec::new()) };
        let reply = asking.get_if_shown("its disputes", "/api/v1/dispute/{}", &[&pix]).await?.unwrap_or_default();
        Ok(reply.child("dispute").cloned().into_iter().collect())
    }

    async fn other_payment(&self, asking: Asking<'_>, id: &str) -> Result<Observation, LookupError> {
        if let Some(reply) = asking.get_if_shown("instalments", "/api/v1/installments/{}", &[id]).await? {
            let mut seen = instalment(asking, reply.child("installment").unwrap_or(&reply)).await?;
            // It is also found by the id of the Pix that paid it, and that is the same money.
            let own_id = seen.payment_id.as_deref().filter(|own_id| *own_id != id);
            seen.twin = own_id.and_then(|own_id| own_id.parse().ok()).map(Twin::PaymentOf);
            return Ok(seen);
        }
        let reply =
            asking.get_if_shown("transactions", "/api/v1/transaction/{}", &[id]).await?.ok_or(LookupError::NotFound)?;
        Ok(bare_pix(reply.object("transaction"))?)
    }

    fn other_row(&self, row: &Node) -> Option<Result<Observation, Flaw>> {
        match (row.child("charge"), row.child("endToEndId")) {
            (Some(_), _) => Some(Ok(paid_charge(row))),
            (None, Some(_)) => Some(bare_pix(row)),
            (None, None) => None,
        }
    }
}

fn in_reais(object: &Node, stage: Stage) -> Result<Observation, Flaw> {
    let mut seen = Observation::default();
    seen.stage = Some(stage);
    seen.amount = Some(object.minor_units("value", 2)?.ok_or_else(|| Flaw::missing("value"))?);
    seen.currency = "BRL".parse().ok();
    seen.created_at = object.time("createdAt");
    seen.particulars.method = Some("pix".to_owned());
    Ok(seen)
}

async fn instalment(asking: Asking<'_>, instalment: &Node) -> Result<Observation, LookupError> {
    let stage = match instalment.word("status").as_str() {
        "SCHEDULED" | "ACTIVE" => Stage::Pending,
        "COMPLETED" => Stage::Paid,
        "EXPIRED" => Stage::Expired,
        "CANCELED" | "CANCEL" => Stage::Cancelled,
        status => return Err(Flaw::unknown("status", status).into()),
    };
    let mut seen = in_reais(instalment, stage)?;
    seen.payment_id = instalment.text("globalID");
    let subscription: String = instalment.required("paymentSubscriptionGlobalID")?;
    if asking.known.may_yet_fulfil() {
        let plan = asking.get("its subscription", SUBSCRIPTION, &[&subscription]).await?;
        seen.reference = plan.object("subscription").optional("correlationID")?;
        let number: u32 = instalment.required("installmentNumber")?;
        let is_first = number <= 1 || (stage == Stage::Paid && have_failed(asking, &subscription, 1..number).await?);
        // An origin is kept for good, and until the money comes an earlier instalment may still fail.
        seen.origin = (stage == Stage::Paid).then_some(if is_first { Origin::Invoice } else { Origin::Renewal });
    }
    seen.particulars.subscription = Some(subscription);
    Ok(seen)
}

async fn have_failed(
    asking: Asking<'_>,
    subscription: &str,
    mut numbers: std::ops::Range<u32>,
) -> Result<bool, LookupError> {
    let list = asking.get_if_shown("its instalments", INSTALMENTS, &[subscription]).await?.unwrap_or_default();
    let has_failed = |it: &&Node| matches!(it.word("status").as_str(), "EXPIRED" | "CANCELED" | "CANCEL");
    let failed: Vec<_> =
        list.objects("installments")?.iter().filter(has_failed).map(|it| it.word("installmentNumber")).collect();
    Ok(numbers.all(|number| failed.contains(&number.to_string())))
}

fn stage_of(pix: &Node) -> Result<Stage, Flaw> {
    match pix.word("status").as_str() {
        "CREATED" | "IN_PROCESSING" => Ok(Stage::Pending),
        "CONFIRMED" | "" => Ok(Stage::Paid),
        "REJECTED" => Ok(Stage::Failed),
        status => Err(Flaw::unknown("status", status)),
    }
}

/// What a Pix says of its charge. A discount or a fine can make its amount another than the charge's.
fn paid_charge(pix: &Node) -> Observation {
    let mut seen = Observation::default();
    seen.stage = stage_of(pix).ok().filter(|stage| *stage == Stage::Paid);
    seen.paid_at = seen.stage.and(pix.time("time"));
    seen
}

fn bare_pix(pix: &Node) -> Result<Observation, Flaw> {
    let mut seen = in_reais(pix, stage_of(pix)?)?;
    seen.payment_id = pix.text("endToEndId");
    // A charge tells its own money, and whatever is no payment is money going out.
    seen.is_no_sale = pix.child("charge").is_some() || pix.text("type").is_some_and(|sort| sort != "PAYMENT");
    seen.paid_at = pix.time("time").filter(|_| seen.stage == Some(Stage::Paid));
    seen.reference = pix.object("pixQrCode").optional("correlationID")?;
    seen.has_reusable_reference = true;
    seen.proceeds.fee = pix.minor_units("fee", 2)?;
    Ok(seen)
}
