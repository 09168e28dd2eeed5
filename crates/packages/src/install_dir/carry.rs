//! Makes a server's files follow it: to another version, in from `npx` or `uvx`, and back out.
//!
//! The caller sees to it that no process runs on either side. The set is copied, and stays whole where it was. A set
//! that stands in its way is kept aside first. An install that is being filled is marked *provisional*: what it
//! holds then is nobody's data, and is cleared after a crash.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use yard_os::fs::Document;

use super::contents::Contents;
use super::file_set::{Route, sync_file_system};
use super::{FileSet, InstallDir, RECORDS, Turn, ignore_missing, name_of};
use crate::{Registry, is_newer};

/// `server-memory` renames `memory.json` to `memory.jsonl` at start, and its older releases know only the first.
const MEMORY_FOLDER: &str = "node_modules/@modelcontextprotocol/server-memory/dist";
const MEMORY_FILE: &str = "memory.jsonl";

/// Says that the install `peer` took over the set when it had this stamp.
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

    /// The same, unless another version has taken them over as they are.
    pub fn live_files(&self, version: &str) -> io::Result<Option<FileSet>> {
        let files = self.files(version)?;
        Ok((!files.is_empty() && !is_superseded(&files, |peer| self.dir(peer).exists())?).then_some(files))
    }

    /// Empties a version that does not serve, and makes it provisional. A set that exists nowhere else is kept
    /// aside, and its folder is returned.
    pub fn make_provisional(&self, version: &str) -> io::Result<Option<PathBuf>> {
        let kept = self.live_files(version)?.filter(|_| !is_provisional(&self.dir(version)));
        let kept = kept.map(|files| self.keep_aside(&files)).transpose()?;
        self.discard(version)?;
        Ok(kept)
    }

    /// Empties a version of what is nobody's data, such as what a verifying process wrote, and makes it provisional.
    pub fn discard(&self, version: &str) -> io::Result<()> {
        let contents = self.contents(version)?;
        yard_os::fs::write(&provisional_mark(&contents.dir), b"")?;
        clear(&contents)?;
        // An install's own files would otherwise be flushed with the set, while calls wait.
        sync_file_system(&contents.dir)
    }

    /// From now on, what the version holds is the server's data.
    pub fn confirm(&self, version: &str) -> io::Result<()> {
        remove_mark(&self.dir(version))
    }

    /// Copies the set of `from` into `to`, which has been emptied and is provisional.
    pub fn carry(&self, from: &str, to: &str) -> io::Result<()> {
        let (files, target) = (self.files(from)?, self.contents(to)?);
        hand_over(&files, &target)?;
        if is_newer(Registry::Npm, from, to) {
            link_old_memory_name(&target.dir)?;
        }
        Ok(())
    }

    /// For what `from` wrote while `to` was already serving. If `to` has files too, those of `from` give way.
    pub fn carry_late(&self, from: &str, to: &str) -> io::Result<()> {
        let has_files = !is_provisional(&self.dir(to)) && !self.files(to)?.is_empty();
        // A receipt counts only once its copy has been confirmed.
        let late = if has_files { self.live_files(from)? } else { Some(self.files(from)?) };
        match late.filter(|files| from != to && !files.is_empty()) {
            Some(files) if has_files => {
                self.keep_aside(&files)?;
                write_receipt(&files, to)
            }
            Some(_) => self.discard(to).and_then(|()| self.carry(from, to)).and_then(|()| self.confirm(to)),
            None => Ok(()),
        }
    }

    /// Makes `files`, from `npx` or `uvx`, the set of `version`. With `keeps_own`, a different set that it has is
    /// kept aside, and its folder is returned.
    pub fn receive(&self, version: &str, files: &FileSet, keeps_own: bool) -> io::Result<Option<PathBuf>> {
        let _turn =
            Turn::take(&self.turn_file(version))?.ok_or_else(|| io::Error::other("it is being installed"))?;
        let (own, files) = (self.files(version)?, &data_among(files, &self.contents(version)?));
        let gives_way = keeps_own && !own.is_empty() && !own.has_content_of(files);
        let kept = gives_way.then(|| self.keep_aside(&own)).transpose()?;
        self.discard(version)?;
        files.copy_to(&self.dir(version), |_| true)?;
        self.confirm(version)?;
        Ok(kept)
    }

    /// Puts the set of `version` in the place of `theirs`, which `npx` or `uvx` has. Of two different sets, the
    /// one that was written last stays there. The other is kept aside, and its folder is returned.
    pub fn hand_back(&self, version: &str, theirs: &FileSet) -> io::Result<Option<PathBuf>> {
        let (own, contents) = (self.files(version)?, self.contents(version)?);
        let theirs = &data_among(theirs, &contents);
        if own.has_content_of(theirs) {
            return Ok(None);
        }
        if theirs.last_change() > own.last_change() {
            return self.keep_aside(&own).map(Some);
        }
        let kept = (!theirs.is_empty()).then(|| self.keep_aside(theirs)).transpose()?;
        let route = Route::new(&theirs.root, &own.root);
        let mut outgoing = own.clone();
        for file in &theirs.files {
            // A shipped file that only their server changed is put back as this install has it.
            let place = route.place(file);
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
        // Only their times tell them from the shipped files there, and the runner may have installed those just now.
        let way_out = Route::new(&own.root, &theirs.root);
        for path in own
            .files
            .iter()
            .map(|file| theirs.root.join(way_out.place(file)))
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

pub(super) fn files_of(contents: &Contents) -> io::Result<FileSet> {
    Ok(FileSet::new(
        &contents.dir,
        contents.data()?.into_iter().filter(|file| !is_alias(&contents.dir, file)),
    ))
}

/// Of the files that were written under `npx` or `uvx`, those that are no edit to the code of this install.
fn data_among(written: &FileSet, contents: &Contents) -> FileSet {
    let (route, mut data) = (Route::new(&written.root, &contents.dir), written.clone());
    data.files.retain(|file| !contents.ships_code_at(&route.place(file)) && !is_alias(&written.root, file));
    data
}

fn link_old_memory_name(root: &Path) -> io::Result<()> {
    let old_name = root.join(MEMORY_FOLDER).join("memory.json");
    if old_name.with_file_name(MEMORY_FILE).exists() && !old_name.exists() {
        fs_err::os::unix::fs::symlink(MEMORY_FILE, old_name)?;
    }
    Ok(())
}

fn is_alias(root: &Path, file: &Path) -> bool {
    file == Path::new(MEMORY_FOLDER).join("memory.json") && root.join(file).is_symlink()
}

fn hand_over(files: &FileSet, target: &Contents) -> io::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    files.copy_to(&target.dir, |place| !target.ships_code_at(place))?;
    write_receipt(files, &name_of(&target.dir))
}

/// For a reinstall, which will take the place of the tree that has `files`.
pub(super) fn hand_over_in_place(files: &FileSet, staged: &Contents) -> io::Result<()> {
    files.copy_for(&staged.dir, &files.root, |place| !staged.ships_code_at(place))?;
    write_receipt(files, &name_of(&staged.dir))
}

fn write_receipt(files: &FileSet, peer: &str) -> io::Result<()> {
    let receipt = Receipt { peer: peer.into(), stamp: files.stamp()? };
    yard_os::fs::save(&receipt_path(&files.root), &receipt).map_err(io::Error::other)
}

/// Whether an install that `survives` has taken the set over. A missing or damaged receipt is the safe side.
pub(super) fn is_superseded(files: &FileSet, survives: impl Fn(&str) -> bool) -> io::Result<bool> {
    match yard_os::fs::load::<Receipt>(&receipt_path(&files.root)) {
        Ok(Some(receipt)) => Ok(survives(&receipt.peer) && receipt.stamp == files.stamp()?),
        _ => Ok(false),
    }
}

pub(super) fn is_provisional(dir: &Path) -> bool {
    provisional_mark(dir).exists()
}

/// Makes an install that was left provisional as it was shipped.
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

/// A mark that came back after a power cut would have the server's data cleared.
fn remove_mark(dir: &Path) -> io::Result<()> {
    ignore_missing(fs_err::remove_file(provisional_mark(dir)))?;
    fs_err::File::open(dir.join(RECORDS))?.sync_all()
}

fn receipt_path(dir: &Path) -> PathBuf {
    dir.join(RECORDS).join("handed-over.json")
}

fn provisional_mark(dir: &Path) -> PathBuf {
    dir.join(RECORDS).join("provisional")
}
