//! A mix's packages, downloaded once. Both sides then install from them with no network.

use std::fs::{self, File};
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use serde_json::json;

use super::mixes::{Mix, Runner, Server};
use crate::harness::{Harness, Subject};

/// What a run leaves to the next in the hub's data directory. Stored lists are not among it.
const HUB_INSTALLS: [&str; 3] = ["packages", "locks", "versions.json"];

pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn of(harness: &Harness, mix: &Mix) -> Result<Cache> {
        let folder = PathBuf::from(harness.installed("day")).join(mix.name);
        fs::create_dir_all(folder.join("bin"))?;
        Ok(Cache { folder: folder.canonicalize()? })
    }

    /// The only step that needs the network. It runs no package's code.
    pub fn download(&self, server: &Server) -> Result<()> {
        let marker = self.folder.join(format!(".{}", server.name));
        if fs::read_to_string(&marker).is_ok_and(|spec| spec == server.spec) {
            return Ok(());
        }
        writeln!(stderr(), "Downloading {}", server.spec)?;
        let mut command;
        if server.runner == Runner::Npx {
            command = Command::new("npm");
            command.args(["exec", "--yes", "--ignore-scripts", "--call=true", "--package", server.spec]);
            // The cache is keyed by address, and the sides use npm's default.
            command.args(["--registry=https://registry.npmjs.org/", "--cache"]).arg(self.folder.join("npm"));
        } else {
            command = Command::new("python3");
            command.args(["-m", "pip", "download", "--quiet", "--only-binary=:all:", server.spec]);
            command.arg("--dest").arg(self.folder.join("wheels"));
        }
        let outside = tempfile::tempdir()?;
        ensure!(command.current_dir(&outside).status()?.success(), "{} did not download", server.spec);
        Ok(fs::write(marker, server.spec)?)
    }

    /// Gives the mix a Node of its own. PSS divides a file's pages among all who map it, so another mix's processes
    /// would make this one's look smaller.
    pub fn copy_node(&self) -> Result<()> {
        let original = which::which("node").context("finding node")?;
        let copy = self.folder.join("bin/node");
        if fs::metadata(&copy).map(|file| file.len()).ok() != Some(fs::metadata(&original)?.len()) {
            fs::copy(original, &copy)?;
            // Linux maps more of a file that was just written.
            let file = File::open(copy)?;
            file.sync_all()?;
            posix_fadvise(file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED)?;
        }
        Ok(())
    }

    /// Points a side's npm and uv here.
    pub fn configure(&self, subject: &mut Subject) -> Result<()> {
        let path = |name: &str| self.folder.join(name).display().to_string();
        let npm =
            format!("cache={}\noffline=true\nignore-scripts=true\nupdate-notifier=false\n", path("npm"));
        subject.write(".npmrc", &npm)?;
        let uv = format!(
            "cache-dir = {}\nno-index = true\nfind-links = {}\n",
            json!(path("uv")),
            json!([path("wheels")])
        );
        subject.write(".config/uv/uv.toml", &uv)?;
        subject.environment.push(("PATH", format!("{}:{}", path("bin"), std::env::var("PATH")?)));
        Ok(())
    }

    /// A data directory that has nothing but the installs of earlier runs.
    pub fn data_directory(&self) -> Result<String> {
        let folder = self.folder.join("hub");
        for entry in fs::read_dir(&folder).into_iter().flatten() {
            let path = entry?.path();
            if !HUB_INSTALLS.iter().any(|name| path.ends_with(name)) {
                remove(&path)?;
            }
        }
        Ok(folder.display().to_string())
    }
}

fn remove(path: &Path) -> std::io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}
