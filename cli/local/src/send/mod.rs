//! `paylatch send`: moves a sandbox payment to an event, and delivers that event's webhook.

mod imitated;
mod payout;
mod scripted;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fastrand::Rng;
use paylatch_core::ports::Host;
use paylatch_core::{Amount, Currency};
use paylatch_runtime::{Net, SystemHost};
use paylatch_sandbox::{Flow, Form, Provider, gateway_event};
use serde_json::{Value, json};

use crate::account::{self, provider_name, script_of};
use crate::local::{Booked, Remote, Running, WebhookSection, addressed_to, wrong_secret};
use crate::output::{clean, print_json, say};
use crate::target::Where;

#[derive(clap::Args)]
pub struct Args {
    /// A provider, or one of the accounts in `dev`'s --config
    #[arg(value_parser = account::parse)]
    provider: String,
    /// The event to send. Leave it out to list the events
    event: Option<String>,
    /// The payment's id. Give one that was sent before to go on with that payment [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// A new payment's order reference
    #[arg(long)]
    reference: Option<String>,
    /// A new payment's amount, like 10.50
    #[arg(long)]
    amount: Option<Amount>,
    /// A new payment's currency
    #[arg(long)]
    currency: Option<Currency>,
    /// How the buyer pays, for a new payment [default: plain, or the flow that the event needs]
    #[arg(long, value_parser = flow_parser())]
    flow: Option<Flow>,
    /// The subscription that a new payment pays, in the flows first-cycle and renewal [default: a new one]
    #[arg(long, value_name = "ID")]
    subscription: Option<String>,
    /// How much a refund's event gives back [default: all or half, as the event says]
    #[arg(long, value_name = "AMOUNT")]
    refund: Option<Amount>,
    /// Send it this many times. With 0 the payment changes at the provider, and the webhook is lost
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(..=1000))]
    times: u16,
    /// Sign it with the wrong secret
    #[arg(long)]
    forged: bool,
    /// Print it as a Lambda event in this payload format, and send nothing
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, default_missing_value = "2.0", value_parser = ["2.0", "1.0", "base64"])]
    lambda_event: Option<String>,
    /// Send no event, and have the provider pay its balance out to the bank
    #[arg(long, conflicts_with_all = ["event", "id", "reference", "amount", "currency", "flow", "subscription", "refund", "times", "forged", "lambda_event"])]
    payout: bool,
}

fn flow_parser() -> impl TypedValueParser<Value = Flow> {
    PossibleValuesParser::new(Flow::ALL.map(Flow::name))
        .try_map(|name| Flow::ALL.into_iter().find(|flow| flow.name() == name).ok_or("no such flow"))
}

/// Signs one delivery, with a secret and the account's `webhook` section.
type Deliver = Box<dyn Fn(&str, &Value) -> Result<http::Request<Vec<u8>>>>;

/// A payment that has come as far as the event.
struct Step {
    payment: Booked,
    reference: String,
    amount: Amount,
    currency: String,
    /// Only what its effects will carry.
    summary: String,
    deliver: Deliver,
}

