//! A project's own servers: `trust`, and `--project` of `add`, `remove` and `import`.

mod edit;
mod review;

use anyhow::{Context, Result, bail};
use yard_admin::Trust;
use yard_config::{PROJECT_FILE, Project};
use yard_daemon::locations::Locations;

use super::terminal::{confirm, print_line};
use super::verify;
pub use edit::{add, import, remove};

#[derive(clap::Args)]
pub struct TrustFlags {
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
    /// Stop the project's servers, and trust it no longer. Their data stays
    #[arg(long)]
    revoke: bool,
}

pub fn trust(locations: &Locations, flags: TrustFlags) -> Result<()> {
    let folder = std::env::current_dir()?;
    let found = Project::find(&folder);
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
    let earlier = known.texts(&project).next().and_then(|text| project.parse(text).ok());
    review::show(locations, &project, servers.iter(), earlier.as_ref())?;
    if known.texts(&project).any(|trusted| trusted == text) {
        print_line("\nIt is trusted already.");
        return Ok(());
    }
    if !flags.yes && !confirm("\nTrust this file, in every worktree, until it is edited?") {
        bail!("it is not trusted. Answer y, or give --yes");
    }
    grant(locations, &project, &text)?;
    print_line(format!("Trusted {}.", project.file().display()));
    Ok(())
}

fn grant(locations: &Locations, project: &Project, text: &str) -> Result<()> {
    Trust::update(&locations.data_dir, |trust| trust.grant(project, text))?;
    verify::reload(locations).context("the running hub did not apply it")
}
