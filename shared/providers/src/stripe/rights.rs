//! What a restricted key has to be allowed to read. Without one of these, a renewal could pass for a new sale, or a
//! dispute go unseen, so a lookup that is refused fails.

use futures::future::try_join_all;
use paylatch_core::LookupError;

use crate::api::Calls;

// As the Dashboard names them.
const INTENTS: &str = "PaymentIntents";
pub(super) const CHARGES: &str = "Charges";
pub(super) const DISPUTES: &str = "Disputes";
pub(super) const SESSIONS: &str = "Checkout Sessions";
pub(super) const INVOICES: &str = "Invoices";
const SUBSCRIPTIONS: &str = "Subscriptions";
pub(super) const ACCOUNTS: &str = "Accounts";

const PROBES: [(&str, &str); 8] = [
    (INTENTS, "payment_intents"),
    (CHARGES, "refunds"),
    (DISPUTES, "disputes"),
    (SESSIONS, "checkout/sessions"),
    (INVOICES, "invoice_payments"),
    (SUBSCRIPTIONS, "subscriptions"),
    ("Events", "events"),
    ("Balance transaction sources", "balance_transactions"),
];

pub(super) async fn missing(calls: Calls<'_>, connect: bool) -> Result<Vec<&'static str>, LookupError> {
    let probe = async |(right, list)| match calls.get(&format!("/v1/{list}?limit=1"), "").await {
        Err(LookupError::Denied(403)) => Ok(Some(right)),
        answer => answer.map(|_| None),
    };
    let probes = PROBES.into_iter().chain(connect.then_some((ACCOUNTS, "accounts")));
    Ok(try_join_all(probes.map(probe)).await?.into_iter().flatten().collect())
}
