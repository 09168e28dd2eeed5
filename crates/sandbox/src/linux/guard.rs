//! Hides the hub's own files, in a mount namespace that is otherwise the host's.

use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, StatxAttributes, StatxFlags, statx};

use super::mounts::{Mount, retry_if_replaced};
use super::{pins, ssh};
use crate::plan::{Access, CoveredFolder, FileCovers, GuardPlan};

/// `is_final` says that no rules follow, which would replace the root folder.
pub(super) fn apply(plan: &GuardPlan, is_final: bool) -> Result<()> {
    let copy = |(own, place)| Ok((Mount::of(own)?.context("a user's copy of the package is gone")?, place));
    let copies =
        plan.copies.iter().map(|(own, place)| copy((own.as_path(), place))).collect::<Result<Vec<_>>>()?;
    let mut is_first = is_final;
    for folder in plan.folders.iter().filter(|folder| folder.path.exists()) {
        let kept = Kept::take(folder)?;
        if is_first {
            pins::pin(&plan.pinned, &folder.path)?;
        }
        let cover = Mount::empty_folder()?;
        cover.attach(&folder.path)?;
        kept.put_back()?;
        if std::mem::take(&mut is_first) {
            ssh::adopt_settings(&folder.path)?;
        }
        cover.seal()?;
    }
    copies.iter().try_for_each(|(mount, place)| mount.attach(place))?;
    cover_files(&plan.files)?;
    // Last, so that what they keep has all of the covers within it.
    for folder in plan.temporary.iter().filter(|_| is_final) {
        let kept = Kept::take(folder)?;
        Mount::temporary_folder(true)?.attach(&folder.path)?;
        kept.put_back()?;
    }
    Ok(())
}

/// What stays in sight of a folder that is about to be covered.
struct Kept<'a> {
    folder: (&'a Path, OwnedFd),
    links: Vec<(&'a Path, PathBuf)>,
    mounts: Vec<(&'a Path, Mount, Access)>,
}

impl Kept<'_> {
    fn take(folder: &CoveredFolder) -> Result<Kept<'_>> {
        let opened = rustix::fs::open(&folder.path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let mut kept = Kept { folder: (&folder.path, opened), links: Vec::new(), mounts: Vec::new() };
        for (path, access) in &folder.kept {
            // A link of the user's stays a link, or it would lead past the cover of its target.
            match path.read_link().ok().filter(|_| path.parent() == Some(&folder.path)) {
                Some(target) => kept.links.push((path, target)),
                None => kept.mounts.extend(Mount::of(path)?.map(|mount| (&**path, mount, *access))),
            }
        }
        Ok(kept)
    }

    fn put_back(self) -> Result<()> {
        self.links.into_iter().try_for_each(|(path, target)| symlink(target, path))?;
        for (path, mount, access) in self.mounts {
            let ((folder, opened), mut taken) = (&self.folder, Some(mount));
            retry_if_replaced(|| {
                let anew = || Mount::below(opened, path.strip_prefix(folder)?);
                let Some(mount) = taken.take().map_or_else(anew, |it| Ok(Some(it)))? else { return Ok(()) };
                if access == Access::Read { mount.read_only()? } else { mount }.attach(path)
            })?;
        }
        Ok(())
    }
}

/// Covers those that exist, and that are not covered yet.
pub(super) fn cover_files(files: &FileCovers) -> Result<()> {
    let is_open = |file: &&Path| file.symlink_metadata().is_ok_and(|it| !it.is_dir() && !it.is_symlink());
    if let Some(file) = files.hidden.as_deref().filter(is_open).filter(|file| !is_covered(file, true)) {
        retry_if_replaced(|| Mount::unopenable()?.attach(file))?;
    }
    if let Some(file) = files.read_only.as_deref().filter(is_open).filter(|file| !is_covered(file, false)) {
        retry_if_replaced(|| {
            Mount::of(file)?.into_iter().try_for_each(|mount| mount.read_only()?.attach(file))
        })?;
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
