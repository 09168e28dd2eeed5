//! What an import would do. Making a plan changes nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use yard_config::{Entry, ServerFile, Template, WORKSPACE_FOLDER};

use super::candidate::Candidate;
use super::equivalence::{covers, is_same, join};
use super::origin::match_release;
use super::projects::{self, projects_of};
use super::survey::Findings;
use super::{ClientEntry, ImportLog, PackageData, Runners, Server, session_variables};
use crate::document::launch_of;
use crate::inherited::{implicit_variables, keep_cwd_and_roots, pass_container_variables, pass_proxies};
use crate::naming::unique_name;
use crate::translate::{RunSpec, server_name};
use crate::{
    ClientFile, ConnectCommand, EntryLocation, Error, JsonObject, Launcher, UserEnv, extract_secrets,
    refuse_placeholders,
};

#[derive(Default)]
pub struct Plan {
    pub servers: Vec<Server>,
    /// The entries that stay as they are, each with the reason.
    pub skipped: Vec<(EntryLocation, Error)>,
    /// How many entries run through the hub already.
    pub connected: usize,
    /// New `projects` for servers of earlier imports.
    pub projects: BTreeMap<String, Vec<Template>>,
    npm_settings: OnceLock<String>,
}

impl Plan {
    /// Plans the import of the entries in `files`. If `only` is not empty, entries with other names are ignored.
    pub fn new(
        files: &[ClientFile],
        only: &[String],
        machine: &UserEnv,
        launcher: &Launcher,
        log: &ImportLog,
    ) -> Result<Self, Error> {
        let (known, mut dotenv) = (log.draft()?.parsed().clone(), log.dotenv()?);
        let (runners, mut candidates, mut connected) = (Runners::new(machine), Vec::new(), 0);
        for file in files {
            for (place, members) in file.entries() {
                let is_named = only.iter().any(|name| name == place.name());
                if !only.is_empty() && !is_named {
                    continue;
                }
                if ConnectCommand::of(members, &launcher.program).is_some() {
                    connected += 1;
                } else {
                    let candidate = Candidate::read(file, &place, members, is_named, &runners);
                    candidates.push((place, members, candidate));
                }
            }
        }
        let findings =
            runners.survey(candidates.iter().filter_map(|(.., it)| it.as_ref().ok()?.package()).collect());
        let plan = Self { connected, npm_settings: runners.npm_settings, ..Self::default() };
        let mut planner = Planner { plan, known, dotenv: &dotenv, log, findings };
        for (place, members, candidate) in candidates {
            if let Err(reason) = candidate.and_then(|it| planner.add_entry(it, &place, members, machine)) {
                planner.plan.skipped.push((place, reason));
            }
        }
        let mut plan = planner.plan;
        plan.projects = projects::changes(&planner.known, &plan.servers, log, machine);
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

    /// The runners, which need not ask npm again for the settings that the plan has read.
    pub fn runners<'a>(&self, machine: &'a UserEnv) -> Runners<'a> {
        Runners { machine, npm_settings: self.npm_settings.clone() }
    }

    /// Each variable that new servers inherited from a client and may rely on, with those servers' names.
    pub fn inherited(&self, machine: &UserEnv) -> BTreeMap<String, Vec<String>> {
        let mut inherited = BTreeMap::<_, Vec<_>>::new();
        let inherits = |it: &&Server| {
            it.is_new && it.client_entries.iter().any(|user| user.place.client.passes_environment())
        };
        for server in self.servers.iter().filter(inherits) {
            for variable in implicit_variables(&server.name, &server.entry, machine) {
                inherited.entry(variable.to_owned()).or_default().push(server.name.clone());
            }
        }
        inherited
    }
}

struct Planner<'a> {
    plan: Plan,
    known: ServerFile,
    dotenv: &'a BTreeMap<String, String>,
    log: &'a ImportLog,
    findings: HashMap<RunSpec, Findings>,
}

