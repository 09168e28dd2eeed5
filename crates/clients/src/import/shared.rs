//! Converts a client's committed file, so that its entries run the project's servers for everyone who has mcpyard.

use std::path::PathBuf;

use yard_config::{Entry, Project, WORKSPACE_FOLDER};

use super::disabled::is_disabled;
use super::{Runners, session_variables};
use crate::inherited::{is_local, keep_cwd_and_roots, pass_container_variables};
use crate::translate::{self, server_name, unwrap_command};
use crate::{
    ClientFile, ConnectCommand, EntryLocation, Error, JsonObject, Launcher, ProjectDraft, UserEnv,
    refuse_placeholders,
};

/// The project that a client's committed file belongs to.
pub fn project_of_file(file: &ClientFile, machine: &UserEnv) -> Result<Project, Error> {
    let root: Option<PathBuf> = machine.project_of(file.path()).map(|(_, root)| root);
    let path = file.path().display();
    root.as_deref().map(Project::at).ok_or_else(|| {
        Error(format!("{path} is no project's shared file, such as .mcp.json. Import it without --project"))
    })
}

pub struct Conversion<'a> {
    pub project: &'a Project,
    pub machine: &'a UserEnv,
    /// If it is not empty, entries with other names are ignored.
    pub only: &'a [String],
    /// The variables to pass on to each local server.
    pub pass: &'a [String],
}

impl Conversion<'_> {
    /// Changes `file` and `draft`, and saves neither. Returns each entry with its server's name, or why it stays.
    pub fn run(
        &self,
        file: &mut ClientFile,
        draft: &mut ProjectDraft,
    ) -> Vec<(EntryLocation, Result<String, Error>)> {
        let (runners, launcher) =
            (Runners::new(self.machine), Launcher { program: "mcpyard".into(), locations: Vec::new() });
        let is_wanted = |(place, members): &(EntryLocation, &JsonObject)| {
            (self.only.is_empty() || self.only.iter().any(|name| name == place.name()))
                && ConnectCommand::of(members, "").is_none()
        };
        let wanted = file.entries().into_iter().filter(is_wanted);
        let read: Vec<_> =
            wanted.map(|(place, members)| (self.read(file, &place, members, &runners), place)).collect();
        let mut convert = |entry: Entry, place: &EntryLocation| {
            let (name, mut variables) = (server_name(place.name()), session_variables(&entry));
            variables
                .extend(place.client.dialect().forward(WORKSPACE_FOLDER).map(|_| WORKSPACE_FOLDER.into()));
            draft.add(&name, entry, &[])?;
            file.set_launch(
                place,
                &launcher.entry(place.client, &["--server".into(), name.clone()], &variables),
            )?;
            Ok(name)
        };
        read.into_iter()
            .map(|(entry, place)| (place.clone(), entry.and_then(|it| convert(it, &place))))
            .collect()
    }

    fn read(
        &self,
        file: &ClientFile,
        place: &EntryLocation,
        members: &JsonObject,
        runners: &Runners,
    ) -> Result<Entry, Error> {
        if is_disabled(file, place, members, self.machine)? {
            return Err(Error::new("it is switched off. Switch it on and import again"));
        }
        let written = translate::read(Some(place.client), members)?;
        let mut entry = match unwrap_command(&written) {
            Some((entry, run))
                if run
                    .as_ref()
                    .is_none_or(|run| runners.check_origin(&entry, run, &self.project.root).is_ok()) =>
            {
                entry
            }
            _ => written,
        };
        refuse_placeholders(&entry)?;
        keep_cwd_and_roots(&mut entry)?;
        if place.client.passes_environment() {
            pass_container_variables(&mut entry);
        }
        if is_local(&entry) {
            self.pass.iter().for_each(|name| entry.pass_env.add(name));
        }
        Ok(entry)
    }
}
