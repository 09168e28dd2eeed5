//! One server's calls, added up: by quarter hour for charts, and since the hub's start for Prometheus.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Outcome;

const BUCKET_SECONDS: i64 = 15 * 60;
const BUCKETS: usize = 96;
/// The upper bounds of the latency histogram.
pub(crate) const BOUNDS_MICROS: [u64; 9] =
    [1_000, 5_000, 25_000, 100_000, 500_000, 2_500_000, 10_000_000, 60_000_000, 300_000_000];

/// The calls that ended in one quarter of an hour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bucket {
    pub start: Timestamp,
    pub calls: u64,
    pub errors: u64,
    pub total_micros: u64,
    pub slowest_micros: u64,
}

impl Bucket {
    pub fn mean(&self) -> Option<Duration> {
        self.total_micros.checked_div(self.calls).map(Duration::from_micros)
    }

    pub fn sum(buckets: &[Bucket]) -> Bucket {
        let mut sum = buckets.first().copied().unwrap_or_default();
        buckets.iter().skip(1).for_each(|bucket| sum.add(bucket));
        sum
    }

    fn add(&mut self, other: &Bucket) {
        self.calls = self.calls.saturating_add(other.calls);
        self.errors = self.errors.saturating_add(other.errors);
        self.total_micros = self.total_micros.saturating_add(other.total_micros);
        self.slowest_micros = self.slowest_micros.max(other.slowest_micros);
    }

    fn at(second: i64) -> Bucket {
        Bucket { start: Timestamp::from_second(second).unwrap_or_default(), ..Bucket::default() }
    }
}

fn start_of_bucket(time: Timestamp) -> i64 {
    time.as_second() - time.as_second().rem_euclid(BUCKET_SECONDS)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub by_outcome: [u64; Outcome::ALL.len()],
    /// The histogram's counts. The last is for calls slower than every bound.
    pub by_latency: [u64; BOUNDS_MICROS.len() + 1],
    pub micros: u64,
}

#[derive(Default)]
pub(crate) struct History {
    pub totals: Totals,
    /// The buckets that have a call. The current one is last, even after the clock was set back.
    buckets: VecDeque<Bucket>,
    unsaved: usize,
}

impl History {
    pub fn count(&mut self, now: Timestamp, outcome: Outcome, micros: u64) {
        self.totals.by_outcome[outcome as usize] += 1;
        self.totals.by_latency[BOUNDS_MICROS.partition_point(|&bound| bound < micros)] += 1;
        self.totals.micros = self.totals.micros.saturating_add(micros);
        let errors = outcome.is_error().into();
        let call = Bucket { start: now, calls: 1, errors, total_micros: micros, slowest_micros: micros };
        self.bucket(start_of_bucket(now)).add(&call);
    }

    pub fn restore(&mut self, saved: Bucket) {
        *self.bucket(saved.start.as_second()) = saved;
    }

    /// The buckets that changed since the last save, or with `all` every bucket. They then count as saved.
    pub fn take_unsaved(&mut self, all: bool) -> impl Iterator<Item = &Bucket> {
        let unsaved = std::mem::take(&mut self.unsaved).min(self.buckets.len());
        self.buckets.range(if all { 0 } else { self.buckets.len() - unsaved }..)
    }

    fn bucket(&mut self, start: i64) -> &mut Bucket {
        if self.buckets.back().is_none_or(|last| last.start.as_second() != start) {
            let earlier = self.buckets.iter().position(|bucket| bucket.start.as_second() == start);
            let bucket = earlier.and_then(|index| self.buckets.remove(index)).unwrap_or(Bucket::at(start));
            if self.buckets.len() == BUCKETS {
                self.buckets.pop_front();
            }
            self.buckets.push_back(bucket);
            self.unsaved += 1;
        }
        self.unsaved = self.unsaved.max(1);
        self.buckets.back_mut().expect("one was just added")
    }
}

/// The 24 hours up to `now`, added over `histories`.
pub(crate) fn last_day<'a>(histories: impl Iterator<Item = &'a History>, now: Timestamp) -> Vec<Bucket> {
    let first = start_of_bucket(now) - (BUCKETS as i64 - 1) * BUCKET_SECONDS;
    let mut day: Vec<_> =
        (0..BUCKETS as i64).map(|index| Bucket::at(first + index * BUCKET_SECONDS)).collect();
    for bucket in histories.flat_map(|history| &history.buckets) {
        let index = usize::try_from((bucket.start.as_second() - first).div_euclid(BUCKET_SECONDS));
        if let Some(sum) = index.ok().and_then(|index| day.get_mut(index)) {
            sum.add(bucket);
        }
    }
    day
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn a_day_holds_its_own_calls_whichever_way_the_clock_jumps() {
        let noon: Timestamp = "2027-01-04T12:00:00Z".parse().unwrap();
        let mut history = History::default();
        for hours in [-30, 0, -1, 500, 0] {
            history.count(noon + SignedDuration::from_hours(hours), Outcome::Failed, 10);
        }
        let day = last_day([&history].into_iter(), noon);
        assert_eq!((day.len(), day[95].start, day[95].calls, day[91].calls), (96, noon, 2, 1));
        assert_eq!(Bucket::sum(&day).errors, 3);
    }
}
