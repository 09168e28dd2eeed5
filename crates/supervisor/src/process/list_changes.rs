//! The list changes that a process has announced, and how far its catalog has caught up. Each has a number.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::{Notify, watch};
use yard_wire::ListKind;

#[derive(Default)]
pub(crate) struct ListChanges {
    announced: AtomicU64,
    /// The last change after which the hub has tried to list.
    handled: watch::Sender<u64>,
    /// The last change that the catalog reflects.
    applied: AtomicU64,
    /// The last change to each of [`ListKind::ALL`].
    latest: [AtomicU64; 4],
    announcement: Notify,
}

impl ListChanges {
    /// An unknown `notification` counts for every list. Returns true if the catalog was current until now.
    pub fn announce(&self, notification: &str) -> bool {
        let was_current = !self.is_pending();
        let number = self.announced.fetch_add(1, Relaxed) + 1;
        let is_known = ListKind::ALL.iter().any(|kind| kind.notification() == notification);
        for kind in ListKind::ALL.into_iter().filter(|kind| !is_known || kind.notification() == notification)
        {
            self.latest[kind as usize].store(number, Relaxed);
        }
        self.announcement.notify_one();
        was_current
    }

    pub fn count(&self) -> u64 {
        self.announced.load(Relaxed)
    }

    pub fn is_pending(&self) -> bool {
        self.count() != *self.handled.borrow()
    }

    pub fn is_current(&self, kind: ListKind) -> bool {
        self.latest[kind as usize].load(Relaxed) <= self.applied.load(Relaxed)
    }

    /// After an attempt to list, which began when `count` changes had been announced.
    pub fn finish(&self, count: u64, has_succeeded: bool) {
        if has_succeeded {
            self.applied.store(count, Relaxed);
        }
        self.handled.send_replace(count);
    }

    pub async fn until_pending(&self) {
        while !self.is_pending() {
            self.announcement.notified().await;
        }
    }

    pub async fn next_attempt(&self) {
        _ = self.handled.subscribe().changed().await;
    }

    pub async fn caught_up(&self) {
        let count = self.count();
        _ = self.handled.subscribe().wait_for(|handled| *handled >= count).await;
    }
}
