//! The consumer: a batch of pointers becomes one turn for each payment, and the turns run at once.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{join, join_all};

use super::Pipeline;
use super::advance::{Caller, Turn};
use super::deliver::Invocation;
use super::inbox::{Opened, PendingNotification};
use super::isolation::Waiter;
use super::relay::Relayed;
use crate::model::notification::Notification;
use crate::model::outbox::Lease;
use crate::model::payment::Payment;
use crate::ports::{Effects, Key, Signal};
use crate::stored::{BadPointer, Pointer, Record, Row, keys};
use crate::{Error, Kind, PaymentKey, Timestamp};

/// How far the clocks of two workers may differ before both could send at once.
const LEASE_MARGIN: Duration = Duration::from_secs(2);

/// The records of a batch that point to one item.
struct Records {
    indexes: Vec<usize>,
    hop: u8,
    /// The item was in a slow provider's line. It need have no record.
    is_from_line: bool,
}

/// By the item's key, and whether that is a notification's.
#[derive(Default)]
struct Batch(BTreeMap<(Key, bool), Records>);

impl Batch {
    fn add(&mut self, pointer: &Pointer) -> &mut Records {
        let records = self.0.entry((pointer.key(), pointer.is_to_a_notification()));
        let records = records.or_insert(Records { indexes: Vec::new(), hop: pointer.hop, is_from_line: false });
        records.hop = records.hop.min(pointer.hop);
        records
    }
}

#[derive(Default)]
struct Job {
    indexes: Vec<usize>,
    hop: Option<u8>,
    is_from_line: bool,
    notifications: Vec<PendingNotification>,
    loaded: Option<Row<Payment>>,
}

#[derive(Default)]
struct Jobs(BTreeMap<(PaymentKey, Kind), Job>);

impl Jobs {
    fn of(&mut self, key: &PaymentKey, kind: Kind, records: &Records) -> &mut Job {
        let job = self.0.entry((key.clone(), kind)).or_default();
        job.indexes.extend(&records.indexes);
        job.is_from_line |= records.is_from_line;
        job.hop = Some(job.hop.map_or(records.hop, |hop| hop.min(records.hop)));
        job
    }

    fn add(&mut self, pending: PendingNotification, records: &Records) {
        self.of(&pending.key, pending.kind, records).notifications.push(pending);
    }
}

enum Target {
    Notification(Opened),
    Payment(Box<Row<Payment>>),
}

/// The indexes of the records whose work did not reach its end.
#[derive(Default)]
struct Unfinished {
    /// The queue should bring these back.
    failed: Vec<usize>,
    /// These wait for a person to act.
    stuck: Vec<usize>,
}

impl Unfinished {
    fn note<T>(&mut self, outcome: Result<Option<T>, ()>, indexes: &[usize]) -> Option<T> {
        match &outcome {
            Ok(Some(_)) => {}
            Ok(None) => self.stuck.extend(indexes),
            Err(()) => self.failed.extend(indexes),
        }
        outcome.ok().flatten()
    }

