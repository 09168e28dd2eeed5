//! A user's sign-in to a remote server, from their page and back to it.

use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::{Path, Query, RawQuery};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect};
use parking_lot::Mutex;
use yard_admin::SignIn;

use crate::auth::Auth;
use crate::pages::keys::origin;
use crate::reply::{Fields, UiError, UiResult, notice, redirect};
use crate::text::DisplayText;

pub const CALLBACK_PATH: &str = "/me/callback";
const LIFETIME: Duration = Duration::from_mins(15);

/// Each user has at most one for a server.
#[derive(Default)]
pub struct PendingLogins(Mutex<Vec<Pending>>);

struct Pending {
    user_id: String,
    server: String,
    began: Instant,
    sign_in: SignIn,
}

pub async fn begin(Extension(user): Auth, Path(server): Path<String>, headers: HeaderMap) -> UiResult {
    let page = origin(&user, headers.get(header::ORIGIN).and_then(|it| it.to_str().ok())) + CALLBACK_PATH;
    let (user_id, sign_in) =
        (user.admin.user()?.id.to_string(), user.admin.begin_own_login(&server, page).await?);
    if !sign_in.url().is_web_address() {
        return Err(UiError::invalid("Its sign-in page is not a web address. Tell whoever runs the server"));
    }
    let (response, mut all) = (redirect(sign_in.url()), user.ui.logins.0.lock());
    all.retain(|it| it.began.elapsed() < LIFETIME && (&it.user_id, &it.server) != (&user_id, &server));
    all.push(Pending { user_id, server, began: Instant::now(), sign_in });
    Ok(response)
}

/// Only the user who began a sign-in can finish it, so nobody can have someone else's account stored as their own.
pub async fn finish(
    Extension(user): Auth,
    Query(answer): Query<Fields>,
    RawQuery(query): RawQuery,
) -> UiResult {
    let user_id = &*user.admin.user()?.id;
    let is_it = |it: &mut Pending| it.user_id == user_id && it.sign_in.state() == answer.get("state");
    let found =
        user.ui.logins.0.lock().extract_if(.., is_it).next().filter(|it| it.began.elapsed() < LIFETIME);
    let Pending { server, sign_in, .. } = found.ok_or_else(|| {
        user.forbid("This sign-in has expired, or is someone else's. Begin one on your own page")
    })?;
    // A task of its own, so that a browser that leaves cannot lose the tokens.
    tokio::spawn(sign_in.complete(async { format!("?{}", query.unwrap_or_default()) })).await??;
    Ok(Redirect::to(&format!("/me/servers/{server}")).into_response())
}

pub async fn end(Extension(user): Auth, Path(server): Path<String>) -> UiResult {
    Ok(notice(if user.admin.own_logout(&server).await? { "Signed out." } else { "You were not signed in." }))
}
