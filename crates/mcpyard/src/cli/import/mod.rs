//! `import`: moves clients' servers into the hub, and back.

mod adopt;
mod data;
mod flags;
mod nightly;
mod preview;
mod undo;

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use yard_clients::import::{ImportLog, Plan};
use yard_clients::{ClientFile, UserEnv};
use yard_config::is_variable_name;
use yard_daemon::locations::Locations;

use super::machine::{launcher, this_machine};
use super::terminal::{confirm, print_line, print_stderr};
use super::verify;
pub use flags::Flags;

pub fn run(locations: &Locations, flags: Flags) -> Result<()> {
    let (locations, machine) = (&verify::require_config(locations), this_machine()?);
    let mut ledger = ImportLog::open(&locations.data_dir, &locations.config)?;
    if flags.undo {
        return undo::run(locations, &flags, &machine, &mut ledger);
    }
    ensure!(
        flags.pass.iter().all(|name| is_variable_name(name)),
        "--pass takes names alone, such as SSH_AUTH_SOCK"
    );
    let launcher = launcher(locations)?;
    let files = open_files(&flags, &machine)?;
    check_names(&flags.only, &files)?;
    if flags.project {
        return super::project::import(locations, &flags, &machine);
    }
    let mut plan = Plan::new(&files, &flags.only, &machine, &launcher, &ledger)?;
    preview::show(&plan, locations);
    if plan.servers.is_empty() && plan.projects.is_empty() {
        return nightly::offer(locations, &flags, &[]);
    }
    offer_variables(&mut plan, &flags, &machine);
    let updated_at_launch = plan.servers.iter().filter(|server| server.was_updated_at_launch());
    let updated_at_launch: Vec<_> = updated_at_launch.map(|server| server.name.clone()).collect();
    if flags.dry_run {
        return Ok(());
    }
    if !flags.yes && !confirm("\nImport these?") {
        bail!("nothing was changed. Answer y, or give --yes");
    }
    let may_ask = !flags.yes;
    let ledger = std::sync::Arc::new(ledger.into());
    adopt::Import { locations, launcher, machine: &machine, ledger, may_ask }.run(plan)?;
    nightly::offer(locations, &flags, &updated_at_launch)
}

fn open_files(flags: &Flags, machine: &UserEnv) -> Result<Vec<ClientFile>> {
    let mut files: Vec<ClientFile> = Vec::new();
    for path in &flags.files {
        let file = machine.open_named(path, flags.client)?;
        if !files.iter().any(|earlier| earlier.path() == file.path()) {
            files.push(file);
        }
    }
    if flags.files.is_empty() {
        for file in machine.open_all() {
            match file {
                Ok(file) if flags.client.is_none_or(|client| client == file.client()) => files.push(file),
                Ok(_) => {}
                Err(error) => print_stderr(format!("warning: left alone: {error}")),
            }
        }
        for file in machine.open_project().flatten().filter(|file| !file.entries().is_empty()) {
            print_stderr(format!(
                "{} belongs to the project. To import it too, name it, with --project if it is for all teammates.",
                file.path().display()
            ));
        }
    }
    Ok(files)
}

fn check_names(only: &[String], files: &[ClientFile]) -> Result<()> {
    let names: BTreeSet<_> =
        files.iter().flat_map(ClientFile::entries).map(|(place, _)| place.name().to_owned()).collect();
    let Some(unknown) = only.iter().find(|name| !names.contains(*name)) else { return Ok(()) };
    ensure!(!names.is_empty(), "no entry is named {unknown}. Name the client's file that has it");
    bail!("no entry is named {unknown}. Choose from: {}", Vec::from_iter(names).join(", "))
}

/// The hub gives a server only what its entry names, where most clients gave it their whole environment.
fn offer_variables(plan: &mut Plan, flags: &Flags, machine: &UserEnv) {
    let inherited = plan.inherited(machine);
    let mut withheld = Vec::new();
    for variable in &flags.pass {
        let suspects = inherited.get(variable);
        let servers =
            plan.servers.iter_mut().filter(|it| suspects.is_none_or(|names| names.contains(&it.name)));
        servers.for_each(|server| server.pass(variable));
    }
    for (variable, names) in inherited.iter().filter(|(variable, _)| !flags.pass.contains(variable)) {
        let notice = format!("{variable} is set here, and may be relied on by {}.", names.join(", "));
        if flags.yes || flags.dry_run {
            print_line(notice);
            withheld.push(variable.as_str());
        } else if confirm(&format!("{notice} Pass it on?")) {
            plan.servers.iter_mut().filter(|it| names.contains(&it.name)).for_each(|it| it.pass(variable));
        }
    }
    if let Some(first) = withheld.first() {
        print_line(format!(
            "The hub passes a variable only when asked: import with `--pass {}`, or later put \
             `passEnv: [{first}]` in a server's entry.",
            withheld.join(",")
        ));
    }
}
