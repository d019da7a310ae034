//! How much of a payment has gone back. Providers seldom say whether their total counts a refund that is still under
//! way, so single refunds are preferred to it wherever they can be read.

use paylatch_core::{Amount, Currency, Known, LookupError, Observation, Operation, Refunded};

use super::Supplement;
use super::client::Calls;
use super::disputes::Disputed;
use super::format::{Description, Node, RefundFormat, RefundStatus, Scope};
use super::records::{self, Records, Wanted};
use super::safety::Proof;
use crate::json::Flaw;

pub(super) struct Inquiry<'a> {
    pub(super) description: &'a Description,
    pub(super) format: &'a RefundFormat,
    pub(super) payment: Scope<'a>,
    pub(super) currency: &'a Currency,
    pub(super) known: Known<'a>,
    pub(super) supplement: Option<&'static dyn Supplement>,
}

#[derive(Default)]
struct Sums {
    done: Amount,
    pending: Amount,
    failed: Amount,
}

impl Inquiry<'_> {
    pub(super) async fn fetch(&self, calls: Calls<'_>) -> Result<Records, LookupError> {
        let stated = self.stated_total()?;
        match self.records(calls, stated).await {
            // A key that may not list refunds still shows their total, which will do for one that a webhook calls done.
            Err(LookupError::Denied(_) | LookupError::NoRight(_))
                if stated.is_some() && self.known.awaits_refund_figure =>
            {
                Ok(Records::default())
            }
            records => records,
        }
    }

    fn stated_total(&self) -> Result<Option<Amount>, Flaw> {
        self.description.amount(&self.format.total, self.payment, self.currency)
    }

    pub(super) fn describe(
        &self,
        seen: &mut Observation,
        records: &Records,
        disputed: &Disputed,
    ) -> Result<(), LookupError> {
        let (format, stated) = (self.format, self.stated_total()?);
        let paid = seen.captured.or(seen.amount).unwrap_or_default();
        // Providers leave the total out until there is a refund.
        let total = (!format.total.is_empty()).then_some(stated.unwrap_or_default());
        let sums = if records.is_whole { self.sum(seen, &records.rows)? } else { Sums::default() };
        // One page may still count a refund that has failed, and the next the one that took its place.
        if sums.done > paid && stated.is_some_and(|stated| sums.done > stated) {
            return Err(LookupError::Failed("its refunds come to more than it shows".to_owned(), None));
        }
        let mut refunded = match records.rows.as_slice() {
            [] => total.or(records.is_whole.then_some(Amount::ZERO)),
            _ if records.is_whole => Some(sums.done),
            _ => total,
        };
        if let Some(Refunded::Total(found_otherwise)) = seen.refunded {
            refunded = refunded.max(Some(found_otherwise));
        }
        if format.whole_when.holds(self.payment) {
            // A payment can have that status from the moment that its last refund is asked for, and lag behind
            // its failure.
            refunded = refunded.max(Some(paid.saturating_sub(sums.pending).saturating_sub(sums.failed)));
        }
        let has_no_figure = refunded.is_none_or(|it| it.is_zero()) && disputed.gone().is_zero();
        if self.description.disputes.as_ref().is_some_and(|disputes| disputes.shows_as_refund) {
            refunded = refunded.map(|shown| self.without_disputed(shown, paid, seen, disputed)).transpose()?;
        }
        if has_no_figure && seen.refunded == Some(Refunded::UnstatedPart) {
            return Ok(());
        }
        seen.refunded = refunded.map(Refunded::Total);
        // A tip or the buyer's fee can go back too, and some providers let a merchant add the postage of a return.
        seen.refundable = refunded.filter(|refunded| *refunded > paid);
        if has_no_figure && format.unstated_when.holds(self.payment) {
            // The figure would then be a webhook's.
            if self.description.proof() < Proof::Sender {
                return Err(LookupError::Unreadable("the provider shows a refund, and not its amount".to_owned()));
            }
            seen.refunded = Some(Refunded::Unstated);
        }
        Ok(())
    }

    /// The part of what the provider shows as refunded that is no dispute's money.
    fn without_disputed(
        &self,
        shown: Amount,
        paid: Amount,
        seen: &Observation,
        disputed: &Disputed,
    ) -> Result<Amount, LookupError> {
        let earlier = seen.refund_times.iter().filter(|(at, _)| Some(*at) < disputed.since);
        let before_any_dispute: Amount = earlier.map(|(_, amount)| *amount).sum();
        let left = shown.saturating_sub(disputed.gone());
        // Money that a won dispute has given back may still show. So that much is a refund only if a webhook says so.
        let announced = left.min(self.known.refunded);
        let refunded = left.saturating_sub(disputed.won).max(announced).max(before_any_dispute);

        // A reversal that showed before its dispute did has been told as a refund.
        let told = self.known.told_refunded;
        let was_told_too_much = refunded < told && told <= shown;
        let is_more_than_went = told.saturating_add(disputed.lost) > paid.max(shown);
        if !disputed.lost.is_zero() && !told.is_zero() && (was_told_too_much || is_more_than_went) {
            let doubt = "a dispute is lost, and the shop may have been told of its money as a refund already";
            return Err(LookupError::Unreadable(doubt.to_owned()));
        }
        Ok(refunded)
    }

    async fn records(&self, calls: Calls<'_>, total: Option<Amount>) -> Result<Records, LookupError> {
        let RefundFormat { list, each, id, only, .. } = self.format;
        let takes_a_call = each.is_some() || list.as_ref().is_some_and(|list| list.path.is_some());
        let has_none = total.is_some_and(|total| total.is_zero())
            && self.known.refunded.is_zero()
            && !self.format.whole_when.holds(self.payment);
        if (takes_a_call && has_none) || (list.is_none() && each.is_none()) {
            return Ok(Records::default());
        }
        let wanted = Wanted { what: "its refunds", list: list.as_ref(), each: each.as_ref(), id, only, known_ids: &[] };
        records::gather(calls, &wanted, self.payment).await
    }

    fn sum(&self, seen: &mut Observation, rows: &[Node]) -> Result<Sums, Flaw> {
        let format = self.format;
        let mut sums = Sums::default();
        for row in rows.iter().map(|row| self.payment.at(row)) {
            let amount = self.description.amount(&format.amount, row, self.currency)?;
            let amount = amount.ok_or_else(|| format.amount.missing())?;
            let made_at = self.description.time(&format.made_at, row);
            let status = match format.status.of("refund status", row) {
                // The shop has shipped already, so only this refund has to wait for an operator.
                Err(flaw) if self.known.is_told_as_paid => {
                    seen.unknown_part = Some(format!("in the lookup, {}", flaw.text()));
                    RefundStatus::Pending
                }
                status => status?,
            };
            match status {
                RefundStatus::Pending => sums.pending = sums.pending.saturating_add(amount),
                RefundStatus::Done => {
                    sums.done = sums.done.saturating_add(amount);
                    seen.refund_times.extend(made_at.map(|at| (at, amount)));
                    seen.fees.extend(self.supplement.iter().flat_map(|it| it.fees_of_refund(row.here)));
                }
                RefundStatus::Failed => {
                    sums.failed = sums.failed.saturating_add(amount);
                    seen.failed_refunds
                        .extend(format.id.text(row).map(|id| Operation::refund(id, amount).made_at(made_at).failed()));
                }
            }
        }
        Ok(sums)
    }
}
