//! Saves the forms that change the server file, unless the entry has changed since its form was shown.

use axum::http::StatusCode;
use yard_config::Entry;

use super::secrets::move_new_secrets;
use crate::auth::SignedIn;
use crate::reply::UiError;

/// Identifies the content of one entry, to detect conflicting edits. The hash is keyed, as it may cover a secret.
pub fn revision(user: &SignedIn, entry: &Entry) -> String {
    user.hub().signer().sign(&(), &("entry", entry.to_json()))
}

pub async fn add(user: &SignedIn, servers: Vec<(String, Entry)>) -> Result<(), UiError> {
    Ok(user.admin.edit_servers("add", |editor| editor.add_all(servers)).await?)
}

pub async fn replace(
    user: &SignedIn,
    name: String,
    seen_revision: String,
    change: impl FnOnce(&Entry) -> Result<Entry, UiError> + Send + 'static,
) -> Result<(), UiError> {
    let (admin, user) = (&user.admin, user.clone());
    let saved = admin.edit_servers("edit", move |editor| {
        editor.replace(&name, |old, dotenv| {
            let old = unchanged(&user, &name, old, &seen_revision)?;
            move_new_secrets(&name, &change(old)?, old, dotenv)
        })
    });
    saved.await
}

pub async fn remove(user: &SignedIn, name: String, seen_revision: String) -> Result<(), UiError> {
    let (admin, user) = (&user.admin, user.clone());
    let removed = admin.edit_servers("remove", move |editor| {
        unchanged(&user, &name, editor.file()?.servers.get(&name), &seen_revision)?;
        editor.remove(&name)?;
        Ok(())
    });
    removed.await
}

fn unchanged<'a>(
    user: &SignedIn,
    name: &str,
    entry: Option<&'a Entry>,
    seen_revision: &str,
) -> Result<&'a Entry, UiError> {
    let message = "was changed in the file after this page was opened, so nothing was saved. \
                  Reload the page to see it as it is now";
    let entry = entry.filter(|entry| revision(user, entry) == seen_revision);
    entry.ok_or_else(|| UiError::new(StatusCode::CONFLICT, format!("{name:.100} {message}")))
}
