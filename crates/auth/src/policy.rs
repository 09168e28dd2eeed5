//! What a key, a session or a role may reach.

use std::path::PathBuf;
use std::sync::Arc;

use yard_config::{Filter, Role};

/// The server name under which globs match the hub's own tools.
const HUB: &str = "yard";

/// By default, every tool of every server and no administration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub servers: Option<Vec<String>>,
    /// Globs on `<server>-<tool>`.
    pub tools: Filter,
    pub read_only: bool,
    pub admin: bool,
    pub search: bool,
    /// A key's `${workspace}`.
    pub workspace: Option<PathBuf>,
    /// Those of its user's roles. One of them has to allow a thing too.
    pub roles: Option<Vec<Arc<Policy>>>,
}

impl From<&Role> for Policy {
    fn from(role: &Role) -> Policy {
        Policy {
            servers: role.servers.clone(),
            tools: role.tools.clone(),
            admin: role.admin,
            ..Policy::default()
        }
    }
}

impl Policy {
    /// A server that no `allow` glob can match is outside the policy, with its prompts and resources.
    pub fn has_server(&self, server: &str) -> bool {
        self.lists(server)
            && (self.tools.allow().is_empty() || self.tools.may_allow(&format!("{server}-")))
            && self.some_role(|role| role.has_server(server))
    }

    /// Whether its status may be seen. An administrator's globs choose among the `yard-*` tools, not among servers.
    pub fn oversees(&self, server: &str) -> bool {
        match self.admin {
            true => self.lists(server) && self.some_role(|role| role.admin && role.lists(server)),
            false => self.has_server(server),
        }
    }

    pub fn oversees_all(&self) -> bool {
        self.servers.is_none() && self.some_role(|role| role.admin && role.servers.is_none())
    }

    /// Whether `passes` holds for its own globs, and for those of a role that has the server.
    pub fn globs_pass(&self, server: &str, passes: impl Fn(&Filter) -> bool) -> bool {
        let has_server = |role: &Policy| if server == HUB { role.admin } else { role.lists(server) };
        passes(&self.tools) && self.some_role(|role| has_server(role) && passes(&role.tools))
    }

    /// Whether it may withhold some tool of a server that it has.
    pub fn limits_tools(&self) -> bool {
        self.read_only || self.all_globs().any(|globs| !globs.is_empty())
    }

    /// Its own, and its roles'.
    pub fn all_globs(&self) -> impl Iterator<Item = &Filter> {
        std::iter::once(&self.tools).chain(self.roles.iter().flatten().map(|role| &role.tools))
    }

    fn some_role(&self, allows: impl Fn(&Policy) -> bool) -> bool {
        self.roles.as_ref().is_none_or(|roles| roles.iter().any(|role| allows(role)))
    }

    fn lists(&self, server: &str) -> bool {
        self.servers.as_ref().is_none_or(|servers| servers.iter().any(|listed| listed == server))
    }
}
