//! `versions.json`: which version each server runs, what is known about the others, and which folder has them.
//!
//! A record belongs to an entry and its package. Its folder never moves, since an install knows its own path.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_os::fs::Document;

use crate::name::identity;
use crate::{Error, Nightly, Package, PassedOver, Registry, blocking, is_newer};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    package: String,
    /// The folder under `packages/`. `None` means the server's own name.
    folder: Option<String>,
    former_names: Vec<String>,
    pub current: Option<String>,
    pub previous: Option<String>,
    /// The current version has completed a handshake at least once.
    pub came_up: bool,
    /// The previous version may have written files that the current one has yet to receive.
    pub unsettled: bool,
    pub latest: Option<String>,
    pub passed_over: Option<PassedOver>,
    pub checked: Option<Timestamp>,
    /// Versions that failed or were rolled back. Only a person applies them again.
    pub rejected: BTreeSet<String>,
    /// Why the last update or rollback failed.
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub version: String,
    pub message: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    servers: BTreeMap<String, Record>,
    /// By server, the records of the packages that it had before. The newest is last.
    #[serde(default)]
    earlier: BTreeMap<String, Vec<Record>>,
    nightly: Option<Nightly>,
}

impl Document for Stored {
    const FORMAT: u32 = 1;
}

#[derive(Clone, Debug)]
pub struct Versions {
    path: PathBuf,
}

impl Versions {
    pub fn new(data_dir: &Path) -> Self {
        Self { path: data_dir.join("versions.json") }
    }

    /// Empty for a server that is new, or that has never had this package.
    pub fn record(&self, server: &str, package: &Package) -> Result<Record, Error> {
        Ok(self.records()?.of(server, package))
    }

    /// Every server's, from one reading of the file.
    pub fn records(&self) -> Result<Records, Error> {
        Ok(Records(self.load()?))
    }

    pub fn change(
        &self,
        server: &str,
        package: &Package,
        change: impl FnOnce(&mut Record),
    ) -> Result<(), Error> {
        Ok(yard_os::fs::update(&self.path, |stored: &mut Stored| change(stored.record(server, package)))?)
    }

    /// Moves the records of `old` to `new`. Any that `new` already had are kept as earlier packages.
    pub fn rename(&self, old: &str, new: &str) -> Result<(), Error> {
        if self.load()?.all_of(old).next().is_none() {
            return Ok(());
        }
        Ok(yard_os::fs::update(&self.path, |stored: &mut Stored| {
            let [own, mut taken] = [new, old].map(|server| stored.take_all(server));
            taken.iter_mut().for_each(|record| record.former_names.push(old.into()));
            stored.put_all(new, [own, taken].concat());
        })?)
    }

    /// Frees the folder of a package that has no install.
    pub(crate) fn forget(&self, server: &str, package: &Package) -> Result<(), Error> {
        Ok(yard_os::fs::update(&self.path, |stored: &mut Stored| {
            let mut records = stored.take_all(server);
            records
                .iter()
                .rposition(|record| record.package == identity(package))
                .map(|at| records.remove(at));
            stored.put_all(server, records);
        })?)
    }

    pub fn nightly(&self) -> Result<Option<Nightly>, Error> {
        Ok(self.load()?.nightly)
    }

    pub async fn set_nightly(&self, nightly: Option<Nightly>) -> Result<(), Error> {
        let path = self.path.clone();
        Ok(blocking(move || yard_os::fs::update(&path, |stored: &mut Stored| stored.nightly = nightly))
            .await?)
    }

    fn load(&self) -> Result<Stored, Error> {
        Ok(yard_os::fs::load(&self.path)?.unwrap_or_default())
    }
}

impl Stored {
    /// The newest last.
    fn all_of(&self, server: &str) -> impl DoubleEndedIterator<Item = &Record> {
        self.earlier.get(server).into_iter().flatten().chain(self.servers.get(server))
    }

    fn all(&self) -> impl Iterator<Item = (&str, &Record)> {
        let earlier =
            self.earlier.iter().flat_map(|(server, all)| all.iter().map(move |record| (server, record)));
        self.servers.iter().chain(earlier).map(|(server, record)| (server.as_str(), record))
    }

