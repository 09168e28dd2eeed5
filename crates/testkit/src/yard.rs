//! The test harness: a temporary HOME with the default server file and data directory, and an environment that
//! inherits only PATH.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::{Signal, pid_in};
use crate::{Client, ClientOptions, Era, Mock, Output, Running, third_party, wait_for};

pub struct Yard {
    binary: PathBuf,
    root: PathBuf,
    env: BTreeMap<OsString, OsString>,
    /// The user and group that commands run as, if not the test's own.
    user: Option<u32>,
    _scratch: TempDir,
}

impl Yard {
    /// `binary` is `env!("CARGO_BIN_EXE_mcpyard")`.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let scratch = tempfile::Builder::new().prefix("yard").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let yard = Self { binary: binary.into(), root, env: BTreeMap::new(), user: None, _scratch: scratch };
        let home = yard.folder("home");
        // No test may reach the official MCP registry.
        yard.with_env("MCP_REGISTRY_URL", "off")
            .with_env("HOME", home)
            .with_env("PATH", std::env::var_os("PATH").unwrap())
    }

    /// Sets a variable for every later command.
    pub fn with_env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    /// Overrides one field of `yard_config::Timeouts` for every later hub.
    pub fn with_timeout(self, name: &str, millis: u128) -> Self {
        self.with_env("MCPYARD_TEST_TIMEOUTS", format!("{name}={millis}"))
    }

    pub fn with_first_on_path(self, folder: &Path) -> Self {
        let folders = [folder.into()].into_iter().chain(std::env::split_paths(&self.env[OsStr::new("PATH")]));
        let path = std::env::join_paths(folders).unwrap();
        self.with_env("PATH", path)
    }

    /// Where the test runs as root, gives the scratch folder as it is now to a user with no privilege, who runs
    /// every later command.
    pub fn for_ordinary_user(mut self) -> Self {
        // `daemon`, since `ssh` needs a user that has a name.
        const USER: u32 = 1;
        if rustix::process::geteuid().is_root() {
            third_party::run(Command::new("chown").arg("-R").arg(format!("{USER}:{USER}")).arg(&self.root));
            // The checkout may be in root's home.
            let binary = self.path("mcpyard");
            fs::hard_link(&self.binary, &binary)
                .or_else(|_| fs::copy(&self.binary, &binary).map(drop))
                .unwrap();
            (self.binary, self.user) = (binary, Some(USER));
        }
        self.with_env("PATH", "/usr/local/bin:/usr/bin:/bin")
    }

    /// Lets installers reach the public registries as this machine does.
    pub fn with_registries(mut self) -> Self {
        self.env.extend(third_party::registry_variables());
        self
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    pub fn config(&self) -> PathBuf {
        self.home().join(".config/mcpyard/mcpyard.yaml")
    }

    pub fn data(&self) -> PathBuf {
        self.home().join(".local/share/mcpyard")
    }

    pub fn folder(&self, relative: &str) -> PathBuf {
        fs::create_dir_all(self.path(relative)).unwrap();
        self.path(relative)
    }

    /// Writes a file atomically, creating its folders. A relative path starts at the scratch root.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        crate::mock::write_atomically(&path, content.as_ref());
        path
    }

    /// A git repository named `name`, and a linked worktree of it.
    pub fn repository(&self, name: &str) -> [PathBuf; 2] {
        let (main, linked) = (self.folder(name), self.path(&format!("{name}-worktree")));
        let git = |words: &[&str]| {
            let mut git = self.program("git");
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(words);
            Running::start(git.current_dir(&main)).finish().success();
        };
        git(&["init"]);
        git(&["commit", "--allow-empty", "--message", "first"]);
        git(&["worktree", "add", linked.to_str().unwrap()]);
        [main, linked]
    }

    /// Writes an executable `sh` script.
    pub fn script(&self, relative: &str, body: &str) -> PathBuf {
        let path = self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Writes the server file. JSON is YAML too, so `json!` values serve as well as text.
    pub fn configure(&self, content: impl ToString) {
        self.write(self.config(), content.to_string());
    }

    /// Writes a server file with these entries alone.
    pub fn servers(&self, entries: Value) {
        self.configure(format!("{:#}\n", json!({"servers": entries})));
    }

    /// A mock server with its own options and record. See [`crate::server`] for the options.
    pub fn mock(&self, name: &str, options: Value) -> Mock {
        Mock::new(self.folder(&format!("mocks/{name}")), options)
    }

    /// Makes a mock the only server, under the name `a`, with `keys` added to its entry.
    pub fn only_mock(&self, options: Value, keys: Value) -> Mock {
        let mock = self.mock("a", options);
        self.servers(json!({"a": mock.entry_with(keys)}));
        mock
    }

    /// Starts a hub so that it caches every server's lists, then stops it.
    #[track_caller]
    pub fn store_lists(&self) {
        self.ok(&["tools"]);
        self.ok(&["stop"]);
    }

    /// Any program, in this yard's environment, with the scratch root as its working directory.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.root);
        self.user.into_iter().for_each(|user| _ = command.uid(user).gid(user));
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        Running::start(&mut self.command(arguments)).finish()
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).success().stdout
    }

    /// The stderr of a command that must fail, with `[ROOT]` for the scratch root, as snapshots want it.
    #[track_caller]
    pub fn error(&self, arguments: &[&str]) -> String {
        self.redact(&self.run(arguments).failure().stderr)
    }

    pub fn redact(&self, text: &str) -> String {
        text.replace(self.root.to_str().unwrap(), "[ROOT]")
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.run(&["status", "--json"]).success().json()
    }

    /// One server's part of `status --json`.
    #[track_caller]
    pub fn server(&self, name: &str) -> Value {
        let status = self.status();
        let found = status["servers"].as_array().unwrap().iter().find(|server| server["name"] == name);
        found.unwrap_or_else(|| panic!("no server {name} in {status:#}")).clone()
    }

    #[track_caller]
    pub fn wait_state(&self, name: &str, state: &str) -> Value {
        let what = format!("{name} is {state}");
        wait_for(&what, || Some(self.server(name)).filter(|server| server["state"] == state))
    }

    #[track_caller]
    pub fn hub_pid(&self) -> u32 {
        pid_in(&self.status()["hub"])
    }

    /// Makes a key and gives its token.
    #[track_caller]
    pub fn key(&self, name: &str, flags: &[&str]) -> String {
        self.ok(&[&["key", "create", name], flags].concat()).trim().into()
    }

    /// A `connect` session. For another environment or folder, give [`Self::command`] to [`Client::stdio`].
    #[track_caller]
    pub fn connect(&self, options: impl Into<ClientOptions>, flags: &[&str]) -> Client {
        Client::stdio(self.command(&["connect"]).args(flags), options)
    }

    /// A `connect` session with more variables.
    #[track_caller]
    pub fn connect_with(&self, variables: &[(&str, &str)]) -> Client {
        Client::stdio(self.command(&["connect"]).envs(variables.iter().copied()), Era::Legacy)
    }

    /// Runs `serve` on a free port, unless the flags have `--port`.
    #[track_caller]
    pub fn serve(&self, flags: &[&str]) -> Hub {
        Hub::start(self.command(&["serve"]).env("MCPYARD_PORT", "0").args(flags))
    }
}

impl Drop for Yard {
    fn drop(&mut self) {
        // After a failure, a hub that was started on demand exits by itself once its data directory is deleted.
        if self.data().exists() && !std::thread::panicking() {
            self.run(&["stop"]);
        }
    }
}

/// A running `serve`.
pub struct Hub {
    pub process: Running,
    /// `http://HOST:PORT`
    pub origin: String,
}

impl Hub {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let process = Running::start(command);
        let origin = process.stderr_after("listening on ").split_whitespace().next().unwrap().into();
        Self { process, origin }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn port(&self) -> &str {
        self.origin.rsplit(':').next().unwrap()
    }

    #[track_caller]
    pub fn client(&self, path: &str, token: Option<&str>, options: impl Into<ClientOptions>) -> Client {
        Client::http(&self.url(path), token, options)
    }

    /// Sends SIGTERM and waits for the exit.
    #[track_caller]
    pub fn stop(mut self) -> Output {
        self.process.signal(Signal::TERM);
        self.process.finish()
    }
}
