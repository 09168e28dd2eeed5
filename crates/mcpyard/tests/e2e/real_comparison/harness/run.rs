//! One run of a script, on a scratch machine of its own.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use yard_testkit::namespace::{KillOnDrop, processes};
use yard_testkit::third_party::{self, MIRROR_ADDRESS};
use yard_testkit::{Value, Yard, assert_mentions, json, normalize, wait_until};

use super::transcript::{Step, Transcript};
use super::{Server, Session, files};

pub const SHOP: &str = "shop";
pub const BLOG: &str = "blog";
/// A folder where the user only looks at the hub.
const ELSEWHERE: &str = "elsewhere";
const CLIENT_FILE: &str = "home/.claude.json";

#[derive(Clone, Copy, PartialEq)]
pub enum Launch {
    Direct,
    Hub,
}

pub struct Run<'a> {
    pub(super) server: &'a Server,
    pub(super) launch: Launch,
    pub(super) yard: Yard,
    transcript: RefCell<Transcript>,
    /// The name and folder of each session opened so far.
    opened: RefCell<Vec<(&'static str, &'static str)>>,
    _leftovers: KillOnDrop,
}

impl<'a> Run<'a> {
    /// Runs the script, and holds each of its steps to the one in `expected`.
    pub(super) fn play(
        server: &'a Server,
        launch: Launch,
        expected: Option<Vec<Step>>,
        script: impl Fn(&Run),
    ) -> Vec<Step> {
        let run = Self {
            server,
            launch,
            yard: scratch_machine(server),
            transcript: Transcript::new(expected).into(),
            opened: RefCell::default(),
            _leftovers: KillOnDrop,
        };
        if launch == Launch::Hub {
            let import = third_party::run(run.yard.command(&["import", "--yes"]).current_dir(run.path(SHOP)));
            assert_mentions(import, &["Entries rewritten: 1."]);
        }
        script(&run);
        run.assert_three_sessions();
        if launch == Launch::Hub {
            // A new hub knows least about the server, so it is the likeliest to start it for a look.
            run.yard.ok(&["stop"]);
            let status = run.look_from_elsewhere();
            assert!(
                status["state"] == "idle" && status["processes"] == json!([]),
                "looking started it: {status}"
            );
            run.yard.ok(&["stop"]);
        }
        run.compare_files();
        run.transcript.into_inner().finish()
    }

