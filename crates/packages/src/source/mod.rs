//! What differs between npm and PyPI.

mod npm;
mod npm_choice;
mod npm_one_run;
mod npmrc;
mod pip_settings;
mod pypi;
mod pypi_choice;
mod pypi_records;
mod uv;
mod uv_settings;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::install_dir::Tree;
use crate::runner::Runner;
use crate::{Choice, Error, Package, Registry};

pub(crate) use npm::Npm;
pub use npmrc::{npmrc_variables, project_npmrc};
pub use pip_settings::borrows_pip_index;

pub(crate) enum Source {
    Npm(Box<Npm>),
    Pypi(Box<pypi::Pypi>),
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

impl Source {
    pub async fn open(registry: Registry, runner: Runner, data_dir: &Path) -> Result<Self, Error> {
        Ok(match registry {
            Registry::Npm => Self::Npm(Box::new(Npm::open(runner).await?)),
            Registry::Pypi => Self::Pypi(Box::new(pypi::Pypi::open(runner, data_dir).await?)),
        })
    }

    pub async fn choose(&self, package: &Package, installed: Option<&str>) -> Result<Choice, Error> {
        let choice = match self {
            Self::Npm(npm) => npm.choose(package).await,
            Self::Pypi(pypi) => pypi.choose(package, installed).await.map(Some),
        };
        let choice = choice.map_err(|error| error.refine_advice(package))?;
        choice.ok_or_else(|| Error::NoRelease { package: package.name.clone(), aged: false })
    }

    pub async fn choose_before(&self, package: &Package, cutoff: Timestamp) -> Result<String, Error> {
        let version = match self {
            Self::Npm(npm) => npm.choose_before(package, cutoff).await,
            Self::Pypi(pypi) => pypi.choose_before(package, cutoff).await,
        };
        let version = version.map_err(|error| error.refine_advice(package))?;
        version.ok_or_else(|| Error::NoRelease { package: package.name.clone(), aged: true })
    }

    pub async fn released(&self, package: &Package, version: &str) -> Result<Timestamp, Error> {
        let released = match self {
            Self::Npm(npm) => npm.released(package, version).await?,
            Self::Pypi(pypi) => pypi.released(package, version).await?,
        };
        released.ok_or_else(|| Error::NoReleaseDate(format!("{} {version}", package.name)))
    }

    pub async fn install(&self, request: &Request<'_>) -> Result<Tree, Error> {
        let tree = match self {
            Self::Npm(npm) => npm.install(request).await,
            Self::Pypi(pypi) => pypi.install(request).await,
        };
        tree.map_err(|error| error.refine_advice(request.package))
    }
}

/// The package's own files and folders in the install at `dir`, as against its dependencies'. It blocks.
pub(crate) fn own_paths(package: &Package, dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = match package.registry {
        Registry::Npm => vec![npm::own_path(package).into()],
        Registry::Pypi => pypi::inspect(&crate::name::short_name(package), dir)?.own_paths,
    };
    paths.sort();
    paths.dedup();
    Ok(paths)
}

impl Request<'_> {
    fn action(&self) -> String {
        format!("install {} {}", self.package.name, self.version)
    }
}
