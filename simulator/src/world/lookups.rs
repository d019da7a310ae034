//! The providers' APIs: the sandbox's answers, late, stale or not at all.

use std::future::pending;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{HeaderValue, Request, Response, StatusCode};
use paylatch_core::ports::{Http, HttpError};
use paylatch_sandbox::{Books, Payment, Provider};

use super::{Trouble, World};
use crate::clock::{MINUTE_MS, SECOND_MS};
use crate::faults::Fault;
use crate::ledger::{Lookup, Oddity};

/// For one lookup. A payment whose lookups all lag is behind by its story's own time.
const LAG_MS_MAX: u64 = 30 * SECOND_MS;
const LIST_LAG_MS_MAX: u64 = 3 * MINUTE_MS;
const SLOW_PROVIDER_MS: u64 = 5 * SECOND_MS;

impl World {
    fn meter_lookup(&self, story: usize) {
        let now_ms = self.now_ms();
        self.with(|state| {
            let is_swept = state.worker.role.is_the_sweepers();
            let minutes = if is_swept { &mut state.meter.swept_lookups } else { &mut state.meter.prompt_lookups };
            *minutes.entry(now_ms / MINUTE_MS).or_default() += 1;
            state.ledger.stories[story].first_lookup_ms.get_or_insert(now_ms);
        });
    }

    /// The payment as the provider's API sees it.
    fn shown(&self, provider: Provider, story: usize) -> Option<Payment> {
        if self.with(|state| state.ledger.stories[story].is(Oddity::Blind)) {
            self.count(Fault::LookupBlind);
            return None;
        }
        let now_ms = self.now_ms();
        let own_lag_ms = if self.strikes(Fault::LookupLag) { self.draw(1..=LAG_MS_MAX) } else { 0 };
        let is_stormy = self.is_stormy();
        let payment = self.with(|state| {
            let story = &mut state.ledger.stories[story];
            let shown_ms = story.shown_ms(now_ms, own_lag_ms, is_stormy);
            let is_stale = story.until(shown_ms).len() < story.until(now_ms).len();
            story.lookups.push(Lookup { worker: state.worker.id, shown_ms, is_stale });
            story.shown_at(shown_ms)
        });
        self.note(|| format!("lookup of {} shows {:?}", payment.id, payment.truth()));
        (payment.provider == provider).then_some(payment)
    }

    /// Each payment as a list shows it. Each lags by itself and anew for each page, so rows come and go between pages.
    fn listed(&self, provider: Provider) -> Vec<Payment> {
        let now_ms = self.now_ms();
        let is_stormy = self.is_stormy();
        let shown = |story: usize| {
            let own_lag_ms = if self.strikes(Fault::ListLag) { self.draw(1..=LIST_LAG_MS_MAX) } else { 0 };
            self.with(|state| {
                let story = &state.ledger.stories[story];
                let shown_ms = story.shown_ms(now_ms, own_lag_ms, is_stormy);
                (story.payment.provider == provider && !story.is(Oddity::Blind)).then(|| story.shown_at(shown_ms))
            })
        };
        (0..self.with(|state| state.ledger.stories.len())).filter_map(shown).collect()
    }

    /// A seed has too few payments to fill a page of 100.
    fn with_page_size(&self, mut request: Request<Vec<u8>>, story: Option<usize>) -> Request<Vec<u8>> {
        let uri = request.uri().to_string();
        if story.is_none() && uri.contains("limit=100") && self.strikes(Fault::ListShort) {
            let shorter = uri.replace("limit=100", &format!("limit={}", self.draw(1..=4)));
            *request.uri_mut() = shorter.parse().expect("only a number has changed");
        }
        request
    }

    fn is_above_the_rate(&self) -> bool {
        let Some(limit) = self.conditions.calls_per_second.filter(|_| self.is_stormy()) else { return false };
        let second = self.now_ms() / SECOND_MS;
        self.with(|state| {
            let calls = state.calls.entry(second).or_default();
            *calls += 1;
            *calls > limit
        })
    }

