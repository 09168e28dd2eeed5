//! What is stored of a user and of a client's grant.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Audience;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UserRecord {
    pub id: String,
    /// In lower case. It never changes, since keys and the activity record have it.
    pub name: String,
    /// `None` for a user who has only keys.
    pub identity: Option<Identity>,
    pub is_blocked: bool,
    pub created_at: Timestamp,
}

/// What the identity provider last said of a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Identity {
    pub issuer: String,
    pub subject: String,
    /// Only a verified one, in lower case.
    pub email: Option<String>,
    pub groups: Vec<String>,
    /// `None` once the provider has refused them.
    pub confirmed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GrantRecord {
    pub id: String,
    pub user_id: String,
    /// A fingerprint of the client's id.
    pub client: String,
    pub client_name: String,
    /// Where its code was sent.
    pub destination: String,
    pub audience: Audience,
    /// How often its refresh token has been rotated.
    pub generation: u64,
    pub created_at: Timestamp,
    pub refreshed_at: Timestamp,
}
