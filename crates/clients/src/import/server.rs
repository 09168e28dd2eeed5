//! A server that an import plans, and the clients' entries that will use it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use yard_config::Entry;

use super::PackageData;
use crate::inherited::is_local;
use crate::translate::RunSpec;
use crate::{EntryLocation, JsonObject};

pub struct Server {
    pub name: String,
    pub entry: Entry,
    /// The variables to add to `.env`.
    pub secrets: BTreeMap<String, String>,
    /// False if the server file has it already.
    pub is_new: bool,
    /// Data that the server wrote under `npx` or `uvx`, and that the hub's install does not have yet.
    pub stored: Option<PackageData>,
    pub client_entries: Vec<ClientEntry>,
}

/// A client's entry that is to run a server through the hub.
pub struct ClientEntry {
    pub place: EntryLocation,
    /// The project that it belongs to, or else where the import runs.
    pub workspace: PathBuf,
    /// Whether its file belongs to a project, so that other people may use it too.
    pub is_shared: bool,
    /// Why its `npx` or `uvx` line is imported as a command rather than as a package.
    pub stays_command: Option<String>,
    pub(super) launch: JsonObject,
    pub(super) variables: BTreeSet<String>,
    pub(super) run: Option<RunSpec>,
}

impl Server {
    /// Whether some client's runner updated the package at each launch.
    pub fn was_updated_at_launch(&self) -> bool {
        self.client_entries.iter().filter_map(|user| user.run.as_ref()).any(RunSpec::updates_at_launch)
    }

    /// Passes `variable` from each client's session to the server, if it is set.
    pub fn pass(&mut self, variable: &str) {
        if self.is_new && is_local(&self.entry) {
            self.entry.pass_env.add(variable);
            self.client_entries.iter_mut().for_each(|user| user.variables.extend([variable.to_owned()]));
        }
    }
}
