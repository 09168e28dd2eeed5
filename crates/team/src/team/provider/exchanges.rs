//! Anyone can begin a sign-in and come back with a made-up code, which must not let them flood the provider.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use yard_api::Error;
use yard_store::stable_id;

const INTERVAL: Duration = Duration::from_millis(50);
const MAX_WAIT: Duration = Duration::from_secs(10);
/// At one for each [`INTERVAL`], these cover the ten minutes for which a browser's cookie is good.
const MAX_USED_STATES: usize = 12_000;

#[derive(Default)]
pub(super) struct Exchanges(Mutex<Log>);

#[derive(Default)]
struct Log {
    next_at: Option<Instant>,
    used_states: VecDeque<u64>,
}

impl Exchanges {
    /// Returns once the code of the sign-in with this `state` may be sent to the provider.
    pub async fn take_turn(&self, state: &str) -> Result<(), Error> {
        let busy = |_| Error::new("too many people are signing in at once. Begin again in a minute");
        let (mut log, state) = (timeout(MAX_WAIT, self.0.lock()).await.map_err(busy)?, stable_id(state));
        if log.used_states.contains(&state) {
            return Err(Error::new("this sign-in has been used already. Begin a new one"));
        }
        if let Some(at) = log.next_at {
            sleep_until(at).await;
        }
        if log.used_states.len() == MAX_USED_STATES {
            log.used_states.pop_front();
        }
        log.used_states.push_back(state);
        log.next_at = Some(Instant::now() + INTERVAL);
        Ok(())
    }
}

#[tokio::test]
async fn each_state_gets_one_turn_and_turns_are_spaced() {
    let (exchanges, start) = (Exchanges::default(), Instant::now());
    for state in ["a", "b", "c"] {
        exchanges.take_turn(state).await.unwrap();
    }
    assert!(start.elapsed() >= INTERVAL * 2);
    assert!(exchanges.take_turn("b").await.unwrap_err().0.contains("used already"));
}
