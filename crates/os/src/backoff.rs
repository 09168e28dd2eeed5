//! Exponential backoff between retries.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Backoff {
    pub first: Duration,
    pub max: Duration,
}

impl Backoff {
    pub const fn new(first: Duration, max: Duration) -> Backoff {
        Backoff { first, max }
    }

    /// The pause before a retry: `first` for attempt 0, then doubling up to `max`.
    pub fn delay(&self, attempt: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(attempt)).min(self.max)
    }
}

#[test]
fn the_delay_doubles_up_to_the_maximum() {
    let backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(5));
    assert_eq!([0, 1, 2, 3, u32::MAX].map(|attempt| backoff.delay(attempt).as_secs()), [1, 2, 4, 5, 5]);
}
