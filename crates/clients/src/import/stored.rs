//! Data that a server keeps among its own code, which `npx` and `uvx` have in their caches and the hub in its
//! install. Files are only ever copied, and one that would be overwritten is kept aside first.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512};
use walkdir::WalkDir;
use yard_config::Registry;

use super::{Rewrite, Runners};
use crate::Error;
use crate::translate::Run;

const CODE: [&str; 10] = ["js", "mjs", "cjs", "ts", "map", "node", "py", "pyc", "so", "dylib"];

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

    /// The files `created` in the hub's `install`, if any.
    pub fn in_install(install: &Path, created: &[PathBuf]) -> Option<Self> {
        let folder = packages_in(install);
        Self::of(&folder, created.iter().map(|file| install.join(file)))
    }

    /// Copies it into the hub's `install`, and gives the files that were set aside under `kept`.
    pub fn copy_to_install(&self, install: &Path, kept: &Path) -> Result<Vec<PathBuf>, Error> {
        self.copy(&packages_in(install), kept, false)
    }

    fn of(folder: &Path, paths: impl Iterator<Item = PathBuf>) -> Option<Self> {
        let file = |path: PathBuf| {
            let metadata = path.symlink_metadata().ok().filter(|it| it.is_file())?;
            Some((path.strip_prefix(folder).ok()?.into(), metadata.modified().ok()?))
        };
        let files: Vec<_> = paths.filter_map(file).collect();
        (!files.is_empty()).then(|| Self { folder: folder.into(), files })
    }

    fn copy(&self, folder: &Path, kept: &Path, newer_stays: bool) -> Result<Vec<PathBuf>, Error> {
        let mut set_aside = Vec::new();
        for (file, _) in &self.files {
            let (source, target) = (self.folder.join(file), folder.join(file));
            let stays = newer_stays && modified(&target) > modified(&source);
            if target.exists() && fs_err::read(&target)? != fs_err::read(&source)? {
                yard_disk::create_dir(kept)?;
                let aside = tempfile::Builder::new().prefix("import-").tempdir_in(kept)?.keep().join(file);
                copy_whole(if stays { &source } else { &target }, &aside)?;
                set_aside.push(aside);
            }
            if !stays {
                copy_whole(&source, &target)?;
            }
        }
        Ok(set_aside)
    }
}

impl Runners<'_> {
    /// The files that were written in the runner's copy of the package after it was installed.
    pub(super) fn stored(&self, run: &Run) -> Option<Stored> {
        let folder = self.folder(run, true)?;
        // Each installer writes these last.
        let (installed, own) = match run.registry {
            Registry::Npm => (modified(&folder.join(".package-lock.json"))?, folder.join(&run.name)),
            Registry::Pypi => {
                let records =
                    folder.read_dir().ok()?.flatten().filter_map(|it| modified(&it.path().join("RECORD")));
                (records.max()?, folder.clone())
            }
        };
        let is_code = |path: &Path| {
            path.ends_with("package.json")
                || path.extension().is_some_and(|it| CODE.iter().any(|code| it == *code))
        };
        let paths =
            WalkDir::new(own).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
        Stored::of(&folder, paths.filter(|path| !is_code(path) && modified(path) > Some(installed)))
    }

    /// Copies `stored` to where the entry's runner will look, and gives the files that were set aside.
    pub fn hand_back(&self, stored: &Stored, rewrite: &Rewrite, kept: &Path) -> Result<Vec<PathBuf>, Error> {
        let Some(run) = &rewrite.run else { return Ok(Vec::new()) };
        let failed = || {
            Error(format!(
                "its data cannot be handed back, because {} did not install. Check the network, and undo again",
                run.spec
            ))
        };
        stored.copy(&self.folder(run, false).ok_or_else(failed)?, kept, true)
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

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// By way of a new file, since `target` may be a hard link into uv's cache.
fn copy_whole(source: &Path, target: &Path) -> Result<(), Error> {
    yard_disk::write(target, &fs_err::read(source)?)?;
    Ok(File::open(target)?.set_modified(fs_err::metadata(source)?.modified()?)?)
}
