//! Where a sign-in is kept: in a file of the hub's, or among one user's credentials. Access to either blocks.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Error;
use crate::grant::Grant;

/// One user's encrypted credentials.
pub trait Vault: Send + Sync {
    /// Distinct among users.
    fn id(&self) -> &str;
    fn read(&self, name: &str) -> Option<String>;
    /// As another replica may just have left it.
    fn read_stored(&self, name: &str) -> Result<Option<String>, String>;
    /// `None` deletes it.
    fn write(&self, name: &str, value: Option<&str>) -> Result<(), String>;
}

#[derive(Clone)]
pub(crate) enum Place {
    File(PathBuf),
    Vault(Arc<dyn Vault>, String),
}

/// How the names of one server's sign-ins begin in a vault. No secret's name has a colon.
pub fn sign_in_prefix(server: &str) -> String {
    format!("sign-in:{server}:")
}

impl Place {
    pub fn key(&self) -> PathBuf {
        match self {
            Place::File(path) => path.clone(),
            Place::Vault(vault, name) => [vault.id(), name].iter().collect(),
        }
    }

    pub fn load(&self) -> Result<Option<Grant>, Error> {
        match self {
            Place::File(path) => Ok(yard_os::fs::load(path)?),
            Place::Vault(vault, name) => {
                Ok(vault.read(name).and_then(|text| serde_json::from_str(&text).ok()))
            }
        }
    }

    /// The same on every replica.
    pub fn lock_name(&self) -> String {
        match self {
            Place::File(path) => format!("sign-in {}", path.file_name().unwrap_or_default().display()),
            Place::Vault(vault, name) => format!("{} {name}", vault.id()),
        }
    }

    pub fn load_stored(&self) -> Result<Option<Grant>, Error> {
        let Place::Vault(vault, name) = self else { return self.load() };
        Ok(vault.read_stored(name).map_err(Error::Vault)?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    pub fn save(&self, grant: &Grant) -> Result<(), Error> {
        match self {
            Place::File(path) => Ok(yard_os::fs::save(path, grant)?),
            Place::Vault(vault, name) => vault
                .write(name, Some(&serde_json::to_string(grant).expect("plain data")))
                .map_err(Error::Vault),
        }
    }

    /// Returns whether there was a sign-in.
    pub fn delete(&self) -> Result<bool, Error> {
        match self {
            Place::File(path) => Ok(yard_os::fs::remove_document(path).map_err(yard_os::fs::Error::from)?),
            Place::Vault(vault, name) => {
                let was_there = vault.read(name).is_some();
                vault.write(name, None).map(|()| was_there).map_err(Error::Vault)
            }
        }
    }
}
