//! Daily work: finding payments, and acting on one or on all that match a filter.

pub(crate) mod dead_letters;
pub(crate) mod erase;
mod find;
pub(crate) mod list;
pub(crate) mod show;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use paylatch_core::{Error, Operator, PaymentView, Pipeline};
use serde_json::{Value, json};

use self::find::{Chosen, Filters, Search};
use crate::output::{clean, confirm, counted, print_json, progress, say, user};
use crate::target::Target;

const AT_ONCE: usize = 8;
/// The filters other than `--provider`.
pub(crate) const NARROWING: [&str; 10] =
    ["status", "held", "reason", "waiting", "untaken", "watched", "ignored", "ignored_for", "since", "until"];

pub(crate) enum Action {
    Retry,
    /// Whether to fulfil, if the operator has said.
    Release(Option<bool>),
    Dismiss,
    Undismiss,
    Sync,
    /// One that the timeline records.
    NotedSync,
    Skip(Option<String>),
    Redeliver(Option<String>),
    RedeliverAll,
    Erase,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A payment's id, or an order's reference. Leave it out to act on all that match the filters
    #[arg(required_unless_present = "provider", required_unless_present_any = NARROWING, conflicts_with_all = NARROWING)]
    id: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// Act only if the hold still has this id, which `show` prints [default: whichever hold it has now]
    #[arg(long, value_name = "HOLD_ID", requires = "id")]
    hold: Option<String>,
    /// Who is acting, for the timeline [default: your user name]
    #[arg(long)]
    by: Option<String>,
    /// Why, for the timeline. A sync is recorded there only if it has a note
    #[arg(long, default_value = "")]
    note: String,
    /// Do not ask before a bulk change or an erasure
    #[arg(long)]
    yes: bool,
}

impl Args {
    fn operator(&self) -> Operator {
        Operator::new(&self.by.clone().unwrap_or_else(user), &self.note)
    }

    pub(crate) fn has_note(&self) -> bool {
        !self.note.is_empty()
    }
}

impl Action {
    fn verb(&self) -> &'static str {
        match self {
            Self::Retry => "Retry",
            Self::Release(_) => "Release",
            Self::Dismiss => "Dismiss",
            Self::Undismiss => "Take back the dismissals of",
            Self::Sync | Self::NotedSync => "Sync",
            Self::Skip(_) => "Skip the waiting effect of",
            Self::Redeliver(_) => "Redeliver",
            Self::RedeliverAll => "Redeliver every effect of",
            Self::Erase => "Erase",
        }
    }

    fn needs_a_hold(&self) -> bool {
        matches!(self, Self::Release(_) | Self::Dismiss)
    }

    /// Gives what happened in words, and as JSON.
    async fn apply(&self, pipeline: &Pipeline, chosen: &Chosen, operator: &Operator) -> Result<(String, Value)> {
        let key = &chosen.key;
        let operator = &match &chosen.hold {
            Some(id) => operator.clone().on_hold(id),
            None if self.needs_a_hold() => {
                pipeline.payment(key).await?;
                return Err(Error::Conflict("the payment is not held").into());
            }
            None => operator.clone(),
        };
        let (said, view): (&str, PaymentView) = match self {
            Self::Retry => ("is being decided again", pipeline.retry(key, operator).await?),
            Self::Release(None) if chosen.is_second_payment => {
                let choice = "its order has had another payment: add --keep to keep the money and ship nothing, or \
                              --fulfil to ship again";
                return Err(Error::Conflict(choice).into());
            }
            Self::Release(fulfil) => {
                let operator = fulfil.iter().fold(operator.clone(), |operator, fulfil| operator.fulfilling(*fulfil));
                (
                    "is released. The shop is told once the provider has been asked again",
                    pipeline.release(key, &operator).await?,
                )
            }
            Self::Dismiss => ("has had its hold dismissed", pipeline.dismiss(key, operator).await?),
            Self::Undismiss => ("has had its dismissals taken back", pipeline.undismiss(key, operator).await?),
            Self::Skip(id) => {
                let id = id.as_ref().or(chosen.unsent.as_ref()).ok_or(Error::Conflict("no effect is waiting"))?;
                ("has had its effect skipped", pipeline.skip(key, id, operator).await?)
            }
            Self::Redeliver(id) => {
                ("has its effect on the way again", pipeline.redeliver(key, id.as_deref(), operator).await?)
            }
            Self::RedeliverAll => {
                ("has its effects on the way again, in order", pipeline.redeliver_all(key, operator).await?)
            }
            Self::Sync | Self::NotedSync => {
                let is_noted = matches!(self, Self::NotedSync);
                let view = if is_noted { pipeline.sync_by(key, operator).await? } else { pipeline.sync(key).await? };
                ensure!(view.confirmed == Some(true), "no lookup confirmed it, so it is still {}", view.status);
                let held = view.hold.as_ref().map(|hold| format!(", and held as {}", hold.reason)).unwrap_or_default();
                return Ok((format!("is {}{held}", view.status), serde_json::to_value(view)?));
            }
            Self::Erase => {
                let bodies = pipeline.erase(key, operator).await?;
                let json = json!({ "provider": key.provider, "payment_id": key.payment_id, "bodies_erased": bodies });
                return Ok((format!("is erased, and so are {bodies} of its stored webhooks"), json));
            }
        };
        Ok((said.to_owned(), serde_json::to_value(view)?))
    }
}

