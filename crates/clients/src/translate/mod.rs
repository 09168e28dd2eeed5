//! A client's entry as a server of the hub.

mod definition;
mod dialect;
mod mcp_remote;
mod oauth;
mod runner;

use yard_config::{Entry, Source, Template};

pub(crate) use definition::{command_line, is_disabled, read};
pub(crate) use dialect::Dialect;
pub(crate) use runner::Run;

/// The package or remote server that a command only fetches or relays, with how it was run if it is a package.
pub(crate) fn unwrapped(entry: &Entry) -> Option<(Entry, Option<Run>)> {
    let Source::Command(command) = &entry.source else { return None };
    let program = command.as_written().rsplit('/').next()?;
    let words: Vec<_> = entry.args.iter().map(Template::as_written).collect();
    if program == "mcp-remote" {
        return Some((mcp_remote::read(entry, &words)?, None));
    }
    let (run, package, rest) = runner::read(program, &words)?;
    if package.name == "mcp-remote" {
        return Some((mcp_remote::read(entry, rest)?, None));
    }
    // These choose the runner's registry or interpreter, and the hub's installer never sees an entry's `env`.
    let steers_runner =
        |name: &String| name.starts_with("UV_") || name.to_lowercase().starts_with("npm_config_");
    let args = entry.args[words.len() - rest.len()..].to_vec();
    let managed = Entry { source: Source::Package(package), args, ..entry.clone() };
    (!entry.env.keys().any(steers_runner)).then_some((managed, Some(run)))
}

/// The nearest name that the hub accepts.
pub(crate) fn server_name(written: &str) -> String {
    let words = written.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    // This leaves room for what tells two servers of one name apart.
    let name: String = joined.trim_start_matches('-').chars().take(44).collect();
    if yard_config::check_server_name(&name).is_ok() { name } else { "server".into() }
}
