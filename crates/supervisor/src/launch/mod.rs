//! What exactly is run or reached for one client: an entry with that client's variables filled in.

mod command;
mod confinement;
mod expander;
mod host;
mod inputs;
mod key;
mod own_folder;
mod personal;
mod projects;
mod relay;
mod remote;
mod settings;
mod watched;

use std::path::Path;
use std::sync::Arc;

use yard_auth::{Principal, User, Variables};
use yard_config::{Entry, Folder, Source, is_credential, looks_secret};
use yard_packages::Install;
use yard_upstream::{Command, Remote, Target};
use yard_wire::{Json, RpcError};

pub use confinement::Confinement;
pub(crate) use expander::is_folder_variable;
use expander::{Expander, Values};
pub(crate) use host::Host;
pub(crate) use inputs::{DataFile, Inputs, WrittenFiles};
pub(crate) use key::{KeyScope, ListKey};
use own_folder::OwnFolder;
pub(crate) use personal::Personal;
pub use personal::{MissingCredentials, user_folder};
pub use projects::Projects;
pub(crate) use relay::runs_once;
pub use settings::Settings;
pub(crate) use watched::{MAX_SCANNED_ENTRIES, WatchedFiles};

pub(crate) struct Launch {
    pub target: Target,
    pub identity: Identity,
    pub values: Values,
    pub watched: WatchedFiles,
    pub personal: Option<Personal>,
    /// The client's folder, if the launch depends on it.
    pub workspace: Option<Folder>,
    /// Whether its program is the user's own, and not the hub's install.
    has_own_code: bool,
    /// Whether its entry is from a project file, where any path may depend on the worktree.
    is_of_project: bool,
    /// How many of its last arguments are the entry's. Those before them run the package.
    own_args: usize,
}

/// Only launches that agree in all of this can share a process.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    own_folder: Option<OwnFolder>,
    /// The executable, cwd and arguments, or the URL.
    command_line: Vec<String>,
    /// The entry's `env` and `passEnv` or its `headers`, expanded, and the sign-in.
    private: Variables,
    /// PATH, the locale and the like.
    base: Variables,
    rules: Option<yard_sandbox::Rules>,
    /// Of a remote server.
    proxies: yard_oauth::Proxies,
}

pub(crate) struct LaunchBuilder<'a> {
    pub server: &'a str,
    pub entry: &'a Entry,
    pub settings: &'a Settings,
    pub install: Option<&'a Install>,
    pub host: &'a Host,
}

impl LaunchBuilder<'_> {
    /// It reads the disk. The error says why this client cannot have the server.
    pub fn resolve(&self, principal: &Principal) -> Result<Launch, String> {
        self.resolve_with(principal, &Variables::new())
    }

    /// `secrets` has the values of the launch's deferred variables.
    pub fn resolve_with(&self, principal: &Principal, secrets: &Variables) -> Result<Launch, String> {
        let personal = self.personal(principal)?;
        let relay = if personal.is_none() { self.relay(principal)? } else { None };
        let own_folder = self.own_folder(principal, personal.as_ref())?.filter(|_| relay.is_none());
        let expander =
            Expander::new(principal, personal.as_ref(), own_folder.as_ref(), self.entry, self.host, secrets);
        let (target, mut identity) = match (relay, &self.entry.source) {
            (Some(relay), _) => relay,
            (None, Source::Remote(remote)) => self.remote(remote, &expander)?,
            (None, _) => self.command(&expander)?,
        };
        let watched = self.watched_files(&target, &expander)?;
        identity.command_line.extend(watched.roots());
        identity.own_folder.clone_from(&own_folder);
        let (values, workspace) = expander.finish();
        let has_own_code = matches!(self.entry.source, Source::Command(_));
        Ok(Launch {
            target,
            identity,
            values,
            watched,
            personal,
            workspace,
            has_own_code,
            is_of_project: self.entry.project.is_some(),
            own_args: self.entry.args.len(),
        })
    }
}

