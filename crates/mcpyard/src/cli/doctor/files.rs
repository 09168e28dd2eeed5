//! The server file, and who may read or write the hub's files.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use yard_api::words::Quantity;
use yard_clients::extract_credentials;
use yard_config::{ServerFile, dotenv_path, load_dotenv_with_timeout};
use yard_daemon::locations::Locations;

use super::report::Report;

/// Returns the server file, or `None` if no hub could start with it.
pub fn check_server_file(report: &mut Report, locations: &Locations) -> Option<ServerFile> {
    const SUBJECT: &str = "server file";
    let path = locations.config.display();
    let file = match ServerFile::load(&locations.config) {
        Err(error) if error.is_missing_file() && locations.has_default_config() => Ok(ServerFile::default()),
        file => file,
    };
    let (file, dotenv) = (file.and_then(|file| Ok((file, load_dotenv_with_timeout(&locations.config)?))))
        .inspect_err(|error| report.problem(SUBJECT, error, "correct it, then run `mcpyard check`"))
        .ok()?;
    match file.servers.len() {
        0 => {
            report.warning(SUBJECT, format!("no servers in {path}"), "run `mcpyard import` or `mcpyard add`")
        }
        count => report.ok(SUBJECT, format!("{} in {path}", count.counted("server"))),
    }
    for (name, entry) in &file.servers {
        for variable in extract_credentials(name, &mut entry.clone(), &dotenv).keys() {
            let fix = format!(
                "put it in the .env beside the file as {variable}, and write ${{{variable}}} in its place"
            );
            report.warning(SUBJECT, format!("the entry {name} seems to hold a secret"), fix);
        }
    }
    for warning in file.auth_warnings() {
        report.warning(SUBJECT, warning, "correct `auth`, as docs/teams.md describes it");
    }
    Some(file)
}

pub fn check_permissions(report: &mut Report, locations: &Locations) {
    const SUBJECT: &str = "permissions";
    let user = rustix::process::geteuid().as_raw();
    let inside = locations.data_dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let private = [locations.data_dir.clone()].into_iter().chain(inside.filter(|path| !path.is_dir()));
    let private = private.chain(Some(dotenv_path(&locations.config)).filter(|path| path.is_file()));
    let before = report.findings.len();
    for path in private {
        let Ok(found) = path.metadata() else { continue };
        let (shown, word) = (path.display(), quoted(&path));
        if found.uid() != user && path.starts_with(&locations.data_dir) {
            report.problem(
                SUBJECT,
                format!("{shown} belongs to another user"),
                format!("sudo chown {user} {word}"),
            );
        } else if found.mode() & 0o077 != 0 {
            report.problem(SUBJECT, format!("{shown} is open to other users"), format!("chmod go= {word}"));
        }
    }
    if locations.config.metadata().is_ok_and(|found| found.mode() & 0o002 != 0) {
        let found = "anyone may edit the server file, and so run commands as you";
        report.problem(SUBJECT, found, format!("chmod o-w {}", quoted(&locations.config)));
    }
    if report.findings.len() == before {
        report.ok(SUBJECT, "the data directory and .env are private");
    }
}

/// Quotes a path for a shell.
fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}
