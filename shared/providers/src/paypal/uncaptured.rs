//! An order that the buyer has approved and the shop has not captured. Until it has a capture, it stands as a payment
//! under its own id. It is never paid, since only a capture tells money.

use paylatch_core::{Amount, LookupError, Observation, Origin, Reference, Stage};

use super::ORDER;
use crate::described::{Asking, Claims};
use crate::json::{Flaw, Node};

/// Most orders are captured before their event is read, and those leave no record.
pub(super) async fn follow(asking: Asking<'_>, id: &str) -> Result<Claims, LookupError> {
    let Some(order) = asking.get_if_shown("orders", ORDER, &[id]).await? else { return Ok(Claims::new()) };
    let seen = read(&order)?;
    Ok(if seen.is_no_sale { Claims::new() } else { vec![(order.required("id")?, seen)] })
}

/// For an order that [`follow`] has found. PayPal drops one that is not captured in time.
pub(super) async fn look_up(asking: Asking<'_>, id: &str) -> Result<Observation, LookupError> {
    if let Some(order) = asking.get_if_shown("orders", ORDER, &[id]).await? {
        return Ok(read(&order)?);
    }
    let mut seen = Observation::default();
    seen.stage = Some(Stage::Expired);
    Ok(seen)
}

fn read(order: &Node) -> Result<Observation, Flaw> {
    let units = order.objects("purchase_units")?;
    let has_capture = units.iter().any(|unit| !unit.at("/payments/captures").items().is_empty());
    let captures_itself = order.word("processing_instruction") == "ORDER_COMPLETE_ON_PAYMENT_APPROVAL";
    let mut seen = Observation::default();
    let Some(first) = units.first().filter(|_| !has_capture && !captures_itself) else {
        seen.is_no_sale = true;
        return Ok(seen);
    };
    seen.origin = Some(Origin::Checkout);
    seen.stage = Some(stage(order, first.at("/payments/authorizations").items()));
    seen.payment_id = order.text("id");
    let amounts = units.iter().map(|unit| unit.object("amount").required::<Amount>("value"));
    seen.amount = Some(amounts.sum::<Result<Amount, Flaw>>()?);
    seen.currency = Some(first.object("amount").required("currency_code")?);
    seen.reference = first.optional::<Reference>("custom_id")?.or(first.optional("invoice_id")?);
    seen.created_at = order.time("create_time");
    Ok(seen)
}

/// An order whose intent is to authorise is COMPLETED once it has an authorisation, and can later get a second one.
fn stage(order: &Node, authorizations: &[Node]) -> Stage {
    let has = |status: &str| authorizations.iter().any(|it| it.word("status") == status);
    match order.word("status").as_str() {
        "APPROVED" => Stage::Authorized,
        "VOIDED" => Stage::Cancelled,
        _ if has("CREATED") => Stage::Authorized,
        _ if has("PENDING") => Stage::Pending,
        _ if has("VOIDED") => Stage::Cancelled,
        _ if has("EXPIRED") => Stage::Expired,
        _ if has("DENIED") => Stage::Failed,
        _ => Stage::Pending,
    }
}
