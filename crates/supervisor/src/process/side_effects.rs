//! Tells a process's task that a call has ended, so that it can look for written files and detached children.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct SideEffects {
    /// False for most servers, whose calls then cost nothing here.
    pub is_tracked: AtomicBool,
    /// When the first call since the last scan began.
    called_at: Mutex<Option<SystemTime>>,
    call_ended: Notify,
}

impl SideEffects {
    pub fn call_began(&self) {
        if self.is_tracked.load(Relaxed) {
            self.called_at.lock().get_or_insert_with(SystemTime::now);
        }
    }

    pub fn call_ended(&self) {
        if self.is_tracked.load(Relaxed) {
            self.call_ended.notify_one();
        }
    }

    /// Waits for the end of a call, and returns when the first call since the last wait began.
    pub async fn next_call(&self) -> Option<SystemTime> {
        self.call_ended.notified().await;
        self.called_at.lock().take()
    }
}
