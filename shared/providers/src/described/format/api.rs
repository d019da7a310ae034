//! The tables about the provider's API: how to call it, and how to read a payment, its refunds, its disputes and lists.

use std::collections::BTreeMap;

use paylatch_core::Stage;
use serde::Deserialize;

use super::{Condition, Field, Find, Pointer, Statuses, Template};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Api {
    pub(crate) base_url: String,
    pub(crate) auth: ApiAuth,
    /// That of the header or the query parameter that takes the key.
    pub(crate) auth_name: Option<String>,
    #[serde(default)]
    pub(crate) auth_prefix: String,
    pub(crate) token_url: Option<String>,
    pub(crate) scope: Option<String>,
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) not_found_when: Condition,
    #[serde(default)]
    pub(crate) fails_when: Condition,
    pub(crate) lookups_per_minute: Option<std::num::NonZeroU32>,
    pub(crate) branches: Option<Branches>,
}

/// For a provider whose lists show one of the account's branches at a time, such as a location.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Branches {
    pub(crate) path: Template,
    pub(crate) ids: Field,
    /// That of the lists, which takes one id.
    pub(crate) parameter: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ApiAuth {
    Bearer,
    Basic,
    Header,
    Query,
    Oauth,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PaymentFormat {
    pub(crate) path: Template,
    pub(crate) root: Option<Pointer>,
    pub(crate) id: Field,
    pub(crate) status: Statuses<Stage>,
    pub(crate) amount: Field,
    pub(crate) captured: Field,
    pub(crate) currency: Field,
    pub(crate) reference: Field,
    pub(crate) order: Option<OrderCall>,
    pub(crate) account: Field,
    pub(crate) customer: Field,
    pub(crate) method: Field,
    pub(crate) fee: Field,
    pub(crate) created_at: Field,
    pub(crate) paid_at: Field,
    pub(crate) test_when: Condition,
    pub(crate) no_sale_when: Condition,
    pub(crate) subscription: Field,
    /// It is a subscription's bill, and not the first.
    pub(crate) renewal_when: Condition,
    /// What the shop asked, where the provider has added a tax or taken off a discount.
    pub(crate) price: Field,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SubscriptionFormat {
    pub(crate) path: Template,
    pub(crate) root: Option<Pointer>,
    pub(crate) status: Statuses<SubscriptionStatus>,
    pub(crate) reference: Field,
    pub(crate) customer: Field,
    pub(crate) plan: Field,
    pub(crate) quantity: Field,
    pub(crate) paid_until: Field,
    pub(crate) trial_until: Field,
    pub(crate) cancel_at: Field,
    pub(crate) test_when: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SubscriptionStatus {
    Pending,
    Active,
    PastDue,
    Paused,
    Ended,
}

/// A call for the reference that the payment's order has.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OrderCall {
    pub(crate) path: Template,
    pub(crate) reference: Field,
    /// The buyer can set the payment's own reference, so that counts only where there is no order.
    #[serde(default)]
    pub(crate) outranks_payment: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RefundFormat {
    pub(crate) total: Field,
    pub(crate) whole_when: Condition,
    pub(crate) unstated_when: Condition,
    pub(crate) list: Option<Listing>,
    pub(crate) each: Option<Each>,
    pub(crate) only: Condition,
    pub(crate) id: Field,
    pub(crate) status: Statuses<RefundStatus>,
    pub(crate) amount: Field,
    pub(crate) made_at: Field,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RefundStatus {
    Pending,
    Done,
    Failed,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DisputeFormat {
    pub(crate) list: Option<Listing>,
    pub(crate) each: Option<Each>,
    pub(crate) only: Condition,
    pub(crate) id: Field,
    pub(crate) status: Statuses<DisputeStatus>,
    pub(crate) amount: Field,
    /// For a dispute that is in the currency of the merchant's balance, and not of the payment.
    pub(crate) currency: Field,
    pub(crate) cause: Field,
    pub(crate) respond_by: Field,
    pub(crate) made_at: Field,
    /// The provider shows disputed money among the refunds as well.
    pub(crate) shows_as_refund: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DisputeStatus {
    /// An inquiry, which moves no money.
    Warning,
    /// An inquiry that has ended.
    Closed,
    /// A newer dispute has taken its place.
    Replaced,
    Open,
    Won,
    Lost,
}

/// One payment's refunds or disputes, in its own reply or in that of a further call.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listing {
    pub(crate) path: Option<Template>,
    #[serde(default)]
    pub(crate) when: Condition,
    pub(crate) rows: Pointer,
    pub(crate) paging: Option<Paging>,
}

/// A call for each refund or dispute, by its id.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Each {
    pub(crate) path: Template,
    pub(crate) root: Option<Pointer>,
    /// The ids in the payment.
    pub(crate) ids: Option<Pointer>,
}

/// One of the account's lists, for catching up.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {
    pub(crate) of: RowsAre,
    pub(crate) path: Template,
    pub(crate) rows: Pointer,
    #[serde(default)]
    pub(crate) omits_rows_when_empty: bool,
    #[serde(default)]
    pub(crate) payment_id: Field,
    /// For a row that does not name its payment.
    pub(crate) find: Option<Find>,
    #[serde(default)]
    pub(crate) time: Field,
    /// It takes no period, so it is read until `time` has passed the period's start.
    #[serde(default)]
    pub(crate) newest_first: bool,
    /// It goes by creation, so once a day it is read this far back for rows that have changed since.
    #[serde(default)]
    pub(crate) look_back_days: u16,
    pub(crate) paging: Paging,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RowsAre {
    Payments,
    Refunds,
    Disputes,
    Events,
    Subscriptions,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Paging {
    pub(crate) by: PagingBy,
    pub(crate) parameter: Option<String>,
    /// In the reply: the cursor, or the URL. In a row: its id.
    #[serde(default)]
    pub(crate) next: Field,
    /// The number of the first page.
    pub(crate) first: Option<usize>,
    /// A page with fewer rows that comes twice is the last.
    pub(crate) size: Option<usize>,
    /// The parameter that asks for that many rows, if it has none of the usual names.
    pub(crate) size_parameter: Option<String>,
    /// In the reply: how many pages there are.
    #[serde(default)]
    pub(crate) pages: Field,
    #[serde(default)]
    pub(crate) more_when: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PagingBy {
    Cursor,
    Page,
    Offset,
    Url,
    LastId,
}

impl RowsAre {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Payments => "the list of payments",
            Self::Refunds => "refunds",
            Self::Disputes => "disputes",
            Self::Subscriptions => "subscriptions",
            Self::Events => "the list of events",
        }
    }
}

impl PaymentFormat {
    pub(crate) fn fields(&self) -> [(&'static str, &Field); 13] {
        [
            ("id", &self.id),
            ("amount", &self.amount),
            ("captured", &self.captured),
            ("currency", &self.currency),
            ("reference", &self.reference),
            ("account", &self.account),
            ("customer", &self.customer),
            ("method", &self.method),
            ("fee", &self.fee),
            ("created_at", &self.created_at),
            ("paid_at", &self.paid_at),
            ("subscription", &self.subscription),
            ("price", &self.price),
        ]
    }
}
