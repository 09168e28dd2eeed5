//! One server's entry.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Filter, Globs, Package, PassEnv, Period, Sandbox, SandboxBlock, Template, WatchPattern, user_secret,
};

/// A server's entry in the server file. A setting that the file omits is `None`, so that the hub can choose a
/// default that suits the package.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub source: Source,
    pub args: Vec<Template>,
    pub cwd: Option<Template>,
    pub env: BTreeMap<String, Template>,
    pub pass_env: PassEnv,
    pub watch: Vec<WatchPattern>,
    /// Only sessions in these folders get the server. If it is empty, every session does.
    pub projects: Vec<Template>,
    pub tools: Filter,
    /// `tools.readOnly`.
    pub read_only_tools: Globs,
    pub sandbox: Option<Sandbox>,
    pub approve: Approve,
    pub share: Option<Share>,
    pub stateless: Option<bool>,
    pub idle_timeout: Option<Period>,
    pub start_timeout: Option<Duration>,
    pub call_timeout: Option<Period>,
    pub concurrency: Option<NonZeroUsize>,
    pub lazy: bool,
    pub roots: bool,
    pub enabled: bool,
    pub title: Option<String>,
    /// Set by the hub, for an entry of a project file.
    pub project: Option<Box<ProjectOrigin>>,
}

/// Which project an entry came from.
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectOrigin {
    pub id: PathBuf,
    /// Where it runs for the CLI and the web UI, from outside the project.
    pub root: PathBuf,
}

impl Entry {
    pub const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(60);
    pub const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_mins(5);

    pub fn new(source: Source) -> Self {
        Self {
            source,
            args: Vec::new(),
            cwd: None,
            env: BTreeMap::new(),
            pass_env: PassEnv::default(),
            watch: Vec::new(),
            projects: Vec::new(),
            tools: Filter::default(),
            read_only_tools: Globs::default(),
            sandbox: None,
            approve: Approve::None,
            share: None,
            stateless: None,
            idle_timeout: None,
            start_timeout: None,
            call_timeout: None,
            concurrency: None,
            lazy: true,
            roots: false,
            enabled: true,
            title: None,
            project: None,
        }
    }

    /// Every value of the entry in which variables expand.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let of_source: Vec<&Template> = match &self.source {
            Source::Package(_) => Vec::new(),
            Source::Command(command) => vec![command],
            Source::Remote(remote) => {
                let oauth = remote.oauth.iter().flat_map(OAuth::templates);
                [&remote.url].into_iter().chain(remote.headers.values()).chain(oauth).collect()
            }
        };
        let watched = self.watch.iter().map(|pattern| &pattern.root);
        let of_sandbox = self.sandbox.iter().filter_map(Sandbox::block).flat_map(SandboxBlock::templates);
        of_source
            .into_iter()
            .chain(&self.args)
            .chain(&self.cwd)
            .chain(self.env.values())
            .chain(of_sandbox)
            .chain(watched)
    }

    /// The values of the entry that may hold a path.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut Template> {
        let command = if let Source::Command(command) = &mut self.source { Some(command) } else { None };
        let block = if let Some(Sandbox::Block(block)) = &mut self.sandbox { Some(block) } else { None };
        let of_sandbox = block.into_iter().flat_map(|block| block.read.iter_mut().chain(&mut block.write));
        command
            .into_iter()
            .chain(&mut self.args)
            .chain(&mut self.cwd)
            .chain(self.env.values_mut())
            .chain(of_sandbox)
    }

    /// Every variable that a launch looks up by name.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.templates().flat_map(Template::variables).chain(self.pass_env.names())
    }

    /// The names in its `${user.NAME}`.
    pub fn user_secrets(&self) -> BTreeSet<&str> {
        self.variables().filter_map(user_secret).collect()
    }

    /// Those that it cannot do without, where a user has only the ones that `is_set` accepts.
    pub fn missing_user_secrets(&self, is_set: impl Fn(&str) -> bool) -> Vec<String> {
        let mut missing = Vec::<String>::new();
        for template in self.templates() {
            while let Err(lacking) = template.expand(&|variable| {
                let is_there = |name: &str| is_set(name) || missing.iter().any(|it| it == name);
                user_secret(variable).is_none_or(is_there).then(|| variable.into())
            }) {
                missing.extend(user_secret(&lacking.variable).map(String::from));
            }
        }
        missing
    }

    pub fn signs_in_per_user(&self) -> bool {
        matches!(&self.source, Source::Remote(Remote { oauth: Some(oauth), .. }) if oauth.per_user)
    }

    pub fn takes_user_credentials(&self) -> bool {
        self.signs_in_per_user() || !self.user_secrets().is_empty()
    }
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "there is one for each server in the file")]
pub enum Source {
    Package(Package),
    Command(Template),
    Remote(Remote),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub url: Template,
    pub transport: Option<Transport>,
    pub headers: BTreeMap<String, Template>,
    pub oauth: Option<OAuth>,
}

impl Remote {
    pub fn new(url: Template) -> Self {
        Self { url, transport: None, headers: BTreeMap::new(), oauth: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OAuth {
    pub per_user: bool,
    pub client_id: Option<Template>,
    pub client_secret: Option<Template>,
    pub client_metadata_url: Option<String>,
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
    pub grant: Option<Grant>,
    pub private_key: Option<Template>,
    pub issuer: Option<String>,
    pub resource: Option<Resource>,
    pub params: BTreeMap<String, Template>,
}

impl OAuth {
    fn templates(&self) -> impl Iterator<Item = &Template> {
        [&self.client_id, &self.client_secret, &self.private_key]
            .into_iter()
            .flatten()
            .chain(self.params.values())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    AuthorizationCode,
    ClientCredentials,
}

/// Overrides OAuth's `resource` parameter, which is otherwise the server's URL.
#[derive(Clone, Debug, PartialEq)]
pub enum Resource {
    Omitted,
    Fixed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    StreamableHttp,
    Sse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Share {
    Auto,
    All,
    Session,
}

/// What a person has to approve before clients see it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Approve {
    None,
    Changes,
}
