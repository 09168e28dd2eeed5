//! `state.json`: the servers that a person has disabled, on top of the server file, and the entries that
//! the file last had.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use yard_api::Error;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DisabledServers {
    pub disabled: BTreeSet<String>,
    /// Each entry's fingerprint, by which a new name is told from a new server. `None` before the first is applied.
    pub entries: Option<BTreeMap<String, String>>,
    /// The same for disabled entries that have left the file. One that comes back as it was is still disabled.
    #[serde(default)]
    pub absent: BTreeMap<String, String>,
}

impl yard_os::fs::Document for DisabledServers {
    const FORMAT: u32 = 1;
}

impl DisabledServers {
    pub fn path(data_dir: &Path) -> PathBuf {
        data_dir.join("state.json")
    }

    pub fn load(data_dir: &Path) -> Result<DisabledServers, Error> {
        Ok(yard_os::fs::load(&DisabledServers::path(data_dir)).map_err(Error::new)?.unwrap_or_default())
    }

    pub async fn set(data_dir: &Path, server: &str, is_enabled: bool) -> Result<(), Error> {
        let (path, server) = (DisabledServers::path(data_dir), server.to_owned());
        let change = move |state: &mut DisabledServers| match is_enabled {
            true => _ = state.disabled.remove(&server),
            false => _ = state.disabled.insert(server),
        };
        yard_os::blocking(move || yard_os::fs::update(&path, change)).await.map_err(Error::new)
    }
}

/// For an entry that was removed on purpose: the next server of its name, or of its settings, is a new one.
pub(crate) fn forget_entry(data_dir: &Path, server: &str) -> Result<(), Error> {
    let forget = |state: &mut DisabledServers| {
        state.disabled.remove(server);
        state.absent.remove(server);
        state.entries.iter_mut().for_each(|entries| _ = entries.remove(server));
    };
    if DisabledServers::load(data_dir)? != DisabledServers::default() {
        yard_os::fs::update(&DisabledServers::path(data_dir), forget).map_err(Error::new)
    } else {
        Ok(())
    }
}
