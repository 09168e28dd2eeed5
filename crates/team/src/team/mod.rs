//! The team's state, and its loading.

mod following;
mod oauth;
mod provider;
mod settings;
mod users;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use tokio_util::task::TaskTracker;
use yard_api::Error;
use yard_config::Timeouts;
use yard_journal::Journal;
use yard_store::TokenSigner;

use crate::storage::Storage;
pub use following::ChangedUser;
use following::Following;
pub use oauth::{AuthorizationRequest, ClientCredentials, OAuthError, TokenRequest};
use oauth::{Documents, Grant};
pub use provider::PendingSignIn;
use provider::Provider;
pub use settings::Settings;
pub use users::Rights;
use users::{AccessEnded, Member, StoredCredentials};

pub struct Options {
    pub data_dir: PathBuf,
    pub secret_key: Option<String>,
    /// For a replica.
    pub shared: Option<Arc<yard_cluster::SharedState>>,
    pub signer: Arc<TokenSigner>,
    pub journal: Arc<Journal>,
    pub timeouts: Timeouts,
    /// The hub exits only once these have ended.
    pub tasks: TaskTracker,
}

pub struct Team {
    pub(crate) storage: Arc<Storage>,
    pub(crate) signer: Arc<TokenSigner>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) timeouts: Timeouts,
    pub(crate) tasks: TaskTracker,
    pub(crate) settings: ArcSwap<Settings>,
    /// By name.
    pub(crate) members: RwLock<HashMap<String, Arc<Member>>>,
    /// By id.
    pub(crate) grants: RwLock<HashMap<String, Grant>>,
    pub(crate) documents: Documents,
    pub(crate) access_ended: OnceLock<AccessEnded>,
    /// Held from the reading of a record until its change is stored and in memory.
    writing: Arc<tokio::sync::Mutex<()>>,
    pub(crate) following: Mutex<Following>,
}

impl Team {
    /// It blocks. Nobody has a role until the first [`Self::configure`].
    pub fn open(options: Options) -> Result<Arc<Team>, Error> {
        let Options { data_dir, secret_key, shared, signer, journal, timeouts, tasks } = options;
        let following = Following::from_now(shared.as_deref()).into();
        let storage = Arc::new(Storage::new(&data_dir, secret_key, shared));
        let contents = storage.load()?;
        let mut values = HashMap::<String, HashMap<String, String>>::default();
        for credential in contents.credentials {
            values.entry(credential.user_id).or_default().insert(credential.name, credential.value);
        }
        let by_id: HashMap<_, _> = (contents.users.into_iter())
            .map(|record| {
                let credentials = StoredCredentials::new(
                    &storage,
                    &record.id,
                    values.remove(&record.id).unwrap_or_default(),
                );
                (record.id.clone(), Member::new(record, credentials))
            })
            .collect();
        let grants = contents.grants.into_iter().filter_map(|record| {
            let member = by_id.get(&record.user_id)?;
            Some((record.id.clone(), Grant::new(record, member)))
        });
        Ok(Arc::new(Team {
            grants: RwLock::new(grants.collect()),
            members: RwLock::new(by_id.into_values().map(|it| (it.user.name.to_string(), it)).collect()),
            storage,
            signer,
            journal,
            timeouts,
            tasks,
            settings: ArcSwap::default(),
            documents: Documents::default(),
            access_ended: OnceLock::new(),
            writing: Arc::default(),
            following,
        }))
    }

    /// It holds at once, also for open streams.
    pub fn configure(&self, mut settings: Settings) {
        // The old one has the provider's metadata and keys.
        if let Some((new, old)) = settings.provider.as_mut().zip(self.provider())
            && new.settings == old.settings
        {
            *new = old;
        }
        settings
            .provider
            .iter()
            .flat_map(|it| &it.settings.client_secret)
            .for_each(|it| self.journal.add_secret(it));
        self.settings.store(Arc::new(settings));
        self.all_members().iter().for_each(|member| self.review(member, "server file"));
    }

    pub(crate) fn provider(&self) -> Option<Arc<Provider>> {
        self.settings.load().provider.clone()
    }

    /// The hub's own origin, where it has an identity provider.
    pub fn issuer(&self) -> Option<String> {
        self.settings.load().provider.as_ref().map(|provider| provider.origin.clone())
    }

    pub fn has_provider(&self) -> bool {
        self.settings.load().provider.is_some()
    }

    pub fn has_users_with_keys_alone(&self) -> bool {
        self.all_members().iter().any(|member| member.state.lock().record.identity.is_none())
    }

    pub fn has_users(&self) -> bool {
        !self.members.read().is_empty() || self.has_provider()
    }

    /// Runs a change off the I/O thread, one at a time, and once begun to its end even if the caller leaves.
    pub(crate) async fn write<T: Send + 'static, E: From<Error> + Send + 'static>(
        self: &Arc<Self>,
        change: impl FnOnce(&Team) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        // Those that wait take no thread.
        let (writing, team) = (self.writing.clone().lock_owned().await, self.clone());
        let work = move || {
            let (_writing, mut has_begun) = (writing, false);
            let outcome = team.storage.exclusively(|| {
                team.read_changes()?;
                has_begun = true;
                Ok(change(&team))
            });
            if has_begun && outcome.is_err() {
                team.following.lock().read_all_again();
            }
            outcome?
        };
        self.tasks.spawn_blocking(work).await.expect("a change does not panic")
    }

    /// Puts something that concerns `user` into the activity record.
    pub(crate) fn record(&self, user: &str, actor: &str, action: &str, error: Option<&str>) {
        self.journal.record_action_of(Some(user), actor, action, None, error);
    }
}
