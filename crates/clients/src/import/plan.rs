//! What an import would do. Making a plan changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use yard_config::{Entry, ServerFile, Template, WORKSPACE_FOLDER};

use super::disabled::{disabling_project, is_disabled};
use super::projects::{self, project_of, projects_of};
use super::sameness::{covers, is_same, join};
use super::{Ledger, Runners, Stored, session_variables};
use crate::document::launch_of;
use crate::inherited::{is_local, keep_surroundings, pass_container_variables, pass_proxies, suspected};
use crate::translate::{self, Run, server_name, unwrapped};
use crate::{
    ClientFile, Connection, Error, Launcher, Machine, Members, Place, extract_secrets, free_name,
    refuse_placeholders,
};

#[derive(Default)]
pub struct Plan {
    pub servers: Vec<Server>,
    /// The entries that stay as they are, each with the reason.
    pub left: Vec<(Place, Error)>,
    /// How many entries run through the hub already.
    pub connected: usize,
    /// New `projects` for servers of earlier imports.
    pub projects: BTreeMap<String, Vec<Template>>,
}

pub struct Server {
    pub name: String,
    pub entry: Entry,
    /// What goes to `.env`.
    pub secrets: BTreeMap<String, String>,
    /// False if the server file has it already.
    pub is_new: bool,
    /// What it stored under `npx` or `uvx`, and the hub's install does not have yet.
    pub stored: Option<Stored>,
    pub users: Vec<User>,
}

/// A client's entry that is to run a server through the hub.
pub struct User {
    pub place: Place,
    /// The project that it belongs to, or else where the import runs.
    pub workspace: PathBuf,
    /// Whether others may use its file too.
    pub is_shared: bool,
    /// Why its `npx` or `uvx` stays a command.
    pub stays_command: Option<String>,
    pub(super) launch: Members,
    pub(super) variables: BTreeSet<String>,
    pub(super) run: Option<Run>,
}

impl Plan {
    /// With names in `only`, other entries are passed over.
    pub fn new(
        files: &[ClientFile],
        only: &[String],
        machine: &Machine,
        launcher: &Launcher,
        ledger: &Ledger,
    ) -> Result<Self, Error> {
        let (known, mut dotenv) = (ledger.draft()?.parsed().clone(), ledger.dotenv()?);
        let mut planner =
            Planner { plan: Self::default(), known, dotenv: &dotenv, ledger, runners: Runners::new(machine) };
        for file in files {
            for (place, members) in file.entries() {
                let is_named = only.iter().any(|name| name == place.name());
                if !only.is_empty() && !is_named {
                    continue;
                }
                if Connection::of(members, &launcher.program).is_some() {
                    planner.plan.connected += 1;
                } else if let Some(project) = disabling_project(file, &place).filter(|_| !is_named) {
                    let name = place.name();
                    let reason = format!(
                        "it is switched off for {project}, where the hub would offer it. `--only {name}` imports it all the same"
                    );
                    planner.plan.left.push((place, Error(reason)));
                } else if let Err(reason) = planner.consider(file, &place, members, machine) {
                    planner.plan.left.push((place, reason));
                }
            }
        }
        let mut plan = planner.plan;
        plan.projects = projects::changes(&planner.known, &plan.servers, ledger, machine);
        plan.projects.retain(|name, _| {
            only.is_empty() || only.contains(name) || plan.servers.iter().any(|it| it.name == *name)
        });
        for server in plan.servers.iter_mut().filter(|server| server.is_new) {
            pass_proxies(&mut server.entry, machine.variables.keys());
            server.secrets = extract_secrets(&server.name, &mut server.entry, &dotenv);
            dotenv.extend(server.secrets.clone());
        }
        Ok(plan)
    }

    /// Each variable that new servers inherited from a client and may rely on, with those servers' names.
    pub fn inherited(&self, machine: &Machine) -> BTreeMap<String, Vec<String>> {
        let mut inherited = BTreeMap::<_, Vec<_>>::new();
        let inherits =
            |it: &&Server| it.is_new && it.users.iter().any(|user| user.place.client.hands_down_variables());
        for server in self.servers.iter().filter(inherits) {
            for variable in suspected(&server.name, &server.entry, machine) {
                inherited.entry(variable.to_owned()).or_default().push(server.name.clone());
            }
        }
        inherited
    }
}

impl Server {
    /// Whether a client got its newest release at each launch.
    pub fn was_updated_at_launch(&self) -> bool {
        self.users.iter().filter_map(|user| user.run.as_ref()).any(Run::updates_at_launch)
    }

    /// Hands `variable` from each client's session to the server, where it is set.
    pub fn pass(&mut self, variable: &str) {
        if self.is_new && is_local(&self.entry) {
            self.entry.pass_env.add(variable);
            self.users.iter_mut().for_each(|user| user.variables.extend([variable.to_owned()]));
        }
    }
}

