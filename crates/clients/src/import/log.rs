//! `imports.json`: what was imported, and what it replaced. Each change is recorded before it is made, so an
//! interrupted import can still be undone.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use yard_config::edit::{Draft, EditLock, set_variables};
use yard_config::{Entry, Package, Source, Template, WORKSPACE_FOLDER, load_editable_dotenv};

use super::{ClientEntry, PackageData, Server};
use crate::document::{Hunk, launch_of};
use crate::one_password::{add_references, references};
use crate::translate::RunSpec;
use crate::{ClientFile, ConnectCommand, EntryLocation, Error, JsonObject, Launcher, remove_server};

pub struct ImportLog {
    path: PathBuf,
    server_file: PathBuf,
    document: LogFile,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
struct LogFile {
    servers: BTreeMap<String, AddedServer>,
    rewrites: Vec<Rewrite>,
}

impl yard_os::fs::Document for LogFile {
    const FORMAT: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct AddedServer {
    /// The entry's text as the import wrote it, to detect later edits.
    text: Option<String>,
    secrets: BTreeMap<String, String>,
    stored: Option<PackageData>,
    /// Once an import has set `projects`, later imports leave an empty list alone, since the user removed it.
    #[serde(default)]
    has_set_projects: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Rewrite {
    pub place: EntryLocation,
    pub server: String,
    original: JsonObject,
    written: JsonObject,
    hunk: Hunk,
    pub(super) run: Option<RunSpec>,
}

impl Rewrite {
    /// What the original entry had `npx` or `uvx` run.
    pub fn package(&self) -> Option<Package> {
        self.run.as_ref().and_then(|run| Package::from_spec(run.registry, &run.spec).ok())
    }

    /// Makes an editor pass its open folder to `connect`. It may start `connect` elsewhere, and the session would
    /// then lack the project's servers.
    fn forward_workspace_folder(&mut self) -> Result<(), Error> {
        let Some(folder) = self.place.client.dialect().forward(WORKSPACE_FOLDER) else { return Ok(()) };
        let mut file = ClientFile::open(self.place.client, &self.place.file)?;
        let Some(mut launch) =
            file.entry(&self.place).map(launch_of).filter(|it| it.get("args") == self.written.get("args"))
        else {
            return Ok(());
        };
        for entry in [&mut launch, &mut self.written] {
            entry.entry("env").or_insert(Value::Null)[WORKSPACE_FOLDER] = folder.as_str().into();
        }
        file.set_launch(&self.place, &launch)?;
        file.save()
    }
}

#[derive(Debug, PartialEq)]
pub enum RestoreOutcome {
    Restored,
    /// The entry was since removed, or pointed elsewhere.
    Skipped,
}

impl ImportLog {
    pub fn open(data_dir: &Path, server_file: &Path) -> Result<Self, Error> {
        let path = data_dir.join("imports.json");
        let lock = yard_os::fs::lock(&path.with_extension("lock"))?;
        let document = yard_os::fs::load(&path).map_err(Error::new)?.unwrap_or_default();
        Ok(Self { path, server_file: server_file.into(), document, _lock: lock })
    }

    /// The rewritten entries, newest first, which is the order in which to restore them.
    pub fn rewrites(&self) -> Vec<Rewrite> {
        self.document.rewrites.iter().rev().cloned().collect()
    }

    /// The servers that an import added and that no entry runs.
    pub fn unused_servers(&self) -> Vec<String> {
        self.document.servers.keys().filter(|name| !self.is_in_use(name)).cloned().collect()
    }

    /// Writes the new ones among `servers` to the server file, and their secrets to `.env`.
    pub fn add_servers(&mut self, servers: &[Server]) -> Result<(), Error> {
        let _lock = EditLock::for_server_file(&self.server_file);
        let (mut draft, mut secrets) = (self.draft()?, BTreeMap::new());
        for Server { name, entry, secrets: own, stored, .. } in servers.iter().filter(|it| it.is_new) {
            draft.add(name, entry)?;
            secrets.extend(own.clone());
            let added = AddedServer {
                text: draft.entry_text(name),
                secrets: own.clone(),
                stored: stored.clone(),
                has_set_projects: true,
            };
            self.document.servers.insert(name.clone(), added);
        }
        let secrets = add_references(&mut draft, secrets)?;
        self.save()?;
        set_variables(&self.server_file, &secrets)?;
        Ok(draft.save()?)
    }

    /// Sets the `projects` of a server from an earlier import.
    pub fn set_projects(&mut self, name: &str, projects: &[Template]) -> Result<(), Error> {
        let _lock = EditLock::for_server_file(&self.server_file);
        let mut draft = self.draft()?;
        let (Some(entry), text) = (draft.parsed().servers.get(name), draft.entry_text(name)) else {
            return Ok(());
        };
        draft.replace(name, &Entry { projects: projects.to_vec(), ..entry.clone() })?;
        for rewrite in
            self.document.rewrites.iter_mut().filter(|it| it.server == name && !projects.is_empty())
        {
            rewrite.forward_workspace_folder()?;
        }
        draft.save()?;
        if let Some(added) = self.document.servers.get_mut(name) {
            added.has_set_projects = true;
            if added.text == text {
                added.text = draft.entry_text(name);
            }
        }
        self.save()
    }

    /// Lets a package that this import added run its install scripts, as it could under its runner.
    pub fn allow_scripts(&mut self, server: &mut Server) -> Result<(), Error> {
        let _lock = EditLock::for_server_file(&self.server_file);
        let mut draft = self.draft()?;
        if let (Source::Package(package), Some(added)) =
            (&mut server.entry.source, self.document.servers.get_mut(&server.name))
        {
            package.allow_scripts = true;
            draft.replace(&server.name, &server.entry)?;
            added.text = draft.entry_text(&server.name);
        }
        self.save()?;
        Ok(draft.save()?)
    }

    /// Points a client's entry at the hub's `server`.
    pub fn rewrite(&mut self, server: &str, user: &ClientEntry, launcher: &Launcher) -> Result<(), Error> {
        let ClientEntry { place, launch, variables, run, .. } = user;
        let mut file = ClientFile::open(place.client, &place.file)?;
        if file.entry(place).map(launch_of).as_ref() != Some(launch) {
            return Err(Error::new("it was changed meanwhile. Import again"));
        }
        let written = launcher.entry(place.client, &["--server".into(), server.into()], variables);
        let hunk = file.rewrite(place, &written)?;
        self.document.rewrites.retain(|earlier| earlier.place != *place);
        let (place, server, original, run) = (place.clone(), server.into(), launch.clone(), run.clone());
        self.document.rewrites.push(Rewrite { place, server, original, written, hunk, run });
        self.save()?;
        file.save()
    }

    /// Restores the entry's original launch keys. Other changes made since then are kept.
    pub fn restore(&mut self, rewrite: &Rewrite) -> Result<RestoreOutcome, Error> {
        let Rewrite { place, server, original, written, hunk, .. } = rewrite;
        let mut file = ClientFile::open(place.client, &place.file)?;
        let program = ConnectCommand::of(written, "").map(|it| it.program);
        let program = program.as_deref().or(written["command"].as_str()).unwrap_or_default();
        let runs_it = |it: &&JsonObject| {
            ConnectCommand::of(it, program).is_some_and(|it| it.option("--server") == Some(server))
        };
        let outcome = match file.entry(place).filter(runs_it) {
            Some(current) => {
                let launch = with_later_variables(original, written, current);
                file.restore(place, &launch, hunk)?;
                file.save()?;
                RestoreOutcome::Restored
            }
            None => RestoreOutcome::Skipped,
        };
        self.document.rewrites.retain(|other| other.place != *place);
        self.save()?;
        Ok(outcome)
    }

    /// Removes an imported server from the server file, with its secrets. Returns false if it is kept because the
    /// entry or a secret was edited since.
    pub fn remove_imported_server(&mut self, name: &str) -> Result<bool, Error> {
        let _lock = EditLock::for_server_file(&self.server_file);
        let (draft, dotenv) = (self.draft()?, self.dotenv()?);
        let Some(AddedServer { text, secrets, .. }) = self.document.servers.remove(name) else {
            return Ok(false);
        };
        let is_gone = draft.entry_text(name).is_none();
        let is_as_added =
            draft.entry_text(name) == text && secrets.iter().all(|(name, it)| dotenv.get(name) == Some(it));
        if is_as_added {
            remove_server(&self.server_file, name, &[])?;
        }
        self.save()?;
        Ok(is_as_added || is_gone)
    }

    pub(super) fn draft(&self) -> Result<Draft, Error> {
        Ok(Draft::open(&self.server_file)?)
    }

    /// The values in `.env`, and the 1Password references under `secrets`.
    pub(super) fn dotenv(&self) -> Result<BTreeMap<String, String>, Error> {
        Ok(references(self.draft()?.parsed()).chain(load_editable_dotenv(&self.server_file)?).collect())
    }

    pub fn locations_of(&self, server: &str) -> impl Iterator<Item = &EntryLocation> {
        self.document.rewrites.iter().filter(move |it| it.server == server).map(|it| &it.place)
    }

    pub(super) fn has_added(&self, server: &str) -> bool {
        self.document.servers.contains_key(server)
    }

    pub(super) fn has_set_projects(&self, server: &str) -> bool {
        self.document.servers.get(server).is_some_and(|added| added.has_set_projects)
    }

    pub(super) fn is_in_use(&self, server: &str) -> bool {
        self.locations_of(server).next().is_some()
    }

    /// Whether an imported server can take an entry with this data: it has the same data, or no entry uses it yet.
    pub(super) fn can_take(&self, server: &str, stored: &Option<PackageData>) -> bool {
        self.document
            .servers
            .get(server)
            .is_some_and(|added| added.stored == *stored || !self.is_in_use(server))
    }

    fn save(&self) -> Result<(), Error> {
        yard_os::fs::save(&self.path, &self.document).map_err(Error::new)
    }
}

/// `original`, with the variables that the user has since added to the entry.
fn with_later_variables(original: &JsonObject, written: &JsonObject, current: &JsonObject) -> JsonObject {
    let mut launch = original.clone();
    // Earlier releases left these in the entry, and so did not record them.
    for (key, value) in launch_of(current) {
        if key == "transport" || (key.starts_with("oauth") && key != "oauth") {
            launch.entry(key).or_insert(value);
        }
    }
    for key in ["env", "environment"].into_iter().filter(|_| original.contains_key("command")) {
        for (name, value) in current.get(key).and_then(Value::as_object).into_iter().flatten() {
            if written.get(key).and_then(|env| env.get(name)) != Some(value) {
                launch.entry(key).or_insert(Value::Null)[name] = value.clone();
            }
        }
    }
    launch
}
