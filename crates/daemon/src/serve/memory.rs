//! Gives freed memory back to the system. glibc keeps it for reuse, which is fast while there is work.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Notify;
use yard_os::allocator;

const TRIM_AFTER: Duration = Duration::from_secs(2);

static WOKE: Notify = Notify::const_new();

/// For the runtime to call each time its thread wakes.
pub fn note_work() {
    WOKE.notify_one();
}

/// Trims the heap shortly after each spell of work. It never returns, and sets no timer while the hub is idle.
pub async fn trim_after_work() {
    loop {
        WOKE.notified().await;
        tokio::time::sleep(TRIM_AFTER).await;
        allocator::trim();
        // Discard the wake-up that our own sleep caused.
        WOKE.notified().now_or_never();
    }
}
