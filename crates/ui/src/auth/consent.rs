//! The page on which a person lets an MCP client in. It comes before the identity provider, which knows only the hub,
//! and would wave any client through.

use std::sync::Arc;

use askama::Template;
use axum::Form;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use yard_team::AuthorizationRequest;

use super::provider::{self, Purpose};
use super::{SignedIn, cookies};
use crate::Ui;
use crate::access::secret;
use crate::reply::{Fields, UiError, UiResult, html, redirect};
use crate::text::DisplayText;

#[derive(Template)]
#[template(path = "consent.html")]
struct ConsentPage {
    /// Or why the client's request is refused.
    request: Result<AuthorizationRequest, String>,
    user: Option<String>,
    /// The request, signed for this browser and this user.
    token: String,
}

fn cookie_name(ui: &Ui) -> String {
    format!("{}-consent", cookies::session_name(&ui.hub))
}

async fn signed_in_user(ui: &Arc<Ui>, headers: &HeaderMap) -> Option<SignedIn> {
    SignedIn::find(ui, headers).await.ok().filter(|it| it.viewer.has_identity)
}

pub async fn show(State(ui): State<Arc<Ui>>, Query(query): Query<Fields>, headers: HeaderMap) -> Response {
    let request = match ui.hub.team().check_authorization(&query.0).await {
        Ok(request) => request,
        Err(error) => {
            let page = ConsentPage { request: Err(error.to_string()), user: None, token: String::new() };
            return (StatusCode::BAD_REQUEST, html(&page)).into_response();
        }
    };
    let (name, user) = (cookie_name(&ui), signed_in_user(&ui, &headers).await.and_then(|it| it.viewer.user));
    let browser = cookies::values(&headers, &name).next().map_or_else(secret, String::from);
    let expires_at = Timestamp::now().as_second() + cookies::FLOW_SECONDS;
    let token = ui.hub.signer().sign(&(&request, &user, expires_at), &("consent", &browser));
    let cookie = cookies::set_for_flow(&ui.hub, &headers, &name, &browser);
    ([(header::SET_COOKIE, cookie)], html(&ConsentPage { request: Ok(request), user, token })).into_response()
}

pub async fn decide(State(ui): State<Arc<Ui>>, headers: HeaderMap, Form(fields): Form<Fields>) -> UiResult {
    let stale = || UiError::new(StatusCode::FORBIDDEN, "This page has expired. Load it again");
    let verify = |browser| ui.hub.signer().verify(fields.get("token"), &("consent", browser));
    let (request, shown_for, expires_at): (AuthorizationRequest, Option<String>, i64) =
        cookies::values(&headers, &cookie_name(&ui)).find_map(verify).ok_or_else(stale)?;
    if expires_at <= Timestamp::now().as_second() {
        return Err(stale());
    }
    if fields.get("decision") != "allow" {
        return Ok(redirect(&ui.hub.team().decline(&request)));
    }
    match signed_in_user(&ui, &headers).await {
        Some(it) if shown_for.is_some() && it.viewer.user != shown_for => Err(stale()),
        Some(it) => Ok(redirect(&ui.hub.team().approve(it.admin.user()?, request)?)),
        None => {
            let (url, cookie) = provider::begin(&ui, &headers, Purpose::Client(request)).await?;
            Ok(([(header::SET_COOKIE, cookie)], redirect(&url)).into_response())
        }
    }
}
