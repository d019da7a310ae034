//! From what a person types to the payments that they mean.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use futures::future::{join_all, try_join_all};
use paylatch_core::{
    DeliveryState, EffectView, Error, Filter, HoldReason, Kind, OrderView, PaymentKey, PaymentView, Pipeline, Status,
    Timestamp,
};

use crate::account;
use crate::output::Counter;
use crate::period::parse_time;

#[derive(clap::Args)]
pub(super) struct Filters {
    /// Only this provider's, or this account's, such as stripe-eu
    #[arg(long, value_parser = account::parse)]
    pub(super) provider: Option<String>,
    /// Only those in this status
    #[arg(long, value_parser = PossibleValuesParser::new(Status::ALL.iter().map(|it| it.code())).try_map(|it| it.parse::<Status>()))]
    status: Option<Status>,
    /// Only those that are held until someone decides. That includes webhooks that could not be read
    #[arg(long)]
    held: bool,
    /// Only those held for this reason
    #[arg(long, value_parser = PossibleValuesParser::new(HoldReason::ALL.iter().map(|it| it.code())).try_map(|it| it.parse::<HoldReason>()))]
    reason: Option<HoldReason>,
    /// Only those whose lookup or delivery is being retried, or that wait for their order
    #[arg(long, conflicts_with_all = ["held", "reason"])]
    waiting: bool,
    /// Only those where the buyer was charged and the shop took nothing, after a dismissal or a skip
    #[arg(long, conflicts_with_all = ["held", "reason", "waiting", "ignored", "ignored_for"])]
    untaken: bool,
    /// Only those that the shop has not been told of because their account is watched
    #[arg(long, conflicts_with_all = ["ignored", "ignored_for"])]
    watched: bool,
    /// Those that are ignored, such as tests, another shop's, and events of an unknown type
    #[arg(long, conflicts_with_all = ["held", "reason", "waiting", "status"])]
    ignored: bool,
    /// Those that are ignored for this reason, such as test_mode, other_shop or unknown_type
    #[arg(long, value_name = "REASON", conflicts_with_all = ["held", "reason", "waiting", "status"])]
    ignored_for: Option<String>,
    /// Only those that last changed at or after this date (UTC) or time
    #[arg(long, value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Only those that last changed before this date (UTC) or time
    #[arg(long, value_parser = parse_time)]
    until: Option<Timestamp>,
}

impl Filters {
    pub(super) fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        filter.provider = self.provider.clone();
        filter.status = self.status;
        filter.held = self.held;
        filter.reason = self.reason;
        filter.waiting = self.waiting;
        filter.untaken = self.untaken;
        filter.watched = self.watched;
        filter.ignored = self.ignored;
        filter.ignored_for = self.ignored_for.clone();
        filter.since = self.since;
        filter.until = self.until;
        filter
    }
}

/// A payment to act on, as it was when it was found. The action must not reach a hold or an effect that came since.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Chosen {
    pub(super) key: PaymentKey,
    pub(super) hold: Option<String>,
    pub(super) is_second_payment: bool,
    /// The effect that the others wait behind.
    pub(super) unsent: Option<String>,
}

impl Chosen {
    fn of(payment: &PaymentView) -> Self {
        let is_unsent = |effect: &&EffectView| matches!(effect.state, DeliveryState::Pending | DeliveryState::Refused);
        Self {
            key: payment.key.clone(),
            hold: payment.hold.as_ref().map(|hold| hold.id.clone()),
            is_second_payment: payment.is_second_payment(),
            unsent: payment.effects.iter().find(is_unsent).map(|view| view.effect.id.clone()),
        }
    }
}

fn found<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    if matches!(outcome, Err(Error::NotFound(_))) { Ok(None) } else { outcome.map(Some) }
}

/// The payments with this id, and the order with this reference.
pub(super) async fn named(
    pipeline: &Pipeline,
    text: &str,
    provider: Option<&str>,
) -> Result<(Vec<PaymentView>, Option<OrderView>)> {
    let id: paylatch_core::PaymentId = text.parse().context("the id")?;
    let accounts = if let Some(name) = provider { vec![name.to_owned()] } else { pipeline.accounts().await? };
    let keys: Vec<_> = accounts.iter().map(|name| PaymentKey::new(name, id.clone())).collect();
    let payments = join_all(keys.iter().map(|key| pipeline.payment(key))).await;
    let mut payments: Vec<_> = payments.into_iter().filter_map(|it| found(it).transpose()).collect::<Result<_, _>>()?;
    if payments.is_empty() {
        payments = try_join_all(keys.iter().map(|key| pipeline.ignored(key))).await?.concat();
    }
    Ok((payments, found(pipeline.order(&text.parse()?).await)?))
}

