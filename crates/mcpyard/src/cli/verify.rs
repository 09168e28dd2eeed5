//! Has the hub start a server to verify its entry, and cleans up after one that does not work.

use std::path::Path;

use anyhow::{Context, Result};
use yard_api::{Command, Reloaded, ServerView, Status};
use yard_config::{Entry, Source};
use yard_daemon::client::{HubClient, ask};
use yard_daemon::locations::Locations;
use yard_packages::Deployment;

use super::terminal::print_stderr;

/// How many servers are installed at once.
const MAX_PARALLEL: usize = 4;

pub struct Failure {
    pub cause: String,
    pub needs_login: bool,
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
        // A failure is a step too, and the caller reports it.
        let mut show = |step: &str| {
            if ["installing ", "installed ", "resolving "].iter().any(|start| step.starts_with(start)) {
                print_stderr(format!("{name}: {step}"));
            }
        };
        client.in_folder(workspace).ask(Command::Ready { name: name.into() }, &mut show)
    });
    ready.map_err(|error| Failure {
        cause: format!("{error:#}"),
        needs_login: view(locations, name).is_some_and(|server| server.needs_login),
    })
}

fn view(locations: &Locations, name: &str) -> Option<ServerView> {
    let mut client = HubClient::to_running_hub(locations).ok()??;
    client.ask::<Status>(Command::Status { name: Some(name.into()) }, &mut |_| {}).ok()?.servers.pop()
}

/// Runs `work` on each item, a few in parallel, and returns the results in the items' order.
pub fn for_each<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = parking_lot::Mutex::new(items.iter().enumerate());
    let worker =
        || std::iter::from_fn(|| queue.lock().next()).map(|(at, item)| (at, work(item))).collect::<Vec<_>>();
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let workers = [(); MAX_PARALLEL].map(|()| scope.spawn(worker));
        workers.into_iter().flat_map(|worker| worker.join().expect("it does not panic")).collect()
    });
    outcomes.sort_by_key(|(at, _)| *at);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

pub fn deployment(locations: &Locations, name: &str, entry: &Entry) -> Option<Deployment> {
    let Source::Package(package) = &entry.source else { return None };
    Some(Deployment::new(&locations.data_dir, name, package))
}

/// Forgets a removed entry, so that the hub does not take a later one for its rename.
pub fn forget(locations: &Locations, name: &str) -> Result<()> {
    yard_hub::forget_entry(&locations.data_dir, name)?;
    reload(locations).context("the running hub did not apply it")
}

/// Like [`forget`], and also deletes the server's install, unless the server has ever worked.
pub fn discard(locations: &Locations, name: &str, entry: &Entry) -> Result<()> {
    _ = forget(locations, name);
    if let Some(deployment) = deployment(locations, name, entry) {
        // Returns once its processes are gone.
        _ = HubClient::to_running_hub(locations).ok().flatten().map(|client| client.hold(name));
        deployment.abandon()?;
    }
    // This removes the folder only if it is empty.
    _ = std::fs::remove_dir(locations.data_dir.join("work").join(name));
    Ok(())
}
