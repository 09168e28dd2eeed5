//! Changes to the server file, each applied by the hub before it returns.

use axum::http::StatusCode;
use yard_clients::{add_server, refuse_placeholders, remove_server, remove_unused_secrets};
use yard_config::edit::{Draft, EditLock, set_variables};
use yard_config::{Entry, load_editable_dotenv};
use yard_hub::forget_entry;

use super::secrets::move_new_secrets;
use crate::ACTOR;
use crate::guard::Owner;
use crate::reply::Refusal;

/// Of one entry, so that changes to others stand in nobody's way. It is keyed, as the entry may hold a secret.
pub fn revision(owner: &Owner, entry: &Entry) -> String {
    owner.hub().seal().close(&(), &("entry", entry.to_json()))
}

/// The server file to edit, or why it cannot be.
pub fn open(owner: &Owner) -> Result<Draft, Refusal> {
    let draft = Draft::open(owner.hub().config_path())
        .map_err(|error| Refusal::invalid(format!("The server file has a fault to fix first. {error}")))?;
    match draft.read_only() {
        Some(reason) => Err(Refusal::invalid(format!("The server file cannot be changed, because {reason}"))),
        None => Ok(draft),
    }
}

/// If one is refused, none is added.
pub fn add(owner: &Owner, servers: &[(&str, Entry)]) -> Result<(), Refusal> {
    let mut rehearsal = open(owner)?;
    servers.iter().try_for_each(|(_, entry)| refuse_placeholders(entry))?;
    servers.iter().try_for_each(|(name, entry)| rehearsal.add(name, entry))?;
    for (name, entry) in servers {
        add_server(owner.hub().config_path(), name, entry.clone(), &[])?;
        apply(owner, "add", name);
    }
    Ok(())
}

pub fn replace(
    owner: &Owner,
    name: &str,
    seen_revision: &str,
    change: impl FnOnce(&Entry) -> Result<Entry, Refusal>,
) -> Result<(), Refusal> {
    let _lock = EditLock::for_server_file(owner.hub().config_path());
    let (path, (mut draft, old)) = (owner.hub().config_path(), open_at(owner, name, seen_revision)?);
    let (entry, secrets) = move_new_secrets(name, &change(&old)?, &old, &load_editable_dotenv(path)?)?;
    draft.replace(name, &entry)?;
    set_variables(path, &secrets)?;
    draft.save()?;
    let cleared = remove_unused_secrets(path, &draft, name, &old);
    apply(owner, "edit", name);
    cleared?;
    Ok(())
}

pub fn remove(owner: &Owner, name: &str, seen_revision: &str) -> Result<(), Refusal> {
    open_at(owner, name, seen_revision)?;
    remove_server(owner.hub().config_path(), name)?;
    let forgotten = forget_entry(owner.hub().data_dir(), name);
    apply(owner, "remove", name);
    Ok(forgotten?)
}

/// With the server's entry, if that is still the one that the form was made from.
fn open_at(owner: &Owner, name: &str, seen_revision: &str) -> Result<(Draft, Entry), Refusal> {
    let draft = open(owner)?;
    let entry =
        draft.parsed().servers.get(name).filter(|entry| revision(owner, entry) == seen_revision).cloned();
    let advice = "was changed in the file after this page was opened, so nothing was saved. \
                  Reload the page to see it as it is now";
    Ok((draft, entry.ok_or_else(|| Refusal::new(StatusCode::CONFLICT, format!("{name:.100} {advice}")))?))
}

fn apply(owner: &Owner, action: &str, server: &str) {
    owner.journal().record_action(ACTOR, action, Some(server), None);
    owner.admin.apply_edit(server);
}
