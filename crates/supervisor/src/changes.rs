//! Tells a session that one of the servers that it uses has changed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;
use yard_auth::User;

/// One subscriber's count of changes. Comparing it is all that a call pays to know that its view is current.
#[derive(Default)]
pub struct ChangeSignal {
    version: AtomicU64,
    changed: Notify,
}

impl ChangeSignal {
    pub fn version(&self) -> u64 {
        self.version.load(SeqCst)
    }

    pub async fn changed_since(&self, version: u64) {
        let changed = self.changed.notified();
        if self.version() == version {
            changed.await;
        }
    }

    pub(crate) fn raise(&self) {
        self.version.fetch_add(1, SeqCst);
        self.changed.notify_waiters();
    }
}

/// A subscription ends when its signal is dropped.
#[derive(Default)]
pub(crate) struct Subscribers(Mutex<Vec<Weak<ChangeSignal>>>);

impl Subscribers {
    pub fn add(&self, signal: &Arc<ChangeSignal>) {
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|signal| signal.strong_count() > 0);
        }
        all.push(Arc::downgrade(signal));
    }

    pub fn notify(&self) {
        self.0.lock().retain(|signal| signal.upgrade().inspect(|signal| signal.raise()).is_some());
    }
}

/// The sessions of each user, by the user's id.
#[derive(Default)]
pub(crate) struct UserSubscribers(Mutex<HashMap<Arc<str>, Subscribers>>);

impl UserSubscribers {
    pub fn add(&self, user: &User, signal: &Arc<ChangeSignal>) {
        self.0.lock().entry(user.id.clone()).or_default().add(signal);
    }

    pub fn notify(&self, user: &User) {
        self.0.lock().get(&user.id).into_iter().for_each(Subscribers::notify);
    }

    pub fn forget(&self, user: &User) {
        self.0.lock().remove(&user.id);
    }
}
