//! The keys of HTTP clients.

use askama::Template;
use axum::http::{HeaderMap, header};
use axum::{Extension, Form};
use jiff::Timestamp;
use yard_admin::KeyReach;
use yard_api::words::LocalTime;
use yard_auth::{KeyView, NewKey, Policy};
use yard_clients::Client;
use yard_config::{Filter, split_globs};

use crate::auth::{Auth, SignedIn};
use crate::layout::Layout;
use crate::live::live_layout;
use crate::reply::{Fields, UiError, UiResult, done, html};

/// Where `serve` listens unless told otherwise. A hub on demand has a temporary port, which no snippet should name.
const DEFAULT_PORT: u16 = 3000;

#[derive(Template)]
#[template(path = "keys.html")]
struct KeysPage {
    layout: Layout,
    keys: Vec<KeyView>,
    servers: Vec<String>,
    is_on_demand: bool,
}

#[derive(Template)]
#[template(path = "new_key.html")]
struct CreatedKey<'a> {
    name: &'a str,
    /// With the name, it identifies the key.
    created_at: Timestamp,
    token: String,
    reach: KeyReach,
    snippets: [(Client, String); Client::ALL.len()],
}

pub async fn show(Extension(user): Auth) -> UiResult {
    let (hub, layout) = (user.hub(), live_layout("Keys", "/keys", &user));
    let keys = user.admin.keys().await?;
    Ok(html(&KeysPage {
        layout,
        keys,
        servers: hub.file().servers.keys().cloned().collect(),
        is_on_demand: hub.is_on_demand(),
    }))
}

pub async fn create(Extension(user): Auth, headers: HeaderMap, Form(fields): Form<Fields>) -> UiResult {
    let servers = (fields.get("reach") == "some").then(|| fields.all("server").map(String::from).collect());
    if servers.as_ref().is_some_and(Vec::is_empty) {
        return Err(UiError::invalid("No server is ticked. Tick at least one, or choose all servers"));
    }
    let globs = |name| split_globs(fields.get(name));
    let scope = Policy {
        servers,
        tools: Filter::new(&globs("allow"), &globs("deny"))?,
        admin: fields.filled("admin").is_some(),
        search: fields.filled("search").is_some(),
        ..Policy::default()
    };
    create_with(&user, &headers, &fields, scope).await
}

/// `fields` give its name, its user, its expiry and whether it is read-only.
pub(super) async fn create_with(
    user: &SignedIn,
    headers: &HeaderMap,
    fields: &Fields,
    scope: Policy,
) -> UiResult {
    let name = fields.get("name").trim();
    let holder = user.viewer.user.clone().or(fields.filled("user").map(str::to_lowercase));
    let key = NewKey {
        name: name.into(),
        policy: Policy { read_only: fields.filled("read-only").is_some(), ..scope },
        user: holder.clone(),
        expires_at: fields.filled("expires").map(NewKey::expiry_after).transpose()?,
    };
    let (token, reach) = user.admin.create_key(key).await?;
    let of_browser = headers.get(header::ORIGIN).and_then(|origin| origin.to_str().ok());
    let url = format!("{}/mcp", origin(user, of_browser));
    let snippets = Client::ALL.map(|client| (client, client.http_snippet(&url, Some(&token))));
    let all = user.admin.keys().await.unwrap_or_default();
    let created_at = all.iter().find(|key| key.name == name && key.user == holder).map(|key| key.created_at);
    Ok(html(&CreatedKey { name, created_at: created_at.unwrap_or_default(), token, reach, snippets }))
}

pub async fn revoke(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    user.admin.revoke_key(fields.get("name"), fields.filled("user")).await?;
    Ok(done())
}

/// The origin for clients' snippets: `publicUrl` if it is set, else the one that this browser uses.
pub fn origin(user: &SignedIn, of_browser: Option<&str>) -> String {
    let port = user.admin.variable("MCPYARD_PORT").and_then(|port| port.parse().ok());
    let (hub, port) = (user.hub(), port.filter(|&port| port != 0).unwrap_or(DEFAULT_PORT));
    match &hub.file().http.public_url {
        Some(public) => public.as_str().trim_end_matches('/').into(),
        None if hub.is_on_demand() => format!("http://127.0.0.1:{port}"),
        None => of_browser.or(hub.url()).unwrap_or_default().into(),
    }
}
