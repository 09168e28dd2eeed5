//! Moves a server's files between `npx` or `uvx` and the hub's install, while no process of it runs on either side.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use yard_clients::import::{PackageData, Rewrite, Runners, Server};
use yard_daemon::client::HubClient;
use yard_daemon::locations::Locations;
use yard_os::process::ProcessTable;
use yard_packages::{Deployment, FileSet, Versions};

use crate::cli::terminal::say;
use crate::cli::trial;

/// A server whose client has just been closed may still be saving.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

/// Whether the hub has files of this server's. Any that it has after a trial alone are nobody's data.
pub fn has_files(locations: &Locations, server: &Server) -> bool {
    let files = || {
        let deployment = trial::deployment(locations, &server.name, &server.entry)?;
        let record = deployment.record().ok()?;
        Some(deployment.install_dir().ok()?.files(&record.current?).map_or(true, |files| !files.is_empty()))
    };
    files().unwrap_or(false)
}

/// For a server that no entry runs through the hub yet.
pub fn take_over(locations: &Locations, runners: &Runners, server: &Server, had_files: bool) -> Result<()> {
    let name = &server.name;
    let Some(deployment) = trial::deployment(locations, name, &server.entry) else { return Ok(()) };
    let look = || {
        server
            .client_entries
            .iter()
            .filter_map(|user| runners.current_data(user))
            .max_by_key(|it| !it.is_empty())
    };
    let Some(stored) = look() else { return Ok(()) };
    if let (Some(pid), true) = (ProcessTable::read().users_of(stored.root()).first(), stored.is_empty()) {
        let folder = stored.root().display();
        say(format!(
            "{name}: process {pid} still runs it from {folder}. Anything that it saves later stays there"
        ));
    }
    if stored.is_empty() {
        return Ok(());
    }
    wait_for_exit(&stored, "import")?;
    let hold = HubClient::open(locations)?.hold(name)?;
    let (stored, install) = look().zip(deployment.ready()).context("its install is gone. Import again")?;
    let received = deployment.install_dir()?.receive(&install.version, &files_of(&stored), had_files);
    hold.release();
    if let Some(kept) = received.context("its data cannot be copied")? {
        say(format!("{name}: the files that the hub had for it are kept in {}", kept.display()));
    }
    Ok(())
}

/// Copies the server's files to where the restored entry will run it. The server stays stopped until the returned
/// line is dropped, so that no write comes after the copy.
pub fn hand_back(
    locations: &Locations,
    runners: &Runners,
    rewrite: &Rewrite,
    is_held: &dyn Fn(&str) -> bool,
) -> Result<Option<(String, HubClient)>> {
    let Some(package) = rewrite.package() else { return Ok(None) };
    let name =
        Versions::new(&locations.data_dir).records()?.present_name(&rewrite.server, &package).to_owned();
    let deployment = Deployment::new(&locations.data_dir, &name, &package);
    if deployment.record()?.current.is_none() {
        return Ok(None);
    }
    let hold = (!is_held(&name)).then(|| HubClient::open(locations)?.hold(&name)).transpose()?;
    deployment.settle()?;
    let (version, shelf) = (deployment.record()?.current.unwrap_or_default(), deployment.install_dir()?);
    if !shelf.files(&version)?.is_empty() {
        wait_for_exit(&runners.data_after_restore(rewrite)?, "undo")?;
        if let Some(kept) = shelf.hand_back(&version, &files_of(&runners.data_after_restore(rewrite)?))? {
            say(format!(
                "{name}: there were two sets of its files. The one that gave way is kept in {}",
                kept.display()
            ));
        }
    }
    Ok(hold.map(|hold| (name, hold)))
}

fn files_of(stored: &PackageData) -> FileSet {
    FileSet::new(stored.root(), stored.paths())
}

fn wait_for_exit(stored: &PackageData, command: &str) -> Result<()> {
    let began = Instant::now();
    while let Some(pid) = ProcessTable::read().users_of(stored.root()).first() {
        ensure!(
            began.elapsed() < EXIT_TIMEOUT,
            "its files cannot move while process {pid} runs it from {}. Close that client, and {command} again",
            stored.root().display()
        );
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
