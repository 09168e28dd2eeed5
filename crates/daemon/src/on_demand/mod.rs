//! Starts a hub for a command that finds none.

mod user_path;

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use yard_packages::{installer_variables, is_base_variable};

use crate::locations::Locations;

/// The hidden command that calls [`detach`].
pub const ARGUMENT: &str = "detach";
/// The log of a hub on demand, in the data directory.
pub const LOG_FILE: &str = "hub.log";
/// Overrides `serve`'s timeouts in tests. A hub on demand inherits it from the command that starts it.
pub(crate) const TIMEOUTS_VARIABLE: &str = "MCPYARD_TEST_TIMEOUTS";

/// Starts a hub in the background, and waits until it listens or exits. Returns what it wrote to stderr.
pub(crate) fn spawn_hub(locations: &Locations) -> Result<String> {
    let mut env = crate::protocol::environment();
    let for_installers = installer_variables(&env);
    env.retain(|name, _| is_base_variable(name) || name == TIMEOUTS_VARIABLE);
    env.extend(for_installers);
    let mut helper = (own_command(locations)?.arg(ARGUMENT).env_clear().envs(env))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the hub")?;
    // The hub closes this pipe once it listens, or writes to it why it cannot start.
    let mut stderr = String::new();
    _ = helper.stderr.take().expect("piped").read_to_string(&mut stderr);
    _ = helper.wait();
    Ok(stderr)
}

/// Starts the hub and exits, so that the hub is neither a child of an MCP client nor in its process session.
pub fn detach(locations: &Locations) -> Result<()> {
    rustix::process::setsid()?;
    let mut hub = own_command(locations)?;
    hub.args(["serve", "--on-demand"]).env("PATH", user_path::resolve());
    hub.spawn().map(drop).context("cannot start the hub")
}

fn own_command(locations: &Locations) -> Result<Command> {
    // Linux appends " (deleted)" once an upgrade has replaced the binary. The new one is the one to start.
    let installed = std::env::current_exe()?.to_string_lossy().trim_end_matches(" (deleted)").to_owned();
    let mut command = Command::new(installed);
    command.arg0("mcpyard").arg("--config").arg(&locations.config).arg("--data-dir").arg(&locations.data_dir);
    command.current_dir("/").stdin(Stdio::null());
    Ok(command)
}