/// The one payment that an id or a reference means. With a provider, it need not be known yet.
pub(super) async fn one(pipeline: &Pipeline, text: &str, provider: Option<&str>, prefer_held: bool) -> Result<Chosen> {
    let (mut payments, order) = named(pipeline, text, provider).await?;
    if payments.is_empty() {
        payments = order.map(|order| order.payments).unwrap_or_default();
        payments.retain(|payment| provider.is_none_or(|provider| provider == payment.key.provider));
    }
    if prefer_held && payments.iter().any(|payment| payment.hold.is_some()) {
        payments.retain(|payment| payment.hold.is_some());
    }
    let mut chosen: BTreeSet<_> = payments.iter().map(Chosen::of).collect();
    if chosen.len() > 1 {
        let keys: Vec<_> = chosen.iter().map(|it| it.key.to_string()).collect();
        bail!("{text} could mean several payments: give one id, with --provider. They are: {}", keys.join(", "));
    }
    match (chosen.pop_first(), provider) {
        (Some(chosen), _) => Ok(chosen),
        (None, Some(provider)) => Ok(Chosen {
            key: PaymentKey::new(provider, text.parse()?),
            hold: None,
            is_second_payment: false,
            unsent: None,
        }),
        (None, None) => {
            Err(Error::NotFound("payment or order")).context(format!("{text} (for a new payment, pass --provider)"))
        }
    }
}

/// The first release kept what it ignored in no index.
pub(super) async fn warn_if_unindexed(pipeline: &Pipeline, filter: &Filter) -> Result<()> {
    if (filter.ignored || filter.ignored_for.is_some()) && !pipeline.is_indexed().await? {
        eprintln!("warning: the sweeper is still indexing, so what an earlier release ignored may be missing");
    }
    Ok(())
}

/// How to find all that match a filter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    /// It reads only what matches. It can miss a payment that keeps changing meanwhile.
    Index,
    /// It reads everything, and misses none that matches throughout.
    Table,
    /// The same, with subscriptions even if the filter does not ask for them.
    TableWithSubscriptions,
}

/// Every payment that matches.
pub(super) async fn all(pipeline: &Pipeline, filter: &Filter, search: Search) -> Result<Vec<Chosen>> {
    let counter = Counter::new("Finding");
    let mut chosen = BTreeMap::new();
    let mut choose = |payments: &[PaymentView]| {
        counter.add(payments.len());
        chosen.extend(payments.iter().map(|payment| (payment.key.clone(), Chosen::of(payment))));
    };
    let wants_ignored = filter.ignored || filter.ignored_for.is_some();
    let takes_subscriptions = wants_ignored || filter.status.is_some() || search == Search::TableWithSubscriptions;
    let is_wanted = |payment: &PaymentView| takes_subscriptions || payment.kind != Kind::Subscription;
    if filter.held || filter.reason.is_some() || filter.waiting || filter.untaken {
        // These few have an index of their own. An entry that moves is out of it for a moment, so it is read twice.
        list_oldest_first(pipeline, filter, &mut choose).await?;
        list_oldest_first(pipeline, filter, &mut choose).await?;
    } else if search == Search::Index && (!wants_ignored || pipeline.is_indexed().await?) {
        // An unreadable webhook that names no payment is only among the holds.
        let mut held = filter.clone();
        held.held = true;
        let holds = (!wants_ignored && !filter.watched).then_some(&held);
        for filter in [filter, filter].into_iter().chain(holds) {
            let take = |page: &[PaymentView]| choose(&Vec::from_iter(page.iter().filter(|it| is_wanted(it)).cloned()));
            list_oldest_first(pipeline, filter, take).await?;
        }
    } else {
        let mut scan = pipeline.scan(filter);
        while let Some(mut payments) = scan.next_page().await? {
            payments.retain(is_wanted);
            choose(&payments);
        }
    }
    Ok(chosen.into_values().collect())
}

/// A payment that changes meanwhile moves toward the end, where it is seen again.
async fn list_oldest_first(pipeline: &Pipeline, filter: &Filter, mut take: impl FnMut(&[PaymentView])) -> Result<()> {
    let mut filter = filter.clone();
    filter.oldest_first = true;
    let mut cursor = None;
    loop {
        let page = pipeline.list(&filter, cursor, 100).await?;
        take(&page.payments);
        cursor = page.cursor;
        if cursor.is_none() {
            return Ok(());
        }
    }
}
