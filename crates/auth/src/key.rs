//! What a client over HTTP has proved that it holds: an API key, or a user's consent to that client.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use yard_config::{Invalid, parse_duration};

use crate::{Policy, User};

#[derive(Default)]
pub struct Key {
    pub name: String,
    /// Not secret. A key that is made again under an old name has a new one.
    pub id: String,
    pub policy: Policy,
    /// Such a key serves only once [`Self::for_user`] has put it within that user's roles.
    pub user_name: Option<String>,
    pub user: Option<Arc<User>>,
    pub expires_at: Option<Timestamp>,
    pub revoked: CancellationToken,
    /// It stands for a client of another replica, which has checked that client and records its calls.
    pub is_relayed: bool,
    is_replaced: AtomicBool,
}

impl Key {
    pub fn new(name: &str, id: &str, policy: Policy) -> Key {
        Key { name: name.into(), id: id.into(), policy, ..Key::default() }
    }

    pub fn relayed(client: &str) -> Key {
        Key {
            is_relayed: true,
            ..Key::new("another replica", &format!("relayed {client}"), Policy::default())
        }
    }

    pub fn of_user(self, name: Option<&str>) -> Key {
        Key { user_name: name.map(String::from), ..self }
    }

    pub fn expiring(self, expires_at: Option<Timestamp>) -> Key {
        Key { expires_at, ..self }
    }

    /// The same key with no more than `roles` allow. It is revoked with this one, and can also be revoked alone.
    pub fn for_user(&self, user: Arc<User>, roles: Option<Vec<Arc<Policy>>>) -> Key {
        let admin = self.policy.admin && roles.as_ref().is_none_or(|roles| roles.iter().any(|it| it.admin));
        Key {
            user: Some(user),
            user_name: self.user_name.clone(),
            expires_at: self.expires_at,
            revoked: self.revoked.child_token(),
            ..Key::new(&self.name, &self.id, Policy { admin, roles, ..self.policy.clone() })
        }
    }

    /// Ends it in favour of one with other roles, which takes over its processes.
    pub fn replace(&self) {
        self.is_replaced.store(true, Relaxed);
        self.revoked.cancel();
    }

    pub fn is_replaced(&self) -> bool {
        self.is_replaced.load(Relaxed)
    }

    pub fn has_ended(&self) -> bool {
        self.revoked.is_cancelled() || self.expires_at.is_some_and(|at| at <= Timestamp::now())
    }

    /// Returns once it is revoked or has expired.
    pub async fn ended(&self) {
        while !self.has_ended() {
            let Some(at) = self.expires_at else { return self.revoked.cancelled().await };
            let left = Timestamp::now().duration_until(at).try_into().unwrap_or_default();
            self.revoked.run_until_cancelled(tokio::time::sleep(left)).await;
        }
    }
}

/// A key that is yet to be made.
#[derive(Clone, Default)]
pub struct NewKey {
    pub name: String,
    pub policy: Policy,
    pub user: Option<String>,
    pub expires_at: Option<Timestamp>,
}

impl NewKey {
    /// The time that lies a duration such as `90d` ahead.
    pub fn expiry_after(duration: &str) -> Result<Timestamp, Invalid> {
        let duration = Some(parse_duration(duration.trim())?).filter(|it| !it.is_zero());
        let expiry = duration.and_then(|it| Timestamp::now().checked_add(it).ok());
        expiry.ok_or("expected a duration above 0 and of a usual size, such as 12h or 90d".into())
    }
}

/// A key as a person sees it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyView {
    pub name: String,
    pub user: Option<String>,
    pub servers: Option<Vec<String>>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub read_only: bool,
    pub admin: bool,
    pub search: bool,
    pub workspace: Option<PathBuf>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub last_used_at: Option<Timestamp>,
}

impl KeyView {
    pub fn label(&self) -> String {
        key_label(self.user.as_deref(), &self.name)
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|at| at <= Timestamp::now())
    }
}

/// What a key is called in the activity record: `laptop`, or `ana (laptop)` for a user's.
pub fn key_label(user: Option<&str>, name: &str) -> String {
    user.map_or_else(|| name.into(), |user| format!("{user} ({name})"))
}
