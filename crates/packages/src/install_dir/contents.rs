//! Tells the files that an installer shipped from those that the server made or changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;
use yard_os::fs::Document;

use super::{FileSet, METADATA_DIR, ignore_missing};
use crate::layout::{is_cache, is_code};

const MAX_ORIGINAL_BYTES: u64 = 16 << 20;

/// Size, modification time, and a hash for when the time alone differs, as it does in a restored backup.
#[derive(Serialize, Deserialize)]
struct Shipped(u64, i64, String);

#[derive(Serialize, Deserialize)]
struct Manifest {
    files: BTreeMap<String, Shipped>,
}

impl Document for Manifest {
    const FORMAT: u32 = 1;
}

pub(crate) struct Contents {
    pub dir: PathBuf,
    manifest: Manifest,
}

impl Contents {
    /// Lists a fresh install, and keeps the originals of the package's own data files for [`Self::reset`].
    pub fn record(dir: &Path, own_paths: &[PathBuf]) -> io::Result<Self> {
        let mut files = BTreeMap::new();
        for (file, metadata) in walk(dir)? {
            let path = dir.join(&file);
            let is_own = own_paths
                .iter()
                .any(|own| file.strip_prefix(own).is_ok_and(|inner| !inner.starts_with("node_modules")));
            if is_own && metadata.is_file() && !is_code(&file) && metadata.len() <= MAX_ORIGINAL_BYTES {
                let original = original(dir, &file);
                yard_os::fs::create_dir(original.parent().unwrap_or(dir))?;
                fs_err::copy(&path, original)?;
            }
            files.insert(key(&file), Shipped(metadata.len(), modified(&metadata), fingerprint(&path)?));
        }
        let manifest = Manifest { files };
        yard_os::fs::save(&manifest_path(dir), &manifest).map_err(io::Error::other)?;
        Ok(Self { dir: dir.into(), manifest })
    }

    pub fn read(dir: &Path) -> io::Result<Option<Self>> {
        let manifest = yard_os::fs::load(&manifest_path(dir)).map_err(io::Error::other)?;
        Ok(manifest.map(|manifest| Self { dir: dir.into(), manifest }))
    }

    /// Every file, link and empty folder that is not as it was shipped.
    pub fn changes(&self) -> io::Result<Vec<PathBuf>> {
        let is_as_shipped = |file: &Path, now: &Metadata| {
            self.manifest.files.get(&key(file)).is_some_and(|Shipped(size, time, hash)| {
                (*size, *time) == (now.len(), modified(now))
                    || fingerprint(&self.dir.join(file)).is_ok_and(|current| current == *hash)
            })
        };
        let files = walk(&self.dir)?.into_iter();
        Ok(files.filter(|(file, now)| !is_as_shipped(file, now)).map(|(file, _)| file).collect())
    }

    /// The changes that migrate with the server. Edits to its code do not, since they would undo the update.
    pub fn data(&self) -> io::Result<Vec<PathBuf>> {
        let mut files = self.changes()?;
        files.retain(|file| !self.ships_code_at(file));
        Ok(files)
    }

    /// The shipped files within `folders`, with none of the server's data: those in the install, and the originals of
    /// those that it may have changed.
    pub fn as_shipped(&self, folders: &[PathBuf]) -> io::Result<[FileSet; 2]> {
        let (data, originals) = (BTreeSet::from_iter(self.data()?), original(&self.dir, "".as_ref()));
        let shipped = self.manifest.files.keys().map(PathBuf::from);
        let (mut intact, kept): (BTreeSet<_>, BTreeSet<_>) = shipped
            .filter(|file| folders.iter().any(|folder| file.starts_with(folder)))
            .partition(|file| !originals.join(file).is_file());
        intact.retain(|file| !data.contains(file) && self.dir.join(file).symlink_metadata().is_ok());
        Ok([FileSet { root: self.dir.clone(), files: intact }, FileSet { root: originals, files: kept }])
    }

    pub fn ships_code_at(&self, file: &Path) -> bool {
        self.ships(file) && is_code(file)
    }

    pub fn ships(&self, file: &Path) -> bool {
        self.manifest.files.contains_key(&key(file))
    }

    /// Removes a created file, or puts a changed one back as it was shipped where its original was kept.
    pub fn reset(&self, file: &Path) -> io::Result<()> {
        let (path, original) = (self.dir.join(file), original(&self.dir, file));
        if original.is_file() {
            ignore_missing(fs_err::remove_file(&path))?;
            return fs_err::copy(&original, &path).map(drop);
        }
        if !self.ships(file) {
            ignore_missing(fs_err::remove_dir(&path).or_else(|_| fs_err::remove_file(&path)))?;
            for folder in file.ancestors().skip(1) {
                if self.ships(folder) || std::fs::remove_dir(self.dir.join(folder)).is_err() {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// A hash of a file's content, of a link's target, or of nothing for a folder.
pub(super) fn fingerprint(path: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    if let Ok(target) = path.read_link() {
        hash.update(target.as_os_str().as_encoded_bytes());
    } else if !path.is_dir() {
        let (mut file, mut buffer) = (fs_err::File::open(path)?, vec![0; 64 << 10]);
        while let read @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..read]);
        }
    }
    Ok(hex::encode(&hash.finalize()[..16]))
}

pub(super) fn key(file: &Path) -> String {
    file.to_string_lossy().into_owned()
}

/// The files, links and empty folders in `dir`, but no caches. The server may be changing them meanwhile.
fn walk(dir: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let records = dir.join(METADATA_DIR);
    let entries = WalkDir::new(dir).min_depth(1).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in entries.filter_entry(|entry| entry.path() != records && !is_cache(entry.path())) {
        let visited = entry.map_err(io::Error::from).and_then(|entry| {
            let (path, metadata) = (entry.path(), fs_err::symlink_metadata(entry.path())?);
            let is_empty_folder = || path.read_dir().is_ok_and(|mut inner| inner.next().is_none());
            if metadata.is_file() || metadata.is_symlink() || (metadata.is_dir() && is_empty_folder()) {
                found.push((path.strip_prefix(dir).unwrap_or(path).to_owned(), metadata));
            }
            Ok(())
        });
        ignore_missing(visited)?;
    }
    Ok(found)
}

fn modified(metadata: &Metadata) -> i64 {
    metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec())
}

pub(super) fn manifest_path(dir: &Path) -> PathBuf {
    dir.join(METADATA_DIR).join("shipped.json")
}

fn original(dir: &Path, file: &Path) -> PathBuf {
    dir.join(METADATA_DIR).join("originals").join(file)
}
