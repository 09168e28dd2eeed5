//! Edits of the server file and the keys. They block, and need no running hub, so the CLI can make them too.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Time;
use yard_api::Error;
use yard_auth::{KeyView, Keyring, NewKey, Variables};
use yard_clients::{add_server, refuse_placeholders, remove_server, remove_unused_secrets};
use yard_config::edit::{Draft, EditLock, set_variables};
use yard_config::{Entry, ServerFile, load_editable_dotenv};

use crate::disabled::forget_entry;
use crate::trust::Trust;

pub struct Editor {
    config: PathBuf,
    data_dir: PathBuf,
    /// A running hub's own, so that a change of keys holds at once.
    keyring: Option<Arc<Keyring>>,
    /// The servers whose entries were written, for the hub to apply.
    pub(crate) changed: Vec<String>,
}

impl Editor {
    pub fn new(config: &Path, data_dir: &Path) -> Editor {
        Editor { config: config.into(), data_dir: data_dir.into(), keyring: None, changed: Vec::new() }
    }

    pub(crate) fn with_keyring(self, keyring: Arc<Keyring>) -> Editor {
        Editor { keyring: Some(keyring), ..self }
    }

    /// The server file as it is on disk. It is an error if the file cannot be edited.
    pub fn file(&self) -> Result<ServerFile, Error> {
        Ok(self.open()?.parsed().clone())
    }

    fn open(&self) -> Result<Draft, Error> {
        let draft = Draft::open(&self.config)
            .map_err(|error| Error(format!("The server file has a fault to fix first. {error}")))?;
        match draft.read_only() {
            Some(reason) => Err(Error(format!("The server file cannot be changed, because {reason}"))),
            None => Ok(draft),
        }
    }

    /// Returns the variables of the secrets that went to `.env`. Values in `secrets` go there whatever they look like.
    pub fn add(&mut self, name: &str, entry: Entry, secrets: &[String]) -> Result<Vec<String>, Error> {
        let variables = add_server(&self.config, name, entry, secrets).map_err(Error::new)?;
        self.changed.push(name.into());
        Ok(variables)
    }

    /// Adds none of the servers if one is invalid.
    pub fn add_all(&mut self, servers: Vec<(String, Entry)>) -> Result<(), Error> {
        let mut dry_run = self.open()?;
        servers.iter().try_for_each(|(_, entry)| refuse_placeholders(entry)).map_err(Error::new)?;
        servers.iter().try_for_each(|(name, entry)| dry_run.add(name, entry)).map_err(Error::new)?;
        servers.into_iter().try_for_each(|(name, entry)| self.add(&name, entry, &[]).map(drop))
    }

    /// `change` gets the entry and `.env`, and returns the new entry and the variables to set.
    pub fn replace<E: From<Error>>(
        &mut self,
        name: &str,
        change: impl FnOnce(Option<&Entry>, &Variables) -> Result<(Entry, Variables), E>,
    ) -> Result<(), E> {
        let _lock = EditLock::for_server_file(&self.config);
        let (mut draft, dotenv) = (self.open()?, load_editable_dotenv(&self.config).map_err(Error::new)?);
        let old = draft.parsed().servers.get(name).cloned();
        let (entry, secrets) = change(old.as_ref(), &dotenv)?;
        draft.replace(name, &entry).map_err(Error::new)?;
        set_variables(&self.config, &secrets).map_err(Error::new)?;
        draft.save().map_err(Error::new)?;
        self.changed.push(name.into());
        if let Some(old) = old {
            remove_unused_secrets(&self.config, &draft, name, &old, &self.variables_of_projects()?)
                .map_err(Error::new)?;
        }
        Ok(())
    }

    /// Returns the variables of the secrets that were removed from `.env`.
    pub fn remove(&mut self, name: &str) -> Result<Vec<String>, Error> {
        let variables =
            remove_server(&self.config, name, &self.variables_of_projects()?).map_err(Error::new)?;
        self.changed.push(name.into());
        self.forget(name).map(|()| variables)
    }

    /// An entry that was copied to a project file still reads its secrets from `.env`.
    fn variables_of_projects(&self) -> Result<Vec<String>, Error> {
        let mut projects = ServerFile::default();
        Trust::load(&self.data_dir)?.merge_into(&mut projects);
        Ok(projects.servers.values().flat_map(Entry::variables).map(String::from).collect())
    }

    /// Forgets an entry that has left the file, so that the hub does not take a later one for its rename.
    pub fn forget(&self, name: &str) -> Result<(), Error> {
        _ = yard_os::fs::remove_document(&yard_supervisor::definitions_path(&self.data_dir, name));
        forget_entry(&self.data_dir, name)
    }

    pub fn set_nightly(&self, time: Time) -> Result<(), Error> {
        let _lock = EditLock::for_server_file(&self.config);
        let mut draft = Draft::open(&self.config).map_err(Error::new)?;
        draft.set_nightly(time).and_then(|()| draft.save()).map_err(Error::new)
    }

    fn keyring(&self) -> Arc<Keyring> {
        self.keyring.clone().unwrap_or_else(|| Arc::new(Keyring::open(&self.data_dir)))
    }

    pub fn keys(&self) -> Result<Vec<KeyView>, Error> {
        self.keyring().list().map_err(Error::new)
    }

    /// Returns the token.
    pub fn create_key(&self, key: NewKey) -> Result<String, Error> {
        self.keyring().create(key).map_err(Error::new)
    }

    /// Returns whose key it was.
    pub fn revoke_key(&self, name: &str, user: Option<&str>) -> Result<Option<String>, Error> {
        self.keyring().revoke(name, user).map_err(Error::new)
    }
}
