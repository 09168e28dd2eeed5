//! A browser's way to the identity provider and back. Until it is back, all that is known of it is in its own cookie.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_api::Error;
use yard_store::stable_id;
use yard_team::{AuthorizationRequest, PendingSignIn};

use super::sign_in::{own_page, refuse, welcome};
use super::{Proof, cookies};
use crate::Ui;
use crate::reply::Fields;

const SIGNED_AS: &str = "sign-in";

#[derive(Serialize, Deserialize)]
pub(super) enum Purpose {
    Page(String),
    /// The person has agreed to this client.
    Client(AuthorizationRequest),
}

#[derive(Serialize, Deserialize)]
struct Flow {
    pending: PendingSignIn,
    purpose: Purpose,
    expires_at: i64,
}

/// Each has its own, as several clients may ask at once.
fn cookie_name(ui: &Ui, state: &str) -> String {
    format!("{}-{:08x}", cookies::session_name(&ui.hub), stable_id(state) as u32)
}

/// Returns the provider's page, and the cookie to set.
pub(super) async fn begin(ui: &Ui, headers: &HeaderMap, purpose: Purpose) -> Result<(String, String), Error> {
    let (url, pending) = ui.hub.team().begin_sign_in().await?;
    let name = cookie_name(ui, &pending.state);
    let flow = Flow { pending, purpose, expires_at: Timestamp::now().as_second() + cookies::FLOW_SECONDS };
    Ok((url, cookies::set_for_flow(&ui.hub, headers, &name, &ui.hub.signer().sign(&flow, &SIGNED_AS))))
}

pub async fn start(State(ui): State<Arc<Ui>>, Query(query): Query<Fields>, headers: HeaderMap) -> Response {
    let next = own_page(query.get("next"));
    match begin(&ui, &headers, Purpose::Page(next.into())).await {
        Ok((url, cookie)) => ([(header::SET_COOKIE, cookie)], Redirect::to(&url)).into_response(),
        Err(Error(cause)) => refuse(&ui, "Nobody can sign in now", Some(cause), next),
    }
}

pub async fn callback(
    State(ui): State<Arc<Ui>>,
    Query(answer): Query<Fields>,
    headers: HeaderMap,
) -> Response {
    let name = cookie_name(&ui, answer.get("state"));
    let is_current =
        |it: &Flow| it.pending.state == answer.get("state") && it.expires_at > Timestamp::now().as_second();
    let flow = cookies::values(&headers, &name)
        .filter_map(|it| ui.hub.signer().verify(it, &SIGNED_AS))
        .find(is_current);
    let mut response = match finish(&ui, flow, &answer, &headers).await {
        Ok(response) => response,
        Err(Error(cause)) => refuse(&ui, "You are not signed in", Some(cause), "/"),
    };
    HeaderValue::try_from(cookies::clear(&ui.hub, &headers, &name))
        .into_iter()
        .for_each(|cookie| _ = response.headers_mut().append(header::SET_COOKIE, cookie));
    response
}

async fn finish(
    ui: &Ui,
    flow: Option<Flow>,
    answer: &Fields,
    headers: &HeaderMap,
) -> Result<Response, Error> {
    let Flow { pending, purpose, .. } = flow.ok_or_else(|| {
        Error::new("this sign-in has expired, or was begun in another browser. Begin it again")
    })?;
    let Some(code) = answer.filled("code") else {
        let cause = answer.filled("error_description").or(answer.filled("error")).unwrap_or("no code");
        return Err(Error(format!("the identity provider answered: {cause:.300}")));
    };
    let team = ui.hub.team();
    let key = team.finish_sign_in(code, answer.filled("iss"), &pending).await?;
    let user = team.user(key.user_name.as_deref().unwrap_or_default())?;
    let next = match purpose {
        Purpose::Page(page) => page,
        Purpose::Client(request) => team.approve(&user, request)?,
    };
    let session = ui.access.lock().open(&user.name, Proof::Identity(key), Instant::now());
    Ok(welcome(ui, headers, &session, &next))
}
