//! Carries out a plan. A client's entry changes only after its server has listed through the hub.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use parking_lot::Mutex;
use yard_api::words::Quantity;
use yard_api::{Command, ServerView, Updated};
use yard_clients::import::{ImportLog, Plan, Runners, Server};
use yard_clients::{Launcher, UserEnv};
use yard_config::{Entry, Source};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;
use yard_os::map_in_parallel;

use super::data;
use crate::cli::interrupt::on_interrupt;
use crate::cli::terminal::{confirm, print_line, print_stderr};
use crate::cli::verify::{self, Failure};

pub struct Import<'a> {
    pub locations: &'a Locations,
    pub launcher: Launcher,
    pub machine: &'a UserEnv,
    /// Shared with the interrupt handler, which thus runs only between two steps.
    pub ledger: Arc<Mutex<ImportLog>>,
    pub may_ask: bool,
}

impl Import<'_> {
    pub fn run(self, mut plan: Plan) -> Result<()> {
        self.withdraw_on_interrupt(&plan)?;
        verify::follow_renames(self.locations);
        let leftovers: Vec<_> = plan
            .servers
            .iter()
            .filter(|it| self.has_leftover_version(it))
            .map(|it| it.name.clone())
            .collect();
        let had_files: Vec<_> =
            plan.servers.iter().map(|server| data::has_files(self.locations, server)).collect();
        self.ledger.lock().add_servers(&plan.servers)?;
        plan.projects
            .iter()
            .try_for_each(|(name, projects)| self.ledger.lock().set_projects(name, projects))?;
        // If the reload fails, each server fails below with the same error, and is removed again.
        _ = verify::reload(self.locations);
        if plan.servers.is_empty() {
            print_line(format!("Set the projects of {}.", plan.projects.len().counted("server")));
            return Ok(());
        }
        let mut outcomes = map_in_parallel(&plan.servers, |server| {
            let view = start_and_list(self.locations, server)?;
            if !leftovers.contains(&server.name) {
                return Ok(view);
            }
            ask::<Updated>(self.locations, Command::Update { name: server.name.clone(), version: None })?;
            start_and_list(self.locations, server)
        });
        let (runners, mut moved, mut left) = (plan.runners(self.machine), 0, 0);
        self.allow_scripts(&mut plan.servers, &runners, &mut outcomes)?;
        print_line("");
        for ((server, outcome), had_files) in plan.servers.iter().zip(outcomes).zip(had_files) {
            let outcome = self.offer_login(server, outcome).and_then(with_every_tool).and_then(|view| {
                let is_first = self.ledger.lock().locations_of(&server.name).next().is_none();
                match is_first.then(|| data::take_over(self.locations, &runners, server, had_files)) {
                    Some(Err(error)) => Err(error.into()),
                    _ => Ok(view),
                }
            });
            let rewritten = match outcome {
                Ok(view) => self.hand_over(server, &view),
                Err(Failure { needs_login: true, .. }) => {
                    print_line(format!(
                        "{0}: needs a sign-in. Run `mcpyard login {0}`, then import again.",
                        server.name
                    ));
                    0
                }
                Err(Failure { cause, .. }) => {
                    self.leave(server, &cause);
                    withdraw_unused(&mut self.ledger.lock(), self.locations, &server.name, &server.entry)?;
                    0
                }
            };
            (moved, left) = (moved + rewritten, left + server.client_entries.len() - rewritten);
        }
        ensure!(moved > 0, "no entry was rewritten. The clients run their servers as before");
        print_line(format!("\nEntries rewritten: {moved}. Left alone: {}.", left + plan.skipped.len()));
        print_line("Restart the clients to use the hub. `mcpyard import --undo` restores the entries.");
        Ok(())
    }

    /// Whether an earlier entry of this name left an install, which may be older than what the clients run now.
    fn has_leftover_version(&self, server: &Server) -> bool {
        let unpinned = verify::deployment(self.locations, &server.name, &server.entry)
            .filter(|it| it.package.version.is_none());
        server.is_new && unpinned.is_some_and(|it| it.record().is_ok_and(|record| record.current.is_some()))
    }

    fn withdraw_on_interrupt(&self, plan: &Plan) -> Result<()> {
        let planned: Vec<_> =
            plan.servers.iter().map(|server| (server.name.clone(), server.entry.clone())).collect();
        // The handler holds the ledger weakly, so that its lock against other imports ends with this import.
        let (ledger, locations) = (Arc::downgrade(&self.ledger), self.locations.clone());
        Ok(on_interrupt(move || {
            let ledger = ledger.upgrade();
            let mut ledger = ledger.as_ref().map(|ledger| ledger.lock());
            for (name, entry) in &planned {
                let withdrawn =
                    ledger.as_mut().map(|ledger| withdraw_unused(ledger, &locations, name, entry));
                withdrawn
                    .and_then(Result::err)
                    .into_iter()
                    .for_each(|error| print_stderr(format!("warning: {error:#}")));
            }
            print_stderr(
                "\nerror: interrupted. The servers whose entries were not yet rewritten have been taken out again",
            );
            std::process::exit(130);
        })?)
    }

    /// Installs again, with their scripts, the packages that may need them, and replaces their outcomes.
    fn allow_scripts(
        &self,
        servers: &mut [Server],
        runners: &Runners,
        outcomes: &mut [Outcome],
    ) -> Result<()> {
        let needy =
            (0..servers.len()).filter(|&at| self.may_need_scripts(&servers[at], runners, &outcomes[at]));
        let needy = Vec::from_iter(needy);
        if needy.is_empty() {
            return Ok(());
        }
        for &at in &needy {
            let server = &mut servers[at];
            print_stderr(format!(
                "{}: allowing its install scripts, which the clients' launcher ran too",
                server.name
            ));
            self.ledger.lock().allow_scripts(server)?;
        }
        verify::reload(self.locations)?;
        let retried = map_in_parallel(&needy, |&at| start_and_list(self.locations, &servers[at]));
        needy.into_iter().zip(retried).for_each(|(at, outcome)| outcomes[at] = outcome);
        Ok(())
    }

    /// A package whose install scripts ran under `npx` or `uvx` may depend on them, even if it lists without.
    fn may_need_scripts(&self, server: &Server, runners: &Runners, outcome: &Outcome) -> bool {
        let Source::Package(package) = &server.entry.source else { return false };
        let install =
            verify::deployment(self.locations, &server.name, &server.entry).and_then(|it| it.ready());
        let has_scripts = install.is_some_and(|install| !install.skipped_scripts.is_empty())
            || outcome.as_ref().is_err_and(|failure| failure.needs_scripts);
        server.is_new && has_scripts && runners.runs_scripts(package.registry)
    }

    fn offer_login(&self, server: &Server, outcome: Outcome) -> Outcome {
        let needs_login = outcome.as_ref().is_err_and(|failure| failure.needs_login);
        if !(needs_login
            && self.may_ask
            && confirm(&format!("{} needs a sign-in. Sign in now?", server.name)))
        {
            return outcome;
        }
        // `login` runs as a child, since it keeps reading stdin and would swallow the answer to a later prompt.
        let mut login = std::process::Command::new(&self.launcher.program);
        if let Err(error) = login.args(["login", &server.name]).args(&self.launcher.locations).status() {
            print_stderr(format!("warning: cannot run `mcpyard login`: {error}"));
        }
        start_and_list(self.locations, server)
    }

    /// Rewrites the clients' entries to run the server through the hub, and returns how many it rewrote.
    fn hand_over(&self, server: &Server, view: &ServerView) -> usize {
        print_line(format!("{}: {}", server.name, view.tools.counted("tool")));
        let mut rewritten = 0;
        for user in &server.client_entries {
            // A server that starts in one project may fail in another.
            let listed = verify::start_and_list(self.locations, &server.name, Some(&user.workspace));
            let listed = listed.and_then(with_every_tool).map_err(|failure| anyhow!(failure.cause));
            match listed.and_then(|_| Ok(self.ledger.lock().rewrite(&server.name, user, &self.launcher)?)) {
                Ok(()) => {
                    rewritten += 1;
                    print_line(format!("  rewrote {}", user.place));
                }
                Err(error) => print_line(format!("  left {} alone: {error:#}", user.place)),
            }
        }
        rewritten
    }

    fn leave(&self, server: &Server, cause: &str) {
        print_line(format!("{}: not imported. {}", server.name, cause.trim_end().replace('\n', "\n    ")));
        server.client_entries.iter().for_each(|user| print_line(format!("  left {} alone", user.place)));
    }
}

