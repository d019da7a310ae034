//! One payment's turn: read it, then look it up, decide, and commit its state, its effects and its lease together.
//!
//! The lookup comes after the read and the commit depends on the read, so a slow worker's older lookup is never stored
//! over a newer one.

use std::ops::ControlFlow;
use std::time::Duration;

use super::inbox::{OVERLOOKED_MAX, PendingNotification};
use super::isolation::Waiter;
use super::{Pipeline, RESERVE};
use crate::decide::{self, DecisionInput, LookupOutcome, ReadNotification};
use crate::model::customer::customers_in;
use crate::model::order::Order;
use crate::model::payment::{Lease, Payment, Trigger};
use crate::ports::Signal;
use crate::stored::{ROUNDS_MAX, Row};
use crate::{Error, Kind, PaymentKey, Reconcile, Reference, Stage, Timestamp};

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

impl Pipeline {
    pub(super) async fn advance(&self, turn: &Turn<'_>, mut loaded: Option<Row<Payment>>) -> Result<Advanced, Error> {
        let mut touched_order = None;
        let mut notifications = turn.notifications.to_vec();
        for _ in 0..ROUNDS_MAX {
            let row = match loaded.take() {
                Some(row) => row,
                None => self.row(turn.key, turn.kind).await?,
            };
            let turn = Turn { notifications: &notifications, ..turn.clone() };
            match self.try_advance(&turn, row, &mut touched_order).await? {
                Round::Done(advanced) => return Ok(*advanced),
                Round::Lost => {}
                Round::Overlooked(overlooked) => {
                    notifications.extend(overlooked);
                    continue;
                }
            }
            if self.ports.host.now() + RESERVE > turn.deadline {
                break;
            }
        }
        Err(Error::Contended)
    }

    /// `touched_order` names an order that a lost round has written to.
    async fn try_advance(
        &self,
        turn: &Turn<'_>,
        mut row: Row<Payment>,
        touched_order: &mut Option<Reference>,
    ) -> Result<Round, Error> {
        if let Some(touched) = touched_order
            && row.record.order.bound_to().is_some_and(|bound_to| bound_to != touched)
        {
            self.leave(touched, turn.key, turn.kind).await?;
        }
        let before = row.clone();
        let is_due = row.record.schedule.check_at().is_some_and(|at| at <= self.ports.host.now() + EARLY);
        let is_sync = matches!(turn.caller, Caller::Sync);
        let mut decided = Decided::default();

        // A lost commit may have left a share in the order, which only deciding again can correct.
        if is_due || is_sync || !turn.notifications.is_empty() || touched_order.is_some() {
            let trigger = if is_due { Trigger::Schedule } else { Trigger::Event };
            decided = match self.look_up_and_decide(turn, &mut row, trigger).await? {
                ControlFlow::Continue(decided) => decided,
                ControlFlow::Break(round) => return Ok(round),
            };
            *touched_order = decided.touched_order.take().or(touched_order.take());
        }
        if let Caller::Consumer { lease: Some(lease), .. } = turn.caller {
            let now = self.ports.host.now();
            decide::delivery::take_lease(&mut row.record, lease, now, now + EARLY);
        }

        let is_written = row.record != before.record || row.revision.is_none() || row.revision != before.revision;
        if is_written && !self.commit(&mut row).await? {
            return Ok(Round::Lost);
        }
        self.record_signals(&before.record, &row.record, decided.ignored_for);
        let notifications = turn.notifications.to_vec();
        Ok(Round::Done(Box::new(Advanced { row, is_written, is_confirmed: decided.is_confirmed, notifications })))
    }

    /// Leaves the decision in `row` for the caller to commit, or ends the round early.
    async fn look_up_and_decide(
        &self,
        turn: &Turn<'_>,
        row: &mut Row<Payment>,
        trigger: Trigger,
    ) -> Result<ControlFlow<Round, Decided>, Error> {
        let reconcile = self.reconcile(&turn.key.provider).await?;
        let orders = self.order_settings().await?;
        let timing = self.timing().await?;
        let is_sync = matches!(turn.caller, Caller::Sync);
        if turn.notifications.iter().any(PendingNotification::names_no_payment) {
            row.record.mark_anonymous();
        }
        // The API function has no right to read the section, since it holds the effects' secrets.
        let also = if is_sync { None } else { self.also().await };
        let Some(lookup) = self.look_up(&row.record, &reconcile, turn).await else {
            decide::postpone(&mut row.record, &timing, self.ports.host.now(), self.ports.host.random());
            return Ok(ControlFlow::Continue(Decided::default()));
        };
        if is_sync && !is_about(&row.record, &lookup) {
            let unchanged =
                Advanced { row: row.clone(), is_written: false, is_confirmed: false, notifications: Vec::new() };
            return Ok(ControlFlow::Break(Round::Done(Box::new(unchanged))));
        }
        let notifications = self.to_take_in(&row.record, turn, &reconcile).await?;
        let input = DecisionInput {
            notifications: &notifications,
            lookup: &lookup,
            trigger,
            account: reconcile.account.as_deref(),
            live: reconcile.live,
            has_only_tests: reconcile.has_only_tests(),
            took_over: reconcile.took_over,
            orders: &orders,
            also: also.as_deref(),
            timing: &timing,
            now: self.ports.host.now(),
            chance: self.ports.host.random(),
        };
        if decide::may_end_a_wait(&row.record, &input) && turn.notifications.len() < OVERLOOKED_MAX {
            let overlooked = self.overlooked(&row.record, turn.notifications, &reconcile, input.also).await?;
            if !overlooked.is_empty() {
                return Ok(ControlFlow::Break(Round::Overlooked(overlooked)));
            }
        }
        if is_sync && is_newly_paid(&row.record, &lookup) && !self.make_due(row).await? {
            return Ok(ControlFlow::Break(Round::Lost));
        }
        if self.is_of_an_erased_customer(&row.record, turn, &input).await? {
            row.record.erase();
        }
        self.decide(&mut row.record, &input).await.map(ControlFlow::Continue)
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
        let known = payment.particulars.lasting().customer.as_ref();
        let new = named.filter(|id| Some(id) != known && !payment.labels.is_erased());
        self.is_any_erased(&payment.key.provider, new.collect()).await
    }

