//! Finds uv, or installs it into the data directory with pip.

use std::path::{Path, PathBuf};

use crate::install_dir::{FileLock, remove_tree};
use crate::progress::InstallStep;
use crate::runner::{INSTALL_TIMEOUT_MINUTES, Runner};
use crate::{Error, blocking};

pub(super) async fn find_or_install(runner: &Runner, data_dir: &Path) -> Result<PathBuf, Error> {
    if let Some(uv) = runner.find("uv").await {
        return Ok(uv);
    }
    let home = data_dir.join("tools/uv");
    let uv = home.join("bin/uv");
    let _lock = FileLock::wait(home.with_extension("lock")).await?;
    if tokio::fs::try_exists(&uv).await? {
        return Ok(uv);
    }
    let python = runner.find("python3").await.ok_or_else(|| Error::NoPython("3.10 or newer".into()))?;
    (runner.progress)(&InstallStep::InstallingUv);
    let partial = home.with_extension("partial");
    let leftovers = [partial.clone(), home.clone()];
    blocking(move || leftovers.iter().try_for_each(|folder| remove_tree(folder))).await?;
    let mut pip = runner.command(&python);
    pip.args(["-m", "pip", "install", "--quiet", "--no-input", "--no-user", "--disable-pip-version-check"]);
    pip.args(["--only-binary=:all:", "--no-deps", "--target"]).arg(&partial).arg("uv");
    pip.env("PIP_REQUIRE_VIRTUALENV", "0");
    runner.run("install uv with pip", pip, INSTALL_TIMEOUT_MINUTES).await?;
    tokio::fs::rename(partial, home).await?;
    Ok(uv)
}
