//! Trading a refresh token for new tokens.

use crate::Settings;
use crate::grant::{Grant, Tokens};
use crate::http::Http;
use crate::token::{self, TokenError};

/// Refusals that another choice of parameters may avoid.
const PARAMETER_ERRORS: [&str; 4] =
    ["invalid_target", "invalid_resource", "invalid_scope", "invalid_request"];

/// Providers disagree on whether a refresh must or must not name the resource and the scopes.
pub(crate) async fn refresh(
    http: &Http,
    grant: &Grant,
    settings: &Settings,
    token: &str,
) -> Result<Tokens, TokenError> {
    let scopes = grant.scopes.join(" ");
    let scope = (!scopes.is_empty()).then_some(("scope", scopes.as_str()));
    let resource = grant.client.resource.as_deref().map(|resource| ("resource", resource));
    // Without the scopes, Entra may give a token for something else, and no error.
    let is_entra = grant.client.token_endpoint.ends_with("/oauth2/v2.0/token");
    let [usual, other] = if is_entra { [scope, None] } else { [None, scope] };
    let mut tried = Vec::new();
    let mut first_failure = None;
    for choice in [[resource, usual], [resource, other], [None, usual], [None, other]] {
        if tried.contains(&choice) {
            continue;
        }
        tried.push(choice);
        let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", token)];
        form.extend(choice.into_iter().flatten());
        match token::request(http, &grant.client, settings, &form).await {
            Ok(tokens) => return Ok(Tokens { refresh: tokens.refresh.or(Some(token.into())), ..tokens }),
            Err(failure) if failure.has_code(&PARAMETER_ERRORS) => _ = first_failure.get_or_insert(failure),
            Err(failure) => return Err(failure),
        }
    }
    Err(first_failure.expect("the first choice is always tried"))
}
