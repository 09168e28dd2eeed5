//! `keys.json`, and the times of last use. Those are kept apart, so that using a key never rewrites it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_config::Filter;
use yard_os::fs::Document;

use crate::{Error, Key, KeyView, NewKey, Policy};

#[derive(Default, Serialize, Deserialize)]
pub struct KeysFile {
    pub keys: Vec<StoredKey>,
}

impl Document for KeysFile {
    const FORMAT: u32 = 2;
    const OLDEST_FORMAT: u32 = 1;

    /// A release that knows only format 1 would pass over these limits, and serve such a key as the operator's.
    fn format(&self) -> u32 {
        let needs_newer = |key: &StoredKey| key.user.is_some() || key.expires_at.is_some() || key.read_only;
        if self.keys.iter().any(needs_newer) { Self::FORMAT } else { Self::OLDEST_FORMAT }
    }
}

// A misspelt or missing field must not widen a policy, so each one that every release has written is required.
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    read_only: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
    created_at: Timestamp,
}

impl StoredKey {
    pub fn new(NewKey { name, policy, user, expires_at }: NewKey, id: String, sha256: [u8; 32]) -> StoredKey {
        StoredKey {
            name,
            id,
            sha256,
            servers: policy.servers,
            allow: policy.tools.allow().into(),
            deny: policy.tools.deny().into(),
            admin: policy.admin,
            search: policy.search,
            workspace: policy.workspace,
            read_only: policy.read_only,
            user,
            expires_at,
            created_at: Timestamp::now(),
        }
    }

    pub fn key(&self) -> Result<Key, Error> {
        let tools = Filter::new(&self.allow, &self.deny)
            .map_err(|cause| Error::BadScope { name: self.name.clone(), cause })?;
        let policy = Policy {
            servers: self.servers.clone(),
            tools,
            read_only: self.read_only,
            admin: self.admin,
            search: self.search,
            workspace: self.workspace.clone(),
            roles: None,
        };
        Ok(Key::new(&self.name, &self.id, policy).of_user(self.user.as_deref()).expiring(self.expires_at))
    }

    pub fn view(self, last_used_at: Option<Timestamp>) -> KeyView {
        KeyView {
            name: self.name,
            user: self.user,
            servers: self.servers,
            allow: self.allow,
            deny: self.deny,
            read_only: self.read_only,
            admin: self.admin,
            search: self.search,
            workspace: self.workspace,
            created_at: self.created_at,
            expires_at: self.expires_at,
            last_used_at,
        }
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
