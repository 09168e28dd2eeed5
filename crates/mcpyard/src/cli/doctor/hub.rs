//! Checks that the hub answers, and that each server starts.

use yard_api::words::Quantity;
use yard_api::{Command, ServerView, State, Status};
use yard_config::{Entry, ServerFile};
use yard_daemon::client::ask;
use yard_daemon::locations::{Locations, real_path};

use super::report::Report;
use crate::cli::verify::{self, Failure};

const RESTART: &str = "run `mcpyard stop`; the next command starts a new hub";

pub fn check(report: &mut Report, locations: &Locations, file: &ServerFile) {
    let answer =
        locations.socket().and_then(|socket| Ok((socket, ask(locations, Command::Status { name: None })?)));
    let (socket, Status { hub, servers, .. }) = match answer {
        Ok(answer) => answer,
        Err(error) => {
            let cause = format!("{error:#}");
            return report.problem("socket", &cause, fix_for(&cause));
        }
    };
    report.ok("socket", format!("the hub (pid {}) answers at {}", hub.pid, socket.display()));
    if hub.version != env!("CARGO_PKG_VERSION") {
        report.warning("hub", format!("it still runs version {}", hub.version), RESTART);
    }
    if real_path(&hub.config) != real_path(&locations.config) {
        report.problem("hub", format!("it runs another server file, {}", hub.config.display()), RESTART);
    }
    if let Some(error) = &hub.config_error {
        let found = format!("it has not applied the server file: {error}");
        report.problem("hub", found, "correct that, then run `mcpyard reload`");
    } else if file.auth.oidc.is_some() {
        check_provider(report, locations);
    }
    match &hub.replica {
        Some(replica) if replica.reaches_database => report.ok("database", replica),
        Some(replica) => {
            report.problem("database", replica, "start PostgreSQL; the replica's log has the cause")
        }
        None => {}
    }
    match &hub.sandbox_warning {
        Some(warning) => {
            report.warning("sandbox", warning, "docs/sandbox.md says what the machine must allow")
        }
        None => report.ok("sandbox", "servers are confined; one that needs sudo takes `sandbox: off`"),
    }
    let is_off = |server: &ServerView| server.state == State::Stopped;
    // A server that runs in the session's folder is not started here, where it might leave files outside a project.
    let has_run_elsewhere = |server: &ServerView| {
        let runs_in_folder = |entry: &Entry| entry.variables().any(|name| name == "workspace");
        server.tools > 0
            && server.error.is_none()
            && file.servers.get(&server.name).is_some_and(runs_in_folder)
    };
    let outcomes = yard_os::map_in_parallel(&servers, |server| {
        let is_tried = !is_off(server) && !has_run_elsewhere(server);
        is_tried.then(|| verify::start_and_list(locations, &server.name, None))
    });
    for (server @ ServerView { name, .. }, outcome) in servers.iter().zip(outcomes) {
        let subject = format!("server {name}");
        let withheld =
            outcome.as_ref().map_or(Some(server), |it| it.as_ref().ok()).map(|it| it.withheld.clone());
        match outcome {
            None if is_off(server) => report.ok(&subject, "switched off"),
            None => report.ok(&subject, format!("{} when it last ran", server.tools.counted("tool"))),
            Some(Ok(server)) => report.ok(&subject, server.tools.counted("tool")),
            Some(Err(Failure { needs_login: true, .. })) => {
                report.problem(&subject, "it needs a sign-in", format!("mcpyard login {name}"));
            }
            Some(Err(Failure { cause, .. })) => {
                report.problem(
                    &subject,
                    cause,
                    format!("correct that or its entry, then run `mcpyard restart {name}`"),
                );
            }
        }
        if server.unapproved > 0 {
            report.warning(&subject, "it has changes that await approval", format!("mcpyard approve {name}"));
        }
        for note in withheld.into_iter().flatten() {
            report.warning(&subject, note, "update the server, or tell its authors");
        }
    }
}

/// Stopping helps only where a hub runs.
fn fix_for(cause: &str) -> &'static str {
    match cause {
        _ if cause.contains("MCPYARD_SECRET_KEY") => {
            "set MCPYARD_SECRET_KEY in this shell to the key that `serve` last ran with, then run `mcpyard doctor` again"
        }
        _ if cause.contains("the hub did not start") => "correct that, then run `mcpyard doctor` again",
        _ => RESTART,
    }
}

fn check_provider(report: &mut Report, locations: &Locations) {
    const SUBJECT: &str = "identity provider";
    match ask::<String>(locations, Command::CheckProvider) {
        Ok(issuer) => report.ok(SUBJECT, format!("{issuer} answers; only a sign-in tries the client secret")),
        Err(error) => report.problem(
            SUBJECT,
            format!("nobody can sign in: {error:#}"),
            "correct that, then run `mcpyard reload`. The issuer must be as the provider writes it, also in a last `/`",
        ),
    }
}
