//! A client's entry that may be imported, as far as that shows without asking a registry.

use std::path::PathBuf;

use yard_config::{Entry, Package, Source};

use super::Runners;
use super::disabled::{disabling_project, is_disabled};
use super::projects::project_of;
use crate::one_password::unwrap_run;
use crate::translate::{self, RunSpec, unwrap_command};
use crate::{ClientFile, EntryLocation, Error, JsonObject};

pub(super) struct Candidate {
    pub workspace: PathBuf,
    /// Whether its file belongs to a project.
    pub is_shared: bool,
    /// The entry to import, unless it becomes a package.
    pub entry: Entry,
    /// For an `npx` or `uvx` line: the entry as a package, or why it stays a command.
    pub runner: Option<Result<(Entry, RunSpec), String>>,
}

impl Candidate {
    /// `is_named` says that `--only` names it. An error says why the entry is left alone.
    pub fn read(
        file: &ClientFile,
        place: &EntryLocation,
        members: &JsonObject,
        is_named: bool,
        runners: &Runners,
    ) -> Result<Self, Error> {
        let machine = runners.machine;
        if let Some(project) = disabling_project(file, place).filter(|_| !is_named) {
            let name = place.name();
            return Err(Error(format!(
                "it is switched off for {project}, where the hub would offer it. `--only {name}` imports it all the same"
            )));
        }
        if is_disabled(file, place, members, machine)? {
            return Err(Error::new("it is switched off. Switch it on and import again"));
        }
        if let Some(reason) = file.read_only() {
            return Err(Error(reason));
        }
        let workspace = project_of(place, machine).unwrap_or_else(|| machine.cwd.clone());
        if !workspace.is_dir() {
            return Err(Error::new("the project's folder is gone"));
        }
        let written = translate::read(Some(place.client), members)?;
        let written = unwrap_run(&written).unwrap_or(written);
        let (entry, runner) = match unwrap_command(&written) {
            Some((entry, Some(run))) => {
                (written, Some(runners.check_origin(&entry, &run, &workspace).map(|()| (entry, run))))
            }
            Some((remote, None)) => (remote, None),
            None => (written, None),
        };
        Ok(Self { workspace, is_shared: machine.project_of(file.path()).is_some(), entry, runner })
    }

    pub fn package(&self) -> Option<(&RunSpec, &Package)> {
        match &self.runner {
            Some(Ok((Entry { source: Source::Package(package), .. }, run))) => Some((run, package)),
            _ => None,
        }
    }
}
