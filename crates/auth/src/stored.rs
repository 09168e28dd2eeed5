//! `keys.json`, and the times of last use. Those are kept apart, so that using a key never rewrites it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_config::Filter;
use yard_os::fs::Document;

use crate::{Error, KeyView, Policy};

#[derive(Default, Serialize, Deserialize)]
pub struct KeysFile {
    pub keys: Vec<StoredKey>,
}

impl Document for KeysFile {
    const FORMAT: u32 = 1;
}

// A misspelt or missing field must not widen a policy, so each one that narrows it is required.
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
    pub fn new(name: &str, id: String, sha256: [u8; 32], policy: Policy) -> StoredKey {
        StoredKey {
            name: name.into(),
            id,
            sha256,
            servers: policy.servers,
            allow: policy.tools.allow().into(),
            deny: policy.tools.deny().into(),
            admin: policy.admin,
            search: policy.search,
            workspace: policy.workspace,
            created_at: Timestamp::now(),
        }
    }

    pub fn policy(&self) -> Result<Policy, Error> {
        let tools = Filter::new(&self.allow, &self.deny)
            .map_err(|cause| Error::BadScope { name: self.name.clone(), cause })?;
        Ok(Policy {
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
