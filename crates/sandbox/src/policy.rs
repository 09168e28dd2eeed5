//! What a confined process may have, in the user's terms.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use yard_config::{HostPattern, Network};

#[derive(Clone, Debug)]
pub struct Sandbox {
    pub guard: Guard,
    /// `None` leaves the process everything that the guard does not hide.
    pub rules: Option<Rules>,
}

/// The hub's own files, which are kept from every process.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    pub server_file: PathBuf,
    pub data_dir: PathBuf,
    /// The folders in the data directory that are this process's own.
    pub own: Vec<PathBuf>,
    /// The process serves a team, so it must not run without the guard.
    pub is_required: bool,
    /// For a process of one user. It also gets temporary folders of its own.
    pub user: Option<UserFiles>,
}

#[derive(Clone, Debug, Default)]
pub struct UserFiles {
    /// The install that all users run. It is read-only, except where `copies` cover it.
    pub install: Option<PathBuf>,
    /// Each of the user's folders, with the part of the install whose place it takes.
    pub copies: Vec<(PathBuf, PathBuf)>,
    /// Each argument or variable that has a value of the user's in it, with what it would be without.
    pub without_user_values: std::collections::BTreeMap<String, String>,
}

/// A `sandbox` block with its variables filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rules {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// The server's install, which it may write to, except for the parts that say how it is run.
    pub install: Option<PathBuf>,
    pub network: Network<HostPattern>,
    /// The user wrote them, so the server must not run without them.
    pub is_required: bool,
    /// A file can be renamed from one `write` folder to another. The names of the files between them are then visible.
    pub allows_renames: bool,
}

impl Rules {
    /// Which file each named path leads to. A process keeps the ones that it started with, even if they are replaced.
    /// It reads the disk.
    pub fn file_ids(&self) -> Vec<Option<(u64, u64)>> {
        // The server may itself replace what lies within a folder that it can write.
        let is_outermost = |path: &&PathBuf| !self.write.iter().any(|it| it != *path && path.starts_with(it));
        let paths = self.write.iter().filter(is_outermost).chain(&self.read);
        paths.map(|path| path.metadata().ok().map(|file| (file.dev(), file.ino()))).collect()
    }
}

/// How much a sandbox asks of the machine.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Guard,
    Rules,
    RulesWithRenames,
}

impl Sandbox {
    pub fn level(&self) -> Level {
        match &self.rules {
            None => Level::Guard,
            Some(rules) if rules.allows_renames && rules.write.len() > 1 => Level::RulesWithRenames,
            Some(_) => Level::Rules,
        }
    }
}
