//! A PostgreSQL server inside the test's network namespace.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use yard_testkit::Running;
use yard_testkit::third_party::{run, tool};

pub const URL: &str = "postgresql://postgres@127.0.0.1:5432/test";

pub fn programs() -> PathBuf {
    tool("postgresql")
}

pub struct Postgres {
    programs: PathBuf,
    server: Running,
    _data: TempDir,
}

impl Postgres {
    pub fn start() -> Self {
        let (programs, data) = (programs(), tempfile::tempdir().unwrap());
        // PostgreSQL does not run as root, which the test is in its namespace.
        let unprivileged = |program| {
            let mut command = Command::new("unshare");
            command.arg("--map-user=nobody").arg(programs.join(program)).arg("-D").arg(data.path());
            command.env("LC_ALL", "C");
            command
        };
        run(unprivileged("initdb").args([
            "--no-sync",
            "--auth=trust",
            "--username=postgres",
            "--encoding=UTF8",
        ]));
        let server = Running::start(unprivileged("postgres").args(["-F", "-h", "127.0.0.1", "-k", ""]));
        server.stderr_after("ready to accept connections");
        Self { programs, server, _data: data }
    }

    /// Replaces the database with a new one that `sql` fills.
    pub fn reset(&self, sql: &str) {
        let execute = |url: &str, sql: &str| {
            run(Command::new(self.programs.join("psql")).args(["--no-psqlrc", url, "--command", sql]))
        };
        let maintenance = URL.replace("/test", "/postgres");
        execute(&maintenance, "DROP DATABASE IF EXISTS test WITH (FORCE)");
        execute(&maintenance, "CREATE DATABASE test");
        execute(URL, sql);
    }
}

impl Drop for Postgres {
    /// A server that is killed leaves its shared memory behind.
    fn drop(&mut self) {
        self.server.signal(yard_testkit::process::Signal::INT);
        self.server.finish();
    }
}
