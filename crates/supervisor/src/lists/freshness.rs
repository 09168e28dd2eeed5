//! When a stored list should be read again.

use std::time::Duration;

use jiff::Timestamp;
use yard_auth::{Principal, PrincipalKind};
use yard_catalog::Catalog;

/// For a key that has no sessions, a list with no tools is stale after this long.
const EMPTY_LIST_MAX_AGE: Duration = Duration::from_mins(5);

/// A list with no tools holds only for the sessions that were open when it was read.
pub(crate) fn is_stale(catalog: &Catalog, principal: &Principal) -> bool {
    let has_no_sessions = principal.kind == PrincipalKind::Key && !principal.session.is_session;
    catalog.awaits_tools()
        && (catalog.listed_at < principal.since || (has_no_sessions && age(catalog) > EMPTY_LIST_MAX_AGE))
}

pub(crate) fn age(catalog: &Catalog) -> Duration {
    Timestamp::now().duration_since(catalog.listed_at).unsigned_abs()
}