/// Takes out a server that this import, or one that was killed, has added and that no entry runs.
fn withdraw_unused(ledger: &mut ImportLog, locations: &Locations, name: &str, entry: &Entry) -> Result<()> {
    if ledger.unused_servers().iter().any(|unused| unused == name) && ledger.remove_imported_server(name)? {
        verify::editor(locations).forget(name)?;
        verify::discard(locations, name, entry)?;
    }
    Ok(())
}

type Outcome = Result<ServerView, Failure>;

/// Fails if the hub hides an invalid tool, which a lenient client would lose by the import.
fn with_every_tool(view: ServerView) -> Outcome {
    if view.withheld.is_empty() {
        return Ok(view);
    }
    let cause = format!(
        "Through the hub, its clients would lose tools. Update the server, and import again:\n{}",
        view.withheld.join("\n")
    );
    Err(anyhow!(cause).into())
}

/// Tries the server in each of its clients' projects, until it starts in one.
fn start_and_list(locations: &Locations, server: &Server) -> Outcome {
    let mut outcomes = server
        .client_entries
        .iter()
        .map(|user| verify::start_and_list(locations, &server.name, Some(&user.workspace)));
    let first = outcomes.next().expect("a planned server has a user");
    first.or_else(|failure| outcomes.find_map(Result::ok).ok_or(failure))
}
