//! When registries are asked and when updates are applied unasked. Both go by the wall clock, which
//! keeps running while the machine sleeps.

use std::time::Duration;

use jiff::civil::Time;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

/// A stored time further ahead than this came from a wrong clock, and would silence the schedule.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(48);

/// How long until a package that was last checked at `checked` is due again. Zero means now.
pub fn until_check(every: Duration, checked: Option<Timestamp>, now: Timestamp) -> Duration {
    match checked.map(|checked| now.duration_since(checked)).filter(|age| *age > -MAX_CLOCK_SKEW) {
        Some(age) => every.saturating_sub(age.try_into().unwrap_or_default()),
        None => Duration::ZERO,
    }
}

/// The newest release date that `minAge` allows.
pub fn cutoff(min_age: Duration, now: Timestamp) -> Timestamp {
    now.checked_sub(min_age).unwrap_or(Timestamp::UNIX_EPOCH).max(Timestamp::UNIX_EPOCH)
}

/// A daily run at a local time. Any number of missed runs are caught up with a single one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nightly {
    at: Time,
    /// The last run, or when the schedule was set.
    since: Timestamp,
}

impl Nightly {
    /// Continues the `stored` schedule unless its time has changed. Setting a schedule never triggers a run.
    pub fn resume(stored: Option<Self>, at: Time, now: Timestamp) -> Self {
        let goes_on = |stored: &Self| stored.at == at && stored.since.duration_since(now) < MAX_CLOCK_SKEW;
        stored.filter(goes_on).unwrap_or(Self { at, since: now })
    }

    /// How long until the next run. Zero means now.
    pub fn until_run(self, now: &ZonedDateTime) -> Duration {
        let zone = now.time_zone();
        let days = self.since.to_zoned_datetime(zone.clone()).date().series(jiff::Span::new().days(1));
        // With daylight saving, a skipped time runs after the gap, and a repeated time runs once.
        let mut runs = days.filter_map(|day| zone.to_timestamp(day.to_datetime(self.at)).ok());
        let next = runs.find(|run| *run > self.since).unwrap_or(Timestamp::MAX);
        next.duration_since(now.timestamp()).try_into().unwrap_or_default()
    }

    #[must_use]
    pub fn ran(self, now: Timestamp) -> Self {
        Self { since: now, ..self }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::time;
    use jiff::tz::TimeZone;

    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    fn berlin(text: &str) -> ZonedDateTime {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        text.parse::<jiff::civil::DateTime>().unwrap().to_zoned_datetime(zone).unwrap()
    }

    /// Sets a schedule for 02:30 at the first moment, and looks at the clock at each.
    fn runs(moments: impl IntoIterator<Item = ZonedDateTime>) -> Vec<String> {
        let (mut stored, mut runs) = (None, Vec::new());
        for now in moments {
            let nightly = stored.insert(Nightly::resume(stored, time(2, 30, 0, 0), now.timestamp()));
            if nightly.until_run(&now).is_zero() {
                *nightly = nightly.ran(now.timestamp());
                runs.push(now.strftime("%m-%d %H:%M %Z").to_string());
            }
        }
        runs
    }

    fn three_days_from(start: &str) -> impl Iterator<Item = ZonedDateTime> {
        (0..3 * 24 * 6).map(move |step| &berlin(start) + Duration::from_mins(10 * step))
    }

    #[test]
    fn a_check_is_due_after_its_period_however_long() {
        let checked = berlin("2027-01-04T12:00").timestamp();
        assert_eq!(until_check(6 * HOUR, None, checked), Duration::ZERO);
        assert_eq!(until_check(6 * HOUR, Some(checked), checked + 5 * HOUR), HOUR);
        assert_eq!(until_check(6 * HOUR, Some(checked), checked + 6 * HOUR), Duration::ZERO);
        assert_eq!(until_check(Duration::MAX, Some(checked), checked + HOUR), Duration::MAX - HOUR);
        assert_eq!(cutoff(Duration::MAX, checked), Timestamp::UNIX_EPOCH);
    }

    #[test]
    fn a_clock_that_is_set_back_neither_hurries_checks_nor_ends_them() {
        let checked = berlin("2027-01-04T12:00").timestamp();
        assert_eq!(until_check(6 * HOUR, Some(checked), checked - HOUR), 6 * HOUR);
        assert_eq!(until_check(6 * HOUR, Some(checked), checked - 9000 * HOUR), Duration::ZERO);
    }

    #[test]
    fn each_night_has_one_run_when_the_clocks_change() {
        let spring = ["03-27 02:30 CET", "03-28 03:30 CEST", "03-29 02:30 CEST"];
        assert_eq!(runs(three_days_from("2027-03-26T12:00")), spring);
        let autumn = ["10-30 02:30 CEST", "10-31 02:30 CEST", "11-01 02:30 CET"];
        assert_eq!(runs(three_days_from("2027-10-29T12:00")), autumn);
    }

    #[test]
    fn a_week_of_sleep_is_made_up_for_once() {
        let moments = ["2027-01-04T12:00", "2027-01-11T09:00", "2027-01-11T09:01", "2027-01-12T02:30"];
        assert_eq!(runs(moments.map(berlin)), ["01-11 09:00 CET", "01-12 02:30 CET"]);
    }

    #[test]
    fn a_corrected_clock_repeats_no_run_and_blocks_none() {
        let set_back = ["2027-01-04T12:00", "2027-01-05T02:30", "2027-01-05T01:00", "2027-01-05T02:31"];
        assert_eq!(runs(set_back.map(berlin)), ["01-05 02:30 CET"]);
        let years_off = ["2035-01-04T12:00", "2027-01-04T12:00", "2027-01-05T02:30"];
        assert_eq!(runs(years_off.map(berlin)), ["01-05 02:30 CET"]);
    }

    #[test]
    fn moving_the_time_starts_no_run() {
        let (night, noon) = (berlin("2027-01-04T02:30"), berlin("2027-01-04T12:00"));
        let stored = Nightly::resume(None, night.time(), night.timestamp());
        let moved = Nightly::resume(Some(stored), time(11, 0, 0, 0), noon.timestamp());
        assert_eq!(moved.until_run(&noon), 23 * HOUR);
    }
}
