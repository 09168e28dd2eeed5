//! A launch that serves one user alone, with that user's credentials and folders.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use yard_auth::{Principal, User};
use yard_config::{Entry, Source};
use yard_oauth::Vault;

use super::{Confinement, LaunchBuilder};

#[derive(Clone)]
pub(crate) struct Personal {
    pub user: Arc<User>,
    pub has_credentials: bool,
}

/// What a user has yet to give a server.
#[derive(Clone, Debug, PartialEq)]
pub enum MissingCredentials {
    Secrets(Vec<String>),
    SignIn,
}

impl std::fmt::Display for MissingCredentials {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            MissingCredentials::Secrets(names) => write!(out, "your own {}", names.join(" and ")),
            MissingCredentials::SignIn => out.write_str("you to sign in to your own account"),
        }
    }
}

impl MissingCredentials {
    pub(crate) fn secrets(entry: &Entry, user: &User) -> Option<MissingCredentials> {
        let names = entry.missing_user_secrets(|name| user.credentials.get(name).is_some());
        (!names.is_empty()).then_some(MissingCredentials::Secrets(names))
    }
}

pub fn user_folder(files_dir: &Path, user: &User) -> PathBuf {
    files_dir.join("users").join(&*user.id)
}

impl Personal {
    pub(super) fn vault(&self) -> Arc<dyn Vault> {
        Arc::new(UserVault(self.user.clone()))
    }
}

struct UserVault(Arc<User>);

impl Vault for UserVault {
    fn id(&self) -> &str {
        &self.0.id
    }

    fn read(&self, name: &str) -> Option<String> {
        self.0.credentials.get(name)
    }

    fn read_stored(&self, name: &str) -> Result<Option<String>, String> {
        self.0.credentials.get_stored(name)
    }

    fn write(&self, name: &str, value: Option<&str>) -> Result<(), String> {
        self.0.credentials.set(name, value)
    }
}

impl LaunchBuilder<'_> {
    /// `None` for a client that is no user's, and where users may share the launch. The error says why a user cannot
    /// have the server.
    pub(super) fn personal(&self, principal: &Principal) -> Result<Option<Personal>, String> {
        let (entry, has_credentials) = (self.entry, self.entry.takes_user_credentials());
        let Some(user) = &principal.user else {
            return match entry.signs_in_per_user() {
                true => Err(FOR_USERS_ONLY.into()),
                false => Ok(None),
            };
        };
        let is_local = !matches!(entry.source, Source::Remote(_));
        if is_local && !self.host.accepts_shared_files() {
            let is_off = matches!(self.settings.confinement, Confinement::Off(_));
            let fault = self.host.guard_fault.get().cloned().flatten();
            if let Some(cause) = fault.or(is_off.then(|| "it runs with no sandbox".into())) {
                return Err(format!(
                    "nothing would keep users' files apart, as {cause}. Whoever runs the hub can mend that, or accept \
                     it with `auth.acceptSharedFiles: true`"
                ));
            }
        }
        Ok((!self.settings.is_shared_by_users).then(|| Personal { user: user.clone(), has_credentials }))
    }
}

pub(super) const FOR_USERS_ONLY: &str = "it takes each user's own credentials, and this client is no user's. `mcpyard key create --user` makes such a key";
