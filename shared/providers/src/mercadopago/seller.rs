//! Whose sales these are. A token also reads what its account has bought, and its sales at Mercado Libre.

use std::sync::OnceLock;

use paylatch_core::LookupError;

use crate::api::Calls;
use crate::json::Node;

pub(super) struct Seller(OnceLock<String>);

impl Seller {
    /// `account` is the setting, which saves the call.
    pub(super) fn new(account: Option<String>) -> Self {
        Self(account.map_or_else(OnceLock::new, OnceLock::from))
    }

    pub(super) async fn id(&self, calls: Calls<'_>) -> Result<&str, LookupError> {
        if let Some(id) = self.0.get() {
            return Ok(id);
        }
        let id = owner_of_token(calls).await?;
        Ok(self.0.get_or_init(|| id))
    }
}

pub(super) async fn owner_of_token(calls: Calls<'_>) -> Result<String, LookupError> {
    Ok(calls.get_related("the account's own id", "/users/me", "").await?.required("id")?)
}

/// Mercado Libre fulfils its own orders. Their `external_reference` is its own number, which may be one of the shop's.
pub(super) fn is_of_the_marketplace(payment: &Node) -> bool {
    let order = payment.object("order");
    (order.word("type") == "mercadolibre" && order.child("id").is_some())
        || payment.word("description") == "marketplace_shipment"
}
