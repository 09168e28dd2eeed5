//! Migrates the data that a server keeps inside its install: to another version, in from `npx` or `uvx`, and back.
//!
//! The caller ensures that no process runs on either side. Data is copied, never moved, and data that it would
//! overwrite is backed up first. An install that is being filled is marked *provisional*: its data is not yet the
//! server's, and is cleared after a crash.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use yard_os::fs::{Document, sync_file_system};

use super::contents::Contents;
use super::file_set::PathMapping;
use super::{FileLock, FileSet, InstallDir, METADATA_DIR, ignore_missing, name_of};
use crate::{Registry, is_newer};

/// `server-memory` renames `memory.json` to `memory.jsonl` at start, and its older releases know only the first.
const MEMORY_FOLDER: &str = "node_modules/@modelcontextprotocol/server-memory/dist";
const MEMORY_FILE: &str = "memory.jsonl";

/// Records that the install `peer` received a copy of the data, at a time when the data had this `stamp`.
#[derive(Serialize, Deserialize)]
struct Receipt {
    peer: String,
    stamp: String,
}

impl Document for Receipt {
    const FORMAT: u32 = 1;
}

impl InstallDir {
    /// What the server made or changed in the install. Caches and edited code are left out.
    pub fn files(&self, version: &str) -> io::Result<FileSet> {
        let dir = self.dir(version);
        Contents::read(&dir)?.map_or(Ok(FileSet::new(&dir, [])), |contents| files_of(&contents))
    }

    /// Like [`Self::files`], but `None` if there are none or another version has an up-to-date copy.
    pub fn live_files(&self, version: &str) -> io::Result<Option<FileSet>> {
        let files = self.files(version)?;
        Ok((!files.is_empty() && !is_superseded(&files, |peer| self.dir(peer).exists())?).then_some(files))
    }

    /// Clears the data of a version that is not running, and marks it provisional. Data that has no other copy is
    /// backed up, and the backup's folder is returned.
    pub fn make_provisional(&self, version: &str) -> io::Result<Option<PathBuf>> {
        let kept = self.live_files(version)?.filter(|_| !is_provisional(&self.dir(version)));
        let kept = kept.map(|files| self.back_up(&files)).transpose()?;
        self.discard(version)?;
        Ok(kept)
    }

    /// Clears a version's data without a backup, and marks it provisional. For what a trial run wrote.
    pub fn discard(&self, version: &str) -> io::Result<()> {
        let contents = self.contents(version)?;
        yard_os::fs::write(&provisional_mark(&contents.dir), b"")?;
        clear(&contents)?;
        // Flush the install now, or it would be flushed with the data later, while calls wait.
        sync_file_system(&contents.dir)
    }

    /// Removes the provisional mark: from now on the version's data is the server's.
    pub fn confirm(&self, version: &str) -> io::Result<()> {
        remove_mark(&self.dir(version))
    }

    /// Copies the data of `from` into `to`, which must be cleared and provisional.
    pub fn carry(&self, from: &str, to: &str) -> io::Result<()> {
        let (files, target) = (self.files(from)?, self.contents(to)?);
        copy_with_receipt(&files, &target)?;
        if is_newer(Registry::Npm, from, to) {
            link_old_memory_name(&target.dir)?;
        }
        Ok(())
    }

    /// Copies what `from` wrote while `to` was already serving. If `to` has data too, that of `from` is only backed
    /// up.
    pub fn carry_late(&self, from: &str, to: &str) -> io::Result<()> {
        let has_files = !is_provisional(&self.dir(to)) && !self.files(to)?.is_empty();
        // Ignore the receipt while `to` has no confirmed data: the copy may have been interrupted.
        let late = if has_files { self.live_files(from)? } else { Some(self.files(from)?) };
        match late.filter(|files| from != to && !files.is_empty()) {
            Some(files) if has_files => {
                self.back_up(&files)?;
                write_receipt(&files, to)
            }
            Some(_) => self.discard(to).and_then(|()| self.carry(from, to)).and_then(|()| self.confirm(to)),
            None => Ok(()),
        }
    }

    /// Imports `files` from `npx` or `uvx` as the data of `version`. With `keeps_own`, different data that it already
    /// has is backed up, and the backup's folder is returned.
    pub fn receive(&self, version: &str, files: &FileSet, keeps_own: bool) -> io::Result<Option<PathBuf>> {
        let _lock = FileLock::take(&self.install_lock_file(version))?
            .ok_or_else(|| io::Error::other("it is being installed"))?;
        let (own, files) = (self.files(version)?, &data_among(files, &self.contents(version)?));
        let needs_backup = keeps_own && !own.is_empty() && !own.has_content_of(files);
        let kept = needs_backup.then(|| self.back_up(&own)).transpose()?;
        self.discard(version)?;
        files.copy_to(&self.dir(version), |_| true)?;
        self.confirm(version)?;
        Ok(kept)
    }