    /// Starts a session as a client in `folder` would, and compares what it is offered.
    pub fn open(&self, name: &'static str, folder: &'static str) -> Session<'_> {
        self.open_declaring(name, folder, self.server.capabilities.clone())
    }

    pub fn open_declaring(
        &self,
        name: &'static str,
        folder: &'static str,
        capabilities: Value,
    ) -> Session<'_> {
        self.opened.borrow_mut().push((name, folder));
        Session::open(self, name, folder, capabilities)
    }

    /// The usual script. `work` gets each of A, B and C once, B again after A has quit, and A when it is back.
    pub fn take_turns(&self, work: impl Fn(&Session)) {
        let (a, b) = (self.open("A", SHOP), self.open("B", BLOG));
        work(&a);
        work(&b);
        let c = self.open("C", SHOP);
        work(&c);
        a.quit();
        work(&b);
        c.quit();
        let a = self.open("A", SHOP);
        work(&a);
        b.quit();
        a.quit();
    }

    /// A difference that `docs/comparison.md` states. Each side must do as its closure asserts.
    pub fn stated_difference(&self, direct: impl FnOnce(), hub: impl FnOnce()) {
        self.transcript.borrow_mut().is_paused = true;
        match self.launch {
            Launch::Direct => direct(),
            Launch::Hub => hub(),
        }
        self.transcript.borrow_mut().is_paused = false;
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.yard.path(relative)
    }

    /// Runs a shell command that must succeed, as the user would in a terminal.
    pub fn shell(&self, folder: &str, line: &str) -> String {
        third_party::run(self.yard.program("sh").args(["-ec", line]).current_dir(self.path(folder)))
    }

    /// Waits until this many of the run's processes have a command line that is `wanted`.
    #[track_caller]
    pub fn wait_for_processes(&self, count: usize, what: &str, wanted: impl Fn(&str) -> bool) {
        wait_until(&format!("there are {count} {what}"), || {
            processes().iter().filter(|(_, command_line)| wanted(command_line)).count() == count
        });
    }

    /// Compares the files as they are now. The end of a run does so too.
    pub fn compare_files(&self) {
        let paths = [&[SHOP, BLOG, ELSEWHERE], self.server.data].concat();
        self.record("files", &files::snapshot(&self.path(""), &paths, self.server.unstable_files));
    }

    pub(super) fn record(&self, label: &str, value: &Value) {
        let text = normalize(&self.yard.redact(&super::transcript::render(value)), self.server.varying);
        let known = self.server.known_difference.map(|pattern| regex_lite::Regex::new(pattern).unwrap());
        let text = known.map_or(text.clone(), |known| known.replace_all(&text, "[known difference]").into());
        self.transcript.borrow_mut().record(Step { label: label.into(), text });
    }

    /// Whether a call's outcome is held to the script's expectation, not to the first run's.
    pub(super) fn checks_expectations(&self) -> bool {
        !self.transcript.borrow().is_comparing()
    }

    /// The entry that the client's file has now, with the project's own `bin` first on PATH.
    pub(super) fn command(&self, folder: &str) -> Command {
        let file: Value = serde_json::from_slice(&fs::read(self.path(CLIENT_FILE)).unwrap()).unwrap();
        let entry = &file["mcpServers"]["server"];
        let mut command = self.yard.program(entry["command"].as_str().unwrap());
        let path = command.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
        let path = format!("{}/bin:{}", self.path(folder).display(), path.display());
        command.env("PATH", path).current_dir(self.path(folder));
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        for (name, value) in entry["env"].as_object().into_iter().flatten() {
            command.env(name, value.as_str().unwrap());
        }
        command
    }

    /// The server's status. Looking must leave nothing behind, which the comparison of files shows.
    pub(super) fn look_from_elsewhere(&self) -> Value {
        let status =
            third_party::run(self.yard.command(&["status", "--json"]).current_dir(self.path(ELSEWHERE)));
        serde_json::from_str::<Value>(&status).unwrap()["servers"][0].take()
    }

    fn assert_three_sessions(&self) {
        let opened = self.opened.borrow();
        let (names, folders): (BTreeSet<_>, BTreeSet<_>) = opened.iter().copied().unzip();
        assert!(
            names.len() == 3 && folders.len() == 2 && opened.len() > 3,
            "a script has three sessions in two folders, and one comes back: {opened:?}"
        );
    }
}

fn scratch_machine(server: &Server) -> Yard {
    let yard = server.tools().iter().fold(crate::yard(), |yard, folder| yard.with_first_on_path(folder));
    for folder in [SHOP, BLOG, ELSEWHERE] {
        yard.folder(folder);
    }
    for (path, content) in &server.files {
        let path = yard.write(path, content);
        if content.starts_with("#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    yard.write(
        "home/.npmrc",
        format!("registry=http://{MIRROR_ADDRESS}\naudit=false\nupdate-notifier=false\n"),
    );
    yard.write("home/.config/uv/uv.toml", format!("index-url = \"http://{MIRROR_ADDRESS}\"\n"));
    let entry = server.entry(yard.home().parent().unwrap().to_str().unwrap());
    yard.write(CLIENT_FILE, json!({"mcpServers": {"server": entry}}).to_string());
    let temporary = yard.folder("tmp");
    yard.with_env("TMPDIR", temporary)
        .with_env("SHELL", "/bin/bash")
        .with_env("USER", "ada")
        .with_env("LANG", "C.UTF-8")
}
