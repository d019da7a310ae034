//! Telling the people on call of each new hold, of money that nobody took, and of a watched account that is selling.
//!
//! The message goes before the record of it, so a crash repeats a message and never loses one.

use std::time::Duration;

use futures::future::try_join_all;

use super::Pipeline;
use super::sweep::COUNTED_MAX;
use crate::model::announced::Announced;
use crate::model::digest::digest;
use crate::model::names::clipped;
use crate::model::payment::Payment;
use crate::ports::{Alarms, Hit, Index, Position, Range};
use crate::stored::lanes::{HELD, UNTAKEN};
use crate::stored::{Row, keys};
use crate::{Error, PaymentView, Timestamp};

const QUIET_TIME: Duration = Duration::from_secs(300);
const DAY: Duration = Duration::from_secs(86_400);
const LINES_MAX: usize = 25;
const READS_AT_ONCE: usize = 25;

impl Pipeline {
    /// Sends one message with whatever is new, unless one has gone in the last five minutes.
    pub async fn announce(&self, alarms: &dyn Alarms) -> Result<(), Error> {
        let now = self.ports.host.now();
        let mut row = self.ports.load(&keys::announced()).await?.unwrap_or_else(|| Row::new(Announced::default()));
        if now < row.record.at + QUIET_TIME {
            return Ok(());
        }
        let before = row.record.clone();
        let mut lines = self.news_of_watched_accounts(&mut row.record).await?;
        lines.extend(self.news_of_payments(&mut row.record).await?);
        if !lines.is_empty() {
            let subject = format!("Paylatch: {} for you to look at", lines.len());
            let left_out = lines.split_off(lines.len().min(LINES_MAX)).len();
            lines.extend((left_out > 0).then(|| format!("There are {left_out} more.")));
            lines.push("See `paylatch list --held`, `paylatch list --untaken` and `paylatch doctor`.".to_owned());
            alarms.send(&subject, &lines.join("\n\n")).await?;
            row.record.at = now;
        }
        if row.record != before {
            self.ports.save(&mut row).await?;
        }
        Ok(())
    }

    async fn news_of_payments(&self, announced: &mut Announced) -> Result<Vec<String>, Error> {
        let newest = |group| Range { descending: true, ..Range::new(Index::Flagged, group, COUNTED_MAX) };
        let hits = self.merged(&[newest(HELD), newest(UNTAKEN)], 2 * COUNTED_MAX).await?;
        let name = |hit: &Hit, said: &str| digest(&[&hit.key.pk, &hit.key.sk, said], 6);
        let earlier = std::mem::take(&mut announced.payments);
        let mut changed = Vec::new();
        for hit in &hits {
            match earlier.get(&name(hit, "")).filter(|(at, _)| *at == hit.position.at()) {
                Some(known) => drop(announced.payments.insert(name(hit, ""), known.clone())),
                None => changed.push(hit),
            }
        }
        let mut lines = Vec::new();
        for some in changed.chunks(READS_AT_ONCE) {
            let rows = try_join_all(some.iter().map(|hit| self.ports.load::<Payment>(&hit.key))).await?;
            for (hit, row) in some.iter().zip(rows) {
                let Some(view) = row.map(|row| PaymentView::of(&row.record, &[])) else { continue };
                let Some(line) = line_about(&view) else { continue };
                let said = name(hit, view.hold.as_ref().map_or(UNTAKEN, |hold| &hold.id));
                lines.extend(earlier.get(&name(hit, "")).is_none_or(|(_, known)| *known != said).then_some(line));
                announced.payments.insert(name(hit, ""), (hit.position.at(), said));
            }
        }
        Ok(lines)
    }

    async fn news_of_watched_accounts(&self, announced: &mut Announced) -> Result<Vec<String>, Error> {
        let now = self.ports.host.now();
        let mut lines = Vec::new();
        for account in self.accounts().await? {
            let last_said_at = announced.watched.get(&account).copied().unwrap_or_default();
            // Settings that cannot be read are the sweep's to report.
            let is_watched = self.took_over(&account).await.is_ok_and(|took_over| took_over.is_watched(now));
            if is_watched && now >= last_said_at + DAY && self.has_taken_money_since(&account, last_said_at).await? {
                lines.push(format!(
                    "{account} is taking money, and is only watched: your shop hears nothing of it from Paylatch. \
                     Once your old handler has stopped, run `paylatch take-over`."
                ));
                announced.watched.insert(account, now);
            }
        }
        Ok(lines)
    }

    async fn has_taken_money_since(&self, account: &str, since: Timestamp) -> Result<bool, Error> {
        let hits = self.watched(account, Position::last(Timestamp::MAX), READS_AT_ONCE).await?;
        for hit in hits.iter().filter(|hit| hit.position.at() >= since) {
            if self.ports.load::<Payment>(&hit.key).await?.is_some_and(|row| row.record.evidence.confirmed().is_paid())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// `None`: the index lags, and the payment needs nobody any more.
fn line_about(payment: &PaymentView) -> Option<String> {
    let what = match &payment.hold {
        Some(hold) => format!("Held as {}", hold.reason),
        None => payment.is_untaken.then(|| "Charged, and not taken by your shop".to_owned())?,
    };
    let order =
        payment.reference.as_ref().map_or("no order".to_owned(), |it| format!("order {}", clipped(it.as_str(), 100)));
    let sum = payment.amount.zip(payment.currency.as_ref());
    let sum = sum.map_or("no stated amount".to_owned(), |(amount, currency)| format!("{amount} {currency}"));
    let detail = payment.hold.as_ref().map(|hold| format!(" {}.", hold.detail)).unwrap_or_default();
    // A reference must not be able to start a line of its own.
    Some(format!("{what}: {order}, {sum} ({}).{detail}", payment.key).replace(|c: char| c.is_control(), " "))
}