    fn respond(&self, request: Request<Bytes>, story: Option<usize>) -> Result<Response<Bytes>, HttpError> {
        if self.conditions.provider_down_ms.contains(&self.now_ms()) {
            self.count(Fault::ProviderDown);
            return Ok(bare(StatusCode::SERVICE_UNAVAILABLE));
        }
        if self.trouble_of(story) == Some(Trouble::RateLimit) {
            return Ok(bare(StatusCode::TOO_MANY_REQUESTS));
        }
        if self.is_above_the_rate() {
            self.count(Fault::ProviderBusy);
            return Ok(bare(StatusCode::TOO_MANY_REQUESTS));
        }
        if self.strikes(Fault::LookupFail) {
            return match self.draw(0..=2) {
                0 => Err(HttpError::new("the connection was reset")),
                1 => Ok(bare(StatusCode::INTERNAL_SERVER_ERROR)),
                _ => Ok(Response::new(Bytes::from_static(b"<html>Back soon</html>"))),
            };
        }
        if self.strikes(Fault::LookupLimit) {
            let mut response = bare(StatusCode::TOO_MANY_REQUESTS);
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(self.draw(1..=30)));
            return Ok(response);
        }
        let request = request.map(|body| body.to_vec());
        if let Some(response) = paylatch_sandbox::answer_described(&request, self) {
            self.note(|| {
                format!(
                    "call {}: {} {}",
                    request.uri().path(),
                    response.status(),
                    String::from_utf8_lossy(response.body())
                )
            });
            return Ok(response.map(Bytes::from));
        }
        let request = self.with_page_size(request, story);
        if let Some(page) = paylatch_sandbox::answer_list(&request, &|provider| self.listed(provider)) {
            self.with(|state| state.meter.list_calls += 1);
            self.note(|| format!("list {}", request.uri()));
            return Ok(page.map(Bytes::from));
        }
        let find = |provider: Provider, _: &str| self.shown(provider, story?);
        let response = paylatch_sandbox::answer(&request, &find);
        if story.is_some_and(|story| self.with(|state| state.ledger.stories[story].is(Oddity::Foreign))) {
            self.count(Fault::LookupForeign);
            return Ok(response.map(|body| self.under_another_account(&body)));
        }
        Ok(response.map(Bytes::from))
    }

    fn under_another_account(&self, body: &[u8]) -> Bytes {
        let account = self.conditions.sections["yoobank.reconcile"]["account"].as_str().unwrap_or_default();
        String::from_utf8_lossy(body).replace(account, "another-account").into()
    }
}

impl Books for World {
    fn find(&self, provider: Provider, id: &str) -> Option<Payment> {
        self.shown(provider, self.with(|state| state.ledger.story_of(id))?)
    }

    fn all(&self, provider: Provider) -> Vec<Payment> {
        self.listed(provider)
    }

    fn page_size(&self) -> usize {
        if self.strikes(Fault::ListShort) { self.draw(1..=4) as usize } else { 100 }
    }
}

fn bare(status: StatusCode) -> Response<Bytes> {
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = status;
    response
}

#[async_trait]
impl Http for World {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        self.depart(2).await;
        // A call for a token or a list has no story.
        let story = paylatch_sandbox::subject(&request).and_then(|id| self.with(|state| state.ledger.story_of(&id)));
        if let Some(story) = story {
            self.meter_lookup(story);
        }
        if self.trouble_of(story) == Some(Trouble::ProviderHangs) || self.strikes(Fault::LookupHang) {
            pending::<()>().await;
        }
        let response = self.respond(request, story);
        // A slow answer is how an older lookup comes to finish after a newer one.
        let slowest_ms = if self.strikes(Fault::LookupSlow) { 6000 } else { 400 };
        let mut takes_ms = self.draw(10..=slowest_ms);
        if self.conditions.is_provider_slow || self.trouble_of(story) == Some(Trouble::ProviderIsSlow) {
            self.count(Fault::ProviderSlow);
            takes_ms = SLOW_PROVIDER_MS;
        }
        self.clock.sleep(takes_ms).await;
        self.come_back(2).await;
        response
    }
}
