//! Chooses and installs a release in one run of npm.
//!
//! The project depends on `*`, for which npm picks as `npx` does. It also has the `latest` tag under an alias, as a
//! development dependency that is resolved but not installed. The lockfile thus shows whether the tag was passed over.

use std::path::Path;

use serde_json::{Value, json};

use super::npm::{LOCK_FILE, Npm, inspect, project};
use super::npmrc::sets_any;
use crate::install_dir::Tree;
use crate::layout::bin_folder;
use crate::runner::INSTALL_TIMEOUT_MINUTES;
use crate::{Error, Package, blocking};

pub(super) const ALIAS: &str = "mcpyard-tagged";
/// An age limit moves the alias too, and `npx` ignores exemptions from it. The others clash with `--omit=dev`.
const NEED_LOOK_UP: [&str; 4] = ["before", "min-release-age", "omit", "include"];

impl Npm {
    pub async fn can_install_in_one_run(&self) -> bool {
        let env = self.runner.env.clone();
        !blocking(move || sets_any(&env, &NEED_LOOK_UP)).await
    }

    /// Gives the version and its tree, or `None` if npm failed or passed over the tag.
    pub async fn install_in_one_run(
        &self,
        package: &Package,
        dir: &Path,
    ) -> Result<Option<(String, Tree)>, Error> {
        let mut project = project(package, "*");
        project["devDependencies"] = json!({ ALIAS: format!("npm:{}@latest", package.name) });
        tokio::fs::write(dir.join("package.json"), project.to_string()).await?;
        let mut command = self.install_command("install", package, dir);
        command.arg("--omit=dev");
        let action = format!("install {}", package.name);
        let (ended, node) =
            tokio::join!(self.runner.capture(&action, command, INSTALL_TIMEOUT_MINUTES), self.node(dir));
        if ended?.failure.is_some() {
            return Ok(None);
        }
        let (package, dir) = (package.clone(), dir.to_owned());
        blocking(move || {
            let Some(version) = pin(&package, &dir)? else { return Ok(None) };
            let tree = inspect(&package, &dir, node)?;
            // npm 10 deletes the links of an omitted package, and the alias has the same ones.
            let is_linked = |name| dir.join(bin_folder(package.registry)).join(name).exists();
            Ok(tree.programs.iter().all(is_linked).then_some((version, tree)))
        })
        .await
    }
}

/// If npm installed the tagged release alone, rewrites the project as if it had named that version, and gives it.
fn pin(package: &Package, dir: &Path) -> Result<Option<String>, Error> {
    let mut lock: Value = serde_json::from_str(&fs_err::read_to_string(dir.join(LOCK_FILE))?)?;
    let (own, alias) = (format!("node_modules/{}", package.name), format!("node_modules/{ALIAS}"));
    let [chosen, tagged] = [&own, &alias].map(|path| lock["packages"][path]["version"].as_str());
    let is_tagged = chosen == tagged && !dir.join(&alias).exists();
    let version = chosen.filter(|_| is_tagged).map(String::from);
    let (Some(version), Some(locked)) = (version, lock["packages"].as_object_mut()) else { return Ok(None) };
    let project = project(package, &version);
    locked.retain(|path, _| !Path::new(path).starts_with(&alias));
    locked.insert(String::new(), json!({ "name": project["name"], "dependencies": project["dependencies"] }));
    fs_err::write(dir.join("package.json"), project.to_string())?;
    fs_err::write(dir.join(LOCK_FILE), lock.to_string())?;
    Ok(Some(version))
}
