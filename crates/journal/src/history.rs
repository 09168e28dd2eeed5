//! Calls added up by quarter hour, for the charts.

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Deserialize;
use yard_api::Outcome;

const BUCKET_SECONDS: i64 = 15 * 60;
const BUCKETS: i64 = 96;

/// The calls that ended in one quarter of an hour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bucket {
    pub start: Timestamp,
    pub calls: u64,
    pub errors: u64,
    pub total_micros: u64,
    pub slowest_micros: u64,
}

impl Bucket {
    pub fn sum(buckets: &[Bucket]) -> Bucket {
        let mut sum = buckets.first().copied().unwrap_or_default();
        buckets.iter().skip(1).for_each(|bucket| sum.add(bucket));
        sum
    }

    pub(crate) fn count(&mut self, outcome: Outcome, micros: u64) {
        let errors = outcome.is_error().into();
        self.add(&Bucket { calls: 1, errors, total_micros: micros, slowest_micros: micros, ..*self });
    }

    /// In the order of the database's columns.
    pub(crate) fn figures(&self) -> [i64; 4] {
        [self.calls, self.errors, self.total_micros, self.slowest_micros].map(u64::cast_signed)
    }

    fn add(&mut self, other: &Bucket) {
        self.calls = self.calls.saturating_add(other.calls);
        self.errors = self.errors.saturating_add(other.errors);
        self.total_micros = self.total_micros.saturating_add(other.total_micros);
        self.slowest_micros = self.slowest_micros.max(other.slowest_micros);
    }
}

pub(crate) fn start_of_bucket(second: i64) -> i64 {
    second - second.rem_euclid(BUCKET_SECONDS)
}

/// The buckets of 24 hours, oldest first.
pub struct History {
    quiet_day: Vec<Bucket>,
    /// Also has the calls of servers that have left the server file.
    pub total: Vec<Bucket>,
    by_server: HashMap<String, Vec<Bucket>>,
}

impl History {
    /// With no calls.
    pub fn ending(now: Timestamp) -> History {
        let last = start_of_bucket(now.as_second());
        let starts = (1 - BUCKETS..=0).map(|index| Timestamp::from_second(last + index * BUCKET_SECONDS));
        let day: Vec<_> =
            starts.map(|start| Bucket { start: start.unwrap_or_default(), ..Bucket::default() }).collect();
        History { total: day.clone(), quiet_day: day, by_server: HashMap::default() }
    }

    pub fn of(&self, server: &str) -> &[Bucket] {
        self.by_server.get(server).unwrap_or(&self.quiet_day)
    }

    /// Ignores a bucket from outside the 24 hours.
    pub(crate) fn add(&mut self, server: &str, bucket: &Bucket) {
        let index = (bucket.start.as_second() - self.total[0].start.as_second()).div_euclid(BUCKET_SECONDS);
        if !(0..BUCKETS).contains(&index) {
            return;
        }
        self.total[index as usize].add(bucket);
        let day = match self.by_server.get_mut(server) {
            Some(day) => day,
            None => self.by_server.entry(server.into()).or_insert(self.quiet_day.clone()),
        };
        day[index as usize].add(bucket);
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    #[test]
    fn a_day_holds_its_own_calls_whichever_way_the_clock_jumps() {
        let noon: Timestamp = "2027-01-04T12:00:00Z".parse().unwrap();
        let mut history = History::ending(noon);
        for hours in [-30, 0, -1, 500, 0] {
            let mut bucket = Bucket { start: noon + SignedDuration::from_hours(hours), ..Bucket::default() };
            bucket.count(Outcome::Failed, 10);
            history.add("a", &bucket);
        }
        let day = history.of("a");
        assert_eq!((day.len(), day[95].start, day[95].calls, day[91].calls), (96, noon, 2, 1));
        assert_eq!(Bucket::sum(&history.total).errors, 3);
    }
}
