//! More payments of a list than one page has, and a bounded number of them.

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
