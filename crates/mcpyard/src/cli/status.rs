//! `status`: what is running, for whom, and why.

use anyhow::Result;
use yard_api::words::{LocalTime, Quantity};
use yard_api::{Command, MEMORY_MEASURE, ServerView, Status};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{first_line, print_json, print_line, print_table};

pub fn run(locations: &Locations, name: Option<String>, json: bool) -> Result<()> {
    let is_about_one = name.is_some();
    let status: Status = ask(locations, Command::Status { name: name.clone() })?;
    if json {
        print_json(&status);
        return Ok(());
    }
    let Status { hub, servers, sessions } = &status;
    let place = match &hub.url {
        Some(url) => format!("at {url}"),
        None => "on demand".into(),
    };
    let memory = hub.memory_bytes.map_or(String::new(), |bytes| format!(", {}", bytes.as_size()));
    print_line(format!(
        "mcpyard {} {place} (pid {}{memory}), {}\n",
        hub.version,
        hub.pid,
        sessions.len().counted("session")
    ));
    hub.replica.iter().for_each(|it| print_line(format!("Only its own processes are shown: {it}.\n")));
    if let Some(error) = &hub.config_error {
        print_line(format!("The server file was not applied: {error}\n"));
    }
    hub.sandbox_warning.iter().for_each(|warning| print_line(format!("{warning}\n")));
    if servers.is_empty() {
        print_line(format!("No servers in {}. Run `mcpyard add` or `mcpyard import`.", hub.config.display()));
        return Ok(());
    }
    print_table(["SERVER", "STATE", "TOOLS", "VERSION", "SOURCE"], servers.iter().map(summary));
    print_processes(servers);
    if let Some(warning) = status.memory_warning() {
        print_line(format!("\n{warning}"));
    } else if let Some(limit) = hub.memory_limit_bytes.filter(|_| !is_about_one && status.server_memory() > 0)
    {
        print_line(format!(
            "\nServers take {} of {} (`limits.memory`).",
            status.server_memory().as_size(),
            limit.as_size()
        ));
    }
    if !sessions.is_empty() && !is_about_one {
        print_line("");
        let rows = sessions.iter().map(|session| {
            let workspace = session.workspace.as_ref().map(|folder| folder.display().to_string());
            [
                session.label.clone(),
                session.client.clone().unwrap_or_default(),
                session.since.clock(),
                workspace.unwrap_or_default(),
            ]
        });
        print_table(["SESSION", "CLIENT", "SINCE", "WORKSPACE"], rows);
    }
    servers.iter().for_each(print_notes);
    if let Some(name) = name {
        print_line("");
        super::sandbox::print_summary(&name, &ask(locations, Command::Sandbox { name: name.clone() })?);
    }
    Ok(())
}

fn summary(server: &ServerView) -> [String; 5] {
    let version = server.package.as_ref().map(|package| {
        let installed = package.installed.clone().unwrap_or_default();
        match &package.latest {
            _ if package.pinned.is_some() => format!("{installed} (pinned)"),
            Some(latest) if package.is_latest_rejected => format!("{installed} ({latest} was rejected)"),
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
        first_line(&server.source, 60),
    ]
}

fn print_processes(servers: &[ServerView]) {
    let all = servers.iter().flat_map(|server| server.processes.iter().map(move |process| (server, process)));
    let rows: Vec<_> = all
        .map(|(server, process)| {
            let pid = process.pid.map_or("-".into(), |pid| pid.to_string());
            let memory = process.memory_bytes.map_or("-".into(), Quantity::as_size);
            let client = process.client.iter().map(|client| format!("{client}, "));
            let owner = client.chain([process.owner.clone()]).collect();
            let folder = process.workspace.as_ref().map(|folder| folder.display().to_string());
            [server.name.clone(), pid, owner, folder.unwrap_or_default(), memory, process.reason.clone()]
        })
        .collect();
    if !rows.is_empty() {
        print_line("");
        print_table(
            ["PROCESS OF", "PID", "OWNER", "FOLDER", &format!("MEMORY ({MEMORY_MEASURE})"), "WHY IT RUNS"],
            rows,
        );
    }
}

fn print_notes(server: &ServerView) {
    let retry = server.retry_at.map(|at| format!("next try at {}", at.clock()));
    let failing =
        (!server.failing_for.is_empty()).then(|| format!("it fails for {}:", server.failing_for.join(", ")));
    let signed_in = (server.is_signed_in == Some(true)).then(|| "signed in".to_owned());
    let remarks = failing.iter().chain(&server.error).chain(&retry).chain(&signed_in).chain(&server.notes);
    let remarks: Vec<_> = remarks.map(String::as_str).collect();
    if !remarks.is_empty() {
        print_line(format!("\n{}: {}", server.name, remarks.join("\n").replace('\n', "\n  ")));
    }
}