pub async fn run(args: Args, place: &Where, json: bool) -> Result<()> {
    let account = args.provider.as_str();
    let net = Net::default();
    if args.payout {
        ensure!(place.stack.is_none(), "--payout works only on `paylatch dev`: Paylatch moves no real money");
        let running = Running::find(&place.dir, &net).await?;
        return payout::run(account, &Remote { net: &net, url: &running.url }, json).await;
    }
    let names = event_names(account)?;
    let Some(name) = &args.event else { return if json { print_json(&names) } else { say(names.join("\n")) } };
    let event = names.iter().find(|known| known.eq_ignore_ascii_case(name));
    let event = *event.with_context(|| format!("{account} has no event {name}. It has: {}", names.join(", ")))?;
    if place.stack.is_some() {
        bail!("`send` makes up payments, so it works only on `paylatch dev`. To try a stack, run `paylatch doctor`");
    }
    // An event can be printed with nothing running. If `dev` is, its lookup will know the payment.
    let running = match Running::find(&place.dir, &net).await {
        Err(_) if args.lambda_event.is_some() => None,
        running => Some(running?),
    };
    let sections = running.clone().unwrap_or_default().sections();
    ensure!(sections.has_account(account)?, "`dev` has no account {account}: give it a --config that has its sections");
    let sandbox = running.as_ref().map(|running| Remote { net: &net, url: &running.url });
    let known = match (&sandbox, &args.id) {
        (Some(sandbox), Some(id)) => sandbox.find(provider_name(account), id).await?,
        _ => None,
    };
    let step = match script_of(account) {
        Some(script) => scripted::step(script, event, &args, known.and_then(Booked::scripted))?,
        None => imitated::step(event, &args, known.and_then(Booked::imitated))?,
    };
    if let Some(sandbox) = sandbox.as_ref().filter(|_| !args.forged) {
        sandbox.store(&step.payment).await?;
    }
    let section = WebhookSection::of(&sections, account).await?;
    let secret = section.secret().with_context(|| format!("{account}.webhook has no secret to sign with"))?;
    let secret = if args.forged { wrong_secret(secret) } else { secret.to_owned() };
    let request = || (step.deliver)(&secret, &section.keys);
    let Some(sandbox) = sandbox.filter(|_| args.lambda_event.is_none()) else {
        let request = addressed_to(account, request()?)?;
        return print_json(&gateway_event(&request, SystemHost.now().millis(), form(&args), &mut Rng::new()));
    };
    if sections.own()?.contains_key(&format!("{account}.reconcile")) {
        eprintln!(
            "warning: your settings have {account}.reconcile, so the lookup goes there. Only the sandbox knows this payment."
        );
    }

    let mut statuses = Vec::new();
    for _ in 0..args.times {
        statuses.push(sandbox.post(account, request()?).await?.as_u16());
    }
    report(&step, account, event, &statuses, json)?;
    let expected = if args.forged { 401 } else { 200 };
    ensure!(!statuses.contains(&404), "`dev` has no account {account}: give it a --config that has its sections");
    ensure!(
        statuses.iter().all(|status| *status == expected),
        "the receiver did not answer {expected}: see what `dev` printed"
    );
    Ok(())
}

fn event_names(account: &str) -> Result<Vec<&'static str>> {
    match (script_of(account), Provider::named(provider_name(account))) {
        (Some(script), _) => Ok(script.events().iter().map(|event| event.name.as_str()).collect()),
        (None, Some(provider)) => Ok(provider.events().iter().map(|named| named.name).collect()),
        (None, None) => bail!("the sandbox cannot imitate your own provider. Try it with `paylatch provider check`"),
    }
}

fn form(args: &Args) -> Form {
    match args.lambda_event.as_deref() {
        Some("1.0") => Form::V1,
        Some("base64") => Form::V2Base64,
        _ => Form::V2,
    }
}

fn report(step: &Step, account: &str, event: &str, statuses: &[u16], json: bool) -> Result<()> {
    let (_, id) = step.payment.key();
    if json {
        return print_json(
            &json!({ "provider": account, "event": event, "payment_id": id, "reference": step.reference,
                                   "amount": step.amount, "currency": step.currency, "statuses": statuses }),
        );
    }
    let answers: Vec<_> = statuses.iter().map(|status| format!("HTTP {status}")).collect();
    let answers = if answers.is_empty() { "not delivered".to_owned() } else { answers.join(", ") };
    say(clean(&format!("{event} for {account} {id} ({}): {answers}", step.summary)))
}

/// The amount as a whole number, of which the last `decimals` digits are decimals.
fn minor_units(amount: Amount, decimals: u32, currency: &str) -> Result<u64> {
    ensure!(amount.decimals() <= decimals, "{amount} has more decimals than {currency} has here, which is {decimals}");
    let spelt = amount.to_string();
    let (whole, fraction) = spelt.split_once('.').unwrap_or((&spelt, ""));
    let width = decimals as usize;
    format!("{whole}{fraction:0<width$.width$}").parse().context("the amount is too large")
}
