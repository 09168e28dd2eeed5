//! Random sequences of everything that moves a server's files. Each acknowledged write can always be read by the
//! server, or is in a kept set that the user was told of. `SEQUENCE_SEEDS=10..20` runs other seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fastrand::Rng;
use yard_test_registry::{Release, TestRegistry};
use yard_testkit::process::{Signal, signal, wait_gone};
use yard_testkit::{Client, Era, Running, Yard, json, wait_until};

const KEEPER: &str = include_str!("keeper.js");
const VERSIONS: [&str; 3] = ["1.0.0", "2.0.0", "3.0.0"];
const CLIENT_FILE: &str = "home/.claude.json";
/// The client's name for the server, and so the one that an import gives it.
const FIRST_NAME: &str = "notes";
const MIN_STEPS: usize = 24;

type Notes = BTreeSet<String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Add,
    Import,
    KilledImport,
    Update,
    KilledUpdate,
    Rollback,
    Rename,
    ChangePackage,
    Remove,
    Prune,
    Undo,
    KillHub,
    UseNpx,
}
use Step::*;

const STEPS: [Step; 13] = [
    Add,
    Import,
    KilledImport,
    Update,
    KilledUpdate,
    Rollback,
    Rename,
    ChangePackage,
    Remove,
    Prune,
    Undo,
    KillHub,
    UseNpx,
];

