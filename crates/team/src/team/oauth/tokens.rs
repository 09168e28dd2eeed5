//! Access and refresh tokens. Each is a signed reference to a grant, so none is stored, and all end with their grant.

use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::time::Instant;
use yard_auth::{Key, Refusal, key_label};
use yard_store::random_id;

use super::authorization::CODE_SIGNED_AS;
use super::{Audience, ClientCredentials, Grant, OAuthError};
use crate::Team;
use crate::storage::GrantRecord;

const ACCESS: &str = "access token";
const REFRESH: &str = "refresh token";

/// The form that is posted to the token endpoint, or to the one for revocation.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TokenRequest {
    pub client_id: String,
    pub client_secret: Option<String>,
    grant_type: String,
    code: String,
    code_verifier: String,
    redirect_uri: Option<String>,
    refresh_token: String,
    resource: Option<String>,
    token: String,
}

fn invalid_grant(problem: impl ToString) -> OAuthError {
    OAuthError::new("invalid_grant", problem)
}

impl Team {
    /// The key behind an access token, for [`Self::admit`]. `server` is `None` for the merged endpoint.
    pub fn check_token(&self, token: &str, server: Option<&str>) -> Result<Arc<Key>, Refusal> {
        let (id, expires_at) = self.read_token(token, ACCESS).ok_or(Refusal::BadToken)?;
        let grants = self.grants.read();
        let is_valid = expires_at > Timestamp::now().as_millisecond().cast_unsigned();
        let grant = grants.get(&id).filter(|_| is_valid).ok_or(Refusal::BadToken)?;
        if grant.record.audience.covers(server) {
            return Ok(grant.key.clone());
        }
        let key = grant.key.clone();
        drop(grants);
        self.record_denial(&key, Refusal::WrongAudience);
        Err(Refusal::WrongAudience)
    }

    /// The grant's id, with the token's expiry or generation. A token is good only at the address that issued it.
    fn read_token(&self, token: &str, kind: &str) -> Option<(String, u64)> {
        self.signer.verify(token, &(kind, &self.settings.load().provider.as_ref()?.origin))
    }

    fn tokens(&self, grant: &GrantRecord, issuer: &str) -> Value {
        let lifetime = self.timeouts.access_token;
        json!({
            "access_token": self.signer.sign(&(&grant.id, (Timestamp::now() + lifetime).as_millisecond()), &(ACCESS, issuer)),
            "token_type": "Bearer",
            "expires_in": lifetime.as_secs(),
            "refresh_token": self.signer.sign(&(&grant.id, grant.generation), &(REFRESH, issuer)),
        })
    }

    /// The token endpoint. Returns the response's body.
    pub async fn issue_tokens(
        self: &Arc<Self>,
        client: &ClientCredentials,
        request: TokenRequest,
    ) -> Result<Value, OAuthError> {
        let issuer = self.issuer().ok_or_else(|| invalid_grant("this hub has no identity provider"))?;
        let client = self.authenticate_client(client)?;
        let named = request.resource.as_deref().filter(|it| !it.is_empty());
        let audience = named.map(|resource| Audience::of(Some(resource), &issuer)).transpose()?;
        let grant = match request.grant_type.as_str() {
            "authorization_code" => {
                let code = self
                    .signer
                    .verify(&request.code, &CODE_SIGNED_AS)
                    .ok_or_else(|| invalid_grant("the code is unknown"))?;
                self.write(move |team| team.redeem(code, &client, &request, audience)).await?
            }
            "refresh_token" => self.refresh(&request.refresh_token, &client, audience).await?,
            _ => {
                return Err(OAuthError::new(
                    "unsupported_grant_type",
                    "use authorization_code or refresh_token",
                ));
            }
        };
        Ok(self.tokens(&grant, &issuer))
    }

