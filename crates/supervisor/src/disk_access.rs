//! Runs one server's file system work off the I/O thread. A hung mount then costs one thread, and only the server
//! whose files are on it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout};

/// A list of many servers would otherwise start a thread for each.
static WORKERS: Semaphore = Semaphore::const_new(4);
/// Work that takes longer stops counting against `WORKERS`.
const SLOW_AFTER: Duration = Duration::from_millis(20);
/// Callers of [`DiskAccess::try_run`] stop waiting for work that takes longer.
const STALLED_AFTER: Duration = Duration::from_secs(1);

/// Runs one piece of work at a time, so results reach the lifecycle in the order in which they were read.
#[derive(Clone, Default)]
pub(crate) struct DiskAccess {
    turn: Arc<tokio::sync::Mutex<()>>,
    stalled_since: watch::Sender<Option<Instant>>,
}

impl DiskAccess {
    pub fn stalled_since(&self) -> Option<Instant> {
        *self.stalled_since.borrow()
    }

    /// Once `work` has begun, it ends even if this future is dropped. If it stalls, `on_recovery` follows it.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        on_recovery: impl FnOnce() + Send + 'static,
    ) -> T {
        let (turn, stalled_since) = (self.turn.clone().lock_owned().await, self.stalled_since.clone());
        let task = tokio::spawn(async move {
            let (_turn, worker) = (turn, WORKERS.acquire().await);
            let mut work = tokio::task::spawn_blocking(work);
            if let Ok(result) = timeout(SLOW_AFTER, &mut work).await {
                return result;
            }
            drop(worker);
            if let Ok(result) = timeout(STALLED_AFTER, &mut work).await {
                return result;
            }
            stalled_since.send_replace(Some(Instant::now() - STALLED_AFTER));
            let result = work.await;
            stalled_since.send_replace(None);
            on_recovery();
            result
        });
        task.await.flatten().expect("disk work does not panic")
    }

    /// The same, but it returns early while this or earlier work is stalled.
    pub async fn try_run(
        &self,
        work: impl FnOnce() + Send + 'static,
        on_recovery: impl FnOnce() + Send + 'static,
    ) {
        let mut stalled_since = self.stalled_since.subscribe();
        tokio::select! {
            biased;
            _ = stalled_since.wait_for(Option::is_some) => {}
            () = self.run(work, on_recovery) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn stalled_work_holds_up_neither_other_servers_nor_later_callers() {
        let (hung, other) = (DiskAccess::default(), DiskAccess::default());
        let (release, released) = std::sync::mpsc::sync_channel::<()>(0);
        let (recovery, recovered) = tokio::sync::oneshot::channel();
        hung.try_run(move || _ = released.recv(), || _ = recovery.send(())).await;
        hung.try_run(|| unreachable!("a second thread would hang too"), || {}).await;
        assert!(hung.stalled_since().is_some() && other.stalled_since().is_none());
        assert_eq!(other.run(|| 1, || {}).await, 1);
        drop(release);
        recovered.await.unwrap();
        assert_eq!(hung.run(|| 2, || {}).await, 2);
    }
}
