//! `secret`: the values of `${user.NAME}`. No command prints one.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result};
use yard_api::{Command, SecretValue};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{print_line, print_stderr};

/// Far more than the hub takes, which then says so.
const MAX_INPUT_BYTES: u64 = 64 << 10;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Store a user's secret, with its value on stdin
    Set(Secret),
    /// Delete a user's secret
    Remove(Secret),
}

#[derive(clap::Args)]
pub struct Secret {
    /// As in ${user.NAME}
    name: String,
    /// Whose it is
    #[arg(long, value_name = "USER")]
    user: String,
}

pub fn run(locations: &Locations, action: Action) -> Result<()> {
    let (Secret { name, user }, value) = match action {
        Action::Set(secret) => {
            let value =
                read_value(&secret.name).context("cannot read the value. Give it on stdin, as UTF-8 text")?;
            (secret, Some(SecretValue(value)))
        }
        Action::Remove(secret) => (secret, None),
    };
    let (name, is_set) = (name.trim_start_matches("user.").to_owned(), value.is_some());
    let servers: Vec<String> =
        ask(locations, Command::SetSecret { user: user.clone(), name: name.clone(), value })?;
    print_line(format!("{} {name} for {user}.", if is_set { "Set" } else { "Removed" }));
    if is_set && servers.is_empty() {
        print_stderr(format!("warning: no entry has ${{user.{name}}}, so no server gets it yet"));
    }
    Ok(())
}

fn read_value(name: &str) -> io::Result<String> {
    match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("{name}: ")),
        false => io::read_to_string(io::stdin().take(MAX_INPUT_BYTES))
            .map(|it| it.trim_start_matches('\u{feff}').into()),
    }
}
