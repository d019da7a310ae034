//! One payment's turn: read it, then look it up, decide, and commit its state, its effects and its lease together.
//!
//! The lookup comes after the read and the commit depends on the read, so a slow worker's older lookup is never stored
//! over what a newer one has shown.

use std::ops::ControlFlow;
use std::time::Duration;

use super::allotment::Afterwards;
use super::inbox::{OVERLOOKED_MAX, PendingNotification};
use super::isolation::{GRACE, LINE_WAIT, Waiter};
use super::{Pipeline, RESERVE};
use crate::decide::{DecisionInput, LookupOutcome, ReadNotification, absorb, delivery, next_due, scope};
use crate::model::customer::customers_in;
use crate::model::evidence::Trigger;
use crate::model::outbox::Lease;
use crate::model::payment::Payment;
use crate::ports::Signal;
use crate::stored::{ROUNDS_MAX, Row};
use crate::{Error, Kind, PaymentKey, Reconcile, Timestamp};

/// A delayed message may come a moment early by this machine's clock.
const EARLY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Turn<'a> {
    pub(super) key: &'a PaymentKey,
    pub(super) kind: Kind,
    pub(super) notifications: &'a [PendingNotification],
    pub(super) caller: Caller<'a>,
    pub(super) deadline: Timestamp,
}

#[derive(Clone, Copy)]
pub(super) enum Caller<'a> {
    Consumer {
        waiter: &'a Waiter,
        /// It takes this lease if there is an effect to send. It has none while effects cannot be sent.
        lease: Option<&'a Lease>,
        /// It has taken the payment from a slow provider's line, ahead of the time that it was put off to.
        is_from_line: bool,
    },
    /// It wants a lookup now, whatever is due, and leaves the sending to the consumer.
    Sync,
}

/// The payment as this turn left it.
pub(super) struct Advanced {
    pub(super) row: Row<Payment>,
    pub(super) is_written: bool,
    /// This turn's lookup succeeded.
    pub(super) is_confirmed: bool,
    /// Those that it has taken in, for the caller to file: the turn's own, and any that it came across.
    pub(super) notifications: Vec<PendingNotification>,
}

/// How one try at a turn ended.
enum Round {
    Done(Box<Advanced>),
    /// Someone else wrote the payment first.
    Lost,
    /// A wait was about to end without these. They need a lookup that comes after them, so the turn starts again.
    Overlooked(Vec<PendingNotification>),
}

/// What came of a slow lookup. Meanwhile another worker may have written no more than that its own lookup failed or
/// was put off. Asking again each time that happens would never end.
struct SlowAnswer {
    before: Box<Payment>,
    outcome: LookupOutcome,
}

impl SlowAnswer {
    fn still_stands_for(&self, payment: &Payment) -> bool {
        let (before, now) = (&self.before.evidence, &payment.evidence);
        before.confirmed_snapshot() == now.confirmed_snapshot()
            && before.subscription.state() == now.subscription.state()
            && (&before.rulings, &before.binding, &before.mismatch) == (&now.rulings, &now.binding, &now.mismatch)
    }
}

impl Pipeline {
    pub(super) async fn advance(&self, turn: &Turn<'_>, mut loaded: Option<Row<Payment>>) -> Result<Advanced, Error> {
        let mut notifications = turn.notifications.to_vec();
        let mut slow_answer = None;
        for _ in 0..ROUNDS_MAX {
            let row = match loaded.take() {
                Some(row) => row,
                None => self.row(turn.key, turn.kind).await?,
            };
            let turn = Turn { notifications: &notifications, ..turn.clone() };
            match Box::pin(self.try_advance(&turn, row, &mut slow_answer)).await? {
                Round::Done(advanced) => return Ok(*advanced),
                Round::Lost => {}
                Round::Overlooked(overlooked) => {
                    notifications.extend(overlooked);
                    slow_answer = None;
                    continue;
                }
            }
            // A lookup that has used up the time leaves the reserve, which is enough to record it.
            let needed = if slow_answer.is_some() { RESERVE / 2 } else { RESERVE };
            if self.ports.host.now() + needed > turn.deadline {
                break;
            }
        }
        Err(Error::Contended)
    }

