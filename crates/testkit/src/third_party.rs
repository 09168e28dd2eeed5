//! Real packages, installed by name at pinned versions, once per target folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::Running;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Tests run from `target/<profile>/deps/`.
pub(crate) fn target_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(3).unwrap().into()
}

/// The proxy, registry and CA settings of this environment.
pub fn registry_variables() -> impl Iterator<Item = (OsString, OsString)> {
    const PARTS: [&str; 6] = ["_PROXY", "SSL_CERT_", "_CA_", "PIP_CERT", "_INDEX", "NPM_CONFIG_REGISTRY"];
    std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_uppercase();
        PARTS.iter().any(|part| name.contains(part))
    })
}

/// A folder that `fill` has filled, in this run or an earlier one. Other tests wait meanwhile.
pub fn cached(name: &str, fill: impl FnOnce(&Path)) -> PathBuf {
    let cache = target_folder().join("testkit");
    fs::create_dir_all(&cache).unwrap();
    let lock = File::create(cache.join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    let folder = cache.join(name);
    let marker = folder.join(".complete");
    if !marker.exists() {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder).unwrap();
        fill(&folder);
        fs::write(marker, "").unwrap();
    }
    folder
}

/// Runs a slow step that must succeed, and gives its stdout.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    Running::start(command).finish_within(Duration::from_secs(1200)).success().stdout
}

/// The folder that holds `uv`, or `node` for `"node26"`. `scripts/tool` installs it if need be.
pub fn tool(name: &str) -> PathBuf {
    run(Command::new(repository().join("scripts/tool")).arg(name)).trim().into()
}

/// A folder whose `node_modules` has these packages, each given as `name@version`.
pub fn npm(packages: &[&str]) -> PathBuf {
    cached(&name_for("npm", packages), |folder| {
        let flags = [
            "install",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--no-update-notifier",
            "--prefix",
            ".",
        ];
        run(installer("npm".as_ref(), folder).args(flags).args(packages));
    })
}

/// A virtualenv with these packages, each given as `name==version`. Flags of `uv pip install` may be among them.
pub fn pypi(packages: &[&str]) -> PathBuf {
    let folder = cached(&name_for("pypi", packages), |folder| {
        let uv = tool("uv").join("uv");
        run(installer(&uv, folder).args(["venv", "--no-project", "venv"]));
        run(installer(&uv, folder)
            .args(["pip", "install", "--compile-bytecode", "--python", "venv"])
            .args(packages));
    });
    folder.join("venv")
}

/// An installer that sees none of the user's own settings.
pub fn installer(program: &Path, folder: &Path) -> Command {
    let home = cached("home", |_| ());
    let mut command = Command::new(program);
    command.env_clear().envs(registry_variables()).env("HOME", home).current_dir(folder);
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command
}

fn name_for(registry: &str, packages: &[&str]) -> String {
    let mut hasher = DefaultHasher::new();
    packages.hash(&mut hasher);
    format!("{registry}-{:x}", hasher.finish())
}
