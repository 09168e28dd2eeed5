//! Adding, blocking and removing users, and setting their secrets.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use yard_api::{Error, UserView};
use yard_auth::Credentials;
use yard_config::{check_user_name, is_variable_name};
use yard_store::random_id;

use super::{Member, StoredCredentials};
use crate::Team;
use crate::storage::{Identity, UserRecord};

/// A private key in PEM fits, and so does the value in a process's environment.
const MAX_SECRET_BYTES: usize = 16 << 10;

impl UserRecord {
    pub(crate) fn new(name: String) -> UserRecord {
        let id = format!("{:016x}", random_id());
        UserRecord { id, name, identity: None, is_blocked: false, created_at: Timestamp::now() }
    }
}

impl Team {
    /// Makes a user for each of `names` that is nobody's yet.
    pub async fn add_users(self: &Arc<Self>, mut names: BTreeSet<String>) -> Result<(), Error> {
        names.retain(|name| self.member(name).is_err());
        if names.is_empty() {
            return Ok(());
        }
        self.write(move |team| {
            for name in names.iter().filter(|name| team.member(name).is_err()) {
                team.add_member(UserRecord::new(check_user_name(name).map_err(Error::new)?))?;
            }
            Ok(())
        })
        .await
    }

    /// Call it, and the other methods that are not async, within [`Self::write`].
    pub(crate) fn add_member(&self, record: UserRecord) -> Result<Arc<Member>, Error> {
        self.storage.save_user(&record)?;
        let credentials = StoredCredentials::new(&self.storage, &record.id, Default::default());
        let member = Member::new(record, credentials);
        // Those who come meanwhile find no rights, and a new server file reviews it too.
        self.members.write().insert(member.user.name.to_string(), member.clone());
        self.review(&member, "");
        Ok(member)
    }

    pub(crate) fn change_record(
        &self,
        member: &Member,
        cause: &str,
        edit: impl FnOnce(&mut UserRecord),
    ) -> Result<(), Error> {
        // A removed user must not be stored again.
        self.member(&member.user.name)
            .ok()
            .filter(|known| known.user.id == member.user.id)
            .ok_or_else(|| Error(format!("{} was removed meanwhile", member.user.name)))?;
        let mut record = member.record();
        edit(&mut record);
        // It holds at once, so that a full disk keeps nobody's access open.
        member.state.lock().record = record.clone();
        self.review(member, cause);
        self.storage.save_user(&record)
    }

    /// Ends their browsers' sign-ins and their clients' tokens.
    pub(crate) fn end_sign_ins(&self, member: &Member) -> Result<(), Error> {
        member.end_browser_sign_ins();
        self.delete_grants(|grant| grant.user_id == *member.user.id).map(drop)
    }

    /// A blocked user's keys work again once they are unblocked. Their clients and browsers have to sign in anew.
    pub async fn set_blocked(
        self: &Arc<Self>,
        name: &str,
        is_blocked: bool,
        actor: &str,
    ) -> Result<(), Error> {
        let (member, actor) = (self.member(name)?, actor.to_owned());
        self.write(move |team| {
            let saved = team.change_record(&member, &actor, |record| record.is_blocked = is_blocked);
            if is_blocked { team.end_sign_ins(&member).and(saved) } else { saved }
        })
        .await
    }

    /// With their credentials and their clients' tokens. With `keeps_block`, someone who could come back by signing in
    /// stays known as blocked.
    pub async fn remove(self: &Arc<Self>, name: &str, keeps_block: bool) -> Result<(), Error> {
        let member = self.member(name)?;
        self.write(move |team| {
            team.end_sign_ins(&member)?;
            team.storage.delete_user(&member.user.id)?;
            team.forget(&member);
            let UserRecord { name, identity, .. } = member.record();
            if keeps_block && (identity.is_some() || team.has_provider()) {
                let identity = identity.map(|it| Identity { groups: Vec::new(), confirmed_at: None, ..it });
                team.add_member(UserRecord { identity, is_blocked: true, ..UserRecord::new(name) })?;
            }
            Ok(())
        })
        .await
    }

    /// `None` deletes it. White space around a value is not part of it.
    pub async fn set_secret(
        self: &Arc<Self>,
        user: &str,
        name: &str,
        value: Option<&str>,
    ) -> Result<(), Error> {
        let (member, name, value) =
            (self.member(user)?, name.to_owned(), value.map(|it| it.trim().to_owned()));
        let problem = match value.as_deref() {
            _ if !is_variable_name(&name) => {
                "a secret's name has letters, digits and `_`, as in GITHUB_TOKEN".into()
            }
            None if member.credentials.get(&name).is_none() => {
                format!("{} has no secret named {name}", member.user.name)
            }
            Some("") => format!("the value of {name} is empty. Give it one, or remove the secret"),
            Some(value) if value.contains('\0') => {
                format!("the value of {name} has a NUL character. Give it as UTF-8 text")
            }
            Some(value) if value.len() > MAX_SECRET_BYTES => {
                format!("the value of {name} is over 16 KiB. Give only the secret")
            }
            _ => {
                return self
                    .write(move |_| member.credentials.set(&name, value.as_deref()).map_err(Error))
                    .await;
            }
        };
        Err(Error(problem))
    }

    /// Users' sign-ins follow a server to its new name. It blocks.
    pub fn rename_server(&self, old: &str, new: &str) -> Result<(), Error> {
        let [old, new] = [old, new].map(yard_oauth::sign_in_prefix);
        for Member { credentials, .. } in self.all_members().iter().map(|member| &**member) {
            for name in credentials.names().iter().filter(|name| name.starts_with(&old)) {
                credentials
                    .set(&name.replacen(&old, &new, 1), credentials.get(name).as_deref())
                    .map_err(Error)?;
                credentials.set(name, None).map_err(Error)?;
            }
        }
        Ok(())
    }

    /// In the order of their names.
    pub fn users(&self) -> Vec<UserView> {
        let mut clients = foldhash::HashMap::<String, usize>::default();
        self.grants
            .read()
            .values()
            .for_each(|it| *clients.entry(it.record.user_id.clone()).or_default() += 1);
        let view = |member: Arc<Member>| {
            let (record, rights) = (member.record(), member.state.lock().rights.clone());
            let mut secrets = member.credentials.names();
            secrets.retain(|name| is_variable_name(name));
            secrets.sort();
            UserView {
                refusal: rights.as_ref().and_then(|it| it.as_ref().err()).map(ToString::to_string),
                roles: rights.and_then(Result::ok).unwrap_or_default().roles,
                clients: clients.get(&record.id).copied().unwrap_or(0),
                secrets,
                has_identity: record.identity.is_some(),
                confirmed_at: record.identity.as_ref().and_then(|it| it.confirmed_at),
                groups: record.identity.map(|it| it.groups).unwrap_or_default(),
                name: record.name,
                is_blocked: record.is_blocked,
                created_at: record.created_at,
            }
        };
        let mut all: Vec<_> = self.all_members().into_iter().map(view).collect();
        all.sort_by(|one, other| one.name.cmp(&other.name));
        all
    }
}
