//! The marker of a complete install, and the lockfile that reproduces its dependencies.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_os::fs::Document;

use super::METADATA_DIR;
use crate::layout::bin_folder;
use crate::{Error, Package, Registry, Resolve, program};

#[derive(Clone, Debug)]
pub struct Install {
    pub version: String,
    pub dir: PathBuf,
    /// The server's program, as an absolute path.
    pub bin: PathBuf,
    /// Set where `bin` is a script that asks for the `node` on its PATH.
    pub node: Option<Node>,
    /// Set when the dependencies were resolved as of the version's release.
    pub resolved_as_of: Option<Timestamp>,
    /// The packages whose install scripts were not run.
    pub skipped_scripts: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// The Node.js that the package was installed for, if that is known and still there.
    pub program: Option<PathBuf>,
    /// From the script's first line.
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Resolution {
    /// No dependency is younger than this.
    pub cutoff: Timestamp,
    pub as_of_release: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Marker {
    pub package: String,
    pub allow_scripts: bool,
    pub resolution: Resolution,
    pub programs: Vec<String>,
    /// Files without which the install cannot run, such as the link to a Python that may be uninstalled.
    pub needs: Vec<PathBuf>,
    pub skipped_scripts: Vec<String>,
    pub node: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Lockfile {
    pub package: String,
    pub resolution: Resolution,
    /// `package-lock.json`, or one `name==version` to a line.
    pub text: String,
}

impl Document for Marker {
    const FORMAT: u32 = 1;
}

impl Document for Lockfile {
    const FORMAT: u32 = 1;
}

impl Resolution {
    pub fn satisfies(self, wanted: Resolve) -> bool {
        match wanted {
            Resolve::Today => true,
            Resolve::Before(cutoff) => self.cutoff <= cutoff,
            Resolve::AsOfRelease => self.as_of_release,
            Resolve::NotAsOfRelease => !self.as_of_release,
        }
    }
}

impl Marker {
    pub fn path(dir: &Path) -> PathBuf {
        dir.join(METADATA_DIR).join("complete.json")
    }

    pub fn read(dir: &Path) -> Option<Self> {
        yard_os::fs::load(&Self::path(dir)).ok()?
    }

    /// Whether the install is of `package`, ignoring Python extras.
    pub fn is_of(&self, package: &Package) -> bool {
        let name = self.package.split_once(':').map_or("", |(_, name)| name);
        let own = Package { name: name.into(), ..package.clone() };
        qualified_name(&own) == self.package && crate::name::identity(&own) == crate::name::identity(package)
    }

    pub fn usable(dir: &Path, package: &Package) -> Option<Self> {
        Self::read(dir).filter(|marker| {
            marker.package == qualified_name(package)
                && marker.allow_scripts == package.allow_scripts
                && marker.needs.iter().all(|file| dir.join(file).exists())
        })
    }

    pub fn install(self, dir: &Path, package: &Package, version: &str) -> Result<Install, Error> {
        let name = program::choose(package, &self.programs)?;
        let bin = dir.join(bin_folder(package.registry)).join(name);
        if !bin.is_file() {
            return Err(program::missing(package, name, &self.programs).into());
        }
        let resolved_as_of = self.resolution.as_of_release.then_some(self.resolution.cutoff);
        Ok(Install {
            version: version.into(),
            dir: dir.into(),
            node: program::node_flags(&bin)
                .map(|flags| Node { program: self.node.filter(|it| it.is_file()), flags }),
            bin,
            resolved_as_of,
            skipped_scripts: self.skipped_scripts,
        })
    }
}

/// The name with its registry. Unlike [`crate::name::identity`], it includes Python extras.
pub(super) fn qualified_name(package: &Package) -> String {
    match package.registry {
        Registry::Npm => format!("npm:{}", package.name),
        Registry::Pypi => format!("pypi:{}", package.name),
    }
}
