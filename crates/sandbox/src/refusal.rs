//! What a sandbox has kept from a server, and the setting that would allow it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::plan::is_system_path;
use crate::policy::Sandbox;

/// How Node.js, Python and the C library word the errors that a sandbox causes.
const FILE_ERRORS: [&str; 7] = [
    "enoent",
    "eacces",
    "erofs",
    "no such file",
    "permission denied",
    "read-only file system",
    "cannot find module",
];
/// What programs that need another user's rights print under the guard.
const PRIVILEGE_ERRORS: [&str; 6] = ["sudo:", "doas:", "pkexec", "newuidmap", "snap-confine", "fusermount"];
const MAX_TEXT_BYTES: usize = 8 << 10;
const MAX_PATHS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// With its port, where that is known.
    Host(String),
    Read(PathBuf),
    Write(PathBuf),
}

pub type OnRefusal = Arc<dyn Fn(Refusal) + Send + Sync>;

impl Refusal {
    /// The line of a `sandbox` block that would allow it.
    pub fn allowing_line(&self) -> String {
        let (key, value) = match self {
            Refusal::Host(host) => ("network", host.clone()),
            Refusal::Read(path) => ("read", path.display().to_string()),
            Refusal::Write(path) => ("write", path.display().to_string()),
        };
        format!("{key}: [{:?}]", yard_config::Template::escape(&value))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::Host(host) => write!(formatter, "a connection to {host}"),
            Refusal::Read(path) => write!(formatter, "reading {}", path.display()),
            Refusal::Write(path) => write!(formatter, "writing in {}", path.display()),
        }
    }
}

impl Sandbox {
    /// The refusals that a server's own error speaks of. The kernel tells only the server of a refused file, so this is
    /// all that the hub can know. It reads the disk.
    pub fn refused_files(&self, error: &str, cwd: &Path) -> Vec<Refusal> {
        let Some(rules) = &self.rules else { return Vec::new() };
        let (error, mut refusals) = (&error[..error.floor_char_boundary(MAX_TEXT_BYTES)], Vec::new());
        let lines =
            error.lines().filter(|line| FILE_ERRORS.iter().any(|it| line.to_lowercase().contains(it)));
        for (path, line) in
            lines.flat_map(|line| paths_in(line).map(move |path| (path, line))).take(MAX_PATHS)
        {
            let path: PathBuf = cwd.join(path).components().collect();
            let is_within = |folders: &[PathBuf]| folders.iter().any(|folder| path.starts_with(folder));
            let is_hubs =
                path.starts_with(&self.guard.data_dir) || path.parent() == self.guard.server_file.parent();
            let refusal =
                match ["erofs", "read-only file system"].iter().any(|it| line.to_lowercase().contains(it)) {
                    _ if is_hubs || is_within(&rules.write) => None,
                    true => path.ancestors().find(|it| it.is_dir()).map(|it| Refusal::Write(it.into())),
                    false if is_within(&rules.read) || is_system_path(&path) => None,
                    false => path.exists().then_some(Refusal::Read(path)),
                };
            refusals.extend(refusal.filter(|it| !refusals.contains(it)));
        }
        refusals
    }
}

/// What stands in single quotes, as Node.js and Python give a path, and each word that starts with a slash.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split([' ', '"']).filter(|word| word.starts_with('/'));
    line.split('\'').skip(1).step_by(2).chain(words.map(|word| word.trim_end_matches([':', ',', '.', '\\'])))
}

/// Advice for a failure whose text shows that the server needed a privilege that any sandbox takes away.
pub fn guard_hint(error: &str) -> Option<&'static str> {
    PRIVILEGE_ERRORS.iter().any(|sign| error.contains(sign)).then_some(
        "Its sandbox keeps sudo and other setuid programs from working. If it needs them, set `sandbox: off` in its entry.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Guard, Rules};

    #[test]
    fn only_files_that_the_rules_withhold_count_as_refused() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |name: &str| scratch.path().join(name);
        ["docs", "my notes"].iter().for_each(|name| std::fs::create_dir(at(name)).unwrap());
        let sandbox = Sandbox {
            guard: Guard { server_file: at("config/file"), data_dir: at("data"), own: Vec::new() },
            rules: Some(Rules { read: vec![at("docs")], ..Rules::default() }),
        };
        let refused = |error: &str| sandbox.refused_files(error, scratch.path());
        assert_eq!(
            refused("[Errno 2] No such file or directory: 'my notes'"),
            [Refusal::Read(at("my notes"))]
        );
        assert_eq!(refused("EROFS: read-only file system, open 'docs/new'"), [Refusal::Write(at("docs"))]);
        for error in ["ENOENT: open 'docs/missing'", "ENOENT: open 'nowhere'", "I like 'my notes'"] {
            assert_eq!(refused(error), [], "{error}");
        }
    }
}