    /// Exports the data of `version` to `npx` or `uvx`, which has `theirs`. If the two differ, the newer one ends up
    /// there. The other is backed up, and the backup's folder is returned.
    pub fn hand_back(&self, version: &str, theirs: &FileSet) -> io::Result<Option<PathBuf>> {
        let (own, contents) = (self.files(version)?, self.contents(version)?);
        let theirs = &data_among(theirs, &contents);
        if own.has_content_of(theirs) {
            return Ok(None);
        }
        if theirs.last_change() > own.last_change() {
            return self.back_up(&own).map(Some);
        }
        let kept = (!theirs.is_empty()).then(|| self.back_up(theirs)).transpose()?;
        let mapping = PathMapping::new(&theirs.root, &own.root);
        let mut outgoing = own.clone();
        for file in &theirs.files {
            // A shipped file that only their server changed is put back as this install has it.
            let place = mapping.place(file);
            outgoing
                .files
                .extend((contents.ships(&place) && own.root.join(&place).exists()).then_some(place));
            let path = theirs.root.join(file);
            ignore_missing(if path.is_dir() && !path.is_symlink() {
                Ok(())
            } else {
                fs_err::remove_file(path)
            })?;
        }
        outgoing.copy_to(&theirs.root, |_| true)?;
        // Touch the files: a later import recognises data by its being newer than the install, which may be only
        // seconds old.
        let outward = PathMapping::new(&own.root, &theirs.root);
        for path in own
            .files
            .iter()
            .map(|file| theirs.root.join(outward.place(file)))
            .filter(|path| !path.is_symlink())
        {
            std::fs::File::open(path)?.set_modified(SystemTime::now())?;
        }
        let code = std::fs::read_to_string(theirs.root.join(MEMORY_FOLDER).join("index.js"));
        if code.is_ok_and(|code| !code.contains(MEMORY_FILE)) {
            link_old_memory_name(&theirs.root)?;
        }
        Ok(kept)
    }

    fn contents(&self, version: &str) -> io::Result<Contents> {
        let dir = self.dir(version);
        Contents::read(&dir)?
            .ok_or_else(|| io::Error::other(format!("{} is not a complete install", dir.display())))
    }
}

pub(crate) fn files_of(contents: &Contents) -> io::Result<FileSet> {
    Ok(FileSet::new(
        &contents.dir,
        contents.data()?.into_iter().filter(|file| !is_alias(&contents.dir, file)),
    ))
}

/// The files written under `npx` or `uvx` that are data, and not edits to code that this install ships.
fn data_among(written: &FileSet, contents: &Contents) -> FileSet {
    let (mapping, mut data) = (PathMapping::new(&written.root, &contents.dir), written.clone());
    data.files.retain(|file| !contents.ships_code_at(&mapping.place(file)) && !is_alias(&written.root, file));
    data
}

pub(crate) fn link_old_memory_name(root: &Path) -> io::Result<()> {
    let old_name = root.join(MEMORY_FOLDER).join("memory.json");
    if old_name.with_file_name(MEMORY_FILE).exists() && !old_name.exists() {
        fs_err::os::unix::fs::symlink(MEMORY_FILE, old_name)?;
    }
    Ok(())
}

fn is_alias(root: &Path, file: &Path) -> bool {
    file == Path::new(MEMORY_FOLDER).join("memory.json") && root.join(file).is_symlink()
}

fn copy_with_receipt(files: &FileSet, target: &Contents) -> io::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    files.copy_to(&target.dir, |place| !target.ships_code_at(place))?;
    write_receipt(files, &name_of(&target.dir))
}

/// Copies data into a staged reinstall, with links that will be right once it replaces the original.
pub(super) fn copy_for_reinstall(files: &FileSet, staged: &Contents) -> io::Result<()> {
    files.copy_for(&staged.dir, &files.root, |place| !staged.ships_code_at(place))?;
    write_receipt(files, &name_of(&staged.dir))
}

fn write_receipt(files: &FileSet, peer: &str) -> io::Result<()> {
    let receipt = Receipt { peer: peer.into(), stamp: files.stamp()? };
    yard_os::fs::save(&receipt_path(&files.root), &receipt).map_err(io::Error::other)
}

/// Whether an install that `survives` has an up-to-date copy of the data. False if the receipt is missing or damaged.
pub(super) fn is_superseded(files: &FileSet, survives: impl Fn(&str) -> bool) -> io::Result<bool> {
    match yard_os::fs::load::<Receipt>(&receipt_path(&files.root)) {
        Ok(Some(receipt)) => Ok(survives(&receipt.peer) && receipt.stamp == files.stamp()?),
        _ => Ok(false),
    }
}

pub(super) fn is_provisional(dir: &Path) -> bool {
    provisional_mark(dir).exists()
}

/// Clears an install that a crash left provisional.
pub(super) fn recover(dir: &Path) -> io::Result<()> {
    match Contents::read(dir) {
        Ok(Some(contents)) if is_provisional(dir) => clear(&contents).and_then(|()| remove_mark(dir)),
        _ => Ok(()),
    }
}

fn clear(contents: &Contents) -> io::Result<()> {
    contents.data()?.iter().try_for_each(|file| contents.reset(file))?;
    ignore_missing(fs_err::remove_file(receipt_path(&contents.dir)))
}

/// Syncs the removal, because a mark that reappeared after a power cut would have the server's data cleared.
fn remove_mark(dir: &Path) -> io::Result<()> {
    ignore_missing(fs_err::remove_file(provisional_mark(dir)))?;
    fs_err::File::open(dir.join(METADATA_DIR))?.sync_all()
}

fn receipt_path(dir: &Path) -> PathBuf {
    dir.join(METADATA_DIR).join("handed-over.json")
}

fn provisional_mark(dir: &Path) -> PathBuf {
    dir.join(METADATA_DIR).join("provisional")
}
