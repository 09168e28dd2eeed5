//! Offers nightly updates in place of those that `npx` and `uvx` made at each launch.

use anyhow::Result;
use jiff::civil::{Time, time};
use yard_config::edit::{Draft, EditLock};
use yard_daemon::locations::Locations;

use super::Flags;
use crate::cli::terminal::{confirm, say};
use crate::cli::trial;

const AT: Time = time(2, 0, 0, 0);

pub fn offer(locations: &Locations, flags: &Flags, updated_at_launch: &[String]) -> Result<()> {
    if flags.dry_run || (updated_at_launch.is_empty() && !flags.nightly) {
        return Ok(());
    }
    let file = Draft::open(&locations.config)?.parsed().clone();
    let imported = updated_at_launch.iter().filter(|name| file.servers.contains_key(*name));
    let names = Vec::from_iter(imported.map(String::as_str)).join(", ");
    if file.updates.nightly.is_some() || (names.is_empty() && !flags.nightly) {
        return Ok(());
    }
    if !flags.nightly {
        say(format!("\nNo longer updated at each launch: {names}."));
        if flags.yes || !confirm("Update every package that is not pinned each night?") {
            say(
                "`mcpyard update` updates them now, and `mcpyard import --nightly` turns on nightly updates.",
            );
            return Ok(());
        }
    }
    // Opened afresh, as the file may have been edited while the question stood.
    let lock = EditLock::for_server_file(&locations.config);
    let mut draft = Draft::open(&locations.config)?;
    draft.set_nightly(AT)?;
    draft.save()?;
    drop(lock);
    say(format!("Nightly updates are on, at {}. See `updates` in the server file.", AT.strftime("%H:%M")));
    trial::reload(locations)
}
