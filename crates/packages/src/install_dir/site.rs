//! The folders of one version while it is installed, arranged so that a kill at any point loses nothing.
//!
//! A first install is built in place. A reinstall is built in `<version>~new`, receives the created files,
//! and only then replaces the old tree.

use std::io;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::marker::{Lock, Marker, Resolution, identity};
use super::{InstallDir, RECORDS, Turn, carry, name_of, remove_tree};
use crate::source::{Tree, bin_folder};
use crate::{Error, Install, Package};

const STAGED: &str = "~new";
const TRASH: &str = "~trash";
/// Present from the first moment of an install until its files are listed. No server has run there.
const UNFINISHED: &str = "unfinished";

pub(crate) struct Site {
    pub package: Package,
    pub version: String,
    install_dir: InstallDir,
    dir: PathBuf,
    staged: PathBuf,
    _turn: Turn,
}

impl Site {
    /// Waits until nobody else is installing this version.
    pub async fn open(install_dir: &InstallDir, package: &Package, version: &str) -> io::Result<Self> {
        Ok(Self {
            _turn: Turn::wait(install_dir.turn_file(version)).await?,
            package: package.clone(),
            version: version.into(),
            install_dir: install_dir.clone(),
            dir: install_dir.dir(version),
            staged: install_dir.dir(&format!("{version}{STAGED}")),
        })
    }

    /// Clears up after an interrupted install, and tells how the usable one was resolved, if there is one.
    pub fn recover(&self) -> io::Result<Option<Resolution>> {
        if !self.dir.exists() && Marker::read(&self.staged).is_some() {
            fs_err::rename(&self.staged, &self.dir)?;
        }
        remove_tree(&self.staged)?;
        remove_tree(&trash_for(&self.dir))?;
        if is_disposable(&self.dir) {
            self.install_dir.retire(&self.dir, |_| false)?;
        }
        carry::recover(&self.dir)?;
        Ok(Marker::usable(&self.dir, &self.package).map(|marker| marker.resolution))
    }

    pub fn lock(&self) -> Option<Lock> {
        let lock: Lock = yard_os::fs::load(&self.install_dir.lock_file(&self.version)).ok()??;
        (lock.package == identity(&self.package)).then_some(lock)
    }

    /// A fresh folder for the installer, and whether it will be renamed.
    pub fn begin(&self) -> io::Result<(PathBuf, bool)> {
        self.recover()?;
        let is_reinstall = self.dir.exists();
        let dir = if is_reinstall { &self.staged } else { &self.dir };
        yard_os::fs::write(&dir.join(RECORDS).join(UNFINISHED), b"")?;
        Ok((dir.clone(), is_reinstall))
    }

    pub fn finish(&self, tree: Tree, resolution: Resolution) -> Result<(), Error> {
        let is_reinstall = self.staged.exists();
        let dir = if is_reinstall { &self.staged } else { &self.dir };
        let contents = Contents::record(dir, &tree.own_paths)?;
        // Another package's files are kept aside as the old tree goes.
        let is_own = Marker::read(&self.dir).is_none_or(|marker| marker.is_of(&self.package));
        if is_reinstall
            && is_own
            && let Ok(Some(old)) = Contents::read(&self.dir)
        {
            carry::hand_over_in_place(&carry::files_of(&old)?, &contents)?;
        }
        let package = identity(&self.package);
        let lock = Lock { package: package.clone(), resolution, text: tree.lock };
        yard_os::fs::save(&self.install_dir.lock_file(&self.version), &lock)?;
        let programs = tree.programs.iter().map(String::as_str).chain(["python"]);
        let needs = programs.map(|program| bin_folder(self.package.registry).join(program));
        let marker = Marker {
            package,
            allow_scripts: self.package.allow_scripts,
            resolution,
            needs: needs.filter(|file| dir.join(file).exists()).collect(),
            programs: tree.programs,
            skipped_scripts: tree.skipped_scripts,
            node: tree.node,
        };
        fs_err::remove_file(dir.join(RECORDS).join(UNFINISHED))?;
        yard_os::fs::save(&Marker::path(dir), &marker)?;
        if is_reinstall {
            self.install_dir.retire(&self.dir, |peer| peer == name_of(&self.staged))?;
            fs_err::rename(&self.staged, &self.dir)?;
        }
        Ok(())
    }

    pub fn install(&self) -> Result<Install, Error> {
        let marker =
            Marker::read(&self.dir).ok_or_else(|| io::Error::other("the install was removed meanwhile"))?;
        marker.install(&self.dir, &self.package, &self.version)
    }
}

/// Whether `dir` is certain to hold nothing of the server's.
pub(super) fn is_disposable(dir: &Path) -> bool {
    name_of(dir).ends_with(TRASH) || dir.join(RECORDS).join(UNFINISHED).exists()
}

pub(super) fn trash_for(dir: &Path) -> PathBuf {
    dir.with_file_name(format!("{}{TRASH}", version_of(&name_of(dir))))
}

pub(super) fn version_of(folder: &str) -> &str {
    folder.trim_end_matches(STAGED).trim_end_matches(TRASH)
}
