//! Authentication, CSRF protection and security headers. Only the machine's owner gets in.

use std::sync::Arc;
use std::time::Instant;

use askama::Template;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Form};
use serde::Deserialize;
use yard_admin::{Admin, Hub};
use yard_journal::Journal;

use crate::access::constant_time_eq;
use crate::reply::{Fields, UiError, done, html, redirect};
use crate::{ACTOR, Ui};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    media-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const CSRF_HEADER: &str = "x-csrf-token";

/// A browser that has signed in.
#[derive(Clone)]
pub struct SignedIn {
    pub ui: Arc<Ui>,
    pub admin: Admin,
    cookie: String,
}

pub type Auth = Extension<SignedIn>;

impl SignedIn {
    pub fn hub(&self) -> &Hub {
        &self.ui.hub
    }

    /// For a response that outlasts its request.
    pub fn is_still_signed_in(&self) -> bool {
        self.ui.access.lock().resume(&self.cookie, Instant::now()).is_some()
    }

    pub fn journal(&self) -> &Journal {
        self.ui.hub.journal()
    }
}

/// The page after a sign-in, or for a browser that is not signed in.
#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    title: &'a str,
    csrf_token: Option<&'a str>,
}

pub async fn require_sign_in(State(ui): State<Arc<Ui>>, mut request: Request, next: Next) -> Response {
    let name = cookie_name(&ui.hub);
    let session =
        cookies(request.headers(), &name).find_map(|it| ui.access.lock().resume(it, Instant::now()));
    let is_reading = [Method::GET, Method::HEAD].contains(request.method());
    let Some(session) = session else {
        return match is_reading {
            true => unauthorized("Sign in to mcpyard"),
            false => {
                let message = "You are not signed in. Run `mcpyard ui` for a link. MCP is at /mcp";
                UiError::new(StatusCode::UNAUTHORIZED, message).into_response()
            }
        };
    };
    let csrf_token = request.headers().get(CSRF_HEADER).and_then(|csrf_token| csrf_token.to_str().ok());
    if !is_reading && !csrf_token.is_some_and(|csrf_token| constant_time_eq(&session.csrf_token, csrf_token))
    {
        let message = "This browser may look, but not change anything. Allow its scripts and storage \
                      for this address, and run `mcpyard ui` for a new link";
        return UiError::new(StatusCode::FORBIDDEN, message).into_response();
    }
    request.extensions_mut().insert(SignedIn { ui, admin: session.rights, cookie: session.cookie });
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<UiError>() {
        Some(error) if is_reading => error.into_page(),
        _ => response,
    }
}

#[derive(Deserialize)]
pub struct Link {
    #[serde(default)]
    token: String,
}

/// Responds with a page, since after a link from another site, a redirect would not carry a `SameSite=Strict` cookie.
pub async fn sign_in(State(ui): State<Arc<Ui>>, Query(link): Query<Link>, headers: HeaderMap) -> Response {
    let Some(session) = ui.access.lock().redeem(&link.token, Instant::now()) else {
        return unauthorized("This link is used up or has expired");
    };
    end_sessions(&ui, &headers);
    ui.hub.journal().record_action(ACTOR, "sign in", None, None);
    let secure = if is_over_https(&ui.hub, &headers) { "; Secure" } else { "" };
    let cookie =
        format!("{}={}; Path=/; HttpOnly; SameSite=Strict{secure}", cookie_name(&ui.hub), session.cookie);
    (
        [(header::SET_COOKIE, cookie)],
        html(&SignInPage { title: "Signed in", csrf_token: Some(&session.csrf_token) }),
    )
        .into_response()
}

/// A program that previews a link asks with HEAD, which must not use it up.
pub async fn probe_link() -> Response {
    done()
}

/// It needs no CSRF token, so that a browser without storage can sign out. Another origin is refused before this.
pub async fn sign_out(State(ui): State<Arc<Ui>>, headers: HeaderMap) -> Response {
    end_sessions(&ui, &headers);
    let cookie = format!("{}=; Path=/; Max-Age=0", cookie_name(&ui.hub));
    ([(header::SET_COOKIE, cookie)], redirect("/")).into_response()
}

/// After a link from another site, [`sign_in`] does not see the cookie that it replaces. The script then names that
/// sign-in by its CSRF token.
pub async fn sign_out_earlier(Extension(user): Auth, Form(fields): Form<Fields>) -> Response {
    user.ui.access.lock().end_by_csrf_token(fields.get("token"));
    done()
}

fn end_sessions(ui: &Ui, headers: &HeaderMap) {
    cookies(headers, &cookie_name(&ui.hub)).for_each(|cookie| ui.access.lock().end(cookie, Instant::now()));
}

pub async fn add_security_headers(mut response: Response) -> Response {
    let headers = [
        ("content-security-policy", CONTENT_SECURITY_POLICY),
        ("cache-control", "no-store"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
    ];
    for (name, value) in headers {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn unauthorized(title: &str) -> Response {
    (StatusCode::UNAUTHORIZED, html(&SignInPage { title, csrf_token: None })).into_response()
}

/// The name includes the port, so that two hubs on one host do not sign each other out.
fn cookie_name(hub: &Hub) -> String {
    format!("mcpyard-{}", hub.url().and_then(|url| url.rsplit(':').next()).unwrap_or_default())
}

fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a str> {
    let lines =
        headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&it| it == b';'));
    lines.filter_map(move |pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
}

fn is_over_https(hub: &Hub, headers: &HeaderMap) -> bool {
    let is = |name: &str, wanted: &str| headers.get(name).is_some_and(|value| value == wanted);
    let file = hub.file();
    let mut public = file.http.public_url.iter().filter(|url| url.scheme() == "https");
    is("x-forwarded-proto", "https") || public.any(|url| is("host", url.authority()))
}
