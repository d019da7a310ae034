//! The real receiver and consumer, with saved replies in the place of the provider's API.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use paylatch_core::ports::{DeliveryError, Effects, Host, Http, HttpError, Receipt, Sections, Unavailable};
use paylatch_core::{Effect, Filter, Incoming, PaymentKey, PaymentView, Pipeline, Receiver, Step, UNKNOWN_TYPE};
use paylatch_providers::{Described, Explainer, Finding};
use serde::Serialize;

use super::print_findings;
use crate::in_memory::{Clock, Messages};
use crate::output::{clean, money, print_table, say};
use crate::{in_memory, settings_file, story};

pub(super) const ACCOUNT: &str = "custom-check";
const LABEL: &str = "check";
const INVOCATION: Duration = Duration::from_secs(30);
const DAY: Duration = Duration::from_secs(86_400);
const DAYS_WAITED: usize = 6;

#[derive(Default, Serialize)]
pub(super) struct Trial {
    /// Each path that was called, and the file that answered.
    calls: Vec<(String, Option<String>)>,
    reply: Vec<Finding>,
    refunds_and_disputes: Vec<Finding>,
    /// The files that no call asked for.
    unused: Vec<String>,
    payments: Vec<PaymentView>,
    /// Why the description does not work on what was given.
    pub(super) fault: Option<String>,
}

/// One stack, which remembers its payments from step to step.
pub(super) struct Bench {
    receiver: Receiver,
    pipeline: Pipeline,
    queue: Arc<Messages>,
    api: Arc<SavedApi>,
    clock: Arc<Clock>,
}

impl Bench {
    pub(super) fn new(sections: settings_file::Sections) -> Self {
        let (api, clock) = (Arc::new(SavedApi::default()), Arc::new(Clock::default()));
        let (ports, queue) = in_memory::ports(Arc::new(Fixed(sections)), clock.clone());
        let pipeline = Pipeline::new(ports.clone(), api.clone(), paylatch_providers::ALL);
        Self { receiver: Receiver::new(ports, &Described::CUSTOM), pipeline, queue, api, clock }
    }

    async fn consume(&self) {
        let messages = self.queue.take();
        let bodies: Vec<_> = messages.iter().map(|message| message.body.as_str()).collect();
        self.pipeline.consume(&bodies, &AnyShop, self.clock.now() + INVOCATION).await;
    }

    /// Lets the retries run out, with the API giving the same replies. Only then is a claim that they never bear out held.
    async fn wait_out(&self) -> Result<()> {
        for _ in 0..DAYS_WAITED {
            self.clock.skip(DAY);
            self.pipeline.sweep(&[], self.clock.now() + INVOCATION).await?;
            self.consume().await;
        }
        Ok(())
    }

    pub(super) async fn run(
        &self,
        explainer: &Explainer,
        webhook: Option<&Incoming>,
        replies: Vec<(String, Vec<u8>)>,
    ) -> Result<Trial> {
        // An event that does not name its payment takes a call of its own first.
        let mut readings = replies.iter().map(|(_, body)| explainer.reply(body));
        let first = readings.clone().next().unwrap_or_default();
        let (reply, id) = readings.find(|(_, id)| id.is_some()).unwrap_or(first);
        let mut trial = Trial { reply, ..Trial::default() };
        let has_replies = !replies.is_empty();
        let own_reply = replies.iter().map(|(_, body)| body.clone()).find(|body| explainer.reply(body).1.is_some());

        let Self { pipeline, api, .. } = self;
        *api.calls() = Calls { unused: replies.into(), made: Vec::new() };
        match (webhook, id) {
            (Some(webhook), _) => {
                let answer = self.receiver.receive(Some(LABEL), &Method::POST, webhook).await;
                trial.fault = (answer.status != 200).then(|| refusal(answer.status, webhook, explainer));
            }
            (None, Some(id)) => {
                let key = PaymentKey::new(ACCOUNT, id);
                // A sync whose lookup fails keeps nothing, not even why.
                if pipeline.sync(&key).await.is_err() {
                    let probe = pipeline.probe(&key).await?;
                    trial.fault = probe.and_then(Result::err).map(|error| format!("the lookup fails: {error}"));
                }
            }
            (None, None) => trial.fault = has_replies.then(|| "no reply has the payment's id".to_owned()),
        }
        self.consume().await;
        if has_replies {
            self.wait_out().await?;
        }

        trial.payments = outcomes(pipeline).await?;
        let calls = api.calls();
        trial.calls = calls.made.iter().map(|(path, reply)| (path.clone(), reply.clone().map(|it| it.0))).collect();
        trial.unused = calls.unused.iter().map(|(file, _)| file.clone()).collect();
        let answered =
            calls.made.iter().filter_map(|(path, reply)| Some((path.as_str(), reply.as_ref()?.1.as_slice())));
        let answered: Vec<_> = answered.collect();
        trial.refunds_and_disputes = explainer.refunds_and_disputes(&own_reply.unwrap_or_default(), &answered);
        trial.fault = trial.fault.or_else(|| trial.payments.iter().find_map(|payment| fault_of(payment, has_replies)));
        Ok(trial)
    }
}

