//! What a server inherits when its client launches it, and must keep behind the hub: a working directory, roots and
//! variables.

use std::path::Path;

use yard_config::{Entry, Share, Source, Template, is_proxy_variable};

use crate::naming::upper_snake_case;
use crate::{Error, UserEnv};

/// Packages that use neither their working directory nor roots. Tying `server-memory` to a project would start one
/// process per project, all rewriting one file.
const FOLDER_INDEPENDENT: [&str; 4] = [
    "@modelcontextprotocol/server-memory",
    "@modelcontextprotocol/server-sequential-thinking",
    "mcp-server-fetch",
    "mcp-server-time",
];
/// Variables that libraries and tools read by themselves.
const WELL_KNOWN_VARIABLES: &str = "SSH_AUTH_SOCK AWS_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_ACCESS_KEY_ID \
    AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_CONFIG_FILE GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT \
    AZURE_CONFIG_DIR KUBECONFIG DOCKER_HOST DOCKER_CONTEXT GH_TOKEN GITHUB_TOKEN DISPLAY WAYLAND_DISPLAY \
    XAUTHORITY DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME JAVA_HOME \
    PYTHONPATH VIRTUAL_ENV";

/// Makes an imported server run where it did, with the client's roots.
pub(crate) fn keep_cwd_and_roots(entry: &mut Entry) -> Result<(), Error> {
    entry.roots = !is_folder_independent(entry);
    run_in(entry, "${workspace}")
}

/// Makes a new server run in each session's folder, as it would if the client launched it.
pub fn run_in_workspace(entry: &mut Entry) -> Result<(), Error> {
    // A process that all sessions share cannot run in each session's folder.
    if entry.share == Some(Share::All) { Ok(()) } else { run_in(entry, "${workspace:-}") }
}

/// Enables roots for a pasted server, unless its arguments name folders: some servers would replace those with the
/// client's roots.
pub(crate) fn offer_roots(entry: &mut Entry) {
    let is_absolute_folder = |arg: &Template| {
        let written = arg.as_written();
        let path =
            written.strip_prefix('-').and_then(|option| option.split_once('=')).map_or(written, |it| it.1);
        ["/", "~", "${HOME}"].iter().any(|start| path.starts_with(start)) && !Path::new(path).is_file()
    };
    entry.roots =
        is_local(entry) && !is_folder_independent(entry) && !entry.args.iter().any(is_absolute_folder);
}

/// Lets a local server reach the network through the proxies among `variables`.
pub fn pass_proxies<'a>(entry: &mut Entry, variables: impl IntoIterator<Item = &'a String>) {
    if is_local(entry) {
        let proxies =
            variables.into_iter().filter(|name| is_proxy_variable(name) && !entry.env.contains_key(*name));
        proxies.for_each(|name| entry.pass_env.add(name));
    }
}

pub(crate) fn is_local(entry: &Entry) -> bool {
    !matches!(entry.source, Source::Remote(_))
}

fn is_folder_independent(entry: &Entry) -> bool {
    matches!(&entry.source, Source::Package(it) if FOLDER_INDEPENDENT.contains(&it.name.as_str()))
}

fn run_in(entry: &mut Entry, workspace: &str) -> Result<(), Error> {
    let cwd = match entry.cwd.as_ref().map(Template::as_written) {
        None if is_folder_independent(entry) || !is_local(entry) => return Ok(()),
        None | Some(".") => workspace.into(),
        Some(cwd) if cwd.starts_with(['/', '~', '$']) => return Ok(()),
        Some(cwd) => format!("${{workspace}}/{}", cwd.trim_start_matches("./")),
    };
    entry.cwd = Some(Template::parse(&cwd)?);
    Ok(())
}

/// Passes what `docker run -e NAME` would take from the client's environment.
pub(crate) fn pass_container_variables(entry: &mut Entry) {
    let Source::Command(command) = &entry.source else { return };
    if !["docker", "podman"].iter().any(|engine| command.as_written().ends_with(engine)) {
        return;
    }
    for pair in entry.args.windows(2).filter(|pair| ["-e", "--env"].contains(&pair[0].as_written())) {
        let name = pair[1].as_written();
        if let Some(value) = optional(name) {
            entry.env.entry(name.into()).or_insert(value);
        }
    }
}

/// The user's variables that this server may rely on without declaring them: the well-known ones, and those named
/// after the server.
pub(crate) fn implicit_variables<'a>(name: &str, entry: &Entry, machine: &'a UserEnv) -> Vec<&'a str> {
    if !is_local(entry) {
        return Vec::new();
    }
    let name = upper_snake_case(name);
    let stem = name.split('_').find(|word| word.len() > 2 && !["MCP", "SERVER", "MCPYARD"].contains(word));
    let may_be_used = |variable: &&str| {
        WELL_KNOWN_VARIABLES.split(' ').any(|known| known == *variable)
            || variable.split_once('_').is_some_and(|(first, _)| Some(first) == stem)
    };
    let set = machine.variables.keys().map(String::as_str);
    set.filter(may_be_used)
        .filter(|variable| !entry.env.contains_key(*variable) && !entry.pass_env.covers(variable))
        .collect()
}

/// The template `${NAME:-}`, which passes the variable on if it is set.
pub(crate) fn optional(name: &str) -> Option<Template> {
    Template::parse(&format!("${{{name}:-}}")).ok().filter(|_| yard_config::is_variable_name(name))
}

pub(crate) fn is_passed_on(name: &str, value: &Template) -> bool {
    [format!("${{{name}}}"), format!("${{{name}:-}}")].iter().any(|written| written == value.as_written())
}
