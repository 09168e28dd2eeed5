//! npm packages, through the user's own `npm` and so with their registry settings.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Request;
use crate::install_dir::Tree;
use crate::layout::bin_folder;
use crate::runner::{INSTALL_TIMEOUT_MINUTES, QUERY_TIMEOUT_MINUTES, Runner};
use crate::temp::Temp;
use crate::{Error, Package, blocking};

pub(super) const LOCK_FILE: &str = "package-lock.json";
/// By itself, npm waits 70 seconds before it admits that a registry is down.
const QUICK_RETRIES: [(&str, &str); 2] =
    [("npm_config_fetch_retry_mintimeout", "500"), ("npm_config_fetch_retry_maxtimeout", "2000")];

pub(crate) struct Npm {
    pub(super) runner: Runner,
    program: PathBuf,
}

/// What the registry says about a package.
pub(super) struct Listing(Value);

impl Npm {
    pub async fn open(mut runner: Runner) -> Result<Self, Error> {
        let program = runner.find("npm").await.ok_or(Error::NoNode)?;
        for (name, value) in QUICK_RETRIES {
            if !runner.env.keys().any(|set| set.eq_ignore_ascii_case(name)) {
                runner.env.insert(name.into(), value.into());
            }
        }
        Ok(Self { runner, program })
    }

    pub async fn released(&self, package: &Package, version: &str) -> Result<Option<Timestamp>, Error> {
        Ok(self.view(package, Temp::dir().await?.path()).await?.released(version))
    }

    pub async fn install(&self, request: &Request<'_>) -> Result<Tree, Error> {
        let Request { package, version, dir, .. } = *request;
        tokio::fs::write(dir.join("package.json"), project(package, version).to_string()).await?;
        let mut command =
            self.install_command(if request.lock.is_some() { "ci" } else { "install" }, package, dir);
        if let Some(cutoff) = request.before {
            command.arg(self.before_flag(cutoff, dir).await?);
        }
        if let Some(lock) = &request.lock {
            tokio::fs::write(dir.join(LOCK_FILE), lock).await?;
        } else {
            command.arg("--").arg(format!("{}@{version}", package.name));
        }
        let action = request.action();
        let (outcome, node) =
            tokio::join!(self.runner.run(&action, command, INSTALL_TIMEOUT_MINUTES), self.node(dir));
        if matches!(&outcome, Err(Error::Failed { output, .. }) if output.contains("ETARGET")) {
            // With the registry down, npm reports ETARGET for any version that is not cached. This query tells the two
            // apart.
            self.view(package, Temp::dir().await?.path()).await?;
        }
        outcome?;
        let (package, dir) = (package.clone(), dir.to_owned());
        blocking(move || inspect(&package, &dir, node)).await
    }

    pub(super) fn install_command(&self, verb: &str, package: &Package, dir: &Path) -> Command {
        let mut command = self.command(verb, dir);
        if package.allow_scripts {
            command.arg("--ignore-scripts=false").env("npm_config_dangerously_allow_all_scripts", "true");
        } else {
            command.arg("--ignore-scripts");
        }
        // Spelled out, so that the user's `.npmrc` cannot change the layout or leave the lock out.
        command.args(["--global=false", "--bin-links", "--package-lock", "--save", "--save-exact"]);
        command.args(["--omit-lockfile-registry-resolved", "--prefer-online", "--no-audit", "--no-fund"]);
        command
    }

    /// The `node` on PATH may be a shim that chooses a version by the folder. If so, it is asked for its own path.
    pub(super) async fn node(&self, dir: &Path) -> Option<PathBuf> {
        let found = self.runner.find("node").await?;
        let mut command = self.runner.command(&found);
        if let Some(node) = blocking(move || distributed_node(&found)).await {
            return Some(node);
        }
        command.current_dir(dir).args(["--print", "process.execPath"]);
        Some(self.runner.run("find Node.js", command, QUERY_TIMEOUT_MINUTES).await.ok()?.trim_end().into())
    }

