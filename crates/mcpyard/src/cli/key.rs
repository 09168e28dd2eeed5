//! `key`: edits `keys.json`, and notifies a running hub.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use yard_admin::KeyReach;
use yard_api::Command;
use yard_api::words::LocalTime;
use yard_auth::{KeyView, NewKey, Policy, key_label};
use yard_config::{Filter, ServerFile, split_globs};
use yard_daemon::client::HubClient;
use yard_daemon::locations::Locations;

use super::terminal::{print_json, print_line, print_stderr, print_table};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a key, and print its token once
    Create {
        name: String,
        /// Only these servers
        #[arg(long, value_name = "A,B", value_delimiter = ',')]
        servers: Option<Vec<String>>,
        /// Only tools whose <server>-<tool> matches, and no other server; may be repeated
        #[arg(long, value_name = "GLOB")]
        allow: Vec<String>,
        /// No tools that match under any of their names; may be repeated
        #[arg(long, value_name = "GLOB")]
        deny: Vec<String>,
        /// Add the yard-* tools, which administer the hub
        #[arg(long)]
        admin: bool,
        /// Present a few tools that search, describe and call the rest
        #[arg(long)]
        search: bool,
        /// The key's ${workspace}, which also decides whose projects it is in
        #[arg(long, value_name = "DIR")]
        workspace: Option<PathBuf>,
        /// Whose key it is. It then has that user's roles, credentials and files
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// How long it works, such as 12h or 90d
        #[arg(long, value_name = "DURATION")]
        expires: Option<String>,
        /// Only tools that are marked read-only
        #[arg(long)]
        read_only: bool,
    },
    /// Show the keys, without their tokens
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Delete a key, and close its open streams
    Revoke {
        name: String,
        /// Whose key it is, where several have that name
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
    },
}

pub fn run(locations: &Locations, action: Action) -> Result<()> {
    let editor = super::verify::editor(locations);
    match action {
        Action::Create { name, servers, allow, deny, admin, search, workspace, user, expires, read_only } => {
            let servers =
                servers.map(|names| names.iter().map(|name| name.trim().to_owned()).collect::<Vec<_>>());
            let workspace = workspace.map(|folder| {
                let real = folder.canonicalize().ok().filter(|real| real.is_dir());
                real.with_context(|| {
                    format!("--workspace: {} is no folder. Check the path", folder.display())
                })
            });
            let tools = Filter::new(&split_globs(&allow.join("\n")), &split_globs(&deny.join("\n")))?;
            ensure!(
                tools.allow().is_empty() == allow.is_empty(),
                "--allow is empty. Give it a glob, or leave it out for every tool"
            );
            let workspace = workspace.transpose()?;
            let key = NewKey {
                name,
                policy: Policy { servers, tools, read_only, admin, search, workspace, roles: None },
                user: user.map(|name| name.trim().to_lowercase()),
                expires_at: expires.as_deref().map(NewKey::expiry_after).transpose().context("--expires")?,
            };
            let token = editor.create_key(key.clone())?;
            show_reach(locations, &key);
            // The hub also notices by itself, a moment later.
            _ = tell_hub(locations, "create", &key.name, key.user);
            print_line(token);
            print_stderr("This token is shown only now. Send it as `Authorization: Bearer TOKEN`.");
        }
        Action::List { json: true } => print_json(&editor.keys()?),
        Action::List { json: false } => match &editor.keys()?[..] {
            [] => print_stderr("No keys. `mcpyard key create NAME` makes one."),
            keys => print_table(["KEY", "SCOPE", "CREATED", "LAST USED"], keys.iter().map(row)),
        },
        Action::Revoke { name, user } => {
            let user = editor.revoke_key(&name, user.as_deref())?;
            tell_hub(locations, "revoke", &name, user)
                .context("the key is deleted, but the running hub did not confirm it")?;
            print_line(format!("Revoked {name}."));
        }
    }
    Ok(())
}

fn show_reach(locations: &Locations, key: &NewKey) {
    let file = match ServerFile::load(&locations.config) {
        Ok(file) => file,
        // A project may still give it servers.
        Err(error) if error.is_missing_file() && key.policy.workspace.is_some() => ServerFile::default(),
        Err(_) => return,
    };
    let KeyReach { servers, warnings } = KeyReach::of(key, &file, &locations.config, &locations.data_dir);
    print_stderr(if servers.is_empty() { "This key reaches no server." } else { "This key reaches:" });
    servers.iter().for_each(|server| print_stderr(format!("  {server}")));
    warnings.iter().for_each(|warning| print_stderr(format!("warning: {warning}")));
}

fn tell_hub(locations: &Locations, verb: &str, name: &str, user: Option<String>) -> Result<()> {
    let action = format!("{verb} key {}", key_label(user.as_deref(), name));
    let client = HubClient::to_any_running_hub(locations)?;
    client.map_or(Ok(()), |mut client| client.ask(Command::ReloadKeys { action, user }, &mut |_| {}))
}

fn row(key: &KeyView) -> [String; 4] {
    let mut scope = vec![key.servers.as_ref().map_or("all servers".into(), |names| names.join(","))];
    scope.extend(key.allow.iter().map(|glob| format!("allow {glob}")));
    scope.extend(key.deny.iter().map(|glob| format!("deny {glob}")));
    scope.extend(
        [(key.read_only, "read-only"), (key.admin, "admin"), (key.search, "search")]
            .iter()
            .filter(|it| it.0)
            .map(|it| it.1.into()),
    );
    scope.extend(key.workspace.iter().map(|folder| format!("in {}", folder.display())));
    scope.extend(key.expires_at.map(|at| {
        format!("{} {}", if key.has_expired() { "expired" } else { "expires" }, at.formatted("%F %R"))
    }));
    [
        key.label(),
        scope.join("; "),
        key.created_at.clock(),
        key.last_used_at.map_or("never".into(), LocalTime::clock),
    ]
}
