//! The one rule for which of a server's tools a principal sees.

use yard_auth::Policy;
use yard_config::{Entry, Filter};

use crate::item::Item;
use crate::names::{hashed_name, is_valid_for_models};

/// One principal's access to one server's tools.
#[derive(Clone, Copy)]
pub struct ToolAccess<'a> {
    pub policy: &'a Policy,
    pub server: &'a str,
    /// `None` leaves out the entry's `tools`.
    pub entry: Option<&'a Entry>,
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
            _ if tool.is_placeholder => Visibility::Visible,
            Visibility::DeniedByPolicy => Visibility::DeniedByPolicy,
            _ if !self.allows_effects_of(tool) => Visibility::DeniedByPolicy,
            _ if tool.fault.is_some() => Visibility::Invalid,
            visibility => visibility,
        }
    }

    /// A read-only key has the tools that their server or their entry marks so.
    pub fn allows_effects_of(&self, tool: &Item) -> bool {
        let is_marked = |entry: &Entry| entry.read_only_tools.matches(&tool.name);
        !self.policy.read_only || tool.is_read_only || self.entry.is_some_and(is_marked)
    }

    pub fn shows(&self, tool: &Item) -> bool {
        self.visibility(tool) == Visibility::Visible
    }

    /// For a tool whose definition is not at hand. `tool` is the server's own name for it.
    pub fn visibility_of_name(&self, tool: &str) -> Visibility {
        let ToolAccess { policy, server, entry } = *self;
        let passes = |globs: &Filter| {
            globs.is_empty() || (globs.allows(&format!("{server}-{tool}")) && !denies(globs, server, tool))
        };
        if !policy.globs_pass(server, passes) {
            Visibility::DeniedByPolicy
        } else if entry.is_some_and(|it| !it.tools.allows(tool) || denies(&it.tools, server, tool)) {
            Visibility::FilteredByEntry
        } else {
            Visibility::Visible
        }
    }

    pub fn has_filters(&self) -> bool {
        self.policy.limits_tools() || self.entry.is_some_and(|entry| !entry.tools.is_empty())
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
