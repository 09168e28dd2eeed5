//! `user`: a team's users.

use std::path::PathBuf;

use anyhow::Result;
use yard_api::{Command, UserView};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{print_json, print_line, print_stderr, print_table};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show the users, their roles and the names of their secrets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// End a user's access at once, and keep their credentials and files
    Block { name: String },
    /// Let a blocked user in again
    Unblock { name: String },
    /// Delete a user's keys, clients and credentials, and set their files aside
    Remove { name: String },
}

pub fn run(locations: &Locations, action: Action) -> Result<()> {
    match action {
        Action::List { json } => match ask::<Vec<UserView>>(locations, Command::Users)? {
            users if json => print_json(&users),
            users if users.is_empty() => print_stderr(
                "No users. One is made by a first sign-in, or by `mcpyard key create NAME --user USER`.",
            ),
            users => print_table(["USER", "ROLES", "GROUPS", "CLIENTS", "SECRETS"], users.iter().map(row)),
        },
        Action::Block { name } => {
            ask::<()>(locations, Command::BlockUser { user: name.clone(), is_blocked: true })?;
            print_line(format!("Blocked {name}."));
        }
        Action::Unblock { name } => {
            ask::<()>(locations, Command::BlockUser { user: name.clone(), is_blocked: false })?;
            print_line(format!(
                "Unblocked {name}. Their keys work again. Their clients and browsers have to sign in anew."
            ));
        }
        Action::Remove { name } => {
            let kept: Option<PathBuf> = ask(locations, Command::RemoveUser { user: name.clone() })?;
            let users: Vec<UserView> = ask(locations, Command::Users)?;
            let outlook = match users.iter().any(|user| user.is_blocked && user.name == name.to_lowercase()) {
                true => "They stay blocked, and listed, until `mcpyard user unblock`",
                false => "If a role still includes them, a sign-in makes them a new user",
            };
            print_line(format!("Removed {name}. {outlook}."));
            kept.iter().for_each(|folder| print_line(format!("Their files are in {}.", folder.display())));
        }
    }
    Ok(())
}

fn row(user: &UserView) -> [String; 5] {
    [
        user.name.clone(),
        user.access(),
        user.groups.join(", "),
        user.clients.to_string(),
        user.secrets.join(", "),
    ]
}
