//! A PostgreSQL server inside the test's network namespace.

use std::path::PathBuf;
use std::process::Command;

use crate::Running;
use crate::third_party::{run, tool};
use tempfile::TempDir;

pub const URL: &str = "postgresql://postgres@127.0.0.1:5432/test";

pub fn programs() -> PathBuf {
    tool("postgresql")
}

pub struct Postgres {
    programs: PathBuf,
    server: Option<Running>,
    data: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let mut this = Self { programs: programs(), server: None, data: tempfile::tempdir().unwrap() };
        run(this.unprivileged("initdb").args([
            "--no-sync",
            "--auth=trust",
            "--username=postgres",
            "--encoding=UTF8",
        ]));
        this.resume();
        this
    }

    /// PostgreSQL does not run as root, which the test is in its namespace.
    fn unprivileged(&self, program: &str) -> Command {
        let mut command = Command::new("unshare");
        command.arg("--map-user=nobody").arg(self.programs.join(program)).arg("-D").arg(self.data.path());
        command.env("LC_ALL", "C");
        command
    }

    pub fn resume(&mut self) {
        let server = Running::start(self.unprivileged("postgres").args(["-F", "-h", "127.0.0.1", "-k", ""]));
        server.stderr_after("ready to accept connections");
        self.server = Some(server);
    }

    /// A server that is killed leaves its shared memory behind, so it is asked to stop.
    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.signal(crate::process::Signal::INT);
            server.finish();
        }
    }

    /// The rows that `sql` gives, with `|` between their values.
    pub fn query(&self, url: &str, sql: &str) -> String {
        run(Command::new(self.programs.join("psql")).args(["--no-psqlrc", "-At", url, "--command", sql]))
    }

    /// Replaces the database with a new one that `sql` fills.
    pub fn reset(&self, sql: &str) {
        let maintenance = URL.replace("/test", "/postgres");
        self.query(&maintenance, "DROP DATABASE IF EXISTS test WITH (FORCE)");
        self.query(&maintenance, "CREATE DATABASE test");
        self.query(URL, sql);
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
