//! A period's records from Adyen's daily reports, where the settings have a user who may download them.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use paylatch_core::Timestamp;
use paylatch_core::ports::Host;
use paylatch_providers::Adyen;
use paylatch_runtime::SystemHost;

use super::file::Statements;
use crate::period::Period;
use crate::statement::Reader;
use crate::statement::api::Api;
use crate::target::Target;

const DAY_MILLIS: u64 = 86_400_000;
/// A report's day is in the account's zone, and no zone is further from UTC.
const OFFSET_MAX: Duration = Duration::from_secs(14 * 3600);

/// `None`: the account has no reports to download.
pub(super) async fn download(account: &str, period: &Period, target: &Target) -> Result<Option<Statements>> {
    let audit = target.pipeline.audit(account).await?;
    if audit.report().is_none() || !audit.can_list() {
        return Ok(None);
    }
    let range = period.range()?;
    let (first, last) = (range.start, range.end.min(SystemHost.now()) - Duration::from_millis(1));
    let own_dates = period.local(first)?.date().to_string()..=period.local(last)?.date().to_string();

    let api = Api::of(account, &Reader::of(target)).await?;
    let mut statements = Statements::new(account.to_owned())?;
    for number in (first - OFFSET_MAX).millis() / DAY_MILLIS..=(last + OFFSET_MAX).millis() / DAY_MILLIS {
        let day = Timestamp::from_millis(number * DAY_MILLIS);
        let date: String = day.to_string().chars().take(10).collect();
        match api.bytes(&Adyen::report_path(day)).await? {
            Some(body) => statements.add_download(&body, &audit).with_context(|| format!("the report of {date}"))?,
            None if own_dates.contains(&date) => {
                bail!("the report of {date} is not ready, or was not generated: leave that day out, or pass --file")
            }
            None => {
                eprintln!("warning: {account} has no report of {date}. That matters unless --tz is the account's zone")
            }
        }
    }
    Ok(Some(statements))
}
