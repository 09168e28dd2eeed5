//! What a project's entries would launch and read, and what would confine them, for a person to judge.

use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexMap;
use yard_config::{
    Entry, PROJECT_VARIABLE, Project, Sandbox, ServerFile, Source, dotenv_path, load_dotenv_with_timeout,
};
use yard_daemon::locations::Locations;

use crate::cli::terminal::print_line;

/// `earlier` has the entries that were last trusted.
pub fn show<'a>(
    locations: &Locations,
    project: &Project,
    servers: impl Iterator<Item = (&'a String, &'a Entry)>,
    earlier: Option<&IndexMap<String, Entry>>,
) -> Result<()> {
    let secrets = ServerFile::load(&locations.config).unwrap_or_default().secrets;
    let dotenv = load_dotenv_with_timeout(&dotenv_path(&locations.config))?;
    let with_source = |name: &str| match std::env::var_os(name) {
        Some(_) => format!("{name} (set in this shell)"),
        None if dotenv.contains_key(name) => format!("{name} (in your .env)"),
        None if secrets.contains_key(name) => format!("{name} (from your `secrets`)"),
        None => format!("{name} (not set)"),
    };
    print_line(project.file().display().to_string());
    for (name, entry) in servers {
        let change = match earlier.map(|earlier| earlier.get(name)) {
            Some(None) => " (new)",
            Some(Some(old)) if old != entry => " (changed)",
            _ => "",
        };
        print_line(format!("\n{name}{change}"));
        entry.to_yaml().lines().for_each(|line| print_line(format!("    {line}")));
        let is_folder = |name: &&str| ["workspace", PROJECT_VARIABLE].contains(name);
        let named: BTreeSet<_> = entry.variables().filter(|name| !is_folder(name)).collect();
        let patterns = entry.pass_env.as_written().iter().filter(|it| !named.contains(it.as_str()));
        let read: Vec<_> =
            named.iter().map(|it| with_source(it)).chain(patterns.map(|it| format!("all of {it}"))).collect();
        print_line(format!("  Variables: {}", if read.is_empty() { "none".into() } else { read.join(", ") }));
        print_line(format!("  Sandbox: {}", confinement(entry)));
    }
    Ok(())
}

fn confinement(entry: &Entry) -> &'static str {
    let profile = yard_profiles::profile_of(entry);
    match (&entry.source, &entry.sandbox) {
        (Source::Remote(_), _) => "nothing runs here. That URL gets the variables, and what clients send",
        (Source::Package(package), Some(Sandbox::Block(_))) if package.allow_scripts => {
            "its `sandbox` block once it runs. Its install scripts can reach your files and the network"
        }
        (_, Some(Sandbox::Block(_))) => "only the files and hosts that its entry names",
        (_, Some(Sandbox::Off)) => "none. It can do all that you can, and read mcpyard's secrets",
        (_, None) if profile.is_some_and(|it| it.unguarded.is_some()) => {
            "none, by its profile. It can do all that you can, and read mcpyard's secrets"
        }
        (_, None) if profile.is_some_and(|it| it.sandbox.is_some()) => {
            "its profile's, where that suits the entry and this machine. Otherwise it can reach your files and the network"
        }
        _ => "the guard only. It can reach your files and the network",
    }
}