    /// Queries the registry with `scratch` as the cache. With the usual one, npm would hide an outage by answering
    /// from it.
    pub(super) async fn view(&self, package: &Package, scratch: &Path) -> Result<Listing, Error> {
        let mut command = self.command("view", scratch);
        command.arg("--cache").arg(scratch);
        command.args(["--json", "--", &package.name, "name", "version", "deprecated", "time"]);
        let answer =
            self.runner.run(&format!("look up {}", package.name), command, QUERY_TIMEOUT_MINUTES).await?;
        Ok(Listing(match serde_json::from_str(if answer.trim().is_empty() { "null" } else { &answer })? {
            Value::Array(mut matches) => matches.pop().unwrap_or_default(),
            listing => listing,
        }))
    }

    pub(super) fn command(&self, verb: &str, prefix: &Path) -> Command {
        let mut command = self.runner.command(&self.program);
        command.current_dir(prefix).arg(verb).arg("--prefix").arg(prefix);
        command.args(["--no-update-notifier", "--loglevel=error"]);
        command
    }
}

impl Listing {
    pub fn released(&self, version: &str) -> Option<Timestamp> {
        self.0["time"][version].as_str()?.parse().ok()
    }

    /// The release that the `latest` tag names, or the user's own `tag`.
    pub fn tagged(&self) -> Option<&str> {
        self.0["version"].as_str()
    }

    /// Whether the tagged release is deprecated.
    pub fn is_deprecated(&self) -> bool {
        self.0["deprecated"] == true || self.0["deprecated"].as_str().is_some_and(|why| !why.is_empty())
    }
}

/// The `package.json` of an install.
pub(super) fn project(package: &Package, version: &str) -> Value {
    json!({ "name": "mcpyard-install", "private": true, "dependencies": { &package.name: version } })
}

/// The real path of `program`, if it is the binary of a Node.js distribution, and so no shim.
fn distributed_node(program: &Path) -> Option<PathBuf> {
    let node = program.canonicalize().ok().filter(|node| node.ends_with("bin/node"))?;
    let mut start = [0; 2];
    std::fs::File::open(&node).ok()?.read_exact(&mut start).ok()?;
    (start != *b"#!" && node.parent()?.with_file_name("include/node/node.h").exists()).then_some(node)
}

pub(super) fn own_path(package: &Package) -> String {
    format!("node_modules/{}", package.name)
}

pub(super) fn inspect(package: &Package, dir: &Path, node: Option<PathBuf>) -> Result<Tree, Error> {
    let own = own_path(package);
    let lock = fs_err::read_to_string(dir.join(LOCK_FILE))?;
    let locked = &serde_json::from_str::<Value>(&lock)?["packages"];
    // Several names for one file are one program.
    let mut programs = BTreeMap::new();
    for (name, file) in locked[&own]["bin"].as_object().into_iter().flatten() {
        let file = file.as_str().unwrap_or_default();
        programs.entry(file).or_insert_with(|| name.clone());
        // A dependency's program of the same name may have taken the link.
        let link = dir.join(bin_folder(package.registry)).join(name);
        let target = Path::new("..").join(&package.name).join(file);
        if link.read_link().is_ok_and(|current| current != target) {
            fs_err::remove_file(&link)?;
            fs_err::os::unix::fs::symlink(target, &link)?;
            fs_err::set_permissions(&link, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
    }
    let skipped_scripts = (locked.as_object().into_iter().flatten())
        .filter(|(path, entry)| {
            !package.allow_scripts && entry["hasInstallScript"] == true && dir.join(path).exists()
        })
        .filter_map(|(path, _)| {
            path.rsplit("node_modules/").next().map(|name| name.escape_debug().to_string())
        })
        .collect();
    Ok(Tree {
        programs: programs.into_values().collect(),
        own_paths: vec![own.into()],
        skipped_scripts,
        lock,
        node,
    })
}
