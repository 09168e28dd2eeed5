//! `import --undo`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use yard_clients::UserEnv;
use yard_clients::import::{ImportLog, RestoreOutcome, Rewrite, Runners};
use yard_config::edit::Draft;
use yard_daemon::client::HubClient;
use yard_daemon::locations::{Locations, real_path};

use super::data;
use super::flags::Flags;
use crate::cli::terminal::print_line;
use crate::cli::verify;

pub fn run(locations: &Locations, flags: &Flags, machine: &UserEnv, ledger: &mut ImportLog) -> Result<()> {
    let named: Vec<_> = flags.files.iter().map(|file| real_path(&machine.cwd.join(file))).collect();
    let mut rewrites = ledger.rewrites();
    rewrites.retain(|Rewrite { place, .. }| match named.is_empty() {
        true => flags.client.is_none_or(|client| client == place.client),
        false => named.contains(&real_path(&place.file)),
    });
    rewrites.retain(|it| flags.only.is_empty() || flags.only.iter().any(|name| name == it.place.name()));
    if rewrites.is_empty() {
        print_line("No entry is left to restore.");
    }
    if flags.dry_run {
        rewrites.iter().for_each(|rewrite| print_line(format!("would restore {}", rewrite.place)));
        return Ok(());
    }
    let (runners, mut is_complete) = (Runners::new(machine), true);
    let mut holds = BTreeMap::new();
    verify::follow_renames(locations);
    for rewrite in &rewrites {
        let place = &rewrite.place;
        let handed_back = data::hand_back(locations, &runners, rewrite, &|name| holds.contains_key(name));
        match handed_back.map(|hold| holds.extend(hold)).and_then(|()| Ok(ledger.restore(rewrite)?)) {
            Ok(RestoreOutcome::Restored) => print_line(format!("restored {place}")),
            Ok(RestoreOutcome::Skipped) => {
                print_line(format!("left {place} alone: it was removed or replaced since"))
            }
            Err(error) => {
                is_complete = false;
                print_line(format!("{place} still runs through the hub: {error:#}"));
            }
        }
    }
    for name in ledger.unused_servers() {
        let was_there = Draft::open(&locations.config)?.entry_text(&name).is_some();
        match ledger.remove_imported_server(&name)? {
            true if !was_there => {}
            true => {
                verify::editor(locations).forget(&name)?;
                print_line(format!("removed {name} from the server file"));
            }
            false => print_line(format!(
                "{name} stays in the server file, as it was edited. `mcpyard remove {name}` removes it"
            )),
        }
    }
    // The hub also notices by itself, a moment later.
    _ = verify::reload(locations);
    holds.into_values().for_each(HubClient::release);
    ensure!(is_complete, "some entries were not restored. Fix the causes above, and undo again");
    if !rewrites.is_empty() {
        print_line("\nRestart the clients, so that they run their servers themselves.");
        print_line("`mcpyard prune` deletes the installs that the hub no longer needs.");
    }
    Ok(())
}
