//! The sign-in to one server at one URL, in memory and on disk. Every client of the hub shares it, or those of one user.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;
use yard_os::blocking;

use crate::Error;
use crate::grant::Grant;
use crate::place::Place;

/// Global, so that two connections can never spend the same refresh token.
static STORES: Mutex<BTreeMap<PathBuf, Arc<Store>>> = Mutex::new(BTreeMap::new());

const SAVE_RETRY_DELAY: std::time::Duration = std::time::Duration::from_secs(1);

pub(crate) struct Store {
    place: Place,
    pub state: Mutex<State>,
    /// Held while the grant is renewed, replaced or deleted.
    pub write_lock: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(crate) struct State {
    pub grant: Option<Arc<Grant>>,
    /// Saving the grant failed, so it exists only in memory.
    unsaved: bool,
    pub challenges: Challenges,
    /// Keyed by the digest of the credentials that were used, since another client's may still work.
    pub failed_renewals: BTreeMap<String, FailedRenewal>,
    pub on_secret: Option<Arc<OnSecret>>,
}

/// What the server's `WWW-Authenticate` challenges require of the next sign-in.
#[derive(Clone, Default)]
pub(crate) struct Challenges {
    pub latest: Option<String>,
    /// Every scope that it has asked for since the last login.
    pub scopes: Vec<String>,
}

/// A failed renewal, whose outcome is reused until `until` instead of asking the provider again.
pub(crate) struct FailedRenewal {
    pub until: Instant,
    /// `None` if the user has to sign in again.
    pub error: Option<Error>,
}

type OnSecret = dyn Fn(&str) + Send + Sync;

/// Reads every stored sign-in, once per data directory. It blocks, so call it at startup: the first
/// `Account::open` does it otherwise.
pub fn preload(data_dir: &Path) {
    static PRELOADED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let mut preloaded = PRELOADED.lock();
    if preloaded.insert(data_dir.into()) {
        yard_os::fs::documents_in(&folder(data_dir)).into_iter().for_each(Store::preload_file);
    }
}

pub(crate) fn folder(data_dir: &Path) -> PathBuf {
    data_dir.join("oauth")
}

/// Waits until no refresh is under way. A hub that exited during one would lose the rotated token.
pub async fn finish_refreshes() {
    let stores: Vec<_> = STORES.lock().values().cloned().collect();
    for store in stores {
        let _lock = store.write_lock.lock().await;
        if store.state.lock().unsaved {
            store.save_or_warn().await;
        }
    }
}

/// Takes over a sign-in that another replica has stored in this file, or deleted.
pub async fn follow_file(path: PathBuf) {
    Store::at(Place::File(path)).follow().await;
}

/// The same for all in one vault. Returns whether any has begun or ended, and not only been renewed.
pub async fn follow_vault(id: &str) -> bool {
    let stores =
        STORES.lock().values().filter(|it| it.place.key().starts_with(id)).cloned().collect::<Vec<_>>();
    let mut has_changed = false;
    for store in stores {
        has_changed |= store.follow().await;
    }
    has_changed
}

impl Store {
    async fn follow(&self) -> bool {
        let _lock = self.write_lock.lock().await;
        let identity = || self.grant().map(|grant| grant.identity.clone());
        let before = identity();
        _ = self.adopt_stored().await;
        identity() != before
    }

    /// Waits until no other replica renews the grant, and takes over what one has stored. The caller must hold
    /// `write_lock`.
    pub async fn take_turn(&self) -> Result<Option<yard_cluster::Lock>, Error> {
        let turn = self.lock_among_replicas().await.map_err(|cause| Error::Refresh(cause.to_string()))?;
        if turn.is_some() {
            self.adopt_stored().await?;
        }
        Ok(turn)
    }

    async fn lock_among_replicas(&self) -> Result<Option<yard_cluster::Lock>, Error> {
        yard_cluster::lock(&self.place.lock_name()).await.map_err(|cause| Error::Vault(cause.to_string()))
    }

