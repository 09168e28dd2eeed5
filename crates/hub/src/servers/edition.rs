//! One entry with one install. A reload, a restart or an update replaces a server's edition with a new one.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use yard_config::Entry;
use yard_packages::Install;

use super::listing::Listings;
use super::{Pool, Server};
use crate::client::{Client, Kind};
use crate::launch::{Identity, Launch, Recipe, Settings};

pub(crate) struct Edition {
    pub server: Arc<Server>,
    pub entry: Arc<Entry>,
    pub settings: Settings,
    pub install: Option<Install>,
    pub(super) listings: Listings,
    pools: Mutex<Pools>,
    is_closed: AtomicBool,
}

#[derive(Default)]
struct Pools {
    /// A pool lives for as long as a session or a process uses it.
    all: HashMap<Identity, Weak<Pool>>,
    /// These outlive their askers, so that a failure stays in `status` and is retried.
    of_hub: Option<Arc<Pool>>,
    of_console: Option<Arc<Pool>>,
}

impl Edition {
    pub fn new(server: Arc<Server>, entry: Arc<Entry>, install: Option<Install>) -> Arc<Edition> {
        Arc::new(Edition {
            settings: Settings::of(&entry),
            server,
            entry,
            install,
            listings: Listings::default(),
            pools: Mutex::default(),
            is_closed: AtomicBool::new(false),
        })
    }

    /// The pool of this client's launch, or why the client cannot have the server.
    pub fn pool(self: &Arc<Self>, client: &Arc<Client>) -> Result<Arc<Pool>, String> {
        let launch = self.launch(client)?;
        let mut pools = self.pools.lock();
        let pool = pools.all.get(&launch.identity).and_then(Weak::upgrade).unwrap_or_else(|| {
            let pool = Pool::new(self.clone(), launch, client.clone());
            pools.all.retain(|_, pool| pool.strong_count() > 0);
            pools.all.insert(pool.launch.identity.clone(), Arc::downgrade(&pool));
            pool
        });
        if client.kind == Kind::Hub && !self.entry.lazy {
            pool.state.lock().sharing.keep_one();
        }
        match client.kind {
            _ if self.is_closed() => {}
            Kind::Hub => pools.of_hub = Some(pool.clone()),
            Kind::Console => pools.of_console = Some(pool.clone()),
            Kind::Connect | Kind::Key => {}
        }
        Ok(pool)
    }

    pub fn launch(&self, client: &Client) -> Result<Launch, String> {
        let Edition { server, entry, settings, install, .. } = self;
        Recipe { server: &server.name, entry, settings, install: install.as_ref(), commons: &server.commons }
            .resolve(client)
    }

    pub fn pools(&self) -> Vec<Arc<Pool>> {
        self.pools.lock().all.values().filter_map(Weak::upgrade).collect()
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    /// Takes no more calls. Each process stops once its calls have ended, or after `grace`.
    pub fn close(&self, grace: Duration) {
        self.is_closed.store(true, Ordering::Relaxed);
        self.pools().iter().for_each(|pool| pool.close(grace));
        let mut pools = self.pools.lock();
        (pools.of_hub, pools.of_console) = (None, None);
    }
}