pub(crate) async fn run(action: Action, args: Args, target: &Target, json: bool) -> Result<()> {
    let (pipeline, operator) = (&*target.pipeline, args.operator());
    let acts_on_a_hold = action.needs_a_hold() || matches!(action, Action::Retry);
    ensure!(args.hold.is_none() || acts_on_a_hold, "--hold goes only with retry, release and dismiss");
    ensure!(
        args.id.is_some() || !matches!(action, Action::Undismiss),
        "name the payment: each dismissal was somebody's decision"
    );
    let Some(id) = &args.id else { return bulk(&action, &args, target, &operator, json).await };
    let mut chosen = find::one(pipeline, id, args.filters.provider.as_deref(), action.needs_a_hold()).await?;
    chosen.hold = args.hold.clone().or(chosen.hold);
    let key = &chosen.key;
    if matches!(action, Action::Erase) {
        confirm(&format!("Erase the raw bodies and details of {key}? This cannot be undone."), args.yes)?;
    }
    let (said, value) = action.apply(pipeline, &chosen, &operator).await.with_context(|| key.to_string())?;
    if json { print_json(&value) } else { say(clean(&format!("{key} {said}."))) }
}

async fn bulk(action: &Action, args: &Args, target: &Target, operator: &Operator, json: bool) -> Result<()> {
    let mut filter = args.filters.filter();
    filter.held |= action.needs_a_hold();
    let search = match action {
        // A shop that was restored from a backup has forgotten them too.
        Action::RedeliverAll => Search::TableWithSubscriptions,
        Action::Redeliver(_) | Action::Erase => Search::Table,
        // A payment that keeps changing is being worked on already.
        _ => Search::Index,
    };
    // The list is fixed first, since acting on a payment moves it in the index.
    let payments = find::all(&target.pipeline, &filter, search).await?;
    if !payments.is_empty() {
        confirm(&format!("{} {} on {}?", action.verb(), counted(payments.len(), "payment"), target.name()), args.yes)?;
    }
    let bar = progress(Some(payments.len() as u64), action.verb());
    let apply = async |chosen: &Chosen| (chosen.key.clone(), action.apply(&target.pipeline, chosen, operator).await);
    let mut outcomes = stream::iter(&payments).map(apply).buffer_unordered(AT_ONCE);
    let (mut done, mut skipped, mut failed) = (0, Vec::new(), Vec::new());
    while let Some((key, outcome)) = outcomes.next().await {
        bar.inc(1);
        let Err(error) = outcome.map(|_| done += 1) else { continue };
        bar.suspend(|| eprintln!("{}", clean(&format!("{key}: {error:#}"))));
        let does_not_apply = matches!(error.downcast_ref(), Some(Error::Conflict(_) | Error::NotFound(_)));
        let entry = json!({ "provider": key.provider, "payment_id": key.payment_id, "why": format!("{error:#}") });
        if does_not_apply { &mut skipped } else { &mut failed }.push(entry);
    }
    bar.finish_and_clear();
    if json {
        print_json(&json!({ "matched": payments.len(), "done": done, "skipped": skipped, "failed": failed }))?;
    } else {
        say(format!("{} matched: {done} done, {} skipped, {} failed.", payments.len(), skipped.len(), failed.len()))?;
    }
    ensure!(failed.is_empty(), "{} could not be done: run the command again", failed.len());
    Ok(())
}