    /// No other replica gets its turn until the grant is saved, as it would spend the old refresh token.
    pub async fn save_renewed(self: &Arc<Self>, turn: Option<yard_cluster::Lock>) {
        self.save_or_warn().await;
        if let Some(turn) = turn.filter(|_| self.state.lock().unsaved) {
            let this = self.clone();
            tokio::spawn(async move {
                while this.save().await.is_err() {
                    tokio::time::sleep(SAVE_RETRY_DELAY).await;
                }
                drop(turn);
            });
        }
    }

    async fn adopt_stored(&self) -> Result<(), Error> {
        // What could not be saved is newer than what is stored.
        if self.state.lock().unsaved {
            return self.save().await;
        }
        let place = self.place.clone();
        let json = |grant: Option<&Grant>| serde_json::to_string(&grant).ok();
        match blocking(move || place.load_stored()).await? {
            stored if json(stored.as_ref()) == json(self.grant().as_deref()) => {}
            Some(stored) => self.set_grant(stored),
            None => self.state.lock().grant = None,
        }
        Ok(())
    }

    /// The store in the file `name`. It reads the disk only if nothing has called [`preload`] for `data_dir`.
    pub fn open(data_dir: &Path, name: &str) -> Arc<Store> {
        preload(data_dir);
        Store::at(Place::File(folder(data_dir).join(name)))
    }

    /// A vault is in memory, so it is read at once.
    pub fn at(place: Place) -> Arc<Store> {
        let create = || {
            let grant = if let Place::Vault(..) = place { place.load().ok().flatten() } else { None };
            let state = State { grant: grant.map(Arc::new), ..State::default() };
            Arc::new(Store { place: place.clone(), state: state.into(), write_lock: Default::default() })
        };
        STORES.lock().entry(place.key()).or_insert_with(create).clone()
    }

    /// Reads the file at `path` into its store. It blocks.
    pub fn preload_file(path: PathBuf) {
        // A damaged file is reported later, by `load`.
        if let Ok(Some(grant)) = yard_os::fs::load(&path) {
            Store::at(Place::File(path)).state.lock().grant.get_or_insert(Arc::new(grant));
        }
    }

    pub fn grant(&self) -> Option<Arc<Grant>> {
        self.state.lock().grant.clone()
    }

    /// The grant in memory, or else the one on disk. A damaged file is an error.
    pub async fn load(&self) -> Result<Option<Arc<Grant>>, Error> {
        if let Some(grant) = self.grant() {
            return Ok(Some(grant));
        }
        // Without the lock, this could restore a grant that a logout deletes meanwhile.
        let _lock = self.write_lock.lock().await;
        let place = self.place.clone();
        let stored = blocking(move || place.load()).await?;
        let mut state = self.state.lock();
        state.grant = state.grant.take().or(stored.map(Arc::new));
        Ok(state.grant.clone())
    }

    /// The caller must hold `write_lock`.
    pub fn set_grant(&self, grant: Grant) {
        let listener = self.state.lock().on_secret.clone();
        listener.iter().for_each(|listener| grant.secrets().for_each(|secret| listener(secret)));
        let mut state = self.state.lock();
        state.grant = Some(Arc::new(grant));
        state.failed_renewals.clear();
    }

    pub async fn sign_in(&self, grant: Grant) -> Result<(), Error> {
        let _lock = self.write_lock.lock().await;
        let _turn = self.lock_among_replicas().await?;
        self.set_grant(grant);
        self.state.lock().challenges.scopes.clear();
        self.save().await
    }

    pub async fn sign_out(&self) -> Result<bool, Error> {
        let _lock = self.write_lock.lock().await;
        let (_turn, place) = (self.lock_among_replicas().await?, self.place.clone());
        let stored = blocking(move || place.delete()).await?;
        let mut state = self.state.lock();
        state.unsaved = false;
        state.failed_renewals.clear();
        Ok(state.grant.take().is_some() || stored)
    }

    async fn save(&self) -> Result<(), Error> {
        let Some(grant) = self.grant() else { return Ok(()) };
        let place = self.place.clone();
        let saved = blocking(move || place.save(&grant)).await;
        self.state.lock().unsaved = saved.is_err();
        saved
    }

    async fn save_or_warn(&self) {
        if let Err(error) = self.save().await {
            tracing::warn!("a renewed sign-in is held in memory only: {error}");
        }
    }
}
