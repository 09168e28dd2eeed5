//! `prune`: deletes the installs that no entry runs.

use anyhow::{Result, ensure};
use yard_api::words::Quantity;
use yard_api::{Command, Prunable};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{confirm, print_line, print_table};
use super::verify;

#[derive(clap::Args)]
pub struct Flags {
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
    /// List them, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(locations: &Locations, flags: Flags) -> Result<()> {
    let locations = &verify::require_config(locations);
    let unused: Vec<Prunable> = ask(locations, Command::Prune { delete: None })?;
    if unused.is_empty() {
        print_line("No install is unused.");
        return Ok(());
    }
    let row = |install: &Prunable| {
        let data = if install.keeps_data { "stays there" } else { "none" };
        [install.path.display().to_string(), install.bytes.as_size(), data.into()]
    };
    print_table(["UNUSED INSTALL", "SIZE", "THE SERVER'S DATA"], unused.iter().map(row));
    if flags.dry_run {
        return Ok(());
    }
    ensure!(flags.yes || confirm("\nDelete these?"), "nothing was deleted. Answer y, or give --yes");
    let delete = Some(unused.into_iter().map(|install| install.path).collect());
    let deleted: Vec<Prunable> = ask(locations, Command::Prune { delete })?;
    let freed = deleted.iter().map(|install| install.bytes).sum::<u64>().as_size();
    print_line(format!("\nDeleted {}, of {freed}.", deleted.len().counted("install")));
    Ok(())
}
