//! Payments that belong on two lists at once.
//!
//! The index files a payment under one heading: held, or else unfinished, or else not taken. So during an outage a held
//! payment's retries are found only among the holds, and untaken money only among the unfinished work.

use paylatch_core::{Error, Filter, PaymentView, Pipeline};

const PAGES_READ: usize = 10;
const PAGE_PAYMENTS: usize = 100;

/// The newest payments that match a filter.
pub(crate) struct Newest {
    pub(crate) payments: Vec<PaymentView>,
    /// Older ones were not read.
    pub(crate) is_cut_short: bool,
}

pub(crate) async fn newest(pipeline: &Pipeline, filter: &Filter) -> Result<Newest, Error> {
    let mut payments = Vec::new();
    let mut cursor = None;
    for _ in 0..PAGES_READ {
        let page = pipeline.list(filter, cursor, PAGE_PAYMENTS).await?;
        payments.extend(page.payments);
        cursor = page.cursor;
        if cursor.is_none() {
            break;
        }
    }
    Ok(Newest { payments, is_cut_short: cursor.is_some() })
}

/// The payments that match the filter, and that its own list lacks.
pub(crate) async fn filed_elsewhere(pipeline: &Pipeline, filter: &Filter) -> Result<Vec<PaymentView>, Error> {
    let mut elsewhere = filter.clone();
    if filter.waiting {
        elsewhere.held = true;
    } else if filter.untaken {
        elsewhere.waiting = true;
    } else {
        return Ok(Vec::new());
    }
    Ok(newest(pipeline, &elsewhere).await?.payments)
}
