//! Real packages, installed by name at pinned versions, once per target folder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::Running;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Cargo's target directory. Tests run from below `target/<profile>/`, which has Cargo's lock file.
pub(crate) fn target_folder() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let profile = test.ancestors().find(|folder| folder.join(".cargo-lock").exists());
    profile.and_then(Path::parent).expect("the test runs from a target folder").into()
}

/// The proxy, registry and CA settings of this environment.
pub fn registry_variables() -> impl Iterator<Item = (OsString, OsString)> {
    const PARTS: [&str; 6] = ["_PROXY", "SSL_CERT_", "_CA_", "PIP_CERT", "_INDEX", "NPM_CONFIG_REGISTRY"];
    std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_uppercase();
        PARTS.iter().any(|part| name.contains(part))
    })
}

/// A folder that `fill` populates once, and that later test runs reuse. Concurrent callers wait for it.
pub fn cached(name: &str, fill: impl FnOnce(&Path)) -> PathBuf {
    let cache = target_folder().join("testkit");
    fs::create_dir_all(&cache).unwrap();
    let lock = File::create(cache.join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    // A virtualenv records its path, which must outlast a link to the cache.
    let folder = cache.canonicalize().unwrap().join(name);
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
    cached(&name_for("npm", packages), |folder| npm_install(folder, packages))
}

fn npm_install(folder: &Path, arguments: &[&str]) {
    let flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--prefix", "."];
    run(installer("npm".as_ref(), folder).arg("install").args(flags).args(arguments));
}

/// A virtualenv with these packages, each given as `name==version`. Flags of `uv pip install` may be among them.
pub fn pypi(packages: &[&str]) -> PathBuf {
    virtualenv("pypi", &[], packages)
}

/// Like [`pypi`], on Python 3.13.
pub fn pypi_313(packages: &[&str]) -> PathBuf {
    let python = tool("python313").join("python3").canonicalize().unwrap();
    virtualenv("pypi-313", &["--python", python.to_str().unwrap()], packages)
}

fn virtualenv(kind: &str, flags: &[&str], packages: &[&str]) -> PathBuf {
    let folder = cached(&name_for(kind, packages), |folder| {
        let uv = tool("uv").join("uv");
        run(installer(&uv, folder).args(["venv", "--no-project", "venv"]).args(flags));
        run(installer(&uv, folder)
            .args(["pip", "install", "--compile-bytecode", "--python", "venv"])
            .args(packages));
    });
    folder.join("venv")
}

/// The address at which a test must serve a mirror. The port is free inside [`crate::offline`].
pub const MIRROR_ADDRESS: &str = "127.0.0.1:4873";

/// The files of an npm registry that has `name@version` and its dependencies. A folder's page is its `index`.
pub fn npm_mirror(package: &str) -> PathBuf {
    cached(&name_for("npm-mirror", &[package]), |mirror| {
        let project = tempfile::tempdir_in(mirror).unwrap();
        npm_install(project.path(), &["--cache", "cache", package]);
        let lock = fs::read(project.path().join("package-lock.json")).unwrap();
        let lock: Value = serde_json::from_slice(&lock).unwrap();
        let mut pages = BTreeMap::<&str, Value>::new();
        for (path, entry) in lock["packages"].as_object().unwrap() {
            // The project itself and bundled packages have no archive.
            let Some(integrity) = entry["integrity"].as_str() else { continue };
            let name = entry["name"].as_str().or(path.rsplit("node_modules/").next()).unwrap();
            let version = entry["version"].as_str().unwrap();
            let archive = format!("{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap());
            fs::create_dir_all(mirror.join(name).join("-")).unwrap();
            // Packages for other platforms are listed, but were not downloaded.
            if project.path().join(path).exists() {
                fs::copy(in_npm_cache(&project.path().join("cache"), integrity), mirror.join(&archive))
                    .unwrap();
            }
            let mut manifest = entry.clone();
            manifest["name"] = name.into();
            manifest["dist"] =
                json!({"tarball": format!("http://{MIRROR_ADDRESS}/{archive}"), "integrity": integrity});
            let page =
                pages.entry(name).or_insert_with(|| json!({"name": name, "dist-tags": {"latest": version}}));
            page["versions"][version] = manifest;
        }
        for (name, page) in pages {
            fs::write(mirror.join(name).join("index"), page.to_string()).unwrap();
        }
    })
}

fn in_npm_cache(cache: &Path, integrity: &str) -> PathBuf {
    let (algorithm, digest) = integrity.split_once('-').unwrap();
    let hex: String =
        BASE64_STANDARD.decode(digest).unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
    cache.join(format!("_cacache/content-v2/{algorithm}/{}/{}/{}", &hex[..2], &hex[2..4], &hex[4..]))
}

/// The files of a Python 3.13 package index that has these requirements and their dependencies.
pub fn pypi_mirror(requirements: &[&str]) -> PathBuf {
    cached(&name_for("pypi-mirror", requirements), |mirror| {
        let work = tempfile::tempdir_in(mirror).unwrap();
        let python = tool("python313").join("python3");
        fs::write(work.path().join("wanted.txt"), requirements.join("\n")).unwrap();
        // uv resolves much faster than pip, but cannot download.
        run(installer(&tool("uv").join("uv"), work.path())
            .args(["pip", "compile", "wanted.txt", "--output-file", "pins.txt", "--python"])
            .arg(&python));
        run(installer(&python, work.path()).args([
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--requirement",
            "pins.txt",
            "--dest",
            "files",
        ]));
        for file in fs::read_dir(work.path().join("files")).unwrap().map(Result::unwrap) {
            let name = file.file_name().into_string().unwrap();
            let parts = if name.ends_with(".whl") { name.split_once('-') } else { name.rsplit_once('-') };
            let folder = mirror.join(parts.unwrap().0.to_lowercase().replace(['_', '.'], "-"));
            fs::create_dir(&folder).unwrap();
            fs::rename(file.path(), folder.join(&name)).unwrap();
            fs::write(folder.join("index"), format!("<a href={name:?}>{name}</a>")).unwrap();
        }
    })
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
