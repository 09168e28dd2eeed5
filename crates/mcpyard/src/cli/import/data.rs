//! Moves a server's files between `npx` or `uvx` and the hub's install, while no process of it runs on either side.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use yard_clients::import::{PackageData, Rewrite, Runners, Server};
use yard_daemon::client::HubClient;
use yard_daemon::locations::Locations;
use yard_os::process::ProcessTable;
use yard_packages::{Deployment, FileSet, Versions};

use crate::cli::terminal::print_line;
use crate::cli::verify;

/// A server whose client has just been closed may still be saving.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

/// Whether the hub's install has data files. Ask before the trial start, whose files are not the user's data.
pub fn has_files(locations: &Locations, server: &Server) -> bool {
    let files = || {
        let deployment = verify::deployment(locations, &server.name, &server.entry)?;
        let record = deployment.record().ok()?;
        Some(deployment.install_dir().ok()?.files(&record.current?).map_or(true, |files| !files.is_empty()))
    };
    files().unwrap_or(false)
}

/// Copies the server's files into the hub's install. Call it only while no entry runs the server through the hub.
pub fn take_over(locations: &Locations, runners: &Runners, server: &Server, had_files: bool) -> Result<()> {
    let name = &server.name;
    let Some(deployment) = verify::deployment(locations, name, &server.entry) else { return Ok(()) };
    let look = || {
        server
            .client_entries
            .iter()
            .filter_map(|user| runners.current_data(user))
            .max_by_key(|it| !it.is_empty())
    };
    let Some(stored) = look() else { return Ok(()) };
    if stored.is_empty() {
        if let Some(pid) = ProcessTable::read().users_of(stored.root()).first() {
            let folder = stored.root().display();
            print_line(format!(
                "{name}: process {pid} still runs it from {folder}. Anything that it saves later stays there"
            ));
        }
        return Ok(());
    }
    wait_for_exit(&stored, "import")?;
    let hold = HubClient::open(locations)?.hold(name)?;
    let (stored, install) = look().zip(deployment.ready()).context("its install is gone. Import again")?;
    let received = deployment.install_dir()?.receive(&install.version, &files_of(&stored), had_files);
    hold.release();
    if let Some(kept) = received.context("its data cannot be copied")? {
        print_line(format!("{name}: the files that the hub had for it are kept in {}", kept.display()));
    }
    Ok(())
}

/// Copies the server's files to where the restored entry will run it. The server stays stopped until the returned
/// client is dropped, so that no write comes after the copy.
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
    let (version, install_dir) =
        (deployment.record()?.current.unwrap_or_default(), deployment.install_dir()?);
    if !install_dir.files(&version)?.is_empty() {
        let stored = runners.data_after_restore(rewrite)?;
        wait_for_exit(&stored, "undo")?;
        // A process that was exiting may have saved more files.
        let stored = Runners::rescan(rewrite, stored).context("the client's install is gone. Undo again")?;
        if let Some(kept) = install_dir.hand_back(&version, &files_of(&stored))? {
            print_line(format!(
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
