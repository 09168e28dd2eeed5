//! Offers nightly updates in place of those that `npx` and `uvx` made at each launch.

use anyhow::Result;
use jiff::civil::{Time, time};
use yard_config::edit::Draft;
use yard_daemon::locations::Locations;

use super::flags::Flags;
use crate::cli::terminal::{confirm, print_line};
use crate::cli::verify;

const NIGHTLY_TIME: Time = time(2, 0, 0, 0);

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
        print_line(format!("\nNo longer updated at each launch: {names}."));
        if flags.yes || !confirm("Update every package that is not pinned each night?") {
            print_line(
                "`mcpyard update` updates them now, and `mcpyard import --nightly` turns on nightly updates.",
            );
            return Ok(());
        }
    }
    verify::editor(locations).set_nightly(NIGHTLY_TIME)?;
    print_line(format!(
        "Nightly updates are on, at {}. See `updates` in the server file.",
        NIGHTLY_TIME.strftime("%H:%M")
    ));
    verify::reload(locations)
}
