//! Each user's state in memory.

mod admission;
mod changes;
mod credentials;
mod rights;

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::time::Instant;
use yard_api::Error;
use yard_auth::{Key, Policy, Refusal, User};

use crate::Team;
use crate::storage::UserRecord;
use crate::team::oauth::IssuedCode;
pub(crate) use admission::AccessEnded;
pub(crate) use credentials::StoredCredentials;
pub use rights::Rights;

pub(crate) struct Member {
    pub user: Arc<User>,
    pub credentials: Arc<StoredCredentials>,
    pub state: Mutex<MemberState>,
    /// Held while the provider is asked about them, with the time of the last attempt that failed.
    pub confirming: tokio::sync::Mutex<Option<Instant>>,
}

pub(crate) struct MemberState {
    pub record: UserRecord,
    /// `None` until the roles are known.
    pub rights: Option<Result<Rights, Refusal>>,
    /// Each key that is in use, by its id: as it was presented, and within the user's roles.
    pub admitted: HashMap<String, (Arc<Key>, Arc<Key>)>,
    /// What each of their browsers holds, once it has signed in at the provider.
    pub browser_key: Arc<Key>,
    pub codes: VecDeque<IssuedCode>,
    /// Whether a task keeps asking the provider about them.
    pub is_followed: bool,
    pub refusal_recorded_at: Option<Instant>,
}

impl Member {
    pub fn new(record: UserRecord, credentials: Arc<StoredCredentials>) -> Arc<Member> {
        let user = Arc::new(User::new(&record.id, &record.name, credentials.clone()));
        let state = MemberState {
            browser_key: browser_key(&record),
            record,
            rights: None,
            admitted: HashMap::default(),
            codes: VecDeque::new(),
            is_followed: false,
            refusal_recorded_at: None,
        };
        Arc::new(Member { user, credentials, state: state.into(), confirming: Default::default() })
    }

    pub fn has_access(&self) -> bool {
        matches!(self.state.lock().rights, Some(Ok(_)))
    }

    pub fn end_browser_sign_ins(&self) {
        let mut state = self.state.lock();
        let fresh = browser_key(&state.record);
        std::mem::replace(&mut state.browser_key, fresh).revoked.cancel();
        state.codes.clear();
    }

    pub fn record(&self) -> UserRecord {
        self.state.lock().record.clone()
    }
}

fn browser_key(user: &UserRecord) -> Arc<Key> {
    let policy = Policy { admin: true, ..Policy::default() };
    Arc::new(Key::new("web UI", &browser_key_id(&user.id), policy).of_user(Some(&user.name)))
}

fn browser_key_id(user_id: &str) -> String {
    format!("web {user_id}")
}

impl Team {
    pub(crate) fn member(&self, name: &str) -> Result<Arc<Member>, Error> {
        let found = self.members.read().get(&name.to_lowercase()).cloned();
        found.ok_or_else(|| {
            Error(format!("there is no user named {name:.100}. `mcpyard user list` shows them"))
        })
    }

    /// For a user who is no longer stored. Their name may be another's by now.
    pub(crate) fn forget(&self, member: &Member) {
        self.members.write().retain(|_, known| known.user.id != member.user.id);
        let mut state = member.state.lock();
        state.rights = None;
        state.end_admitted();
        self.access_ended.get().into_iter().for_each(|notify| notify(member.user.clone()));
    }

    pub(crate) fn all_members(&self) -> Vec<Arc<Member>> {
        self.members.read().values().cloned().collect()
    }

    pub fn user(&self, name: &str) -> Result<Arc<User>, Error> {
        Ok(self.member(name)?.user.clone())
    }

    pub fn rights(&self, user: &User) -> Option<Rights> {
        self.member(&user.name).ok().filter(|it| it.user.id == user.id)?.state.lock().rights.clone()?.ok()
    }

    pub fn is_blocked(&self, user: &User) -> bool {
        self.member(&user.name).is_ok_and(|member| member.state.lock().record.is_blocked)
    }

    pub fn created_at(&self, user: &User) -> jiff::Timestamp {
        self.member(&user.name)
            .map_or_else(|_| jiff::Timestamp::now(), |member| member.state.lock().record.created_at)
    }

    /// Whether the user signs in at the identity provider.
    pub fn has_identity(&self, user: &User) -> bool {
        self.member(&user.name).is_ok_and(|member| member.state.lock().record.identity.is_some())
    }
}
