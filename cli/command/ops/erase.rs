//! `paylatch erase --customer`.

use anyhow::{Result, ensure};

use super::Args;
use crate::output::{clean, confirm, counted, print_json, say};
use crate::target::Target;

pub(crate) async fn run(customer: &str, args: &Args, target: &Target, json: bool) -> Result<()> {
    let customer = customer.trim();
    ensure!(!customer.is_empty(), "--customer is empty");
    let accounts = match &args.filters.provider {
        Some(account) => vec![account.clone()],
        None => target.pipeline.accounts().await?,
    };
    confirm(
        &format!("Erase all that {} has of {customer}, now and later? This cannot be undone.", target.name()),
        args.yes,
    )?;
    let erasure = target.pipeline.erase_customer(&accounts, customer, &args.operator()).await?;
    if json {
        print_json(&erasure)?;
    } else {
        let (records, bodies) =
            (counted(erasure.erased.len(), "record"), counted(erasure.bodies_erased, "stored webhook"));
        say(clean(&format!(
            "Erased {records} and {bodies} of {customer}. Whatever comes about them later is erased too."
        )))?;
    }
    let busy: Vec<_> = erasure.busy.iter().map(ToString::to_string).collect();
    ensure!(
        busy.is_empty(),
        "these have a hold or unfinished work. Settle that, and run this again: {}",
        busy.join(", ")
    );
    Ok(())
}
