//! A new root folder that has only what the rules grant. All else in it is read-only, so no write is silently lost.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::mount::{UnmountFlags, unmount};

use super::mounts::{Mount, replace_file};
use super::{network, pins};
use crate::plan::{Access, RulesPlan};

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// Returns the private temporary folder.
pub(super) fn enter(rules: &RulesPlan) -> Result<&'static str> {
    let mut mounts = granted(rules)?;
    let is_mounted =
        |mounts: &BTreeMap<PathBuf, Mount>, path: &Path| path.ancestors().any(|it| mounts.contains_key(it));
    let links: Vec<_> = rules.grants.links.iter().filter(|(link, _)| !is_mounted(&mounts, link)).collect();
    let folders: Vec<_> = rules.empty_folders.iter().filter(|it| !is_mounted(&mounts, it)).collect();
    let has_own_tmp = rules.rename_scope.is_none() && !is_mounted(&mounts, "/tmp".as_ref());

    // These mounts only lead to others.
    let mut scaffolding = vec![PathBuf::from("/dev")];
    if has_own_tmp {
        let needed = mounts.keys().chain(links.iter().map(|(link, _)| *link)).chain(folders.iter().copied());
        let tops = needed.filter_map(|path| path.ancestors().find(|it| it.parent() == Some("/tmp".as_ref())));
        scaffolding
            .extend(tops.filter(|top| !mounts.contains_key(*top) && !top.is_symlink()).map(PathBuf::from));
        mounts.insert("/tmp".into(), Mount::temporary_folder(rules.is_of_user)?);
    }
    scaffolding.extend((!mounts.contains_key(Path::new("/"))).then(|| "/".into()));
    scaffolding.sort();
    scaffolding.dedup();
    for path in &scaffolding {
        mounts.insert(path.clone(), Mount::empty_folder()?);
    }
    mounts.extend(kernel_mounts(rules.is_of_user)?);

    mounts[Path::new("/")].attach("/tmp".as_ref())?;
    std::env::set_current_dir("/tmp")?;
    rustix::process::pivot_root(".", ".").context("the root folder cannot be changed")?;
    unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")?;
    mounts.iter().skip(1).try_for_each(|(path, mount)| mount.attach(path))?;
    folders.into_iter().try_for_each(fs::create_dir_all)?;
    for (link, target) in links {
        fs::create_dir_all(link.parent().unwrap_or(link)).and_then(|()| symlink(target, link))?;
    }
    DEVICE_LINKS.iter().try_for_each(|(link, target)| symlink(target, link))?;
    if !rules.has_any_network {
        for (path, content) in network::resolver_settings() {
            // A granted `/etc` may lack the file, or have a link to nowhere in its place.
            if Path::new(path).exists() || rules.grants.access_to("/etc".as_ref()).is_none() {
                replace_file(path.as_ref(), content.as_bytes(), "/dev".as_ref())?;
            }
        }
    }
    if !rules.pinned.is_empty() {
        pins::pin(&rules.pinned, "/dev/.pins".as_ref())?;
    }
    scaffolding.iter().try_for_each(|path| mounts[path].seal())?;
    Ok(if has_own_tmp { "/tmp" } else { "/dev/shm" })
}

fn granted(rules: &RulesPlan) -> Result<BTreeMap<PathBuf, Mount>> {
    // A rename works only within one mount. Landlock keeps the server from the rest of that one.
    let scope = rules.rename_scope.iter().map(|scope| (scope, &Access::Write));
    let is_in_scope = |(path, access): &(&PathBuf, &Access)| {
        **access == Access::Write && rules.rename_scope.as_ref().is_some_and(|scope| path.starts_with(scope))
    };
    let mut mounts = BTreeMap::new();
    for (path, access) in rules.grants.paths.iter().filter(|it| !is_in_scope(it)).chain(scope) {
        if !path.starts_with("/proc")
            && let Some(mount) = Mount::of_real(path)?
        {
            mounts.insert(path.clone(), if *access == Access::Read { mount.read_only()? } else { mount });
        }
    }
    Ok(mounts)
}

fn kernel_mounts(is_of_user: bool) -> Result<Vec<(PathBuf, Mount)>> {
    let processes = Mount::new("proc", &[])?;
    // Root could change the kernel's settings through it, with no capability.
    let processes = if rustix::process::geteuid().is_root() { processes.read_only()? } else { processes };
    let mut mounts = vec![
        ("/proc".into(), processes),
        ("/dev/shm".into(), Mount::temporary_folder(is_of_user)?),
        ("/dev/pts".into(), Mount::new("devpts", &[("ptmxmode", "666")])?),
    ];
    for device in DEVICES {
        // A device can still be written to, but its mode cannot be changed.
        mounts.extend(
            Mount::of(device.as_ref())?.map(Mount::read_only).transpose()?.map(|it| (device.into(), it)),
        );
    }
    Ok(mounts)
}
