//! Adding a server to the server file and removing it, together with its secrets in `.env`.

use std::path::Path;

use yard_config::edit::{Draft, remove_variables, set_variables};
use yard_config::{Entry, ServerFile, load_editable_dotenv};

use crate::{Error, extract_secrets, secret_prefix};

/// Gives the names of the variables that its credentials moved to.
pub fn add_server(server_file: &Path, name: &str, mut entry: Entry) -> Result<Vec<String>, Error> {
    let (mut draft, dotenv) = (Draft::open(server_file)?, load_editable_dotenv(server_file)?);
    let secrets = extract_secrets(name, &mut entry, &dotenv);
    draft.add(name, &entry)?;
    // Before the entry, so that a running hub never sees it without them.
    set_variables(server_file, &secrets)?;
    if let Err(error) = draft.save() {
        let fresh = secrets.into_keys().filter(|name| !dotenv.contains_key(name));
        remove_variables(server_file, &fresh.collect::<Vec<_>>())?;
        return Err(error.into());
    }
    Ok(secrets.into_keys().collect())
}

/// Gives the variables that left `.env` with it: those named after it that no other entry uses.
pub fn remove_server(server_file: &Path, name: &str) -> Result<Vec<String>, Error> {
    let (mut draft, dotenv) = (Draft::open(server_file)?, load_editable_dotenv(server_file)?);
    let before = draft.parsed().clone();
    draft.remove(name)?;
    draft.save()?;
    let is_orphan = |variable: &String| {
        variable.starts_with(&secret_prefix(name))
            && uses(&before, variable)
            && !uses(draft.parsed(), variable)
    };
    let orphans: Vec<_> = dotenv.into_keys().filter(is_orphan).collect();
    remove_variables(server_file, &orphans)?;
    Ok(orphans)
}

fn uses(file: &ServerFile, variable: &str) -> bool {
    file.servers.values().flat_map(Entry::variables).any(|name| name == variable)
}