struct World {
    yard: Yard,
    kind: &'static str,
    rng: Rng,
    /// The entry's name and package, which are kept while it is out of the file.
    name: String,
    package: &'static str,
    /// The name of the server that the client's entry runs through the hub.
    imported: Option<String>,
    in_hub: BTreeMap<(String, &'static str), Notes>,
    in_npx: Notes,
    writes: usize,
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn no_write_is_lost_from_a_database_in_wal_mode() {
    run("wal", 1);
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn no_write_is_lost_by_a_server_that_saves_at_exit() {
    run("exit", 2);
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn no_write_is_lost_behind_a_link() {
    run("link", 3);
}

fn run(kind: &'static str, usual_seed: u64) {
    let registry = TestRegistry::start();
    for (package, version) in
        ["keeper", "fork"].into_iter().flat_map(|it| VERSIONS.map(|version| (it, version)))
    {
        registry.publish(Release::npm(package, version).program(package, KEEPER));
    }
    let seeds = std::env::var("SEQUENCE_SEEDS").unwrap_or(format!("{usual_seed}..{}", usual_seed + 1));
    let (first, end) = seeds.split_once("..").expect("a range such as 0..10");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let yard =
            registry.env().into_iter().fold(crate::yard(), |yard, (name, value)| yard.with_env(name, value));
        let entry = json!({"command": "npx", "args": ["-y", "keeper", kind]});
        yard.write(CLIENT_FILE, json!({"mcpServers": {FIRST_NAME: entry}}).to_string());
        let (in_hub, in_npx, imported, writes) = Default::default();
        let (name, rng) = (FIRST_NAME.into(), Rng::with_seed(seed));
        let mut world = World { yard, kind, rng, name, package: "keeper", imported, in_hub, in_npx, writes };
        let mut taken = Vec::new();
        while taken.len() < MIN_STEPS || !STEPS.iter().all(|step| taken.contains(step)) {
            let possible: Vec<_> = STEPS.into_iter().filter(|step| world.allows(*step)).collect();
            let untried: Vec<_> = possible.iter().copied().filter(|step| !taken.contains(step)).collect();
            let choices = if untried.is_empty() || world.rng.u8(..3) == 0 { possible } else { untried };
            let step = world.rng.choice(choices).unwrap();
            #[expect(clippy::print_stderr, reason = "a failure shows the steps that led to it")]
            {
                eprintln!("seed {seed}: {step:?}");
            }
            world.take(step);
            world.check_and_write();
            taken.push(step);
        }
    }
}

impl World {
    fn config(&self) -> String {
        fs::read_to_string(self.yard.config()).unwrap_or_default()
    }

    fn has_entry(&self) -> bool {
        self.config().contains("package:")
    }

    fn allows(&self, step: Step) -> bool {
        match step {
            Add => !self.has_entry(),
            Import | KilledImport => !self.has_entry() && self.imported.is_none(),
            UseNpx => self.imported.is_none(),
            Undo => self.imported.is_some(),
            Prune => true,
            _ => self.has_entry(),
        }
    }

    fn take(&mut self, step: Step) {
        let (name, version) = (self.name.clone(), self.rng.choice(VERSIONS).unwrap());
        match step {
            Add => drop(self.yard.ok(&["add", &name, "--npm", self.package, "--", self.kind])),
            Import | KilledImport => self.import(step == KilledImport),
            Undo => self.undo(),
            Update => drop(self.yard.ok(&["update", &name, "--to", version])),
            KilledUpdate => {
                let (hub, stage) =
                    (self.yard.hub_pid(), self.rng.choice(["verify it", "holding", "in its place"]));
                let mut update = Running::start(&mut self.yard.command(&["update", &name, "--to", version]));
                wait_until("it gets there", || {
                    update.stderr().contains(stage.unwrap()) || update.has_exited()
                });
                signal(hub, Signal::KILL);
                update.finish();
                wait_gone(hub);
            }
            Rollback if self.yard.server(&name)["package"]["previous"].is_null() => {}
            Rollback => drop(self.yard.ok(&["rollback", &name])),
            Rename => self.rename(),
            ChangePackage => {
                let old = std::mem::replace(&mut self.package, "keeper");
                self.package = if old == "keeper" { "fork" } else { "keeper" };
                self.edit(&format!("npm: {old}"), &format!("npm: {}", self.package));
            }
            Remove => drop(self.yard.ok(&["remove", &name])),
            Prune => drop(self.yard.ok(&["prune", "--yes"])),
            KillHub => {
                let hub = self.yard.hub_pid();
                signal(hub, Signal::KILL);
                wait_gone(hub);
            }
            UseNpx => {
                let note = self.new_note();
                self.in_npx.insert(note.clone());
                assert_eq!(self.ask_npx(Some(&note)), self.in_npx);
            }
        }
    }

    /// Half of the edits are made while no hub runs.
    fn edit(&mut self, old: &str, new: &str) {
        if self.rng.bool() {
            self.yard.ok(&["stop"]);
        }
        assert!(self.config().contains(old), "{}", self.config());
        self.yard.configure(self.config().replace(old, new));
    }

    fn rename(&mut self) {
        let new = format!("renamed{}", self.writes);
        let old = std::mem::replace(&mut self.name, new.clone());
        self.edit(&format!("  {old}:"), &format!("  {new}:"));
        for package in ["keeper", "fork"] {
            let notes = self.in_hub.remove(&(old.clone(), package)).unwrap_or_default();
            self.in_hub.insert((new.clone(), package), notes);
        }
        self.imported.iter_mut().filter(|name| **name == old).for_each(|name| name.clone_from(&new));
    }

    fn import(&mut self, is_killed: bool) {
        if is_killed {
            let mut import = Running::start(&mut self.yard.command(&["import", "--yes"]));
            wait_until("it has added the server", || self.has_entry());
            import.kill();
        }
        let told = self.yard.ok(&["import", "--yes"]);
        (self.name, self.package, self.imported) = (FIRST_NAME.into(), "keeper", Some(FIRST_NAME.into()));
        let home = (self.name.clone(), self.package);
        let notes = self.ask_hub(None);
        assert!(notes.is_superset(&self.in_npx), "{notes:?} lacks some of {:?}:\n{told}", self.in_npx);
        let own = self.in_hub.insert(home, notes.clone()).unwrap_or_default();
        self.assert_kept(&own - &notes, &told);
    }

    fn undo(&mut self) {
        let told = self.yard.ok(&["import", "--undo"]);
        let own = self.in_hub.get(&(self.imported.take().unwrap(), "keeper")).cloned().unwrap_or_default();
        let notes = self.ask_npx(None);
        assert!(notes.is_superset(&own), "{notes:?} lacks some of {own:?}");
        let earlier = std::mem::replace(&mut self.in_npx, notes);
        self.assert_kept(&earlier - &self.in_npx, &told);
    }

    /// The server itself has to be able to read them there.
    fn assert_kept(&self, missing: Notes, told: &str) {
        let script = self.yard.write("keeper.js", KEEPER);
        let read = |folder: &str| -> Notes {
            let mut node = self.yard.program("node");
            node.arg(&script).args([self.kind, &format!("{folder}/node_modules/keeper")]);
            serde_json::from_value(Running::start(&mut node).finish().success().json()).unwrap()
        };
        let mut sets = told.split_whitespace().filter(|word| word.contains("/kept/"));
        assert!(
            missing.is_empty() || sets.any(|it| read(it).is_superset(&missing)),
            "{missing:?} are lost:\n{told}"
        );
    }

    fn new_note(&mut self) -> String {
        self.writes += 1;
        format!("note {}", self.writes)
    }

    fn check_and_write(&mut self) {
        let note = self.new_note();
        if self.has_entry() {
            let notes = self.ask_hub(Some(&note));
            let expected = self.in_hub.entry((self.name.clone(), self.package)).or_default();
            expected.insert(note);
            assert_eq!(notes, *expected);
        }
    }

    fn ask_hub(&self, text: Option<&str>) -> Notes {
        let arguments = json!({"text": text}).to_string();
        serde_json::from_str(&self.yard.ok(&["call", &format!("{}-note", self.name), &arguments])).unwrap()
    }

    fn ask_npx(&self, text: Option<&str>) -> Notes {
        let client = Client::stdio(self.yard.program("npx").args(["-y", "keeper", self.kind]), Era::Legacy);
        let notes = serde_json::from_value(client.json("note", json!({"text": text}))).unwrap();
        client.process().finish();
        notes
    }
}
