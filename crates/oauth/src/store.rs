//! The sign-in to one server at one URL, in memory and on disk. Every client of the hub shares it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Error;
use crate::grant::Grant;

/// Stores outlive their connections, so that two can never spend the same refresh token.
static STORES: Mutex<BTreeMap<PathBuf, Arc<Store>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Store {
    path: PathBuf,
    pub state: Mutex<State>,
    /// Held by whoever replaces the grant.
    pub turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(crate) struct State {
    pub grant: Option<Arc<Grant>>,
    /// The disk refused the grant, so it exists only here.
    unsaved: bool,
    pub demands: Demands,
    /// By the digest of the credentials that were used, as another client's may still work.
    pub failed_renewals: BTreeMap<String, FailedRenewal>,
    pub on_secret: Option<Arc<OnSecret>>,
}

/// What the server's refusals have said about the next sign-in.
#[derive(Clone, Default)]
pub(crate) struct Demands {
    pub challenge: Option<String>,
    /// Every scope that it has asked for since the last login.
    pub scopes: Vec<String>,
}

/// It answers for the renewals that would follow it.
pub(crate) struct FailedRenewal {
    pub until: Instant,
    /// `None` where only a login helps.
    pub error: Option<Error>,
}

type OnSecret = dyn Fn(&str) + Send + Sync;

/// Waits until no refresh is under way. A hub that exited during one would lose the rotated token.
pub async fn finish_refreshes() {
    let stores: Vec<_> = STORES.lock().values().cloned().collect();
    for store in stores {
        let _turn = store.turn.lock().await;
        if store.state.lock().unsaved {
            store.save_or_warn().await;
        }
    }
}

impl Store {
    pub fn open(path: PathBuf) -> Arc<Store> {
        let create =
            || Arc::new(Store { path: path.clone(), state: Mutex::default(), turn: Default::default() });
        let store = STORES.lock().entry(path.clone()).or_insert_with(create).clone();
        // A damaged file is reported by the first call that needs it.
        _ = store.load();
        store
    }

    pub fn grant(&self) -> Option<Arc<Grant>> {
        self.state.lock().grant.clone()
    }

    pub fn load(&self) -> Result<Option<Arc<Grant>>, Error> {
        let mut state = self.state.lock();
        if state.grant.is_none() {
            state.grant = yard_os::fs::load(&self.path)?.map(Arc::new);
        }
        Ok(state.grant.clone())
    }

    /// The caller holds the turn.
    pub fn adopt(&self, grant: Grant) {
        let hear = self.state.lock().on_secret.clone();
        hear.iter().for_each(|hear| grant.secrets().for_each(|secret| hear(secret)));
        let mut state = self.state.lock();
        state.grant = Some(Arc::new(grant));
        state.failed_renewals.clear();
    }

    pub async fn sign_in(&self, grant: Grant) -> Result<(), Error> {
        let _turn = self.turn.lock().await;
        self.adopt(grant);
        self.state.lock().demands.scopes.clear();
        self.save().await
    }

    pub async fn sign_out(&self) -> Result<bool, Error> {
        let _turn = self.turn.lock().await;
        let stored = match fs_err::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            removed => removed.map(|()| true).map_err(yard_os::fs::Error::from)?,
        };
        let mut state = self.state.lock();
        state.unsaved = false;
        state.failed_renewals.clear();
        Ok(state.grant.take().is_some() || stored)
    }

    async fn save(&self) -> Result<(), Error> {
        let Some(grant) = self.grant() else { return Ok(()) };
        let path = self.path.clone();
        let saved = tokio::task::spawn_blocking(move || yard_os::fs::save(&path, &*grant)).await;
        let saved = saved.unwrap_or_else(|error| Err(io::Error::from(error).into()));
        self.state.lock().unsaved = saved.is_err();
        Ok(saved?)
    }

    pub async fn save_or_warn(&self) {
        if let Err(error) = self.save().await {
            tracing::warn!("a renewed sign-in is held in memory only: {error}");
        }
    }
}