    fn has(&self, records: &Records) -> bool {
        self.failed.iter().chain(&self.stuck).any(|index| records.indexes.contains(index))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the work on a record panicked")]
struct Panicked;

impl Pipeline {
    /// Works on a batch of message bodies until `deadline`, and gives the indexes of those that the queue should
    /// bring back: the ones that Paylatch did not write, and the ones whose outcome could not be recorded.
    pub async fn consume(&self, bodies: &[&str], effects: &dyn Effects, deadline: Timestamp) -> Vec<usize> {
        let waiter = Waiter::new(Lease { holder: self.ports.token(), until: deadline + LEASE_MARGIN });
        let invocation = Invocation { effects, waiter, started_at: self.ports.host.now(), deadline };
        let mut unfinished = Unfinished::default();
        let mut batch = Batch::default();
        let mut relayed = Vec::new();
        for (index, body) in bodies.iter().enumerate() {
            if let Some(request) = Relayed::parse(body) {
                relayed.push(request);
                continue;
            }
            match Pointer::parse(body) {
                Ok(pointer) => batch.add(&pointer).indexes.push(index),
                Err(bad) => {
                    let signal =
                        if let BadPointer::Newer(v) = bad { Signal::NewerFormat(v) } else { Signal::Fault(&bad) };
                    self.ports.monitor.record(None, signal);
                    unfinished.failed.push(index);
                }
            }
        }
        let providers = batch.0.keys().filter_map(|(key, _)| keys::account_in(&key.pk)).collect();
        let from_lines = self.take_from_lines(providers, &invocation.waiter).await;
        for pointer in from_lines {
            batch.add(&pointer).is_from_line = true;
        }

        let targets =
            batch.0.keys().map(|(key, is_notification)| self.guarded(None, self.target(key, *is_notification)));
        let mut jobs = Jobs::default();
        let mut indirect = Vec::new();
        for (target, records) in join_all(targets).await.into_iter().zip(batch.0.values()) {
            match unfinished.note(target, &records.indexes).flatten() {
                Some(Target::Notification(Opened::Direct(pending))) => jobs.add(*pending, records),
                Some(Target::Notification(Opened::Indirect(row))) => indirect.push((*row, records)),
                Some(Target::Payment(row)) => {
                    let (key, kind) = (row.record.key.clone(), row.record.kind);
                    jobs.of(&key, kind, records).loaded = Some(*row);
                }
                None => {}
            }
        }
        join(self.work_all(&jobs, &invocation, &mut unfinished), self.answer_all(&relayed)).await;
        // These come after the others, so that no payment has two turns at once under the same lease.
        self.follow_all(indirect, &invocation, &mut unfinished).await;

        self.stop_waiting(&invocation.waiter).await;
        let mut failed = unfinished.failed;
        failed.sort_unstable();
        failed.dedup();
        failed
    }

    async fn work_all(&self, jobs: &Jobs, invocation: &Invocation<'_>, unfinished: &mut Unfinished) {
        let turns =
            jobs.0.iter().map(|((key, kind), job)| self.guarded(Some(key), self.work(key, *kind, job, invocation)));
        for (outcome, job) in join_all(turns).await.into_iter().zip(jobs.0.values()) {
            unfinished.note(outcome, &job.indexes);
        }
    }

    async fn follow_all(
        &self,
        indirect: Vec<(Row<Notification>, &Records)>,
        invocation: &Invocation<'_>,
        unfinished: &mut Unfinished,
    ) {
        let asked = indirect.iter().map(|(row, records)| self.guarded(None, self.follow(row, records.hop, invocation)));
        let answers = join_all(asked).await;
        let mut jobs = Jobs::default();
        let mut to_file = Vec::new();
        for (answer, (row, records)) in answers.into_iter().zip(indirect) {
            let pending = unfinished.note(answer, &records.indexes).unwrap_or_default();
            if pending.iter().any(|pending| pending.is_indirect) {
                to_file.push((row, records));
            }
            pending.into_iter().for_each(|pending| jobs.add(pending, records));
        }
        self.work_all(&jobs, invocation, unfinished).await;
        for (row, records) in to_file {
            if !unfinished.has(records) {
                unfinished.note(self.guarded(None, self.file_indirect(row)).await, &records.indexes);
            }
        }
    }

    /// Keeps one record's error or panic from the others. `Err`: the queue should bring it back. `Ok(None)`: another
    /// try would end the same way until a person acts, so the alarm and the sweeper take it from here.
    pub(super) async fn guarded<T>(
        &self,
        payment: Option<&PaymentKey>,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<Option<T>, ()> {
        match AssertUnwindSafe(work).catch_unwind().await {
            Ok(Ok(outcome)) => Ok(Some(outcome)),
            Ok(Err(error)) => {
                self.report(payment, &error);
                if matches!(error, Error::Settings(_) | Error::NewerFormat(_)) { Ok(None) } else { Err(()) }
            }
            Err(_) => {
                self.ports.monitor.record(payment, Signal::Fault(&Panicked));
                Err(())
            }
        }
    }

    async fn target(&self, key: &Key, is_notification: bool) -> Result<Option<Target>, Error> {
        if !is_notification {
            return Ok(self.ports.load(key).await?.map(Box::new).map(Target::Payment));
        }
        let Some(row) = self.ports.load(key).await? else { return Ok(None) };
        Ok(self.open(row).await?.map(Target::Notification))
    }

    async fn work(&self, key: &PaymentKey, kind: Kind, job: &Job, invocation: &Invocation<'_>) -> Result<(), Error> {
        // While the effects cannot be sent for want of settings, they are still decided.
        let can_send = self.effects_settings().await.inspect_err(|error| self.report(Some(key), error)).is_ok();
        let waiter = &invocation.waiter;
        let turn = Turn {
            key,
            kind,
            notifications: &job.notifications,
            caller: Caller::Consumer {
                waiter,
                lease: can_send.then_some(&waiter.lease),
                is_from_line: job.is_from_line,
            },
            deadline: invocation.deadline,
        };
        let mut advanced = self.advance(&turn, job.loaded.clone()).await?;

        let filed = self.file_all(&advanced.notifications, &advanced.row.record).await;
        if advanced.is_written {
            self.deliver(&mut advanced.row, invocation).await?;
            let (payment, hop) = (&advanced.row.record, job.hop.unwrap_or_default());
            self.follow_up(payment, hop).await;
            if !advanced.is_confirmed && payment.schedule.retry_at().is_some() {
                waiter.line_up(&key.provider, payment.key(), hop);
            }
        }
        filed
    }
}
