//! The keys of HTTP clients.

use askama::Template;
use axum::http::{HeaderMap, header};
use axum::{Extension, Form};
use yard_clients::Client;
use yard_config::{Filter, split_globs};
use yard_hub::{Hub, KeyReach};
use yard_keys::{KeyView, Scope};

use super::Frame;
use crate::ACTOR;
use crate::guard::Signed;
use crate::reply::{Answer, Fields, Refusal, done, html};
use crate::words::Moment;

/// Where `serve` listens unless told otherwise. The port of a hub on demand does not last.
const SERVE_ORIGIN: &str = "http://127.0.0.1:3000";

#[derive(Template)]
#[template(path = "keys.html")]
struct KeysPage {
    frame: Frame,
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

pub async fn show(Extension(owner): Signed) -> Answer {
    let hub = owner.hub();
    Ok(html(&KeysPage {
        frame: Frame::live("Keys", "/keys", &owner),
        keys: hub.keyring().list()?,
        servers: hub.file().servers.keys().cloned().collect(),
        is_on_demand: hub.is_on_demand(),
    }))
}

pub async fn create(Extension(owner): Signed, headers: HeaderMap, Form(fields): Form<Fields>) -> Answer {
    let servers = (fields.get("reach") == "some").then(|| fields.all("server").map(String::from).collect());
    if servers.as_ref().is_some_and(Vec::is_empty) {
        return Err(Refusal::invalid("No server is ticked. Tick at least one, or choose all servers"));
    }
    let globs = |name| split_globs(fields.get(name));
    let scope = Scope {
        servers,
        tools: Filter::new(&globs("allow"), &globs("deny"))?,
        admin: fields.filled("admin").is_some(),
        search: fields.filled("search").is_some(),
        workspace: None,
    };
    let reach = KeyReach::of(&scope, &owner.hub().file(), owner.hub().config_path(), owner.hub().data_dir());
    let name = fields.get("name").trim();
    let token = owner.hub().keyring().create(name, scope)?;
    owner.journal().record_action(ACTOR, &format!("create key {name}"), None, None);
    let of_browser = headers.get(header::ORIGIN).and_then(|origin| origin.to_str().ok());
    let url = format!("{}/mcp", origin(owner.hub(), of_browser));
    let snippets = Client::ALL.map(|client| (client, client.http_snippet(&url, Some(&token))));
    Ok(html(&NewKey { name, token, reach, snippets }))
}

pub async fn revoke(Extension(owner): Signed, Form(fields): Form<Fields>) -> Answer {
    let name = fields.get("name");
    owner.hub().keyring().revoke(name)?;
    owner.journal().record_action(ACTOR, &format!("revoke key {name}"), None, None);
    Ok(done())
}

/// Unless the server file says otherwise, a client reaches the hub as this browser does.
fn origin(hub: &Hub, of_browser: Option<&str>) -> String {
    match &hub.file().http.public_url {
        Some(public) => public.as_str().trim_end_matches('/').into(),
        None if hub.is_on_demand() => SERVE_ORIGIN.into(),
        None => of_browser.or(hub.url()).unwrap_or_default().into(),
    }
}