    fn redeem(
        &self,
        (user, id): (String, u64),
        client: &str,
        form: &TokenRequest,
        audience: Option<Audience>,
    ) -> Result<GrantRecord, OAuthError> {
        let expired = || invalid_grant("the code has expired or was used. Sign in again");
        let (member, grant_id) =
            (self.member(&user).map_err(|_| expired())?, format!("{:016x}", random_id()));
        let (request, earlier) = {
            let codes = &mut member.state.lock().codes;
            let code = codes
                .iter_mut()
                .find(|code| code.id == id && code.expires_at > Instant::now())
                .ok_or_else(expired)?;
            let request = code.request.clone();
            if request.client != client
                || form.redirect_uri.as_ref().is_some_and(|uri| *uri != request.redirect_uri)
            {
                return Err(invalid_grant("the code is for another client or redirect URI"));
            }
            if BASE64.encode(Sha256::digest(&form.code_verifier)) != request.challenge {
                return Err(invalid_grant("the code verifier does not match its challenge"));
            }
            check_audience(audience, &request.audience)?;
            (request, code.grant.replace(grant_id.clone()))
        };
        if let Some(earlier) = earlier {
            self.delete_grants(|grant| grant.id == earlier)?;
            self.record(
                &user,
                &key_label(Some(&user), &request.client_name),
                "end client",
                Some("its code was used twice"),
            );
            return Err(expired());
        }
        let record = GrantRecord {
            id: grant_id,
            user_id: member.user.id.to_string(),
            destination: request.destination(),
            client: request.client,
            client_name: request.client_name,
            audience: request.audience,
            generation: 0,
            created_at: Timestamp::now(),
            refreshed_at: Timestamp::now(),
        };
        self.add_grant(record.clone(), &member)?;
        Ok(record)
    }

    async fn refresh(
        self: &Arc<Self>,
        token: &str,
        client: &str,
        audience: Option<Audience>,
    ) -> Result<GrantRecord, OAuthError> {
        let (id, generation) =
            self.read_token(token, REFRESH).ok_or_else(|| invalid_grant(Refusal::BadToken))?;
        let grant = self.live_grant(&id).and_then(|it| {
            (it.record.client == client)
                .then_some(it)
                .ok_or_else(|| invalid_grant("the token is another client's"))
        })?;
        check_audience(audience, &grant.record.audience)?;
        self.admit(grant.key).await.map_err(|refusal| match refusal {
            Refusal::Unconfirmed(_) => OAuthError::new("temporarily_unavailable", refusal),
            _ => invalid_grant(refusal),
        })?;
        self.write(move |team| team.rotate(&id, generation)).await
    }

    fn live_grant(&self, id: &str) -> Result<Grant, OAuthError> {
        let found = self.grants.read().get(id).filter(|grant| !grant.record.has_lapsed()).cloned();
        found.ok_or_else(|| invalid_grant(Refusal::BadToken))
    }

    fn rotate(&self, id: &str, generation: u64) -> Result<GrantRecord, OAuthError> {
        let Grant { mut record, key } = self.live_grant(id)?;
        let since_rotation = Timestamp::now().duration_since(record.refreshed_at).unsigned_abs();
        // Several sessions of one client share their tokens, and all find them expired at once.
        if generation + 1 == record.generation && since_rotation < self.timeouts.refresh_grace {
            return Ok(record);
        }
        if generation != record.generation {
            self.delete_grants(|grant| grant.id == id)?;
            let user = key.user_name.as_deref().unwrap_or_default();
            self.record(
                user,
                &key_label(Some(user), &key.name),
                "end client",
                Some("an old refresh token was used, so one may be stolen"),
            );
            return Err(invalid_grant("this refresh token was used before. Sign in again"));
        }
        (record.generation, record.refreshed_at) = (generation + 1, Timestamp::now());
        self.storage.save_grant(&record)?;
        self.grants.write().insert(id.into(), Grant { record: record.clone(), key });
        Ok(record)
    }

    /// Revocation (RFC 7009), for which an unknown token is no error.
    pub async fn revoke_token(
        self: &Arc<Self>,
        client: &ClientCredentials,
        request: &TokenRequest,
    ) -> Result<(), OAuthError> {
        let client = self.authenticate_client(client)?;
        let id = [ACCESS, REFRESH].iter().find_map(|kind| self.read_token(&request.token, kind));
        let Some(Grant { record, key }) =
            id.and_then(|(id, _)| self.live_grant(&id).ok()).filter(|it| it.record.client == client)
        else {
            return Ok(());
        };
        self.write(move |team| team.delete_grants(|grant| grant.id == record.id)).await?;
        let user = key.user_name.as_deref().unwrap_or_default();
        self.record(user, &key_label(Some(user), &key.name), "sign out", None);
        Ok(())
    }
}

fn check_audience(asked: Option<Audience>, agreed: &Audience) -> Result<(), OAuthError> {
    match asked.is_none_or(|asked| asked == *agreed || *agreed == Audience::Hub) {
        true => Ok(()),
        false => Err(OAuthError::new("invalid_target", "the user agreed to another resource")),
    }
}
