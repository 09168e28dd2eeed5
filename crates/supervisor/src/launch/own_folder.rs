//! A folder that has a process's home, its work folder and its copy of the package: a user's, or the replicas' volume.

use std::path::PathBuf;

use yard_auth::Principal;
use yard_cluster::VOLUME_FOLDER;
use yard_config::{Source, storage_name};

use super::{Confinement, LaunchBuilder, Personal};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct OwnFolder(pub PathBuf);

impl OwnFolder {
    pub fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    pub fn work_folder(&self, server: &str) -> PathBuf {
        self.0.join("work").join(storage_name(server))
    }
}

impl LaunchBuilder<'_> {
    /// The error says why a replica cannot run the server.
    pub(super) fn own_folder(
        &self,
        principal: &Principal,
        personal: Option<&Personal>,
    ) -> Result<Option<OwnFolder>, String> {
        let mut folder = personal.map(|it| super::user_folder(self.host.files_dir(), &it.user));
        if self.needs_volume() {
            let volume = self.host.volume.as_ref().ok_or_else(|| {
                format!(
                    "it may keep files, which would be lost with a replica. Mount one volume at {} on every replica, \
                     or set `stateless: true` if it keeps nothing",
                    self.host.data_dir.join(VOLUME_FOLDER).display()
                )
            })?;
            if self.install.is_some() && matches!(self.settings.confinement, Confinement::Off(_)) {
                return Err(
                    "it may keep files in its install, and only the sandbox can lead those to the replicas' \
                            volume. Set `sandbox: guard`, or `stateless: true` if it keeps nothing"
                        .into(),
                );
            }
            folder.get_or_insert_with(|| volume.clone());
        }
        Ok(folder.map(|folder| OwnFolder(if principal.is_trial { folder.join("trial") } else { folder })))
    }

    pub(super) fn needs_volume(&self) -> bool {
        let is_local = match self.entry.source {
            Source::Remote(_) => false,
            // What its profile claims is known only with its version.
            Source::Package(_) => self.install.is_some(),
            Source::Command(_) => true,
        };
        is_local && self.settings.may_keep_files && yard_cluster::replica().is_some()
    }
}
