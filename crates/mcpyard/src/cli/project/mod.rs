//! A project's own servers: `trust`, and `--project` of `add`, `remove` and `import`.

mod edit;
mod review;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use yard_admin::Trust;
use yard_config::{PROJECT_FILE, Project, storage_name};
use yard_daemon::locations::{Locations, real_path};

use super::terminal::{confirm, print_line};
use super::verify;
pub use edit::{add, import, remove};

#[derive(clap::Args)]
pub struct TrustFlags {
    /// A folder in the project. By default, this one
    folder: Option<PathBuf>,
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
    /// Stop the project's servers, and trust it no longer. Their data stays
    #[arg(long)]
    revoke: bool,
}

pub fn trust(locations: &Locations, flags: TrustFlags) -> Result<()> {
    let folder = real_path(&std::path::absolute(flags.folder.unwrap_or(".".into()))?);
    let found = Project::find(&folder).filter(|_| folder.exists());
    if flags.revoke {
        let project = found.unwrap_or_else(|| Project::at(&folder));
        let was_trusted = Trust::update(&locations.data_dir, |trust| trust.revoke(&project))?;
        let state = if was_trusted { "is no longer" } else { "was not" };
        print_line(format!("{} {state} trusted.", project.file().display()));
        return verify::reload(locations);
    }
    let project = found.with_context(|| {
        format!("there is no {PROJECT_FILE} in this folder or above it. `mcpyard add --project` makes one")
    })?;
    let (text, known) = (project.read()?, Trust::load(&locations.data_dir)?);
    let servers = project.parse(&text)?;
    let is_trusted = known.texts(&project).any(|trusted| trusted == text);
    let earlier =
        known.texts(&project).next().filter(|_| !is_trusted).and_then(|text| project.parse(text).ok());
    review::show(locations, &project, servers.iter(), earlier.as_ref())?;
    if is_trusted {
        print_line("\nIt is trusted already.");
        return grant(locations, &project, &text).map(drop);
    }
    if !flags.yes && !confirm("\nTrust this file, in every worktree, until it is edited?") {
        bail!("it is not trusted. Answer y, or give --yes");
    }
    grant(locations, &project, &text)?;
    print_line(format!("Trusted {}.", project.file().display()));
    Ok(())
}

/// Returns the hub's name for each of the text's servers.
fn grant(locations: &Locations, project: &Project, text: &str) -> Result<IndexMap<String, String>> {
    Trust::update(&locations.data_dir, |trust| trust.grant(project, text))?;
    verify::reload(locations).context("the running hub did not apply it")?;
    let names = Trust::load(&locations.data_dir)?.names(project, text);
    for (own, hubs) in names.iter().filter(|(_, hubs)| storage_name(hubs) != *hubs) {
        print_line(format!(
            "Another worktree has a different {own}. Until they agree, this one is {hubs}, with an install of its own, \
             and without any data that the other keeps inside its install."
        ));
    }
    Ok(names)
}
