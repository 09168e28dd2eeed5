//! Whether a server is down, and when it is tried again. It does no I/O, and is told the time.

use std::time::Duration;

use tokio::time::Instant;
use yard_auth::OwnerId;
use yard_os::Backoff;
use yard_upstream::Cause;

const BACKOFF: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_mins(5));
/// A process that crashes sooner than this after it got ready is part of a crash loop.
const STABLE_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub(crate) struct Health {
    pub(super) failures: u32,
    /// When a process last got ready.
    pub ready_at: Option<Instant>,
    pub outage: Option<Outage>,
}

#[derive(Clone, Debug)]
pub struct Outage {
    pub cause: String,
    /// `None` where only a sign-in helps.
    pub retry_at: Option<Instant>,
    /// Set where one client's own process crashed, which says nothing about the others'.
    only_for: Option<OwnerId>,
    /// `cause` without its stderr, where that may tell of another client's calls.
    public_cause: Option<String>,
}

#[derive(Default)]
pub(crate) struct Crash {
    pub cause: Cause,
    pub ready_for: Duration,
    /// The client whose own process it was.
    pub owner: Option<OwnerId>,
    pub was_used: bool,
}

impl Health {
    /// For a server that has an outage.
    pub fn state(&self) -> yard_api::State {
        if self.ready_at.is_some() { yard_api::State::Degraded } else { yard_api::State::Failed }
    }

    /// Whether it has no failure to remember.
    pub fn is_clean(&self) -> bool {
        self.outage.is_none() && self.failures == 0
    }

    pub fn came_up(&mut self, now: Instant) {
        (self.ready_at, self.outage) = (Some(now), None);
    }

    /// A process ended, and not by a crash.
    pub fn ended_well(&mut self) {
        if self.outage.is_none() {
            self.failures = 0;
        }
    }

    pub fn crashed(&mut self, Crash { cause, ready_for, owner, was_used }: Crash, now: Instant) -> Instant {
        if ready_for >= STABLE_AFTER {
            self.failures = 0;
        }
        let only_for = owner.filter(|_| self.outage.is_none());
        let retry_at = self.failed(cause.to_string(), now);
        if let Some(outage) = &mut self.outage {
            outage.only_for = only_for;
            outage.public_cause = (was_used && only_for.is_none()).then_some(cause.message);
        }
        retry_at
    }

    /// Returns the time of the retry. Failures within one backoff delay count as one.
    pub fn failed(&mut self, cause: String, now: Instant) -> Instant {
        let planned = self.outage.as_ref().and_then(|outage| outage.retry_at).filter(|at| *at > now);
        let retry_at = planned.unwrap_or_else(|| {
            self.failures = self.failures.saturating_add(1);
            now + BACKOFF.delay(self.failures - 1)
        });
        self.outage = Some(Outage { retry_at: Some(retry_at), ..Outage::lasting(cause) });
        retry_at
    }

    pub fn needs_login(&mut self, cause: String) {
        self.outage = Some(Outage::lasting(cause));
    }

    pub fn outage_for(&self, owner: OwnerId) -> Option<&Outage> {
        self.outage.as_ref().filter(|outage| outage.only_for.is_none_or(|only| only == owner))
    }
}

impl Outage {
    /// An outage that no retry would end.
    pub fn lasting(cause: String) -> Outage {
        Outage { cause, retry_at: None, only_for: None, public_cause: None }
    }

    pub fn cause_for_clients(&self) -> &str {
        self.public_cause.as_ref().unwrap_or(&self.cause)
    }

    pub fn is_due(&self, now: Instant) -> bool {
        self.retry_at.is_some_and(|at| at <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_from_a_second_to_five_minutes_also_in_a_crash_loop() {
        let (mut health, mut now) = (Health::default(), Instant::now());
        let pauses = [(); 40].map(|()| {
            health.came_up(now);
            let retry_at =
                health.crashed(Crash { ready_for: Duration::from_secs(1), ..Crash::default() }, now);
            (retry_at - std::mem::replace(&mut now, retry_at)).as_secs()
        });
        assert_eq!(pauses[..11], [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
        assert_eq!(pauses[39], 300);
        health.came_up(now);
        assert_eq!(
            health.crashed(Crash { ready_for: STABLE_AFTER, ..Crash::default() }, now),
            now + BACKOFF.first
        );
    }

    #[test]
    fn failures_within_one_pause_count_once() {
        let (mut health, now) = (Health::default(), Instant::now());
        let first = health.failed(String::new(), now);
        assert_eq!(health.failed(String::new(), now + Duration::from_millis(10)), first);
        assert_eq!(health.failed(String::new(), first), first + 2 * BACKOFF.first);
    }

    #[test]
    fn the_crash_of_an_own_process_spares_other_clients_until_a_start_fails() {
        let (mut health, now) = (Health::default(), Instant::now());
        let retry_at = health.crashed(Crash { owner: Some(1), ..Crash::default() }, now);
        assert!(health.outage_for(1).is_some() && health.outage_for(2).is_none());
        health.failed(String::new(), retry_at);
        assert!(health.outage_for(2).is_some());
    }
}
