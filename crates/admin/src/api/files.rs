//! Servers' files and installs: holding a server while its files move, and deleting unused installs.

use std::collections::BTreeSet;
use std::future::pending;
use std::path::{Path, PathBuf};

use yard_api::{Error, Prunable};
use yard_config::{Package, ServerFile, Source};
use yard_os::blocking;
use yard_packages::{Deployment, InstallDir, Records, Versions};
use yard_supervisor::Server;

use super::Admin;

impl Admin {
    /// Never ends. It calls `held` once no process of the server runs, and none starts until it is dropped.
    pub async fn hold<T>(&self, name: &str, held: impl FnOnce()) -> T {
        let stay = async {
            held();
            pending().await
        };
        self.while_stopped(name, stay).await
    }

    async fn while_stopped<T>(&self, name: &str, work: impl Future<Output = T>) -> T {
        match self.server(name) {
            Ok(server) => server.while_stopped(work).await,
            Err(_) => (self.hub.supervisor.removed_servers_drained().await, work.await).1,
        }
    }

    /// Deletes what the hub made for an entry that has left the file, unless that server has ever worked.
    pub async fn discard(&self, name: &str, package: Option<Package>) -> Result<(), Error> {
        _ = self.apply_edits().await;
        let deployment = package.map(|package| Deployment::new(self.hub.data_dir(), name, &package));
        let work_folder = self.hub.supervisor.work_folder(name);
        let delete = move || {
            // This removes the folder only if it is empty.
            _ = std::fs::remove_dir(work_folder);
            deployment.map_or(Ok(()), |deployment| deployment.abandon())
        };
        self.while_stopped(name, async { blocking(delete).await }).await.map_err(Error::new)
    }

    /// The installs that no entry runs or could roll back to. Those among `delete` are deleted, and only they are given.
    pub async fn prune(&self, delete: Option<Vec<PathBuf>>) -> Result<Vec<Prunable>, Error> {
        if let Some(cause) = self.hub.reloader.error() {
            return Err(Error(format!("the hub cannot tell which installs are in use: {cause}")));
        }
        self.hub.supervisor.removed_servers_drained().await;
        // A process of an entry's earlier package may still be finishing a call, and an update needs its install.
        let servers = self.hub.supervisor.servers();
        let running = servers.values().flat_map(|server| server.processes());
        let running: Vec<_> =
            running.filter_map(|process| process.install_dir().map(PathBuf::from)).collect();
        let (hub, is_deleting) = (self.hub.clone(), delete.is_some());
        let work = move || {
            let data_dir = hub.data_dir();
            let (records, mut pruned) = (Versions::new(data_dir).records()?, Vec::new());
            let folders = data_dir.join("packages").read_dir().into_iter().flatten().flatten();
            for folder in
                BTreeSet::from_iter(folders.filter_map(|entry| entry.file_name().into_string().ok()))
            {
                let install_dir = InstallDir::new(data_dir, &folder);
                let record = records.all().find(|(server, record)| record.folder(server) == folder);
                for version in install_dir.versions() {
                    let dir = install_dir.dir(&version);
                    let is_wanted = delete.as_ref().is_none_or(|chosen| chosen.contains(&dir));
                    if !is_wanted || running.contains(&dir) || is_in_use(&hub.file(), &records, &folder) {
                        continue;
                    }
                    let is_current =
                        record.is_none_or(|(_, it)| it.unsettled || it.current.as_ref() == Some(&version));
                    if let Some(unused) = install_dir.unused(&version, is_current)?
                        && (delete.is_none() || install_dir.delete_unused(&version, &unused)?)
                    {
                        pruned.push(Prunable {
                            path: dir,
                            bytes: unused.bytes,
                            keeps_data: unused.has_data(),
                        });
                    }
                }
            }
            Ok::<_, yard_packages::Error>(pruned)
        };
        let outcome = blocking(work).await.map_err(Error::new);
        if is_deleting { self.record("prune", None, outcome) } else { outcome }
    }
}

fn is_in_use(file: &ServerFile, records: &Records, folder: &str) -> bool {
    file.servers.iter().any(|(name, entry)| {
        matches!(&entry.source, Source::Package(package) if records.of(name, package).folder(name) == folder)
    })
}

/// Where the server has files that it does not use now.
pub(super) fn file_notes(server: &Server, records: &Records, data_dir: &Path) -> Vec<String> {
    let own = server.deployment().map(|deployment| records.of(&server.name, &deployment.package));
    let (mut notes, mut folders) = (Vec::new(), BTreeSet::from([&*server.name]));
    for record in records.all_of(&server.name) {
        let folder = record.folder(&server.name);
        let install_dir = InstallDir::new(data_dir, folder);
        if own.as_ref().is_none_or(|own| own.folder(&server.name) != folder)
            && !install_dir.versions().is_empty()
        {
            notes.push(format!(
                "what it had as {} stays in {}",
                record.package(),
                install_dir.path().display()
            ));
        }
        folders.insert(folder);
    }
    let kept = folders.into_iter().flat_map(|folder| InstallDir::new(data_dir, folder).kept_sets());
    notes
        .extend(kept.map(|folder| format!("files that gave way to others are kept in {}", folder.display())));
    notes
}
