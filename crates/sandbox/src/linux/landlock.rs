//! What mounts cannot do: keeping a server from the sockets and pipes in folders that it may read.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::{Result, ensure};
use landlock::{
    ABI, Access as _, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};

use super::network;
use crate::plan::{Access, RulesPlan};

/// The first version that can refuse a connection to a Unix socket by its path, from Linux 7.1.
const WITH_SOCKETS: ABI = ABI::V9;

/// Returns whether other processes' Unix sockets are out of reach now.
pub(super) fn apply(rules: &RulesPlan, temporary: &str) -> Result<bool> {
    // Before version 2, Landlock would refuse every rename from one folder to another.
    let version = version();
    ensure!(
        version >= ABI::V3 || rules.rename_scope.is_none(),
        "several folders need Landlock, from Linux 6.2"
    );
    if version < ABI::V3 {
        return Ok(false);
    }
    let (all, reading) = (AccessFs::from_all(WITH_SOCKETS), AccessFs::from_read(WITH_SOCKETS));
    let writing = all & !AccessFs::ResolveUnix;
    let granted =
        |wanted| rules.grants.paths.iter().filter(move |(_, it)| **it == wanted).map(|(path, _)| &**path);
    // The mounts show nothing else, except for the scope of renames.
    let visible = rules.rename_scope.is_none().then_some("/").into_iter().chain(network::RESOLVER_FILES);
    let is_socket = |path: &&Path| path.metadata().is_ok_and(|it| it.file_type().is_socket());
    let status = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(granted(Access::Read).chain(visible.map(Path::new)), reading))?
        .add_rules(path_beneath_rules(granted(Access::Write), writing))?
        .add_rules(path_beneath_rules(["/proc", "/dev", temporary], writing))?
        .add_rules(path_beneath_rules(granted(Access::Write).filter(is_socket), AccessFs::ResolveUnix))?
        .restrict_self()?;
    Ok(
        matches!(status.landlock, LandlockStatus::Available { effective_abi, .. } if effective_abi >= WITH_SOCKETS),
    )
}

#[allow(unsafe_code)]
fn version() -> ABI {
    const ASK_FOR_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call takes no ruleset, and returns a number.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) };
    ABI::from(version as i32)
}
