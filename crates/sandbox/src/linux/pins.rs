//! Keeps a process from renaming the folders above the hub's files, which would take those from under their covers.
//!
//! The kernel refuses to rename what is a mount point anywhere in the namespace. So the mounts are made on a hidden copy
//! of the tree, where no path crosses them, and files can still be renamed from one such folder to another.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::mounts::Mount;

/// The copy ends up beneath an empty folder at `hideout`.
pub(super) fn pin(paths: &BTreeSet<PathBuf>, hideout: &Path) -> Result<()> {
    Mount::of("/".as_ref())?.context("the root folder is missing")?.attach(hideout)?;
    // Each mount hides what is within it, so the innermost go first.
    for path in paths.iter().rev() {
        let copy = hideout.join(path.strip_prefix("/")?);
        match copy.symlink_metadata() {
            Ok(found) if found.is_dir() => Mount::empty_folder()?.attach(&copy)?,
            Ok(_) => Mount::unopenable()?.attach_to_link(&copy)?,
            Err(_) => {}
        }
    }
    let cover = Mount::empty_folder()?;
    cover.attach(hideout).and_then(|()| cover.seal())
}
