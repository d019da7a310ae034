//! A consumer's calls to one provider: each in its turn at the provider's rate, and each with its own limit on time.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response, StatusCode};

use super::Pipeline;
use super::isolation::{GRACE, LINE_WAIT, Seen, Unanswered, Waiter};
use super::lookup::{CALL_TIME_MAX, NO_ANSWER};
use crate::Timestamp;
use crate::ports::{Http, HttpError, time_until_reset};

/// A consumer is kept from other work for no longer than this, to wait for one call's turn.
const TURN_WAIT_MAX: Duration = Duration::from_secs(5);
/// After this many refusals of one call, its payment is put off.
const TRIES_MAX: usize = 3;

pub(super) struct Calls<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) provider: &'a str,
    pub(super) waiter: &'a Waiter,
    pub(super) until: Timestamp,
    /// A call has been answered, and putting the lookup off now would waste it.
    pub(super) has_begun: AtomicBool,
}

#[async_trait]
impl Http for Calls<'_> {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (host, experience) = (&self.pipeline.ports.host, &self.pipeline.experience);
        let mut tries = 0;
        loop {
            let booked_at = host.now();
            let book = |seen: &mut Seen| {
                let may_wait = self.has_begun.load(Ordering::Relaxed) || !seen.pace.is_crawling();
                let patience = if may_wait { TURN_WAIT_MAX } else { Duration::ZERO };
                seen.pace.book(booked_at, (booked_at + patience).min(self.until - GRACE))
            };
            let wait = experience.of(self.provider, book).map_err(HttpError::PutOff)?;
            if !wait.is_zero() {
                host.sleep(wait).await;
            }
            let response = self.send_now(request.clone()).await?;
            let now = host.now();
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                experience.of(self.provider, |seen| seen.pace.note_answer(now));
                self.has_begun.store(true, Ordering::Relaxed);
                return Ok(response);
            }
            let asked_wait =
                time_until_reset(response.headers(), now).unwrap_or_default().min(crate::LookupError::WAIT_MAX);
            experience.of(self.provider, |seen| seen.pace.note_refusal(booked_at, asked_wait, now));
            tries += 1;
            if asked_wait > TURN_WAIT_MAX {
                self.pipeline.note(self.provider, |health, now| health.note_pause(asked_wait, now)).await;
            }
            if tries == TRIES_MAX || asked_wait > TURN_WAIT_MAX {
                return Ok(response);
            }
        }
    }

    fn is_slow(&self) -> bool {
        self.pipeline.experience.of(self.provider, |seen| seen.is_slow())
    }
}

impl Calls<'_> {
    fn put_off(&self) -> HttpError {
        self.waiter.note_turned_away(self.provider);
        HttpError::PutOff(LINE_WAIT)
    }

    async fn send_now(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let Self { pipeline, provider, waiter, until, .. } = *self;
        let sort = pipeline.slow_lookup();
        let needs_a_lane = self.is_slow() && !waiter.has_slow_lane(provider);
        if needs_a_lane
            && !pipeline.ask_leave(provider, waiter, |health, now| health.let_wait(sort, &waiter.lease, now)).await
        {
            return Err(self.put_off());
        }
        let limit = until.since(pipeline.ports.host.now()).min(CALL_TIME_MAX);
        match pipeline.call((provider, sort), limit, waiter, pipeline.http.send(request)).await {
            Ok(answer) => answer,
            Err(Unanswered::TimedOut) => Err(HttpError::new(NO_ANSWER)),
            Err(Unanswered::CutShort) => {
                // From now on it asks for a lane before it spends a call.
                pipeline.experience.of(provider, |seen| seen.typical = seen.typical.max(GRACE + GRACE / 8));
                Err(self.put_off())
            }
        }
    }
}
