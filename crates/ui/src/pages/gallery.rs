//! The gallery on the Add page, and the page that adds one of its servers.

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::{Extension, Form};
use yard_clients::run_in_workspace;
use yard_finder::{Found, Listing, Origin, Registry, find, profiled, profiled_server};

use super::server_path;
use crate::auth::{Auth, SignedIn};
use crate::layout::Layout;
use crate::reply::{Fields, UiError, UiResult, html, redirect};
use crate::text::DisplayText;

#[derive(Template)]
#[template(path = "gallery_items.html")]
pub struct Gallery(Found);

impl Gallery {
    /// What the page opens with. The registry is asked only when a person searches.
    pub fn of_profiles() -> Gallery {
        Gallery(Found { listings: profiled(), warning: None })
    }
}

#[derive(Template)]
#[template(path = "listing.html")]
struct ListingPage {
    layout: Layout,
    listing: Listing,
    revision: String,
    /// Why nothing can be saved.
    lock: Option<String>,
}

pub async fn search(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    Ok(html(&Gallery(find(fields.get("words"), user.admin.registry().await).await)))
}

pub async fn show(Extension(user): Auth, Query(query): Query<Fields>) -> UiResult {
    let listing = look_up(&user, query.get("server")).await?;
    let lock = user.admin.read_only_reason().await.map(|error| error.0);
    let layout = Layout::new(&format!("Add {}", listing.id), "/add", &user.viewer);
    Ok(html(&ListingPage { layout, revision: revision(&user, &listing), listing, lock }))
}

pub async fn add(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    let listing = look_up(&user, fields.get("server")).await?;
    if revision(&user, &listing) != fields.get("revision") {
        let message =
            "Its listing has changed since this page was opened, so nothing was added. Reload the page";
        return Err(UiError::new(StatusCode::CONFLICT, message));
    }
    let recipe = listing.recipe.map_err(UiError::invalid)?;
    let answer = |name: &String| Some((name.clone(), fields.filled(&format!("input.{name}"))?.to_owned()));
    let answers = recipe.inputs.iter().filter_map(|input| answer(&input.name)).collect();
    let (mut entry, secrets) =
        recipe.entry(&answers).map_err(|cause| UiError::invalid(cause.capitalized()))?;
    run_in_workspace(&mut entry)?;
    let name = fields.get("name").trim().to_owned();
    let next_page = server_path(&name);
    user.admin.edit_servers("add", move |editor| editor.add(&name, entry, &secrets).map(drop)).await?;
    Ok(redirect(&next_page))
}

async fn look_up(user: &SignedIn, name: &str) -> Result<Listing, UiError> {
    let unknown = || UiError::missing(format!("No server is listed as {name:.200}. Search on the Add page"));
    if !Registry::is_full_name(name) {
        return profiled_server(name).ok_or_else(unknown);
    }
    let registry = user.admin.registry().await.map_err(UiError::invalid)?.ok_or_else(unknown)?;
    registry.server(name).await.map_err(|cause| UiError::invalid(cause.capitalized()))
}

/// Identifies what a page has shown, since a registry may answer otherwise when its form is sent.
fn revision(user: &SignedIn, listing: &Listing) -> String {
    user.hub().signer().sign(&(), &("listing", &listing.id, &listing.recipe))
}
