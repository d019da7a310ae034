//! What one of a described provider's disputes says.

use paylatch_core::{Amount, Currency, Dispute, DisputeStage, Notice, NoticeKind, Observation, Timestamp};

use super::format::{Description, DisputeFormat, DisputeStatus, Scope};
use crate::json::Flaw;

/// The money that one dispute is about.
pub(super) struct Stake {
    stage: DisputeStage,
    amount: Amount,
    opened_at: Option<Timestamp>,
}

/// The money that a payment's disputes are about, by how they stand.
#[derive(Default)]
pub(super) struct Disputed {
    pub(super) open: Amount,
    pub(super) lost: Amount,
    pub(super) won: Amount,
    /// When the first was opened, if the provider says.
    pub(super) since: Option<Timestamp>,
}

impl Disputed {
    /// What disputes have taken, or are holding.
    pub(super) fn gone(&self) -> Amount {
        self.open.saturating_add(self.lost)
    }

    pub(super) fn add(&mut self, stake: Stake) {
        let sum = match stake.stage {
            DisputeStage::Open => &mut self.open,
            DisputeStage::Won => &mut self.won,
            _ => &mut self.lost,
        };
        *sum = sum.saturating_add(stake.amount);
        self.since = self.since.into_iter().chain(stake.opened_at).min();
    }
}

/// Adds it to what is seen of its payment. An inquiry has no money at stake.
pub(super) fn take_in(
    seen: &mut Observation,
    description: &Description,
    format: &DisputeFormat,
    row: Scope<'_>,
) -> Result<Option<Stake>, Flaw> {
    let id = format.id.owned(row).unwrap_or_default();
    let cause = format.cause.owned(row);
    let respond_by = description.time(&format.respond_by, row);
    // A sum in another currency says nothing of how much of this payment is meant, so all of it is taken to be.
    let own_currency: Option<Currency> = format.currency.optional(row)?;
    let currency = seen.currency.as_ref().filter(|paid_in| own_currency.as_ref().is_none_or(|own| own == *paid_in));
    let amount = currency.map(|currency| description.amount(&format.amount, row, currency)).transpose()?.flatten();
    let amount = amount.filter(|amount| !amount.is_zero());
    if format.each.is_some() && !id.is_empty() {
        seen.dispute_ids.push(id.clone());
    }
    let stake = |stage| Stake {
        stage,
        amount: amount.or(seen.captured).or(seen.amount).unwrap_or_default(),
        opened_at: description.time(&format.made_at, row),
    };
    let status = match format.status.of("dispute status", row) {
        Ok(status) => status,
        // Its money may show as a refund, so it counts as held by the dispute until that can be read.
        Err(flaw) => {
            let stake = stake(DisputeStage::Open);
            seen.unknown_part = Some(format!("in the lookup, {}", flaw.text()));
            return Ok(Some(stake));
        }
    };
    let stage = match status {
        DisputeStatus::Closed => return Ok(None),
        DisputeStatus::Warning => {
            let mut warning = Notice::new(NoticeKind::Warning, id, cause);
            warning.amount = amount;
            warning.respond_by = respond_by;
            seen.notices.push(warning);
            return Ok(None);
        }
        DisputeStatus::Replaced => DisputeStage::Replaced,
        DisputeStatus::Open => DisputeStage::Open,
        DisputeStatus::Won => DisputeStage::Won,
        DisputeStatus::Lost => DisputeStage::Lost,
    };
    let stake = stake(stage);
    let mut dispute = Dispute::new(id, stage, amount);
    dispute.cause = cause;
    dispute.respond_by = respond_by.filter(|_| stage == DisputeStage::Open);
    seen.disputes.push(dispute);
    Ok(Some(stake).filter(|_| stage != DisputeStage::Replaced))
}
