//! `setup`: one entry in a client for all the servers.

use anyhow::{Result, ensure};
use yard_clients::import::session_variables;
use yard_clients::{Client, ClientFile, ConnectCommand};
use yard_config::edit::Draft;
use yard_config::load_dotenv_with_timeout;
use yard_daemon::locations::Locations;

use super::machine::{client_parser, launcher, this_machine};
use super::terminal::{print_line, print_stderr};

#[derive(clap::Args)]
pub struct Flags {
    /// The client
    #[arg(value_parser = client_parser())]
    client: Client,
    /// Print the entry, and change nothing
    #[arg(long)]
    print: bool,
    /// Print an entry that reaches a hub over HTTP, at this MCP endpoint
    #[arg(long, conflicts_with_all = ["servers", "admin", "search"])]
    url: Option<url::Url>,
    /// Present only these servers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    servers: Vec<String>,
    /// Add the yard-* tools, which administer the hub
    #[arg(long)]
    admin: bool,
    /// Present a few tools that search, describe and call the rest
    #[arg(long)]
    search: bool,
}

pub fn run(locations: &Locations, flags: Flags) -> Result<()> {
    let (client, machine) = (flags.client, this_machine()?);
    let path = machine.main_file_of(client);
    if let Some(url) = &flags.url {
        print_line(client.http_snippet(url.as_str(), Some("TOKEN")).trim_end());
        print_stderr(format!("Put this in {}, with a TOKEN from `mcpyard key create NAME`.", path.display()));
        return Ok(());
    }
    let (draft, dotenv) = (Draft::open(&locations.config)?, load_dotenv_with_timeout(&locations.config)?);
    let servers = &draft.parsed().servers;
    for name in &flags.servers {
        ensure!(
            servers.contains_key(name),
            "there is no server named {name}. `mcpyard status` lists the servers"
        );
    }
    let is_chosen = |name: &str| flags.servers.is_empty() || flags.servers.iter().any(|it| it == name);
    let used =
        servers.iter().filter(|(name, _)| is_chosen(name)).flat_map(|(_, entry)| session_variables(entry));
    let variables = used.filter(|name| !dotenv.contains_key(name)).collect();
    let launcher = launcher(locations)?;
    let entry = launcher.entry(client, &flags.for_connect(), &variables);
    if flags.print {
        print_line(client.snippet(&entry).trim_end());
        print_stderr(format!("Put this in {}.", path.display()));
        return Ok(());
    }
    let mut file = ClientFile::open(client, &path)?;
    launcher.register(&mut file, entry)?;
    print_line(format!(
        "{client} now has the entry mcpyard, in {}. Restart it to get the tools.",
        path.display()
    ));
    for (place, entry) in file.entries() {
        let connection = ConnectCommand::of(entry, &launcher.program);
        if connection.is_some_and(|it| it.option("--server").is_some_and(is_chosen)) {
            print_stderr(format!(
                "warning: {place} offers some of the same tools. Delete it, or choose others with --servers"
            ));
        }
    }
    Ok(())
}

impl Flags {
    fn for_connect(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if !self.servers.is_empty() {
            flags.extend(["--servers".into(), self.servers.join(",")]);
        }
        flags.extend(self.admin.then(|| "--admin".into()));
        flags.extend(self.search.then(|| "--search".into()));
        flags
    }
}
