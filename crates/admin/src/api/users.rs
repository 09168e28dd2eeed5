//! Managing a team's users.

use std::path::PathBuf;

use yard_api::{Error, UserView};
use yard_os::blocking;

use super::Admin;

impl Admin {
    pub fn users(&self) -> Vec<UserView> {
        self.hub.team().users()
    }

    /// Returns the issuer, if the identity provider answers and the hub has all that it needs to sign people in.
    pub async fn check_provider(&self) -> Result<String, Error> {
        self.hub.team().check_provider().await
    }

    /// Blocking ends the user's open requests at once, and returns when their processes are gone.
    pub async fn set_blocked(&self, name: &str, is_blocked: bool) -> Result<(), Error> {
        let user = self.hub.team().user(name)?;
        if self.principal.user_name() == Some(&user.name) {
            return Err(Error::new("you would lock yourself out. Ask another admin"));
        }
        // A block holds even if it cannot be stored.
        let saved = self.hub.team().set_blocked(name, is_blocked, self.principal.name()).await;
        if is_blocked {
            self.hub.supervisor.stop_user(&user).await;
        }
        saved
    }

    /// Deletes their keys, clients and credentials. Returns the folder that has their files now, if they had any.
    pub async fn remove_user(&self, name: &str) -> Result<Option<PathBuf>, Error> {
        let (team, user) = (self.hub.team(), self.hub.team().user(name)?);
        let revoke_keys = async || {
            let (keyring, name) = (self.hub.keyring().clone(), user.name.clone());
            blocking(move || keyring.revoke_all_of(&name)).await.map_err(Error::new)
        };
        // A key that outlasted its user would make them anew, so the block keeps them from making one meanwhile.
        let was_blocked = team.is_blocked(&user);
        self.set_blocked(name, true).await?;
        revoke_keys().await?;
        team.remove(&user.name, was_blocked).await?;
        revoke_keys().await?;
        self.record_about(Some(&user.name), &format!("remove user {}", user.name));
        self.hub.supervisor.forget_user(&user).await.map_err(Error::new)
    }

    /// `None` deletes it. Returns the servers that use it, which get the new value with their next call.
    pub async fn set_secret(
        &self,
        user: &str,
        name: &str,
        value: Option<&str>,
    ) -> Result<Vec<String>, Error> {
        let team = self.hub.team();
        if value.is_some() && team.user(user).is_err() {
            return Err(Error(format!(
                "there is no user named {user:.100}. `mcpyard user list` shows them. One is made by a first sign-in, or by `mcpyard key create NAME --user USER`"
            )));
        }
        team.set_secret(user, name, value).await?;
        let user = team.user(user)?;
        self.hub.supervisor.credentials_changed(&user, |_, entry| entry.user_secrets().contains(name));
        let verb = if value.is_some() { "set" } else { "remove" };
        self.record_about(Some(&user.name), &format!("{verb} secret {name} of {}", user.name));
        let file = self.hub.file();
        Ok(file
            .servers
            .iter()
            .filter(|(_, entry)| entry.user_secrets().contains(name))
            .map(|(name, _)| name.clone())
            .collect())
    }
}
