//! The command line.

mod activity;
mod add;
mod changes;
mod doctor;
mod find;
mod import;
mod interrupt;
mod key;
mod login;
mod logs;
mod machine;
mod migrate;
mod operate;
mod project;
mod prune;
#[cfg(test)]
mod reference;
mod sandbox;
mod secret;
mod setup;
mod status;
mod terminal;
mod tools;
mod trace;
mod ui;
mod user;
mod verify;
mod versions;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use yard_api::Command as HubCommand;
use yard_daemon::locations::LocationFlags;
use yard_daemon::protocol::SessionFlags;
use yard_daemon::{on_demand, serve};
use yard_os::process::guardian;

use crate::stdio_proxy;

/// One hub between every AI agent and every MCP server.
#[derive(Parser)]
#[command(name = "mcpyard", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    locations: LocationFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Run the hub in the foreground, on HTTP and on its socket
    Serve(serve::Flags),
    /// Speak MCP on stdio. This is the command that a client launches
    Connect(SessionFlags),

    /// Move your clients' servers into the hub, or back
    Import(import::Flags),
    /// Give a client one entry for all the servers
    Setup(setup::Flags),
    /// Search the profiles and the MCP registry for a server to add
    Find(find::Flags),
    /// Add a server by a name from `find`, by its package, URL or command, or from a README's JSON, TOML or `claude mcp add` line on stdin
    Add(add::Flags),
    /// Take a server out of the server file
    Remove {
        /// The server
        name: String,
        /// Take it out of this project's .mcpyard.yaml
        #[arg(long)]
        project: bool,
    },
    /// Show what this project's .mcpyard.yaml would run, and allow it
    Trust(project::TrustFlags),

    /// Show the servers, their processes and the sessions
    Status {
        /// Only this server
        name: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the tools, with each server's cost in tokens
    Tools {
        /// Only this server
        name: Option<String>,
        /// Show how its tools, prompts and instructions have changed
        #[arg(long, requires = "name")]
        changes: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show the changes that `approve: changes` withholds, and let clients see them
    Approve {
        /// The server
        name: String,
        /// Ask nothing
        #[arg(long, short)]
        yes: bool,
    },
    /// Show what confines a server, and what that has lately refused
    Sandbox {
        /// The server
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Call a tool
    Call {
        /// The tool, as <server>-<tool>
        tool: String,
        /// Its arguments as a JSON object, or - to read them from stdin
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
        /// Print the whole result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what servers have written to stderr
    Logs(logs::Flags),
    /// Show the record of calls and actions, with the cause of each failure
    Activity(activity::Flags),
    /// Show the live messages between clients, the hub and servers
    Trace(trace::Flags),
    /// Print and open a one-time link to the web UI
    Ui {
        /// Print the link, and open no browser
        #[arg(long, alias = "no-open")]
        no_browser: bool,
    },

    /// Switch a server on again
    Enable { name: String },
    /// Switch a server off, without changing the server file
    Disable { name: String },
    /// Stop a server's processes, and start it again
    Restart {
        name: String,
        /// End only this process. Its client's next call starts another
        #[arg(long, value_name = "N")]
        pid: Option<u32>,
    },
    /// Sign in to a remote server, for every client
    Login(login::Flags),
    /// Forget a remote server's sign-in
    Logout { name: String },
    /// Apply the server file now
    Reload,
    /// Stop the hub and its servers
    Stop,

    /// Ask the registries which servers have a newer version
    Outdated {
        /// Only this server
        name: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Update a server, or all that are outdated, without dropping a call
    Update(versions::UpdateFlags),
    /// Return a server to its previous version. It needs no network
    Rollback {
        name: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the installs that no entry runs, and delete them. Servers' data stays
    Prune(prune::Flags),

    /// Manage the keys for HTTP clients
    #[command(subcommand)]
    Key(key::Action),
    /// Manage a team's users
    #[command(subcommand)]
    User(user::Action),
    /// Manage users' own secrets
    #[command(subcommand)]
    Secret(secret::Action),
    /// Copy this hub's state into a PostgreSQL database, for replicas to serve
    Migrate(migrate::Flags),
    /// Validate the server file
    Check,
    /// Check runtimes, registries, permissions, servers and clients, and give the fixes
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },

    #[command(hide = true, name = on_demand::ARGUMENT)]
    Detach,
}

pub fn run() -> ExitCode {
    match std::env::args_os().nth(1).as_ref().and_then(|argument| argument.to_str()) {
        Some(guardian::ARGUMENT) => {
            guardian::run();
            return ExitCode::SUCCESS;
        }
        #[cfg(target_os = "linux")]
        Some(yard_sandbox::ARGUMENT) => return yard_sandbox::run_helper(),
        _ => {}
    }
    match dispatch(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::print_stderr(format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn dispatch(cli: Cli) -> Result<()> {
    let locations = cli.locations.resolve()?;
    let shared = match cli.command {
        // A client gives `connect` few variables, and `migrate` reads the local files.
        Command::Connect(_) | Command::Migrate(_) | Command::Completions { .. } => None,
        _ => yard_daemon::replica::use_database(&locations)?,
    };
    match cli.command {
        Command::Serve(flags) => serve::run(locations, flags, shared),
        Command::Connect(flags) => stdio_proxy::run(locations, flags),

        Command::Import(flags) => import::run(&locations, flags),
        Command::Setup(flags) => setup::run(&locations, flags),
        Command::Find(flags) => find::run(&locations, flags),
        Command::Add(flags) => add::add(&locations, flags),
        Command::Remove { name, project: true } => project::remove(&locations, &name),
        Command::Remove { name, .. } => add::remove(&locations, &name),
        Command::Trust(flags) => project::trust(&locations, flags),

        Command::Status { name, json } => status::run(&locations, name, json),
        Command::Tools { name: Some(name), changes: true, json } => changes::show(&locations, name, json),
        Command::Tools { name, json, .. } => tools::list(&locations, name, json),
        Command::Approve { name, yes } => changes::approve(&locations, name, yes),
        Command::Sandbox { name, json } => sandbox::run(&locations, name, json),
        Command::Call { tool, arguments, json } => tools::call(&locations, tool, arguments, json),
        Command::Logs(flags) => logs::run(&locations, flags),
        Command::Activity(flags) => activity::run(&locations, flags),
        Command::Trace(flags) => trace::run(&locations, flags),
        Command::Ui { no_browser } => ui::run(&locations, no_browser),

        Command::Enable { name } => operate::on_server(&locations, HubCommand::Enable { name }),
        Command::Disable { name } => operate::on_server(&locations, HubCommand::Disable { name }),
        Command::Restart { name, pid: None } => operate::on_server(&locations, HubCommand::Restart { name }),
        Command::Restart { name, pid: Some(pid) } => operate::restart_process(&locations, name, pid),
        Command::Login(flags) => login::run(&locations, flags),
        Command::Logout { name } => login::logout(&locations, name),
        Command::Reload => operate::reload(&locations),
        Command::Stop => operate::stop(&locations),

        Command::Outdated { name, json } => versions::outdated(&locations, name, json),
        Command::Update(flags) => versions::update(&locations, flags),
        Command::Rollback { name, json } => {
            versions::change_version(&locations, HubCommand::Rollback { name }, json)
        }
        Command::Prune(flags) => prune::run(&locations, flags),

        Command::Key(action) => key::run(&locations, action),
        Command::User(action) => user::run(&locations, action),
        Command::Secret(action) => secret::run(&locations, action),
        Command::Migrate(flags) => migrate::run(&locations, flags),
        Command::Check => operate::check(&locations),
        Command::Doctor { json } => doctor::run(&locations, json),
        Command::Completions { shell } => print_completions(shell),

        Command::Detach => on_demand::detach(&locations),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "mcpyard", &mut script);
    terminal::print_line(String::from_utf8(script)?.trim_end());
    Ok(())
}