impl Launch {
    /// For tests of code that runs nothing.
    #[cfg(test)]
    pub fn placeholder() -> Launch {
        let command = Command {
            program: "x".into(),
            args: Vec::new(),
            cwd: "/".into(),
            env: Variables::new(),
            sandbox: None,
        };
        let (identity, values) = Default::default();
        Launch {
            target: Target::Command(command),
            identity,
            values,
            watched: WatchedFiles::default(),
            personal: None,
            workspace: None,
            has_own_code: true,
            is_of_project: false,
            own_args: 0,
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.target, Target::Remote(_))
    }

    /// For a launch of one user alone.
    pub fn user_name(&self) -> Option<&str> {
        self.personal.as_ref().map(|it| &*it.user.name)
    }

    pub fn is_of(&self, user: &User) -> bool {
        self.personal.as_ref().is_some_and(|it| it.user.id == user.id)
    }

    pub fn has_user_credentials(&self) -> bool {
        self.personal.as_ref().is_some_and(|it| it.has_credentials)
    }

    pub fn own_folder(&self) -> Option<&OwnFolder> {
        self.identity.own_folder.as_ref()
    }

    pub fn account(&self) -> Option<&Arc<yard_oauth::Account>> {
        let Target::Remote(Remote { account, .. }) = &self.target else { return None };
        account.as_ref()
    }

    /// Its sandbox's rules, if they name any file.
    pub fn file_rules(&self) -> Option<&yard_sandbox::Rules> {
        let Target::Command(command) = &self.target else { return None };
        command.sandbox.as_ref()?.rules.as_ref().filter(|it| !it.read.is_empty() || !it.write.is_empty())
    }

    /// It reads the disk.
    pub fn sandbox_files(&self) -> Option<Vec<Option<(u64, u64)>>> {
        self.file_rules().map(yard_sandbox::Rules::file_ids)
    }

    pub fn cwd(&self) -> Option<&Path> {
        let Target::Command(command) = &self.target else { return None };
        Some(&command.cwd)
    }

    /// The tokens of a sign-in are the hub's, so no client may read one in a server's error.
    pub fn without_tokens(&self, error: RpcError) -> RpcError {
        let Some(account) = self.account() else { return error };
        let masked = yard_os::secrets::mask(
            error.0.to_json().text(),
            account.secrets(),
            yard_os::secrets::MIN_SECRET_BYTES,
        );
        let masked = Json::parse(&masked).ok().and_then(|json| json.object());
        masked.map_or_else(|| RpcError::new(error.code(), "[secret]"), RpcError)
    }

    /// The values to mask in logs and errors, besides [`Self::secrets`].
    pub fn possible_secrets(&self) -> impl Iterator<Item = &String> {
        self.values.possibly_secret.iter().chain(self.identity.private.values().filter(|_| self.is_remote()))
    }

    /// The values to mask wherever the server's words are shown.
    pub fn secrets(&self) -> Vec<String> {
        let is_secret = |name: &str, value: &str| {
            if self.is_remote() { is_credential(name, value) } else { looks_secret(name) }
        };
        let named = self.identity.private.iter().filter(|(name, value)| is_secret(name, value));
        let mut secrets: Vec<_> =
            self.values.secret.iter().chain(named.map(|(_, value)| value)).cloned().collect();
        match &self.target {
            Target::Remote(Remote { url, account, .. }) => {
                secrets.extend(url.password().map(String::from));
                let in_query = url.query_pairs().filter(|(name, _)| looks_secret(name));
                secrets.extend(in_query.map(|(_, value)| value.into_owned()));
                secrets.extend(account.iter().flat_map(|account| account.secrets()));
            }
            Target::Command(Command { args, .. }) => {
                let joined = args.iter().filter_map(|arg| arg.split_once('='));
                let apart = args.array_windows().map(|[flag, value]| (flag.as_str(), value.as_str()));
                let options = joined.chain(apart.filter(|(flag, _)| flag.starts_with('-')));
                secrets.extend(options.filter(|(flag, _)| looks_secret(flag)).map(|(_, value)| value.into()));
            }
        }
        secrets
    }
}
