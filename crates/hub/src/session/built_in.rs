//! The tools that the hub answers itself, on the merged endpoint. Their names begin with `yard-`.

use futures_util::future::BoxFuture;
use yard_upstream::Request;
use yard_wire::{Json, Outcome};

use super::admin_tools::ADMIN_TOOLS;
use super::dispatch::Asked;
use super::{Session, search};
use crate::Endpoint;
use crate::routing::scope_permits;

pub(super) struct BuiltIn {
    pub name: &'static str,
    /// As `tools/list` has it.
    pub definition: Json,
    pub run: Box<dyn Fn(Asked, Request) -> BoxFuture<'static, Outcome> + Send + Sync>,
}

impl Session {
    /// Whether it gets the search tools in place of the servers' own.
    pub(super) fn is_searching(&self) -> bool {
        self.scope.search && self.endpoint == Endpoint::Merged
    }

    /// Those that this session may list and call.
    fn built_in(&self) -> impl Iterator<Item = &'static BuiltIn> {
        let admin = if self.scope.admin { &ADMIN_TOOLS[..] } else { &[] };
        let admin = admin
            .iter()
            .filter(|tool| scope_permits(&self.scope, "yard", tool.name.trim_start_matches("yard-")));
        let searching = if self.scope.search { &search::TOOLS[..] } else { &[] };
        searching.iter().chain(admin).filter(|_| self.endpoint == Endpoint::Merged)
    }

    pub(super) fn find_built_in(&self, name: &str) -> Option<&'static BuiltIn> {
        name.starts_with("yard-").then(|| self.built_in().find(|tool| tool.name == name))?
    }

    /// Adds them to a rendered list of tools.
    pub(super) fn with_built_in(&self, listed: Json) -> Json {
        listed.followed_by(&Json::array(self.built_in().map(|tool| &tool.definition)))
    }
}
