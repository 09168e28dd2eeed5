//! Opening and ending a browser's session.

use std::sync::Arc;
use std::time::Instant;

use askama::Template;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Form};
use serde::Deserialize;
use yard_auth::{Key, Refusal, key_label};

use super::{Auth, CSRF_HEADER, Proof, cookies};
use crate::access::BrowserSession;
use crate::reply::{Fields, UiError, UiResult, done, html, redirect};
use crate::text::DisplayText;
use crate::{ACTOR, Ui};

/// The page after a sign-in, or for a browser that is not signed in.
#[derive(Default, Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    title: &'a str,
    problem: Option<String>,
    csrf_token: Option<&'a str>,
    /// Where the browser goes once it has signed in.
    next: &'a str,
    /// The hub's public origin, where it has an identity provider.
    issuer: Option<String>,
    takes_keys: bool,
}

/// For a page that needs a sign-in.
pub(super) fn ask(ui: &Ui, wanted: &Uri, refusal: Option<Refusal>) -> Response {
    let next = wanted.path_and_query().map_or("/", |it| it.as_str());
    refuse(ui, "Sign in to mcpyard", refusal.map(|it| it.to_string()), next)
}

pub(super) fn refuse(ui: &Ui, title: &str, problem: Option<String>, next: &str) -> Response {
    let team = ui.hub.team();
    let page = SignInPage {
        title,
        problem,
        next,
        issuer: team.issuer(),
        takes_keys: team.has_users_with_keys_alone(),
        csrf_token: None,
    };
    (StatusCode::UNAUTHORIZED, html(&page)).into_response()
}

/// Responds with a page, which takes the CSRF token. After a link from another site, a redirect would not carry a
/// `SameSite=Strict` cookie either.
pub(super) fn welcome(ui: &Ui, headers: &HeaderMap, session: &BrowserSession<Proof>, next: &str) -> Response {
    let page = SignInPage {
        title: "Signed in",
        csrf_token: Some(&session.csrf_token),
        next,
        ..SignInPage::default()
    };
    ([(header::SET_COOKIE, replace_cookie(ui, headers, session))], html(&page)).into_response()
}

fn replace_cookie(ui: &Ui, headers: &HeaderMap, session: &BrowserSession<Proof>) -> String {
    end_sessions(ui, headers);
    // A user is sent here by clients and by servers' sign-in pages. No request that carries it changes anything.
    let same_site =
        if matches!(session.rights, Proof::Owner(_)) { "SameSite=Strict" } else { "SameSite=Lax" };
    cookies::set(&ui.hub, headers, &cookies::session_name(&ui.hub), &session.cookie, same_site)
}

/// One of the hub's own pages, so that no link can send a person elsewhere by way of a sign-in.
pub(super) fn own_page(next: &str) -> &str {
    let is_plain = next.len() <= 1000 && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

#[derive(Deserialize)]
pub struct Link {
    #[serde(default)]
    token: String,
}

pub async fn with_link(State(ui): State<Arc<Ui>>, Query(link): Query<Link>, headers: HeaderMap) -> Response {
    let Some(session) = ui.access.lock().redeem(&link.token, Instant::now()) else {
        return refuse(&ui, "This link is used up or has expired", None, "/");
    };
    ui.hub.journal().record_action(ACTOR, "sign in", None, None);
    welcome(&ui, &headers, &session, "/")
}

/// A program that previews a link asks with HEAD, which must not use it up.
pub async fn probe_link() -> Response {
    done()
}

/// For a user who has no account at an identity provider.
pub async fn with_key(State(ui): State<Arc<Ui>>, headers: HeaderMap, Form(fields): Form<Fields>) -> UiResult {
    let (team, refused) =
        (ui.hub.team(), |cause: &dyn ToString| UiError::new(StatusCode::UNAUTHORIZED, cause.to_string()));
    let key = ui
        .hub
        .check_key(fields.get("key").trim().trim_start_matches("Bearer "))
        .map_err(|it| refused(&it))?;
    let admitted: Arc<Key> = team.admit(key.clone()).await.map_err(|it| refused(&it))?;
    let user = match &admitted.user {
        None => return Err(refused(&"This key is no user's, so it has no page")),
        Some(user) if team.has_identity(user) => {
            return Err(refused(&"Sign in at the identity provider instead"));
        }
        Some(_) if key.policy.read_only => {
            return Err(refused(&"This key is read-only. Use another of yours"));
        }
        Some(user) => &*user.name,
    };
    ui.hub.journal().record_action_of(Some(user), &key_label(Some(user), &key.name), "sign in", None, None);
    let session = ui.access.lock().open(user, Proof::Key(key), Instant::now());
    let extra = [
        (header::SET_COOKIE.as_str(), replace_cookie(&ui, &headers, &session)),
        (CSRF_HEADER, session.csrf_token),
    ];
    Ok((extra, redirect(own_page(fields.get("next")))).into_response())
}

/// It needs no CSRF token, so that a browser without storage can sign out. Another origin is refused before this.
pub async fn sign_out(State(ui): State<Arc<Ui>>, headers: HeaderMap) -> Response {
    end_sessions(&ui, &headers);
    let cookie = cookies::clear(&ui.hub, &headers, &cookies::session_name(&ui.hub));
    ([(header::SET_COOKIE, cookie)], redirect("/")).into_response()
}

/// After a link from another site, [`with_link`] does not see the cookie that it replaces. The script then names that
/// sign-in by its CSRF token.
pub async fn sign_out_earlier(Extension(user): Auth, Form(fields): Form<Fields>) -> Response {
    user.ui.access.lock().end_by_csrf_token(fields.get("token"));
    done()
}

fn end_sessions(ui: &Ui, headers: &HeaderMap) {
    let name = cookies::session_name(&ui.hub);
    cookies::values(headers, &name).for_each(|cookie| ui.access.lock().end(cookie, Instant::now()));
}
