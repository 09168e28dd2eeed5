//! Who is at the browser, and which pages they may have. The owner comes with a link, and a user signs in.

pub mod consent;
mod cookies;
mod headers;
pub mod provider;
pub mod sign_in;

use std::sync::Arc;
use std::time::Instant;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use yard_admin::{Admin, Hub};
use yard_auth::{Key, Principal, Refusal};
use yard_journal::Journal;

use crate::Ui;
use crate::access::constant_time_eq;
use crate::layout::Viewer;
use crate::reply::UiError;
pub use headers::add_security_headers;

const CSRF_HEADER: &str = "x-csrf-token";

/// What a browser's session rests on.
#[derive(Clone)]
pub enum Proof {
    /// A link from `mcpyard ui`.
    Owner(Box<Admin>),
    /// A sign-in at the identity provider.
    Identity(Arc<Key>),
    /// One of a user's keys. An agent may hold it too, so it opens only that user's own page, and makes no further keys.
    Key(Arc<Key>),
}

/// A browser that has signed in.
#[derive(Clone)]
pub struct SignedIn {
    pub ui: Arc<Ui>,
    pub admin: Admin,
    pub viewer: Viewer,
    /// A user's, within their roles.
    key: Option<Arc<Key>>,
    cookie: String,
    csrf_token: String,
}

pub type Auth = Extension<SignedIn>;

impl SignedIn {
    /// The error has why a user is no longer let in, if that is the cause.
    async fn find(ui: &Arc<Ui>, headers: &HeaderMap) -> Result<SignedIn, Option<Refusal>> {
        let (hub, name) = (&ui.hub, cookies::session_name(&ui.hub));
        let session =
            cookies::values(headers, &name).find_map(|it| ui.access.lock().resume(it, Instant::now()));
        let session = session.ok_or(None)?;
        let mut viewer = Viewer { has_users: hub.team().has_users(), ..Viewer::default() };
        let (admin, key) = match &session.rights {
            Proof::Owner(admin) => {
                (viewer.can_operate, viewer.can_edit) = (true, true);
                (Admin::clone(admin), None)
            }
            Proof::Identity(key) | Proof::Key(key) => {
                let key = hub
                    .team()
                    .admit(key.clone())
                    .await
                    .map_err(|it| Some(it).filter(|it| *it != Refusal::Unknown))?;
                viewer.user.clone_from(&key.user_name);
                viewer.has_identity = matches!(session.rights, Proof::Identity(_));
                let rights = key
                    .user
                    .as_ref()
                    .and_then(|user| hub.team().rights(user))
                    .filter(|_| viewer.has_identity);
                (viewer.can_operate, viewer.can_edit) =
                    rights.map_or((false, false), |it| (it.admin, it.edit));
                (hub.admin_within(Principal::key(&key, None), key.policy.clone()), Some(key))
            }
        };
        // Each replica has its own copy of the server file, so an edit would reach only this one.
        viewer.can_edit &= !yard_os::fs::shares_documents();
        viewer.oversees_all = viewer.can_operate && admin.oversees_all();
        Ok(SignedIn {
            ui: ui.clone(),
            admin,
            viewer,
            key,
            cookie: session.cookie,
            csrf_token: session.csrf_token,
        })
    }

    pub fn hub(&self) -> &Hub {
        &self.ui.hub
    }

    /// For a response that outlasts its request.
    pub fn is_still_signed_in(&self) -> bool {
        self.key.as_ref().is_none_or(|key| !key.has_ended())
            && self.ui.access.lock().resume(&self.cookie, Instant::now()).is_some()
    }

    pub fn journal(&self) -> &Journal {
        self.ui.hub.journal()
    }

    /// It goes on record, as it is an attempt beyond the user's access.
    pub fn forbid(&self, message: &str) -> UiError {
        self.key.iter().for_each(|key| self.hub().team().record_denial(key, message));
        UiError::new(StatusCode::FORBIDDEN, message)
    }
}

pub async fn require_sign_in(State(ui): State<Arc<Ui>>, mut request: Request, next: Next) -> Response {
    let is_reading = [Method::GET, Method::HEAD].contains(request.method());
    let user = match SignedIn::find(&ui, request.headers()).await {
        Ok(user) => user,
        Err(refusal) if is_reading => return sign_in::ask(&ui, request.uri(), refusal),
        Err(_) => {
            let how =
                if ui.hub.team().has_users() { "Load the page again" } else { "Run `mcpyard ui` for a link" };
            return UiError::new(
                StatusCode::UNAUTHORIZED,
                format!("You are not signed in. {how}. MCP is at /mcp"),
            )
            .into_response();
        }
    };
    let csrf_token = request.headers().get(CSRF_HEADER).and_then(|csrf_token| csrf_token.to_str().ok());
    if !is_reading && !csrf_token.is_some_and(|csrf_token| constant_time_eq(&user.csrf_token, csrf_token)) {
        let how = if user.key.is_some() { "sign in again" } else { "run `mcpyard ui` for a new link" };
        let message = format!(
            "This browser may look, but not change anything. Allow its scripts and storage for this address, and {how}"
        );
        return UiError::new(StatusCode::FORBIDDEN, message).into_response();
    }
    let viewer = user.viewer.clone();
    request.extensions_mut().insert(user);
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<UiError>() {
        Some(error) if is_reading => error.into_page(viewer),
        _ => response,
    }
}

pub async fn require_operator(Extension(user): Auth, request: Request, next: Next) -> Response {
    match user.viewer.can_operate {
        true => next.run(request).await,
        false if request.uri().path() == "/" => axum::response::Redirect::to("/me").into_response(),
        false => user
            .forbid("This is for the hub's admins, once they have signed in at its identity provider")
            .into_response(),
    }
}

pub async fn require_overseer(Extension(user): Auth, request: Request, next: Next) -> Response {
    match user.viewer.oversees_all {
        true => next.run(request).await,
        false => user
            .forbid(
                "This concerns the whole hub, so it takes an admin's role that is not limited by `servers`",
            )
            .into_response(),
    }
}

pub async fn require_editor(Extension(user): Auth, request: Request, next: Next) -> Response {
    match user.viewer.can_edit {
        true => next.run(request).await,
        false if yard_os::fs::shares_documents() => user
            .forbid("This hub has replicas. Change its server file where that is deployed from")
            .into_response(),
        false => user
            .forbid("Changing what the machine launches takes its owner's link, or a role with `edit: true`")
            .into_response(),
    }
}
