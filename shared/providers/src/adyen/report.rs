//! Adyen's Payment Accounting report, where a payment has one row for each stage.
//!
//! Its amounts are moves between registers. `Main Amount` is net of fees on some rows and in the settlement's currency on
//! others, so the columns in the payment's own currency are read.

use std::ops::RangeInclusive;
use std::time::Duration;

use paylatch_core::{
    Amount, Currency, Dispute, DisputeStage, Field, Observation, Operation, Report, ReportRow, Stage, Timestamp,
};

use super::items::{self, Items};

pub(super) const ID: &str = "Psp Reference";
const MODIFICATION: &str = "Modification Psp Reference";
const CAPTURED: &str = "Captured (PC)";
/// A capture can be delayed by a week, and is settled some days after that.
const SETTLEMENT_TIME_MAX: Duration = Duration::from_secs(14 * 86_400);

/// Record types that change no payment: steps before a decision, money sent to others, and the single instalments in
/// which a Brazilian payment or its refund is paid out. The buyer's whole amount has a row of its own.
const NO_PAYMENTS: &str = "received receivedincrementalauth refused error retried authorisedpending refundauthorised \
                           receivedpayout payoutauthorised refusedpayout sentforpayout paidout paidoutreversed \
                           payouterror payoutfailed \
                           openinstallment settledinstallment refundedinstallment suspendinstallment";

/// No zone is further from UTC.
const OFFSET_MAX: Duration = Duration::from_secs(14 * 3600);
/// The abbreviations that have one meaning.
const ZONES: [(&str, &str); 16] = [
    ("UTC", "+00:00"),
    ("GMT", "+00:00"),
    ("WET", "+00:00"),
    ("BST", "+01:00"),
    ("WEST", "+01:00"),
    ("CET", "+01:00"),
    ("CEST", "+02:00"),
    ("EET", "+02:00"),
    ("EEST", "+03:00"),
    ("AEST", "+10:00"),
    ("AEDT", "+11:00"),
    ("BRT", "-03:00"),
    ("EDT", "-04:00"),
    ("EST", "-05:00"),
    ("PDT", "-07:00"),
    ("PST", "-08:00"),
];

/// The reader of its rows, for a file that an operator gives and for one that is downloaded.
#[derive(Clone)]
pub(super) struct Accounting {
    pub(super) items: Items,
    /// The setting `ignore_events`, which may name record types that are unknown here.
    pub(super) ignored: Vec<String>,
}

/// What a `Record Type` means.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Record {
    Authorised,
    SentForSettle,
    Settled,
    CaptureFailed,
    SentForRefund,
    Refunded,
    RefundFailed,
    Ended(Stage),
    Dispute(DisputeStage),
}

impl Accounting {
    /// `None`: the row is about no money of a buyer's.
    pub(super) fn record(&self, row: &dyn ReportRow) -> Result<Option<Record>, String> {
        let name = row.text("Record Type").ok_or("Record Type is empty")?;
        Ok(Some(match name.to_ascii_lowercase().trim_end_matches("withinfo").trim_end_matches("externally") {
            "authorised" => Record::Authorised,
            "sentforsettle" => Record::SentForSettle,
            "settled" | "settledininstallments" => Record::Settled,
            "capturefailed" => Record::CaptureFailed,
            "sentforrefund" => Record::SentForRefund,
            "refunded" | "refundedininstallments" => Record::Refunded,
            "refundfailed" | "refundedreversed" => Record::RefundFailed,
            "cancelled" => Record::Ended(Stage::Cancelled),
            "expired" => Record::Ended(Stage::Expired),
            "chargeback" => Record::Dispute(DisputeStage::Lost),
            "chargebackreversed" => Record::Dispute(DisputeStage::Won),
            "secondchargeback" => Record::Dispute(DisputeStage::LostFinally),
            other if NO_PAYMENTS.split_whitespace().any(|known| known == other) => return Ok(None),
            _ if self.ignored.iter().any(|ignored| ignored.eq_ignore_ascii_case(name)) => return Ok(None),
            _ => {
                return Err(format!(
                    "the Record Type {name:?} is unknown: if it moves no money, add it to ignore_events"
                ));
            }
        }))
    }

    pub(super) fn is_manual(&self, row: &dyn ReportRow) -> bool {
        self.items.is_manual(row.text("Payment Method").unwrap_or_default())
    }
}

