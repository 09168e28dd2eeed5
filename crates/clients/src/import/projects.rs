//! Limits a server that a client had for one project to that project's sessions.

use std::collections::BTreeMap;
use std::path::PathBuf;

use yard_config::{Folder, ServerFile, Template};

use super::{ImportLog, Server};
use crate::{EntryLocation, UserEnv};

/// The project that has the entry, in Claude Code's own file or in one of the project's.
pub(super) fn project_of(place: &EntryLocation, machine: &UserEnv) -> Option<PathBuf> {
    place.project().map(PathBuf::from).or_else(|| Some(machine.project_of(&place.file)?.1))
}

/// The `projects` of a server that only this entry runs.
pub(super) fn projects_of(place: &EntryLocation, machine: &UserEnv) -> Vec<Template> {
    let written = project_of(place, machine).map(|folder| Folder::open(&folder).in_main_worktree());
    let written = written.map(|folder| match folder.strip_prefix(&machine.home) {
        Ok(rest) => format!("~/{}", Template::escape(&rest.to_string_lossy())),
        Err(_) => Template::escape(&folder.to_string_lossy()),
    });
    written.iter().filter_map(|folder| Template::parse_with_home(folder).ok()).collect()
}

/// Adds `others` to `projects`. An empty list means every project.
pub(super) fn widen(projects: &mut Vec<Template>, others: &[Template]) {
    if others.is_empty() {
        projects.clear();
    }
    for project in others {
        if !projects.is_empty() && !projects.contains(project) {
            projects.push(project.clone());
        }
    }
}

/// The new `projects` of servers from earlier imports: those that gain a client's entry, and those that an older
/// release imported without `projects`.
pub(super) fn changes(
    known: &ServerFile,
    planned: &[Server],
    log: &ImportLog,
    machine: &UserEnv,
) -> BTreeMap<String, Vec<Template>> {
    let mut changes = BTreeMap::new();
    for (name, entry) in known.servers.iter().filter(|(name, _)| log.has_added(name)) {
        let is_open = entry.projects.is_empty() && !log.has_set_projects(name);
        let earlier = log.locations_of(name).filter(|_| is_open);
        let users =
            planned.iter().filter(|server| server.name == *name).flat_map(|server| &server.client_entries);
        let mut wanted =
            earlier.chain(users.map(|user| &user.place)).map(|place| projects_of(place, machine));
        let mut projects = if is_open { wanted.next().unwrap_or_default() } else { entry.projects.clone() };
        wanted.for_each(|others| widen(&mut projects, &others));
        changes.extend((projects != entry.projects).then(|| (name.clone(), projects)));
    }
    changes
}
