//! Keeps a process's catalog in step with the list changes that it announces.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until, timeout};
use yard_upstream::Connection;
use yard_wire::{ListKind, ServerHello};

use super::Process;
use super::pool::Ending;
use crate::lists::Catalog;

const BETWEEN_LISTS: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct ListChanges {
    /// How many the process has announced, and how many of them the hub has dealt with.
    announced: AtomicU64,
    covered: watch::Sender<u64>,
    /// The number of the latest one for each of [`ListKind::ALL`], and of the latest that the catalog has.
    latest: [AtomicU64; 4],
    read: AtomicU64,
    announcement: Notify,
}

impl Process {
    pub(super) fn list_again(&self, notification: &str) {
        let (changes, was_current) = (&self.changes, !self.is_relisting());
        let number = changes.announced.fetch_add(1, Relaxed) + 1;
        let is_known = ListKind::ALL.iter().any(|kind| kind.notification() == notification);
        for kind in ListKind::ALL.into_iter().filter(|kind| !is_known || kind.notification() == notification)
        {
            changes.latest[kind as usize].store(number, Relaxed);
        }
        changes.announcement.notify_one();
        if was_current {
            self.pool.server().commons.announce();
        }
    }

    pub fn is_relisting(&self) -> bool {
        self.changes.announced.load(Relaxed) != *self.changes.covered.borrow()
    }

    /// Waits until the catalog covers the changes that have been announced so far.
    pub async fn relisted(&self) {
        let (announced, mut covered) =
            (self.changes.announced.load(Relaxed), self.changes.covered.subscribe());
        self.ended.run_until_cancelled(covered.wait_for(|covered| *covered >= announced)).await;
    }

    /// Lists its tools again until one is `name`, or until it has been ready for `patience`.
    pub async fn wait_for_tool(&self, name: &str, patience: Duration) {
        let has_it = || self.catalog().is_some_and(|catalog| catalog.tools().get(name).is_some());
        let mut pause = BETWEEN_LISTS;
        while !has_it() && !self.ended.is_cancelled() {
            let left = patience.saturating_sub(self.uptime());
            // Not every server announces a change.
            self.list_again(ListKind::Tools.notification());
            self.relisted().await;
            if has_it() || left.is_zero() {
                return;
            }
            _ = timeout(pause.min(left), self.changes.covered.subscribe().changed()).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Of an `earlier` catalog, it reads again only the lists that have changed, or that may have failed.
    pub(super) async fn list(
        &self,
        connection: &Connection,
        hello: &ServerHello,
        earlier: Option<&Catalog>,
    ) -> Result<Catalog, String> {
        let ListChanges { announced, covered, latest, read, .. } = &self.changes;
        let announced = announced.load(Relaxed);
        let kept = |kind: ListKind| {
            let is_current = latest[kind as usize].load(Relaxed) <= read.load(Relaxed);
            Some(earlier?.list(kind)).filter(|list| is_current && !list.items.is_empty()).cloned()
        };
        let listed =
            Catalog::read(connection, hello.clone(), kept, |cause| self.pool.server().report(cause)).await;
        covered.send_replace(announced);
        let mut catalog = listed?;
        read.store(announced, Relaxed);
        // A catalog is as old as its tools.
        if let Some(earlier) = earlier.filter(|earlier| std::ptr::eq(earlier.tools(), catalog.tools())) {
            catalog.listed_at = earlier.listed_at;
        }
        Ok(catalog)
    }

    pub(super) async fn follow_list_changes(
        self: &Arc<Self>,
        connection: &Connection,
        hello: &ServerHello,
    ) -> Ending {
        let (server, limit) = (self.pool.server(), self.pool.edition.settings.start_timeout);
        // The call that the process was started for goes first.
        tokio::task::yield_now().await;
        loop {
            while !self.is_relisting() {
                self.changes.announcement.notified().await;
            }
            let (began, announced) = (Instant::now(), self.changes.announced.load(Relaxed));
            match timeout(limit, self.list(connection, hello, self.catalog().as_deref())).await {
                Ok(Ok(catalog)) => {
                    self.catalog.store(Some(self.pool.listed(self, catalog).0));
                    self.nudge();
                }
                Ok(Err(cause)) => server.report(&format!("its changed lists could not be read: {cause}")),
                Err(_) => _ = self.changes.covered.send_replace(announced),
            }
            server.commons.announce();
            sleep_until(Instant::now() + BETWEEN_LISTS.max(began.elapsed())).await;
        }
    }
}
