//! Changes to the server file, each applied by the hub before it returns.

use axum::http::StatusCode;
use tokio::task::spawn_blocking;
use yard_clients::{add_server, refuse_placeholders, remove_server, remove_unused_secrets};
use yard_config::edit::{Draft, EditLock, set_variables};
use yard_config::{Entry, load_editable_dotenv};
use yard_hub::forget_entry;

use super::secrets::move_new_secrets;
use crate::ACTOR;
use crate::auth::SignedIn;
use crate::reply::UiError;

/// Identifies the content of one entry, to detect conflicting edits. The hash is keyed, as it may cover a secret.
pub fn revision(user: &SignedIn, entry: &Entry) -> String {
    user.hub().seal().close(&(), &("entry", entry.to_json()))
}

/// The server file to edit, or why it cannot be.
fn open(user: &SignedIn) -> Result<Draft, UiError> {
    let draft = Draft::open(user.hub().config_path())
        .map_err(|error| UiError::invalid(format!("The server file has a fault to fix first. {error}")))?;
    match draft.read_only() {
        Some(reason) => Err(UiError::invalid(format!("The server file cannot be changed, because {reason}"))),
        None => Ok(draft),
    }
}

/// Why the server file cannot be edited, if it cannot.
pub async fn read_only_reason(user: &SignedIn) -> Option<String> {
    let user = user.clone();
    spawn_blocking(move || open(&user).err()).await.ok()?.map(|error| error.message)
}

/// Adds all of the servers, or none if one is invalid.
pub async fn add(user: &SignedIn, servers: Vec<(String, Entry)>) -> Result<(), UiError> {
    edit(user, "add", move |user, changed| {
        let mut dry_run = open(user)?;
        servers.iter().try_for_each(|(_, entry)| refuse_placeholders(entry))?;
        servers.iter().try_for_each(|(name, entry)| dry_run.add(name, entry))?;
        for (name, entry) in servers {
            add_server(user.hub().config_path(), &name, entry, &[])?;
            changed.push(name);
        }
        Ok(())
    })
    .await
}

pub async fn replace(
    user: &SignedIn,
    name: String,
    seen_revision: String,
    change: impl FnOnce(&Entry) -> Result<Entry, UiError> + Send + 'static,
) -> Result<(), UiError> {
    edit(user, "edit", move |user, changed| {
        let _lock = EditLock::for_server_file(user.hub().config_path());
        let (path, (mut draft, old)) = (user.hub().config_path(), open_at(user, &name, &seen_revision)?);
        let (entry, secrets) = move_new_secrets(&name, &change(&old)?, &old, &load_editable_dotenv(path)?)?;
        draft.replace(&name, &entry)?;
        set_variables(path, &secrets)?;
        draft.save()?;
        changed.push(name.clone());
        remove_unused_secrets(path, &draft, &name, &old)?;
        Ok(())
    })
    .await
}

pub async fn remove(user: &SignedIn, name: String, seen_revision: String) -> Result<(), UiError> {
    edit(user, "remove", move |user, changed| {
        open_at(user, &name, &seen_revision)?;
        remove_server(user.hub().config_path(), &name)?;
        changed.push(name.clone());
        Ok(forget_entry(user.hub().data_dir(), &name)?)
    })
    .await
}

/// Opens the server file with one server's entry. Fails if that entry has changed since the form was shown.
fn open_at(user: &SignedIn, name: &str, seen_revision: &str) -> Result<(Draft, Entry), UiError> {
    let draft = open(user)?;
    let entry =
        draft.parsed().servers.get(name).filter(|entry| revision(user, entry) == seen_revision).cloned();
    let message = "was changed in the file after this page was opened, so nothing was saved. \
                  Reload the page to see it as it is now";
    Ok((draft, entry.ok_or_else(|| UiError::new(StatusCode::CONFLICT, format!("{name:.100} {message}")))?))
}

/// Runs `write` on the blocking pool. It lists the servers that it has changed, and the hub then applies those, even
/// if `write` went on to fail or the browser has disconnected.
async fn edit(
    user: &SignedIn,
    action: &'static str,
    write: impl FnOnce(&SignedIn, &mut Vec<String>) -> Result<(), UiError> + Send + 'static,
) -> Result<(), UiError> {
    let user = user.clone();
    let task = tokio::spawn(async move {
        let (_editing, writer, mut changed) = (user.ui.editing.lock().await, user.clone(), Vec::new());
        let (outcome, changed) = spawn_blocking(move || (write(&writer, &mut changed), changed)).await?;
        for server in &changed {
            user.journal().record_action(ACTOR, action, Some(server), None);
            user.admin.apply_edit(server);
        }
        outcome
    });
    task.await?
}
