//! Which tools an entry's filter and a client's scope let through.

use yard_config::Filter;
use yard_keys::Scope;

use super::names::{altered, is_fit_for_models};

pub(crate) fn entry_permits(filter: &Filter, server: &str, tool: &str) -> bool {
    filter.allows(tool) && !denies(filter, server, tool)
}

pub(crate) fn scope_permits(scope: &Scope, server: &str, tool: &str) -> bool {
    let filter = &scope.tools;
    filter.is_empty() || (filter.allows(&format!("{server}-{tool}")) && !denies(filter, server, tool))
}

/// A deny holds under each name by which the user may know the tool.
pub(super) fn denies(filter: &Filter, server: &str, tool: &str) -> bool {
    if filter.deny().is_empty() {
        return false;
    }
    let (plain, altered) = (format!("{server}-{tool}"), altered(server, tool, 0));
    // A fit name is altered only where it collides, and a glob must not match its unseen digits by chance.
    let is_known_altered =
        !is_fit_for_models(&plain) || filter.deny().iter().any(|glob| glob.contains(&*altered));
    filter.denies(tool) || filter.denies(&plain) || (is_known_altered && filter.denies(&altered))
}
