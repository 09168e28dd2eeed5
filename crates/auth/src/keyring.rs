//! The keys of one data directory. All methods but `check` and `is_empty` block.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwap;
use foldhash::HashMap;
use futures_util::FutureExt;
use jiff::Timestamp;
use subtle::ConstantTimeEq;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::error::MAX_KEYS_PER_USER;
use crate::stored::{KeysFile, StoredKey, UseFile};
use crate::{Error, Key, KeyView, NewKey, Refusal, token};

const SAVE_INTERVAL: Duration = Duration::from_secs(60);

pub struct Keyring {
    keys_path: PathBuf,
    use_path: PathBuf,
    loaded: ArcSwap<Loaded>,
    /// Held during a reload, so that an older reading of the file never replaces a newer.
    reloading: parking_lot::Mutex<()>,
    used: Notify,
}

#[derive(Default)]
struct Loaded {
    by_id: HashMap<String, Arc<LoadedKey>>,
    damage: Option<String>,
}

struct LoadedKey {
    stored: StoredKey,
    key: Arc<Key>,
    /// Seconds since the epoch, or 0.
    last_use: AtomicI64,
}

impl Keyring {
    pub fn open(data_dir: &Path) -> Keyring {
        let keyring = Keyring {
            keys_path: data_dir.join("keys.json"),
            use_path: data_dir.join("key-use.json"),
            loaded: ArcSwap::default(),
            reloading: Default::default(),
            used: Notify::new(),
        };
        // Each later use reports a damaged file.
        _ = keyring.reload();
        keyring
    }

    /// The key may have expired, and one of a user has yet to be put within their roles.
    pub fn check(&self, token: &str) -> Result<Arc<Key>, Refusal> {
        let loaded = self.loaded.load();
        if let Some(cause) = &loaded.damage {
            return Err(Refusal::Damaged(cause.clone()));
        }
        let slot = token::id_of(token).and_then(|id| loaded.by_id.get(id)).ok_or(Refusal::Unknown)?;
        if !bool::from(token::hash(token).ct_eq(&slot.stored.sha256)) {
            return Err(Refusal::Unknown);
        }
        let now = Timestamp::now().as_second();
        if slot.last_use.load(Relaxed) != now {
            slot.last_use.store(now, Relaxed);
            self.used.notify_one();
        }
        Ok(slot.key.clone())
    }

    /// Reads `keys.json` again, and revokes what is no longer in it. While it is damaged, that is every key.
    pub fn reload(&self) -> Result<(), Error> {
        let _reloading = self.reloading.lock();
        let (loaded, outcome) = match self.load_keys() {
            Ok(by_id) => (Loaded { by_id, damage: None }, Ok(())),
            Err(error) => (Loaded { damage: Some(error.to_string()), ..Loaded::default() }, Err(error)),
        };
        let loaded = Arc::new(loaded);
        for (id, old) in &self.loaded.swap(loaded.clone()).by_id {
            if !loaded.by_id.get(id).is_some_and(|new| Arc::ptr_eq(new, old)) {
                old.key.revoked.cancel();
            }
        }
        self.save_last_use();
        outcome
    }

    /// Returns the token. Only its hash is stored.
    pub fn create(&self, mut new: NewKey) -> Result<String, Error> {
        let is_legal = |letter: char| letter.is_alphanumeric() || "_-.@".contains(letter);
        if !(1..=64).contains(&new.name.chars().count()) || !new.name.chars().all(is_legal) {
            return Err(Error::BadName);
        }
        new.user = new.user.as_deref().map(yard_config::check_user_name).transpose()?;
        let (id, token) = token::generate()?;
        self.change(|keys| {
            let own = keys.iter().filter(|key| key.user == new.user);
            if own.clone().any(|key| key.name == new.name) {
                return Err(Error::Taken(new.name));
            }
            if let Some(user) = new.user.clone().filter(|_| own.count() >= MAX_KEYS_PER_USER) {
                return Err(Error::TooMany(user));
            }
            keys.push(StoredKey::new(new, id, token::hash(&token)));
            Ok(())
        })?;
        Ok(token)
    }

