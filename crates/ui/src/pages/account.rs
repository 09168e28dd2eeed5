//! A user's own page: their servers, credentials, keys, clients and activity.

use askama::Template;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::{Extension, Form};
use yard_admin::OwnServer;
use yard_api::words::{LocalTime, Quantity};
use yard_api::{Activity, ClientView, EventKind};
use yard_auth::{KeyView, Policy};

use super::activity::Labelled;
use super::keys;
use crate::auth::{Auth, SignedIn};
use crate::layout::Layout;
use crate::live::live_layout;
use crate::reply::{Fields, UiError, UiResult, done, html, notice};
use crate::text::DisplayText;

const ACTIVITY_ROWS: usize = 50;

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage {
    layout: Layout,
    name: String,
    roles: Vec<String>,
    url: String,
    servers: Vec<OwnServer>,
    keys: Vec<KeyView>,
    clients: Vec<ClientView>,
    activity: Activity,
}

#[derive(Template)]
#[template(path = "account_server.html")]
struct ServerPage {
    layout: Layout,
    name: String,
    server: OwnServer,
}

pub async fn show(Extension(user): Auth, Query(query): Query<Fields>) -> UiResult {
    let (layout, admin, own) = (live_layout("Your page", "/me", &user), &user.admin, user.admin.user()?);
    Ok(html(&AccountPage {
        layout,
        name: own.name.to_string(),
        roles: user.hub().team().rights(own).unwrap_or_default().roles,
        url: keys::origin(&user, None) + "/mcp",
        servers: admin.own_servers().await?,
        keys: admin.own_keys().await?,
        clients: admin.own_clients()?,
        activity: admin.own_activity(query.get("before").parse().ok(), ACTIVITY_ROWS).await?,
    }))
}

/// Where the link in a refused call leads. That link names the user whose call it was.
pub async fn show_server(
    Extension(user): Auth,
    Path(name): Path<String>,
    Query(query): Query<Fields>,
) -> UiResult {
    let own = user.admin.user().ok().filter(|own| query.filled("user").is_none_or(|id| *id == *own.id));
    let own = own.ok_or_else(|| {
        user.forbid("This link is for another person. If it is yours, sign out and sign in as yourself")
    })?;
    let server = user.admin.own_servers().await?.into_iter().find(|server| server.name == name);
    let server = server.ok_or_else(|| UiError::missing(format!("You have no server named {name:.100}")))?;
    Ok(html(&ServerPage { layout: live_layout(&name, "/me", &user), name: own.name.to_string(), server }))
}

pub async fn set_secret(
    Extension(user): Auth,
    Path(server): Path<String>,
    Form(fields): Form<Fields>,
) -> UiResult {
    let value = fields.filled("remove").is_none().then(|| fields.get("value").replace("\r\n", "\n"));
    user.admin.set_own_secret(&server, fields.get("name"), value.as_deref()).await?;
    Ok(notice(if value.is_some() { "Saved. Your clients use it from their next call." } else { "Removed." }))
}

/// Otherwise a narrow key could make a wider one, or one that outlasts it.
fn require_identity(user: &SignedIn) -> Result<(), UiError> {
    match user.viewer.has_identity {
        true => Ok(()),
        false => Err(user.forbid("A key cannot make or revoke keys. Ask whoever runs the hub")),
    }
}

pub async fn create_key(Extension(user): Auth, headers: HeaderMap, Form(fields): Form<Fields>) -> UiResult {
    require_identity(&user)?;
    keys::create_with(&user, &headers, &fields, Policy::default()).await
}

pub async fn revoke_key(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    require_identity(&user)?;
    user.admin.revoke_key(fields.get("name"), Some(&user.admin.user()?.name)).await?;
    Ok(done())
}

pub async fn disconnect(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    user.admin.disconnect(fields.get("id")).await?;
    Ok(done())
}
