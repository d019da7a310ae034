use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Flow, Kind};

/// A provider that the sandbox imitates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// YooBank.
    Yoobank,
    /// HibouPay.
    Hiboupay,
    /// Inyo.
    Inyo,
    /// Stripe.
    Stripe,
    /// Mercado Pago.
    Mercadopago,
    /// Adyen, under automatic capture.
    Adyen,
    /// Asaas.
    Asaas,
    /// PayPal.
    Paypal,
    /// Mollie.
    Mollie,
    /// Square.
    Square,
    /// Razorpay.
    Razorpay,
    /// Paystack.
    Paystack,
    /// Woovi.
    Woovi,
}

/// An event that [`Payment::reach`](crate::Payment::reach) can be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named {
    /// The provider's own name for it, where the provider has one.
    pub name: &'static str,
    /// The kind of payment that sends it.
    pub kind: Kind,
}

impl Provider {
    /// Every provider whose events can be asked for by name.
    pub const ALL: [Provider; 7] =
        [Self::Yoobank, Self::Hiboupay, Self::Inyo, Self::Stripe, Self::Mercadopago, Self::Adyen, Self::Asaas];

    /// The others, which Paylatch reads through a description. Their named events are in a [`Script`](crate::Script).
    pub const DESCRIBED: [Provider; 6] =
        [Self::Paypal, Self::Mollie, Self::Square, Self::Razorpay, Self::Paystack, Self::Woovi];

    /// The lower-case name used in paths and settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Yoobank => "yoobank",
            Self::Hiboupay => "hiboupay",
            Self::Inyo => "inyo",
            Self::Stripe => "stripe",
            Self::Mercadopago => "mercadopago",
            Self::Adyen => "adyen",
            Self::Asaas => "asaas",
            Self::Paypal => "paypal",
            Self::Mollie => "mollie",
            Self::Square => "square",
            Self::Razorpay => "razorpay",
            Self::Paystack => "paystack",
            Self::Woovi => "woovi",
        }
    }

    /// The one of [`Self::ALL`] with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Provider> {
        Self::ALL.into_iter().find(|provider| provider.name() == name)
    }

    /// The webhook secret for local use, in the form that this provider's secrets take. It is public knowledge.
    pub fn secret(self) -> &'static str {
        match self {
            Self::Inyo => "paylatch:local-secret",
            Self::Adyen => "7061796c617463682d6c6f63616c2d736563726574",
            _ => "paylatch-local-secret",
        }
    }

    /// Whether [`sections`](crate::sections) has Paylatch confirm this provider's webhooks by a lookup.
    pub fn has_lookup(self) -> bool {
        !matches!(self, Self::Hiboupay | Self::Adyen)
    }

    /// Whether a payment that the shop makes goes by the shop's reference, and has no other id.
    pub fn id_is_reference(self) -> bool {
        matches!(self, Self::Inyo | Self::Woovi)
    }

    /// How many of the last digits of [`Payment::cents`](crate::Payment::cents) are decimals, in that currency.
    pub fn decimals(self, currency: &str) -> u32 {
        match (self, currency) {
            (Self::Stripe, "ISK" | "UGX") | (Self::Adyen, "CLP" | "ISK") => 2,
            (Self::Stripe, "MGA") | (Self::Adyen, "CVE" | "IDR") => 0,
            (Self::Stripe | Self::Adyen, _) => iso_decimals(currency),
            // They write major units, and the sandbox gives those two decimals.
            _ => 2,
        }
    }

    /// The ways in which its payments come about.
    pub fn flows(self) -> &'static [Flow] {
        match self {
            Self::Stripe => &[
                Flow::Plain,
                Flow::Checkout,
                Flow::Debit,
                Flow::EmptyCheckout,
                Flow::BareCharge,
                Flow::FirstCycle,
                Flow::Renewal,
                Flow::Subscription,
            ],
            Self::Mercadopago => &[Flow::Plain, Flow::Order, Flow::FirstCycle, Flow::Renewal, Flow::Subscription],
            Self::Asaas | Self::Square => {
                &[Flow::Plain, Flow::Checkout, Flow::FirstCycle, Flow::Renewal, Flow::Subscription]
            }
            Self::Paypal | Self::Mollie | Self::Razorpay | Self::Paystack | Self::Woovi => {
                &[Flow::Plain, Flow::FirstCycle, Flow::Renewal, Flow::Subscription]
            }
            _ => &[Flow::Plain],
        }
    }

    /// The events that the sandbox can send for this provider.
    pub fn events(self) -> &'static [Named] {
        self.imitation().events()
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

pub(crate) fn iso_decimals(currency: &str) -> u32 {
    match currency {
        "BIF" | "CLP" | "DJF" | "GNF" | "ISK" | "JPY" | "KMF" | "KRW" | "PYG" | "RWF" | "UGX" | "VND" | "VUV"
        | "XAF" => 0,
        "XOF" | "XPF" => 0,
        "BHD" | "IQD" | "JOD" | "KWD" | "LYD" | "OMR" | "TND" => 3,
        _ => 2,
    }
}
