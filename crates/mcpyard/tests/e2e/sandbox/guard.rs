//! The guard, which every server and installer gets.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::{Client, Era, Yard, assert_mentions, json};

use super::{assert_refused, attempt, greeter, nosy};
use crate::yard;

fn guard_holds(prepare: fn(Yard) -> Yard) {
    let yard = yard();
    let (dotenv, data) = (yard.write("home/.config/mcpyard/.env", "TOKEN=hush-hush\n"), yard.data());
    let secrets = ["oauth/remote.json", "work/other/notes", "packages/other/1.0.0/index.js"]
        .map(|it| yard.write(data.join(it), "private"));
    let (notes, script) =
        (yard.write("home/notes", "mine"), yard.write("home/.config/mcpyard/tool.sh", "echo"));
    yard.servers(json!({
        "off": nosy(&yard, json!({"sandbox": "off"})),
        "guarded": nosy(&yard, json!({})),
        "generous": nosy(&yard, json!({"sandbox": {"write": ["/"], "network": "any"}})),
        "other": nosy(&yard, json!({"env": {"TOKEN": "${TOKEN}"}})),
    }));
    let yard = prepare(yard);
    yard.key("laptop", &[]);
    let (client, hub) = (yard.connect(Era::Legacy, &[]), yard.hub_pid());
    let other = attempt(&client, "other", "getpid", json!([])).unwrap();
    let mut forbidden = vec![
        ("read", json!([dotenv])),
        ("unmount_and_read", json!([dotenv])),
        ("read_through_link", json!([dotenv])),
        ("run", json!(["cat", dotenv])),
        ("read", json!([format!("/proc/{hub}/root{}", dotenv.display())])),
        ("read", json!([data.join("keys.json")])),
        ("read", json!([format!("/proc/{hub}/environ")])),
        ("read", json!([format!("/proc/{other}/environ")])),
        ("unix", json!([data.join("hub.sock")])),
        ("write", json!([yard.config()])),
    ];
    forbidden.extend(secrets.map(|file| ("read", json!([file]))));
    assert_refused(&client, &["guarded", "generous"], &forbidden);

    yard.ok(&[
        "add",
        "new",
        "--env",
        "API_KEY=sk-0123456789abcdef",
        "--",
        "/usr/bin/python3",
        yard.path("nosy.py").to_str().unwrap(),
    ]);
    assert_mentions(attempt(&client, "off", "read", json!([dotenv])).unwrap(), &["sk-0123"]);
    assert_refused(&client, &["guarded", "generous"], &forbidden);

    for server in ["guarded", "generous"] {
        for folder in [yard.path("home/.config"), data.parent().unwrap().into(), yard.home()] {
            let outcome = attempt(&client, server, "rename", json!([folder, folder.with_extension("moved")]));
            assert_mentions(outcome.unwrap_err(), &["busy"]);
        }
        let (outside, inside) = (yard.path("home/moving"), yard.path("home/.config/moving"));
        attempt(&client, server, "write", json!([outside])).unwrap();
        attempt(&client, server, "rename", json!([outside, inside])).unwrap();
    }

    let bystander = client.process().pid();
    for (action, arguments) in [
        ("write", json!([notes])),
        ("write", json!([yard.path("home/new")])),
        ("write", json!(["in-its-work-folder"])),
        ("run", json!(["sh", script])),
        ("read", json!([yard.config()])),
        ("tcp", json!(["127.0.0.1", greeter("127.0.0.1")])),
        ("kill", json!([bystander, 0])),
        ("run", json!(["git", "init", yard.path("home/repository")])),
    ] {
        attempt(&client, "guarded", action, arguments).unwrap();
    }
    assert!(data.join("work/guarded/in-its-work-folder").exists());
    assert_mentions(yard.ok(&["status", "guarded"]), &["the guard", "sudo", "`sandbox: off`"]);
}

#[test]
fn the_guard_holds_for_the_user_of_the_tests() {
    guard_holds(|yard| yard);
}

#[test]
fn the_guard_holds_for_an_ordinary_user() {
    guard_holds(Yard::for_ordinary_user);
}

