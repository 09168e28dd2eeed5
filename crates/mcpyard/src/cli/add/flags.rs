//! The entries that `add` is asked for, by its flags or by a snippet on stdin.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value, json};
use yard_clients::{PastedServer, is_add_command, parse_snippet, pass_proxies, run_in_workspace};
use yard_config::{Entry, Package, Registry, Template};
use yard_daemon::locations::Locations;

use super::by_name::Chosen;
use crate::cli::terminal::print_stderr;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("package").conflicts_with("url"))]
pub struct Flags {
    /// A name from `find`, your name for the server, or a whole `claude mcp add …` line in quotes. A snippet may bring its own name
    name: Option<String>,
    /// An npm package. Without a version, the hub keeps track of it
    #[arg(long, value_name = "PKG[@V]", group = "package", requires = "name")]
    npm: Option<String>,
    /// A PyPI package
    #[arg(long, value_name = "PKG[==V]", group = "package", requires = "name")]
    pypi: Option<String>,
    /// A remote server
    #[arg(long, requires = "name", conflicts_with_all = ["command", "env", "cwd"])]
    url: Option<String>,
    /// A variable for the server; may be repeated. Secrets go to .env
    #[arg(long, short, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for a remote server; may be repeated. Secrets go to .env
    #[arg(long, short = 'H', value_name = "NAME: VALUE", requires = "url")]
    header: Vec<String>,
    /// The server's working directory. Without it, each session's own
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
    /// Who shares a process
    #[arg(long, value_parser = ["auto", "all", "session"])]
    share: Option<String>,
    /// Which of the package's programs to run
    #[arg(long, value_name = "PROGRAM", requires = "package")]
    bin: Option<String>,
    /// Let the package run its install scripts
    #[arg(long)]
    allow_scripts: bool,
    /// Start from the strictest sandbox: none of your files, and no network
    #[arg(long, conflicts_with = "url")]
    sandbox: bool,
    /// Keep the entry even if the server does not come up
    #[arg(long)]
    pub keep: bool,
    /// Add it to this project's .mcpyard.yaml, which can be committed
    #[arg(long)]
    pub project: bool,
    #[command(flatten)]
    by_name: super::by_name::Flags,
    /// A command with its arguments, or a package's arguments
    #[arg(last = true, requires = "name")]
    command: Vec<String>,
}

impl Flags {
    /// The server that the name alone stands for, if nothing else says what to run.
    pub fn chosen(&mut self, locations: &Locations) -> Result<Option<Chosen>> {
        let (Some(name), None) = (&self.name, self.source()?) else { return Ok(None) };
        let Some(chosen) = self.by_name.choose(locations, name, &mut self.env, self.project)? else {
            return Ok(None);
        };
        Ok(Some(Chosen { entry: self.complete(chosen.entry.to_json())?, ..chosen }))
    }

    pub fn entries(&self) -> Result<Vec<(String, Entry)>> {
        let servers = match self.source()? {
            Some(keys) => vec![(self.name.clone().unwrap_or_default(), keys)],
            None => self.pasted()?,
        };
        servers.into_iter().map(|(name, keys)| Ok((name, self.complete(keys)?))).collect()
    }

    fn source(&self) -> Result<Option<Value>> {
        let anchor = |word: &String| {
            if self.cwd.is_none() && is_relative_path(word) { absolute(word) } else { Ok(word.clone()) }
        };
        let words = self.command.iter().skip(1).map(anchor).collect::<Result<Vec<_>>>()?;
        let npm = self.npm.as_ref().map(|spec| (Registry::Npm, "npm", spec));
        if let Some((registry, key, spec)) =
            npm.or(self.pypi.as_ref().map(|spec| (Registry::Pypi, "pypi", spec)))
        {
            let Package { name, version, .. } =
                Package::from_spec(registry, spec).map_err(|cause| anyhow!("--{key}: {cause}"))?;
            let mut package = Map::from_iter([(key.to_owned(), name.into())]);
            package.extend(version.map(|version| ("version".into(), version.into())));
            package.extend(self.bin.clone().map(|bin| ("bin".into(), bin.into())));
            let args = self.command.iter().map(anchor).collect::<Result<Vec<_>>>()?;
            return Ok(Some(json!({ "package": package, "args": args })));
        }
        Ok(match self.command.first() {
            Some(program) if program.contains('/') => {
                Some(json!({ "command": absolute(program)?, "args": words }))
            }
            Some(program) => Some(json!({ "command": program, "args": words })),
            None => self.url.as_ref().map(|url| json!({ "url": url })),
        })
    }

