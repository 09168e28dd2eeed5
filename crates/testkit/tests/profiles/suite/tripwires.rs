//! A working directory and a PATH that show whether a server used them.

use std::collections::BTreeSet;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use super::world::{World, write};

/// Files that servers look for unasked.
const USUAL_FILES: [(&str, &str); 3] =
    [(".env", "DECOY=1\n"), ("package.json", "{}"), ("pyproject.toml", "")];

pub struct WatchedFolder {
    pub path: PathBuf,
    events: OwnedFd,
}

impl WatchedFolder {
    pub fn new(world: &World) -> Self {
        let path = world.path("elsewhere");
        let namesakes = world.profile.test.files.keys().map(|name| (name.as_str(), "Another project's file"));
        namesakes.chain(USUAL_FILES).for_each(|(name, text)| write(&path.join(name), text));
        let events = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        inotify::add_watch(&events, &path, WatchFlags::OPEN | WatchFlags::CREATE).unwrap();
        Self { path, events }
    }

    /// The names of what was opened or made.
    pub fn touched(&self) -> BTreeSet<String> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        let next = || Some(reader.next().ok()?.file_name().unwrap_or(c".").to_string_lossy().into_owned());
        std::iter::from_fn(next).collect()
    }
}

pub struct DecoyPath {
    pub path: PathBuf,
    log: PathBuf,
}

impl DecoyPath {
    /// It has a decoy for each program on the real PATH.
    pub fn new(world: &World) -> Self {
        let (path, log, decoy) = (world.path("decoys"), world.path("decoys.log"), world.path("decoy"));
        write(&decoy, &format!("#!/bin/sh\necho \"${{0##*/}}\" >>'{}'\nexit 1\n", log.display()));
        fs::set_permissions(&decoy, fs::Permissions::from_mode(0o755)).unwrap();
        write(&log, "");
        fs::create_dir(&path).unwrap();
        let real_path = std::env::var_os("PATH").unwrap();
        let programs = std::env::split_paths(&real_path).flat_map(fs::read_dir).flatten().flatten();
        for name in BTreeSet::from_iter(programs.map(|program| program.file_name())) {
            symlink(&decoy, path.join(name)).unwrap();
        }
        Self { path, log }
    }

    pub fn programs_run(&self) -> BTreeSet<String> {
        fs::read_to_string(&self.log).unwrap().lines().map(String::from).collect()
    }
}
