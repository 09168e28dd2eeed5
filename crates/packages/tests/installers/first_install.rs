//! What a first install runs, and what it leaves on disk.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use yard_os::process::{Child, Purpose, Spawner, SystemSpawner};
use yard_packages::Registry::{Npm, Pypi};
use yard_packages::{Install, InstallStep, Installer};

use crate::bench::Bench;

/// Notes each run of npm or uv by its subcommand.
#[derive(Default)]
struct Counting(Mutex<Vec<String>>);

impl Spawner for Counting {
    fn spawn(&self, command: Command, purpose: Purpose) -> BoxFuture<'static, io::Result<Child>> {
        if !Path::new(command.get_program()).ends_with("node") {
            let verb = command.get_args().find(|word| *word != "pip").unwrap();
            self.0.lock().push(verb.display().to_string());
        }
        SystemSpawner.spawn(command, purpose)
    }
}

/// Gives the install, the subcommands that it ran, and the steps that it reported.
async fn prepare(bench: &Bench) -> (Install, Vec<String>, Vec<String>) {
    let (spawner, steps) = (Arc::new(Counting::default()), Arc::new(Mutex::new(Vec::new())));
    let noted = steps.clone();
    let progress = Arc::new(move |step: &InstallStep| noted.lock().push(step.to_string()));
    let installer = Installer::new(&bench.data(), bench.env.clone(), progress, spawner.clone());
    let install = bench.deployment().prepare(&installer).await.unwrap();
    assert_eq!(bench.install_dir().versions(), [install.version.as_str()]);
    (install, spawner.0.lock().clone(), steps.lock().clone())
}

#[tokio::test]
async fn npm_runs_once_and_its_lockfile_gives_the_same_tree_again() {
    let bench = Bench::new(Npm);
    bench.registry.publish(bench.library("1.0.0"));
    bench.registry.publish(bench.notes_with_library("1.0.0"));
    let (install, runs, _) = prepare(&bench).await;
    assert_eq!(runs, ["install"]);
    assert_eq!(bench.run(&install), "1.0.0");
    assert!(install.node.unwrap().program.unwrap().is_file());

    bench.registry.publish(bench.library("2.0.0"));
    std::fs::remove_dir_all(bench.data().join("packages")).unwrap();
    let (install, runs, _) = prepare(&bench).await;
    assert_eq!(runs, ["ci"]);
    assert_eq!(bench.run(&install), "1.0.0");
}

#[tokio::test]
async fn uv_looks_up_twice() {
    let bench = Bench::new(Pypi);
    bench.registry.publish(bench.notes("1.0.0"));
    assert_eq!(prepare(&bench).await.1, ["compile", "compile", "venv", "install"]);
}

#[tokio::test]
async fn a_release_that_was_passed_over_is_named() {
    for (settings, reason) in [("", "it is deprecated"), ("min-release-age=7", "it is newer than")] {
        let bench = Bench::new(Npm);
        bench.configure(settings);
        bench.registry.publish(bench.notes("1.0.0"));
        bench.registry.publish(bench.notes("2.0.0").deprecated().days_old(1));
        let (install, _, steps) = prepare(&bench).await;
        assert_eq!(bench.run(&install), "1.0.0");
        assert!(steps.iter().any(|step| step.starts_with(&format!("2.0.0 was passed over: {reason}"))));
    }
}

#[tokio::test]
async fn data_survives_the_loss_of_its_record() {
    let bench = Bench::new(Npm);
    bench.registry.publish(bench.notes("1.0.0"));
    let file = bench.own_file(&bench.prepare().await, "notes.txt");
    std::fs::write(&file, "mine").unwrap();
    bench.deployment().change(|record| record.current = None).unwrap();
    assert!(!prepare(&bench).await.1.contains(&"install".into()));
    assert_eq!(std::fs::read_to_string(file).unwrap(), "mine");
}

#[tokio::test]
async fn a_shim_is_asked_which_node_it_runs() {
    let mut bench = Bench::new(Npm);
    let shim = bench.home().join("shims/bin/node");
    let script = format!("#!/bin/sh\nPATH='{}' exec node \"$@\"", bench.env["PATH"]);
    yard_os::fs::write(&shim, script.as_bytes()).unwrap();
    yard_os::fs::write(&bench.home().join("shims/include/node/node.h"), b"").unwrap();
    std::fs::set_permissions(&shim, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    bench.env.insert("PATH".into(), format!("{}:{}", shim.parent().unwrap().display(), bench.env["PATH"]));
    bench.registry.publish(bench.notes("1.0.0"));
    assert!(!bench.prepare().await.node.unwrap().program.unwrap().starts_with(bench.home()));
}
