//! `sandbox`: what confines a server, and what that has refused.

use anyhow::Result;
use yard_api::words::LocalTime;
use yard_api::{Command, SandboxView};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{print_json, print_line, print_table};

pub fn run(locations: &Locations, name: String, json: bool) -> Result<()> {
    let view: SandboxView = ask(locations, Command::Sandbox { name: name.clone() })?;
    if json {
        print_json(&view);
        return Ok(());
    }
    print_summary(&name, &view);
    let Some(rules) = &view.rules else { return Ok(()) };
    print_line("");
    rules.rows().iter().for_each(|(key, value)| print_line(format!("  {key:9}{value}")));
    print_line("");
    if view.refusals.is_empty() {
        print_line("Nothing has been refused since the hub started.");
    } else {
        let rows = view.refusals.into_iter().map(|it| [it.at.clock(), it.what, it.allowed_by]);
        print_table(["WHEN", "REFUSED", "TO ALLOW IT, ADD"], rows);
    }
    Ok(())
}

pub fn print_summary(name: &str, view: &SandboxView) {
    print_line(format!("The sandbox of {name}: {}.", view.summary));
}
