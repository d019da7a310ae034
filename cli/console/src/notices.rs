//! Doing what a form asks once, and saying so once.
//!
//! Every form that is shown carries a ticket of its own. A double click sends the same ticket twice, and the second
//! request then gets the first one's answer.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use http::StatusCode;
use maud::{Markup, html};
use paylatch_core::ports::Host;
use paylatch_core::{DeliveryState, EffectType, MemoryStore, Memos, PaymentView, Timestamp};
use paylatch_runtime::SystemHost;
use serde::{Deserialize, Serialize};

use super::frame::Failure;
use super::parts::now;

const TICKET_LIFE: Duration = Duration::from_secs(86_400);
/// After this long, whoever ran a ticket's action is taken to have died.
const RUNNING_TIME_MAX: Duration = Duration::from_secs(300);
const BETWEEN_READS: Duration = Duration::from_millis(100);
/// An action's work is done within a second or two. After this long, its page stops reloading itself.
const FOLLOWED_SECONDS: u64 = 20;

/// What an action did.
#[derive(Serialize, Deserialize)]
pub(crate) enum Outcome {
    Retried,
    /// There was nothing to send but what an operator had given up on.
    RetriedInVain,
    Released,
    /// With the effects that are sent all the same.
    Dismissed(Vec<EffectType>),
    Undismissed,
    Synced,
    Unconfirmed,
    Skipped,
    Redelivered,
    /// Of an action on many payments.
    Tally {
        text: String,
        problems: Vec<String>,
    },
}

impl Outcome {
    /// `payment` is as the retry left it.
    pub(crate) fn of_retry(payment: &PaymentView) -> Self {
        let has = |state: DeliveryState| payment.effects.iter().any(|view| view.state == state);
        let is_given_up = payment.is_dismissed || has(DeliveryState::Dismissed);
        if is_given_up && !has(DeliveryState::Pending) { Self::RetriedInVain } else { Self::Retried }
    }

