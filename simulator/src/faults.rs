//! Everything that can go wrong, and how often.
//!
//! Each seed turns on its own half of the faults. With all of them at once, the frequent ones would keep a payment
//! from ever reaching the states in which the rare ones matter.

use std::collections::BTreeMap;

use fastrand::Rng;

macro_rules! faults {
    ($($variant:ident $name:literal $per_mille:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Fault {
            $($variant,)+
        }

        /// Each fault's name, and its least chance in a thousand at each opportunity.
        const TABLE: &[(&str, u32)] = &[$(($name, $per_mille),)+];
    };
}

// Those with no chance are not drawn: they follow from another fault or from the script, and are only counted.
faults! {
    CrashBefore "worker crashes before a call" 3,
    CrashAfter "worker crashes after a call" 3,
    Stall "worker stalls past its lease" 2,
    Killed "worker is killed at its deadline" 0,
    Skew "worker's clock differs" 300,
    Throttle "store throttles" 15,
    StoreHang "store hangs" 3,
    WriteUnanswered "store applies a write and loses the answer" 25,
    WriteRetried "store gets the same write twice" 40,
    StaleIndex "store answers from a stale index" 150,
    Expiry "store expires its notifications" 0,
    SendFail "queue fails a send" 40,
    MessageDrop "queue drops a message" 50,
    MessageRepeat "queue repeats a message" 60,
    MessageReorder "queue reorders a message" 150,
    MessageDelay "queue delays a message" 40,
    MessageReturn "queue brings back a failed message" 0,
    Purge "queue is purged" 20,
    WebhookOmit "provider omits a webhook" 100,
    WebhookSilence "provider sends no webhook at all" 0,
    WebhookRepeat "provider repeats a webhook" 100,
    WebhookReorder "provider sends a webhook late" 120,
    WebhookRetry "provider retries a webhook" 0,
    WebhookReplay "provider replays an expired webhook" 0,
    Nonsense "provider sends an unreadable webhook" 150,
    Forgery "forger sends a webhook" 150,
    LookupLag "lookup lags" 200,
    LookupStuck "lookup lags for minutes" 60,
    LookupFail "lookup fails" 80,
    LookupHang "lookup hangs" 40,
    LookupSlow "lookup takes seconds" 60,
    LookupLimit "lookup is rate-limited" 50,
    ProviderSlow "provider takes five seconds for every call" 0,
    ProviderBusy "provider refuses calls above its rate" 0,
    LookupBlind "lookup never finds the payment" 0,
    LookupForeign "lookup shows another account" 0,
    ListLag "list lags" 200,
    ListShort "list comes in pages of a few rows" 300,
    ProviderDown "lookup meets an outage" 0,
    ShopFail "shop fails" 100,
    ShopHang "shop hangs" 50,
    ShopRefuse "shop refuses" 60,
    ShopUnanswered "shop does the work and loses the answer" 80,
    ShopDown "shop is down" 0,
    ActionRepeat "operator sends an action twice" 0,
}

impl Fault {
    pub(crate) fn name(self) -> &'static str {
        TABLE[self as usize].0
    }
}

pub(crate) struct Faults {
    per_mille: Vec<u32>,
    counts: Vec<u64>,
}

impl Faults {
    pub(crate) fn none() -> Self {
        Self { per_mille: vec![0; TABLE.len()], counts: vec![0; TABLE.len()] }
    }

    pub(crate) fn drawn(rng: &mut Rng) -> Self {
        let per_mille = TABLE.iter().map(|(_, least)| if rng.bool() { least * rng.u32(1..=3) } else { 0 });
        Self { per_mille: per_mille.collect(), ..Self::none() }
    }

    pub(crate) fn per_mille(&self, fault: Fault) -> u32 {
        self.per_mille[fault as usize]
    }

    pub(crate) fn count(&mut self, fault: Fault) {
        self.counts[fault as usize] += 1;
    }

    /// Every fault, so that one which never struck shows as a zero.
    pub(crate) fn counts(&self) -> BTreeMap<&'static str, u64> {
        TABLE.iter().map(|(name, _)| *name).zip(self.counts.iter().copied()).collect()
    }
}
