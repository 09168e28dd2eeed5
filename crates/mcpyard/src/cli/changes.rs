//! `tools --changes` and `approve`.

use anyhow::{Result, ensure};
use yard_api::words::{LocalTime, Quantity};
use yard_api::{ChangeView, Changes, Command};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{confirm, print_json, print_line};

pub fn show(locations: &Locations, name: String, json: bool) -> Result<()> {
    let changes: Changes = ask(locations, Command::Changes { name: name.clone() })?;
    if json {
        print_json(&changes);
        return Ok(());
    }
    changes.history.iter().rev().for_each(print_change);
    if changes.history.is_empty() {
        print_line(format!(
            "No tool, prompt or instruction of {name} has changed since it was first listed."
        ));
    }
    if !changes.pending.is_empty() {
        print_line(format!(
            "Withheld: {}. Run `mcpyard approve {name}`.",
            changes.pending.len().counted("definition")
        ));
    }
    Ok(())
}

pub fn approve(locations: &Locations, name: String, yes: bool) -> Result<()> {
    let Changes { pending, digest, .. } = ask(locations, Command::Changes { name: name.clone() })?;
    if pending.is_empty() {
        print_line(format!("Nothing of {name} awaits approval."));
        return Ok(());
    }
    pending.iter().for_each(print_change);
    ensure!(yes || confirm("Let clients see these?"), "nothing was approved. Answer y, or give --yes");
    ask::<()>(locations, Command::Approve { name, digest })?;
    print_line(format!("Approved {}.", pending.len().counted("definition")));
    Ok(())
}

fn print_change(change: &ChangeView) {
    let sha256 = change.sha256.as_ref().or(change.previous_sha256.as_ref()).map_or("", String::as_str);
    print_line(format!(
        "{}  {} {}  sha256 {sha256:.12}\n{}",
        change.at.clock(),
        change.verb(),
        change.subject,
        change.diff
    ));
}
