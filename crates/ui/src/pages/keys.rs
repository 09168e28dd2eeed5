//! The keys of HTTP clients.

use askama::Template;
use axum::http::{HeaderMap, header};
use axum::{Extension, Form};
use yard_admin::{Hub, KeyReach};
use yard_api::words::LocalTime;
use yard_auth::{KeyView, Policy};
use yard_clients::Client;
use yard_config::{Filter, split_globs};

use crate::auth::Auth;
use crate::layout::Layout;
use crate::live::live_layout;
use crate::reply::{Fields, UiError, UiResult, done, html};

/// Where `serve` listens unless told otherwise. A hub on demand has a temporary port, which no snippet should name.
const SERVE_ORIGIN: &str = "http://127.0.0.1:3000";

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
struct NewKey<'a> {
    name: &'a str,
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
        workspace: None,
    };
    let name = fields.get("name").trim();
    let (token, reach) = user.admin.create_key(name, scope).await?;
    let of_browser = headers.get(header::ORIGIN).and_then(|origin| origin.to_str().ok());
    let url = format!("{}/mcp", origin(user.hub(), of_browser));
    let snippets = Client::ALL.map(|client| (client, client.http_snippet(&url, Some(&token))));
    Ok(html(&NewKey { name, token, reach, snippets }))
}

pub async fn revoke(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    user.admin.revoke_key(fields.get("name")).await?;
    Ok(done())
}

/// The origin for clients' snippets: `publicUrl` if it is set, else the one that this browser uses.
fn origin(hub: &Hub, of_browser: Option<&str>) -> String {
    match &hub.file().http.public_url {
        Some(public) => public.as_str().trim_end_matches('/').into(),
        None if hub.is_on_demand() => SERVE_ORIGIN.into(),
        None => of_browser.or(hub.url()).unwrap_or_default().into(),
    }
}
