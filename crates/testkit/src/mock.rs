//! The test's handle on a mock server: its options, its entry in the server file, and what it recorded.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::process::pid_in;
use crate::third_party::{cached, run, target_folder};
use crate::{Running, wait_for};

/// The mock server's executable. Cargo builds no binary of a dev-dependency, so the first caller does.
pub fn mock_server() -> &'static Path {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    BUILT.get_or_init(|| {
        let source = Path::new(env!("CARGO_MANIFEST_DIR"));
        let stamp = last_change(&source.join("src")).duration_since(UNIX_EPOCH).unwrap().as_millis();
        // Use a copy, because a rebuild during a test would invalidate the hub's cached tool list.
        let folder = cached(&format!("mock-{stamp}"), |folder| {
            let mut cargo = Command::new(env!("CARGO"));
            run(cargo
                .args(["build", "--bin", "mock-server", "--target-dir"])
                .arg(target_folder())
                .current_dir(source));
            run(Command::new("cp").arg(target_folder().join("debug/mock-server")).arg(folder));
        });
        folder.join("mock-server")
    })
}

fn last_change(path: &Path) -> SystemTime {
    let inside = fs::read_dir(path).into_iter().flatten().map(|entry| last_change(&entry.unwrap().path()));
    inside.fold(path.metadata().unwrap().modified().unwrap(), Ord::max)
}

/// Writes a file so that no reader sees a part of it.
pub(crate) fn write_atomically(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let draft = path.with_added_extension("draft");
    fs::write(&draft, content).unwrap();
    fs::rename(draft, path).unwrap();
}

#[derive(Clone)]
pub struct Mock {
    folder: PathBuf,
}

impl Mock {
    /// The mock's processes exit when `folder` is deleted.
    pub fn new(folder: PathBuf, mut options: Value) -> Self {
        options["record"] = json!(folder.join("record.jsonl"));
        write_atomically(&folder.join("options.json"), options.to_string().as_bytes());
        Self { folder }
    }

    /// Changes an option for later starts, in a way that the hub cannot see.
    pub fn set(&self, option: &str, value: Value) {
        let path = self.folder.join("options.json");
        let mut options: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        options[option] = value;
        write_atomically(&path, options.to_string().as_bytes());
    }

    pub fn argument(&self) -> String {
        format!("options:{}", self.folder.join("options.json").display())
    }

    /// A line of `sh` that execs this server.
    pub fn exec_line(&self) -> String {
        format!("exec '{}' '{}' \"$@\"", mock_server().display(), self.argument())
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(mock_server());
        command.env_clear().arg(self.argument());
        command
    }

    /// Its entry in the server file.
    pub fn entry(&self) -> Value {
        self.entry_with(json!({}))
    }

    /// Like [`Self::entry`], with more keys. `args` come after the mock's own.
    pub fn entry_with(&self, mut entry: Value) -> Value {
        let more = entry["args"].as_array().cloned().unwrap_or_default();
        entry["args"] = [self.argument().into()].into_iter().chain(more).collect();
        entry["command"] = json!(mock_server());
        entry
    }

    /// Runs it as a remote server: Streamable HTTP, or legacy SSE with the option `"sse": true`.
    pub fn listen(&self) -> Remote {
        self.listen_on(0)
    }

    pub fn listen_on(&self, port: u16) -> Remote {
        let process = Running::start(self.command().arg(json!({"port": port}).to_string()));
        let url = process.stderr_after("listening on ");
        let port = url.split([':', '/']).nth(4).unwrap().parse().unwrap();
        Remote { process, url, port }
    }

    /// What its processes recorded under `event`, in order. Each has a `pid` and the time `atMs`.
    pub fn events(&self, event: &str) -> Vec<Value> {
        let record = fs::read_to_string(self.folder.join("record.jsonl")).unwrap_or_default();
        let lines = record.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.filter(|line| line["event"] == event).collect()
    }

    /// The pid of each start so far.
    pub fn starts(&self) -> Vec<u32> {
        self.events("start").iter().map(pid_in).collect()
    }

    /// The `message` events with this method: `raw` is the text, and `message` its JSON.
    pub fn received(&self, method: &str) -> Vec<Value> {
        self.events("message").into_iter().filter(|event| event["message"]["method"] == method).collect()
    }

    pub fn calls(&self, tool: &str) -> Vec<Value> {
        self.received("tools/call")
            .into_iter()
            .filter(|event| event["message"]["params"]["name"] == tool)
            .collect()
    }

    /// Waits until `tool` has been called, and gives the pid that took the latest call.
    #[track_caller]
    pub fn wait_call(&self, tool: &str) -> u32 {
        wait_for(&format!("{tool} is called"), || self.calls(tool).last().map(pid_in))
    }
}

pub struct Remote {
    pub process: Running,
    pub url: String,
    pub port: u16,
}
