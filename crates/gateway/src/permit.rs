//! A call's permit under its server's `concurrency`.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

/// A server may still be at work on a call that was cancelled.
const CANCEL_GRACE: Duration = Duration::from_secs(1);

/// Dropping it, as a cancellation does, frees the permit a moment later.
pub(crate) struct ConcurrencyPermit(Option<Arc<Claim>>);

struct Claim {
    permits: Arc<Semaphore>,
    held: Mutex<Option<OwnedSemaphorePermit>>,
}

/// The permit of a call that waits for its client, which other calls may use meanwhile.
#[derive(Default)]
pub(crate) struct SuspendedPermit(Weak<Claim>);

impl ConcurrencyPermit {
    pub fn new(permit: Option<OwnedSemaphorePermit>) -> ConcurrencyPermit {
        let claim = |permit: OwnedSemaphorePermit| Claim {
            permits: permit.semaphore().clone(),
            held: Mutex::new(Some(permit)),
        };
        ConcurrencyPermit(permit.map(claim).map(Arc::new))
    }

    /// The server has answered.
    pub fn release(mut self) {
        self.0 = None;
    }

    pub fn suspend(&self) -> SuspendedPermit {
        let Some(claim) = &self.0 else { return SuspendedPermit::default() };
        if let Ok(mut held) = claim.held.try_lock() {
            *held = None;
        }
        SuspendedPermit(Arc::downgrade(claim))
    }
}

impl Drop for ConcurrencyPermit {
    fn drop(&mut self) {
        if let Some(claim) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(async move { (tokio::time::sleep(CANCEL_GRACE).await, claim).0 });
        }
    }
}

impl SuspendedPermit {
    /// Runs `go_on` once the call has a permit again.
    pub fn resume(self, go_on: impl FnOnce() + Send + 'static) {
        let Some(claim) = self.0.upgrade() else { return go_on() };
        tokio::spawn(async move {
            let mut held = claim.held.lock().await;
            if held.is_none() {
                *held = claim.permits.clone().acquire_owned().await.ok();
            }
            drop(held);
            go_on();
        });
    }
}
