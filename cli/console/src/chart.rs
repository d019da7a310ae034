//! Volume over time as bars. It is SVG because the security policy allows no inline style to size them with.

use maud::{Markup, html};
use paylatch_core::Timestamp;

use super::parts::clock;

const MINUTE_MILLIS: u64 = 60_000;
const HEIGHT: u64 = 120;
const BAR_PITCH: usize = 10;

/// A stretch of time that the chart can show.
pub(crate) struct Span {
    pub(crate) code: &'static str,
    pub(crate) name: &'static str,
    bars: u64,
    bar_millis: u64,
    bar_name: &'static str,
}

pub(crate) const DAY: Span =
    Span { code: "24h", name: "24 hours", bars: 48, bar_millis: 30 * MINUTE_MILLIS, bar_name: "half hour" };

pub(crate) const SPANS: &[Span] = &[
    Span { code: "1h", name: "1 hour", bars: 60, bar_millis: MINUTE_MILLIS, bar_name: "minute" },
    DAY,
    Span { code: "7d", name: "7 days", bars: 42, bar_millis: 240 * MINUTE_MILLIS, bar_name: "4 hours" },
    Span { code: "30d", name: "30 days", bars: 30, bar_millis: 1440 * MINUTE_MILLIS, bar_name: "day" },
];

impl Span {
    /// Where the first bar begins. Bars begin at round times, and the last one holds `now`.
    pub(crate) fn start(&self, now: Timestamp) -> Timestamp {
        Timestamp::from_millis((now.millis() / self.bar_millis + 1).saturating_sub(self.bars) * self.bar_millis)
    }

    fn counts(&self, start: Timestamp, times: &[Timestamp]) -> Vec<u64> {
        let mut counts = vec![0; self.bars as usize];
        for since_start in times.iter().filter_map(|at| at.millis().checked_sub(start.millis())) {
            // The stack's clock may be ahead of this machine's.
            counts[(since_start / self.bar_millis).min(self.bars - 1) as usize] += 1;
        }
        counts
    }

    pub(crate) fn draw(&self, start: Timestamp, times: &[Timestamp]) -> Markup {
        let counts = self.counts(start, times);
        let peak = counts.iter().copied().max().unwrap_or(0);
        let height = |count: u64| if count == 0 { 1 } else { (count * HEIGHT / peak).max(3) };
        let begins = |bar: usize| {
            let at = clock(Timestamp::from_millis(start.millis() + bar as u64 * self.bar_millis));
            at.strip_suffix(":00").unwrap_or(&at).to_owned()
        };
        let summary = format!("At most {peak} per {}", self.bar_name);
        let area = format!("0 0 {} {HEIGHT}", counts.len() * BAR_PITCH);
        html! {
            figure.chart {
                figcaption { (summary) }
                svg viewBox=(area) preserveAspectRatio="none" role="img" aria-label=(summary) {
                    @for (bar, count) in counts.iter().copied().enumerate() {
                        rect.idle[count == 0] x=(bar * BAR_PITCH + 1) y=(HEIGHT - height(count))
                            width=(BAR_PITCH - 2) height=(height(count)) {
                            title { (count) " from " (begins(bar)) }
                        }
                    }
                }
                div.axis { span { (begins(0)) } span { (begins(counts.len() / 2)) } span { "Now" } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn each_time_falls_in_its_bar() {
        let start = DAY.start(at("2026-09-07T12:05:00Z"));
        assert_eq!(start, at("2026-09-06T12:30:00Z"));
        let times = ["2026-09-06T12:29:59Z", "2026-09-06T12:30:00Z", "2026-09-07T12:00:00Z", "2026-09-07T12:31:00Z"];
        let counts = DAY.counts(start, &times.map(at));
        assert_eq!((counts[0], counts[47], counts.iter().sum::<u64>()), (1, 2, 3));
    }

    #[test]
    fn a_quiet_span_is_drawn_flat() {
        assert_eq!(DAY.draw(Timestamp::MIN, &[]).into_string().matches("idle").count(), 48);
    }
}