impl Report for Accounting {
    fn columns(&self) -> &'static [&'static str] {
        &[ID, "Record Type", "Payment Currency", CAPTURED]
    }

    fn read(&self, row: &dyn ReportRow) -> Result<Option<Observation>, String> {
        let Some(record) = self.record(row)? else { return Ok(None) };
        let is_manual = self.is_manual(row);
        let booked = booked(row)?;
        let mut seen = Observation::default();
        // A stage that shows twice, as sent and as done, has one reference and so counts once.
        match record {
            Record::Authorised => {
                let authorised = amount(row, "Authorised (PC)")?;
                // An authorisation of nothing only checks a card.
                if authorised.is_zero() {
                    return Ok(None);
                }
                seen.amount = Some(authorised);
                seen.stage = Some(if is_manual { Stage::Authorized } else { Stage::Paid });
                seen.created_at = booked.as_ref().map(|span| *span.start());
                date_payment(&mut seen, booked.clone().filter(|_| !is_manual));
            }
            Record::SentForSettle | Record::Settled if is_manual => {
                seen.operation = Some(Operation::capture(modification(row)?, amount(row, CAPTURED)?));
                date_payment(&mut seen, booked.clone().filter(|_| record == Record::SentForSettle));
            }
            // It was paid when it was authorised, which may lie before the report.
            Record::SentForSettle | Record::Settled => {
                seen.stage = Some(Stage::Paid);
                seen.amount = Some(amount(row, CAPTURED)?);
                seen.paid_within = booked.as_ref().map(|span| *span.start() - SETTLEMENT_TIME_MAX..=*span.end());
            }
            Record::CaptureFailed => {
                seen.operation = Some(Operation::capture(modification(row)?, amount(row, CAPTURED)?).failed());
            }
            Record::SentForRefund | Record::Refunded => seen.operation = Some(refund(row)?),
            Record::RefundFailed => seen.operation = Some(refund(row)?.failed()),
            Record::Ended(stage) => {
                seen.stage = Some(stage);
                seen.voided = true;
            }
            Record::Dispute(stage) => seen.dispute = Some(dispute(row, stage)),
        }
        describe(&mut seen, row)?;
        seen.particulars.occurred_at = booked.as_ref().and_then(exact);
        Ok(Some(seen))
    }
}

fn describe(seen: &mut Observation, row: &dyn ReportRow) -> Result<(), String> {
    seen.currency = row.text("Payment Currency").map(currency).transpose()?;
    seen.must_agree.push(Field::Currency);
    seen.reference = row.text("Merchant Reference").and_then(|reference| reference.parse().ok());
    seen.account = row.text("Merchant Account").map(str::to_owned);
    seen.particulars.account.clone_from(&seen.account);
    seen.particulars.method = row.text("Payment Method").map(|name| items::method(name.to_owned()));
    Ok(())
}

fn currency(code: &str) -> Result<Currency, String> {
    let is_a_code = code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic());
    code.parse().ok().filter(|_| is_a_code).ok_or_else(|| format!("Payment Currency {code:?} is not a code like EUR"))
}

fn amount(row: &dyn ReportRow, column: &str) -> Result<Amount, String> {
    row.amount(column)?.ok_or_else(|| format!("{column} is empty"))
}

fn modification(row: &dyn ReportRow) -> Result<&str, String> {
    row.text(MODIFICATION).ok_or_else(|| format!("{MODIFICATION} is empty: add that column to the report"))
}

fn refund(row: &dyn ReportRow) -> Result<Operation, String> {
    let is_main_in_its_currency = row.text("Main Currency") == row.text("Payment Currency");
    let main = if is_main_in_its_currency { row.amount("Main Amount")? } else { None };
    let refunded = row.amount(CAPTURED)?.filter(|it| !it.is_zero()).or(main);
    Ok(Operation::refund(modification(row)?, refunded.ok_or_else(|| format!("{CAPTURED} is empty"))?))
}

/// Its amount is in the settlement's currency with the fees added, so it is taken to be over all that was left.
fn dispute(row: &dyn ReportRow, stage: DisputeStage) -> Dispute {
    Dispute::new(row.text(MODIFICATION).unwrap_or_default(), stage, None)
}

impl super::Adyen {
    /// That of a zone as its reports name it, like `+01:00` for `CET`.
    pub fn utc_offset(zone: &str) -> Option<&'static str> {
        ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(zone)).map(|(_, offset)| *offset)
    }
}

/// The row's time, or the span in which it lies if its zone is unknown.
pub(super) fn booked(row: &dyn ReportRow) -> Result<Option<RangeInclusive<Timestamp>>, String> {
    let Some(date) = row.text("Booking Date") else { return Ok(None) };
    let zone = row.text("TimeZone").unwrap_or_default();
    let offset = super::Adyen::utc_offset(zone);
    let at: Timestamp = format!("{date}{}", offset.unwrap_or("+00:00")).parse().map_err(|_| {
        format!("Booking Date {date:?} is not like 2026-09-07 14:05:00: use the file as Adyen wrote it")
    })?;
    Ok(Some(if offset.is_some() { at..=at } else { at - OFFSET_MAX..=at + OFFSET_MAX }))
}

fn exact(span: &RangeInclusive<Timestamp>) -> Option<Timestamp> {
    (span.start() == span.end()).then_some(*span.start())
}

fn date_payment(seen: &mut Observation, booked: Option<RangeInclusive<Timestamp>>) {
    seen.paid_at = booked.as_ref().and_then(exact);
    seen.paid_within = booked;
}
