//! The client-credentials grant, by which the hub signs in with no user.

use crate::discovery::discover;
use crate::grant::{Client, Grant};
use crate::http::Http;
use crate::store::Demands;
use crate::token::{self, AuthMethod, Failure};
use crate::{Account, Error};

pub(crate) async fn sign_in(
    account: &Account,
    demands: Demands,
    previous: Option<&Grant>,
) -> Result<Grant, Error> {
    let settings = &account.settings;
    let id = settings.client_id.clone().filter(|_| settings.secrets().next().is_some());
    let id = id.ok_or(Error::NoCredentials)?;
    let http = Http::new(&account.url, settings).await;
    let provider = discover(&http, &account.url, settings, demands.challenge.as_deref()).await;
    let provider = provider.map_err(|error| match error {
        // It has worked before, so this is an outage and no fault of the entry's.
        Error::Discovery(cause) if previous.is_some() => Error::Refresh(cause),
        error => error,
    })?;
    previous.iter().try_for_each(|previous| previous.client.check_unmoved(&provider.metadata, settings))?;

    let mut scopes =
        if settings.scopes.is_empty() { &provider.suggested_scopes } else { &settings.scopes }.clone();
    scopes.extend(demands.scopes);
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
        Err(Failure::Passing(cause)) => Err(Error::Refresh(cause)),
        Err(refusal) => Err(Error::ClientRefused(refusal.to_string())),
    }
}
