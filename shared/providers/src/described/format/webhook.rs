//! The tables `webhook` and `events`, which are all that a receiver is given.

use serde::Deserialize;
use strum::IntoStaticStr;

use super::{Condition, Expected, Field, Many, Pattern, Pointer, Template};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WebhookFormat {
    /// A request has to pass one of them.
    #[serde(default)]
    pub(crate) auth: Many<Auth>,
    #[serde(default)]
    pub(crate) format: BodyFormat,
    pub(crate) event: Field,
    /// For the rules that have none of their own.
    #[serde(default)]
    pub(crate) payment_id: Field,
    #[serde(default)]
    pub(crate) time: Field,
    pub(crate) dedupe: Many<Dedupe>,
    #[serde(default)]
    pub(crate) test_when: Condition,
    pub(crate) answer: Option<String>,
    pub(crate) retry_status: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum BodyFormat {
    #[default]
    Json,
    Form,
    ByContentType,
}

/// What a repeat has in common with the first delivery.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Dedupe {
    Body,
    Never,
    On(Pointer),
}

impl TryFrom<String> for Dedupe {
    type Error = Expected;

    fn try_from(text: String) -> Result<Self, Expected> {
        match text.as_str() {
            "body" => Ok(Self::Body),
            "never" => Ok(Self::Never),
            _ => text.try_into().map(Self::On).map_err(|_| Expected(r#""body", "never", or pointers like "/id""#)),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Auth {
    pub(crate) scheme: Scheme,
    /// Where the token or the signature is.
    pub(crate) from: Pointer,
    #[serde(default)]
    pub(crate) prefix: String,
    pub(crate) signs: Option<Template>,
    pub(crate) encoding: Option<Encoding>,
    #[serde(default)]
    pub(crate) secret_encoding: SecretEncoding,
    pub(crate) timestamp: Option<Pointer>,
    #[serde(default)]
    pub(crate) timestamp_prefix: String,
    pub(crate) tolerance_seconds: Option<u64>,
    pub(crate) certificate: Option<Certificate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scheme {
    Token,
    Basic,
    HmacSha1,
    HmacSha256,
    HmacSha512,
    Sha1,
    Sha256,
    Sha512,
    RsaSha256,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    Hex,
    Base64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SecretEncoding {
    #[default]
    Text,
    Hex,
    Base64,
}

/// Where the key of an RSA signature is to be had.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Certificate {
    pub(crate) url: Pointer,
    /// The folders that the URL may be in.
    pub(crate) under: Many<String>,
    /// It has to be issued to a name under this.
    pub(crate) domain: String,
    /// Certificates in PEM that lead from it to a root, where the provider does not serve them with it.
    #[serde(default)]
    pub(crate) issuers: String,
}

/// The first rule that fits an event says what to make of it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EventRule {
    pub(crate) types: Many<Pattern>,
    pub(crate) when: Condition,
    pub(crate) ignore: Option<Reason>,
    pub(crate) payment_id: Field,
    pub(crate) find: Option<Find>,
    /// With none, the event says only that something changed.
    pub(crate) says: Option<Says>,
    /// That of the refund or the dispute.
    pub(crate) id: Field,
    pub(crate) amount: Field,
    pub(crate) currency: Field,
    pub(crate) reference: Field,
    pub(crate) paid_at: Field,
    /// That of the payment.
    pub(crate) subscription: Field,
    pub(crate) reusable_when: Condition,
    /// Where the event holds the subscription, as its lookup would give it.
    pub(crate) root: Option<Pointer>,
    pub(crate) dedupe: Many<Dedupe>,
}

/// A call that gives the payment of an event, or of a row, which does not name it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Find {
    pub(crate) path: Template,
    pub(crate) payment_id: Field,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Says {
    Pending,
    ActionRequired,
    Authorized,
    Paid,
    Failed,
    Cancelled,
    Expired,
    Refund,
    RefundFailed,
    Dispute,
    DisputeWon,
    DisputeLost,
    /// Only the lookup can say how it stands now.
    DisputeChanged,
    Warning,
    /// Its `payment_id` is that of a subscription.
    Subscription,
    /// Its `payment_id` is that of an invoice, whose payments a shipped provider's code finds.
    Invoice,
}

/// A reason to ignore an event. It becomes a metric's dimension, so it comes from a fixed list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Reason {
    NoSale,
    NoChange,
    NoPayment,
    ToldOtherwise,
    /// It may be about money, in a product of the provider's that the description does not cover. It is held.
    NotFollowed,
}

impl Says {
    pub(crate) fn moves_money(self) -> bool {
        matches!(self, Self::Paid | Self::Refund | Self::Dispute | Self::DisputeLost)
    }

    pub(crate) fn is_of_a_dispute(self) -> bool {
        matches!(self, Self::Dispute | Self::DisputeWon | Self::DisputeLost | Self::DisputeChanged | Self::Warning)
    }
}

impl EventRule {
    /// Where the event names its payment. A rule that asks the provider for that has no default.
    pub(crate) fn payment_id<'a>(&'a self, webhook: &'a WebhookFormat) -> &'a Field {
        if self.find.is_some() { &self.payment_id } else { self.payment_id.or(&webhook.payment_id) }
    }

    pub(crate) fn fields(&self) -> [(&'static str, &Field); 7] {
        [
            ("payment_id", &self.payment_id),
            ("id", &self.id),
            ("amount", &self.amount),
            ("currency", &self.currency),
            ("reference", &self.reference),
            ("paid_at", &self.paid_at),
            ("subscription", &self.subscription),
        ]
    }

    /// Every place in a request that it reads.
    pub(crate) fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        let of_fields = self.fields().into_iter().flat_map(|(_, field)| field.pointers());
        of_fields
            .chain(self.when.pointers())
            .chain(self.reusable_when.pointers())
            .chain(self.find.iter().flat_map(|find| find.path.pointers()))
    }
}

impl WebhookFormat {
    /// Every place in a request that it reads, but for those that authenticate it.
    pub(crate) fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        let of_fields = [&self.event, &self.payment_id, &self.time].into_iter().flat_map(Field::pointers);
        of_fields.chain(self.test_when.pointers())
    }
}
