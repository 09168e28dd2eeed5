use std::fs;

use yard_testkit::replicas::{COUNT, Replicas};
use yard_testkit::{Era, Running, Value, assert_mentions, json, postgres, wait_until};

use super::{recorded, with_tools};
use crate::packages::Stage;

#[test]
fn a_single_hub_moves_in_whole_and_its_replicas_update_together() {
    with_tools(|| {
        let stage = Stage::npm();
        let mock = stage.mock("mock", json!({}));
        let servers = json!({
            "notes": stage.entry(json!({})),
            "off": mock.entry(),
            "own": mock.entry_with(json!({"env": {"TOKEN": "${user.TOKEN}"}})),
        });
        stage.configure(json!({"servers": servers, "updates": {"nightly": "02:00", "minAge": "0s"}}));
        let hub = stage.serve(&[]);
        let tokens = [stage.key("ci", &[]), stage.key("laptop", &["--user", "ana"])];
        let mut set = Running::start(&mut stage.command(&["secret", "set", "TOKEN", "--user", "ana"]));
        set.write(b"her-own-token").unwrap();
        set.close_stdin();
        set.finish().success();
        stage.ok(&["disable", "off"]);
        for (token, text) in tokens.iter().zip(["the operator's", "ana's"]) {
            hub.client("/mcp", Some(token), Era::Legacy).text("notes-add", json!({"text": text}));
        }

        let replicas = Replicas::new(&stage).with_volume();
        let migrate = |flags: &[&str]| {
            let mut command = replicas.command(0, &["migrate"]);
            Running::start(command.args(flags).env("MCPYARD_DATA_DIR", stage.data())).finish()
        };
        let volume = stage.path("volume");
        let flags = ["--volume", volume.to_str().unwrap()];
        assert_mentions(migrate(&flags).failure().stderr, &["the hub is running"]);
        hub.stop();
        // As if the hub had been down at its last nightly run.
        let path = stage.data().join("versions.json");
        let mut versions: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        versions["nightly"]["since"] = "2020-01-01T00:00:00Z".into();
        stage.write(path, versions.to_string());
        assert_mentions(migrate(&[]).failure().stderr, &["shared volume", "--volume"]);
        migrate(&flags).success();
        assert_mentions(migrate(&flags).failure().stderr, &["has a hub's state already"]);
        replicas.database.query(postgres::URL, "CREATE DATABASE other");
        let other = ["--to", &postgres::URL.replace("/test", "/other")].map(String::from);
        assert_mentions(
            migrate(&[&other[0], &other[1], flags[0], flags[1]]).failure().stderr,
            &["would overwrite"],
        );

        stage.registry.publish(stage.release_with_library("2.0.0"));
        stage.registry.publish(stage.library("1.0.0", true));
        let replicas = replicas.started(&[]);
        wait_until("the night's update is done", || {
            !recorded(&replicas, "nightly update to 2.0.0").is_empty()
        });
        assert_eq!(recorded(&replicas, "add").len(), 2);
        let [operator, ana] = [0, 1].map(|at| replicas.client(at + 1, &tokens[at], Era::Legacy));
        assert_eq!(ana.json("own-whoami", json!({}))["env"]["TOKEN"], "her-own-token");
        assert!(!operator.tools().contains(&"off-echo".into()));
        let notes_are_on = |version: &str| {
            for at in 0..COUNT {
                wait_until("each runs it", || {
                    replicas.run(at, &["call", "notes-about"]).stdout.contains(version)
                });
            }
            for (client, text) in [(&operator, "the operator's"), (&ana, "ana's")] {
                let read = client.json("notes-read", json!({}));
                assert_eq!([&read["version"], &read["notes"]], [&json!(version), &json!([text])]);
            }
        };
        notes_are_on("2.0.0");
        assert_eq!(recorded(&replicas, "nightly update to 2.0.0").len(), 1);

        // A replica that has to install it anew gets the dependencies that the first one got.
        stage.registry.publish(stage.library("1.1.0", true));
        replicas.ok(1, &["rollback", "notes"]);
        notes_are_on("1.0.0");
        (0..COUNT)
            .for_each(|at| _ = fs::remove_dir_all(stage.path(&format!("replica{at}/packages/notes/2.0.0"))));
        replicas.ok(2, &["update", "notes", "--to", "2.0.0"]);
        notes_are_on("2.0.0");
        (0..COUNT).for_each(|at| {
            assert_mentions(replicas.ok(at, &["call", "notes-about"]), &[r#""library":"1.0.0""#])
        });
    });
}
