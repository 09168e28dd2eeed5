//! The web UI: pages rendered on the server, as a thin view of the hub's administration API.
//!
//! A page is a plain `GET`. The script keeps it live by fetching it again, and posts its forms.

mod access;
mod actions;
mod assets;
mod auth;
mod chart;
mod entry;
mod jobs;
mod layout;
mod live;
mod pages;
mod reply;
mod server_logins;
mod text;
mod tool_view;
mod waiting_calls;

use std::sync::Arc;
use std::time::Instant;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Router, middleware};
use parking_lot::Mutex;
use yard_admin::{Admin, Hub};

pub use access::LINK_LIFETIME;
use auth::{Proof, consent, provider, sign_in};
use pages::{account, activity, edit, keys, overview, server, tool, users};

/// The name under which the journal records the web UI's actions.
const ACTOR: &str = "web UI";
/// For the forms that anyone may post.
const MAX_OPEN_FORM_BYTES: usize = 16 << 10;

pub struct Ui {
    hub: Arc<Hub>,
    access: Mutex<access::Access<Proof>>,
    logins: server_logins::PendingLogins,
    jobs: jobs::Jobs,
    waiting_calls: waiting_calls::WaitingCalls,
}

impl Ui {
    pub fn new(hub: Arc<Hub>) -> Arc<Ui> {
        Arc::new(Ui {
            hub,
            access: Mutex::default(),
            logins: Default::default(),
            jobs: Default::default(),
            waiting_calls: Default::default(),
        })
    }

    /// The path of a one-time link. The browser that opens it acts with the variables and folder of `admin`.
    pub fn invite(&self, admin: &Admin) -> String {
        format!(
            "/sign-in?token={}",
            self.access.lock().invite(Proof::Owner(admin.relabelled(ACTOR).into()), Instant::now())
        )
    }

    /// The caller checks Host and Origin first.
    pub fn router(self: &Arc<Self>) -> Router {
        let editing = Router::new()
            .route("/add", get(edit::show_new).post(edit::add))
            .route("/add/snippet", post(edit::add_snippet))
            .route("/add/find", post(pages::gallery::search))
            .route("/add/listed", get(pages::gallery::show).post(pages::gallery::add))
            .route("/servers/{name}/edit", get(edit::show).post(edit::save))
            .route("/servers/{name}/snippet", post(edit::save_snippet))
            .route("/servers/{name}/remove", post(edit::remove))
            .route_layer(middleware::from_fn(auth::require_editor));
        let overseeing = Router::new()
            .route("/keys", get(keys::show).post(keys::create))
            .route("/keys/revoke", post(keys::revoke))
            .route("/activity", get(activity::show))
            .route("/users", get(users::show).post(users::change))
            .route_layer(middleware::from_fn(auth::require_overseer));
        let operating = Router::new()
            .route("/", get(overview::show))
            .route("/check", post(actions::check_all))
            .route("/servers/{name}", get(server::show))
            .route("/servers/{name}/tool", get(tool::show).post(tool::call))
            .route("/servers/{name}/trace", post(pages::trace::stream))
            .route("/servers/{name}/tool/draft", post(tool::draft))
            .route("/calls/{id}", post(tool::answer))
            .route("/servers/{name}/{action}", post(actions::on_server))
            .merge(overseeing)
            .route_layer(middleware::from_fn(auth::require_operator));
        Router::new()
            .merge(editing)
            .merge(operating)
            .route("/me", get(account::show))
            .route("/me/servers/{name}", get(account::show_server))
            .route("/me/servers/{name}/secret", post(account::set_secret))
            .route("/me/servers/{name}/login", post(server_logins::begin))
            .route("/me/servers/{name}/logout", post(server_logins::end))
            .route(server_logins::CALLBACK_PATH, get(server_logins::finish))
            .route("/me/keys", post(account::create_key))
            .route("/me/keys/revoke", post(account::revoke_key))
            .route("/me/clients/disconnect", post(account::disconnect))
            .route("/changes", get(live::wait))
            .route("/sign-out/earlier", post(sign_in::sign_out_earlier))
            .route_layer(middleware::from_fn_with_state(self.clone(), auth::require_sign_in))
            .route("/sign-in", get(sign_in::with_link).head(sign_in::probe_link))
            .route("/sign-in/start", get(provider::start))
            .route("/sign-in/callback", get(provider::callback))
            .route("/sign-in/key", post(sign_in::with_key).layer(DefaultBodyLimit::max(MAX_OPEN_FORM_BYTES)))
            .route(
                "/oauth/authorize",
                get(consent::show).post(consent::decide).layer(DefaultBodyLimit::max(MAX_OPEN_FORM_BYTES)),
            )
            .route("/sign-out", post(sign_in::sign_out))
            .route("/assets/{file}", get(assets::serve))
            .fallback(reply::not_found)
            .layer(middleware::map_response(auth::add_security_headers))
            .with_state(self.clone())
    }
}
