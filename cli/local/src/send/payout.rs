//! `paylatch send --payout`: the sandbox's provider sends its balance to the bank.

use anyhow::{Context, Result};
use paylatch_core::{Amount, Currency};
use paylatch_sandbox::Provider;
use serde_json::json;

use crate::account::provider_name;
use crate::local::Remote;
use crate::output::{money, print_json, say};

/// Prints what the bank would show.
pub(super) async fn run(account: &str, sandbox: &Remote<'_>, json: bool) -> Result<()> {
    let provider = Provider::WITH_BALANCE.into_iter().find(|it| it.name() == provider_name(account));
    let others = Provider::WITH_BALANCE.map(Provider::name).join(", ");
    let provider =
        provider.with_context(|| format!("the sandbox has no balance for {account}. It has for: {others}"))?;

    let (mut lines, mut credits) = (Vec::new(), Vec::new());
    for payout in sandbox.pay_out(provider).await? {
        let amount = Amount::from_minor_units(payout.cents, provider.decimals(&payout.currency))?;
        let (currency, reference) = (payout.currency.parse::<Currency>()?, payout.bank_reference());
        let sum = money(Some(amount), Some(&currency));
        lines.push(format!("The bank receives {sum} from {account}, with the reference {reference}."));
        let amount = amount.in_currency(Some(&currency)).to_string();
        credits.push(json!({ "amount": amount, "currency": currency, "bank_reference": reference }));
    }
    if json {
        print_json(&json!({ "provider": account, "payouts": credits }))
    } else if lines.is_empty() {
        say(format!("{account} has no money to pay out."))
    } else {
        say(lines.join("\n"))
    }
}
