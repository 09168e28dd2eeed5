//! Brings what another replica has changed about a user into this one's memory.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use yard_api::Error;
use yard_auth::User;
use yard_cluster::{Kind, SharedState};

use crate::Team;
use crate::storage::{Contents, GrantRecord};
use crate::team::oauth::Grant;
use crate::team::users::{Member, StoredCredentials};

/// What the rest of the hub has to act on.
pub struct ChangedUser {
    pub user: Arc<User>,
    /// The names of their secrets and sign-ins that have changed.
    pub credentials: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Following {
    /// Of the last change that was read.
    version: i64,
    /// Memory and the database may disagree, as a write or a read has failed.
    may_differ: bool,
    changed: Vec<ChangedUser>,
}

impl Following {
    pub fn from_now(shared: Option<&SharedState>) -> Following {
        Following { version: shared.map_or(0, SharedState::version), ..Following::default() }
    }

    pub fn read_all_again(&mut self) {
        self.may_differ = true;
    }
}

impl Team {
    pub(crate) async fn catch_up(self: &Arc<Self>) -> Result<(), Error> {
        self.write(|_| Ok(())).await
    }

    /// After each poll of the database. What cannot be read now is read after the next.
    pub async fn follow_database(self: &Arc<Self>, has_news: bool) {
        if (has_news || self.following.lock().may_differ) && self.catch_up().await.is_err() {
            self.following.lock().read_all_again();
        }
    }

    pub fn take_changed_users(&self) -> Vec<ChangedUser> {
        std::mem::take(&mut self.following.lock().changed)
    }

    /// Call it within [`Self::write`].
    pub(crate) fn read_changes(&self) -> Result<(), Error> {
        let Some(shared) = &self.storage.shared else { return Ok(()) };
        let (version, may_differ) = {
            let following = self.following.lock();
            (following.version, following.may_differ)
        };
        let changes = shared.changed_since(Kind::User, version).map_err(Error::new)?;
        if may_differ {
            self.adopt_all(self.storage.read(None)?);
        } else {
            for change in &changes {
                self.adopt(&change.name, self.storage.read(Some(&change.name))?);
            }
        }
        let mut following = self.following.lock();
        (following.version, following.may_differ) = (changes.last().map_or(version, |it| it.version), false);
        Ok(())
    }

    fn adopt_all(&self, Contents { users, credentials, grants }: Contents) {
        let known =
            self.all_members().into_iter().map(|member| (member.user.id.to_string(), Contents::default()));
        let mut by_id = HashMap::from_iter(known);
        users.into_iter().for_each(|it| by_id.entry(it.id.clone()).or_default().users.push(it));
        credentials
            .into_iter()
            .for_each(|it| by_id.entry(it.user_id.clone()).or_default().credentials.push(it));
        grants.into_iter().for_each(|it| by_id.entry(it.user_id.clone()).or_default().grants.push(it));
        by_id.into_iter().for_each(|(id, contents)| self.adopt(&id, contents));
    }

    fn adopt(&self, id: &str, Contents { mut users, credentials, grants }: Contents) {
        let known = self.members.read().values().find(|member| *member.user.id == *id).cloned();
        let values = credentials.into_iter().map(|it| (it.name, it.value)).collect();
        let (member, had_access, credentials) = match (known, users.pop()) {
            (None, None) => return,
            (None, Some(record)) => {
                let member = Member::new(record, StoredCredentials::new(&self.storage, id, values));
                self.members.write().insert(member.user.name.to_string(), member.clone());
                self.review(&member, "");
                (member, false, Vec::new())
            }
            (Some(member), record) => {
                let had_access = member.has_access();
                match record {
                    Some(record) => {
                        member.state.lock().record = record;
                        self.review(&member, "");
                    }
                    None => self.forget(&member),
                }
                let credentials = member.credentials.replace(values);
                (member, had_access, credentials)
            }
        };
        self.adopt_grants(&member, grants);
        if had_access && !member.has_access() {
            member.end_browser_sign_ins();
        }
        if !credentials.is_empty() {
            self.following.lock().changed.push(ChangedUser { user: member.user.clone(), credentials });
        }
    }

    fn adopt_grants(&self, member: &Member, stored: Vec<GrantRecord>) {
        let (mut grants, ids) =
            (self.grants.write(), HashSet::from_iter(stored.iter().map(|it| it.id.clone())));
        let gone = grants.extract_if(|id, it| it.record.user_id == *member.user.id && !ids.contains(id));
        gone.for_each(|(_, grant)| grant.key.revoked.cancel());
        for record in stored {
            match grants.get_mut(&record.id) {
                Some(known) => known.record = record,
                None => _ = grants.insert(record.id.clone(), Grant::new(record, member)),
            }
        }
    }
}
