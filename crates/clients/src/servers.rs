//! Adding a server to the server file and removing it, together with its secrets in `.env`.

use std::path::Path;

use yard_config::edit::{Draft, EditLock, remove_variables, set_variables};
use yard_config::{Entry, ServerFile, load_editable_dotenv};

use crate::one_password::{add_references, references};
use crate::secrets::Extractor;
use crate::{Error, secret_prefix};

/// Adds a server, and moves its secrets to `.env`. Returns their variables' names. Values in `known` are treated as
/// secrets whatever they look like.
pub fn add_server(
    server_file: &Path,
    name: &str,
    mut entry: Entry,
    known: &[String],
) -> Result<Vec<String>, Error> {
    let _lock = EditLock::for_server_file(server_file);
    let (mut draft, mut dotenv) = (Draft::open(server_file)?, load_editable_dotenv(server_file)?);
    dotenv.extend(references(draft.parsed()));
    let secrets = Extractor::new(name, &dotenv).with_known(known).run(&mut entry);
    draft.add(name, &entry)?;
    let secrets = add_references(&mut draft, secrets)?;
    // Secrets are written first, so that a running hub never sees the entry without them.
    set_variables(server_file, &secrets)?;
    if let Err(error) = draft.save() {
        let fresh = secrets.into_keys().filter(|name| !dotenv.contains_key(name));
        remove_variables(server_file, &fresh.collect::<Vec<_>>())?;
        return Err(error.into());
    }
    Ok(secrets.into_keys().collect())
}

/// Removes a server and its secrets. Returns the names of the variables removed from `.env`. Those `in_use` stay.
pub fn remove_server(server_file: &Path, name: &str, in_use: &[String]) -> Result<Vec<String>, Error> {
    let _lock = EditLock::for_server_file(server_file);
    let mut draft = Draft::open(server_file)?;
    let entry = draft.parsed().servers.get(name).cloned();
    // Fail on a broken `.env` now, while the entry is still there.
    load_editable_dotenv(server_file)?;
    draft.remove(name)?;
    for variable in entry.iter().flat_map(Entry::variables).filter(|it| it.starts_with("MCPYARD_")) {
        let ServerFile { servers, secrets, .. } = draft.parsed();
        if secrets.contains_key(variable)
            && !in_use.iter().any(|it| it == variable)
            && !servers.values().flat_map(Entry::variables).any(|it| it == variable)
        {
            draft.set_secret(variable, None)?;
        }
    }
    draft.save()?;
    entry.map_or(Ok(Vec::new()), |entry| remove_unused_secrets(server_file, &draft, name, &entry, in_use))
}

/// Deletes the secrets that were stored for the server `name`, whose entry was `old`, and that `draft` no longer names.
pub fn remove_unused_secrets(
    server_file: &Path,
    draft: &Draft,
    name: &str,
    old: &Entry,
    in_use: &[String],
) -> Result<Vec<String>, Error> {
    let own = secret_prefix(name);
    // The variables of a server `a-b` also start with the prefix of a server `a`.
    let others = draft.parsed().servers.keys().map(|other| secret_prefix(other));
    let longer: Vec<_> = others.filter(|prefix| prefix.len() > own.len()).collect();
    let is_unused = |variable: &String| {
        let is_named_after_it =
            variable.starts_with(&own) && !longer.iter().any(|other| variable.starts_with(other));
        // After a rename, its secrets have the old name.
        let was_its_own = variable.starts_with("MCPYARD_") && old.variables().any(|used| used == variable);
        (is_named_after_it || was_its_own) && !draft.mentions(variable) && !in_use.contains(variable)
    };
    let unused: Vec<_> = load_editable_dotenv(server_file)?.into_keys().filter(is_unused).collect();
    remove_variables(server_file, &unused)?;
    Ok(unused)
}
