//! Counts, sizes and times as people read them, the same in the CLI, the web UI and messages.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

pub trait Quantity: Copy + TryInto<u64> {
    /// With thousands separators: `12,003`.
    fn grouped(self) -> String {
        match number(self) {
            small @ ..1000 => small.to_string(),
            large => format!("{},{:03}", (large / 1000).grouped(), large % 1000),
        }
    }

    /// With a noun in the singular or plural: `1 tool`, `2 processes`.
    fn counted(self, noun: &str) -> String {
        let ending = if noun.ends_with('s') { "es" } else { "s" };
        format!("{} {noun}{}", self.grouped(), if number(self) == 1 { "" } else { ending })
    }

    /// Bytes, rounded: `0.4 MB`, `61 MB`, `1.0 GB`.
    fn as_size(self) -> String {
        scaled(number(self) as f64 / 1e6, "MB", "GB")
    }

    /// Bytes, for a limit that is a whole number of mebibytes: `256 MiB`.
    fn as_mebibytes(self) -> String {
        format!("{} MiB", number(self) >> 20)
    }

    /// Microseconds, rounded: `0.4 ms`, `10 ms`, `1.0 s`.
    fn as_latency(self) -> String {
        scaled(number(self) as f64 / 1e3, "ms", "s")
    }
}

impl Quantity for u64 {}
impl Quantity for usize {}

fn number(quantity: impl Quantity) -> u64 {
    quantity.try_into().unwrap_or(u64::MAX)
}

fn scaled(value: f64, unit: &str, thousand_units: &str) -> String {
    match value {
        ..9.95 => format!("{value:.1} {unit}"),
        ..999.5 => format!("{value:.0} {unit}"),
        _ => format!("{:.1} {thousand_units}", value / 1e3),
    }
}

/// Rounded down to one unit: `59 s`, `5 min`, `47 h`, `2 days`.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => (seconds / 86_400).counted("day"),
    }
}

pub trait LocalTime {
    /// The [`duration`] between now and then, in either direction.
    fn distance(self) -> String;
    /// In this machine's time zone, with a `strftime` format.
    fn formatted(self, format: &str) -> String;
    /// The local time of day, with the date unless that is today.
    fn clock(self) -> String;
}

impl LocalTime for Timestamp {
    fn distance(self) -> String {
        duration(Timestamp::now().duration_since(self).unsigned_abs())
    }

    fn formatted(self, format: &str) -> String {
        ZonedDateTime::new(self, TimeZone::system()).strftime(format).to_string()
    }

    fn clock(self) -> String {
        let is_today = self.formatted("%F") == Timestamp::now().formatted("%F");
        self.formatted(if is_today { "%T" } else { "%F %T" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_change_their_unit_before_they_round_up_to_it() {
        assert_eq!([999u64, 1000, 12_003_004].map(Quantity::grouped), ["999", "1,000", "12,003,004"]);
        assert_eq!([440u64, 9_960, 999_600].map(Quantity::as_latency), ["0.4 ms", "10 ms", "1.0 s"]);
        assert_eq!([61_200_000u64, 999_900_000].map(Quantity::as_size), ["61 MB", "1.0 GB"]);
    }

    #[test]
    fn nouns_and_units_follow_the_number() {
        assert_eq!(
            [0u64, 1, 2].map(|count| count.counted("process")),
            ["0 processes", "1 process", "2 processes"]
        );
        let durations = [59, 60, 172_799, 172_800].map(Duration::from_secs).map(duration);
        assert_eq!(durations, ["59 s", "1 min", "47 h", "2 days"]);
    }
}
