use std::time::Duration;

use yard_packages::{Registry, Resolve};
use yard_test_registry::Mode;

use crate::bench::{Bench, assert_says};

crate::on_both_registries!(
    an_install_runs_and_needs_no_network_again,
    an_interrupted_install_is_redone,
    the_program_is_the_packages_own,
    failures_name_their_cause,
    a_missing_dependency_is_not_blamed_on_the_server,
    a_release_that_is_too_new_names_the_setting,
);

async fn an_install_runs_and_needs_no_network_again(bench: Bench) {
    bench.registry.publish(bench.notes("1.0.0"));
    bench.registry.publish(bench.notes("2.0.0"));
    let install = bench.install("1.0.0").await;
    let bin = bench.pick("node_modules/.bin/notes", "bin/notes");
    assert_eq!(install.bin, bench.data().join("packages/server/1.0.0").join(bin));
    assert_eq!(bench.run(&install), "1.0.0");
    assert!(bench.install_dir().files("1.0.0").unwrap().is_empty());

    bench.registry.take_requests();
    assert_eq!(bench.install("1.0.0").await.bin, install.bin);
    assert!(bench.registry.take_requests().is_empty());
}

async fn an_interrupted_install_is_redone(bench: Bench) {
    bench.registry.publish(bench.notes("1.0.0"));
    bench.registry.set_mode(Mode::HoldDownloads);
    let download_begins = async {
        while !bench.registry.take_requests().iter().any(|path| path.starts_with("/files/")) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        _ = bench.install("1.0.0") => panic!("installed without a download"),
        () = download_begins => {}
    }
    assert!(bench.data().join("packages/server/1.0.0").exists());
    assert!(bench.install_dir().installed(&bench.package, "1.0.0").is_none());

    bench.registry.set_mode(Mode::Up);
    assert_eq!(bench.run(&bench.install("1.0.0").await), "1.0.0");
}

async fn the_program_is_the_packages_own(mut bench: Bench) {
    bench.registry.publish(bench.library("1.0.0").program("a-mcp-server", &bench.printing("library")));
    let notes = bench.release("notes", "1.0.0").depends_on("library", ">=1");
    bench
        .registry
        .publish(notes.program("read", &bench.printing("read")).program("write", &bench.printing("write")));
    assert_says(&bench.refusal("1.0.0").await, "Set `bin` under `package` to one of: read, write");
    bench.package.bin = Some("erase".into());
    assert_says(&bench.refusal("1.0.0").await, "one of: read, write");
    bench.package.bin = Some("write".into());
    assert_eq!(bench.run(&bench.install("1.0.0").await), "write");
}

async fn failures_name_their_cause(mut bench: Bench) {
    assert_says(&bench.refusal("1.0.0").await, "no such package");
    bench.registry.publish(bench.notes("1.0.0"));
    assert_says(&bench.refusal("9.0.0").await, "no such version");
    bench.registry.set_mode(Mode::Down);
    let error = bench.resolve("2.0.0", Resolve::Today).await.unwrap_err();
    assert!(error.is_unreachable(), "{error}");
    assert!(!bench.data().join("packages/server/2.0.0").exists());
    bench.env.insert("PATH".into(), bench.home().to_str().unwrap().into());
    assert_says(&bench.refusal("1.0.0").await, bench.pick("Install Node.js", "Python 3.10 or newer"));
}

async fn a_missing_dependency_is_not_blamed_on_the_server(bench: Bench) {
    bench.registry.publish(bench.library("1.0.0"));
    let needs = [("absent", ">=1"), ("library", ">=5"), ("library", bench.pick("5.0.0", "==5.0.0"))];
    for (major, (name, range)) in needs.into_iter().enumerate() {
        let version = format!("{major}.0.0");
        bench.registry.publish(bench.notes(&version).depends_on(name, range));
        let refusal = bench.refusal(&version).await;
        assert_says(&refusal, "one of its dependencies is missing");
        assert_says(&refusal, name);
    }
}

async fn a_release_that_is_too_new_names_the_setting(bench: Bench) {
    bench.registry.publish(bench.notes("1.0.0").days_old(1));
    bench.configure(bench.pick("min-release-age=7", "exclude-newer = '7 days'"));
    let unpinned = bench.installer().latest(&bench.package, None).await.unwrap_err().to_string();
    for error in [unpinned, bench.refusal("1.0.0").await] {
        assert_says(&error, bench.pick("npm's `min-release-age`", "uv's `exclude-newer`"));
    }
}

#[tokio::test]
async fn install_scripts_run_only_when_allowed_and_see_no_secret() {
    let mut bench = Bench::new(Registry::Npm);
    bench.env.insert("GITHUB_TOKEN".into(), "hush".into());
    std::fs::write(bench.home().join(".npmrc"), "ignore-scripts=false\n").unwrap();
    bench.registry.publish(bench.notes("1.0.0").install_script("env > built"));
    let install = bench.install("1.0.0").await;
    assert!(!bench.own_file(&install, "built").exists());
    assert_eq!(install.skipped_scripts, ["notes"]);

    bench.package.allow_scripts = true;
    let install = bench.install("1.0.0").await;
    let seen = std::fs::read_to_string(bench.own_file(&install, "built")).unwrap();
    assert!(seen.contains("HOME=") && !seen.contains("hush") && !seen.contains("UV_DEFAULT_INDEX"), "{seen}");
    assert!(install.skipped_scripts.is_empty());
}

#[tokio::test]
async fn a_source_distribution_is_built_only_when_allowed() {
    let mut bench = Bench::new(Registry::Pypi);
    bench.registry.publish(bench.notes("1.0.0").source_only());
    assert_says(&bench.refusal("1.0.0").await, "allowScripts: true");
    let error = bench.installer().latest(&bench.package, None).await.unwrap_err();
    assert_says(&error.to_string(), "allowScripts: true");
    assert!(error.needs_scripts() && !error.is_unreachable());
    bench.package.allow_scripts = true;
    assert_eq!(bench.run(&bench.install("1.0.0").await), "1.0.0");
}

#[tokio::test]
async fn a_python_that_is_too_old_is_named() {
    let bench = Bench::new(Registry::Pypi);
    bench.registry.publish(bench.notes("1.0.0").requires_python(">=3.99"));
    assert_says(&bench.refusal("1.0.0").await, "Python >=3.99 is not on the PATH");
}

#[tokio::test]
async fn a_scoped_package_installs() {
    let mut bench = Bench::new(Registry::Npm);
    bench.package.name = "@acme/server-notes".into();
    bench
        .registry
        .publish(bench.release("@acme/server-notes", "1.0.0").program("jot", &bench.printing("jot")));
    assert_eq!(bench.run(&bench.prepare().await), "jot");
}