    /// `payment` is as the dismissal left it.
    pub(crate) fn of_dismissal(payment: &PaymentView) -> Self {
        let unsent = payment.effects.iter().filter(|view| view.state == DeliveryState::Pending);
        Self::Dismissed(unsent.map(|view| view.effect.effect_type).collect())
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Notice {
    outcome: Outcome,
    at: Timestamp,
}

/// What has become of a ticket that was sent.
#[derive(Serialize, Deserialize)]
enum Ticket {
    Running,
    Unseen(Notice),
    Seen(Notice),
}

pub(crate) struct Notices(Memos, Server);

enum Server {
    /// A second click makes the browser drop the first request, which must not cut its action short.
    Loopback,
    /// Work that outlived its answer would be frozen, and go on during somebody else's request.
    Function,
}

pub(crate) fn new_ticket() -> String {
    format!("{:016x}", SystemHost.random())
}

fn memo(ticket: &str) -> String {
    format!("ticket {ticket}")
}

impl Notices {
    pub(crate) fn new(memos: Memos) -> Self {
        Self(memos, Server::Function)
    }

    pub(crate) fn in_memory() -> Self {
        Self(Memos::new(Arc::new(MemoryStore::default()), Arc::new(SystemHost)), Server::Loopback)
    }

    /// Runs the action, unless this ticket's has succeeded or is running. One that failed can be sent again, as after
    /// credentials have expired.
    ///
    /// The action is boxed because it is over 100 KB, and copies of it would fill a worker thread's stack.
    pub(crate) async fn once(
        &self,
        ticket: &str,
        action: BoxFuture<'static, Result<Outcome, Failure>>,
    ) -> Result<(), Failure> {
        let work = run_once(self.0.clone(), memo(ticket), action);
        let broken = |_| Failure::new(StatusCode::SERVICE_UNAVAILABLE, "the action broke off");
        match self.1 {
            Server::Loopback => tokio::spawn(work).await.map_err(broken)?,
            Server::Function => work.await,
        }
    }

    /// What the ticket's action did, unless a page has shown that for good.
    pub(crate) async fn unseen(&self, ticket: &str) -> Option<Notice> {
        if ticket.is_empty() {
            return None;
        }
        let Ok(Some(Ticket::Unseen(notice))) = self.0.get(&memo(ticket)).await else { return None };
        Some(notice)
    }

    pub(crate) async fn mark_seen(&self, ticket: &str) {
        if let Some(notice) = self.unseen(ticket).await {
            // If this fails, a reload only shows the notice again.
            self.0.set(&memo(ticket), &Ticket::Seen(notice), TICKET_LIFE).await.ok();
        }
    }
}

async fn run_once(
    memos: Memos,
    name: String,
    action: BoxFuture<'static, Result<Outcome, Failure>>,
) -> Result<(), Failure> {
    let notice = loop {
        if memos.add(&name, &Ticket::Running, RUNNING_TIME_MAX).await? {
            match action.await {
                Ok(outcome) => break Notice { outcome, at: now() },
                Err(failure) => {
                    memos.remove(&name).await.ok();
                    return Err(failure);
                }
            }
        }
        match memos.get(&name).await? {
            Some(Ticket::Unseen(notice) | Ticket::Seen(notice)) => break notice,
            Some(Ticket::Running) | None => tokio::time::sleep(BETWEEN_READS).await,
        }
    };
    // The action is done, so a notice that cannot be stored must not make it look as if it had failed.
    memos.set(&name, &Ticket::Unseen(notice), TICKET_LIFE).await.ok();
    Ok(())
}

impl Notice {
    pub(crate) fn is_fresh(&self) -> bool {
        now().since(self.at).as_secs() < FOLLOWED_SECONDS
    }

    /// `payment` is as it stands now, which may be some steps after the action.
    pub(crate) fn render(&self, payment: Option<&PaymentView>) -> Markup {
        let is_releasing = payment.is_some_and(|it| it.is_releasing);
        let is_held = payment.is_some_and(|it| it.hold.is_some());
        let is_owed = payment.is_some_and(|it| it.is_untaken && it.refunded_total.is_zero());
        let (tone, text) = match &self.outcome {
            Outcome::Retried => ("good", "Retry recorded. The timeline shows what came of it."),
            Outcome::RetriedInVain => {
                ("warn", "Retry sends nothing that was skipped or dismissed. Only Redeliver or Take back does.")
            }
            Outcome::Released if is_releasing => ("info", "Release recorded. Waiting for the provider's answer."),
            Outcome::Released if is_held => ("warn", "Release recorded, but the payment is still held. See why below."),
            Outcome::Released => ("good", "Release recorded, and the hold has lifted."),
            Outcome::Dismissed(_) if is_owed => ("good", "The hold was dismissed. The buyer has not been refunded."),
            Outcome::Dismissed(_) => ("good", "The hold was dismissed."),
            Outcome::Undismissed => ("good", "The dismissal was taken back. The timeline shows what came of it."),
            Outcome::Synced => ("good", "The provider answered, and the payment is up to date."),
            Outcome::Unconfirmed => ("warn", "Nothing was confirmed: the provider did not answer, or cannot be asked."),
            Outcome::Skipped => ("good", "The effect was skipped. Later ones can now be sent."),
            Outcome::Redelivered => ("good", "Redelivery recorded. The list of effects shows what came of it."),
            Outcome::Tally { text, problems } => (if problems.is_empty() { "good" } else { "warn" }, text.as_str()),
        };
        html! {
            div class={ "notice outcome " (tone) } role="status" {
                p { (text) }
                @if let Outcome::Dismissed(unsent) = &self.outcome {
                    @for effect_type in unsent { p { "The shop is still sent " code { (effect_type.code()) } "." } }
                }
                @if let Outcome::Tally { problems, .. } = &self.outcome {
                    @for problem in problems { p { (problem) } }
                }
            }
        }
    }
}