struct Planner<'a> {
    plan: Plan,
    known: ServerFile,
    dotenv: &'a BTreeMap<String, String>,
    ledger: &'a Ledger,
    runners: Runners<'a>,
}

impl Planner<'_> {
    fn consider(
        &mut self,
        file: &ClientFile,
        place: &Place,
        members: &Members,
        machine: &Machine,
    ) -> Result<(), Error> {
        if is_disabled(file, place, members, machine)? {
            return Err(Error::new("it is switched off. Switch it on and import again"));
        }
        if let Some(reason) = file.read_only() {
            return Err(Error(reason));
        }
        let is_shared = machine.project_of(file.path()).is_some();
        let workspace = project_of(place, machine).unwrap_or_else(|| machine.cwd.clone());
        if !workspace.is_dir() {
            return Err(Error::new("the project's folder is gone"));
        }
        let written = translate::read(Some(place.client), members)?;
        let (mut entry, run, stays_command) = match unwrapped(&written) {
            Some((entry, Some(run))) => match self.runners.as_package(entry, &run, &workspace) {
                Ok(entry) => (entry, Some(run), None),
                Err(reason) => (written, None, Some(reason)),
            },
            Some((remote, None)) => (remote, None, None),
            None => (written, None, None),
        };
        refuse_placeholders(&entry)?;
        keep_surroundings(&mut entry)?;
        if place.client.hands_down_variables() {
            pass_container_variables(&mut entry);
        }
        let stored = run.as_ref().and_then(|run| self.runners.stored(run));
        let (launch, mut variables) = (launch_of(members), session_variables(&entry));
        entry.projects = projects_of(place, machine);
        if is_shared && place.client.dialect().forward(WORKSPACE_FOLDER).is_some() {
            variables.insert(WORKSPACE_FOLDER.into());
        }
        let user = User { place: place.clone(), workspace, is_shared, stays_command, launch, variables, run };
        self.adopt(entry, stored, user);
        Ok(())
    }

    fn adopt(&mut self, entry: Entry, stored: Option<Stored>, user: User) {
        let own_name = server_name(user.place.name());
        let planned = self.plan.servers.iter().filter(|it| it.is_new).map(|it| (&it.name, &it.entry));
        let fitting = planned
            .chain(&self.known.servers)
            .filter(|(name, other)| self.fits(name, other, &entry, &stored, &user));
        let same = fitting.min_by_key(|(name, _)| **name != own_name).map(|(name, _)| name.clone());
        let name = same.unwrap_or_else(|| self.free_name(own_name, &user));
        let stored = stored.filter(|_| !self.ledger.is_in_use(&name));
        if let Some(server) = self.plan.servers.iter_mut().find(|server| server.name == name) {
            join(&mut server.entry, &entry);
            server.stored = server.stored.take().or(stored);
            server.users.push(user);
            return;
        }
        let known = self.known.servers.get(&name).cloned();
        let (is_new, entry) = (known.is_none(), known.unwrap_or(entry));
        self.plan.servers.push(Server {
            name,
            entry,
            secrets: BTreeMap::new(),
            is_new,
            stored,
            users: vec![user],
        });
    }

    /// Whether the server `name` can stand for the user's entry.
    fn fits(&self, name: &str, server: &Entry, entry: &Entry, stored: &Option<Stored>, user: &User) -> bool {
        let planned = self.plan.servers.iter().find(|it| it.name == name);
        // Twins in one list are there on purpose, for two accounts or two browsers.
        let places = planned
            .into_iter()
            .flat_map(|it| &it.users)
            .map(|it| &it.place)
            .chain(self.ledger.places_of(name));
        let has_twin = places.into_iter().any(|place| place.is_beside(&user.place) && *place != user.place);
        let is_known = self.known.servers.contains_key(name);
        let has_same_data = match planned.and_then(|it| it.stored.as_ref()) {
            _ if stored.is_none() => true,
            Some(theirs) => stored.as_ref() == Some(theirs),
            None => !is_known || self.ledger.can_take(name, stored),
        };
        // The import may widen the projects of a server that it added itself.
        let projects = if self.ledger.has_added(name) { &server.projects } else { &entry.projects };
        let entry = &Entry { projects: projects.clone(), ..entry.clone() };
        !has_twin
            && has_same_data
            && is_same(server, entry, self.dotenv)
            && (!is_known || covers(server, entry))
    }

    fn free_name(&self, own_name: String, user: &User) -> String {
        let names = || self.known.servers.keys().chain(self.plan.servers.iter().map(|server| &server.name));
        let is_taken = |name: &str| names().any(|taken| taken.eq_ignore_ascii_case(name));
        if is_taken(&own_name) {
            free_name(&format!("{own_name}-{}", user.place.client.id()), '-', is_taken)
        } else {
            own_name
        }
    }
}
