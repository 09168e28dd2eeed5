//! Makes this process one of a hub's replicas, or a command that works on their database.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use yard_cluster::{DATABASE_VARIABLE, Replica, SharedState};
use yard_store::SECRET_KEY_VARIABLE;

use crate::locations::Locations;

/// An empty file, by which a command that lacks the database's URL knows that it must not use local files instead.
const MARKER: &str = "replica.lock";

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// It does not connect yet.
pub fn shared_state(url: &str) -> Result<Arc<SharedState>> {
    SharedState::new(url, variable(SECRET_KEY_VARIABLE).as_deref()).map_err(|cause| anyhow!(cause))
}

/// If the environment names a database, the data directory's common documents are from now on those in it.
pub fn use_database(locations: &Locations) -> Result<Option<Arc<SharedState>>> {
    let Some(url) = variable(DATABASE_VARIABLE) else {
        ensure!(
            !locations.data_dir.join(MARKER).exists(),
            "{} is a replica's data directory. Set {DATABASE_VARIABLE} and {SECRET_KEY_VARIABLE} as for its `serve`",
            locations.data_dir.display()
        );
        return Ok(None);
    };
    let shared = shared_state(&url)?;
    yard_os::fs::share_documents(&locations.data_dir, shared.clone());
    Ok(Some(shared))
}

/// Without `advertised`, the others reach it at the address that it listens on. Returns the hub's volume too.
pub(crate) fn join(
    shared: Arc<SharedState>,
    locations: &Locations,
    advertised: Option<&str>,
    listening: SocketAddr,
) -> Result<(Arc<Replica>, Option<PathBuf>)> {
    let url = match advertised {
        Some(given) => origin(given).context(
            "the advertised URL: expected this replica's own address, with no path, such as http://10.0.0.5:3000",
        )?,
        None if listening.ip().is_unspecified() => {
            return Err(anyhow!(
                "a replica that listens on {} needs MCPYARD_ADVERTISE_URL: the address at which the others reach it",
                listening.ip()
            ));
        }
        None => format!("http://{listening}"),
    };
    shared.connect()?;
    let is_first = shared.is_empty()?;
    ensure!(
        !is_first
            || !["keys.json", "users.db", "versions.json"]
                .iter()
                .any(|it| locations.data_dir.join(it).exists()),
        "{} has a single hub's state, and the database has none. Run `mcpyard migrate --to URL` first, or choose another --data-dir",
        locations.data_dir.display()
    );
    let volume = yard_cluster::check_volume(&locations.data_dir).map_err(|cause| anyhow!(cause))?;
    yard_os::fs::open_private(&locations.data_dir.join(MARKER))?;
    Ok((Replica::join(shared, &url)?, volume))
}

fn origin(text: &str) -> Option<String> {
    let url = url::Url::parse(text.trim())
        .ok()
        .filter(|it| matches!(it.scheme(), "http" | "https") && it.path() == "/")?;
    let is_any_address =
        url.host_str()?.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_unspecified());
    (!is_any_address).then(|| url.origin().ascii_serialization())
}
