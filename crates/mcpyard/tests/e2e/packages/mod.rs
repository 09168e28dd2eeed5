//! Installs and updates, with real npm and uv against a registry on loopback.
//!
//! The package `notes` has the tools `about`, `add` and `read`. `add` appends to a file in its own install.
//! It logs each gate that it passes: `start VERSION`, `list VERSION`, and a call's argument `gate`.
//! Files in its control folder steer it: `hold GATE`, `break VERSION`, and `scribble` to write at each start.

mod checks;
mod data;
mod installs;
mod kills;
mod load;
mod nightly;
mod old_releases;
mod ownership;
mod path;
mod pins;
mod sequences;
mod updates;
#[cfg(target_os = "linux")]
mod users;

use std::fs;
use std::ops::Deref;

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::{Running, Value, Yard, json, wait_until};

/// Makes a test for each registry from each of the functions.
macro_rules! on_both_registries {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn npm() {
                super::$name(crate::packages::Stage::npm());
            }

            #[test]
            fn pypi() {
                super::$name(crate::packages::Stage::pypi());
            }
        }
    )+};
}
pub(crate) use on_both_registries;

/// A yard with its own registry, in which `notes` 1.0.0 is published and configured.
pub struct Stage {
    yard: Yard,
    pub registry: TestRegistry,
    is_npm: bool,
}

impl Deref for Stage {
    type Target = Yard;

    fn deref(&self) -> &Yard {
        &self.yard
    }
}

impl Stage {
    pub fn npm() -> Stage {
        Stage::new(true)
    }

    pub fn pypi() -> Stage {
        Stage::new(false)
    }

    fn new(is_npm: bool) -> Stage {
        let registry = TestRegistry::start();
        let yard =
            registry.env().iter().fold(crate::yard(), |yard, (name, value)| yard.with_env(name, value));
        let stage = Stage { yard, registry, is_npm };
        stage.publish("1.0.0");
        stage.set_entry(json!({}));
        stage
    }

    fn pick<T>(&self, npm: T, pypi: T) -> T {
        if self.is_npm { npm } else { pypi }
    }

    fn bare_release(&self, name: &str, version: &str) -> Release {
        self.pick(Release::npm(name, version), Release::pypi(name, version))
    }

    fn source(&self) -> &'static str {
        self.pick(include_str!("notes.js"), include_str!("notes.py"))
    }

    /// Each release also has a tool of its own, and its version in the description of `about`.
    fn release(&self, version: &str) -> Release {
        let tool = |name: &str, description: &str, reads: bool| {
            let (schema, hints) = (json!({"type": "object"}), json!({"readOnlyHint": reads}));
            json!({"name": name, "description": description, "inputSchema": schema, "annotations": hints})
        };
        let own = format!("only_{}", version.replace('.', "_"));
        let tools = [
            tool("about", version, true),
            tool("add", "", false),
            tool("read", "", true),
            tool(&own, "", true),
        ];
        let facts = json!({"version": version, "tools": tools}).to_string();
        let release = self.bare_release("notes", version).program("notes", self.source());
        release.file(self.pick("release.json", "notes/release.json"), &facts)
    }

    /// A release that `about` shows the library of.
    pub fn release_with_library(&self, version: &str) -> Release {
        let source = format!("{}\n{}", self.pick("require('library');", "import library"), self.source());
        self.release(version).program("notes", &source).depends_on("library", ">=1")
    }

    pub fn library(&self, version: &str, works: bool) -> Release {
        let good = self.pick("globalThis.library = 'V'", "import builtins; builtins.library = 'V'");
        let bad =
            self.pick("throw new Error('the library changed')", "raise ImportError('the library changed')");
        let source = if works { good.replace('V', version) } else { bad.into() };
        self.bare_release("library", version).file(self.pick("index.js", "library/__init__.py"), &source)
    }

    pub fn publish(&self, version: &str) {
        self.registry.publish(self.release(version));
    }

    /// The entry of `notes`, with `keys` added.
    pub fn entry(&self, mut keys: Value) -> Value {
        keys["package"][self.pick("npm", "pypi")] = "notes".into();
        keys["env"]["CONTROL"] = json!(self.folder("control"));
        keys
    }

    fn set_entry(&self, keys: Value) {
        self.servers(json!({"notes": self.entry(keys)}));
    }

    fn set(&self, flag: &str) {
        self.write(format!("control/{flag}"), "");
    }

    fn clear(&self, flag: &str) {
        fs::remove_file(self.path(&format!("control/{flag}"))).unwrap();
    }

    fn arrivals(&self, gate: &str) -> usize {
        let log = fs::read_to_string(self.path("control/log")).unwrap_or_default();
        log.lines().filter(|line| *line == gate).count()
    }

    #[track_caller]
    fn wait_at(&self, gate: &str) {
        wait_until(&format!("a process is at `{gate}`"), || self.arrivals(gate) > 0);
    }

    fn begin(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.command(arguments))
    }

    /// A tool's answer to the CLI.
    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> Value {
        let result =
            self.run(&["call", &format!("notes-{tool}"), &arguments.to_string(), "--json"]).success().json();
        serde_json::from_str(yard_testkit::text_of(&result)).unwrap()
    }

    #[track_caller]
    pub fn version(&self) -> Value {
        self.call("about", json!({}))["version"].take()
    }

    #[track_caller]
    fn notes(&self) -> Value {
        self.call("read", json!({}))["notes"].take()
    }

    fn package(&self) -> Value {
        self.server("notes")["package"].take()
    }

    fn versions_on_disk(&self) -> Vec<String> {
        let folders = self.data().join("packages/notes").read_dir().unwrap();
        let mut names: Vec<_> = folders.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}
