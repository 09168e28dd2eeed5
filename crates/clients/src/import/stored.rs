//! Finds the data that a server keeps among its own code, which `npx` and `uvx` have in their caches.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512};
use walkdir::WalkDir;
use yard_config::Registry;

use super::{Rewrite, Runners, User};
use crate::Error;
use crate::translate::Run;

/// What the runners keep at the top of their folders.
const RUNNERS_OWN: [&str; 7] =
    ["package.json", "package-lock.json", "concurrency.lock", "bin", "pyvenv.cfg", ".lock", "CACHEDIR.TAG"];
const CACHES: [&str; 4] =
    ["__pycache__", "node_modules/.cache", "node_modules/.package-lock.json", ".DS_Store"];

/// The files that were written in a runner's copy of a package after it was installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    /// A `node_modules` or a `site-packages`.
    folder: PathBuf,
    files: Vec<(PathBuf, SystemTime)>,
}

impl Stored {
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|(file, _)| self.folder.join(file))
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The folder that corresponds to an install of the hub's.
    pub fn root(&self) -> &Path {
        let depth = if self.folder.ends_with("node_modules") { 1 } else { 3 };
        self.folder.ancestors().nth(depth).unwrap_or(&self.folder)
    }

    fn read(run: &Run, folder: PathBuf) -> Option<Stored> {
        // Each installer writes these last.
        let installed = match run.registry {
            // Not its lock files, unless it must be: `npx` may write them again at each launch.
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
        let mut stored = Stored { folder, files: Vec::new() };
        let may_be_data = |entry: &walkdir::DirEntry| {
            let ends_with = |name: &&str| entry.path().ends_with(name);
            !(CACHES.iter().any(ends_with)
                || (entry.depth() == 1 && RUNNERS_OWN.iter().any(ends_with))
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

impl Runners<'_> {
    pub(super) fn stored(&self, run: &Run) -> Option<Stored> {
        Stored::read(run, self.folder(run, true)?).filter(|stored| !stored.is_empty())
    }

    /// What the user's runner has now, even if that is no data. `None` if it has never run the package.
    pub fn stored_for(&self, user: &User) -> Option<Stored> {
        let run = user.run.as_ref()?;
        Stored::read(run, self.folder(run, true)?)
    }

    /// The same for the copy that the restored entry will run, which is installed if need be.
    pub fn stored_after(&self, rewrite: &Rewrite) -> Result<Stored, Error> {
        let stored = rewrite.run.as_ref().and_then(|run| Stored::read(run, self.folder(run, false)?));
        stored.ok_or_else(|| {
            let spec = rewrite.run.as_ref().map_or("", |run| &run.spec);
            Error(format!(
                "its data cannot be handed back, because {spec} did not install. Check the network, and undo again"
            ))
        })
    }

    /// The runner's packages. Unless `as_it_is`, the runner first installs or updates them as its next run would,
    /// because that run would otherwise replace the folder with the data in it.
    fn folder(&self, run: &Run, as_it_is: bool) -> Option<PathBuf> {
        if run.registry == Registry::Pypi {
            let python = ["--from", &run.spec, "python", "-I", "-c", "import sys; print(sys.prefix)"];
            let offline = as_it_is.then_some("--offline");
            let root = self.output("uv", ["tool", "run"].into_iter().chain(offline).chain(python))?;
            return Some(packages_in(Path::new(root.trim_end())));
        }
        if !as_it_is {
            self.output("npm", ["exec", "--yes", "--package", &run.spec, "--call", "true"]);
        }
        let key = hex::encode(&Sha512::digest(&run.spec)[..8]);
        let folder = self.npm_folder("cache")?.join("_npx").join(key).join("node_modules");
        folder.join(&run.name).is_dir().then_some(folder)
    }
}

fn packages_in(root: &Path) -> PathBuf {
    let pythons = root.join("lib").read_dir().into_iter().flatten().flatten();
    let mut folders = pythons.map(|python| python.path().join("site-packages"));
    folders.find(|folder| folder.is_dir()).unwrap_or_else(|| root.join("node_modules"))
}

/// Of a link itself, not of its target.
fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.modified().ok()
}
