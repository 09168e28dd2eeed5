//! What an import will do, in words. Arguments appear as the server file will have them, without their secrets.

use yard_api::words::Quantity;
use yard_clients::import::{Plan, Server};
use yard_config::{Registry, Source, Template, dotenv_path};
use yard_daemon::locations::Locations;

use crate::cli::terminal::print_line;

pub fn show(plan: &Plan, locations: &Locations) {
    if !plan.servers.is_empty() {
        print_line(format!("{} for {}:", plan.servers.len().counted("server"), locations.config.display()));
        plan.servers.iter().for_each(|server| show_server(server, locations));
        print_line(
            "\nOnce its server has listed its tools, each entry is rewritten to run `mcpyard connect`.",
        );
    }
    for (name, projects) in &plan.projects {
        print_line(format!("{name}, of an earlier import, will be {}.", audience(projects)));
    }
    if !plan.skipped.is_empty() {
        print_line("\nLeft alone:");
        plan.skipped.iter().for_each(|(place, reason)| print_line(format!("  {place}: {reason}")));
        print_line("");
    }
    match (plan.servers.len() + plan.projects.len(), plan.connected, plan.skipped.len()) {
        (0, 0, 0) => print_line("Found no servers to import. Name a client's file, or run `mcpyard add`."),
        (0, 0, _) => print_line("Nothing can be imported."),
        (0, connected, _) => {
            print_line(format!("Nothing to import. Entries that run through the hub: {connected}."))
        }
        _ => {}
    }
}

fn audience(projects: &[Template]) -> String {
    match projects {
        [] => "for sessions in every folder".into(),
        _ => format!(
            "only for sessions in {}",
            Vec::from_iter(projects.iter().map(Template::as_written)).join(", ")
        ),
    }
}

fn masked(argument: &Template, server: &Server) -> String {
    let hide = |text: String, name| text.replace(&format!("${{{name}}}"), "[secret]");
    let text = server.secrets.keys().fold(argument.as_written().into(), hide);
    if text.is_empty() || text.contains(char::is_whitespace) { format!("{text:?}") } else { text }
}

fn show_server(server: &Server, locations: &Locations) {
    let source = match &server.entry.source {
        _ if !server.is_new => "already in the server file".into(),
        Source::Package(package) => {
            let registry = if package.registry == Registry::Npm { "npm" } else { "PyPI" };
            format!("{registry} package {} {}", package.name, package.version.as_deref().unwrap_or_default())
        }
        Source::Command(command) => format!("command {}", command.as_written()),
        Source::Remote(remote) => match url::Url::parse(remote.url.as_written()) {
            Ok(url) => format!("remote server at {}", url.origin().ascii_serialization()),
            Err(_) => "remote server".into(),
        },
    };
    print_line(format!("\n  {}: {}", server.name, source.trim_end()));
    if server.is_new && !server.entry.args.is_empty() {
        let words: Vec<_> = server.entry.args.iter().map(|argument| masked(argument, server)).collect();
        print_line(format!("    with the arguments {}", words.join(" ")));
    }
    for user in &server.client_entries {
        print_line(format!("    from {} ({})", user.place, user.place.file.display()));
        if user.is_shared {
            print_line("      The project shares that file, and the new entry works only on this machine.");
        }
        user.stays_command
            .iter()
            .for_each(|reason| print_line(format!("      It stays a command: {reason}.")));
    }
    if server.was_updated_at_launch() {
        print_line(
            "    it was updated at each launch, and in the hub it keeps its version until it is updated",
        );
    }
    if server.is_new && matches!(&server.entry.source, Source::Package(package) if package.allow_scripts) {
        print_line("    it gets `allowScripts: true`, since uvx builds its latest release from source");
    }
    if server.is_new && !server.entry.projects.is_empty() {
        print_line(format!("    it will be {}", audience(&server.entry.projects)));
    }
    if server.is_new && !server.entry.pass_env.as_written().is_empty() {
        print_line(format!("    it gets {}", server.entry.pass_env.as_written().join(", ")));
    }
    for (name, value) in &server.secrets {
        print_line(match yard_clients::is_secret_reference(value) {
            true => format!("    {name} comes from `op read {value}`, when the server starts"),
            false => format!("    a value moves to {} as {name}", dotenv_path(&locations.config).display()),
        });
    }
    for path in server.stored.iter().flat_map(|stored| stored.paths()) {
        print_line(format!("    its data is copied from {}", path.display()));
    }
}