    fn take_all(&mut self, server: &str) -> Vec<Record> {
        let mut records = self.earlier.remove(server).unwrap_or_default();
        records.extend(self.servers.remove(server));
        records.iter_mut().for_each(|record| record.folder = Some(record.folder(server).into()));
        records
    }

    fn put_all(&mut self, server: &str, mut records: Vec<Record>) {
        self.servers.extend(records.pop().map(|newest| (server.into(), newest)));
        self.earlier.extend((!records.is_empty()).then(|| (server.into(), records)));
    }

    fn find(&self, server: &str, package: &Package) -> Record {
        let package = identity(package);
        self.all_of(server).rfind(|record| record.package == package).cloned().unwrap_or_else(|| {
            // Some file systems ignore case.
            let is_free =
                |name: &String| !self.all().any(|(server, it)| it.folder(server).eq_ignore_ascii_case(name));
            let mut names =
                [server.to_owned()].into_iter().chain((2..).map(|number| format!("{server}.{number}")));
            Record { package, folder: names.find(is_free), ..Record::default() }
        })
    }

    fn record(&mut self, server: &str, package: &Package) -> &mut Record {
        if self.servers.get(server).is_none_or(|newest| newest.package != identity(package)) {
            let (new, mut records) = (self.find(server, package), self.take_all(server));
            let known =
                records.iter().rposition(|record| record.package == new.package).map(|at| records.remove(at));
            records.push(known.unwrap_or(new));
            self.put_all(server, records);
        }
        self.servers.get_mut(server).expect("it was just put there")
    }
}

pub struct Records(Stored);

impl Records {
    pub fn of(&self, server: &str, package: &Package) -> Record {
        self.0.find(server, package)
    }

    /// The records of every package that the server has had.
    pub fn all_of(&self, server: &str) -> impl Iterator<Item = &Record> {
        self.0.all_of(server)
    }

    /// Every record, with its server's name.
    pub fn all(&self) -> impl Iterator<Item = (&str, &Record)> {
        self.0.all()
    }

    /// The current name of `server`, which may have been renamed since.
    pub fn present_name<'a>(&'a self, server: &'a str, package: &Package) -> &'a str {
        let was_it = |record: &Record| {
            record.package == identity(package) && record.former_names.iter().any(|it| it == server)
        };
        let renamed = self.all().find(|(_, record)| was_it(record)).map(|(name, _)| name);
        renamed.filter(|_| self.of(server, package).current.is_none()).unwrap_or(server)
    }
}

impl Record {
    /// The package with its registry, such as `npm:NAME`.
    pub fn package(&self) -> &str {
        &self.package
    }

    pub fn folder<'a>(&'a self, server: &'a str) -> &'a str {
        self.folder.as_deref().unwrap_or(server)
    }

    /// Whether the nightly run may go to `version`.
    pub fn takes_unasked(&self, registry: Registry, version: &str) -> bool {
        !self.rejected.contains(version)
            && self.current.as_ref().is_some_and(|current| is_newer(registry, version, current))
    }

    /// The latest version, if it is newer than the current one.
    pub fn newer(&self, registry: Registry) -> Option<&str> {
        let (latest, current) = self.latest.as_deref().zip(self.current.as_deref())?;
        is_newer(registry, latest, current).then_some(latest)
    }

    /// The release that the last check passed over, unless the server has reached it anyway.
    pub fn withheld(&self, registry: Registry) -> Option<&PassedOver> {
        let is_ahead =
            |it: &&PassedOver| self.current.as_ref().is_none_or(|now| is_newer(registry, &it.version, now));
        self.passed_over.as_ref().filter(is_ahead)
    }

    /// Makes `version` the current one, and the one it replaces the previous.
    pub fn advance(&mut self, version: &str) {
        if self.current.as_deref() != Some(version) {
            self.previous = self.current.replace(version.into());
            (self.came_up, self.unsettled, self.failure) = (false, false, None);
            self.rejected.remove(version);
        }
    }
}
