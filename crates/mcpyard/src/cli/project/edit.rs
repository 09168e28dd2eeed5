//! Edits of a project file. One that was trusted stays so, since the user has made the change.

use anyhow::{Context, Result, bail, ensure};
use yard_admin::Trust;
use yard_api::{Command, ToolView};
use yard_clients::import::{Conversion, project_of_file};
use yard_clients::{ProjectDraft, UserEnv, is_secret_reference};
use yard_config::edit::remove_variables;
use yard_config::{Entry, Folder, Project, dotenv_path, load_editable_dotenv};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::{grant, review};
use crate::cli::import::Flags;
use crate::cli::machine::this_machine;
use crate::cli::terminal::{confirm, print_line, print_stderr};
use crate::cli::tools::print_tools;
use crate::cli::verify::{self, Failure};

/// The nearest project, or else a new one at the top of this worktree.
fn project_here(machine: &UserEnv) -> Project {
    let folder = Folder::open(&machine.cwd);
    let top = folder.worktree().map_or(&folder.path, |worktree| &worktree.root);
    let found =
        Project::find(&folder.path).filter(|it| folder.worktree().is_none() || it.root.starts_with(top));
    found.unwrap_or_else(|| Project::at(top))
}

fn open<'a>(
    locations: &'a Locations,
    project: &'a Project,
    machine: &'a UserEnv,
) -> Result<ProjectDraft<'a>> {
    let trust = Trust::load(&locations.data_dir)?;
    if project.file().symlink_metadata().is_ok() {
        let text = project.read()?;
        let file = project.file();
        ensure!(
            trust.texts(project).any(|trusted| trusted == text),
            "{} is not trusted as it stands. Run `mcpyard trust` first",
            file.display()
        );
    }
    Ok(ProjectDraft::open(project, trust.label(project), machine, &locations.config)?)
}

/// Says what teammates have to provide.
fn print_needs(locations: &Locations, draft: &ProjectDraft, names: &[String]) {
    if !draft.secrets.is_empty() {
        let variables = Vec::from_iter(draft.secrets.keys().map(String::as_str)).join(", ");
        let dotenv = dotenv_path(&locations.config);
        print_line(format!(
            "Secrets go to {}, and each teammate sets their own: {variables}.",
            dotenv.display()
        ));
    }
    for name in names {
        let entry = &draft.draft.parsed().servers[name];
        let is_wrapped = entry.args.first().is_some_and(|it| it.as_written() == "run");
        for (variable, _) in
            entry.env.iter().filter(|(_, it)| !is_wrapped && is_secret_reference(it.as_written()))
        {
            print_stderr(format!(
                "warning: {name} gets {variable} as the text op://…. To have it resolved, write a variable there, and put that under your `secrets`"
            ));
        }
        let templates = entry.templates();
        for path in templates.map(|it| it.as_written()).filter(|it| it.starts_with('/')) {
            print_stderr(format!("warning: {name} names {path}, which other machines may not have"));
        }
    }
}

pub fn add(
    locations: &Locations,
    entries: Vec<(String, Entry)>,
    secrets: &[String],
    keep: bool,
) -> Result<()> {
    let machine = this_machine()?;
    let project = project_here(&machine);
    for (name, mut entry) in entries {
        // The project's folder suits its servers better than each session's own.
        entry.cwd.take_if(|cwd| cwd.as_written() == "${workspace:-}");
        let (mut draft, is_enabled) = (open(locations, &project, &machine)?, entry.enabled);
        ensure!(
            !draft.draft.parsed().servers.contains_key(&name),
            "the project has a server named {name} already"
        );
        draft.add(&name, entry, secrets)?;
        let (dotenv, text) = (load_editable_dotenv(&locations.config)?, draft.save()?);
        let hubs =
            grant(locations, &project, &text)?.swap_remove(&name).context("its trust was ended meanwhile")?;
        let outcome = is_enabled.then(|| verify::start_and_list(locations, &hubs, None));
        if let (Some(Err(Failure { cause, needs_login: false, .. })), false) = (&outcome, keep) {
            draft.draft.remove(&name)?;
            grant(locations, &project, &draft.save()?)?;
            let fresh = draft.secrets.into_keys().filter(|name| !dotenv.contains_key(name));
            remove_variables(&locations.config, &Vec::from_iter(fresh))?;
            bail!("{}\n\n{name} was not added. --keep adds it all the same.", cause.trim_end());
        }
        print_line(format!("Added {name} to {}.", project.file().display()));
        print_needs(locations, &draft, std::slice::from_ref(&name));
        match outcome {
            Some(Ok(_)) => {
                print_tools(&ask::<Vec<ToolView>>(locations, Command::Tools { name: Some(hubs) })?)
            }
            Some(Err(Failure { cause, .. })) => print_stderr(format!("warning: {cause}")),
            None => {}
        }
    }
    Ok(())
}

pub fn remove(locations: &Locations, name: &str) -> Result<()> {
    let machine = this_machine()?;
    let project = project_here(&machine);
    let mut draft = open(locations, &project, &machine)?;
    draft.draft.remove(name)?;
    grant(locations, &project, &draft.save()?)?;
    print_line(format!("Removed {name} from {}. Its data and its variables stay.", project.file().display()));
    Ok(())
}

pub fn import(locations: &Locations, flags: &Flags, machine: &UserEnv) -> Result<()> {
    for path in &flags.files {
        let mut file = machine.open_named(path, flags.client)?;
        let project = project_of_file(&file, machine)?;
        let (mut draft, mut names) = (open(locations, &project, machine)?, Vec::new());
        let conversion = Conversion { project: &project, machine, only: &flags.only, pass: &flags.pass };
        for (place, outcome) in conversion.run(&mut file, &mut draft) {
            match outcome {
                Ok(name) => names.push(name),
                Err(reason) => print_stderr(format!("warning: {place} is left alone: {reason}")),
            }
        }
        if names.is_empty() {
            print_line(format!("Nothing to import from {}.", path.display()));
            continue;
        }
        let added = draft.draft.parsed().servers.iter().filter(|(name, _)| names.contains(name));
        review::show(locations, &project, added, None)?;
        print_line("");
        print_needs(locations, &draft, &names);
        if flags.dry_run {
            continue;
        }
        if !flags.yes && !confirm(&format!("Write and trust that file, and point {} at it?", path.display()))
        {
            bail!("nothing was changed. Answer y, or give --yes");
        }
        grant(locations, &project, &draft.save()?)?;
        file.save()?;
        let both = format!("{} and {}", path.display(), project.file().display());
        print_line(format!("Commit {both}. Each teammate then runs `mcpyard trust` once."));
    }
    Ok(())
}
