//! Which clients get a new server, and how to give it to the others.

use std::path::PathBuf;

use yard_clients::{Client, ConnectCommand, UserEnv};
use yard_daemon::locations::{Locations, real_path};

use crate::cli::terminal::print_line;

pub fn show(locations: &Locations, machine: &UserEnv, name: &str) {
    let connections = connections(locations, machine);
    let (mut served, mut advice) = (Vec::new(), Vec::new());
    for client in Client::ALL {
        let own = || connections.iter().filter(|(owner, _)| *owner == client).map(|(_, it)| it);
        let has_it = |it: &ConnectCommand| {
            let chosen = it.option("--server").or(it.option("--servers"));
            chosen.is_none_or(|names| names.split(',').any(|it| it == name))
        };
        if own().any(has_it) {
            served.push(client.title());
        } else if own().next().is_some() {
            // `setup` replaces the entry, so the command repeats what that has now.
            let merged = own().find(|it| it.option("--servers").is_some());
            let names =
                Vec::from_iter(merged.and_then(|it| it.option("--servers")).into_iter().chain([name]));
            let flags = [" --admin", " --search"].into_iter();
            let flags: String =
                flags.filter(|flag| merged.is_some_and(|it| it.has_flag(flag.trim()))).collect();
            let command = format!("mcpyard setup {} --servers {}{flags}", client.id(), names.join(","));
            advice.push(format!("To give it to {client}, run `{command}`."));
        }
    }
    if !served.is_empty() {
        print_line(format!("These clients get it: {}.", served.join(", ")));
    } else if advice.is_empty() {
        print_line("No client on this machine gets it yet. Run `mcpyard setup CLIENT`.");
    }
    advice.iter().for_each(print_line);
}

/// The clients' entries that run a hub with this server file.
fn connections(locations: &Locations, machine: &UserEnv) -> Vec<(Client, ConnectCommand)> {
    let program = real_path(&std::env::current_exe().unwrap_or_default());
    let default = Locations::defaults().unwrap_or(locations.clone()).config;
    let is_ours = |it: &ConnectCommand| {
        real_path(&it.option("--config").map_or(default.clone(), PathBuf::from))
            == real_path(&locations.config)
    };
    let mut found = Vec::new();
    for file in machine.open_all().chain(machine.open_project()).flatten() {
        let entries = file.entries().into_iter();
        let connections =
            entries.filter_map(|(_, entry)| ConnectCommand::of(entry, &program.to_string_lossy()));
        found.extend(connections.filter(is_ours).map(|it| (file.client(), it)));
    }
    found
}
