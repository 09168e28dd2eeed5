//! A key and its policy.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use yard_config::Filter;

#[derive(Debug)]
pub struct Key {
    pub name: String,
    /// Not secret. A key that is made again under an old name has a new one.
    pub id: String,
    pub policy: Policy,
    pub revoked: CancellationToken,
}

/// By default, every tool of every server and no administration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub servers: Option<Vec<String>>,
    /// Globs on `<server>-<tool>`.
    pub tools: Filter,
    pub admin: bool,
    pub search: bool,
    /// A key's `${workspace}`.
    pub workspace: Option<PathBuf>,
}

impl Policy {
    /// A server that no `allow` glob can match is outside the policy, with its prompts and resources.
    pub fn has_server(&self, server: &str) -> bool {
        self.lists(server) && (self.tools.allow().is_empty() || self.tools.may_allow(&format!("{server}-")))
    }

    /// Whether its status may be seen. An administrator's globs choose among the `yard-*` tools, not among servers.
    pub fn oversees(&self, server: &str) -> bool {
        if self.admin { self.lists(server) } else { self.has_server(server) }
    }

    fn lists(&self, server: &str) -> bool {
        self.servers.as_ref().is_none_or(|servers| servers.iter().any(|listed| listed == server))
    }
}

/// A key as a person sees it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyView {
    pub name: String,
    pub servers: Option<Vec<String>>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub admin: bool,
    pub search: bool,
    pub workspace: Option<PathBuf>,
    pub created_at: Timestamp,
    pub last_used_at: Option<Timestamp>,
}
