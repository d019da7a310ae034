//! How fast one consumer calls a provider that has refused a call for its rate limit.
//!
//! Consumers share nothing. Each slows down when it is refused and creeps back up while it is not, so that together they
//! stay just under whatever the limit is.

use std::collections::VecDeque;
use std::time::Duration;

use crate::Timestamp;

const SECOND: Duration = Duration::from_secs(1);
/// Rates are in calls for each hundred seconds.
const RATE_PERIOD: Duration = Duration::from_secs(100);
const RATE_MIN: u32 = 20;
const CRAWL: u32 = 150;
const FIRST_RATE_MIN: u32 = 400;
/// What each answer adds to the rate, which comes to that many percent in a second.
const CREEP: u32 = 3;
/// The same, once the limit seems to have moved.
const CLIMB: u32 = 15;
const CLIMB_AFTER: Duration = Duration::from_secs(9);
/// A limit is forgotten after this long with no refusal.
const MEMORY: Duration = Duration::from_secs(120);
/// Work that is put off comes back within this, unless the provider asks for longer.
const PUT_OFF_MAX: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Pace {
    /// When each call of the last second was answered.
    answers: VecDeque<Timestamp>,
    limit: Option<Limit>,
}

struct Limit {
    rate: u32,
    next_call_at: Timestamp,
    slowed_at: Timestamp,
    has_had_answer: bool,
    /// Work that is put off is spread out at the rate, or it would all come back at once.
    put_off_until: Timestamp,
}

impl Limit {
    fn gap(&self) -> Duration {
        RATE_PERIOD / self.rate
    }
}

impl Pace {
    /// Books a call, and gives how long it has to wait. `Err`: that is past `latest`, so try again after this long.
    pub(crate) fn book(&mut self, now: Timestamp, latest: Timestamp) -> Result<Duration, Duration> {
        self.limit.take_if(|limit| limit.slowed_at.max(limit.next_call_at - MEMORY) + MEMORY < now);
        let Some(limit) = &mut self.limit else { return Ok(Duration::ZERO) };
        let at = limit.next_call_at.max(now);
        if at > latest.max(now) {
            limit.put_off_until = (limit.put_off_until.max(at) + limit.gap()).min(at.max(now + PUT_OFF_MAX));
            return Err(limit.put_off_until.since(now));
        }
        limit.next_call_at = at + limit.gap();
        Ok(at.since(now))
    }

    /// Whether the provider takes so few calls that waiting for a turn would only keep the consumer from other work.
    pub(crate) fn is_crawling(&self) -> bool {
        self.limit.as_ref().is_some_and(|limit| limit.rate < CRAWL)
    }

    pub(crate) fn note_answer(&mut self, now: Timestamp) {
        self.answers.retain(|at| now < *at + SECOND);
        self.answers.push_back(now);
        if let Some(limit) = &mut self.limit {
            limit.rate += if now < limit.slowed_at + CLIMB_AFTER { CREEP } else { CLIMB };
            limit.has_had_answer = true;
        }
    }

    /// Calls that were booked before it last slowed down say nothing about the new rate.
    pub(crate) fn note_refusal(&mut self, booked_at: Timestamp, asked_wait: Duration, now: Timestamp) {
        let answered = self.answers.iter().filter(|at| now < **at + SECOND).count();
        let limit = self.limit.get_or_insert(Limit {
            rate: u32::try_from(answered * 100).unwrap_or(0).max(FIRST_RATE_MIN),
            next_call_at: now,
            slowed_at: Timestamp::MIN,
            has_had_answer: true,
            put_off_until: now,
        });
        // Nor do those that fall in the same second, by which providers count.
        if booked_at > limit.slowed_at && now >= limit.slowed_at + SECOND {
            limit.rate = RATE_MIN.max(limit.rate * if limit.has_had_answer { 80 } else { 50 } / 100);
            (limit.slowed_at, limit.has_had_answer) = (now, false);
        }
        limit.next_call_at = limit.next_call_at.max(now + asked_wait.max(limit.gap()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Five consumers make `calls` between them, one at a time each. Gives how long that took, and how many were refused.
    fn clear(calls: u32, allowed_each_second: u32) -> (Duration, u32) {
        let start = Timestamp::from_millis(1_800_000_000_000);
        // Each has its pace, and when its call was booked and is made.
        let mut consumers: Vec<_> = (0..5).map(|_| (Pace::default(), start, start)).collect();
        let (mut answered, mut refused, mut window) = (0, 0, (0, 0));
        loop {
            let (pace, booked_at, now) = consumers.iter_mut().min_by_key(|(.., at)| *at).unwrap();
            window = if window.0 == now.seconds() { (window.0, window.1 + 1) } else { (now.seconds(), 1) };
            *now = *now + Duration::from_millis(10);
            if window.1 <= allowed_each_second {
                pace.note_answer(*now);
                answered += 1;
            } else {
                pace.note_refusal(*booked_at, Duration::ZERO, *now);
                refused += 1;
            }
            if answered == calls {
                return (now.since(start), refused);
            }
            *booked_at = *now + Duration::from_millis(1);
            *now = *booked_at + pace.book(*booked_at, Timestamp::MAX).unwrap();
        }
    }

    #[test]
    fn consumers_that_share_nothing_stay_just_under_the_limit() {
        for allowed in [10, 25, 100] {
            let (took, refused) = clear(allowed * 160, allowed);
            assert!(
                took < Duration::from_secs(200) && refused < allowed * 16,
                "{allowed}: {took:?}, {refused} refused"
            );
        }
    }

    #[test]
    fn a_pause_that_the_provider_asks_for_puts_calls_off() {
        let (mut pace, now) = (Pace::default(), Timestamp::from_millis(1_800_000_000_000));
        pace.note_refusal(now, Duration::from_secs(600), now);
        assert_eq!(pace.book(now, now + SECOND), Err(Duration::from_secs(600)));
        assert_eq!(pace.book(now + Duration::from_secs(600), Timestamp::MAX), Ok(Duration::ZERO));
    }
}
