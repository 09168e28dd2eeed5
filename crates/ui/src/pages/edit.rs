//! Adding, changing and removing a server.

use askama::Template;
use axum::extract::Path;
use axum::{Extension, Form};
use yard_clients::{PastedServer, parse_snippet, refuse_placeholders, run_in_workspace};
use yard_config::{Entry, Source};

use super::{entry_of, server_path};
use crate::auth::{Auth, SignedIn};
use crate::entry::{EntryForm, Shape, file};
use crate::layout::Layout;
use crate::reply::{Fields, UiError, UiResult, html, redirect};
use crate::text::DisplayText;

#[derive(Template)]
#[template(path = "edit.html")]
struct EditPage {
    layout: Layout,
    /// The server and its entry's revision, unless it is new.
    existing: Option<(String, String)>,
    form: EntryForm,
    file: String,
    /// Why nothing can be saved.
    lock: Option<String>,
}

async fn page(user: &SignedIn, layout: Layout, name: Option<&str>) -> UiResult {
    user.hub().follow_files().await;
    let entry = name.map(|name| entry_of(user, name)).transpose()?;
    let lock = match entry.as_ref().and_then(|entry| entry.project.as_ref()) {
        Some(origin) => Some(format!(
            "This entry is in {}. Edit it there, and run `mcpyard trust`",
            origin.root.join(yard_config::PROJECT_FILE).display()
        )),
        None => user.admin.read_only_reason().await.map(|error| error.0),
    };
    Ok(html(&EditPage {
        layout,
        existing: name.zip(entry.as_ref()).map(|(name, entry)| (name.into(), file::revision(user, entry))),
        form: entry.map(|entry| EntryForm::of(&entry, user.journal())).unwrap_or_default(),
        file: user.hub().config_path().display().to_string(),
        lock,
    }))
}

pub async fn show_new(Extension(user): Auth) -> UiResult {
    page(&user, Layout::new("Add a server", "/add", &user.viewer), None).await
}

pub async fn show(Extension(user): Auth, Path(name): Path<String>) -> UiResult {
    page(&user, Layout::new(&format!("Edit {name}"), "/", &user.viewer), Some(&name)).await
}

pub async fn add(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    let name = fields.get("name").trim();
    file::add(&user, vec![(name.into(), EntryForm::default().apply(&fields)?)]).await?;
    Ok(redirect(&server_path(name)))
}

pub async fn add_snippet(Extension(user): Auth, Form(fields): Form<Fields>) -> UiResult {
    let mut pasted = parse_snippet(fields.get("snippet"))?;
    pasted.iter_mut().try_for_each(|pasted| run_in_workspace(&mut pasted.entry))?;
    if pasted.len() > 1 && fields.filled("name").is_some() {
        return Err(UiError::invalid(
            "The snippet has several servers, which keep their names. Empty the name",
        ));
    }
    let named = pasted
        .iter()
        .map(|it| Some((fields.filled("name").or(it.name.as_deref())?.to_owned(), it.entry.clone())));
    let servers: Vec<_> = named
        .collect::<Option<_>>()
        .ok_or_else(|| UiError::invalid("The snippet does not name its server. Give it a name"))?;
    let next_page = if let [(name, _)] = &servers[..] { server_path(name) } else { "/".into() };
    file::add(&user, servers).await?;
    Ok(redirect(&next_page))
}

pub async fn save(Extension(user): Auth, Path(name): Path<String>, Form(fields): Form<Fields>) -> UiResult {
    let (revision, journal) = (fields.get("revision").into(), user.hub().journal().clone());
    file::replace(&user, name.clone(), revision, move |old| EntryForm::of(old, &journal).apply(&fields))
        .await?;
    Ok(redirect(&server_path(&name)))
}

/// Replaces what the entry runs with a pasted snippet, and keeps the entry's other settings.
pub async fn save_snippet(
    Extension(user): Auth,
    Path(name): Path<String>,
    Form(fields): Form<Fields>,
) -> UiResult {
    let Ok([PastedServer { entry, .. }]) = <[_; 1]>::try_from(parse_snippet(fields.get("snippet"))?) else {
        return Err(UiError::invalid(
            "The snippet has several servers. Paste only the one that replaces this",
        ));
    };
    refuse_placeholders(&entry)?;
    let Entry { source, args, cwd, env, enabled, .. } = entry;
    file::replace(&user, name.clone(), fields.get("revision").into(), move |old| {
        let mut entry = Entry { source, args, cwd, env, enabled: enabled && old.enabled, ..old.clone() };
        match entry.source {
            Source::Remote(_) => (entry.pass_env, entry.watch, entry.sandbox) = Default::default(),
            _ => entry.cwd = entry.cwd.or(old.cwd.clone()),
        }
        Ok(entry)
    })
    .await?;
    Ok(redirect(&server_path(&name)))
}

pub async fn remove(Extension(user): Auth, Path(name): Path<String>, Form(fields): Form<Fields>) -> UiResult {
    file::remove(&user, name.clone(), fields.get("revision").into()).await?;
    user.ui.jobs.dismiss(&name);
    Ok(redirect("/"))
}
