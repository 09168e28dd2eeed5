//! `migrate`: copies a single hub's state into the database and the volume of replicas. The original stays as it is.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use yard_cluster::{Kind, VOLUME_FOLDER};
use yard_config::{ServerFile, Source};
use yard_daemon::locations::Locations;
use yard_daemon::replica;
use yard_packages::Deployment;

use super::terminal::print_line;

/// The folders of a data directory that hold servers' own files.
const FILE_FOLDERS: [&str; 3] = ["kept", "users", "work"];

#[derive(clap::Args)]
pub struct Flags {
    /// The empty database, as postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, env = "MCPYARD_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    to: String,
    /// Where the replicas' shared volume is mounted, for the servers' own files [default: DATA_DIR/shared]
    #[arg(long, value_name = "DIR")]
    volume: Option<PathBuf>,
}

pub fn run(locations: &Locations, flags: Flags) -> Result<()> {
    let (data_dir, shared) = (&locations.data_dir, replica::shared_state(&flags.to)?);
    let documents = documents(data_dir)?;
    ensure!(
        !documents.is_empty(),
        "{} has no hub's state. Name its data directory with --data-dir",
        data_dir.display()
    );
    let hub_lock = yard_os::fs::open_private(&locations.hub_lock()?)?;
    hub_lock.try_lock().map_err(|_| {
        anyhow!("the hub is running. Run `mcpyard stop` first, so that nothing changes meanwhile")
    })?;
    shared.connect()?;
    const IN_USE: &str = "that database has a hub's state already, so nothing was copied";
    ensure!(shared.is_empty()?, IN_USE);

    let volume = flags.volume.unwrap_or_else(|| data_dir.join(VOLUME_FOLDER));
    ensure!(
        !FILE_FOLDERS.iter().chain(&["packages", "volume.json"]).any(|name| volume.join(name).exists()),
        "{} has a hub's files already, which this would overwrite. Give an empty volume",
        volume.display()
    );
    let volume_id =
        copy_files(locations, &volume)?.then(|| yard_cluster::mark_volume(&volume)).transpose()?;
    let volume_id = volume_id.map(fs_err::read_to_string).transpose()?;
    let key = replica::variable(yard_store::SECRET_KEY_VARIABLE).unwrap_or_default();
    // One transaction, so that a failure leaves the database empty.
    let users = shared.write(|_| {
        shared.is_empty()?.then_some(()).ok_or_else(|| io::Error::other(IN_USE))?;
        let all = documents.iter().map(|(name, text)| (name.as_str(), text));
        for (name, text) in all.chain(volume_id.iter().map(|id| ("volume.json", id))) {
            shared.set(Kind::Document, name, Some(text))?;
        }
        yard_journal::copy_activity(data_dir, &shared.database).map_err(io::Error::other)?;
        Ok(yard_team::copy_users(data_dir, &key, &shared).map_err(io::Error::other)?)
    })?;
    print_line(format!(
        "The database now has this hub's keys, switches, versions, sign-ins, approvals and activity, and its users ({users})."
    ));
    if volume_id.is_some() {
        print_line(format!(
            "The servers' files are in {}. Mount it at DATA_DIR/{VOLUME_FOLDER} on every replica.",
            volume.display()
        ));
    }
    print_line(format!(
        "What servers keep in your home folder belongs in {VOLUME_FOLDER}/home, and was not copied."
    ));
    Ok(())
}

/// Each with its path in the data directory.
fn documents(data_dir: &Path) -> Result<Vec<(String, String)>> {
    let (mut found, mut folders) = (Vec::new(), vec![data_dir.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            let name = path.strip_prefix(data_dir)?.to_string_lossy().into_owned();
            if path.is_dir() && yard_os::fs::is_common_document(&format!("{name}/any.json")) {
                folders.push(path);
            } else if yard_os::fs::is_common_document(&name) {
                found.push((name, fs_err::read_to_string(path)?));
            }
        }
    }
    Ok(found)
}

/// Returns whether there is a volume. It is an error if there are files, and none.
fn copy_files(locations: &Locations, volume: &Path) -> Result<bool> {
    let (data_dir, mut packages) = (&locations.data_dir, Vec::new());
    for (name, entry) in &ServerFile::load(&locations.config)?.servers {
        if let Source::Package(package) = &entry.source {
            let deployment = Deployment::new(data_dir, name, package);
            if let Some(install) = deployment.current()
                && !deployment.install_dir()?.files(&install.version)?.is_empty()
            {
                packages.push((package.clone(), install));
            }
        }
    }
    let has_entries = |folder: &Path| folder.read_dir().is_ok_and(|mut all| all.next().is_some());
    let has_files = |folder: &PathBuf| {
        folder.read_dir().into_iter().flatten().flatten().any(|it| has_entries(&it.path()))
    };
    let folders: Vec<_> = FILE_FOLDERS.iter().map(|name| data_dir.join(name)).filter(has_files).collect();
    if !volume.is_dir() {
        ensure!(
            folders.is_empty() && packages.is_empty(),
            "servers keep files in {}, which replicas need on a shared volume. Mount it at {}, or name it with --volume",
            data_dir.display(),
            volume.display()
        );
        return Ok(false);
    }
    for folder in folders {
        let copied =
            Command::new("cp").arg("-RPp").arg(&folder).arg(volume).status().context("cannot run cp")?;
        ensure!(copied.success(), "{} could not be copied to {}", folder.display(), volume.display());
    }
    packages.iter().try_for_each(|(package, install)| install.copy_with_files(package, volume))?;
    Ok(true)
}
