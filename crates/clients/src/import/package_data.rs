//! Finds the data files that a server has written inside its own install.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;
use yard_config::Registry;

use crate::translate::RunSpec;

/// The runners' own files at the top of an install.
const RUNNER_FILES: [&str; 7] =
    ["package.json", "package-lock.json", "concurrency.lock", "bin", "pyvenv.cfg", ".lock", "CACHEDIR.TAG"];
/// npm rewrites this file, which would make it look like data.
const NPM_HIDDEN_LOCKFILE: &str = "node_modules/.package-lock.json";

/// The files that were written in a runner's copy of a package after it was installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PackageData {
    /// A `node_modules` or a `site-packages`.
    pub(super) folder: PathBuf,
    files: Vec<(PathBuf, SystemTime)>,
}

impl PackageData {
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|(file, _)| self.folder.join(file))
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The top of the runner's install, which corresponds to an install directory of the hub.
    pub fn root(&self) -> &Path {
        let depth = if self.folder.ends_with("node_modules") { 1 } else { 3 };
        self.folder.ancestors().nth(depth).unwrap_or(&self.folder)
    }

    pub(super) fn read(run: &RunSpec, folder: PathBuf) -> Option<PackageData> {
        // The install's time is that of the files that each installer writes last.
        let installed = match run.registry {
            // Prefer `package.json`, because `npx` may rewrite its lock files at each launch.
            Registry::Npm => modified(&folder.with_file_name("package.json"))
                .filter(|at| Some(*at) >= modified(&folder.join(&run.name).join("package.json")))
                .or_else(|| modified(&folder.join(".package-lock.json")))?,
            Registry::Pypi => folder
                .read_dir()
                .ok()?
                .flatten()
                .filter_map(|it| modified(&it.path().join("RECORD")))
                .max()?,
        };
        let mut stored = PackageData { folder, files: Vec::new() };
        let may_be_data = |entry: &walkdir::DirEntry| {
            let ends_with = |name: &&str| entry.path().ends_with(name);
            !(yard_packages::is_cache(entry.path())
                || ends_with(&NPM_HIDDEN_LOCKFILE)
                || (entry.depth() == 1 && RUNNER_FILES.iter().any(ends_with))
                || entry.path().extension().is_some_and(|it| it == "dist-info"))
        };
        let entries = WalkDir::new(stored.root()).sort_by_file_name().into_iter().filter_entry(may_be_data);
        for path in
            entries.flatten().filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
        {
            let at = modified(&path).filter(|at| *at > installed);
            stored.files.extend(at.map(|at| (path.strip_prefix(&stored.folder).unwrap_or(&path).into(), at)));
        }
        Some(stored)
    }
}

/// The modification time, without following a symlink.
fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}
