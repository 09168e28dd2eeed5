//! The steps of installing one version, ordered so that a kill at any point loses nothing.
//!
//! A first install is built in place. A reinstall is built in `<version>~new`, receives the server's data, and only
//! then replaces the old install. An install whose version npm has yet to choose is a draft: it is built in
//! `latest~new`, and renamed before it is finished.

use std::io;
use std::path::{Path, PathBuf};

use super::contents::Contents;
use super::marker::{Lockfile, Marker, Resolution, qualified_name};
use super::{FileLock, InstallDir, METADATA_DIR, migrate, name_of, remove_tree};
use crate::layout::bin_folder;
use crate::{Error, Install, Package};

const STAGED: &str = "~new";
/// Stands for the version of a draft. No exact version has this name.
const DRAFT: &str = "latest";
const TRASH: &str = "~trash";
/// A marker file that exists until the install's manifest is written. No server has run in a folder that has it.
const UNFINISHED: &str = "unfinished";

/// What an installer left in a folder.
pub(crate) struct Tree {
    pub programs: Vec<String>,
    /// The files and folders of the package itself, as against those of its dependencies.
    pub own_paths: Vec<PathBuf>,
    pub skipped_scripts: Vec<String>,
    pub lock: String,
    /// The Node.js that its native modules were chosen or built for.
    pub node: Option<PathBuf>,
}

pub(crate) struct Transaction {
    pub package: Package,
    pub version: String,
    install_dir: InstallDir,
    dir: PathBuf,
    staged: PathBuf,
    _lock: FileLock,
}

impl Transaction {
    /// Waits until nobody else is installing this version.
    pub async fn open(install_dir: &InstallDir, package: &Package, version: &str) -> io::Result<Self> {
        Ok(Self {
            _lock: FileLock::wait(install_dir.install_lock_file(version)).await?,
            package: package.clone(),
            version: version.into(),
            install_dir: install_dir.clone(),
            dir: install_dir.dir(version),
            staged: install_dir.dir(&format!("{version}{STAGED}")),
        })
    }

    pub async fn open_draft(install_dir: &InstallDir, package: &Package) -> io::Result<Self> {
        Self::open(install_dir, package, DRAFT).await
    }

    /// Cleans up like [`Self::recover`], and returns whether no version is on disk.
    pub fn is_first(&self) -> io::Result<bool> {
        self.recover()?;
        Ok(self.install_dir.versions().is_empty())
    }

    pub fn begin_draft(&self) -> io::Result<PathBuf> {
        yard_os::fs::write(&self.staged.join(METADATA_DIR).join(UNFINISHED), b"")?;
        Ok(self.staged.clone())
    }

    /// Makes `draft` this version's unfinished install. Returns false if the version has files or a lockfile, which
    /// only a reinstall carries over.
    pub fn take_over(&self, draft: &Self) -> io::Result<bool> {
        self.recover()?;
        if self.dir.exists() || self.lock().is_some() {
            return Ok(false);
        }
        fs_err::rename(&draft.staged, &self.dir)?;
        fs_err::File::open(self.install_dir.path())?.sync_all()?;
        Ok(true)
    }

    /// Cleans up after an interrupted install. Returns how the usable install was resolved, if there is one.
    pub fn recover(&self) -> io::Result<Option<Resolution>> {
        if !self.dir.exists() && Marker::read(&self.staged).is_some() {
            fs_err::rename(&self.staged, &self.dir)?;
        }
        remove_tree(&self.staged)?;
        remove_tree(&trash_for(&self.dir))?;
        if is_disposable(&self.dir) {
            self.install_dir.remove_install(&self.dir, |_| false)?;
        }
        migrate::recover(&self.dir)?;
        Ok(Marker::usable(&self.dir, &self.package).map(|marker| marker.resolution))
    }

    pub fn lock(&self) -> Option<Lockfile> {
        let lock: Lockfile = yard_os::fs::load(&self.install_dir.lockfile(&self.version)).ok()??;
        (lock.package == qualified_name(&self.package)).then_some(lock)
    }

    /// A fresh folder for the installer, and whether it will be renamed.
    pub fn begin(&self) -> io::Result<(PathBuf, bool)> {
        self.recover()?;
        let is_reinstall = self.dir.exists();
        let dir = if is_reinstall { &self.staged } else { &self.dir };
        yard_os::fs::write(&dir.join(METADATA_DIR).join(UNFINISHED), b"")?;
        Ok((dir.clone(), is_reinstall))
    }

    pub fn finish(&self, tree: Tree, resolution: Resolution) -> Result<(), Error> {
        let is_reinstall = self.staged.exists();
        let dir = if is_reinstall { &self.staged } else { &self.dir };
        let contents = Contents::record(dir, &tree.own_paths)?;
        // If the old install is of another package, its data is backed up instead of copied.
        let is_own = Marker::read(&self.dir).is_none_or(|marker| marker.is_of(&self.package));
        if is_reinstall
            && is_own
            && let Ok(Some(old)) = Contents::read(&self.dir)
        {
            migrate::copy_for_reinstall(&migrate::files_of(&old)?, &contents)?;
        }
        let package = qualified_name(&self.package);
        let lock = Lockfile { package: package.clone(), resolution, text: tree.lock };
        yard_os::fs::save(&self.install_dir.lockfile(&self.version), &lock)?;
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
        fs_err::remove_file(dir.join(METADATA_DIR).join(UNFINISHED))?;
        yard_os::fs::save(&Marker::path(dir), &marker)?;
        if is_reinstall {
            self.install_dir.remove_install(&self.dir, |peer| peer == name_of(&self.staged))?;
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
    name_of(dir).ends_with(TRASH) || dir.join(METADATA_DIR).join(UNFINISHED).exists()
}

pub(super) fn trash_for(dir: &Path) -> PathBuf {
    dir.with_file_name(format!("{}{TRASH}", version_of(&name_of(dir))))
}

pub(super) fn version_of(folder: &str) -> &str {
    folder.trim_end_matches(STAGED).trim_end_matches(TRASH)
}
