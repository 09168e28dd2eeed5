//! Starts a hub for a command that finds none.

mod user_path;

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use yard_packages::{installer_variables, is_base_variable};

use crate::locations::Locations;
use crate::socket::client::Line;

/// The hidden command that calls [`detach`].
pub const ARGUMENT: &str = "detach";
/// What a hub writes to stderr when it has no terminal.
pub const LOG_FILE: &str = "hub.log";

pub fn start(locations: &Locations) -> Result<Line> {
    // Of many callers at once, one starts the hub and the others find it.
    let _turn = yard_os::fs::lock(&locations.start_lock()?)
        .context("the data directory cannot be used. Make it writable, or choose another with --data-dir")?;
    if let Some(line) = Line::to_running_hub(locations)? {
        return Ok(line);
    }
    let is_tuning = |name: &str| name.starts_with("MCPYARD_") && name.ends_with("_MS");
    let mut env = crate::socket::environment();
    let for_installers = installer_variables(&env);
    env.retain(|name, _| is_base_variable(name) || is_tuning(name));
    env.extend(for_installers);
    let mut helper = (own_command(locations)?.arg(ARGUMENT).env_clear().envs(env))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the hub")?;
    // The hub lets go of this pipe once it listens, or says here why it cannot.
    let mut complaint = String::new();
    _ = helper.stderr.take().expect("piped").read_to_string(&mut complaint);
    _ = helper.wait();
    match Line::to_running_hub(locations)? {
        Some(line) => Ok(line),
        None => bail!("the hub did not start: {}", complaint.trim().trim_start_matches("error: ")),
    }
}

/// Starts the hub and exits, so that the hub is no child of a client, nor in its session.
pub fn detach(locations: &Locations) -> Result<()> {
    rustix::process::setsid()?;
    let mut hub = own_command(locations)?;
    hub.args(["serve", "--on-demand"]).env("PATH", user_path::ordinary());
    hub.spawn().map(drop).context("cannot start the hub")
}

fn own_command(locations: &Locations) -> Result<Command> {
    // After an upgrade, the new program is the one to start.
    let installed = std::env::current_exe()?.to_string_lossy().trim_end_matches(" (deleted)").to_owned();
    let mut command = Command::new(installed);
    command.arg0("mcpyard").arg("--config").arg(&locations.config).arg("--data-dir").arg(&locations.data_dir);
    command.current_dir("/").stdin(Stdio::null());
    Ok(command)
}
