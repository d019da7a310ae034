//! Paylatch's model and protocol, with no AWS type and no provider's name.
//!
//! A [`Receiver`] stores authentic notifications. A [`Pipeline`] does the rest: it looks payments up, decides their
//! [`Effect`]s and has them delivered, once each and in order. The table says what is due, and the queue only makes it
//! prompt. Both reach the world through [`ports`], which is what lets a simulator run this very code.
//!
//! A provider implements [`Webhook`], [`Provider`], [`Reader`] and perhaps [`Lookup`] and [`Lister`], and says what it knows as an
//! [`Observation`].

mod decide;
mod error;
mod listing;
mod memory;
mod memos;
mod model;
mod movement;
pub mod ports;
mod provider;
pub mod settings;
mod spread;
mod stored;
mod verifier;
mod view;
mod work;

pub use listing::{ListEntry, ListPage, ListQuery, Listed, Lister, Report, ReportRow, Wanted};
pub use model::amount::{Amount, BadAmount};
pub use model::codes::{
    ConfirmedBy, DisputeStage, EffectType, Field, HoldReason, Instalment, Kind, NoticeKind, OrderCheck, OrderStatus,
    Origin, Stage, Status, UnknownCode,
};
pub use model::effect::{Effect, EffectData, OrderState};
pub use model::fee::Fee;
pub use model::names::{BadName, Currency, PaymentId, PaymentKey, Reference};
pub use model::news::{Notice, Particulars, Plan, Proceeds, Purchase, Twin};
pub use model::observation::{Details, Dispute, Observation, Operation, Refunded};
pub use model::time::{BadTimestamp, Timestamp};
pub use provider::{
    Authentic, Incoming, Known, Lookup, LookupError, Provider, Question, Reader, Reading, Reconcile, Stored, Trust,
    UNKNOWN_TYPE, Webhook,
};

// What Paylatch's own crates share. It is no part of the interface, and may change in any release.
#[doc(hidden)]
pub use self::{
    decide::books::{Comparison, Discrepancy, Figures, Statement},
    decide::import::Handled,
    decide::operator::Operator,
    error::Error,
    memory::MemoryStore,
    memos::Memos,
    model::account::Account,
    model::codes::{DeliveryState, Step},
    model::hold::{Difference, Hold},
    model::terms::{Binding, Terms, TooPrecise},
    model::watch::{Foreseen, Preview},
    movement::{Movement, MovementKind},
    provider::provider_of,
    spread::SpreadStore,
    verifier::{NotVerified, Verifier},
    view::{EffectView, NotificationView, OrderView, PaymentView, TimelineEntry},
    work::{
        Answer, Audit, BODY_BYTES_MAX, CatchUpState, Cursor, Erasure, Filter, Imported, Overview, PROBE_HEADER, Page,
        Pipeline, Receiver, Sale, Sales, Scan,
    },
};
