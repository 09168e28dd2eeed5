//! The clients' entries that run `mcpyard connect`.

use std::path::{Path, PathBuf};

use yard_clients::{ConnectCommand, EntryLocation, UserEnv};
use yard_config::ServerFile;
use yard_daemon::locations::{Locations, real_path};

use super::report::Report;

pub fn check(report: &mut Report, locations: &Locations, machine: &UserEnv) {
    let own = real_path(&std::env::current_exe().unwrap_or_default());
    let mut has_any = false;
    for file in machine.open_all().chain(machine.open_project()) {
        let Ok(file) = file.inspect_err(|error| report.problem("client", error, "correct that file")) else {
            continue;
        };
        let mut direct = Vec::new();
        for (place, entry) in file.entries() {
            match ConnectCommand::of(entry, &own.to_string_lossy()) {
                Some(connection) => {
                    has_any = true;
                    check_entry(report, locations, &place, &connection, &own);
                }
                None => direct.push(place.name().to_owned()),
            }
        }
        if !direct.is_empty() {
            report.ok(file.client().title(), format!("runs these without the hub: {}", direct.join(", ")));
        }
    }
    if !has_any {
        let fix = "run `mcpyard import`, or `mcpyard setup CLIENT`";
        report.warning("clients", "none runs `mcpyard connect`", fix);
    }
}

fn check_entry(
    report: &mut Report,
    locations: &Locations,
    place: &EntryLocation,
    connection: &ConnectCommand,
    own: &Path,
) {
    let (subject, program, file) = (&place.to_string(), &connection.program, place.file.display());
    let repoint = format!("in {file}, set its command to {}", own.display());
    let Ok(found) = which::which(program) else {
        return report.problem(subject, format!("its command {program} cannot be run"), repoint);
    };
    let defaults = Locations::defaults().unwrap_or(locations.clone());
    let located = |flag, default| real_path(&connection.option(flag).map_or(default, PathBuf::from));
    let (config, data_dir) = (located("--config", defaults.config), located("--data-dir", defaults.data_dir));
    let servers = ServerFile::load(&config).unwrap_or_default().servers;
    let named = connection.option("--server").or(connection.option("--servers"));
    let mut names = named.iter().flat_map(|names| names.split(','));
    if let Some(name) = names.find(|name| !servers.contains_key(*name)) {
        let found = format!("it runs the server {name}, which {} does not provide", config.display());
        report.problem(
            subject,
            found,
            format!("add that server, delete the entry in {file}, or run `mcpyard import --undo`"),
        );
    } else if !Path::new(program).is_absolute() {
        report.warning(
            subject,
            format!("{program} is looked up on PATH, which a desktop app may lack"),
            repoint,
        );
    } else if found.ends_with("mcpyard") && real_path(&found) != own {
        report.warning(subject, format!("it runs another copy of mcpyard, {program}"), repoint);
    } else if config != real_path(&locations.config) || data_dir != real_path(&locations.data_dir) {
        let found = format!("it uses another hub, with {} and {}", config.display(), data_dir.display());
        report.warning(subject, found, "run `mcpyard doctor` with those as --config and --data-dir");
    } else {
        report.ok(subject, "runs through the hub");
    }
}
