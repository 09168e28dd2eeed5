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
mod text;
mod tool_view;
mod waiting_calls;

use std::sync::Arc;
use std::time::Instant;

use axum::routing::{get, post};
use axum::{Router, middleware};
use parking_lot::Mutex;
use yard_admin::{Admin, Hub};

pub use access::LINK_LIFETIME;
use pages::{activity, edit, keys, overview, server, tool};

/// The name under which the journal records the web UI's actions.
const ACTOR: &str = "web UI";

pub struct Ui {
    hub: Arc<Hub>,
    access: Mutex<access::Access<Admin>>,
    jobs: jobs::Jobs,
    waiting_calls: waiting_calls::WaitingCalls,
}

impl Ui {
    pub fn new(hub: Arc<Hub>) -> Arc<Ui> {
        Arc::new(Ui {
            hub,
            access: Mutex::default(),
            jobs: Default::default(),
            waiting_calls: Default::default(),
        })
    }

    /// The path of a one-time link. The browser that opens it acts with the variables and folder of `admin`.
    pub fn invite(&self, admin: &Admin) -> String {
        format!("/sign-in?token={}", self.access.lock().invite(admin.relabelled(ACTOR), Instant::now()))
    }

    /// The caller checks Host and Origin first.
    pub fn router(self: &Arc<Self>) -> Router {
        Router::new()
            .route("/", get(overview::show))
            .route("/add", get(edit::show_new).post(edit::add))
            .route("/add/snippet", post(edit::add_snippet))
            .route("/add/find", post(pages::gallery::search))
            .route("/add/listed", get(pages::gallery::show).post(pages::gallery::add))
            .route("/check", post(actions::check_all))
            .route("/servers/{name}", get(server::show))
            .route("/servers/{name}/tool", get(tool::show).post(tool::call))
            .route("/servers/{name}/trace", post(pages::trace::stream))
            .route("/servers/{name}/tool/draft", post(tool::draft))
            .route("/calls/{id}", post(tool::answer))
            .route("/servers/{name}/edit", get(edit::show).post(edit::save))
            .route("/servers/{name}/snippet", post(edit::save_snippet))
            .route("/servers/{name}/remove", post(edit::remove))
            .route("/servers/{name}/{action}", post(actions::on_server))
            .route("/keys", get(keys::show).post(keys::create))
            .route("/keys/revoke", post(keys::revoke))
            .route("/activity", get(activity::show))
            .route("/changes", get(live::wait))
            .route("/sign-out/earlier", post(auth::sign_out_earlier))
            .route_layer(middleware::from_fn_with_state(self.clone(), auth::require_sign_in))
            .route("/sign-in", get(auth::sign_in).head(auth::probe_link))
            .route("/sign-out", post(auth::sign_out))
            .route("/assets/{file}", get(assets::serve))
            .fallback(reply::not_found)
            .layer(middleware::map_response(auth::add_security_headers))
            .with_state(self.clone())
    }
}