    /// Without a `user`, it is the key of no user, or else the only one of that name. Returns whose it was.
    pub fn revoke(&self, name: &str, user: Option<&str>) -> Result<Option<String>, Error> {
        let (wanted, mut holder) = (user.map(str::to_lowercase), None);
        self.change(|keys| {
            let named: Vec<_> = (0..keys.len()).filter(|&at| keys[at].name == name).collect();
            let at = match (named.iter().find(|&&at| keys[at].user == wanted), &named[..], user) {
                (Some(at), ..) | (None, [at], None) => *at,
                (None, [_, _, ..], None) => return Err(Error::Ambiguous),
                _ => return Err(Error::NotFound),
            };
            holder = keys.remove(at).user;
            Ok(())
        })?;
        Ok(holder)
    }

    pub fn revoke_all_of(&self, user: &str) -> Result<(), Error> {
        self.change(|keys| {
            keys.retain(|key| key.user.as_deref() != Some(user));
            Ok(())
        })
    }

    /// The names of the users who have a key. It does not block.
    pub fn users(&self) -> BTreeSet<String> {
        self.loaded.load().by_id.values().filter_map(|slot| slot.stored.user.clone()).collect()
    }

    pub fn list(&self) -> Result<Vec<KeyView>, Error> {
        let uses = self.uses().last_used_at;
        let view = |key: StoredKey| {
            let last_used_at = uses.get(&key.id).copied();
            key.view(last_used_at)
        };
        Ok(self.read_keys()?.into_iter().map(view).collect())
    }

    /// A damaged file is not empty.
    pub fn is_empty(&self) -> bool {
        let loaded = self.loaded.load();
        loaded.by_id.is_empty() && loaded.damage.is_none()
    }

    /// The times are only a convenience, so a failure to write them is passed over.
    pub fn save_last_use(&self) {
        if self.loaded.load().by_id.values().any(|slot| slot.last_use.load(Relaxed) != 0) {
            let merge = |saved: &mut UseFile| *saved = self.uses_with(saved);
            if let Err(yard_os::fs::Error::Damaged { .. }) = yard_os::fs::update(&self.use_path, merge) {
                _ = yard_os::fs::save(&self.use_path, &self.uses_with(&UseFile::default()));
            }
        }
    }

    /// Saves the times of last use now and then, and sleeps while no key is used.
    pub async fn keep_last_use(self: Arc<Self>) {
        let mut due = Instant::now();
        loop {
            self.used.notified().await;
            tokio::time::sleep_until(due).await;
            // This save covers the uses during that sleep.
            self.used.notified().now_or_never();
            let keyring = self.clone();
            _ = tokio::task::spawn_blocking(move || keyring.save_last_use()).await;
            due = Instant::now() + SAVE_INTERVAL;
        }
    }

    fn uses(&self) -> UseFile {
        self.uses_with(&yard_os::fs::load(&self.use_path).ok().flatten().unwrap_or_default())
    }

    /// Another replica may have saved a later use.
    fn uses_with(&self, saved: &UseFile) -> UseFile {
        let loaded = self.loaded.load();
        let uses = loaded.by_id.iter().filter_map(|(id, slot)| {
            let own = Some(slot.last_use.load(Relaxed))
                .filter(|second| *second != 0)
                .and_then(|it| Timestamp::from_second(it).ok());
            Some((id.clone(), own.max(saved.last_used_at.get(id).copied())?))
        });
        UseFile { last_used_at: uses.collect() }
    }

    fn change(&self, edit: impl FnOnce(&mut Vec<StoredKey>) -> Result<(), Error>) -> Result<(), Error> {
        // A file that would not load is left as it is.
        self.read_keys()?;
        yard_os::fs::update(&self.keys_path, |file: &mut KeysFile| edit(&mut file.keys))??;
        self.reload()
    }

    fn read_keys(&self) -> Result<Vec<StoredKey>, Error> {
        Ok(yard_os::fs::load::<KeysFile>(&self.keys_path)?.unwrap_or_default().keys)
    }

    fn load_keys(&self) -> Result<HashMap<String, Arc<LoadedKey>>, Error> {
        let before = self.loaded.load();
        let slots = self.read_keys()?.into_iter().map(|stored| {
            let id = stored.id.clone();
            if let Some(unchanged) = before.by_id.get(&id).filter(|slot| slot.stored == stored) {
                return Ok((id, unchanged.clone()));
            }
            let key = Arc::new(stored.key()?);
            Ok((id, Arc::new(LoadedKey { stored, key, last_use: 0.into() })))
        });
        slots.collect()
    }
}
