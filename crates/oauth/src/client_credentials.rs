//! The client-credentials grant, by which the hub signs in with no user.

use url::Url;

use crate::discovery::discover;
use crate::grant::{Client, Grant};
use crate::http::Http;
use crate::store::Challenges;
use crate::token::{self, AuthMethod, TokenError};
use crate::{Error, Settings};

pub(crate) async fn sign_in(
    server: &Url,
    settings: &Settings,
    challenges: Challenges,
    previous: Option<&Grant>,
) -> Result<Grant, Error> {
    let id = settings.client_id.clone().filter(|_| settings.secrets().next().is_some());
    let id = id.ok_or(Error::NoCredentials)?;
    let http = Http::new(server, settings).await;
    let provider = discover(&http, server, settings, challenges.latest.as_deref()).await;
    let provider = provider.map_err(|error| match error {
        // Discovery has worked before, so this is an outage and not a configuration error.
        Error::Discovery(cause) if previous.is_some() => Error::Refresh(cause),
        error => error,
    })?;
    previous
        .iter()
        .try_for_each(|previous| previous.client.check_same_provider(&provider.metadata, settings))?;

    let mut scopes =
        if settings.scopes.is_empty() { &provider.suggested_scopes } else { &settings.scopes }.clone();
    scopes.extend(challenges.scopes);
    scopes.sort();
    scopes.dedup();
    let scope = scopes.join(" ");
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend((!scope.is_empty()).then_some(("scope", scope.as_str())));
    form.extend(provider.resource.as_deref().map(|resource| ("resource", resource)));
    form.extend(settings.params.iter().map(|(name, value)| (name.as_str(), value.as_str())));

    let (mut client, method) =
        (Client::new(&provider, id, None), AuthMethod::choose(&provider.metadata, None));
    match token::first_request(&http, &mut client, settings, method, &form).await {
        Ok(tokens) => Ok(Grant::new(client, scopes, tokens)),
        Err(TokenError::Transient(cause)) => Err(Error::Refresh(cause)),
        Err(refusal) => Err(Error::ClientRefused(refusal.to_string())),
    }
}