    async fn try_advance(
        &self,
        turn: &Turn<'_>,
        mut row: Row<Payment>,
        slow_answer: &mut Option<SlowAnswer>,
    ) -> Result<Round, Error> {
        let read_at_revision = row.revision.clone();
        if row.record.allotment.due.is_some() && !Box::pin(self.finish_turn(&mut row, Afterwards::Decide)).await? {
            return Ok(Round::Lost);
        }
        let before = row.clone();
        let early = if matches!(turn.caller, Caller::Consumer { is_from_line: true, .. }) { LINE_WAIT } else { EARLY };
        let is_due = row.record.schedule.check_at.is_some_and(|at| at <= self.ports.host.now() + early);
        let mut decided = Decided::default();
        slow_answer.take_if(|answer| !answer.still_stands_for(&row.record));
        if is_due || slow_answer.is_some() || matches!(turn.caller, Caller::Sync) || !turn.notifications.is_empty() {
            let trigger = if is_due { Trigger::Schedule } else { Trigger::Event };
            decided = match Box::pin(self.look_up_and_decide(turn, &mut row, trigger, slow_answer)).await? {
                ControlFlow::Continue(decided) => decided,
                ControlFlow::Break(round) => return Ok(round),
            };
        }
        if let Caller::Consumer { lease: Some(lease), .. } = turn.caller {
            let now = self.ports.host.now();
            delivery::take_lease(&mut row.record, lease, now, now + EARLY);
        }

        let must_commit = row.record != before.record || row.revision.is_none() || row.revision != before.revision;
        if must_commit && !self.commit(&mut row).await? {
            return Ok(Round::Lost);
        }
        self.record_signals(&before.record, &row.record);
        if let Some(reason) = decided.ignored_for {
            self.ports.monitor.record(Some(turn.key), Signal::Ignored(reason));
        }
        let (is_written, notifications) = (row.revision != read_at_revision, turn.notifications.to_vec());
        Ok(Round::Done(Box::new(Advanced { row, is_written, is_confirmed: decided.is_confirmed, notifications })))
    }

    /// Leaves the decision in `row` for the caller to commit, or ends the round early.
    async fn look_up_and_decide(
        &self,
        turn: &Turn<'_>,
        row: &mut Row<Payment>,
        trigger: Trigger,
        slow_answer: &mut Option<SlowAnswer>,
    ) -> Result<ControlFlow<Round, Decided>, Error> {
        let settings = self.decision_settings(&turn.key.provider).await?;
        let (host, reconcile) = (&self.ports.host, &settings.reconcile);
        let is_sync = matches!(turn.caller, Caller::Sync);
        row.record.is_anonymous |= turn.notifications.iter().any(PendingNotification::names_no_payment);
        // The API function has no right to read the section, since it holds the effects' secrets.
        let also = if is_sync { None } else { self.also().await };
        let Some(lookup) = self.look_up_once(&row.record, reconcile, turn, slow_answer).await else {
            next_due::postpone(&mut row.record, &settings.timing, host.now(), host.random());
            return Ok(ControlFlow::Continue(Decided::default()));
        };
        if is_sync && !is_about(&row.record, &lookup) {
            let unchanged =
                Advanced { row: row.clone(), is_written: false, is_confirmed: false, notifications: Vec::new() };
            return Ok(ControlFlow::Break(Round::Done(Box::new(unchanged))));
        }
        let notifications = &self.to_take_in(&row.record, turn, reconcile).await?;
        let (lookup, also, chance) = (&lookup, also.as_deref(), host.random());
        let input = DecisionInput { notifications, lookup, trigger, also, chance, ..settings.input(host.now()) };
        if next_due::may_end_a_wait(&row.record, &input) && turn.notifications.len() < OVERLOOKED_MAX {
            let overlooked = self.overlooked(&row.record, turn.notifications, reconcile, input.also).await?;
            if !overlooked.is_empty() {
                return Ok(ControlFlow::Break(Round::Overlooked(overlooked)));
            }
        }
        if self.is_of_an_erased_customer(&row.record, turn, &input).await? {
            row.record.evidence.erase();
        }

        let before = row.record.clone();
        absorb::absorb(&mut row.record, &input);
        Box::pin(self.meet_relatives(&mut row.record, &before, &input)).await?;
        let ignored_for = scope::settle(&mut row.record, &input);
        self.inform_subscription(&row.record, &before, &input).await?;
        let due = if let Caller::Consumer { waiter, .. } = turn.caller { waiter.lease.until } else { turn.deadline };
        if !Box::pin(self.allot_and_conclude(row, &input, due)).await? {
            return Ok(ControlFlow::Break(Round::Lost));
        }
        Ok(ControlFlow::Continue(Decided { ignored_for, is_confirmed: input.found().is_some() }))
    }

