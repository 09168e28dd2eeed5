//! Hides the hub's own files, in a mount namespace that is otherwise the host's.

use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::Result;
use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};

use super::mounts::Mount;
use super::{pins, ssh};
use crate::plan::{Access, FileCovers, GuardPlan};

/// `is_final` says that no rules follow, which would replace the root folder.
pub(super) fn apply(plan: &GuardPlan, is_final: bool) -> Result<()> {
    let mut is_first = is_final;
    for folder in plan.folders.iter().filter(|folder| folder.path.exists()) {
        let (mut links, mut mounts) = (Vec::new(), Vec::new());
        for (path, access) in &folder.kept {
            // A link of the user's stays a link, or it would lead past the cover of its target.
            match path.read_link().ok().filter(|_| path.parent() == Some(&folder.path)) {
                Some(target) => links.push((path, target)),
                None => mounts.extend(Mount::of(path)?.map(|mount| (path, mount, *access))),
            }
        }
        if is_first {
            pins::pin(&plan.pinned, &folder.path)?;
        }
        let cover = Mount::empty_folder()?;
        cover.attach(&folder.path)?;
        links.into_iter().try_for_each(|(path, target)| symlink(target, path))?;
        for (path, mount, access) in mounts {
            if access == Access::Read { mount.read_only()? } else { mount }.attach(path)?;
        }
        if std::mem::take(&mut is_first) {
            ssh::adopt_settings(&folder.path)?;
        }
        cover.seal()?;
    }
    cover_files(&plan.files)
}

/// Covers those that exist, and that are not covered yet.
pub(super) fn cover_files(files: &FileCovers) -> Result<()> {
    let is_open = |file: &&Path| file.symlink_metadata().is_ok_and(|it| !it.is_dir() && !it.is_symlink());
    if let Some(file) = files.hidden.as_deref().filter(is_open).filter(|file| !is_covered(file, true)) {
        Mount::unopenable()?.attach(file)?;
    }
    if let Some(file) = files.read_only.as_deref().filter(is_open).filter(|file| !is_covered(file, false)) {
        Mount::of(file)?.into_iter().try_for_each(|mount| mount.read_only()?.attach(file))?;
    }
    Ok(())
}

/// Being a mount is not enough, as a container's files often are.
fn is_covered(file: &Path, is_hidden: bool) -> bool {
    let Ok(found) = statx(CWD, file, AtFlags::empty(), StatxFlags::TYPE) else { return false };
    let is_device = rustix::fs::FileType::from_raw_mode(found.stx_mode.into()).is_char_device();
    let is_read_only =
        rustix::fs::statvfs(file).is_ok_and(|it| it.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY));
    found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) && is_read_only && (is_device || !is_hidden)
}
