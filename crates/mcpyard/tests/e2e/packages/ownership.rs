//! A server's files belong to its entry and its package, and nothing deletes them unasked.

use std::fs;
use std::os::unix::fs::symlink;

use yard_testkit::{assert_mentions, json};

use super::Stage;

super::on_both_registries!(
    a_renamed_entry_keeps_its_version_its_files_and_its_switch,
    prune_deletes_unused_installs_and_leaves_their_data,
);

fn a_renamed_entry_keeps_its_version_its_files_and_its_switch(stage: Stage) {
    stage.call("add", json!({"text": "mine"}));
    stage.write(stage.data().join("work/notes/own.txt"), "in its folder");
    stage.publish("2.0.0");
    stage.ok(&["disable", "notes"]);
    stage.servers(json!({"memory": stage.entry(json!({}))}));
    assert_eq!(stage.server("memory")["state"], "stopped");
    stage.ok(&["enable", "memory"]);
    assert_mentions(stage.ok(&["call", "memory-read"]), &["1.0.0", "mine"]);
    assert!(stage.data().join("work/memory/own.txt").exists());

    stage.servers(json!({"memory": stage.entry(json!({})), "notes": stage.entry(json!({}))}));
    assert_eq!((stage.version(), stage.notes()), (json!("2.0.0"), json!([])), "the old name is a new server");
    assert_mentions(stage.ok(&["call", "memory-read"]), &["1.0.0", "mine"]);
}

fn prune_deletes_unused_installs_and_leaves_their_data(stage: Stage) {
    let entries =
        |names: &[&str]| names.iter().map(|name| (*name, stage.entry(json!({"title": name})))).collect();
    stage.servers(entries(&["notes", "empty", "used"]));
    stage.call("add", json!({"text": "mine"}));
    stage.ok(&["tools"]);
    stage.publish("2.0.0");
    stage.ok(&["update"]);
    stage.servers(entries(&["used"]));

    let listed = stage.run(&["prune"]).failure().stdout;
    assert_mentions(&listed, &["notes/1.0.0", "notes/2.0.0", "empty/2.0.0", "stays there"]);
    assert!(!listed.contains("used/") && stage.versions_on_disk().len() == 2, "{listed}");
    assert_mentions(stage.ok(&["prune", "--yes"]), &["Deleted 4 installs"]);
    assert!(!stage.data().join("packages/empty").exists());
    let left = walkdir::WalkDir::new(stage.data().join("packages/notes")).into_iter().flatten();
    let left: Vec<_> =
        left.filter(|it| !it.file_type().is_dir()).map(|it| it.file_name().to_owned()).collect();
    assert!(left.len() == 2 && left.contains(&"notes.txt".into()), "{left:?}");
    assert_mentions(stage.ok(&["prune"]), &["No install is unused"]);

    stage.publish("3.0.0");
    stage.servers(entries(&["notes"]));
    assert_eq!((stage.version(), stage.notes()), (json!("2.0.0"), json!(["mine"])));
}

#[test]
fn a_failed_add_of_another_package_leaves_a_removed_servers_data_and_no_off_switch() {
    let stage = Stage::npm();
    stage.call("add", json!({"text": "mine"}));
    stage.ok(&["disable", "notes"]);
    stage.ok(&["remove", "notes"]);
    stage.registry.publish(stage.bare_release("fork", "1.0.0").program("fork", "throw Error('no token')"));
    assert_mentions(stage.error(&["add", "notes", "--npm", "fork"]), &["no token"]);
    stage.set_entry(json!({}));
    assert_eq!(stage.notes(), json!(["mine"]));
    assert_eq!(stage.data().join("packages").read_dir().unwrap().count(), 1);
}

#[test]
fn only_the_same_entry_is_still_switched_off_after_it_was_out_of_the_file() {
    let yard = crate::yard();
    yard.only_mock(json!({}), json!({}));
    yard.ok(&["disable", "a"]);
    for (keys, state) in [(json!({}), "stopped"), (json!({"args": ["other"]}), "idle")] {
        yard.servers(json!({}));
        yard.ok(&["reload"]);
        yard.only_mock(json!({}), keys);
        assert_eq!(yard.server("a")["state"], state);
    }
}

#[test]
fn a_link_from_the_work_folder_follows_an_update_and_stays_after_a_failed_one() {
    let stage = Stage::npm();
    stage.call("add", json!({"text": "mine"}));
    let link = stage.data().join("work/notes/notes");
    symlink(stage.data().join("packages/notes/1.0.0/node_modules/notes/notes.txt"), &link).unwrap();
    stage.publish("2.0.0");
    stage.publish("3.0.0");
    stage.ok(&["update", "notes", "--to", "2.0.0"]);
    stage.set("break 3.0.0");
    stage.error(&["update", "notes"]);
    stage.call("add", json!({"text": "later"}));
    assert_eq!(fs::read_to_string(link).unwrap(), "mine\nlater\n");
}

#[test]
fn a_failed_add_of_another_version_changes_nothing() {
    let stage = Stage::npm();
    stage.call("add", json!({"text": "mine"}));
    stage.registry.publish(stage.bare_release("notes", "2.0.0").program("notes", "throw Error('no token')"));
    let control = format!("CONTROL={}", stage.folder("control").display());
    for is_pruned in [false, true] {
        stage.ok(&["remove", "notes"]);
        if is_pruned {
            stage.ok(&["prune", "--yes"]);
        }
        assert_mentions(
            stage.error(&["add", "notes", "-e", &control, "--npm", "notes@2.0.0"]),
            &["no token"],
        );
        stage.ok(&["add", "notes", "-e", &control, "--npm", "notes"]);
        assert_eq!((stage.version(), stage.notes()), (json!("1.0.0"), json!(["mine"])));
    }
}