impl Planner<'_> {
    fn add_entry(
        &mut self,
        candidate: Candidate,
        place: &EntryLocation,
        members: &JsonObject,
        machine: &UserEnv,
    ) -> Result<(), Error> {
        let Candidate { workspace, is_shared, mut entry, runner } = candidate;
        let (mut run, mut stored, mut stays_command) = (None, None, None);
        if let Some(runner) = runner {
            let matched = runner.and_then(|(mut as_package, spec)| {
                let Findings { passed_over, stored } = &self.findings[&spec];
                match_release(&mut as_package, &spec, passed_over.as_ref())?;
                Ok((as_package, stored.clone(), Some(spec)))
            });
            match matched {
                Ok(matched) => (entry, stored, run) = matched,
                Err(reason) => stays_command = Some(reason),
            }
        }
        refuse_placeholders(&entry)?;
        keep_cwd_and_roots(&mut entry)?;
        if place.client.passes_environment() {
            pass_container_variables(&mut entry);
        }
        let (launch, mut variables) = (launch_of(members), session_variables(&entry));
        entry.projects = projects_of(place, machine);
        if is_shared && place.client.dialect().forward(WORKSPACE_FOLDER).is_some() {
            variables.insert(WORKSPACE_FOLDER.into());
        }
        let user =
            ClientEntry { place: place.clone(), workspace, is_shared, stays_command, launch, variables, run };
        self.assign_server(entry, stored, user);
        Ok(())
    }

    fn assign_server(&mut self, entry: Entry, stored: Option<PackageData>, user: ClientEntry) {
        let own_name = server_name(user.place.name());
        let planned = self.plan.servers.iter().filter(|it| it.is_new).map(|it| (&it.name, &it.entry));
        let fitting = planned
            .chain(&self.known.servers)
            .filter(|(name, other)| self.can_reuse(name, other, &entry, &stored, &user));
        let same = fitting.min_by_key(|(name, _)| **name != own_name).map(|(name, _)| name.clone());
        let name = same.unwrap_or_else(|| self.unique_name(own_name, &user));
        let stored = stored.filter(|_| !self.log.is_in_use(&name));
        if let Some(server) = self.plan.servers.iter_mut().find(|server| server.name == name) {
            join(&mut server.entry, &entry);
            server.stored = server.stored.take().or(stored);
            server.client_entries.push(user);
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
            client_entries: vec![user],
        });
    }

    /// Whether the server `name` can replace the client's entry.
    fn can_reuse(
        &self,
        name: &str,
        server: &Entry,
        entry: &Entry,
        stored: &Option<PackageData>,
        user: &ClientEntry,
    ) -> bool {
        let planned = self.plan.servers.iter().find(|it| it.name == name);
        // Duplicates within one list are deliberate, as for two accounts or two browsers.
        let places = planned
            .into_iter()
            .flat_map(|it| &it.client_entries)
            .map(|it| &it.place)
            .chain(self.log.locations_of(name));
        let has_duplicate =
            places.into_iter().any(|place| place.is_in_same_list(&user.place) && *place != user.place);
        let is_known = self.known.servers.contains_key(name);
        let has_same_data = match planned.and_then(|it| it.stored.as_ref()) {
            _ if stored.is_none() => true,
            Some(theirs) => stored.as_ref() == Some(theirs),
            None => !is_known || self.log.can_take(name, stored),
        };
        // The import may widen the projects of a server that it added itself.
        let projects = if self.log.has_added(name) { &server.projects } else { &entry.projects };
        let entry = &Entry { projects: projects.clone(), ..entry.clone() };
        !has_duplicate
            && has_same_data
            && is_same(server, entry, self.dotenv)
            && (!is_known || covers(server, entry))
    }

    fn unique_name(&self, own_name: String, user: &ClientEntry) -> String {
        let names = || self.known.servers.keys().chain(self.plan.servers.iter().map(|server| &server.name));
        let is_taken = |name: &str| names().any(|taken| taken.eq_ignore_ascii_case(name));
        if is_taken(&own_name) {
            unique_name(&format!("{own_name}-{}", user.place.client.id()), '-', is_taken)
        } else {
            own_name
        }
    }
}