    /// No notification would bring a sync's work back after a crash, so it is made due before it can claim an order.
    /// The row takes only the new revision, so the decision's own commit removes the mark.
    async fn make_due(&self, row: &mut Row<Payment>) -> Result<bool, Error> {
        let mut marked = row.clone();
        marked.record.wake(self.ports.host.now());
        let is_stored = self.commit(&mut marked).await?;
        row.revision = marked.revision;
        Ok(is_stored)
    }

    async fn to_take_in(
        &self,
        payment: &Payment,
        turn: &Turn<'_>,
        reconcile: &Reconcile,
    ) -> Result<Vec<ReadNotification>, Error> {
        let mut notifications: Vec<_> = turn.notifications.iter().map(|pending| pending.read.clone()).collect();
        if payment.lookup_wait.wants_rereading() {
            notifications.extend(self.reread(payment, reconcile).await?);
        }
        notifications.sort_by_key(|notification| notification.received_at);
        Ok(notifications)
    }

    /// Runs the steps of the decision, and stores the items that it shares with others. The payment is for the caller to commit.
    async fn decide(&self, payment: &mut Payment, input: &DecisionInput<'_>) -> Result<Decided, Error> {
        let before = payment.clone();
        decide::confirm(payment, input);
        self.meet_relatives(payment, &before, input).await?;
        decide::claim_for_shop(payment, before.reference(), input);
        self.inform_subscription(payment, &before, input).await?;
        let paid_order = before.reference().filter(|_| before.told.is_paid());
        if let Some(left) = paid_order.filter(|former| payment.reference() != Some(former)) {
            self.leave(left, &payment.key, payment.kind).await?;
        }
        let ignored_for = decide::reason_to_ignore(payment, input);
        let touched_order = self.emit_effects(payment, input).await?;
        Ok(Decided { touched_order, ignored_for, is_confirmed: input.found().is_some() })
    }

    /// Gives the order's reference if the order had to be written.
    async fn emit_effects(&self, payment: &mut Payment, input: &DecisionInput<'_>) -> Result<Option<Reference>, Error> {
        let Some(reference) = decide::order_of(payment).cloned() else {
            decide::emit_effects(payment, None, input);
            return Ok(None);
        };
        // Two payments may race for the order, and the loser starts again from the payment as it was.
        let emit = |order: &mut Order| {
            let before = order.clone();
            let mut decided = payment.clone();
            decide::emit_effects(&mut decided, Some(order), input);
            Ok((decided, before))
        };
        let (mut order, (mut decided, before)) = self.try_edit_order(&reference, emit).await?;
        let is_newly_second =
            decided.order.duplicate_payment_hold().is_some() && payment.order.duplicate_payment_hold().is_none();
        if is_newly_second && self.free_abandoned_shares(&reference).await? {
            (order, (decided, _)) = self.try_edit_order(&reference, emit).await?;
        }
        *payment = decided;
        if order.payers() != before.payers()
            && let Err(error) = self.refresh_duplicate_holds(&order).await
        {
            // It is only the wording of other payments' holds, so this payment goes on.
            self.report(Some(&payment.key), &error);
        }
        Ok((order != before).then_some(reference))
    }

    fn record_signals(&self, before: &Payment, after: &Payment, ignored_for: Option<&'static str>) {
        let record = |signal: Signal<'_>| self.ports.monitor.record(Some(&after.key), signal);
        for entry in after.outbox.entries().iter().filter(|entry| entry.sequence() > before.told.sequence()) {
            record(Signal::Decided(entry.effect_type(), entry.id()));
        }
        for hold in after.holds.open().iter().filter(|hold| !before.holds.is_open_for(hold.reason)) {
            record(Signal::Held(hold.reason));
        }
        if let Some(reason) = ignored_for {
            record(Signal::Ignored(reason));
        }
    }
}

#[derive(Default)]
struct Decided {
    is_confirmed: bool,
    touched_order: Option<Reference>,
    ignored_for: Option<&'static str>,
}

/// Whether the provider knows the payment under this very id.
fn is_about(payment: &Payment, lookup: &LookupOutcome) -> bool {
    matches!(lookup, LookupOutcome::Found(found) if !decide::is_of_another(payment, found))
}

fn is_newly_paid(payment: &Payment, lookup: &LookupOutcome) -> bool {
    matches!(lookup, LookupOutcome::Found(found) if found.stage == Some(Stage::Paid)) && !payment.told.is_paid()
}
