//! The sandbox providers' books: the payments that `send` made, which their lookups and lists answer from.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use http::{Request, Response};
use paylatch_sandbox::{Payment, Payout, Provider};

use crate::account::scripts;
use crate::local::Booked;

pub(super) struct Sandbox {
    /// The last line about a payment is its state.
    books: Mutex<(File, ByProviderAndId)>,
    /// The payments of the event files. Their lookups succeed, and no list shows them.
    examples: ByProviderAndId,
}

type ByProviderAndId = BTreeMap<(String, String), Booked>;

fn entry(payment: Booked) -> ((String, String), Booked) {
    (payment.key(), payment)
}

fn of_provider<'a>(payments: &'a ByProviderAndId, provider: &'a str) -> impl Iterator<Item = Booked> + 'a {
    payments.iter().filter(move |((name, _), _)| name == provider).map(|(_, payment)| payment.clone())
}

impl Sandbox {
    pub(super) fn open(dir: &Path) -> Result<Self> {
        let file = OpenOptions::new().create(true).read(true).append(true).open(dir.join("sandbox.jsonl"))?;
        let mut payments = BTreeMap::new();
        for line in BufReader::new(&file).lines() {
            // A line that a crash cut short was never acknowledged.
            payments.extend(serde_json::from_str(&line?).ok().map(entry));
        }
        let examples = crate::events::payments()?.into_iter().map(entry).collect();
        Ok(Self { books: Mutex::new((file, payments)), examples })
    }

    /// Plays the API of whichever provider the request is for.
    pub(super) fn answer(&self, request: &Request<Vec<u8>>) -> Response<Vec<u8>> {
        let first_segment = request.uri().path().split('/').nth(1);
        let Some(script) = scripts().iter().find(|script| Some(script.name()) == first_segment) else {
            let all = |provider: Provider| -> Vec<Payment> {
                of_provider(&self.books().1, provider.name()).filter_map(Booked::imitated).collect()
            };
            let find = |provider: Provider, id: &str| match self.find(provider.name(), id) {
                Some(payment) => payment.imitated(),
                None => all(provider).into_iter().find(|payment| payment.has_part(id)),
            };
            return paylatch_sandbox::answer_list(request, &all)
                .unwrap_or_else(|| paylatch_sandbox::answer(request, &find));
        };
        let mut payments: Vec<_> = of_provider(&self.books().1, script.name()).filter_map(Booked::scripted).collect();
        if !script.is_for_a_list(request) {
            payments.extend(of_provider(&self.examples, script.name()).filter_map(Booked::scripted));
        }
        script.answer(request, &payments)
    }

    pub(super) fn find(&self, provider: &str, id: &str) -> Option<Booked> {
        let key = (provider.to_owned(), id.to_owned());
        self.books().1.get(&key).or(self.examples.get(&key)).cloned()
    }

    pub(super) fn store(&self, payment: Booked) -> std::io::Result<()> {
        let (file, payments) = &mut *self.books();
        file.write_all(format!("\n{}", serde_json::to_string(&payment)?).as_bytes())?;
        payments.extend([entry(payment)]);
        Ok(())
    }

    pub(super) fn pay_out(&self, provider: Provider, now_ms: u64) -> std::io::Result<Vec<Payout>> {
        let mut payments: Vec<_> = of_provider(&self.books().1, provider.name()).filter_map(Booked::imitated).collect();
        let payouts = paylatch_sandbox::pay_out(&mut payments, now_ms);
        payments.into_iter().try_for_each(|payment| self.store(Booked::Imitated(payment)))?;
        Ok(payouts)
    }

    fn books(&self) -> MutexGuard<'_, (File, ByProviderAndId)> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
