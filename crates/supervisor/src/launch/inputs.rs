//! The files that decide what a local server lists: its code, and the other files that its arguments name.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use yard_catalog::digest;
use yard_store::stable_id;
use yard_upstream::{Command, Target};

use super::Launch;

const SOURCE_EXTENSIONS: &str = "js mjs cjs jsx ts mts cts tsx py rb php pl lua sh go";
/// A server writes these, also at times when the hub cannot tell that it was the server.
const OUTPUT_EXTENSIONS: &str = "log jsonl ndjson db sqlite sqlite3 duckdb ddb";
const DEPENDENCY_FOLDERS: [&str; 6] =
    ["node_modules", "__pycache__", "site-packages", "venv", "vendor", "target"];
/// A script in one of these imports from the folders beside it too.
const CODE_FOLDERS: [&str; 6] = ["bin", "src", "dist", "build", "scripts", "cmd"];
/// Programs that run a project in the folder that one of these options names.
const RUNNERS: [&str; 6] = ["uv", "poetry", "npm", "pnpm", "yarn", "bun"];
const PROJECT_OPTIONS: [&str; 6] = ["--directory", "--project", "--prefix", "--dir", "--cwd", "-C"];
/// A script may lie in a large project, or in the home folder.
const MAX_ENTRIES: usize = 2000;

/// Digests of the files' real paths, sizes and times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Inputs {
    pub code: u64,
    pub data: u64,
}

/// A file that an argument names, and that is no code. The server may read it, or write it.
#[derive(PartialEq, Hash)]
pub(crate) struct DataFile {
    /// The digest of the argument, which holds in each worktree.
    pub id: u64,
    pub stamp: Stamp,
}

#[derive(PartialEq, Hash)]
pub(crate) struct Stamp {
    pub path: PathBuf,
    size: u64,
    pub modified: SystemTime,
}

/// `written-files.json`: the data files that changed while a server was at work, by their ids, and how often.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct WrittenFiles {
    pub servers: BTreeMap<Arc<str>, BTreeMap<u64, u8>>,
}

impl WrittenFiles {
    /// A single change during a call may be the user's edit.
    pub const CONFIRMED: u8 = 2;
}

impl yard_os::fs::Document for WrittenFiles {
    const FORMAT: u32 = 1;
}

impl Launch {
    /// The files that the entry watches count as its code.
    pub fn code_digest(&self) -> u64 {
        match self.watched.is_empty() {
            true => self.source_digest(),
            false => digest(&(self.source_digest(), self.watched.scan().digest())),
        }
    }

    /// A package's code changes only with its version.
    fn source_digest(&self) -> u64 {
        let (Target::Command(command), true) = (&self.target, self.has_own_code) else { return 0 };
        let scripts = command.args.iter().map(|arg| command.cwd.join(arg));
        let scripts: Vec<_> =
            scripts.filter(|path| is_source(path)).filter_map(|path| stamp(&path)).collect();
        let program = stamp(&command.program);
        let is_on_path = |program: &Path| {
            command
                .env
                .get("PATH")
                .is_some_and(|path| path.split(':').any(|it| program.parent() == Some(it.as_ref())))
        };
        let own_script = program.as_ref().filter(|it| !is_on_path(&command.program) && has_shebang(&it.path));
        let own_folders = scripts.iter().chain(own_script).filter_map(|script| script.path.parent());
        let above = own_folders.clone().filter(|it| CODE_FOLDERS.iter().any(|name| it.ends_with(name)));
        let folders = own_folders.chain(above.filter_map(Path::parent)).map(PathBuf::from);
        let import_path = command.env.get("PYTHONPATH").into_iter().flat_map(|path| path.split(':'));
        let import_path = import_path.map(|folder| command.cwd.join(folder));
        let sources = sources_in(folders.chain(project_folders(command)).chain(import_path).collect());
        digest(&(program, scripts, sources))
    }

    pub fn data_files(&self) -> Vec<DataFile> {
        let Target::Command(command) = &self.target else { return Vec::new() };
        let is_data =
            |path: &Path| !(has_extension(path, OUTPUT_EXTENSIONS) || self.has_own_code && is_source(path));
        let (args, mut files) = (&command.args[command.args.len() - self.own_args..], Vec::new());
        for (at, arg) in args.iter().enumerate() {
            let before = args[..at].last().map_or("", String::as_str);
            let (option, name) =
                arg.split_once('=').filter(|_| arg.starts_with('-')).unwrap_or((before, arg));
            let is_log = option.starts_with('-')
                && option.to_lowercase().split(['-', '_']).any(|word| word.starts_with("log"));
            if !is_log && is_data(name.as_ref()) {
                files.extend(
                    stamp(&command.cwd.join(name)).map(|stamp| DataFile { id: stable_id(arg), stamp }),
                );
            }
        }
        files
    }
}

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok().filter(|file| file.is_file())?;
    Some(Stamp { path: path.canonicalize().ok()?, size: file.len(), modified: file.modified().ok()? })
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|own| extensions.split(' ').any(|listed| own == listed))
}

pub(super) fn is_source(path: &Path) -> bool {
    has_extension(path, SOURCE_EXTENSIONS)
}

fn has_shebang(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

/// For `python -m NAME`, and for `uv --directory DIR run NAME` and its kin.
fn project_folders(command: &Command) -> impl Iterator<Item = PathBuf> {
    let is_runner = RUNNERS.iter().any(|runner| command.program.ends_with(runner));
    command.args.array_windows().filter_map(move |[option, value]| match option.as_str() {
        "-m" => {
            let package = command.cwd.join(value.split('.').next()?);
            (package.is_dir() || package.with_extension("py").is_file()).then(|| command.cwd.clone())
        }
        option => (is_runner && PROJECT_OPTIONS.contains(&option)).then(|| command.cwd.join(value)),
    })
}

/// The nearest files come first, and so count within the bound.
fn sources_in(folders: IndexSet<PathBuf>) -> Vec<Stamp> {
    let (mut queue, mut sources, mut left) = (VecDeque::from_iter(folders.clone()), Vec::new(), MAX_ENTRIES);
    while let Some(folder) = queue.pop_front().filter(|_| left > 0) {
        let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().take(left).collect();
        left -= entries.len();
        entries.sort_by_cached_key(|entry| entry.file_name());
        for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_skipped =
                    folders.contains(&path) || DEPENDENCY_FOLDERS.iter().any(|name| path.ends_with(name));
                queue.extend((!is_skipped).then_some(path));
            } else if let Some(file) = is_source(&path).then(|| path.metadata().ok()).flatten() {
                sources.extend(file.modified().map(|modified| Stamp { path, size: file.len(), modified }));
            }
        }
    }
    sources
}
