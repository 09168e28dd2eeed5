//! What a user's roles add up to.

use std::num::NonZeroU32;
use std::sync::Arc;

use yard_auth::{Policy, Refusal};

use crate::Settings;
use crate::storage::UserRecord;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights {
    pub roles: Vec<String>,
    /// `None` on a hub with no roles, where a key's own limits are all.
    pub(crate) policies: Option<Vec<Arc<Policy>>>,
    pub admin: bool,
    pub edit: bool,
    pub calls_per_minute: Option<NonZeroU32>,
}

impl Rights {
    pub(crate) fn of(user: &UserRecord, settings: &Settings) -> Result<Rights, Refusal> {
        let (name, identity) = (&user.name, user.identity.as_ref());
        if user.is_blocked {
            return Err(Refusal::Blocked(name.clone()));
        }
        let issuer = settings.provider.as_ref().map(|provider| &provider.settings.oidc.issuer);
        if identity.is_some_and(|it| it.confirmed_at.is_none() || Some(&it.issuer) != issuer) {
            return Err(Refusal::SignedOut(name.clone()));
        }
        if identity.is_none() && settings.roles.is_empty() {
            return Ok(Rights::default());
        }
        let (email, groups) = identity.map_or((None, &[][..]), |it| (it.email.as_deref(), &it.groups));
        let own: Vec<_> = settings.roles.iter().filter(|it| it.role.includes(name, email, groups)).collect();
        if own.is_empty() {
            return Err(Refusal::NoRole(name.clone()));
        }
        // An administrator's role often names no limit, and that is meant.
        let limits: Option<Vec<_>> = own.iter().map(|it| it.role.calls_per_minute).collect();
        Ok(Rights {
            roles: own.iter().map(|it| it.name.clone()).collect(),
            policies: Some(own.iter().map(|it| it.policy.clone()).collect()),
            admin: own.iter().any(|it| it.role.admin),
            edit: own.iter().any(|it| it.role.edit),
            calls_per_minute: limits.and_then(|limits| limits.into_iter().max()),
        })
    }
}
