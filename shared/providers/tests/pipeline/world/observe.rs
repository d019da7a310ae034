//! What the shop, an operator and the monitor can see.

use std::ops::Range;

use futures::executor::block_on;
use paylatch_core::{Amount, Filter, OrderView, PaymentKey, PaymentView, Timestamp};
use paylatch_sandbox::Payment;
use serde_json::Value;

use super::{Calls, World, key};

pub(crate) const NOTHING: [&str; 0] = [];

pub(crate) fn cents(count: u64) -> Amount {
    Amount::from_minor_units(count, 2).unwrap()
}

impl World {
    /// The bodies that the shop acknowledged, in order.
    pub(crate) fn effects(&self) -> Vec<Value> {
        self.state().taken.iter().map(|body| serde_json::from_str(body).unwrap()).collect()
    }

    /// The `data` of the only effect of this type.
    #[track_caller]
    pub(crate) fn effect(&self, effect_type: &str) -> Value {
        let found: Vec<Value> = self.effects().into_iter().filter(|effect| effect["type"] == effect_type).collect();
        assert_eq!(found.len(), 1, "one {effect_type} was expected among {:?}", self.told());
        found[0]["data"].clone()
    }

    pub(crate) fn types(&self) -> Vec<String> {
        self.effects().iter().map(|effect| effect["type"].as_str().unwrap().to_owned()).collect()
    }

    /// Each effect's type, and then its hold's reason or its amount without trailing zeros: `payment.paid 10.5`.
    pub(crate) fn told(&self) -> Vec<String> {
        let describe = |effect: &Value| {
            let (effect_type, data) = (effect["type"].as_str().unwrap(), &effect["data"]);
            match data["reason"].as_str().or(data["amount"].as_str()) {
                Some(amount) if amount.contains('.') => {
                    format!("{effect_type} {}", amount.trim_end_matches('0').trim_end_matches('.'))
                }
                Some(word) => format!("{effect_type} {word}"),
                None => effect_type.to_owned(),
            }
        };
        self.effects().iter().map(describe).collect()
    }

    /// The refunded total that a shop which follows the effects has stored.
    pub(crate) fn refunded_at_the_shop(&self) -> Amount {
        let last = self.effects().iter().rev().find_map(|it| it["data"]["refunded_total"].as_str().map(str::to_owned));
        last.map_or(Amount::ZERO, |total| total.parse().unwrap())
    }

    /// Every body that was sent to the shop, acknowledged or not.
    pub(crate) fn attempts(&self) -> Vec<String> {
        self.state().attempts.clone()
    }

    /// The attempts, with each run of identical bodies counted once.
    pub(crate) fn distinct_attempts(&self) -> usize {
        let mut attempts = self.attempts();
        attempts.dedup();
        attempts.len()
    }

    #[track_caller]
    pub(crate) fn view(&self, payment: &Payment) -> PaymentView {
        block_on(self.pipeline.payment(&key(payment))).unwrap()
    }

    #[track_caller]
    pub(crate) fn status(&self, payment: &Payment) -> &'static str {
        self.view(payment).status.code()
    }

    #[track_caller]
    pub(crate) fn hold(&self, payment: &Payment) -> Option<&'static str> {
        self.view(payment).hold.map(|hold| hold.reason.code())
    }

    pub(crate) fn held(&self) -> Vec<PaymentView> {
        let mut filter = Filter::default();
        filter.held = true;
        block_on(self.pipeline.list(&filter, None, 100)).unwrap().payments
    }

    pub(crate) fn ignored(&self) -> Vec<PaymentView> {
        let mut filter = Filter::default();
        filter.ignored = true;
        block_on(self.pipeline.list(&filter, None, 100)).unwrap().payments
    }

    /// The payments that a report of the period would read, in order of key.
    pub(crate) fn of_period(&self, period: &Range<Timestamp>) -> Vec<PaymentKey> {
        let mut scan = block_on(self.pipeline.scan_period(period, None)).unwrap();
        let mut keys = Vec::new();
        while let Some(page) = block_on(scan.next_page()).unwrap() {
            keys.extend(page.into_iter().map(|view| view.key));
        }
        keys.sort();
        keys
    }

    /// The `data` of every effect of this type.
    pub(crate) fn each(&self, effect_type: &str) -> Vec<Value> {
        let of_type = self.effects().into_iter().filter(|effect| effect["type"] == effect_type);
        of_type.map(|effect| effect["data"].clone()).collect()
    }

    #[track_caller]
    pub(crate) fn order(&self, reference: &str) -> OrderView {
        block_on(self.pipeline.order(&reference.parse().unwrap())).unwrap()
    }

    /// The path of every call to a provider, other than for a token or for the id of its account.
    pub(crate) fn lookups(&self) -> Vec<String> {
        let state = self.state();
        state
            .requests
            .iter()
            .map(|it| it.uri().path().to_owned())
            .filter(|path| !["/oauth/token", "/users/me"].contains(&path.as_str()))
            .collect()
    }

    /// The calls made since this was last asked.
    pub(crate) fn take_calls(&self) -> Calls {
        std::mem::take(&mut self.state().calls)
    }

    /// How many signals start with these words.
    pub(crate) fn signals(&self, words: &str) -> usize {
        self.state().signals.iter().filter(|signal| signal.starts_with(words)).count()
    }

    pub(crate) fn log(&self) -> String {
        let state = self.state();
        format!("{}{:?}", state.log, state.signals)
    }

    /// Every key, record and body in the table, and every message ever sent.
    pub(crate) fn stored_text(&self) -> String {
        let mut parts: Vec<String> = self.state().sent.iter().map(|message| message.body.clone()).collect();
        for item in self.table().items() {
            parts.extend([item.key.pk, item.key.sk, item.data, String::from_utf8_lossy(&item.body).into_owned()]);
        }
        parts.join("\n")
    }
}