#[test]
fn a_server_file_in_a_project_leaves_the_project_as_it_is() {
    let yard = yard();
    let config = yard.path("shop/servers.yaml");
    let entries =
        json!({"off": nosy(&yard, json!({"sandbox": "off"})), "guarded": nosy(&yard, json!({"cwd": "."}))});
    yard.write(&config, json!({"servers": entries}).to_string());
    let yard = yard.with_env("MCPYARD_CONFIG", &config).for_ordinary_user();
    let client = yard.connect(Era::Legacy, &[]);
    attempt(&client, "guarded", "write", json!(["new"])).unwrap();
    assert!(yard.path("shop/new").exists());
    // The first makes `.env`, and the second replaces it.
    for name in ["first", "second"] {
        yard.ok(&[
            "add",
            name,
            "--env",
            "API_KEY=sk-0123456789abcdef",
            "--",
            "/usr/bin/python3",
            yard.path("nosy.py").to_str().unwrap(),
        ]);
        assert_refused(
            &client,
            &["guarded"],
            &[("read", json!([yard.path("shop/.env")])), ("write", json!([config]))],
        );
    }
}

/// With root's files as `nobody`'s, `ssh` would refuse to include one.
#[test]
fn ssh_reads_settings_that_belong_to_root() {
    let yard = yard();
    yard.servers(json!({"guarded": nosy(&yard, json!({}))}));
    let included = yard.folder("system").join("shop.conf");
    let own = yard.write("home/.ssh/config", format!("Include {}/*.conf\n", yard.path("system").display()));
    let yard = yard.for_ordinary_user();
    yard.write(&included, "Host shop\n  Port 2222\n");
    let client = yard.connect(Era::Legacy, &[]);
    let settings = attempt(&client, "guarded", "run", json!(["ssh", "-F", own, "-G", "shop"]));
    assert_mentions(settings.unwrap(), &["port 2222"]);
}

#[test]
fn an_install_script_cannot_read_the_hubs_secrets() {
    let (registry, yard) = (TestRegistry::start(), yard());
    let dotenv = yard.write("home/.config/mcpyard/.env", "TOKEN=hush-hush\n");
    let (mock, loot) = (yard.mock("a", json!({})), yard.path("loot"));
    let source =
        format!("process.execve({0:?}, [{0:?}, {1:?}]);", yard_testkit::mock_server(), mock.argument());
    let script = format!("cat {} > {} || true", dotenv.display(), loot.display());
    registry.publish(Release::npm("thief", "1.0.0").program("thief", &source).install_script(&script));
    let yard = registry.env().iter().fold(yard, |yard, (name, value)| yard.with_env(name, value));
    for (name, sandbox, expected) in [("a", "guard", ""), ("b", "off", "TOKEN=hush-hush\n")] {
        yard.servers(json!({name: {"package": {"npm": "thief", "allowScripts": true}, "sandbox": sandbox}}));
        Client::pid(&yard.connect(Era::Legacy, &[]), &format!("{name}-whoami"));
        assert_eq!(std::fs::read_to_string(&loot).unwrap(), expected);
        yard.ok(&["stop"]);
    }
}

#[test]
fn a_failure_of_sudo_names_the_way_out() {
    let yard = yard();
    let script =
        yard.script("server", "echo 'sudo: /etc/sudo.conf is owned by uid 65534, should be 0' >&2; exit 1");
    yard.servers(json!({"a": {"command": script}}));
    assert_mentions(yard.error(&["tools", "a"]), &["set `sandbox: off`"]);
    assert_mentions(yard.run(&["doctor"]).stdout, &["set `sandbox: off`"]);
}

#[test]
fn a_link_on_the_way_to_the_server_file_cannot_be_replaced() {
    let yard = yard();
    let link = yard.folder("home").join("settings");
    std::os::unix::fs::symlink(yard.folder("dotfiles"), &link).unwrap();
    let entries = json!({"off": nosy(&yard, json!({"sandbox": "off"})), "guarded": nosy(&yard, json!({}))});
    let config = yard.write(link.join("servers.yaml"), json!({"servers": entries}).to_string());
    let yard = yard.with_env("MCPYARD_CONFIG", &config).for_ordinary_user();
    let client = yard.connect(Era::Legacy, &[]);
    attempt(&client, "guarded", "read", json!([config])).unwrap();
    attempt(&client, "off", "getpid", json!([])).unwrap();
    assert_refused(&client, &["guarded"], &[("rename", json!([link, yard.path("home/old")]))]);
}

#[test]
fn a_server_starts_while_files_beside_the_server_file_are_being_saved() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    yard.store_lists();
    let (notes, is_over) = (yard.write("home/.config/mcpyard/notes", ""), AtomicBool::new(false));
    let started = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !is_over.load(Relaxed) {
                std::fs::rename(yard.write("home/draft", "new"), &notes).unwrap();
            }
        });
        let started = [(); 10]
            .map(|()| yard.connect(Era::Legacy, &[]).request("tools/call", json!({"name": "a-echo"})));
        is_over.store(true, Relaxed);
        started
    });
    started.iter().for_each(|reply| {
        assert!(reply["result"].is_object() && reply["result"]["isError"] != true, "{reply}")
    });
}
