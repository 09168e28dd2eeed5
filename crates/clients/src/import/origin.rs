//! Checks that the hub would install the same package as an entry's `npx` or `uvx` does.

use std::path::{Path, PathBuf};

use serde_json::Value;
use yard_config::{Entry, Package, Registry, Source};
use yard_packages::{PassedOver, Reason, borrows_pip_index, npmrc_variables, project_npmrc};

use super::Runners;
use crate::inherited::is_passed_on;
use crate::translate::RunSpec;

/// Variables that tell the runners where their settings, credentials and installed tools are.
const LOCATIONS: [&str; 4] = ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "NETRC"];

/// Adjusts `entry` so that the hub runs the same release as the runner, given the one that it would pass over. An
/// error says why it must stay a command.
pub(super) fn match_release(
    entry: &mut Entry,
    run: &RunSpec,
    newer: Option<&PassedOver>,
) -> Result<(), String> {
    let (Source::Package(package), Some(newer)) = (&mut entry.source, newer) else { return Ok(()) };
    match newer.reason {
        Reason::NpmAgeLimit | Reason::UvSettings => {}
        Reason::NeedsBuild => package.allow_scripts = true,
        _ if run.asks_for_latest() => {
            return Err(format!("`@latest` runs a release that the hub would not. {newer}"));
        }
        _ => {}
    }
    Ok(())
}

impl Runners<'_> {
    /// Asks no registry, as the package may be private. An error says why the entry must stay a command.
    pub(super) fn check_origin(&self, entry: &Entry, run: &RunSpec, workspace: &Path) -> Result<(), String> {
        if let Some(name) = self.installer_variable(entry, run.registry) {
            return Err(format!("its `env` sets {name}, which the hub's installer would not see"));
        }
        let Source::Package(package) = &entry.source else { return Ok(()) };
        match run.registry {
            Registry::Npm => {
                let folder = self.launch_folder(entry, workspace);
                self.check_npx(
                    package,
                    run,
                    &folder.ok_or("its `cwd` has a variable, so its project is unknown")?,
                )
            }
            Registry::Pypi => self.check_uvx(package, run),
        }
    }

    fn check_npx(&self, package: &Package, run: &RunSpec, folder: &Path) -> Result<(), String> {
        if let Some(file) = project_npmrc(folder, &self.machine.variables) {
            return Err(format!(
                "{} may change what npx installs, and the hub does not read it",
                file.display()
            ));
        }
        let (name, is_bare) = (&package.name, run.spec == package.name);
        let has_copy = |root: &Path| {
            let copy = root.join("node_modules").join(name);
            match &package.version {
                Some(version) => manifest(&copy)["version"] == **version,
                None => is_bare && (copy.exists() || root.join("node_modules/.bin").join(name).exists()),
            }
        };
        let has_program = |project: &Path| {
            let own = manifest(project);
            let unscoped = own["name"].as_str().and_then(|name| name.rsplit('/').next());
            is_bare && (own["bin"][name].is_string() || (own["bin"].is_string() && unscoped == Some(name)))
        };
        let is_global = |prefix: &PathBuf| {
            has_copy(&prefix.join("lib")) || (is_bare && prefix.join("bin").join(name).exists())
        };
        let local = folder.ancestors().find(|it| has_copy(it) || has_program(it)).map(Path::to_owned);
        match local.or_else(|| self.npm_folder("prefix").filter(is_global)) {
            Some(root) => Err(format!("npx runs your own copy in {}", root.display())),
            None => Ok(()),
        }
    }

    fn check_uvx(&self, package: &Package, run: &RunSpec) -> Result<(), String> {
        let variable = |name| self.machine.variables.get(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let data = || variable("XDG_DATA_HOME").unwrap_or_else(|| self.machine.home.join(".local/share"));
        let tools = variable("UV_TOOL_DIR").unwrap_or_else(|| data().join("uv/tools"));
        // Even `@latest` takes the installed tool, if its version number is the index's.
        if tools.join(yard_packages::short_name(package)).exists() {
            return Err("uvx may run the copy from your `uv tool install`".into());
        }
        if self.is_on_path(run.registry) && borrows_pip_index(&self.machine.variables) {
            return Err(
                "the hub would install from the index in pip's settings, which uvx does not read".into()
            );
        }
        Ok(())
    }

    fn installer_variable<'e>(&self, entry: &'e Entry, registry: Registry) -> Option<&'e str> {
        let machine = &self.machine.variables;
        let tokens = if registry == Registry::Npm { npmrc_variables(machine) } else { [].into() };
        let own = entry.env.iter().filter(|(name, value)| {
            !is_passed_on(name, value) && machine.get(*name).is_none_or(|usual| usual != value.as_written())
        });
        own.map(|(name, _)| name.as_str()).find(|name| LOCATIONS.contains(name) || tokens.contains(*name))
    }

    fn launch_folder(&self, entry: &Entry, workspace: &Path) -> Option<PathBuf> {
        let Some(cwd) = &entry.cwd else { return Some(workspace.into()) };
        let known = |name: &str| match name {
            "workspace" | yard_config::WORKSPACE_FOLDER => workspace.to_str().map(String::from),
            "HOME" => self.machine.home.to_str().map(String::from),
            _ => self.machine.variables.get(name).cloned(),
        };
        let folder = workspace.join(cwd.expand(&known).ok()?);
        Some(folder.canonicalize().unwrap_or(folder))
    }
}

fn manifest(folder: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("package.json")).unwrap_or_default())
        .unwrap_or_default()
}
