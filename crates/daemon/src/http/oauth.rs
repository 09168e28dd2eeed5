//! The OAuth endpoints that programs call. Those that a browser opens are among the web UI's pages.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, to_bytes};
use axum::extract::rejection::FormRejection;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use serde_json::{Value, json};
use yard_admin::Hub;
use yard_gateway::Endpoint;
use yard_team::{Audience, ClientCredentials, OAuthError, Team, TokenRequest};

use super::access::text;

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
/// There is only one: a user's roles say what a token reaches.
const SCOPE: &str = "mcp";
const MAX_BODY_BYTES: usize = 16 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
struct Issuer(String);

pub fn router(team: &Arc<Team>) -> Router {
    Router::new()
        .route(RESOURCE_METADATA, get(resource_metadata))
        .route(&format!("{RESOURCE_METADATA}/{{*path}}"), get(resource_metadata))
        .route("/.well-known/oauth-authorization-server", get(server_metadata))
        .route("/oauth/register", post(register))
        .route("/oauth/token", post(token))
        .route("/oauth/revoke", post(revoke))
        .route_layer(from_fn_with_state(team.clone(), require_provider))
        .with_state(team.clone())
}

/// The `WWW-Authenticate` that leads a client to sign in, on a hub that has an identity provider.
pub fn challenge(hub: &Hub, endpoint: &Endpoint, has_token: bool) -> Option<HeaderValue> {
    let path = match endpoint {
        Endpoint::Single(name) if yard_config::check_server_name(name).is_ok() => format!("/mcp/{name}"),
        _ => "/mcp".into(),
    };
    let (issuer, error) = (hub.team().issuer()?, if has_token { ", error=\"invalid_token\"" } else { "" });
    format!("Bearer resource_metadata=\"{issuer}{RESOURCE_METADATA}{path}\", scope=\"{SCOPE}\"{error}")
        .try_into()
        .ok()
}

/// It also bounds the body, which anyone may send.
async fn require_provider(State(team): State<Arc<Team>>, request: Request, next: Next) -> Response {
    let Some(issuer) = team.issuer() else {
        return (StatusCode::NOT_FOUND, "This hub has no identity provider. Give the client a key.\n")
            .into_response();
    };
    let (mut head, body) = request.into_parts();
    let Ok(Ok(body)) = tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await else {
        return refuse(OAuthError::new("invalid_request", "the body is over 16 KiB, or came too slowly"));
    };
    head.extensions.insert(Issuer(issuer));
    ([(header::CACHE_CONTROL, "no-store")], next.run(Request::from_parts(head, body.into())).await)
        .into_response()
}

/// It answers for any server's name, and so does not tell which exist.
async fn resource_metadata(
    Extension(Issuer(issuer)): Extension<Issuer>,
    uri: Uri,
) -> Result<Json<Value>, StatusCode> {
    let path = uri.path().trim_start_matches(RESOURCE_METADATA).trim_end_matches('/');
    Audience::at_path(path).ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(json!({
        "resource": format!("{issuer}{path}"),
        "resource_name": "mcpyard",
        "authorization_servers": [issuer],
        "bearer_methods_supported": ["header"],
        "scopes_supported": [SCOPE],
    })))
}

async fn server_metadata(Extension(Issuer(issuer)): Extension<Issuer>) -> Json<Value> {
    let methods = ["none", "client_secret_basic", "client_secret_post"];
    Json(json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/oauth/authorize"),
        "token_endpoint": format!("{issuer}/oauth/token"),
        "registration_endpoint": format!("{issuer}/oauth/register"),
        "revocation_endpoint": format!("{issuer}/oauth/revoke"),
        "scopes_supported": [SCOPE],
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": methods,
        "revocation_endpoint_auth_methods_supported": methods,
        "client_id_metadata_document_supported": true,
        "authorization_response_iss_parameter_supported": true,
    }))
}

async fn register(State(team): State<Arc<Team>>, body: Bytes) -> Response {
    team.register_client(&body)
        .map_or_else(refuse, |client| (StatusCode::CREATED, Json(client)).into_response())
}

type TokenForm = Result<Form<TokenRequest>, FormRejection>;

async fn token(State(team): State<Arc<Team>>, headers: HeaderMap, form: TokenForm) -> Response {
    let issued = async {
        let (client, request) = read(&headers, form)?;
        team.issue_tokens(&client, request).await
    };
    issued.await.map_or_else(refuse, |tokens| Json(tokens).into_response())
}

async fn revoke(State(team): State<Arc<Team>>, headers: HeaderMap, form: TokenForm) -> Response {
    let revoked = async {
        let (client, request) = read(&headers, form)?;
        team.revoke_token(&client, &request).await
    };
    revoked.await.map_or_else(refuse, |()| StatusCode::OK.into_response())
}

fn read(headers: &HeaderMap, form: TokenForm) -> Result<(ClientCredentials, TokenRequest), OAuthError> {
    let Form(request) = form.map_err(|_| {
        OAuthError::new("invalid_request", "expected a URL-encoded form, with each field once")
    })?;
    let in_form =
        || ClientCredentials { id: request.client_id.clone(), secret: request.client_secret.clone() };
    Ok((basic_credentials(headers).unwrap_or_else(in_form), request))
}

fn basic_credentials(headers: &HeaderMap) -> Option<ClientCredentials> {
    let (_, encoded) = text(headers, header::AUTHORIZATION)?
        .split_once(' ')
        .filter(|(it, _)| it.eq_ignore_ascii_case("basic"))?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let decode = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
    pair.rsplit_once(':')
        .map(|(id, secret)| ClientCredentials { id: decode(id), secret: Some(decode(secret)) })
}

fn refuse(error: OAuthError) -> Response {
    match error.error {
        "invalid_client" => {
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Basic realm=\"mcpyard\"")], Json(error))
                .into_response()
        }
        "temporarily_unavailable" => (StatusCode::SERVICE_UNAVAILABLE, Json(error)).into_response(),
        _ => (StatusCode::BAD_REQUEST, Json(error)).into_response(),
    }
}
