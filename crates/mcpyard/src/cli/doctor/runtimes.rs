//! Node.js, Python and their registries. A missing one is a problem only if a server needs it.

use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::Result;
use yard_config::{Package, Registry, ServerFile, Source};
use yard_daemon::locations::Locations;
use yard_os::process::SystemSpawner;
use yard_packages::Installer;

use super::report::Report;

pub fn check(report: &mut Report, locations: &Locations, file: &ServerFile) {
    for registry in [Registry::Npm, Registry::Pypi] {
        let package = file.servers.values().find_map(|entry| match &entry.source {
            Source::Package(package) if entry.enabled && package.registry == registry => Some(package),
            _ => None,
        });
        let (title, programs, install, settings) = match registry {
            Registry::Npm => {
                ("npm", ["node", "npm"], "install Node.js, with npm", "`npm config get registry`")
            }
            Registry::Pypi => (
                "PyPI",
                ["uv", "python3"],
                "install uv, or Python 3.10 or newer",
                "UV_DEFAULT_INDEX, uv.toml",
            ),
        };
        let found: Vec<_> = programs.into_iter().filter_map(version).collect();
        // The hub installs uv with Python's pip, and uv finds a Python that is not on PATH.
        let needed = if registry == Registry::Npm { 2 } else { 1 };
        let subject = format!("{title} runtime");
        if found.len() < needed {
            let lack = format!("{} did not run", programs.join(" or "));
            match package {
                Some(package) => {
                    report.problem(&subject, format!("{lack}, which {} needs", package.name), install)
                }
                None => report.ok(&subject, format!("{lack}, but no package needs it")),
            }
            continue;
        }
        report.ok(&subject, found.join(", "));
        let Some(package) = package else { continue };
        let subject = format!("{title} registry");
        match latest(locations, package) {
            Ok(version) => report.ok(&subject, format!("has {} {version}", package.name)),
            Err(error) => {
                report.problem(&subject, format!("{error:#}"), format!("check {settings} and any proxy"))
            }
        }
    }
}

fn version(program: &str) -> Option<String> {
    let output =
        Command::new(program).arg("--version").current_dir("/").stdin(Stdio::null()).output().ok()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let number = printed.split_whitespace().find(|word| word.contains('.'))?.trim_start_matches('v');
    output.status.success().then(|| format!("{program} {number}"))
}

/// Queries the registry through the installer, so that the same settings apply.
fn latest(locations: &Locations, package: &Package) -> Result<String> {
    let env = yard_daemon::protocol::environment();
    let installer = Installer::new(&locations.data_dir, env, Arc::new(|_| {}), Arc::new(SystemSpawner));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(installer.latest(package, None))?)
}
