//! `add` and `remove`.

mod by_name;
mod clients;
mod flags;

use std::io::{self, IsTerminal};
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, anyhow, bail};
use yard_api::{Command, ServerView, ToolView};
use yard_clients::{ConnectCommand, Placeholder, fill_placeholders};
use yard_config::{Entry, dotenv_path};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;
use yard_packages::{InstallDir, Versions};

use super::interrupt::on_interrupt;
use super::machine::this_machine;
use super::terminal::{escape_controls, print_line, print_stderr};
use super::tools::print_tools;
use super::verify::{self, Failure};
pub use flags::Flags;

pub fn add(locations: &Locations, mut flags: Flags) -> Result<()> {
    let locations = &verify::require_config(locations);
    let (entries, typed) = match flags.chosen(locations)? {
        Some(by_name::Chosen { name, entry, secrets }) => (vec![(name, entry)], secrets),
        None => with_placeholders_filled(flags.entries()?)?,
    };
    verify::follow_renames(locations);
    if flags.project {
        return super::project::add(locations, entries, &typed, flags.keep);
    }
    let (sender, outcomes) = sync_channel(2);
    let interrupted = sender.clone();
    on_interrupt(move || _ = interrupted.send(Err(anyhow!("interrupted").into())))?;
    for (name, entry) in &entries {
        let secrets = verify::editor(locations).add(name, entry.clone(), &typed)?;
        if !entry.enabled {
            print_added(locations, name, entry, &secrets);
            print_line(
                "It is switched off, as in the snippet. To use it, delete `enabled: false` from its entry.",
            );
            verify::reload(locations)?;
            continue;
        }
        let (sender, for_thread, own_name) = (sender.clone(), locations.clone(), name.clone());
        std::thread::spawn(move || _ = sender.send(try_server(&for_thread, &own_name)));
        conclude(locations, name, entry, &secrets, outcomes.recv()?, flags.keep)?;
        this_machine().iter().for_each(|machine| clients::show(locations, machine, name));
    }
    Ok(())
}

type Entries = Vec<(String, Entry)>;

/// Also returns the answers that are secrets.
fn with_placeholders_filled(mut entries: Entries) -> Result<(Entries, Vec<String>)> {
    let mut typed = Vec::new();
    for (name, entry) in &mut entries {
        let answers = fill_placeholders(entry, |placeholder| ask_for(name, placeholder));
        typed.extend(answers.with_context(|| format!("{name} was not added"))?);
    }
    Ok((entries, typed))
}

/// Prompts on the terminal itself, since stdin may have held the snippet.
fn ask_for(server: &str, Placeholder { location, text, .. }: &Placeholder) -> Option<String> {
    let question =
        escape_controls(&format!("{server} needs a value for {text} in {location} (typing is hidden): "));
    let answer = io::stderr().is_terminal().then(|| rpassword::prompt_password(question))?.ok()?;
    Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty())
}

fn conclude(
    locations: &Locations,
    name: &str,
    entry: &Entry,
    secrets: &[String],
    outcome: Result<ServerView, Failure>,
    keep: bool,
) -> Result<()> {
    if let Err(Failure { cause, needs_login: false, needs_scripts }) = &outcome
        && !keep
    {
        verify::editor(locations).remove(name)?;
        verify::discard(locations, name, entry)?;
        let advice = match needs_scripts {
            true => "--allow-scripts lets it run its install scripts",
            false => "--keep adds it all the same",
        };
        bail!("{}\n\n{name} was not added. {advice}.", cause.trim_end());
    }
    print_added(locations, name, entry, secrets);
    match outcome {
        Ok(_) if entry.takes_user_credentials() => {
            print_line("Each user gives it their own credentials under /me, and then gets its tools.")
        }
        Ok(_) => {
            print_line("");
            print_tools(&ask::<Vec<ToolView>>(locations, Command::Tools { name: Some(name.into()) })?);
        }
        Err(Failure { needs_login: true, .. }) => {
            print_line(format!("It needs a sign-in. Run `mcpyard login {name}`."))
        }
        Err(Failure { cause, .. }) => print_stderr(format!("warning: {cause}")),
    }
    Ok(())
}

fn print_added(locations: &Locations, name: &str, entry: &Entry, secrets: &[String]) {
    print_line(format!("Added {name} to {}.", locations.config.display()));
    if !secrets.is_empty() {
        print_line(format!(
            "Values that may be secret went to {}: {}.",
            dotenv_path(&locations.config).display(),
            secrets.join(", ")
        ));
    }
    if let Some(cwd) = entry.cwd.as_ref().filter(|cwd| cwd.variables().any(|name| name == "workspace")) {
        let roots = if entry.roots { ", and gets the client's roots" } else { "" };
        print_line(format!("It runs in each session's folder (cwd: {}){roots}.", cwd.as_written()));
    }
    if entry.sandbox.as_ref().is_some_and(|it| it.block().is_some()) {
        print_line(format!(
            "It has a sandbox. `mcpyard sandbox {name}` shows what that refuses, and how to allow it."
        ));
    }
    if let names @ [_, ..] = entry.pass_env.as_written() {
        print_line(format!("It gets your proxy settings: {}.", names.join(", ")));
    }
}

fn try_server(locations: &Locations, name: &str) -> Result<ServerView, Failure> {
    verify::reload(locations)?;
    verify::start_and_list(locations, name, None)
}

pub fn remove(locations: &Locations, name: &str) -> Result<()> {
    let secrets = verify::editor(locations).remove(name)?;
    print_line(format!("Removed {name} from {}.", locations.config.display()));
    if !secrets.is_empty() {
        print_line(format!("Removed from .env: {}.", secrets.join(", ")));
    }
    verify::reload(locations).context("the running hub did not apply it")?;
    let records = Versions::new(&locations.data_dir).records()?;
    let install_dirs =
        records.all_of(name).map(|record| InstallDir::new(&locations.data_dir, record.folder(name)));
    let on_volume = locations.data_dir.join(yard_cluster::VOLUME_FOLDER);
    let folders = [locations.data_dir.join("work"), on_volume.join("work"), on_volume.join("packages")];
    for folder in install_dirs.map(|it| it.path().into()).chain(folders.map(|it| it.join(name))) {
        if folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            print_line(format!("{} stays, as it may hold the server's data.", folder.display()));
        }
    }
    if records.all_of(name).next().is_some() {
        print_line("`mcpyard prune` deletes unused installs, and leaves the data.");
    }
    for file in this_machine().iter().flat_map(|machine| machine.open_all().flatten()) {
        let runs_it =
            |entry| ConnectCommand::of(entry, "").is_some_and(|it| it.option("--server") == Some(name));
        for (place, _) in file.entries().into_iter().filter(|(_, entry)| runs_it(entry)) {
            print_stderr(format!(
                "warning: {place} still runs it. Delete that entry, or run `mcpyard import --undo`"
            ));
        }
    }
    Ok(())
}
