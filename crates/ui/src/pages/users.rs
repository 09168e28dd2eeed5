//! A team's users, for its admins.

use askama::Template;
use axum::extract::Query;
use axum::{Extension, Form};
use yard_api::UserView;
use yard_api::words::LocalTime;

use super::mentions;
use crate::auth::Auth;
use crate::layout::Layout;
use crate::live::live_layout;
use crate::reply::{Fields, UiError, UiResult, done, html, notice};
use crate::text::DisplayText;

const MAX_ROWS: usize = 200;

#[derive(Template)]
#[template(path = "users.html")]
struct UsersPage<'a> {
    layout: Layout,
    find: &'a str,
    users: Vec<UserView>,
    /// How many match.
    count: usize,
    isolation_fault: Option<String>,
}

pub async fn show(Extension(user): Auth, Query(query): Query<Fields>) -> UiResult {
    let (layout, mut users) = (live_layout("Users", "/users", &user), user.admin.users());
    users.retain(|it| {
        mentions(
            [&it.name].into_iter().chain(&it.roles).chain(&it.groups).map(String::as_str),
            query.filled("find"),
        )
    });
    let count = users.len();
    users.truncate(MAX_ROWS);
    Ok(html(&UsersPage {
        layout,
        find: query.get("find"),
        users,
        count,
        isolation_fault: user.hub().isolation_fault().await,
    }))
}

pub async fn change(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    let is_blocked = match fields.get("action") {
        "block" => true,
        "unblock" => false,
        _ => return Err(UiError::invalid("Choose to block or to unblock")),
    };
    user.admin.set_blocked(fields.get("name"), is_blocked).await?;
    Ok(if is_blocked {
        done()
    } else {
        notice("Unblocked. Their clients and browsers have to sign in anew.")
    })
}
