//! What a sandbox has kept from a server, and the setting that would allow it.

use std::cell::LazyCell;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::plan::{Access, Invocation, RulesPlan, is_system_path};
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
const WRITE_ERRORS: [&str; 2] = ["erofs", "read-only file system"];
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
    pub fn refused_files(&self, error: &str, invocation: &Invocation) -> Vec<Refusal> {
        let error = error[..error.floor_char_boundary(MAX_TEXT_BYTES)].replace(['‘', '’'], "'");
        let has = |line: &str, signs: &[&str]| signs.iter().any(|it| line.to_lowercase().contains(it));
        let lines = error.lines().filter(|line| has(line, &FILE_ERRORS));
        let named = lines.flat_map(|line| paths_in(line).map(move |path| (path, has(line, &WRITE_ERRORS))));
        self.refused(named.take(MAX_PATHS), invocation)
    }

    /// The arguments that name a file that the rules hide, which may be why a start has failed. It reads the disk.
    pub fn hidden_arguments(&self, invocation: &Invocation) -> Vec<Refusal> {
        let values = invocation.args.iter().map(|arg| arg.split_once('=').map_or(&**arg, |(_, value)| value));
        self.refused(values.filter(|it| it.contains('/') || *it == ".").map(|path| (path, false)), invocation)
    }

    /// `paths` has each with whether it was to be written.
    fn refused<'a>(
        &self,
        paths: impl Iterator<Item = (&'a str, bool)>,
        invocation: &Invocation,
    ) -> Vec<Refusal> {
        let Some(rules) = &self.rules else { return Vec::new() };
        let (grants, mut refusals) =
            (LazyCell::new(|| RulesPlan::new(self, rules, invocation).grants), Vec::new());
        for (path, is_write) in paths {
            let path: PathBuf = invocation.cwd.join(path).components().collect();
            let is_hubs =
                path.starts_with(&self.guard.data_dir) || path.parent() == self.guard.server_file.parent();
            let access = || grants.access_to(&path.ancestors().find_map(|it| it.canonicalize().ok())?);
            let refusal = match is_write {
                _ if is_hubs || is_system_path(&path) => None,
                true => (access() != Some(Access::Write))
                    .then(|| Refusal::Write(writable_place(&path, invocation))),
                false => (path.exists() && access().is_none()).then(|| Refusal::Read(path.clone())),
            };
            refusals.extend(refusal.filter(|it| !refusals.contains(it)));
        }
        refusals
    }
}

/// The nearest folder that exists, unless that would be the whole home folder or more.
fn writable_place(path: &Path, invocation: &Invocation) -> PathBuf {
    let home = Path::new(invocation.env.get("HOME").map_or("/", String::as_str));
    path.ancestors().find(|it| it.is_dir()).filter(|folder| !home.starts_with(folder)).unwrap_or(path).into()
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
            guard: Guard { server_file: at("config/file"), data_dir: at("data"), ..Guard::default() },
            rules: Some(Rules { read: vec![at("docs")], ..Rules::default() }),
        };
        let invocation = Invocation {
            program: "/bin/sh".into(),
            args: vec!["--in=./docs".into(), "./my notes".into()],
            cwd: scratch.path().into(),
            env: [("HOME".into(), scratch.path().display().to_string())].into(),
        };
        assert_eq!(sandbox.hidden_arguments(&invocation), [Refusal::Read(at("my notes"))]);
        let refused = |error: &str| sandbox.refused_files(error, &invocation);
        assert_eq!(
            refused("/bin/sh: cannot create ‘new’: Read-only file system"),
            [Refusal::Write(at("new"))]
        );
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
