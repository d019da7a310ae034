//! Catching up from the Payment Accounting reports, of which Adyen makes one for each day, under a name that has its date.
//!
//! A page is some of one report's payments. The whole report is read for each page, so one bad row keeps all of it out.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use csv::StringRecord;
use http::StatusCode;
use paylatch_core::ports::Http;
use paylatch_core::{
    Amount, Dispute, ListEntry, ListPage, ListQuery, Listed, Lister, LookupError, Observation, PaymentId, Provider,
    Report, ReportRow, Timestamp,
};

use super::Adyen;
use super::report::{Accounting, ID, Record, booked};
use crate::api::{Endpoint, call, if_shown};

const DAY: Duration = Duration::from_secs(86_400);
/// From the start of a date in UTC. The day ends up to 12 hours after UTC's, and its report is made the next morning.
const READY_WITHIN: Duration = Duration::from_secs(60 * 3600);
/// A report's day is in the account's zone, which may be this far behind UTC.
const WEST_MAX: Duration = Duration::from_secs(12 * 3600);
/// How many of the latest days are asked for, to tell a day with no report from an account with none.
const LATEST_DAYS: u32 = 7;
/// The table is read once for each, and a page has to fit in one sweep.
const PAYMENTS_PER_PAGE: usize = 1000;

pub(super) struct DailyReports {
    pub(super) folder: Endpoint,
    pub(super) accounting: Accounting,
    pub(super) took_over_at: Timestamp,
    /// The setting `reports_since`.
    pub(super) first_day: Timestamp,
}

impl Adyen {
    /// The address of the Payment Accounting report for the date that this moment has in UTC, under the account's reports.
    pub fn report_path(day: Timestamp) -> String {
        format!("/payments_accounting_report_{}.csv", date(day).replace('-', "_"))
    }
}

fn date(day: Timestamp) -> String {
    day.to_string().chars().take(10).collect()
}

fn midnight(at: Timestamp) -> Timestamp {
    at - Duration::from_millis(at.millis() % (DAY.as_secs() * 1000))
}

/// A day, and how many of its payments have been read.
#[derive(Clone, Copy)]
struct Place {
    day: Timestamp,
    payments: usize,
}

impl Place {
    fn start_of(day: Timestamp) -> Self {
        Self { day: midnight(day), payments: 0 }
    }

    fn parse(page: &str) -> Option<Self> {
        let (day, payments) = page.split_once(' ')?;
        Some(Self { day: day.parse().ok()?, payments: payments.parse().ok()? })
    }

    /// A page after which the list goes on here.
    fn after(self, rows: Vec<Listed>) -> ListPage {
        let mut page = ListPage::new(rows, Some(format!("{} {}", self.day, self.payments)));
        page.reached = Some(self.day);
        page
    }
}

#[async_trait]
impl Lister for DailyReports {
    async fn list(&self, http: &dyn Http, query: &ListQuery<'_>) -> Result<ListPage, LookupError> {
        let place = self.place(query);
        let Some(body) = self.download(http, place.day, query.now).await? else {
            return self.without_report(http, place.day, query.now).await;
        };
        let unreadable = |why| LookupError::Unreadable(format!("the report of {}: {why}", date(place.day)));
        let (rows, next) = self.read(&body, place).map_err(unreadable)?;
        Ok(next.after(rows))
    }

    fn delay(&self) -> Duration {
        READY_WITHIN
    }
}

impl DailyReports {
    fn place(&self, query: &ListQuery<'_>) -> Place {
        let is_first_reading = query.read_through <= self.took_over_at;
        let start = if is_first_reading { query.read_through - WEST_MAX } else { query.read_through };
        let place = query.page.and_then(Place::parse).unwrap_or(Place::start_of(start));
        if place.day < self.first_day { Place::start_of(self.first_day) } else { place }
    }

    async fn download(&self, http: &dyn Http, day: Timestamp, now: Timestamp) -> Result<Option<Bytes>, LookupError> {
        let request = self.folder.download(&Adyen::report_path(day))?;
        match if_shown(call(http, request, &[StatusCode::NOT_FOUND], now).await) {
            Err(LookupError::TooLarge) => {
                Err(LookupError::Unreadable(format!("the report of {} is over the limit of 32 MiB", date(day))))
            }
            answer => answer,
        }
    }

