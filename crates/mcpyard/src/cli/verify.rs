//! Has the hub start a server to verify its entry, and cleans up after one that does not work.

use std::path::Path;

use anyhow::Result;
use yard_admin::Editor;
use yard_api::{Command, Reloaded, ServerView, Status};
use yard_config::{Entry, Source};
use yard_daemon::client::{HubClient, ask};
use yard_daemon::locations::Locations;
use yard_packages::Deployment;

use super::terminal::print_stderr;

pub struct Failure {
    pub cause: String,
    pub needs_login: bool,
    pub needs_scripts: bool,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Failure {
        Failure { cause: format!("{error:#}"), needs_login: false, needs_scripts: false }
    }
}

/// Makes a running hub with another server file refuse, since it would know nothing of an edit to this one.
pub fn require_config(locations: &Locations) -> Locations {
    Locations { is_config_named: true, ..locations.clone() }
}

/// Has the hub apply the server file, if one is running.
pub fn reload(locations: &Locations) -> Result<()> {
    let Some(mut client) = HubClient::to_running_hub(locations)? else { return Ok(()) };
    client.ask::<Reloaded>(Command::ApplyEdits, &mut |_| {}).map(drop)
}

/// Call it before an edit. It lets a hub detect renamed entries, which it cannot once the old name is reused.
pub fn follow_renames(locations: &Locations) {
    if locations.data_dir.join("state.json").exists() {
        // If the file is invalid, the edit reports that.
        _ = ask::<Reloaded>(locations, Command::ApplyEdits);
    }
}

/// Installs and lists the server as for a session in `workspace`, and prints the steps.
pub fn start_and_list(
    locations: &Locations,
    name: &str,
    workspace: Option<&Path>,
) -> Result<ServerView, Failure> {
    let ready = HubClient::open(locations).and_then(|client| {
        let mut show = |step: &str| print_stderr(format!("{name}: {step}"));
        client.in_folder(workspace).ask(Command::Ready { name: name.into() }, &mut show)
    });
    ready.map_err(|error| match view(locations, name) {
        Some(ServerView { needs_login, needs_scripts, .. }) => {
            Failure { needs_login, needs_scripts, ..error.into() }
        }
        None => error.into(),
    })
}

fn view(locations: &Locations, name: &str) -> Option<ServerView> {
    let mut client = HubClient::to_running_hub(locations).ok()??;
    client.ask::<Status>(Command::Status { name: Some(name.into()) }, &mut |_| {}).ok()?.servers.pop()
}

pub fn deployment(locations: &Locations, name: &str, entry: &Entry) -> Option<Deployment> {
    let Source::Package(package) = &entry.source else { return None };
    Some(Deployment::new(&locations.data_dir, name, package))
}

pub fn editor(locations: &Locations) -> Editor {
    Editor::new(&locations.config, &locations.data_dir)
}

/// Has the hub delete what it made for an entry that has left the file, unless that server has ever worked.
pub fn discard(locations: &Locations, name: &str, entry: &Entry) -> Result<()> {
    let Ok(Some(mut client)) = HubClient::to_running_hub(locations) else { return Ok(()) };
    let package = if let Source::Package(package) = &entry.source { Some(package.clone()) } else { None };
    client.ask(Command::Discard { name: name.into(), package }, &mut |_| {})
}