    async fn look_up_once(
        &self,
        payment: &Payment,
        reconcile: &Reconcile,
        turn: &Turn<'_>,
        slow_answer: &mut Option<SlowAnswer>,
    ) -> Option<LookupOutcome> {
        if let Some(answer) = slow_answer {
            return Some(answer.outcome.clone());
        }
        let asked_at = self.ports.host.now();
        let outcome = self.look_up(payment, reconcile, turn).await?;
        if self.ports.host.now() > asked_at + GRACE {
            *slow_answer = Some(SlowAnswer { before: Box::new(payment.clone()), outcome: outcome.clone() });
        }
        Some(outcome)
    }

    /// A customer that the payment has named before was looked for by the erasure itself.
    async fn is_of_an_erased_customer(
        &self,
        payment: &Payment,
        turn: &Turn<'_>,
        input: &DecisionInput<'_>,
    ) -> Result<bool, Error> {
        let in_bodies = turn.notifications.iter().flat_map(|pending| customers_in(&pending.row.record.body));
        let said = input.notifications.iter().filter_map(|it| it.says.as_ref().ok()).chain(input.found());
        let named = in_bodies.chain(said.filter_map(|seen| seen.particulars.customer.clone()));
        let known = payment.evidence.about.lasting.customer.as_ref();
        let new = named.filter(|id| Some(id) != known && !payment.evidence.labels.is_erased);
        self.is_any_erased(&payment.key.provider, new.collect()).await
    }

    async fn to_take_in(
        &self,
        payment: &Payment,
        turn: &Turn<'_>,
        reconcile: &Reconcile,
    ) -> Result<Vec<ReadNotification>, Error> {
        let mut notifications: Vec<_> = turn.notifications.iter().map(|pending| pending.read.clone()).collect();
        if payment.evidence.claims.wants_rereading {
            notifications.extend(self.reread(payment, reconcile).await?);
        }
        notifications.sort_by_key(|notification| notification.received_at);
        Ok(notifications)
    }

    pub(super) fn record_signals(&self, before: &Payment, after: &Payment) {
        let record = |signal: Signal<'_>| self.ports.monitor.record(Some(&after.key), signal);
        for entry in after.outbox.entries.iter().filter(|entry| entry.sequence > before.told.sequence()) {
            record(Signal::Decided(entry.effect_type, &entry.id));
        }
        for hold in after.holds.iter().filter(|hold| !before.is_held_for(hold.reason)) {
            record(Signal::Held(hold.reason));
        }
    }
}

#[derive(Default)]
struct Decided {
    is_confirmed: bool,
    ignored_for: Option<&'static str>,
}

/// Whether the provider knows the payment under this very id.
fn is_about(payment: &Payment, lookup: &LookupOutcome) -> bool {
    matches!(lookup, LookupOutcome::Found(found) if !absorb::is_of_another(payment, found))
}
