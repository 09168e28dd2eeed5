//! `keys.json`, and the times of last use. Those are kept apart, so that using a key never rewrites it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_config::Filter;
use yard_os::fs::Document;

use crate::{Error, KeyView, Scope};

#[derive(Default, Serialize, Deserialize)]
pub struct KeysFile {
    pub keys: Vec<StoredKey>,
}

impl Document for KeysFile {
    const FORMAT: u32 = 1;
}

// A misspelt or missing field must not widen a scope, so each one that narrows it is required.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredKey {
    pub name: String,
    pub id: String,
    #[serde(with = "hex")]
    pub sha256: [u8; 32],
    #[serde(deserialize_with = "Option::deserialize")]
    servers: Option<Vec<String>>,
    allow: Vec<String>,
    deny: Vec<String>,
    admin: bool,
    search: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    workspace: Option<PathBuf>,
    created_at: Timestamp,
}

impl StoredKey {
    pub fn new(name: &str, id: String, sha256: [u8; 32], scope: Scope) -> StoredKey {
        StoredKey {
            name: name.into(),
            id,
            sha256,
            servers: scope.servers,
            allow: scope.tools.allow().into(),
            deny: scope.tools.deny().into(),
            admin: scope.admin,
            search: scope.search,
            workspace: scope.workspace,
            created_at: Timestamp::now(),
        }
    }

    pub fn scope(&self) -> Result<Scope, Error> {
        let tools = Filter::new(&self.allow, &self.deny)
            .map_err(|cause| Error::BadScope { name: self.name.clone(), cause })?;
        Ok(Scope {
            servers: self.servers.clone(),
            tools,
            admin: self.admin,
            search: self.search,
            workspace: self.workspace.clone(),
        })
    }

    pub fn view(self, last_used_at: Option<Timestamp>) -> KeyView {
        let StoredKey { name, servers, allow, deny, admin, search, workspace, created_at, .. } = self;
        KeyView { name, servers, allow, deny, admin, search, workspace, created_at, last_used_at }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UseFile {
    /// By the key's id.
    pub last_used_at: BTreeMap<String, Timestamp>,
}

impl Document for UseFile {
    const FORMAT: u32 = 1;
}
