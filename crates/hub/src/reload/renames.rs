//! Tells a renamed entry from a new one, also across restarts, and gives it what the old name had.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use yard_api::Error;
use yard_config::ServerFile;
use yard_packages::Versions;

use crate::Hub;
use crate::switches::{self, Switches};

type Fingerprints = BTreeMap<String, String>;

impl Hub {
    /// Before `file` is applied. Gives the switches that hold for it.
    pub(super) fn follow_names(&self, file: &ServerFile) -> Result<Switches, Error> {
        let (data_dir, seal) = (&self.commons.data_dir, &self.commons.seal);
        let now = file.servers.iter().map(|(name, entry)| (name.clone(), seal.fingerprint(&entry.to_json())));
        let (now, mut switches): (Fingerprints, _) = (now.collect(), Switches::load(data_dir)?);
        if switches.entries.as_ref() == Some(&now) {
            return Ok(switches);
        }
        let before = switches.entries.clone().unwrap_or_else(|| now.clone());
        let renames = renames(&before, &now);
        for name in now.keys().filter(|name| !before.contains_key(*name)) {
            remove_forwarding_link(&self.commons.work_folder(name));
        }
        // Each step can be repeated, so after a crash the next hub completes it.
        for (old, new) in &renames {
            let renamed = self.rename(old, new);
            renamed.map_err(|cause| Error(format!("{old} could not be renamed to {new}: {cause}")))?;
        }
        let follow = |switches: &mut Switches| {
            for (name, fingerprint) in now.iter().filter(|(name, _)| !before.contains_key(*name)) {
                let old = renames.iter().find(|(_, new)| *new == name).map(|(old, _)| *old);
                let is_back = switches.absent.remove(name).as_ref() == Some(fingerprint);
                match old.map_or(is_back, |old| switches.disabled.remove(old)) {
                    true => switches.disabled.insert(name.clone()),
                    false => switches.disabled.remove(name),
                };
            }
            let left = before
                .iter()
                .filter(|(name, _)| !now.contains_key(*name) && switches.disabled.contains(*name));
            switches.absent.extend(left.map(|(name, fingerprint)| (name.clone(), fingerprint.clone())));
            switches.entries = Some(now.clone());
        };
        follow(&mut switches);
        // The data directory may be read-only.
        _ = yard_os::fs::update(&switches::path(data_dir), follow);
        Ok(switches)
    }

    fn rename(&self, old: &str, new: &str) -> Result<(), Box<dyn std::error::Error>> {
        let commons = &self.commons;
        let running = self.servers.load().get(old).map(|server| server.processes()).unwrap_or_default();
        commons.departed.add(new, &[running.clone(), commons.departed.of(old)].concat());
        Versions::new(&commons.data_dir).rename(old, new)?;
        yard_oauth::rename_server(&commons.data_dir, old, new)?;
        let (from, to) = (commons.work_folder(old), commons.work_folder(new));
        if from.symlink_metadata().is_ok() && !is_forwarding_link(&from) {
            if let Some(kept) = make_way(&to, &commons.data_dir.join("kept").join(new), &from)? {
                commons
                    .journal
                    .log(new, &format!("mcpyard: an earlier {new}'s work folder is now {}", kept.display()));
            }
            fs_err::rename(&from, &to)?;
            // A process that is stopping may still save its files by the old path.
            if !running.is_empty() && fs_err::os::unix::fs::symlink(Path::new(".").join(new), &from).is_ok() {
                commons.tasks.spawn(async move {
                    futures_util::future::join_all(running.iter().map(|process| process.gone())).await;
                    remove_forwarding_link(&from);
                });
            }
        }
        commons.journal.record_action("server file", &format!("rename {old}"), Some(new), None);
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
fn make_way(folder: &Path, kept: &Path, successor: &Path) -> io::Result<Option<std::path::PathBuf>> {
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
