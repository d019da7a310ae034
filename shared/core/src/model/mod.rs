//! Payments, orders and notifications, with no I/O. Whatever here derives `Serialize` is a public format.

pub(crate) mod account;
pub(crate) mod amount;
pub(crate) mod announced;
pub(crate) mod catch_up;
pub(crate) mod codes;
pub(crate) mod customer;
pub(crate) mod digest;
pub(crate) mod effect;
pub(crate) mod health;
pub(crate) mod heartbeat;
pub(crate) mod hold;
pub(crate) mod names;
pub(crate) mod news;
pub(crate) mod notification;
pub(crate) mod observation;
pub(crate) mod order;
pub(crate) mod parent;
pub(crate) mod payment;
pub(crate) mod time;
pub(crate) mod timeline;

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("every map in the model has text keys")
}