    fn pasted(&self) -> Result<Vec<(String, Value)>> {
        let (mut pasted, name) = match &self.name {
            Some(line) if is_add_command(line) => (parse_snippet(line)?, &None),
            name => (read_snippet()?, name),
        };
        match (name, &mut pasted[..]) {
            (None, _) => {}
            (name, [only]) => only.name = name.clone(),
            (Some(name), several) if several.iter().any(|it| it.name.as_ref() == Some(name)) => {
                pasted.retain(|it| it.name.as_ref() == Some(name));
            }
            (Some(name), _) => {
                bail!(
                    "the snippet has several servers, and none is named {name}. Name one, or leave the name out to add all"
                )
            }
        }
        let named = |PastedServer { name, entry }| {
            Ok((
                name.context("the snippet does not name its server. Run `mcpyard add NAME`")?,
                entry.to_json(),
            ))
        };
        pasted.into_iter().map(named).collect()
    }

    /// Adds the flags that apply to every kind of server, and validates the entry.
    fn complete(&self, mut keys: Value) -> Result<Entry> {
        for pair in &self.env {
            let (name, value) =
                pair.split_once('=').context("--env takes NAME=VALUE, or NAME='${NAME}' to pass one on")?;
            keys["env"][name] = value.into();
        }
        for header in &self.header {
            let (name, value) = header.split_once(':').context("--header takes 'Name: value', in quotes")?;
            keys["headers"][name.trim()] = value.trim().into();
        }
        if let Some(cwd) = &self.cwd {
            keys["cwd"] = absolute(cwd)?.into();
        }
        if let Some(share) = &self.share {
            keys["share"] = share.as_str().into();
        }
        if self.sandbox {
            keys["sandbox"] = json!({"network": "none"});
        }
        if self.allow_scripts {
            keys.get_mut("package").context("--allow-scripts is for packages. Leave it out")?["allowScripts"] =
                true.into();
        }
        let mut entry = Entry::parse(&keys.to_string())
            .map_err(|error| anyhow!("{}", error.to_string().trim_start_matches("line 1: ")))?;
        run_in_workspace(&mut entry)?;
        pass_proxies(&mut entry, yard_daemon::protocol::environment().keys());
        Ok(entry)
    }
}

fn read_snippet() -> Result<Vec<PastedServer>> {
    if io::stdin().is_terminal() {
        print_stderr(
            "Paste the JSON, TOML or `claude mcp add` line from the server's README, then press Ctrl-D on a new line.",
        );
    }
    let text = io::read_to_string(io::stdin()).context("cannot read the snippet from stdin")?;
    ensure!(
        !text.trim().is_empty(),
        "nothing to add. Give --npm, --pypi, --url or `-- COMMAND`, or a README's JSON on stdin"
    );
    parse_snippet(&text).context("the snippet on stdin")
}

/// Whether an argument is a relative path. It has to be made absolute, as the server runs in another folder.
fn is_relative_path(word: &str) -> bool {
    let path = Path::new(word);
    path.starts_with(".") || path.starts_with("..") || (word.contains(['.', '/']) && path.exists())
}

fn absolute(path: &str) -> Result<String> {
    if path.starts_with(['/', '~', '$']) {
        return Ok(path.into());
    }
    let here = std::env::current_dir().context("the working directory is gone. Change to another")?;
    let rest = if path == "." { "" } else { path.trim_start_matches("./") };
    let here = Template::escape(&here.to_string_lossy());
    Ok(if rest.is_empty() { here } else { format!("{}/{rest}", here.trim_end_matches('/')) })
}
