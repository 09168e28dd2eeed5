//! Where the server file and the data are.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

/// The limit on macOS, whose `sun_path` has 104 bytes with the terminating zero.
const MAX_SOCKET_PATH_BYTES: usize = 103;
pub(crate) const UNUSABLE_DATA_DIR: &str =
    "the data directory cannot be used. Make it writable, or choose another with --data-dir";

#[derive(clap::Args)]
#[command(next_help_heading = "Locations")]
pub struct LocationFlags {
    /// The server file [default: ~/.config/mcpyard/mcpyard.yaml]
    #[arg(long, global = true, env = "MCPYARD_CONFIG", value_name = "FILE", hide_env_values = true)]
    config: Option<PathBuf>,
    /// Where installs, keys and stored lists are kept [default: ~/.local/share/mcpyard]
    #[arg(long, global = true, env = "MCPYARD_DATA_DIR", value_name = "DIR", hide_env_values = true)]
    data_dir: Option<PathBuf>,
}

/// Both paths are absolute.
#[derive(Clone, Debug)]
pub struct Locations {
    pub config: PathBuf,
    /// Whether a running hub must serve exactly this file. If it serves another, it refuses the connection.
    pub is_config_named: bool,
    pub data_dir: PathBuf,
}

impl LocationFlags {
    pub fn resolve(self) -> Result<Locations> {
        let defaults = Locations::defaults();
        let resolve = |given: Option<PathBuf>, default: fn(&Locations) -> &PathBuf| match given {
            Some(path) => match (path.strip_prefix("~"), std::env::home_dir()) {
                // A client's configuration has no shell to expand it.
                (Ok(rest), Some(home)) => Ok(home.join(rest)),
                _ => Ok(std::path::absolute(path)?),
            },
            None => (defaults.as_ref().map(default).cloned())
                .context("HOME is not set. Set it, or give --config and --data-dir"),
        };
        Ok(Locations {
            is_config_named: self.config.is_some(),
            config: resolve(self.config, |defaults| &defaults.config)?,
            data_dir: resolve(self.data_dir, |defaults| &defaults.data_dir)?,
        })
    }
}

impl Locations {
    /// The defaults depend on HOME alone: MCP clients pass no XDG variables, and must find the same hub as a terminal.
    pub fn defaults() -> Option<Locations> {
        let home = std::env::home_dir()?;
        Some(Locations {
            config: home.join(".config/mcpyard/mcpyard.yaml"),
            is_config_named: false,
            data_dir: home.join(".local/share/mcpyard"),
        })
    }

    pub fn has_default_config(&self) -> bool {
        Locations::defaults().is_some_and(|defaults| defaults.config == self.config)
    }

    /// The flags with which another command finds the same hub.
    pub fn flags(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let has_default_data =
            Locations::defaults().is_some_and(|defaults| defaults.data_dir == self.data_dir);
        let config = (!self.has_default_config()).then_some(("--config", &*self.config));
        config.into_iter().chain((!has_default_data).then_some(("--data-dir", &*self.data_dir)))
    }

    /// The socket is in the data directory, unless that is read-only or its path is too long for a socket.
    pub fn socket(&self) -> Result<PathBuf> {
        match self.default_socket().filter(|_| !self.is_read_only()) {
            Some(usual) => Ok(usual),
            None => in_private_folder(self.fallback_path("sock")),
        }
    }

    /// Where a running hub may listen. The directory may have become read-only since it started, or writable.
    pub fn possible_sockets(&self) -> impl Iterator<Item = Result<PathBuf>> {
        let fallback =
            || Some(self.fallback_path("sock")).filter(|fallback| fallback.exists()).map(in_private_folder);
        self.default_socket().map(Ok).into_iter().chain(std::iter::once_with(fallback).flatten())
    }

    /// The running hub holds the lock on this file.
    pub fn hub_lock(&self) -> Result<PathBuf> {
        self.lock_file("hub.lock")
    }

    /// Whoever is starting a hub holds the lock on this file.
    pub fn start_lock(&self) -> Result<PathBuf> {
        self.lock_file("start.lock")
    }

    pub fn is_read_only(&self) -> bool {
        self.data_dir.is_dir() && rustix::fs::access(&self.data_dir, rustix::fs::Access::WRITE_OK).is_err()
    }

    fn lock_file(&self, name: &str) -> Result<PathBuf> {
        if self.is_read_only() {
            in_private_folder(self.fallback_path(name))
        } else {
            Ok(self.data_dir.join(name))
        }
    }

    fn default_socket(&self) -> Option<PathBuf> {
        Some(real_path(&self.data_dir).join("hub.sock"))
            .filter(|it| it.as_os_str().len() <= MAX_SOCKET_PATH_BYTES)
    }

    fn fallback_path(&self, suffix: &str) -> PathBuf {
        let name = hex::encode(&Sha256::digest(real_path(&self.data_dir).as_os_str().as_bytes())[..16]);
        yard_os::fs::fallback_folder().join(format!("{name}.{suffix}"))
    }
}

/// Creates the folder of `file`, checks that only this user can access it, and returns `file`.
fn in_private_folder(file: PathBuf) -> Result<PathBuf> {
    let folder = file.parent().expect("a fallback path has a folder");
    yard_os::fs::create_dir(folder)?;
    let found = fs_err::symlink_metadata(folder)?;
    ensure!(
        found.is_dir() && found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0,
        "{} is not a folder of yours alone. Remove it, or choose a --data-dir that is short and writable",
        folder.display()
    );
    Ok(file)
}

/// Resolves the symbolic links in the part of `path` that exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        _ => path.into(),
    })
}
