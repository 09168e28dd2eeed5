//! Tells a renamed entry from a new one, also across restarts, and gives it what the old name had.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::task::TaskTracker;
use yard_api::Error;
use yard_config::{ServerFile, storage_name};
use yard_journal::Journal;
use yard_os::blocking;
use yard_packages::Versions;
use yard_store::TokenSigner;
use yard_supervisor::{Server, Supervisor};
use yard_team::Team;

use crate::disabled::DisabledServers;

type Fingerprints = BTreeMap<String, String>;

pub(crate) struct Renamer {
    pub supervisor: Arc<Supervisor>,
    pub team: Arc<Team>,
    pub journal: Arc<Journal>,
    pub signer: Arc<TokenSigner>,
    pub data_dir: PathBuf,
    pub tasks: TaskTracker,
}

impl Renamer {
    /// Before `file` is applied. It blocks. Returns the servers that are disabled in it, and each old name with its new.
    pub fn follow_names(&self, file: &ServerFile) -> Result<(DisabledServers, Vec<(String, String)>), Error> {
        let Renamer { data_dir, signer, .. } = self;
        // A rename stays within its project, and a branch's variant of an entry takes no part in one.
        let now = file.servers.iter().map(|(name, entry)| match name.split_once('@') {
            Some((_, project)) if storage_name(name) == name => {
                (name.clone(), signer.fingerprint(&(project, entry.to_json())))
            }
            Some(_) => (name.clone(), name.clone()),
            None => (name.clone(), signer.fingerprint(&entry.to_json())),
        });
        let (now, mut state): (Fingerprints, _) = (now.collect(), DisabledServers::load(data_dir)?);
        if state.entries.as_ref() == Some(&now) {
            return Ok((state, Vec::new()));
        }
        let before = state.entries.clone().unwrap_or_else(|| now.clone());
        let renames = renames(&before, &now);
        for name in now.keys().filter(|name| !before.contains_key(*name)) {
            remove_forwarding_link(&self.supervisor.work_folder(name));
        }
        // Each step can be repeated, so after a crash the next hub completes it.
        for (old, new) in &renames {
            let renamed = self.rename(old, new);
            renamed.map_err(|cause| Error(format!("{old} could not be renamed to {new}: {cause}")))?;
        }
        let follow = |state: &mut DisabledServers| {
            for (name, fingerprint) in now.iter().filter(|(name, _)| !before.contains_key(*name)) {
                let old = renames.iter().find(|(_, new)| *new == name).map(|(old, _)| *old);
                let is_back = state.absent.remove(name).as_ref() == Some(fingerprint);
                match old.map_or(is_back, |old| state.disabled.remove(old)) {
                    true => state.disabled.insert(name.clone()),
                    false => state.disabled.remove(name),
                };
            }
            let left =
                before.iter().filter(|(name, _)| !now.contains_key(*name) && state.disabled.contains(*name));
            state.absent.extend(left.map(|(name, fingerprint)| (name.clone(), fingerprint.clone())));
            state.entries = Some(now.clone());
        };
        follow(&mut state);
        // The data directory may be read-only.
        _ = yard_os::fs::update(&DisabledServers::path(data_dir), follow);
        Ok((state, renames.into_iter().map(|(old, new)| (old.clone(), new.clone())).collect()))
    }

    /// Removes the link from the old name's work folder once that server's processes are gone.
    pub fn unlink_when_drained(&self, server: Arc<Server>) {
        let link = self.supervisor.work_folder(&server.name);
        self.tasks.spawn(async move {
            server.drained().await;
            blocking(move || remove_forwarding_link(&link)).await;
        });
    }

    fn rename(&self, old: &str, new: &str) -> Result<(), Box<dyn std::error::Error>> {
        Versions::new(&self.data_dir).rename(old, new)?;
        yard_oauth::rename_server(&self.data_dir, old, new)?;
        self.team.rename_server(old, new)?;
        let files_dir = self.supervisor.files_dir();
        let users =
            files_dir.join("users").read_dir().into_iter().flatten().map(|user| user.map(|it| it.path()));
        // The replicas' volume is laid out like a user's folder.
        for user in users.chain((files_dir != self.data_dir).then(|| Ok(files_dir.into()))) {
            let (user, kept) = (user?, Path::new("kept").join(new));
            let [from, to] = [old, new].map(|name| user.join("work").join(name));
            if from.exists() {
                move_aside(&to, &user.join(kept), &from)?;
                fs_err::rename(from, to)?;
            }
        }
        let [from, to] = [old, new].map(|name| yard_supervisor::definitions_path(&self.data_dir, name));
        yard_os::fs::rename_document(&from, &to)?;
        let (from, to) = (self.supervisor.work_folder(old), self.supervisor.work_folder(new));
        if from.symlink_metadata().is_ok() && !is_forwarding_link(&from) {
            if let Some(kept) = move_aside(&to, &self.data_dir.join("kept").join(new), &from)? {
                self.journal
                    .log(new, &format!("mcpyard: an earlier {new}'s work folder is now {}", kept.display()));
            }
            fs_err::rename(&from, &to)?;
            // A process that is stopping may still save its files by the old path.
            if self.supervisor.server(old).is_some() {
                _ = fs_err::os::unix::fs::symlink(Path::new(".").join(new), &from);
            }
        }
        self.journal.record_action("server file", &format!("rename {old}"), Some(new), None);
        Ok(())
    }
}

/// The names that have gone and come with one fingerprint, where only one of each has it.
fn renames<'a>(before: &'a Fingerprints, now: &'a Fingerprints) -> Vec<(&'a String, &'a String)> {
    let sole = |all: &'a Fingerprints, others: &Fingerprints, wanted: &String| {
        let mut names = all.iter().filter(|(name, own)| *own == wanted && !others.contains_key(*name));
        names.next().filter(|_| names.next().is_none()).map(|(name, _)| name)
    };
    let gone = before.iter().filter(|(name, _)| !now.contains_key(*name));
    gone.filter_map(|(_, fingerprint)| sole(before, now, fingerprint).zip(sole(now, before, fingerprint)))
        .collect()
}

/// Moves a folder that has files to a new one in `kept`, which is returned.
fn move_aside(folder: &Path, kept: &Path, successor: &Path) -> io::Result<Option<std::path::PathBuf>> {
    // Where the file system ignores case, the two names may be one folder.
    let is_same = folder.canonicalize().ok() == successor.canonicalize().ok();
    if is_same || !folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
        return Ok(None);
    }
    yard_os::fs::create_dir(kept)?;
    let aside = kept.join(format!("work-{}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.fZ")));
    fs_err::rename(folder, &aside).map(|()| Some(aside))
}

fn is_forwarding_link(path: &Path) -> bool {
    path.read_link().is_ok_and(|target| target.starts_with(".") && target.iter().count() == 2)
}

fn remove_forwarding_link(path: &Path) {
    if is_forwarding_link(path) {
        _ = std::fs::remove_file(path);
    }
}
