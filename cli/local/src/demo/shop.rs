//! The demo's shop. It does not dedupe, so an effect that was sent twice would show.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::routing::{MethodRouter, post};
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use paylatch_core::{Amount, Effect, EffectType, OrderCheck};
use paylatch_verify::standard;

use crate::local::EFFECT_SECRET;
use crate::output::text;

/// What every order costs.
pub(super) const PRICE_CENTS: u64 = 5000;

#[derive(Default)]
pub(super) struct Shop(Mutex<HashMap<String, Order>>);

#[derive(Default)]
struct Order {
    told: Vec<String>,
    by_payment: HashMap<String, Books>,
    failures_left: u8,
}

/// What the shop makes of one payment, from its effects alone.
#[derive(Clone, Copy, Default)]
pub(super) struct Books {
    pub(super) counted: Amount,
    pub(super) is_held: bool,
}

impl Shop {
    pub(super) fn route(self: Arc<Self>) -> MethodRouter {
        post(move |headers: HeaderMap, body: Bytes| {
            std::future::ready(self.take(&headers, &body).unwrap_or(StatusCode::BAD_REQUEST))
        })
    }

    pub(super) fn fail_next(&self, reference: &str, times: u8) {
        self.orders().entry(reference.to_owned()).or_default().failures_left = times;
    }

    pub(super) fn told(&self, reference: &str) -> Vec<String> {
        self.orders().get(reference).map(|order| order.told.clone()).unwrap_or_default()
    }

    pub(super) fn books(&self, payment_id: &str) -> Books {
        self.orders().values().find_map(|order| order.by_payment.get(payment_id).copied()).unwrap_or_default()
    }

    pub(super) async fn wait_for(&self, reference: &str, effects: usize) {
        while self.told(reference).len() < effects {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    fn take(&self, headers: &HeaderMap, body: &[u8]) -> Option<StatusCode> {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let (id, timestamp, signature) =
            (header("webhook-id")?, header("webhook-timestamp")?, header("webhook-signature")?);
        let secrets = standard::secrets([EFFECT_SECRET]).ok()?;
        let verified = standard::verify(&secrets, &standard::Headers { id, timestamp, signature }, body, None).ok()?;
        let Effect { effect_type, data, .. } = serde_json::from_slice(verified.content()).ok()?;
        let mut orders = self.orders();
        let order = orders.entry(text(data.reference.as_ref())).or_default();
        if order.failures_left > 0 {
            order.failures_left -= 1;
            return Some(StatusCode::SERVICE_UNAVAILABLE);
        }
        let books = order.by_payment.entry(data.payment_id.to_string()).or_default();
        let amount = data.amount.or(Amount::from_minor_units(PRICE_CENTS, 2).ok())?;
        books.is_held = effect_type == EffectType::Held;
        books.counted = match effect_type {
            EffectType::Paid => books.counted.saturating_add(amount),
            EffectType::Refunded | EffectType::Reversed => books.counted.saturating_sub(amount),
            _ => books.counted,
        };
        let particular =
            if effect_type == EffectType::Held { text(data.reason.as_ref()) } else { text(data.amount.as_ref()) };
        let name = effect_type.code().rsplit('.').next().unwrap_or_default();
        let renewal = if data.order_check == OrderCheck::Renewal { " (renewal)" } else { "" };
        order.told.push(format!("{name} {particular}{renewal}").trim_end().to_owned());
        Some(StatusCode::OK)
    }

    fn orders(&self) -> MutexGuard<'_, HashMap<String, Order>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
