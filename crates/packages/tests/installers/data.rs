use std::fs::{read_to_string, remove_file, write};

use yard_packages::{Install, Registry};

use crate::bench::{Bench, files_in};

crate::on_both_registries!(created_files_follow_there_and_back, a_reinstall_keeps_created_files);

/// Two versions, which both ship a data file.
async fn two_installs(bench: &Bench) -> (Install, Install) {
    for version in ["1.0.0", "2.0.0"] {
        bench
            .registry
            .publish(bench.notes(version).file(bench.pick("seed.json", "notes/seed.json"), version));
    }
    (bench.install("1.0.0").await, bench.install("2.0.0").await)
}

fn kept_texts(bench: &Bench) -> Vec<String> {
    let entries = bench.install_dir().kept_sets().into_iter().flat_map(walkdir::WalkDir::new).flatten();
    entries.filter_map(|entry| read_to_string(entry.path()).ok()).collect()
}

async fn created_files_follow_there_and_back(bench: Bench) {
    let (old, new) = two_installs(&bench).await;
    let (install_dir, read) =
        (bench.install_dir(), |install, name| read_to_string(bench.own_file(install, name)).ok());
    for name in ["notes.txt", "gone.txt", "seed.json"] {
        write(bench.own_file(&old, name), "first").unwrap();
    }
    write(bench.own_file(&new, "trial.txt"), "from a trial").unwrap();
    install_dir.discard("2.0.0").unwrap();
    install_dir.carry("1.0.0", "2.0.0").unwrap();
    install_dir.confirm("2.0.0").unwrap();
    assert_eq!([read(&new, "notes.txt").unwrap(), read(&new, "seed.json").unwrap()], ["first"; 2]);
    assert_eq!(read(&new, "trial.txt"), None);
    assert_eq!(bench.run(&new), "2.0.0");

    write(bench.own_file(&new, "notes.txt"), "second").unwrap();
    remove_file(bench.own_file(&new, "gone.txt")).unwrap();
    install_dir.make_provisional("1.0.0").unwrap();
    install_dir.carry("2.0.0", "1.0.0").unwrap();
    install_dir.confirm("1.0.0").unwrap();
    assert_eq!((read(&old, "notes.txt").unwrap(), read(&old, "gone.txt")), ("second".into(), None));
    install_dir.prune(&["1.0.0"]).unwrap();
    assert_eq!(files_in(&bench.data().join("packages/server")), std::slice::from_ref(&old.dir));
    assert!(kept_texts(&bench).is_empty());
}

async fn a_reinstall_keeps_created_files(bench: Bench) {
    bench.registry.publish(bench.notes("1.0.0"));
    let install = bench.install("1.0.0").await;
    write(bench.own_file(&install, "notes.txt"), "mine").unwrap();
    for lost in [install.bin.clone(), install.dir.join(".mcpyard/complete.json")] {
        remove_file(lost).unwrap();
        assert!(bench.install_dir().installed(&bench.package, "1.0.0").is_none());
        assert_eq!(bench.run(&bench.install("1.0.0").await), "1.0.0");
        assert_eq!(read_to_string(bench.own_file(&install, "notes.txt")).unwrap(), "mine");
    }
}

#[tokio::test]
async fn two_sets_never_merge_and_the_one_that_gives_way_is_kept_whole() {
    let bench = Bench::new(Registry::Pypi);
    let (old, new) = two_installs(&bench).await;
    write(bench.own_file(&old, "notes.txt"), "old").unwrap();
    write(bench.own_file(&old, "index.txt"), "old index").unwrap();
    write(bench.own_file(&new, "notes.txt"), "new").unwrap();
    bench.install_dir().carry_late("1.0.0", "2.0.0").unwrap();
    assert_eq!(read_to_string(bench.own_file(&new, "notes.txt")).unwrap(), "new");
    assert!(!bench.own_file(&new, "index.txt").exists());

    bench.install_dir().prune(&["2.0.0"]).unwrap();
    let mut kept = kept_texts(&bench);
    kept.sort();
    assert_eq!(kept, ["old", "old index"]);
}

#[tokio::test]
async fn a_journal_brings_its_database_and_a_link_follows_into_the_new_install() {
    let bench = Bench::new(Registry::Npm);
    let (old, new) = two_installs(&bench).await;
    write(bench.own_file(&old, "seed.json-wal"), "rows").unwrap();
    std::os::unix::fs::symlink(bench.own_file(&old, "seed.json"), bench.own_file(&old, "link")).unwrap();
    bench.install_dir().discard("2.0.0").unwrap();
    bench.install_dir().carry("1.0.0", "2.0.0").unwrap();
    assert_eq!(read_to_string(bench.own_file(&new, "seed.json")).unwrap(), "1.0.0");
    assert_eq!(bench.own_file(&new, "link").read_link().unwrap(), bench.own_file(&new, "seed.json"));

    // A copy that was never confirmed is no install, and is cleared.
    assert!(bench.install_dir().installed(&bench.package, "2.0.0").is_none());
    bench.install("2.0.0").await;
    assert!(bench.install_dir().files("2.0.0").unwrap().is_empty());
}
