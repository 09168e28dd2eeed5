//! `status`: what is running, for whom, and why.

use anyhow::Result;
use yard_api::{Command, ServerView, Status};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{brief, counted, megabytes, say, say_json, say_table};

pub fn run(locations: &Locations, name: Option<String>, json: bool) -> Result<()> {
    let is_about_one = name.is_some();
    let status: Status = ask(locations, Command::Status { name })?;
    if json {
        say_json(&status);
        return Ok(());
    }
    let Status { hub, servers, sessions } = &status;
    let place = match &hub.url {
        Some(url) => format!("at {url}"),
        None => "on demand".into(),
    };
    let memory = hub.memory_bytes.map_or(String::new(), |bytes| format!(", {}", megabytes(bytes)));
    say(format!(
        "mcpyard {} {place} (pid {}{memory}), {}\n",
        hub.version,
        hub.pid,
        counted(sessions.len(), "session")
    ));
    if let Some(error) = &hub.config_error {
        say(format!("The server file was not applied: {error}\n"));
    }
    if servers.is_empty() {
        say(format!("No servers in {}. Run `mcpyard add` or `mcpyard import`.", hub.config.display()));
        return Ok(());
    }
    say_table(["SERVER", "STATE", "TOOLS", "VERSION", "SOURCE"], servers.iter().map(summary));
    say_processes(servers);
    if !sessions.is_empty() && !is_about_one {
        say("");
        let rows = sessions.iter().map(|session| {
            let workspace = session.workspace.as_ref().map(|folder| folder.display().to_string());
            [session.label.clone(), super::local_time(session.since), workspace.unwrap_or_default()]
        });
        say_table(["SESSION", "SINCE", "WORKSPACE"], rows);
    }
    servers.iter().for_each(say_remarks);
    Ok(())
}

fn summary(server: &ServerView) -> [String; 5] {
    let version = server.package.as_ref().map(|package| {
        let installed = package.installed.clone().unwrap_or_default();
        match &package.latest {
            _ if package.pinned.is_some() => format!("{installed} (pinned)"),
            Some(latest) if package.is_outdated => format!("{installed} ({latest} is out)"),
            _ => installed,
        }
    });
    let state = if server.needs_login { "needs login".into() } else { server.state.to_string() };
    [
        server.name.clone(),
        state,
        server.tools.to_string(),
        version.unwrap_or_default(),
        brief(&server.source, 60),
    ]
}

fn say_processes(servers: &[ServerView]) {
    let all = servers.iter().flat_map(|server| server.processes.iter().map(move |process| (server, process)));
    let rows: Vec<_> = all
        .map(|(server, process)| {
            let pid = process.pid.map_or("-".into(), |pid| pid.to_string());
            let memory = process.memory_bytes.map_or("-".into(), megabytes);
            [server.name.clone(), pid, process.owner.clone(), memory, process.reason.clone()]
        })
        .collect();
    if !rows.is_empty() {
        say("");
        say_table(["PROCESS OF", "PID", "OWNER", "MEMORY", "WHY IT RUNS"], rows);
    }
}

fn say_remarks(server: &ServerView) {
    let retry = server.retry_at.map(|at| format!("next try at {}", super::local_time(at)));
    let remarks: Vec<_> =
        server.error.iter().chain(&retry).chain(&server.notes).map(String::as_str).collect();
    if !remarks.is_empty() {
        say(format!("\n{}: {}", server.name, remarks.join("\n").replace('\n', "\n  ")));
    }
}
