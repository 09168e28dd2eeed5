//! Which of the hub's files the guard hides, and how.
//!
//! A cover on a file is lost when the file is replaced, so a whole folder is covered wherever it is the hub's own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use yard_config::dotenv_path;

use super::runtime::is_script;
use super::{Access, Invocation};
use crate::policy::Guard;

const DATA_FOLDERS: [&str; 10] =
    ["definitions", "kept", "lists", "locks", "oauth", "packages", "shared", "tools", "users", "work"];
const TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const DATA_FILE_MARKS: [&str; 7] = [".json", ".lock", ".sock", ".log", ".db", ".sqlite", ".tmp"];

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct GuardPlan {
    /// Each before those within it.
    pub folders: Vec<CoveredFolder>,
    pub files: FileCovers,
    /// The folders and links on the way to the hub's files, which must not be renamed.
    pub pinned: BTreeSet<PathBuf>,
    /// Each of a user's folders, with the path at which it is shown.
    pub copies: Vec<(PathBuf, PathBuf)>,
    /// These are replaced by empty, writable ones.
    pub temporary: Vec<CoveredFolder>,
}

/// A folder that stands in for a real one, and has only `kept` of its content.
#[derive(Serialize, Deserialize)]
pub(crate) struct CoveredFolder {
    pub path: PathBuf,
    pub kept: Vec<(PathBuf, Access)>,
}

/// For files in a folder that must stay as it is, such as a project's.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FileCovers {
    pub hidden: Option<PathBuf>,
    pub read_only: Option<PathBuf>,
}

impl GuardPlan {
    pub(super) fn new(guard: &Guard, invocation: &Invocation) -> GuardPlan {
        let mut folders = Vec::from_iter(data_folder(guard));
        let mut files = FileCovers {
            hidden: real_location(&dotenv_path(&guard.server_file)),
            read_only: real_location(&guard.server_file),
        };
        if let Some(config) = config_folder(guard, invocation) {
            files.hidden.take_if(|file| file.parent() == Some(&config.path));
            files.read_only.take_if(|file| file.parent() == Some(&config.path));
            folders.push(config);
        }
        // A later hub may need it, and it can only be covered now.
        _ = yard_os::fs::create_dir(&yard_os::fs::fallback_folder());
        let sockets = yard_os::fs::fallback_folder().canonicalize();
        folders.extend(sockets.map(|path| CoveredFolder { path, kept: Vec::new() }));
        folders.sort_by(|one, other| one.path.cmp(&other.path));
        let own = [&guard.server_file, &dotenv_path(&guard.server_file), &guard.data_dir];
        let pinned = own.into_iter().flat_map(|path| way_to(path)).collect();
        let copies = guard.user.iter().flat_map(|user| user.copies.clone()).collect();
        let temporary = TEMPORARY_FOLDERS.iter().filter(|_| guard.user.is_some());
        let temporary = temporary.filter_map(|folder| temporary_folder(folder.as_ref(), guard, invocation));
        GuardPlan { folders, files, pinned, copies, temporary: temporary.collect() }
    }
}

/// The folders above the path and above its target, and the links among them, each with no link before its last part.
fn way_to(path: &Path) -> Vec<PathBuf> {
    let real = real_location(path);
    let places = path.ancestors().chain(real.iter().flat_map(|real| real.ancestors()));
    let places =
        places.filter_map(|place| Some(place.parent()?.canonicalize().ok()?.join(place.file_name()?)));
    places.filter(|place| place.is_dir() || place.is_symlink()).collect()
}

/// Also of a file that is yet to be made.
fn real_location(file: &Path) -> Option<PathBuf> {
    file.canonicalize().ok().or_else(|| Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?)))
}

fn entries_of(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))
}

/// What the user has put there stays in sight.
fn data_folder(guard: &Guard) -> Option<CoveredFolder> {
    let path = guard.data_dir.canonicalize().ok()?;
    let is_hubs =
        |name: &str| DATA_FOLDERS.contains(&name) || DATA_FILE_MARKS.iter().any(|it| name.contains(it));
    let users = entries_of(&path).filter(|(_, name)| !is_hubs(name)).map(|(entry, _)| entry);
    let real = |own: &PathBuf| Some(path.join(own.strip_prefix(&guard.data_dir).ok()?));
    let writable = users.chain(guard.own.iter().filter_map(real)).map(|entry| (entry, Access::Write));
    let install = guard.user.as_ref().and_then(|user| real(user.install.as_ref()?));
    let kept = writable.chain(install.map(|install| (install, Access::Read))).collect();
    Some(CoveredFolder { path, kept })
}

/// It keeps what the launch names in it.
fn temporary_folder(folder: &Path, guard: &Guard, invocation: &Invocation) -> Option<CoveredFolder> {
    let values = invocation.args.iter().chain(invocation.env.values()).flat_map(|it| it.split([':', '=']));
    let own = [&invocation.program, &invocation.cwd, &guard.data_dir].map(PathBuf::as_path);
    let named = values.map(Path::new).filter(|path| path.is_absolute()).chain(own);
    let named = named.flat_map(|path| [Some(path.to_owned()), path.canonicalize().ok()]).flatten();
    let path = folder.canonicalize().ok()?;
    let top = |named: PathBuf| {
        named.ancestors().find(|it| it.parent() == Some(&path) && it.file_name().is_some()).map(PathBuf::from)
    };
    let kept =
        BTreeSet::from_iter(named.filter_map(top)).into_iter().map(|top| (top, Access::Write)).collect();
    Some(CoveredFolder { path, kept })
}

/// Only the default folder is surely the hub's own, and even that not for a server that keeps its files there.
fn config_folder(guard: &Guard, invocation: &Invocation) -> Option<CoveredFolder> {
    let path =
        guard.server_file.parent().filter(|it| it.ends_with(".config/mcpyard"))?.canonicalize().ok()?;
    let is_it = |folder: &Path| folder.canonicalize().is_ok_and(|real| real == path);
    let may_be_written =
        |named: &Path| named.parent().is_some_and(is_it) && !named.is_dir() && !is_script(named);
    let values = invocation.args.iter().chain(invocation.env.values()).filter(|it| it.contains("/mcpyard"));
    let mut named = values.filter_map(|value| Some(Path::new(&value[value.find('/')?..])));
    if is_it(&invocation.cwd) || named.any(|named| is_it(named) || may_be_written(named)) {
        return None;
    }
    // Editors' backups of `.env` have its name in theirs.
    let kept = entries_of(&path).filter(|(_, name)| !name.contains(".env") && !name.starts_with(".tmp"));
    let access = |entry: &Path| match entry.file_name() == guard.server_file.file_name() {
        true => Access::Read,
        false => Access::Write,
    };
    let kept = kept.map(|(entry, _)| (entry.clone(), access(&entry))).collect();
    Some(CoveredFolder { path, kept })
}
