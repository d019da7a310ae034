//! Payments, orders and notifications, with no I/O.
//!
//! Records are stored as serde writes them, so a field's name is part of the stored format. Golden items in the tests
//! freeze it. Defaults are left out, because a write is billed by the kilobyte.

pub(crate) mod account;
pub(crate) mod amount;
pub(crate) mod announced;
pub(crate) mod catch_up;
pub(crate) mod codes;
pub(crate) mod customer;
pub(crate) mod digest;
pub(crate) mod effect;
pub(crate) mod evidence;
pub(crate) mod fee;
pub(crate) mod health;
pub(crate) mod heartbeat;
pub(crate) mod hold;
pub(crate) mod index;
pub(crate) mod names;
pub(crate) mod news;
pub(crate) mod notification;
pub(crate) mod observation;
pub(crate) mod order;
pub(crate) mod outbox;
pub(crate) mod outbox_entry;
pub(crate) mod pace;
pub(crate) mod parent;
pub(crate) mod payment;
pub(crate) mod schedule;
pub(crate) mod stake;
pub(crate) mod terms;
pub(crate) mod time;
pub(crate) mod timeline;
pub(crate) mod told;
pub(crate) mod watch;

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("every map in the model has text keys")
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
