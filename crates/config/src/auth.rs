//! The `auth` section: how a team's people sign in, and what each may use.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use indexmap::IndexMap;

use crate::{Filter, Template};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Auth {
    pub oidc: Option<Oidc>,
    pub roles: IndexMap<String, Role>,
    /// Users may have local servers even where no sandbox keeps their files apart.
    pub accept_shared_files: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Oidc {
    /// As written, since a provider's tokens must name it letter for letter.
    pub issuer: String,
    pub client_id: Template,
    pub client_secret: Option<Template>,
    /// If it is empty, the provider's metadata decides.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub params: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Role {
    pub groups: Vec<String>,
    /// In lower case. `*@example.com` stands for a whole domain.
    pub emails: Vec<String>,
    /// In lower case.
    pub users: Vec<String>,
    pub servers: Option<Vec<String>>,
    pub tools: Filter,
    pub admin: bool,
    pub edit: bool,
    pub calls_per_minute: Option<NonZeroU32>,
}

impl Oidc {
    pub const DEFAULT_GROUPS_CLAIM: &str = "groups";
}

impl Role {
    /// `email` is one that the provider has verified, in lower case.
    pub fn includes(&self, user: &str, email: Option<&str>, groups: &[String]) -> bool {
        let is_email = |listed: &String| match listed.strip_prefix("*@") {
            Some(domain) => email.and_then(|it| it.rsplit_once('@')).is_some_and(|(_, own)| own == domain),
            None => email == Some(listed),
        };
        self.users.iter().any(|listed| listed == user)
            || self.emails.iter().any(is_email)
            || self.groups.iter().any(|listed| groups.contains(listed))
    }
}
