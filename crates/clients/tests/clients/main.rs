mod adopting;
mod disabled;
mod formats;
mod origins;
mod placeholders;
mod rewriting;
mod secrets;
mod snippets;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use yard_clients::import::{ImportLog, Plan};
use yard_clients::{Client, Launcher, UserEnv};

/// A scratch home with no runners on its PATH. Its imports skip the check that each server starts.
struct Home {
    machine: UserEnv,
    _folder: TempDir,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let variables = [("PATH".to_owned(), folder.path().display().to_string())].into();
        Self {
            machine: UserEnv { home: folder.path().into(), cwd: folder.path().into(), variables },
            _folder: folder,
        }
    }

    fn with(self, client: Client, text: impl ToString) -> Self {
        self.write(self.machine.main_file_of(client), text);
        self
    }

    fn write(&self, path: impl AsRef<Path>, text: impl ToString) {
        let path = self.machine.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.to_string()).unwrap();
    }

    fn text(&self, client: Client) -> String {
        fs::read_to_string(self.machine.main_file_of(client)).unwrap()
    }

    fn server_file(&self) -> PathBuf {
        self.machine.home.join("mcpyard.yaml")
    }

    fn log(&self) -> ImportLog {
        ImportLog::open(&self.machine.home.join("data"), &self.server_file()).unwrap()
    }

    fn plan(&self) -> Plan {
        let files: Vec<_> = self.machine.open_all().map(Result::unwrap).collect();
        Plan::new(&files, &[], &self.machine, &launcher(), &self.log()).unwrap()
    }

    fn import(&self) -> Plan {
        let plan = self.plan();
        let mut log = self.log();
        log.add_servers(&plan.servers).unwrap();
        for server in &plan.servers {
            server
                .client_entries
                .iter()
                .for_each(|user| log.rewrite(&server.name, user, &launcher()).unwrap());
        }
        plan
    }

    fn undo(&self) {
        let mut log = self.log();
        log.rewrites().iter().for_each(|rewrite| _ = log.restore(rewrite).unwrap());
        log.unused_servers().iter().for_each(|name| _ = log.remove_imported_server(name).unwrap());
    }
}

fn launcher() -> Launcher {
    Launcher { program: "/bin/mcpyard".into(), locations: Vec::new() }
}
