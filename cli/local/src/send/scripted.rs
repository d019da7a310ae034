//! A step of a payment at a provider that the sandbox imitates from a script of examples.

use anyhow::{Result, ensure};
use fastrand::Rng;
use paylatch_core::Amount;
use paylatch_core::ports::Host;
use paylatch_runtime::SystemHost;
use paylatch_sandbox::{Script, ScriptedPayment};

use super::{Args, Step, minor_units};
use crate::local::Booked;
use crate::output::money;

pub(super) fn step(script: &'static Script, event: &str, args: &Args, known: Option<ScriptedPayment>) -> Result<Step> {
    ensure!(args.flow.is_none() && args.subscription.is_none(), "{} has only the flow plain", script.name());
    let mut payment = described(script, args, known.clone().unwrap_or_else(|| script.new_payment(&mut Rng::new())))?;
    ensure!(
        known.is_none_or(|known| known == payment),
        "that payment exists with another reference, amount or currency"
    );
    let decimals = script.decimals(&payment.currency);
    if let Some(refund) = args.refund {
        let refund = minor_units(refund, decimals, &payment.currency)?;
        ensure!((1..payment.minor).contains(&refund), "--refund has to be a part of the payment's amount");
        ensure!(
            payment.refund_minor.is_none_or(|earlier| earlier == refund),
            "that payment has another refund already"
        );
        payment.refund_minor = Some(refund);
    }
    let now = SystemHost.now().millis();
    let then = script.reach(&mut payment, event, now)?;
    let amount = Amount::from_minor_units(payment.minor, decimals)?;
    Ok(Step {
        reference: payment.reference.clone(),
        amount,
        currency: payment.currency.clone(),
        summary: format!(
            "{}, reference {}",
            money(Some(amount), payment.currency.parse().ok().as_ref()),
            payment.reference
        ),
        payment: Booked::Scripted(payment),
        deliver: Box::new(move |secret, section| Ok(script.request(&then, secret, section, now)?)),
    })
}

fn described(script: &Script, args: &Args, mut payment: ScriptedPayment) -> Result<ScriptedPayment> {
    payment.id = args.id.clone().unwrap_or(payment.id);
    payment.reference = args.reference.clone().unwrap_or(payment.reference);
    if script.id_is_reference() {
        let is_one_value = args.id.is_none() || args.reference.is_none() || args.id == args.reference;
        ensure!(is_one_value, "at {}, a payment's id is its reference: give one", script.name());
        payment.id = args.reference.clone().unwrap_or(payment.id);
        payment.reference.clone_from(&payment.id);
    }
    payment.currency = args.currency.as_ref().map_or(payment.currency, ToString::to_string);
    if let Some(amount) = args.amount {
        payment.minor = minor_units(amount, script.decimals(&payment.currency), &payment.currency)?;
    }
    Ok(payment)
}
