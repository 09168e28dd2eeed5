//! Signing in at the identity provider, and asking it again for as long as a person uses the hub.

mod client;
mod confirmation;
mod exchanges;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use yard_api::Error;
use yard_auth::{Credentials, Key};
use yard_config::check_user_name;

use crate::storage::{Identity, UserRecord};
use crate::team::users::Member;
use crate::{Rights, Team};
pub use client::PendingSignIn;
use client::{Claims, Failure};
pub(crate) use client::{Provider, ProviderSettings};

/// Its name among a user's credentials. `${user.NAME}` cannot name it.
const REFRESH_TOKEN: &str = "provider:refresh-token";
const ACTOR: &str = "identity provider";

impl Team {
    fn require_provider(&self) -> Result<Arc<Provider>, Error> {
        self.provider().ok_or_else(|| Error::new("this hub has no identity provider. Use a key"))
    }

    /// Reads the provider's metadata anew, and returns its issuer.
    pub async fn check_provider(&self) -> Result<String, Error> {
        let provider = self.require_provider()?;
        let ProviderSettings { oidc, client_id, client_secret, .. } = &provider.settings;
        let secret = oidc.client_secret.as_ref().zip(client_secret.as_ref());
        if let Some((empty, _)) =
            secret.into_iter().chain([(&oidc.client_id, client_id)]).find(|it| it.1.is_empty())
        {
            let names = Vec::from_iter(empty.variables()).join(", ");
            return Err(Error(format!("`auth.oidc` needs {names}, which is not set for the hub or in .env")));
        }
        provider.metadata(Duration::ZERO).await.map_err(|failure| self.explain(failure))?;
        Ok(oidc.issuer.clone())
    }

    /// Returns the provider's page to open.
    pub async fn begin_sign_in(&self) -> Result<(String, PendingSignIn), Error> {
        self.require_provider()?.begin().await.map_err(|failure| self.explain(failure))
    }

    /// Returns the key for the browser to hold. `issuer` is the `iss` that came back with the code, if any did.
    pub async fn finish_sign_in(
        self: &Arc<Self>,
        code: &str,
        issuer: Option<&str>,
        pending: &PendingSignIn,
    ) -> Result<Arc<Key>, Error> {
        let provider = self.require_provider()?;
        if issuer.is_some_and(|issuer| issuer != provider.settings.oidc.issuer) {
            return Err(Error::new("the answer is from another identity provider. Sign in again"));
        }
        provider.exchanges.take_turn(&pending.state).await?;
        let (claims, refresh_token) = provider.finish(code, pending).await.map_err(|it| self.explain(it))?;
        if refresh_token.is_none() {
            tracing::warn!(
                "the identity provider gave no refresh token, so a sign-in lasts only 15 minutes. See docs/teams.md"
            );
        }
        self.write(move |team| {
            let member = team.member_for(identity(&provider, &claims), &claims)?;
            if let Some(token) = &refresh_token {
                member.credentials.set(REFRESH_TOKEN, Some(token)).map_err(Error)?;
            }
            Ok(member.state.lock().browser_key.clone())
        })
        .await
    }

    fn explain(&self, failure: Failure) -> Error {
        let message = self.journal.mask(&match failure {
            Failure::Refused(cause) => {
                format!("the identity provider refused the sign-in: {cause}. Sign in again")
            }
            Failure::Unavailable(cause) => format!("the identity provider cannot be used: {cause}"),
        });
        tracing::warn!("{message}");
        Error(message)
    }

    /// Finds or makes the user. Someone who has never had a role is not stored, since anyone may have an account there.
    fn member_for(&self, identity: Identity, claims: &Claims) -> Result<Arc<Member>, Error> {
        let is_same =
            |known: &Identity| (&known.issuer, &known.subject) == (&identity.issuer, &identity.subject);
        let known = self
            .all_members()
            .into_iter()
            .find(|it| it.state.lock().record.identity.as_ref().is_some_and(is_same));
        // The operator may have made keys or secrets for an address before its first sign-in.
        let awaited =
            || self.member(identity.email.as_ref()?).ok().filter(|it| it.record().identity.is_none());
        let known = known.or_else(awaited);
        let mut record = known.as_ref().map_or_else(|| self.new_record(&identity, claims), |it| it.record());
        record.identity = Some(identity);
        if let Some(member) = &known {
            self.change_record(member, ACTOR, |stored| stored.identity.clone_from(&record.identity))?;
        }
        let (name, rights) = (record.name.clone(), Rights::of(&record, &self.settings.load()));
        let refusal = rights.err().map(|refusal| refusal.to_string());
        let groups = record.identity.iter().flat_map(|it| &it.groups).map(String::as_str);
        let groups = Vec::from_iter(groups).join(", ");
        let cause =
            refusal.as_ref().map(|refusal| format!("{refusal}. Their groups at the provider: [{groups}]"));
        self.record(&name, &name, "sign in", cause.as_deref());
        match (refusal, known) {
            (Some(refusal), _) => Err(Error(refusal)),
            (None, Some(member)) => Ok(member),
            (None, None) => self.add_member(record),
        }
    }

    /// Only a verified address is a name by itself. People choose their other names, and could take someone else's.
    fn new_record(&self, identity: &Identity, claims: &Claims) -> UserRecord {
        let is_free = |name: &String| self.member(name).is_err();
        let verified =
            identity.email.as_deref().and_then(|email| check_user_name(email).ok()).filter(is_free);
        let chosen =
            ["preferred_username", "email"].iter().filter_map(|claim| claims.all.get(*claim)?.as_str());
        let chosen = chosen.filter(|name| name.len() < 80).find_map(|name| check_user_name(name).ok());
        let mut record = UserRecord::new(String::new());
        let numbered = |digits| format!("{}#{}", chosen.as_deref().unwrap_or("user"), &record.id[..digits]);
        record.name = verified.or(Some(numbered(6)).filter(is_free)).unwrap_or_else(|| numbered(16));
        record
    }
}

fn identity(provider: &Provider, claims: &Claims) -> Identity {
    let (oidc, all) = (&provider.settings.oidc, &claims.all);
    let email = all
        .get("email")
        .and_then(Value::as_str)
        .filter(|_| all.get("email_verified") == Some(&Value::Bool(true)));
    let groups = match all.get(&oidc.groups_claim) {
        Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).map(String::from).collect(),
        Some(Value::String(group)) => vec![group.clone()],
        _ => Vec::new(),
    };
    Identity {
        issuer: oidc.issuer.clone(),
        subject: claims.subject.clone(),
        // Folding other scripts could turn another address into a colleague's.
        email: email.map(str::to_ascii_lowercase).filter(|email| *email == email.to_lowercase()),
        groups,
        confirmed_at: Some(Timestamp::now()),
    }
}
