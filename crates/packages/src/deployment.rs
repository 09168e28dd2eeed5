//! One server's package: the install that it runs now.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::name::identity;
use crate::{Error, Install, InstallDir, Installer, Package, Record, Resolve, Versions, blocking};

#[derive(Clone, Debug)]
pub struct Deployment {
    pub package: Package,
    data_dir: PathBuf,
    server: String,
    versions: Versions,
}

impl Deployment {
    pub fn new(data_dir: &Path, server: &str, package: &Package) -> Self {
        Self {
            package: package.clone(),
            data_dir: crate::install_dir::absolute(data_dir),
            server: server.into(),
            versions: Versions::new(data_dir),
        }
    }

    pub fn install_dir(&self) -> Result<InstallDir, Error> {
        Ok(self.install_dir_of(&self.record()?))
    }

    pub fn install_dir_of(&self, record: &Record) -> InstallDir {
        InstallDir::new(&self.data_dir, record.folder(&self.server))
    }

    pub fn work_folder(&self) -> PathBuf {
        self.data_dir.join("work").join(yard_config::storage_name(&self.server))
    }

    /// What [`Self::prepare`] would give, if that takes no work. It reads two small files.
    pub fn ready(&self) -> Option<Install> {
        self.current()
            .filter(|install| self.package.version.as_ref().is_none_or(|pin| *pin == install.version))
    }

    /// The recorded version, if it can run as it is, whatever the pin says.
    pub fn current(&self) -> Option<Install> {
        let record = self.record().ok().filter(|record| !record.unsettled)?;
        let install_dir =
            Some(self.install_dir_of(&record)).filter(|install_dir| !install_dir.has_pending_links())?;
        install_dir.installed(&self.package, &record.current?)
    }

    /// Whether both deploy the same package, and so share one record.
    pub fn is_of(&self, other: &Deployment) -> bool {
        identity(&self.package) == identity(&other.package)
    }

    /// The install to run: the pin, else the recorded version, else the latest, which is then recorded.
    /// The server must not be running, since its files follow it to a changed pin.
    pub async fn prepare(&self, installer: &Installer) -> Result<Install, Error> {
        let (record, install_dir) = self.on_disk(Self::claim_folder).await?;
        if let Some(current) = record.current.as_ref().filter(|_| record.unsettled) {
            // The hub was killed at the end of an update. The install is there, unless it was deleted since.
            installer.install(&install_dir, &self.package, current, Resolve::Today).await?;
            self.on_disk(Self::settle).await?;
        }
        let (install, checked) = match self.package.version.as_ref().or(record.current.as_ref()) {
            Some(version) => {
                (installer.install(&install_dir, &self.package, version, Resolve::Today).await?, None)
            }
            None => (installer.install_latest(&install_dir, &self.package).await?, Some(Timestamp::now())),
        };
        let version = install.version.clone();
        self.on_disk(move |this| {
            install_dir.point_links(&this.work_folder(), &version)?;
            if record.current.as_ref() != Some(&version) {
                if let Some(from) = &record.current {
                    install_dir.make_provisional(&version)?;
                    install_dir.carry(from, &version)?;
                    install_dir.confirm(&version)?;
                }
                this.change(|record| {
                    record.advance(&version);
                    if checked.is_some() {
                        (record.latest, record.checked) = (Some(version), checked);
                    }
                })?;
            }
            Ok::<_, Error>(install_dir.links_are_final()?)
        })
        .await?;
        Ok(install)
    }

    /// Reserves the package's folder. Call it before an install, so that no other package gets the same one.
    pub fn claim_folder(&self) -> Result<(Record, InstallDir), Error> {
        if self.record()?.current.is_none() {
            self.change(|_| ())?;
        }
        let record = self.record()?;
        let install_dir = self.install_dir_of(&record);
        Ok((record, install_dir))
    }

    /// Deletes the current version if it has never completed a handshake. The previous one becomes current again, or
    /// else the folder is freed.
    pub fn abandon(&self) -> Result<(), Error> {
        let (record, install_dir) = (self.record()?, self.install_dir()?);
        if record.came_up {
            return self.change(|record| record.failure = None);
        }
        if let Some(version) = &record.current {
            self.change(|record| {
                record.current = record.previous.take();
                record.came_up = record.current.is_some();
            })?;
            install_dir.forget(version)?;
        }
        // This fails, as intended, unless the folder is empty.
        _ = std::fs::remove_dir(install_dir.path());
        if install_dir.path().exists() { Ok(()) } else { self.versions.forget(&self.server, &self.package) }
    }

    /// Notes that `version` completed a handshake. It writes only the first time.
    pub async fn came_up(&self, version: &str) -> Result<(), Error> {
        let version = Some(version.to_owned());
        self.on_disk(move |this| match this.record()? {
            Record { came_up: false, current, .. } if current == version => {
                this.change(|record| record.came_up |= record.current == version)
            }
            _ => Ok(()),
        })
        .await
    }

    /// Whether [`Self::settle`] would move files, so that no process may run meanwhile.
    pub fn has_late_files(&self) -> Result<bool, Error> {
        let record = self.record()?;
        let Some(previous) = record.previous.as_ref().filter(|_| record.unsettled) else { return Ok(false) };
        Ok(!self.install_dir_of(&record).files(previous)?.is_empty())
    }

    /// Finishes an update once the previous version has stopped: copies what it wrote last, and deletes older
    /// versions.
    pub fn settle(&self) -> Result<(), Error> {
        let record = self.record()?;
        let (Some(current), install_dir) = (&record.current, self.install_dir_of(&record)) else {
            return Ok(());
        };
        if let Some(previous) = record.previous.as_ref().filter(|_| record.unsettled) {
            install_dir.carry_late(previous, current)?;
            install_dir.point_links(&self.work_folder(), current)?;
            install_dir.links_are_final()?;
            self.change(|record| record.unsettled = false)?;
        }
        Ok(install_dir.prune(&[current, record.previous.as_ref().unwrap_or(current)])?)
    }

    pub fn record(&self) -> Result<Record, Error> {
        self.versions.record(&self.server, &self.package)
    }

    pub fn change(&self, change: impl FnOnce(&mut Record)) -> Result<(), Error> {
        self.versions.change(&self.server, &self.package, change)
    }

    /// Runs `work` off the runtime's thread.
    pub async fn on_disk<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let this = self.clone();
        blocking(move || work(&this)).await
    }
}
