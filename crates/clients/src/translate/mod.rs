//! Translates a client's entry into an entry of the server file.

mod definition;
mod fields;
mod mcp_remote;
mod oauth;
mod runner;

use yard_config::{Entry, Source, Template};

pub(crate) use definition::{command_line, is_disabled, is_server, read};
pub(crate) use runner::RunSpec;

/// If the entry's command is only `npx`, `uvx` or `mcp-remote`, returns the package or remote server behind it. For
/// a package, also returns what the runner was asked for.
pub(crate) fn unwrap_command(entry: &Entry) -> Option<(Entry, Option<RunSpec>)> {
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
    let configures_runner =
        |name: &String| name.starts_with("UV_") || name.to_lowercase().starts_with("npm_config_");
    let args = entry.args[words.len() - rest.len()..].to_vec();
    let managed = Entry { source: Source::Package(package), args, ..entry.clone() };
    (!entry.env.keys().any(configures_runner)).then_some((managed, Some(run)))
}

/// Turns a client's name for a server into a valid server name.
pub(crate) fn server_name(written: &str) -> String {
    let words = written.split(|ch: char| !ch.is_ascii_alphanumeric() && !"_-".contains(ch));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    // Leave room for a suffix that makes the name unique.
    let name: String = joined.trim_start_matches('-').chars().take(44).collect();
    if yard_config::check_server_name(&name).is_ok() { name } else { "server".into() }
}
