//! Carries out a plan. A client's entry changes only after its server has listed through the hub.

use anyhow::{Context, Result, anyhow, ensure};
use yard_api::{Command, ServerView};
use yard_clients::import::{Ledger, Plan, Runners, Server};
use yard_clients::{Launcher, Machine};
use yard_config::Source;

use crate::cli::terminal::{confirm, counted, remark, say};
use crate::cli::trial::{self, Failure};
use crate::locations::Locations;
use crate::socket::client::Line;

pub struct Import<'a> {
    pub locations: &'a Locations,
    pub launcher: Launcher,
    pub machine: &'a Machine,
    pub ledger: Ledger,
    pub may_ask: bool,
}

impl Import<'_> {
    pub fn run(mut self, mut plan: Plan) -> Result<()> {
        self.ledger.add_servers(&plan.servers)?;
        plan.projects.iter().try_for_each(|(name, projects)| self.ledger.set_projects(name, projects))?;
        // A hub that refuses says so again for each server, which is then withdrawn.
        _ = trial::reload(self.locations);
        if plan.servers.is_empty() {
            say(format!("Set the projects of {}.", counted(plan.projects.len(), "server")));
            return Ok(());
        }
        let outcomes = trial::for_each(&plan.servers, |server| bring_up(self.locations, server));
        let (runners, mut moved, mut left) = (Runners::new(self.machine), 0, 0);
        say("");
        for (server, outcome) in plan.servers.iter_mut().zip(outcomes) {
            let outcome = self.allow_scripts(server, &runners, outcome)?;
            let rewritten = match self.offer_login(server, outcome) {
                Ok(view) => self.hand_over(server, &view),
                Err(Failure { needs_login: true, .. }) => {
                    say(format!(
                        "{0}: needs a sign-in. Run `mcpyard login {0}`, then import again.",
                        server.name
                    ));
                    0
                }
                Err(Failure { cause, .. }) => {
                    self.leave(server, &cause);
                    if server.is_new && self.ledger.withdraw(&server.name)? {
                        _ = trial::reload(self.locations);
                        trial::clear_away(self.locations, &server.name, &server.entry)?;
                    }
                    0
                }
            };
            (moved, left) = (moved + rewritten, left + server.users.len() - rewritten);
        }
        ensure!(moved > 0, "no entry was rewritten. The clients run their servers as before");
        say(format!("\nEntries rewritten: {moved}. Left alone: {}.", left + plan.left.len()));
        say("Restart the clients to use the hub. `mcpyard import --undo` restores the entries.");
        Ok(())
    }

    /// A package whose install scripts ran under `npx` or `uvx` may depend on them, even if it lists without.
    fn allow_scripts(&mut self, server: &mut Server, runners: &Runners, outcome: Outcome) -> Result<Outcome> {
        let Source::Package(package) = &server.entry.source else { return Ok(outcome) };
        let install =
            trial::deployment(self.locations, &server.name, &server.entry).and_then(|it| it.ready());
        let has_scripts = install.is_some_and(|install| !install.skipped_scripts.is_empty())
            || outcome.as_ref().is_err_and(|failure| failure.cause.contains("allowScripts"));
        if !(server.is_new && has_scripts && runners.runs_scripts(package.registry)) {
            return Ok(outcome);
        }
        remark(format!("{}: allowing its install scripts, which the clients' launcher ran too", server.name));
        self.ledger.allow_scripts(server)?;
        trial::reload(self.locations)?;
        Ok(bring_up(self.locations, server))
    }

    fn offer_login(&self, server: &Server, outcome: Outcome) -> Outcome {
        let needs_login = outcome.as_ref().is_err_and(|failure| failure.needs_login);
        if !(needs_login
            && self.may_ask
            && confirm(&format!("{} needs a sign-in. Sign in now?", server.name)))
        {
            return outcome;
        }
        // In a process of its own, as it reads stdin until it ends, and would take a later answer.
        let mut login = std::process::Command::new(&self.launcher.program);
        if let Err(error) = login.args(["login", &server.name]).args(&self.launcher.locations).status() {
            remark(format!("warning: cannot run `mcpyard login`: {error}"));
        }
        bring_up(self.locations, server)
    }

    /// Gives the number of entries that now run the server through the hub.
    fn hand_over(&mut self, server: &Server, view: &ServerView) -> usize {
        if let Err(error) = self.copy_data(server) {
            self.leave(server, &format!("{error:#}"));
            return 0;
        }
        say(format!("{}: {}", server.name, counted(view.tools, "tool")));
        let mut rewritten = 0;
        for user in &server.users {
            // What lists in one project need not start in another.
            let listed = trial::bring_up(self.locations, &server.name, Some(&user.workspace));
            let listed = listed.map_err(|failure| anyhow!(failure.cause));
            match listed.and_then(|_| Ok(self.ledger.rewrite(&server.name, user, &self.launcher)?)) {
                Ok(()) => {
                    rewritten += 1;
                    say(format!("  rewrote {}", user.place));
                }
                Err(error) => say(format!("  left {} alone: {error:#}", user.place)),
            }
        }
        rewritten
    }

    fn copy_data(&self, server: &Server) -> Result<()> {
        let deployment = trial::deployment(self.locations, &server.name, &server.entry);
        let Some((stored, deployment)) = server.stored.as_ref().zip(deployment) else { return Ok(()) };
        let install = deployment.ready().context("its install is gone. Import again")?;
        let set_aside = stored.copy_to_install(&install.dir, deployment.shelf.kept_dir());
        for path in set_aside.context("its data cannot be copied")? {
            say(format!(
                "{}: the hub's earlier copy of a data file is kept as {}",
                server.name,
                path.display()
            ));
        }
        // The process that listed it started without the data.
        let mut line = Line::open(self.locations)?.in_folder(Some(&server.users[0].workspace));
        line.ask::<ServerView>(Command::Restart { name: server.name.clone() }, &mut |_| {}).map(drop)
    }

    fn leave(&self, server: &Server, cause: &str) {
        say(format!("{}: not imported. {}", server.name, cause.trim_end().replace('\n', "\n    ")));
        server.users.iter().for_each(|user| say(format!("  left {} alone", user.place)));
    }
}

type Outcome = Result<ServerView, Failure>;

/// In the first of its users' projects where it comes up.
fn bring_up(locations: &Locations, server: &Server) -> Outcome {
    let bring_up = if server.is_new { trial::bring_up_new } else { trial::bring_up };
    let mut outcomes =
        server.users.iter().map(|user| bring_up(locations, &server.name, Some(&user.workspace)));
    let first = outcomes.next().expect("a planned server has a user");
    first.or_else(|failure| outcomes.find_map(Result::ok).ok_or(failure))
}
