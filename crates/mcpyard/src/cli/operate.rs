//! `enable`, `disable`, `restart`, `reload`, `stop` and `check`.

use anyhow::Result;
use yard_api::words::Quantity;
use yard_api::{Command, Reloaded, ServerView};
use yard_config::{Project, ServerFile, dotenv_path, load_dotenv_with_timeout};
use yard_daemon::client::{ask, stop_hub};
use yard_daemon::locations::Locations;

use super::terminal::{print_line, print_stderr};

pub fn on_server(locations: &Locations, command: Command) -> Result<()> {
    let server: ServerView = ask(locations, command)?;
    print_line(format!("{}: {}", server.name, server.state));
    Ok(())
}

pub fn restart_process(locations: &Locations, name: String, pid: u32) -> Result<()> {
    let server: ServerView = ask(locations, Command::RestartProcess { name, pid })?;
    print_line(format!("{}: process {pid} has ended. The next call to it starts another.", server.name));
    Ok(())
}

pub fn reload(locations: &Locations) -> Result<()> {
    let Reloaded { added, changed, removed } = ask(locations, Command::Reload)?;
    let groups = [("added", added), ("changed", changed), ("removed", removed)];
    let touched: Vec<_> = groups.iter().filter(|(_, names)| !names.is_empty()).collect();
    touched.iter().for_each(|(verb, names)| print_line(format!("{verb}: {}", names.join(", "))));
    if touched.is_empty() {
        print_line("The hub matches the server file.");
    }
    Ok(())
}

pub fn stop(locations: &Locations) -> Result<()> {
    let was_running = stop_hub(locations, false)?;
    let stopped =
        if yard_os::fs::shares_documents() { "This replica has stopped." } else { "The hub has stopped." };
    print_line(if was_running { stopped } else { "No hub is running." });
    Ok(())
}

pub fn check(locations: &Locations) -> Result<()> {
    if let Some(project) = Project::find(&std::env::current_dir()?) {
        let servers = project.parse(&project.read()?)?;
        print_line(format!("{} is valid: {}.", project.file().display(), servers.len().counted("server")));
    }
    let path = locations.config.display();
    let file = match ServerFile::load(&locations.config) {
        Err(error) if error.is_missing_file() && locations.has_default_config() => {
            print_line(format!("There is no {path} yet, so there are no servers."));
            return Ok(());
        }
        file => file?,
    };
    let dotenv = load_dotenv_with_timeout(&dotenv_path(&locations.config))?;
    let look_up = |name: &str| {
        std::env::var(name).ok().or_else(|| dotenv.get(name).cloned()).or((name == "workspace"
            || yard_config::user_secret(name).is_some()
            || file.secrets.contains_key(name))
        .then(String::new))
    };
    for (name, entry) in file.servers.iter().filter(|(_, entry)| entry.enabled) {
        for missing in entry.templates().filter_map(|template| template.expand(&look_up).err()) {
            print_stderr(format!(
                "warning: {name}: {missing}, here or in .env. Only clients that have it will see this server"
            ));
        }
    }
    let of_provider = file.auth.oidc.iter().flat_map(|it| it.client_secret.iter().chain([&it.client_id]));
    let own = |name: &str| std::env::var(name).ok().or_else(|| dotenv.get(name).cloned());
    for missing in of_provider.filter_map(|template| template.expand(&own).err()) {
        print_stderr(format!(
            "warning: auth.oidc: {missing}, here or in .env. `serve` does not start without it"
        ));
    }
    file.auth_warnings().iter().for_each(|warning| print_stderr(format!("warning: {warning}")));
    print_line(format!("{path} is valid: {}.", file.servers.len().counted("server")));
    Ok(())
}
