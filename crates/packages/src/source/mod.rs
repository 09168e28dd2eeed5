//! What differs between npm and PyPI.

mod npm;
mod pip_settings;
mod pypi;
mod uv;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::runner::Runner;
use crate::{Error, Package, Registry};

pub(crate) use pypi::python_folder;

pub(crate) enum Source {
    Npm(npm::Npm),
    Pypi(pypi::Pypi),
}

pub(crate) struct Request<'a> {
    pub package: &'a Package,
    pub version: &'a str,
    pub dir: &'a Path,
    /// `dir` is renamed afterwards.
    pub will_move: bool,
    pub before: Option<Timestamp>,
    /// The `lock` of an earlier [`Tree`], to get that tree again.
    pub lock: Option<String>,
}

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

impl Source {
    pub async fn open(registry: Registry, runner: Runner, data_dir: &Path) -> Result<Self, Error> {
        Ok(match registry {
            Registry::Npm => Self::Npm(npm::Npm::open(runner).await?),
            Registry::Pypi => Self::Pypi(pypi::Pypi::open(runner, data_dir).await?),
        })
    }

    pub async fn latest(&self, package: &Package, before: Option<Timestamp>) -> Result<String, Error> {
        let latest = match self {
            Self::Npm(npm) => npm.latest(package, before).await?,
            Self::Pypi(pypi) => pypi.latest(package, before).await?,
        };
        latest.ok_or_else(|| Error::NoRelease { package: package.name.clone(), aged: before.is_some() })
    }

    pub async fn released(&self, package: &Package, version: &str) -> Result<Timestamp, Error> {
        let released = match self {
            Self::Npm(npm) => npm.released(package, version).await?,
            Self::Pypi(pypi) => pypi.released(package, version).await?,
        };
        released.ok_or_else(|| Error::NoReleaseDate(format!("{} {version}", package.name)))
    }

    pub async fn install(&self, request: &Request<'_>) -> Result<Tree, Error> {
        match self {
            Self::Npm(npm) => npm.install(request).await,
            Self::Pypi(pypi) => pypi.install(request).await,
        }
    }
}

impl Request<'_> {
    fn action(&self) -> String {
        format!("install {} {}", self.package.name, self.version)
    }
}

pub(crate) fn bin_folder(registry: Registry) -> &'static Path {
    Path::new(match registry {
        Registry::Npm => "node_modules/.bin",
        Registry::Pypi => "bin",
    })
}

/// The name without its npm scope or its Python extras, spelled one way.
pub(crate) fn short_name(package: &Package) -> String {
    let unscoped = package.name.rsplit('/').next().unwrap_or_default();
    normalized(unscoped.split('[').next().unwrap_or_default())
}

fn normalized(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}
