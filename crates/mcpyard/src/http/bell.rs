//! Wakes a connection's task, and can be muffled for a moment.
//!
//! hyper wakes the task whenever a frame of a request's body is taken, to fetch the next. After the last frame that
//! only polls the connection and its whole call once more.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

pub struct Bell {
    task: Waker,
    is_muffled: AtomicBool,
}

impl Bell {
    pub async fn for_this_task() -> Arc<Bell> {
        let task = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        Arc::new(Bell { task, is_muffled: AtomicBool::new(false) })
    }

    /// Runs `work` with this bell as its waker.
    pub async fn drive<T>(self: &Arc<Self>, work: impl Future<Output = T>) -> T {
        let (waker, mut work) = (Waker::from(self.clone()), pin!(work));
        poll_fn(|_| work.as_mut().poll(&mut Context::from_waker(&waker))).await
    }

    /// Nothing rings while `act` runs, so no other thread may be at work for the task. The caller rings
    /// afterwards if that may have been needed.
    pub fn muffled<T>(&self, act: impl FnOnce() -> T) -> T {
        self.is_muffled.store(true, Relaxed);
        let outcome = act();
        self.is_muffled.store(false, Relaxed);
        outcome
    }

    pub fn ring(&self) {
        if !self.is_muffled.load(Relaxed) {
            self.task.wake_by_ref();
        }
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.ring();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.ring();
    }
}
