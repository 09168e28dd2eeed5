//! `outdated`, `update` and `rollback`.

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use yard_api::words::Quantity;
use yard_api::{Checked, Command, Updated, UpdatedAll};
use yard_daemon::client::{HubClient, ask};
use yard_daemon::locations::Locations;

use super::terminal::{print_json, print_line, print_stderr, print_table};

#[derive(clap::Args)]
pub struct UpdateFlags {
    /// Only this server
    name: Option<String>,
    /// An exact version in place of the latest. It may be an older one
    #[arg(long, value_name = "VERSION", requires = "name")]
    to: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn outdated(locations: &Locations, name: Option<String>, json: bool) -> Result<()> {
    let checked: Vec<Checked> = ask(locations, Command::Outdated { name })?;
    if json {
        print_json(&serde_json::json!({ "servers": checked }));
    } else if checked.is_empty() {
        print_line("No server is a `package`, so there is nothing to check.");
    } else {
        print_table(["SERVER", "PACKAGE", "INSTALLED", "LATEST", "STATUS"], checked.iter().map(row));
        for Checked { name, package, .. } in &checked {
            package.passed_over.iter().for_each(|why| print_line(format!("{name}: {why}")));
        }
    }
    let failures = checked.iter().filter_map(|server| Some((&server.name, server.error.as_ref()?)));
    let count = failures.inspect(|(name, error)| print_stderr(format!("{name}: {error}"))).count();
    ensure!(count == 0, "{} could not be checked", count.counted("server"));
    Ok(())
}

fn row(Checked { name, package, error }: &Checked) -> [String; 5] {
    let status = match package.is_outdated {
        _ if error.is_some() => "unknown",
        _ if package.installed.is_none() => "not installed yet",
        true if package.pinned.is_some() => "pinned",
        true => "update available",
        false => "up to date",
    };
    let [installed, latest] =
        [&package.installed, &package.latest].map(|it| it.clone().unwrap_or("-".into()));
    [name.clone(), package.name.clone(), installed, latest, status.into()]
}

pub fn update(locations: &Locations, UpdateFlags { name, to, json }: UpdateFlags) -> Result<()> {
    if let Some(name) = name {
        return change_version(locations, Command::Update { name, version: to }, json);
    }
    let all: UpdatedAll = ask_with_progress(locations, Command::UpdateAll)?;
    if json {
        print_json(&all);
    } else if all.updated.is_empty() && all.failed.is_empty() && all.skipped.is_empty() {
        print_line("Every server is up to date.");
    } else {
        all.updated.iter().for_each(print_updated);
        all.skipped.iter().for_each(print_line);
    }
    all.failed.iter().for_each(|failed| print_stderr(format!("{}: {}", failed.name, failed.error)));
    ensure!(all.failed.is_empty(), "{} could not be updated", all.failed.len().counted("server"));
    Ok(())
}

pub fn change_version(locations: &Locations, command: Command, json: bool) -> Result<()> {
    let updated: Updated = ask_with_progress(locations, command)?;
    if json {
        print_json(&updated)
    } else {
        print_updated(&updated)
    }
    Ok(())
}

fn ask_with_progress<T: DeserializeOwned>(locations: &Locations, command: Command) -> Result<T> {
    HubClient::open(locations)?.ask(command, &mut |step| print_stderr(format!("  {step}")))
}

fn print_updated(updated: &Updated) {
    let Updated { name, from, to, passed_over, tools, reset, kept } = updated;
    print_line(match from {
        _ if updated.is_unchanged() => format!("{name} is already at {to}."),
        Some(from) => format!("{name}: {from} -> {to}"),
        None => format!("{name}: installed {to}"),
    });
    passed_over.iter().for_each(|why| print_line(format!("  {why}")));
    let kept: Vec<_> = kept.iter().map(|file| file.display().to_string()).collect();
    let details = [
        ("tools added", &tools.added),
        ("tools removed", &tools.removed),
        ("tools changed", &tools.changed),
        ("state reset for", reset),
        ("other files, which gave way and are kept in", &kept),
    ];
    for (what, names) in details.into_iter().filter(|(_, names)| !names.is_empty()) {
        print_line(format!("  {what}: {}", names.join(", ")));
    }
}
