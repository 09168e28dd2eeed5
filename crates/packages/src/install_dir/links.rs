//! Links from a server's work folder into its install, which have to follow it to another version.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::file_set::PathMapping;
use super::{InstallDir, ignore_missing};

impl InstallDir {
    /// Each link in `folder` that leads into one of the installs, with that install.
    fn links_in(&self, folder: &Path) -> Vec<(PathBuf, PathBuf)> {
        let real = self.installs.canonicalize().unwrap_or_else(|_| self.installs.clone());
        let links = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.path_is_symlink());
        let into_install = |link: PathBuf| {
            let target = resolved(&link)?;
            let inside = [&self.installs, &real]
                .into_iter()
                .find_map(|installs| target.strip_prefix(installs).ok())?;
            Some((link, self.installs.join(inside.iter().next()?)))
        };
        links.filter_map(|entry| into_install(entry.into_path())).collect()
    }

    pub fn has_links_in(&self, folder: &Path) -> bool {
        !self.links_in(folder).is_empty()
    }

    /// Points the links in `folder` at `version`. Until [`Self::links_are_final`], a restarted hub points them at the
    /// recorded version again.
    pub fn point_links(&self, folder: &Path, version: &str) -> io::Result<()> {
        for (link, install) in
            self.links_in(folder).into_iter().filter(|(_, install)| *install != self.dir(version))
        {
            if !self.has_pending_links() {
                yard_os::fs::write(&self.pending_links_mark(), b"")?;
            }
            let target = PathMapping::new(&install, &self.dir(version))
                .link_target(resolved(&link).unwrap_or_default());
            let staged = link.with_added_extension("mcpyard-new");
            ignore_missing(fs_err::remove_file(&staged))?;
            fs_err::os::unix::fs::symlink(target, &staged)?;
            fs_err::rename(staged, link)?;
        }
        Ok(())
    }

    pub fn links_are_final(&self) -> io::Result<()> {
        ignore_missing(fs_err::remove_file(self.pending_links_mark()))
    }

    pub(crate) fn has_pending_links(&self) -> bool {
        self.pending_links_mark().exists()
    }

    fn pending_links_mark(&self) -> PathBuf {
        self.locks.join("unsure-links")
    }
}

/// A link's target as an absolute path, which need not exist.
fn resolved(link: &Path) -> Option<PathBuf> {
    let mut path = link.parent()?.to_owned();
    for part in link.read_link().ok()?.components() {
        match part {
            std::path::Component::ParentDir => _ = path.pop(),
            part => path.push(part),
        }
    }
    Some(path)
}