impl Trial {
    pub(super) fn print(&self) -> Result<()> {
        if let [(path, None)] = self.calls.as_slice() {
            let call = clean(path);
            return say(format!(
                "\nPaylatch would now call GET {call}. Give its reply with --reply, to see the effect."
            ));
        }
        if !self.calls.is_empty() {
            say("\nCalls")?;
            let answer = |file: &Option<String>| file.clone().unwrap_or("404, since no --reply is left".to_owned());
            print_table(["", ""], self.calls.iter().map(|(path, file)| [format!("  GET {path}"), answer(file)]))?;
        }
        for file in &self.unused {
            say(clean(&format!("  No call asked for {file}.")))?;
        }
        print_findings("The payment's reply", &self.reply)?;
        print_findings("Its disputes and refunds", &self.refunds_and_disputes)?;
        for payment in &self.payments {
            say("\nOutcome")?;
            for line in outcome_in_words(payment) {
                say(clean(&format!("  {line}")))?;
            }
        }
        Ok(())
    }
}

fn refusal(status: u16, webhook: &Incoming, explainer: &Explainer) -> String {
    let is_signed = explainer.authentication(webhook).iter().any(|finding| finding.key == "auth.signs");
    let hint = if is_signed && webhook.body.ends_with(b"\n") {
        ". The file ends with a line break: did the body?"
    } else {
        ""
    };
    format!("the receiver answers {status}{hint}")
}

async fn outcomes(pipeline: &Pipeline) -> Result<Vec<PaymentView>> {
    let mut filters = [Filter::default(), Filter::default(), Filter::default()];
    filters[1].held = true;
    filters[2].ignored = true;
    let mut payments = Vec::new();
    for filter in &filters {
        payments.extend(pipeline.list(filter, None, 100).await?.payments);
    }
    payments.sort_by(|one, other| one.key.cmp(&other.key));
    payments.dedup();
    Ok(payments)
}

fn last_lookup(payment: &PaymentView) -> Option<String> {
    story::of_payment(payment).into_iter().rfind(|entry| entry.step == Step::Lookup).map(|entry| entry.text)
}

fn fault_of(payment: &PaymentView, has_replies: bool) -> Option<String> {
    let failure = last_lookup(payment).filter(|text| has_replies && text.starts_with("failed: "));
    let hold = payment.hold.as_ref().map(|hold| format!("it is held as {}: {}", hold.reason, hold.detail));
    let is_unknown = payment.ignored.as_deref() == Some(UNKNOWN_TYPE);
    let unknown = is_unknown.then(|| "no rule has this type: follow it, or ignore it with a reason".to_owned());
    hold.or(unknown).or(failure.map(|text| format!("the lookup {text}")))
}

fn outcome_in_words(payment: &PaymentView) -> Vec<String> {
    if let Some(reason) = &payment.ignored {
        return vec![format!("It is stored, and ignored as {reason}.")];
    }
    let mut lines: Vec<_> = last_lookup(payment).map(|text| format!("Lookup: {text}")).into_iter().collect();
    for Effect { effect_type, data, .. } in payment.effects.iter().map(|view| &view.effect) {
        let order = data.reference.as_ref().map_or("no reference".to_owned(), |it| format!("reference {it}"));
        let amount = money(data.amount, data.currency.as_ref());
        lines.push(format!("Effect: {}, {order}", format!("{effect_type} {amount}").trim_end()));
    }
    if payment.effects.is_empty() {
        lines.push("No effect follows yet.".to_owned());
    }
    lines
}

struct Fixed(settings_file::Sections);

#[async_trait]
impl Sections for Fixed {
    async fn section(&self, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(self.0.get(name).map(|json| json.as_str().into()))
    }
}

struct AnyShop;

#[async_trait]
impl Effects for AnyShop {
    async fn deliver(&self, _: &Effect) -> Result<Receipt, DeliveryError> {
        Ok(Receipt::default())
    }
}

/// A file's name, and its bytes.
type Saved = (String, Vec<u8>);

#[derive(Default)]
struct SavedApi(Mutex<Calls>);

#[derive(Default)]
struct Calls {
    unused: VecDeque<Saved>,
    made: Vec<(String, Option<Saved>)>,
}

impl SavedApi {
    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Http for SavedApi {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        // The only POST is for an OAuth token.
        if request.method() == Method::POST {
            return Ok(Response::new(Bytes::from_static(br#"{"access_token":"saved"}"#)));
        }
        let path = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
        let mut calls = self.calls();
        if !calls.made.iter().any(|(made, _)| *made == path) {
            let reply = calls.unused.pop_front();
            calls.made.push((path.clone(), reply));
        }
        let reply = calls.made.iter().find(|(made, _)| *made == path).and_then(|(_, reply)| reply.clone());
        let mut response = Response::new(Bytes::new());
        match reply {
            Some((_, body)) => *response.body_mut() = body.into(),
            None => *response.status_mut() = StatusCode::NOT_FOUND,
        }
        Ok(response)
    }
}
