//! `state.json`: the servers that a person has switched off, on top of the server file, and the entries that
//! the file last had.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use yard_api::Error;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Switches {
    pub disabled: BTreeSet<String>,
    /// Each entry's fingerprint, by which a new name is told from a new server. `None` before the first is applied.
    pub entries: Option<BTreeMap<String, String>>,
    /// The same for disabled entries that have left the file. One that comes back as it was is still disabled.
    #[serde(default)]
    pub absent: BTreeMap<String, String>,
}

impl yard_os::fs::Document for Switches {
    const FORMAT: u32 = 1;
}

impl Switches {
    pub fn load(data_dir: &Path) -> Result<Switches, Error> {
        Ok(yard_os::fs::load(&path(data_dir)).map_err(Error::new)?.unwrap_or_default())
    }

    pub async fn set(data_dir: &Path, server: &str, is_on: bool) -> Result<(), Error> {
        let (path, server) = (path(data_dir), server.to_owned());
        let change = move |switches: &mut Switches| match is_on {
            true => _ = switches.disabled.remove(&server),
            false => _ = switches.disabled.insert(server),
        };
        let saved = tokio::task::spawn_blocking(move || yard_os::fs::update(&path, change)).await;
        saved.map_err(Error::new)?.map_err(Error::new)
    }
}

/// For an entry that was removed on purpose: the next server of its name, or of its settings, is a new one.
pub fn forget_entry(data_dir: &Path, server: &str) -> Result<(), Error> {
    let forget = |switches: &mut Switches| {
        switches.disabled.remove(server);
        switches.absent.remove(server);
        switches.entries.iter_mut().for_each(|entries| _ = entries.remove(server));
    };
    if path(data_dir).exists() {
        yard_os::fs::update(&path(data_dir), forget).map_err(Error::new)
    } else {
        Ok(())
    }
}

pub(crate) fn path(data_dir: &Path) -> PathBuf {
    data_dir.join("state.json")
}
