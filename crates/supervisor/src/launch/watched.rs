//! The files that an entry's `watch` names for one launch.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tokio_util::sync::CancellationToken;
use walkdir::{DirEntry, WalkDir};
use yard_catalog::digest;
use yard_config::WatchPattern;
use yard_upstream::Target;

use super::LaunchBuilder;
use super::expander::Expander;
use super::inputs::{Stamp, stamp};

/// A pattern may start at the home folder.
pub(crate) const MAX_SCANNED_ENTRIES: usize = 20_000;
/// A wildcard does not lead into these, nor into hidden folders.
const DEPENDENCY_FOLDERS: [&str; 4] = ["node_modules", "__pycache__", "venv", "target"];

#[derive(Default)]
pub(crate) struct WatchedFiles {
    /// Each pattern with its root.
    patterns: Vec<(PathBuf, WatchPattern)>,
    /// Cancelled when the launch is dropped.
    pub dropped: CancellationToken,
}

#[derive(Default)]
pub(crate) struct Scan {
    files: Vec<Stamp>,
    /// Those in which a watched file can change or appear.
    pub folders: BTreeSet<PathBuf>,
    pub is_cut_short: bool,
}

impl LaunchBuilder<'_> {
    /// Relative patterns start where a relative `command` does.
    pub(super) fn watched_files(&self, target: &Target, expander: &Expander) -> Result<WatchedFiles, String> {
        let base = match target {
            Target::Command(command) if command.cwd != self.host.work_folder(self.server) => &command.cwd,
            _ => expander.file_folder(),
        };
        let mut watched = WatchedFiles::default();
        for pattern in &self.entry.watch {
            watched.patterns.push((base.join(expander.expand(&pattern.root)?), pattern.clone()));
        }
        Ok(watched)
    }
}

impl WatchedFiles {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn roots(&self) -> impl Iterator<Item = String> {
        self.patterns.iter().map(|(root, _)| root.to_string_lossy().into_owned())
    }

    /// It reads the disk.
    pub fn scan(&self) -> Scan {
        let mut scan = Scan::default();
        for (root, pattern) in &self.patterns {
            // A root that is a file, or is missing, is seen to change from the folder above it.
            scan.folders.extend(root.ancestors().find(|path| path.is_dir()).map(PathBuf::from));
            let walk = WalkDir::new(root).max_depth(pattern.depth()).sort_by_file_name().into_iter();
            let mut entries = walk.filter_entry(|entry| !is_skipped(entry)).flatten();
            for entry in entries.by_ref().take(MAX_SCANNED_ENTRIES) {
                if entry.file_type().is_dir() {
                    scan.folders.extend((entry.depth() < pattern.depth()).then(|| entry.into_path()));
                } else if entry.path().strip_prefix(root).is_ok_and(|below| pattern.matches(below)) {
                    let file = stamp(entry.path());
                    // A link's target may be in any folder.
                    scan.folders.extend(file.as_ref().and_then(|file| file.path.parent()).map(PathBuf::from));
                    scan.files.extend(file);
                }
            }
            scan.is_cut_short |= entries.next().is_some();
        }
        scan
    }
}

impl Drop for WatchedFiles {
    fn drop(&mut self) {
        self.dropped.cancel();
    }
}

impl Scan {
    pub fn digest(&self) -> u64 {
        digest(&self.files)
    }
}

/// Editors keep their swap and backup files under hidden names, or ones that end in `~`.
fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_dependency = entry.file_type().is_dir() && DEPENDENCY_FOLDERS.contains(&&*name);
    entry.depth() > 0 && (is_dependency || name.starts_with('.') || name.ends_with('~'))
}
