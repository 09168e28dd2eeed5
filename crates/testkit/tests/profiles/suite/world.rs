//! The files, database and environment that a server runs in.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use yard_testkit::third_party::run;

use super::install::Install;
use super::profile::Profile;
use super::site;
use yard_testkit::postgres::{self, Postgres};

/// What an HTTPS client of Node or Python reads its trusted certificates from.
const AUTHORITY_VARIABLES: [&str; 3] = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"];

pub struct World<'a> {
    pub profile: &'a Profile,
    pub install: &'a Install,
    root: TempDir,
    postgres: Option<Postgres>,
}

impl<'a> World<'a> {
    pub fn new(profile: &'a Profile, install: &'a Install) -> Self {
        let postgres = profile.test.postgres.is_some().then(Postgres::start);
        Self { profile, install, root: tempfile::tempdir().unwrap(), postgres }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("$PROJECT", self.path("project").to_str().unwrap())
            .replace("$HOME", self.path("home").to_str().unwrap())
            .replace("$SITE", site::URL)
            .replace("$POSTGRES", postgres::URL)
    }

    /// Puts everything back as it was at first, and returns the server's command. Paths stay the same, as
    /// answers may contain them.
    pub fn fresh_command(&self) -> Command {
        let test = &self.profile.test;
        for folder in ["project", "elsewhere", "home", "tmp"].map(|name| self.path(name)) {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(folder).unwrap();
        }
        for (name, text) in &test.files {
            write(&self.path("project").join(name), &self.expand(text));
        }
        if test.git {
            self.commit_project();
        }
        if let Some((postgres, sql)) = self.postgres.as_ref().zip(test.postgres.as_ref()) {
            postgres.reset(sql);
        }

        let mut command = self.command(&self.install.command[0]);
        command.args(&self.install.command[1..]).args(test.args.iter().map(|it| self.expand(it)));
        if let Some(authority) = site::authority() {
            write(&self.path("authority.pem"), authority);
            command.envs(AUTHORITY_VARIABLES.map(|name| (name, self.path("authority.pem"))));
        }
        command.envs(test.env.iter().map(|(name, value)| (name, self.expand(value)))).process_group(0);
        command
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", self.install.bin_folder.display(), std::env::var("PATH").unwrap());
        command.env_clear().current_dir(self.path("project")).env("PATH", path);
        command.env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command.envs([("SHELL", "/bin/bash"), ("USER", "ada"), ("LANG", "C.UTF-8")]);
        command
    }

    /// The commit's date is fixed, so that its id is the same in each run.
    fn commit_project(&self) {
        let script =
            "git init --initial-branch=main; git config user.name Ada; git config user.email ada@example.com
            git add --all; git commit --allow-empty --message 'First commit'";
        let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2026-01-01T12:00:00Z"));
        run(self.command("/bin/sh".as_ref()).args(["-ec", script]).envs(dates));
    }
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}
