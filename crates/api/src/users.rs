//! A team's users and their clients. No view has a secret's value.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UserView {
    pub name: String,
    pub roles: Vec<String>,
    /// Why they have no access.
    pub refusal: Option<String>,
    pub is_blocked: bool,
    /// Whether they sign in at the identity provider.
    pub has_identity: bool,
    pub groups: Vec<String>,
    pub confirmed_at: Option<Timestamp>,
    /// The names of their secrets.
    pub secrets: Vec<String>,
    /// How many clients they have let in.
    pub clients: usize,
    pub created_at: Timestamp,
}

impl UserView {
    /// Their roles, or in a few words why they have none.
    pub fn access(&self) -> String {
        match &self.refusal {
            _ if self.is_blocked => "blocked".into(),
            Some(_) if self.has_identity && self.confirmed_at.is_none() => {
                "signed out by the provider".into()
            }
            Some(_) => "no role".into(),
            None if self.roles.is_empty() => "what their keys allow".into(),
            None => self.roles.join(", "),
        }
    }
}

/// A client that a user has let in.
#[derive(Clone, Debug)]
pub struct ClientView {
    pub id: String,
    /// What it calls itself.
    pub name: String,
    /// Where its sign-in was sent.
    pub destination: String,
    /// The one server that it has, if it does not have all.
    pub server: Option<String>,
    pub created_at: Timestamp,
    pub refreshed_at: Timestamp,
}

/// A secret on its way to the hub. It is never printed.
#[derive(Clone, Serialize, Deserialize)]
pub struct SecretValue(pub String);

impl std::fmt::Debug for SecretValue {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("[secret]")
    }
}
