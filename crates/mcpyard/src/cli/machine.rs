//! What is needed to find clients' files on this machine, and to name this program in them.

use std::path::Path;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use yard_clients::{Client, Launcher, UserEnv};
use yard_daemon::locations::{Locations, real_path};

use super::terminal::print_stderr;

pub fn this_machine() -> Result<UserEnv> {
    Ok(UserEnv {
        home: std::env::home_dir()
            .context("HOME is not set, so the clients' files cannot be found. Set it")?,
        cwd: std::env::current_dir().context("the working directory is gone. Change to another")?,
        variables: yard_daemon::protocol::environment(),
    })
}

pub fn launcher(locations: &Locations) -> Result<Launcher> {
    let running = real_path(&std::env::current_exe()?);
    // Prefer a package manager's symlink on PATH, which outlives the versioned folder that it points into.
    let linked = which::which("mcpyard").ok().filter(|link| link.is_absolute() && real_path(link) == running);
    let program = text(&linked.unwrap_or(running))?;
    if program.contains("/.cache/") || program.contains("/Library/Caches/") {
        print_stderr(format!(
            "warning: clients will run {program}, which is in a cache. Install mcpyard for good first"
        ));
    }
    let mut flags = Vec::new();
    for (flag, path) in locations.flags() {
        flags.extend([flag.into(), text(path)?]);
    }
    Ok(Launcher { program, locations: flags })
}

fn text(path: &Path) -> Result<String> {
    let unfit = || format!("{} is not UTF-8, so no client's file can name it. Move it", path.display());
    path.to_str().map(String::from).with_context(unfit)
}

pub fn client_parser() -> impl TypedValueParser<Value = Client> {
    PossibleValuesParser::new(Client::ALL.map(Client::id))
        .map(|id| Client::from_id(&id).expect("it is listed"))
}
