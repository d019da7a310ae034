//! A step of a payment at a provider that the sandbox imitates in code.

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use paylatch_core::ports::Host;
use paylatch_core::{Amount, Currency};
use paylatch_runtime::SystemHost;
use paylatch_sandbox::{Kind, Named, Payment, Provider};

use super::{Args, Step, minor_units};
use crate::account::provider_name;
use crate::local::Booked;
use crate::output::money;

pub(super) fn step(event: &str, args: &Args, known: Option<Payment>) -> Result<Step> {
    let provider = Provider::named(provider_name(&args.provider)).context("the sandbox has no such provider")?;
    let named = provider.events().iter().find(|named| named.name == event).context("it has no such event")?;
    let mut payment = described(args, known, new_payment(provider, args, named, &mut Rng::new())?)?;
    let refund = args.refund.map(|amount| cents(amount, &payment)).transpose()?;
    let now = SystemHost.now().millis();
    let event = payment.reach(event, refund, now)?;
    let amount = Amount::from_minor_units(payment.cents, provider.decimals(&payment.currency))?;
    Ok(Step {
        reference: payment.reference.clone(),
        amount,
        currency: payment.currency.clone(),
        summary: summary(&payment, amount),
        payment: Booked::Imitated(payment),
        deliver: Box::new(move |secret, _| Ok(event.request(secret, now, &mut Rng::new())?)),
    })
}

fn cents(amount: Amount, payment: &Payment) -> Result<u64> {
    minor_units(amount, payment.provider.decimals(&payment.currency), &payment.currency)
}

fn summary(payment: &Payment, amount: Amount) -> String {
    let reference = &payment.reference;
    let amount = money(Some(amount), payment.currency.parse().ok().as_ref());
    match (&payment.subscription, payment.twin_id()) {
        _ if payment.is_subscription() => format!("reference {reference}"),
        (Some(subscription), _) => format!("{amount}, subscription {subscription}"),
        (_, Some(order)) => format!("{amount}, reference {reference}, order {order}"),
        _ => format!("{amount}, reference {reference}"),
    }
}

fn new_payment(provider: Provider, args: &Args, named: &Named, rng: &mut Rng) -> Result<Payment> {
    let flows = || provider.flows().iter().map(|flow| flow.name()).collect::<Vec<_>>().join(", ");
    let mut payment = match args.flow {
        None => Payment::for_event(provider, named, rng),
        Some(_) if named.kind != Kind::Payment => bail!("{} is not about a payment, so it takes no --flow", named.name),
        Some(flow) => Payment::in_flow(provider, flow, rng)
            .with_context(|| format!("{provider} has no flow {}. It has: {}", flow.name(), flows()))?,
    };
    if args.subscription.is_some() {
        ensure!(payment.subscription.is_some(), "--subscription needs --flow first-cycle or --flow renewal");
        payment.subscription.clone_from(&args.subscription);
    }
    Ok(payment)
}

fn described(args: &Args, known: Option<Payment>, mut new: Payment) -> Result<Payment> {
    if let Some(known) = &known {
        let is_same_flow = args.flow.is_none_or(|flow| flow == known.flow());
        let is_same_subscription = args.subscription.is_none() || args.subscription == known.subscription;
        ensure!(is_same_flow && is_same_subscription, "that payment exists with another flow or subscription");
    }
    let mut payment = known.clone().unwrap_or_else(|| {
        new.id = args.id.clone().unwrap_or(new.id);
        new
    });
    // Inyo has one value for both.
    if payment.provider == Provider::Inyo {
        ensure!(
            args.id.is_none() || args.reference.is_none() || args.id == args.reference,
            "Inyo's id is its reference: give one"
        );
        payment.id = args.reference.clone().unwrap_or(payment.id);
        payment.reference.clone_from(&payment.id);
    }
    payment.reference = args.reference.clone().unwrap_or(payment.reference);
    payment.currency = args.currency.as_ref().map_or(payment.currency, Currency::to_string);
    payment.cents = args.amount.map_or(Ok(payment.cents), |amount| cents(amount, &payment))?;
    let is_unchanged = |known: Payment| {
        (known.reference, known.cents, known.currency)
            == (payment.reference.clone(), payment.cents, payment.currency.clone())
    };
    ensure!(known.is_none_or(is_unchanged), "that payment exists with another reference, amount or currency");
    Ok(payment)
}
