//! One person of a team, as the rest of the hub knows them.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::Semaphore;

/// Fewer than a hub starts at once, so that one user's starts never take all of those.
const PARALLEL_STARTS: usize = 2;

/// A user's secrets and sign-ins, by name.
pub trait Credentials: Send + Sync {
    fn get(&self, name: &str) -> Option<String>;
    /// As another replica may just have left it. It blocks.
    fn get_stored(&self, name: &str) -> Result<Option<String>, String> {
        Ok(self.get(name))
    }
    /// `None` deletes it. It blocks.
    fn set(&self, name: &str, value: Option<&str>) -> Result<(), String>;
}

pub struct User {
    /// Random, and safe as a folder's name. A user who is made again under an old name has a new one.
    pub id: Arc<str>,
    pub name: Arc<str>,
    pub credentials: Arc<dyn Credentials>,
    pub start_permits: Arc<Semaphore>,
    credentials_version: AtomicU64,
    call_limit: ArcSwapOption<CallLimit>,
}

struct CallLimit {
    per_minute: NonZeroU32,
    limiter: DefaultDirectRateLimiter,
}

#[derive(Debug, thiserror::Error)]
#[error("Your role allows {per_minute} calls a minute, so this one was not sent. Try again in {} s.", wait.as_secs() + 1)]
pub struct TooManyCalls {
    per_minute: NonZeroU32,
    wait: Duration,
}

impl User {
    pub fn new(id: &str, name: &str, credentials: Arc<dyn Credentials>) -> User {
        User {
            id: id.into(),
            name: name.into(),
            credentials,
            start_permits: Arc::new(Semaphore::new(PARALLEL_STARTS)),
            credentials_version: 0.into(),
            call_limit: ArcSwapOption::empty(),
        }
    }

    /// It rises with each change of a secret or a sign-in, but not when a token is renewed.
    pub fn credentials_version(&self) -> u64 {
        self.credentials_version.load(SeqCst)
    }

    pub fn note_credentials_changed(&self) {
        self.credentials_version.fetch_add(1, SeqCst);
    }

    pub fn set_call_limit(&self, per_minute: Option<NonZeroU32>) {
        if self.call_limit.load().as_ref().map(|limit| limit.per_minute) != per_minute {
            let limit = |per_minute| CallLimit {
                per_minute,
                limiter: RateLimiter::direct(Quota::per_minute(per_minute)),
            };
            self.call_limit.store(per_minute.map(limit).map(Arc::new));
        }
    }

    pub fn has_call_limit(&self) -> bool {
        self.call_limit.load().is_some()
    }

    pub fn count_call(&self) -> Result<(), TooManyCalls> {
        let limit = self.call_limit.load();
        let Some(CallLimit { per_minute, limiter }) = limit.as_deref() else { return Ok(()) };
        let refuse = |until: governor::NotUntil<_>| TooManyCalls {
            per_minute: *per_minute,
            wait: until.wait_time_from(limiter.clock().now()),
        };
        limiter.check().map_err(refuse)
    }
}
