//! The one rule for which of a server's tools a principal sees.

use yard_auth::Policy;
use yard_config::Filter;

use crate::item::Item;
use crate::names::{hashed_name, is_valid_for_models};

/// One principal's access to one server's tools.
#[derive(Clone, Copy)]
pub struct ToolAccess<'a> {
    pub policy: &'a Policy,
    pub server: &'a str,
    /// The entry's `tools`.
    pub filter: &'a Filter,
}

/// Where several reasons hide a tool, the first of these counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Visibility {
    Visible,
    /// The principal may not even learn that the tool exists.
    DeniedByPolicy,
    /// Its definition would make strict clients drop the whole list.
    Invalid,
    FilteredByEntry,
}

impl ToolAccess<'_> {
    pub fn visibility(&self, tool: &Item) -> Visibility {
        match self.visibility_of_name(&tool.name) {
            Visibility::DeniedByPolicy => Visibility::DeniedByPolicy,
            _ if tool.fault.is_some() => Visibility::Invalid,
            visibility => visibility,
        }
    }

    pub fn shows(&self, tool: &Item) -> bool {
        self.visibility(tool) == Visibility::Visible
    }

    /// For a tool whose definition is not at hand. `tool` is the server's own name for it.
    pub fn visibility_of_name(&self, tool: &str) -> Visibility {
        let ToolAccess { policy: Policy { tools: globs, .. }, server, filter } = *self;
        if !(globs.is_empty() || (globs.allows(&format!("{server}-{tool}")) && !denies(globs, server, tool)))
        {
            Visibility::DeniedByPolicy
        } else if !filter.allows(tool) || denies(filter, server, tool) {
            Visibility::FilteredByEntry
        } else {
            Visibility::Visible
        }
    }

    pub fn has_filters(&self) -> bool {
        !(self.filter.is_empty() && self.policy.tools.is_empty())
    }
}

/// A deny holds under each name by which the user may know the tool.
pub fn denies(filter: &Filter, server: &str, tool: &str) -> bool {
    if filter.deny().is_empty() {
        return false;
    }
    let (plain, hashed_name) = (format!("{server}-{tool}"), hashed_name(server, tool, 0));
    // A valid name gets a hash only where it collides, so a glob must not match the digits of one that it lacks.
    let is_known_altered =
        !is_valid_for_models(&plain) || filter.deny().iter().any(|glob| glob.contains(&*hashed_name));
    filter.denies(tool) || filter.denies(&plain) || (is_known_altered && filter.denies(&hashed_name))
}
