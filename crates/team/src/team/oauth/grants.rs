//! The clients that users have let in. Each is served as a key of its user.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use yard_api::{ClientView, Error};
use yard_auth::{Key, Policy, User};

use crate::Team;
use crate::storage::GrantRecord;
use crate::team::users::Member;

/// A client that has not refreshed its token for this long has to sign in again.
const MAX_IDLE: Duration = Duration::from_hours(30 * 24);
const MAX_GRANTS_PER_USER: usize = 100;

#[derive(Clone)]
pub(crate) struct Grant {
    pub record: GrantRecord,
    pub key: Arc<Key>,
}

impl Grant {
    pub fn new(record: GrantRecord, member: &Member) -> Grant {
        // The user's roles decide whether it has the `yard-*` tools.
        let policy = Policy { admin: true, ..Policy::default() };
        let key = Key::new(&record.client_name, &format!("grant {}", record.id), policy);
        Grant { key: Arc::new(key.of_user(Some(&member.user.name))), record }
    }
}

impl GrantRecord {
    pub(super) fn has_lapsed(&self) -> bool {
        Timestamp::now().duration_since(self.refreshed_at).unsigned_abs() > MAX_IDLE
    }
}

impl Team {
    /// Call it within [`Self::write`]. Past a user's limit, the client that was refreshed longest ago makes way.
    pub(super) fn add_grant(&self, record: GrantRecord, member: &Member) -> Result<(), Error> {
        let own = self.clients(&member.user);
        let surplus = own.get(MAX_GRANTS_PER_USER - 1..).unwrap_or_default();
        self.delete_grants(|it| it.has_lapsed() || surplus.iter().any(|old| old.id == it.id))?;
        self.storage.save_grant(&record)?;
        self.grants.write().insert(record.id.clone(), Grant::new(record, member));
        Ok(())
    }

    /// Call it within [`Self::write`]. Their tokens end before the disk is asked. Returns what was deleted.
    pub(crate) fn delete_grants(
        &self,
        is_chosen: impl Fn(&GrantRecord) -> bool,
    ) -> Result<Vec<GrantRecord>, Error> {
        let deleted: Vec<_> =
            self.grants.write().extract_if(|_, it| is_chosen(&it.record)).map(|(_, it)| it).collect();
        deleted.iter().for_each(|grant| grant.key.revoked.cancel());
        deleted.into_iter().map(|it| self.storage.delete_grant(&it.record).map(|()| it.record)).collect()
    }

    /// The most recently refreshed first.
    pub fn clients(&self, user: &User) -> Vec<ClientView> {
        let view = |record: &GrantRecord| ClientView {
            id: record.id.clone(),
            name: record.client_name.clone(),
            destination: record.destination.clone(),
            server: record.audience.server().map(String::from),
            created_at: record.created_at,
            refreshed_at: record.refreshed_at,
        };
        let grants = self.grants.read();
        let own =
            grants.values().map(|it| &it.record).filter(|it| it.user_id == *user.id && !it.has_lapsed());
        let mut own: Vec<_> = own.map(view).collect();
        own.sort_by_key(|client| std::cmp::Reverse(client.refreshed_at));
        own
    }

    /// Returns the client's name.
    pub async fn disconnect(self: &Arc<Self>, user: &User, id: &str) -> Result<String, Error> {
        let (user_id, id) = (user.id.clone(), id.to_owned());
        let deleted =
            self.write(move |team| team.delete_grants(|it| it.id == id && it.user_id == *user_id)).await?;
        let gone = || Error::new("you have no such client. It may be disconnected already");
        deleted.into_iter().next().map(|grant| grant.client_name).ok_or_else(gone)
    }
}