    /// A report that is still to come is waited for. One that a later report has overtaken will not come.
    async fn without_report(&self, http: &dyn Http, day: Timestamp, now: Timestamp) -> Result<ListPage, LookupError> {
        if now < day + READY_WITHIN {
            let mut page = ListPage::default();
            page.reached = Some(day);
            return Ok(page);
        }
        for days_ago in 0..LATEST_DAYS {
            let later = midnight(now) - DAY * days_ago;
            if later > day && self.download(http, later, now).await?.is_some() {
                let mut page = Place::start_of(day + DAY).after(Vec::new());
                page.gap = Some(format!("Adyen made no report of {}, so that day is passed over", date(day)));
                return Ok(page);
            }
        }
        Err(LookupError::Unreadable(format!(
            "the report of {} is not ready. Have Adyen generate the Payment Accounting report automatically, as CSV",
            date(day)
        )))
    }

    /// The payments from this place on, and the place after them.
    fn read(&self, body: &[u8], place: Place) -> Result<(Vec<Listed>, Place), String> {
        let mut file = csv::Reader::from_reader(body);
        let header = file.headers().map_err(|_| "it is not CSV in UTF-8")?.clone();
        if let Some(column) = self.accounting.columns().iter().find(|column| position(&header, column).is_none()) {
            return Err(format!("it has no column {column}. It has to be CSV, in English and with its usual columns"));
        }
        let mut numbers: HashMap<PaymentId, usize> = HashMap::new();
        let mut payments: Vec<(PaymentId, Vec<Step>)> = Vec::new();
        for record in file.records() {
            let record = record.map_err(|error| error.to_string())?;
            let line = record.position().map_or(0, csv::Position::line);
            let step = self.step(&Cells { header: &header, record: &record });
            let Some((id, step)) = step.map_err(|why| format!("line {line}: {why}"))? else { continue };
            let count = numbers.len();
            let number = *numbers.entry(id.clone()).or_insert(count);
            let Some(index) = number.checked_sub(place.payments).filter(|index| *index < PAYMENTS_PER_PAGE) else {
                continue;
            };
            match payments.get_mut(index) {
                Some((_, steps)) => steps.push(step),
                None => payments.push((id, vec![step])),
            }
        }
        let read = place.payments + PAYMENTS_PER_PAGE;
        let next =
            if read < numbers.len() { Place { payments: read, ..place } } else { Place::start_of(place.day + DAY) };
        let since_takeover = payments.into_iter().filter(|(_, steps)| steps.iter().any(|step| !step.is_old));
        let listed = |(id, steps): (PaymentId, Vec<Step>)| {
            Listed::new(id, ListEntry::Steps(steps.into_iter().map(|step| step.seen).collect()))
        };
        Ok((since_takeover.map(listed).collect(), next))
    }

    fn step(&self, row: &Cells<'_>) -> Result<Option<(PaymentId, Step)>, String> {
        let Some(record) = self.accounting.record(row)? else { return Ok(None) };
        let is_old = *booked(row)?.ok_or("Booking Date is empty")?.end() < self.took_over_at;
        let is_wanted = match record {
            // Each repeats a step that an earlier row has, and may come days later. So by itself it cannot say whether
            // the old handler has dealt with that step.
            Record::Settled | Record::Refunded => false,
            Record::SentForSettle => self.accounting.is_manual(row),
            // An old one shows that a later refund is of the old handler's payment.
            Record::Authorised => true,
            _ => !is_old,
        };
        if !is_wanted {
            return Ok(None);
        }
        let Some(mut seen) = self.accounting.read(row)? else { return Ok(None) };
        // Nothing confirms that a report and a webhook have one id for a dispute, and two ids would reverse it twice.
        if let Record::Dispute(stage) = record {
            seen.dispute = Some(Dispute::new("", stage, None));
        }
        let id = row.text(ID).and_then(|id| id.parse::<PaymentId>().ok()).filter(|id| Adyen.check_id(id).is_ok());
        Ok(Some((id.ok_or_else(|| format!("{ID} is not the id of a payment"))?, Step { seen, is_old })))
    }
}

struct Step {
    seen: Observation,
    /// It was booked before the takeover.
    is_old: bool,
}

struct Cells<'a> {
    header: &'a StringRecord,
    record: &'a StringRecord,
}

fn position(header: &StringRecord, column: &str) -> Option<usize> {
    header.iter().position(|name| name.trim().eq_ignore_ascii_case(column))
}

impl ReportRow for Cells<'_> {
    fn text(&self, column: &str) -> Option<&str> {
        self.record.get(position(self.header, column)?).map(str::trim).filter(|cell| !cell.is_empty())
    }

    fn amount(&self, column: &str) -> Result<Option<Amount>, String> {
        let amount = self.text(column).map(|cell| cell.trim_start_matches('-').parse::<Amount>());
        amount.transpose().map_err(|problem| format!("{column} {problem}"))
    }
}
