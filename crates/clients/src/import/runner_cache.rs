//! Finds a package, and the data inside it, in the cache of `npx` or `uvx`.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha512};
use yard_config::Registry;

use super::{ClientEntry, PackageData, Rewrite, Runners};
use crate::Error;
use crate::translate::RunSpec;

impl Runners<'_> {
    pub(super) fn data_of(&self, run: &RunSpec) -> Option<PackageData> {
        PackageData::read(run, self.folder(run, true)?).filter(|stored| !stored.is_empty())
    }

    /// The data in the runner's current copy, which may be empty. `None` if it has never run the package.
    pub fn current_data(&self, user: &ClientEntry) -> Option<PackageData> {
        let run = user.run.as_ref()?;
        PackageData::read(run, self.folder(run, true)?)
    }

    /// The data in the copy that a restored entry will run. The copy is installed if need be.
    pub fn data_after_restore(&self, rewrite: &Rewrite) -> Result<PackageData, Error> {
        let stored = rewrite.run.as_ref().and_then(|run| PackageData::read(run, self.folder(run, false)?));
        stored.ok_or_else(|| {
            let spec = rewrite.run.as_ref().map_or("", |run| &run.spec);
            Error(format!(
                "its data cannot be handed back, because {spec} did not install. Check the network, and undo again"
            ))
        })
    }

    /// Reads the folder of [`Self::data_after_restore`] again, without running the package manager.
    pub fn rescan(rewrite: &Rewrite, data: PackageData) -> Option<PackageData> {
        PackageData::read(rewrite.run.as_ref()?, data.folder)
    }

    /// The runner's `node_modules` or `site-packages`. Unless `offline`, the runner first installs or updates the
    /// package, because its next run would otherwise replace the folder and lose the data put there.
    fn folder(&self, run: &RunSpec, offline: bool) -> Option<PathBuf> {
        if run.registry == Registry::Pypi {
            let python = ["--from", &run.spec, "python", "-I", "-c", "import sys; print(sys.prefix)"];
            let flag = offline.then_some("--offline");
            let root = self.output("uv", ["tool", "run"].into_iter().chain(flag).chain(python))?;
            return Some(packages_in(Path::new(root.trim_end())));
        }
        if !offline {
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
