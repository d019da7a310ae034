//! A payment's item. Its fields are grouped by how far news has got: claimed, confirmed, told.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{About, Notices, Outbox, Subscription, Takeover, Timeline, Undoing, is_default};
use crate::{
    Amount, Binding, ConfirmedBy, Currency, Details, Difference, DisputeStage, Field, HoldReason, Instalment, Kind,
    OrderCheck, PaymentId, PaymentKey, Reference, Stage, Status, Timestamp,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Payment {
    #[serde(flatten)]
    pub(crate) key: PaymentKey,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) kind: Kind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) anonymous: bool,
    #[serde(rename = "at")]
    pub(crate) changed_at: Timestamp,
    #[serde(rename = "lbl", default, skip_serializing_if = "is_default")]
    pub(crate) labels: Labels,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) binding: Option<Binding>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) claims: Claims,
    #[serde(rename = "is", default, skip_serializing_if = "is_default")]
    pub(crate) confirmed: Confirmed,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) told: Told,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) review: Review,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) schedule: Schedule,
    #[serde(rename = "out", default, skip_serializing_if = "is_default")]
    pub(crate) outbox: Outbox,
    #[serde(rename = "log", default, skip_serializing_if = "is_default")]
    pub(crate) timeline: Timeline,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) about: About,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) notices: Notices,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) undoing: Undoing,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) subscription: Subscription,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) takeover: Option<Takeover>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) watch: Option<crate::model::payment::Watch>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) listed: Vec<String>,
}

impl Payment {
    pub(crate) fn empty(key: PaymentKey, kind: Kind, changed_at: Timestamp) -> Self {
        Self {
            key,
            kind,
            anonymous: false,
            changed_at,
            labels: Labels::default(),
            binding: None,
            claims: Claims::default(),
            confirmed: Confirmed::default(),
            told: Told::default(),
            review: Review::default(),
            schedule: Schedule::default(),
            outbox: Outbox::default(),
            timeline: Timeline::default(),
            about: About::default(),
            notices: Notices::default(),
            undoing: Undoing::default(),
            subscription: Subscription::default(),
            takeover: None,
            watch: None,
            listed: Vec::new(),
        }
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Labels {
    #[serde(rename = "ref", skip_serializing_if = "is_default")]
    pub(crate) reference: Option<Reference>,
    #[serde(rename = "det", skip_serializing_if = "is_default")]
    pub(crate) details: Details,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) instalment: Option<Instalment>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) awaits_reference: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) test_mode: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) sandbox: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) erased: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) checkout: Option<PaymentId>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) counted_as: Option<PaymentId>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) may_have_twin: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Claims {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) facts: Facts,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) stated: BTreeSet<(Field, String)>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) since: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) hints: u8,
    #[serde(rename = "looks", skip_serializing_if = "is_default")]
    pub(crate) lookups_left: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) failed_refunds: Amount,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unknown_status: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unreadable: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) not_followed: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unstated_refund: Option<UnstatedRefund>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) disputes_as_of: Option<Timestamp>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct UnstatedRefund {
    pub(crate) may_be_whole: bool,
    pub(crate) dismissed: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Confirmed {
    #[serde(flatten)]
    pub(crate) facts: Facts,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) by: ConfirmedBy,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) disputes_by_webhook: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) as_of: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) outdated_total: Option<(Amount, u8)>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) reopening_sightings: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) contradictions: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) nameless_dispute: Option<String>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Facts {
    #[serde(rename = "at", skip_serializing_if = "is_default")]
    pub(crate) attempts: BTreeMap<String, Stage>,
    #[serde(rename = "cur", skip_serializing_if = "is_default")]
    pub(crate) currency: Option<Currency>,
    #[serde(rename = "amt", skip_serializing_if = "is_default")]
    pub(crate) amount: Option<Amount>,
    #[serde(rename = "cap", skip_serializing_if = "is_default")]
    pub(crate) captured_total: Option<Amount>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) refunded_total: Amount,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) operations: BTreeMap<String, Operation>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) disputes: BTreeMap<String, Dispute>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) voided: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub(crate) amount: Amount,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) refund: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) failed: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Dispute {
    pub(crate) stage: DisputeStage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) amount: Option<Amount>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Told {
    #[serde(rename = "st", skip_serializing_if = "is_default")]
    pub(crate) status: Status,
    #[serde(rename = "n", skip_serializing_if = "is_default")]
    pub(crate) sequence: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) stage: Option<Stage>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) paid: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) only_a_share: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unlinked: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) withdrawn: bool,
    #[serde(rename = "chk", skip_serializing_if = "is_default")]
    pub(crate) order_check: OrderCheck,
    #[serde(rename = "cap", skip_serializing_if = "is_default")]
    pub(crate) captured: Option<Amount>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) refunded: Amount,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) capture_failed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) disputes: BTreeMap<String, DisputeStage>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) holds: BTreeSet<HoldReason>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) occurrences: BTreeMap<String, u32>,
    #[serde(rename = "behind", skip_serializing_if = "is_default")]
    pub(crate) has_untold_changes: bool,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Review {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) holds: Vec<Hold>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) mismatch: Option<Hold>,
    #[serde(rename = "doubled", skip_serializing_if = "is_default")]
    pub(crate) duplicate_payment_hold: Option<Hold>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) rulings: BTreeMap<String, Ruling>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) releasing: Vec<Hold>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) reread: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) order_wait_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ignored_until: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) ignored_for: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub(crate) reason: HoldReason,
    pub(crate) detail: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) differences: Vec<Difference>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ruling {
    Released,
    Dismissed,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Schedule {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) check_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unfinished_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) retries: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) rechecks: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) watched_since: Option<Timestamp>,
}
