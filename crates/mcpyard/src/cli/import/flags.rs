//! The flags of `import`.

use std::path::PathBuf;

use yard_clients::Client;

use crate::cli::machine::client_parser;

#[derive(clap::Args)]
pub struct Flags {
    /// Clients' files. Without any, the user-level files of every client
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Only this client. With files, the format that they have
    #[arg(long, value_parser = client_parser())]
    pub client: Option<Client>,
    /// Only the entries of these names; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Ask nothing
    #[arg(long, short)]
    pub yes: bool,
    /// Show what would be done, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Pass these variables on from the clients to the servers
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "undo")]
    pub pass: Vec<String>,
    /// Turn on nightly updates of every package that is not pinned
    #[arg(long, conflicts_with = "undo")]
    pub nightly: bool,
    /// Move a committed file's servers to the project's .mcpyard.yaml, for every teammate
    #[arg(long, requires = "files", conflicts_with_all = ["undo", "nightly"])]
    pub project: bool,
    /// Restore the entries that an import rewrote
    #[arg(long)]
    pub undo: bool,
}
