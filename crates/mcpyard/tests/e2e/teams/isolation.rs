//! What users share, and what they never do.

use std::path::Path;

use yard_testkit::{Client, Era, Hub, Value, Yard, assert_mentions, json, offline, wait_until};

use super::set_secret;
use crate::packages::Stage;
use crate::yard;

fn clients(yard: &Yard, hub: &Hub) -> [Client; 2] {
    ["ana", "bob"].map(|user| hub.client("/mcp", Some(&yard.key("laptop", &["--user", user])), Era::Legacy))
}

#[test]
fn users_share_a_process_only_where_it_is_stateless_or_the_operator_says_so() {
    let yard = yard();
    let entry = |keys: Value| yard.mock("a", json!({})).entry_with(keys);
    let own = json!({"TOKEN": "${user.TOKEN}"});
    yard.servers(json!({
        "plain": entry(json!({})),
        "stateless": entry(json!({"stateless": true})),
        "all": entry(json!({"share": "all"})),
        "stateless_own": entry(json!({"stateless": true, "env": own})),
        "all_own": entry(json!({"share": "all", "env": own})),
    }));
    let hub = yard.serve(&[]);
    let [ana, bob] = clients(&yard, &hub);
    ["ana", "bob"].iter().for_each(|user| set_secret(&yard, user, "TOKEN", "the-same-token"));
    let is_shared = |server| ana.pid(&format!("{server}-whoami")) == bob.pid(&format!("{server}-whoami"));
    assert_eq!(
        ["plain", "stateless", "all", "stateless_own", "all_own"].map(is_shared),
        [false, true, true, false, false]
    );
}

#[test]
fn a_users_idle_session_follows_the_process_that_another_of_theirs_starts() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["change"], "prompts": ["greet"]}), json!({}));
    yard.store_lists();
    let (hub, token) = (yard.serve(&[]), yard.key("laptop", &["--user", "ana"]));
    let bob = hub.client("/mcp", Some(&yard.key("other", &["--user", "bob"])), Era::Legacy);
    let [caller, idle] = [(); 2].map(|()| hub.client("/mcp", Some(&token), Era::Legacy));
    let starts = mock.starts().len();
    assert_eq!([&caller, &idle, &bob].map(Client::tools), [["a-change"]; 3]);
    assert_eq!(mock.starts().len(), starts);
    idle.listen();

    for name in ["first", "again"] {
        caller.call("a-change", json!({"tools": [name]}));
        idle.expect("notifications/tools/list_changed");
        wait_until("it has the process's list", || idle.tools() == [format!("a-{name}")]);
        assert_eq!(bob.tools(), ["a-change"]);
        let pid = mock.starts().pop().unwrap();
        yard.ok(&["restart", "a", "--pid", &pid.to_string()]);
        wait_until("it has the stored list", || idle.tools() == ["a-change"]);
    }
    // Only a process of his own can say what his prompts are.
    assert_eq!(bob.result("prompts/list", json!({}))["prompts"][0]["name"], "a-greet");
}

#[test]
fn a_users_process_has_its_own_folders_and_sees_no_one_elses() {
    let yard = yard();
    let script = yard.write("nosy.py", include_str!("../sandbox/nosy.py"));
    let nosy = |more: Value| {
        let mut entry = json!({"command": "/usr/bin/python3", "args": [script], "env": {"NOTES": "~/notes"}});
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        entry
    };
    yard.servers(json!({"a": nosy(json!({})), "block": nosy(json!({"sandbox": {}})), "team": nosy(json!({"share": "all"}))}));
    let hub = yard.serve(&[]);
    let [ana, bob] = clients(&yard, &hub);
    set_secret(&yard, "ana", "TOKEN", "a-token");
    let shell = |client: &Client, server: &str, line: &str| {
        let result = client.call(&format!("{server}-try"), json!({"do": "run", "with": ["sh", "-c", line]}));
        (result["isError"] != true).then(|| yard_testkit::text_of(&result).to_owned())
    };
    let temporary = format!("/tmp/{}-own", Path::new(&yard.path("")).file_name().unwrap().display());
    for server in ["a", "block"] {
        let files = shell(
            &ana,
            server,
            &format!("for file in $NOTES $PWD/work {temporary}; do echo hers > $file && echo $file; done"),
        )
        .unwrap();
        let files: Vec<_> = files
            .trim_matches('"')
            .split_terminator(['\n'])
            .flat_map(|it| it.split_terminator("\\n"))
            .collect();
        assert_eq!(files.len(), 3, "{files:?}");
        for file in files {
            assert!(shell(&ana, server, &format!("cat {file}")).is_some());
            for (client, other) in [(&bob, server), (&bob, "team"), (&ana, "team")] {
                assert_eq!(shell(client, other, &format!("cat {file}")), None, "{other}: {file}");
            }
        }
        assert_eq!(shell(&bob, server, "cat $NOTES || cat work"), None);
        for file in ["users.db", "secret-key.json"].map(|name| yard.data().join(name)) {
            assert!(file.exists() && shell(&ana, server, &format!("cat {}", file.display())).is_none());
        }
    }
}

#[test]
fn one_users_lists_are_never_shown_to_another() {
    let yard = yard();
    let mock = yard.mock("a", json!({"tools": ["echo"], "resources": ["note://operator"]}));
    yard.servers(
        json!({"a": mock.entry(), "own": mock.entry_with(json!({"env": {"TOKEN": "${user.TOKEN}"}}))}),
    );
    let hub = yard.serve(&[]);
    yard.wait_state("a", "idle");
    let starts = mock.starts().len();
    let [ana, bob] = ["ana", "bob"].map(|user| yard.key("laptop", &["--user", user]));
    let open = |hub: &Hub, key: &str| hub.client("/mcp", Some(key), Era::Legacy);
    assert_eq!(
        (open(&hub, &ana).tools(), mock.starts().len()),
        (vec!["a-echo".into(), "own-connect_account".into()], starts)
    );

    let lists =
        |client: Client| json!([client.result("resources/list", json!({})), client.tools()]).to_string();
    for (user, key) in [("ana", &ana), ("bob", &bob)] {
        mock.set("resources", json!([format!("note://{user}")]));
        mock.set("tools", json!([{"name": format!("of_{user}")}]));
        set_secret(&yard, user, "TOKEN", "the-same-token");
        lists(open(&hub, key));
    }
    hub.stop();
    let (hub, starts) = (yard.serve(&[]), mock.starts().len());
    for (key, own, others) in [(&ana, "ana", "bob"), (&bob, "bob", "ana")] {
        let shown = lists(open(&hub, key));
        assert_mentions(&shown, &[&format!("note://{own}"), &format!("own-of_{own}")]);
        assert!(!shown.contains(others) && !shown.contains("operator"), "{shown}");
    }
    assert_eq!((mock.starts().len(), yard.ok(&["tools", "a"]).contains("of_")), (starts, false));
}

fn files_in_an_install_are_each_users_own_and_follow_updates(stage: Stage) {
    stage.ok(&["call", "notes-add", r#"{"text":"operator"}"#]);
    stage.ok(&["stop"]);
    let hub = stage.serve(&[]);
    let [ana, bob] = clients(&stage, &hub);
    let notes = |client: &Client| client.json("notes-read", json!({}))["notes"].take();
    ana.text("notes-add", json!({"text": "ana"}));
    bob.text("notes-add", json!({"text": "bob"}));
    stage.publish("1.1.0");
    for (command, version) in [("update", "1.1.0"), ("rollback", "1.0.0")] {
        stage.ok(&[command, "notes"]);
        assert_eq!(ana.json("notes-add", json!({"text": version}))["version"], version);
    }
    assert_eq!([notes(&ana), notes(&bob)], [json!(["ana", "1.1.0", "1.0.0"]), json!(["bob"])]);
    assert_mentions(stage.ok(&["call", "notes-read"]), &[r#"["operator"]"#]);
}
crate::packages::on_both_registries!(files_in_an_install_are_each_users_own_and_follow_updates);

#[test]
fn where_files_cannot_be_kept_apart_users_get_local_servers_only_once_that_is_accepted() {
    let check = |entry: Value, cause: &str| {
        let yard = yard();
        let (mock, remote) = (yard.mock("a", json!({})), yard.mock("remote", json!({})).listen());
        let mut file = json!({"servers": {"a": mock.entry_with(entry), "remote": {"url": remote.url}}});
        yard.configure(&file);
        let hub = yard.serve(&[]);
        let [ana, _] = clients(&yard, &hub);
        assert_mentions(ana.refusal("a-echo", json!({})), &[cause, "auth.acceptSharedFiles"]);
        ana.text("remote-echo", json!({}));
        file["auth"] = json!({"acceptSharedFiles": true});
        yard.configure(&file);
        yard.ok(&["reload"]);
        ana.text("a-echo", json!({}));
    };
    offline(|| {
        check(json!({"sandbox": "off", "share": "all"}), "no sandbox");
        // The limit is that of the test's own namespace.
        std::fs::write("/proc/sys/user/max_user_namespaces", "0").unwrap();
        check(json!({}), "user namespaces are refused");
    });
}

#[test]
fn a_users_secret_opens_no_folder_and_their_temporary_folders_are_small() {
    let (yard, outside) = (yard(), tempfile::tempdir_in("/tmp").unwrap());
    let script = yard.write("nosy.py", include_str!("../sandbox/nosy.py"));
    yard.servers(
        json!({"a": {"command": "/usr/bin/python3", "args": [script], "env": {"TOKEN": "${user.TOKEN}"}}}),
    );
    let hub = yard.serve(&[]);
    let [ana, _] = clients(&yard, &hub);
    set_secret(&yard, "ana", "TOKEN", &format!("x:{}", outside.path().display()));
    let line = format!("test ! -e {} && df -m --output=size /tmp", outside.path().display());
    assert_mentions(ana.text("a-try", json!({"do": "run", "with": ["sh", "-c", line]})), &[" 128"]);
}

#[test]
fn a_users_own_stateless_processes_have_their_name_and_count_against_their_limit() {
    let yard = yard();
    let entry = yard.mock("a", json!({})).entry_with(json!({"stateless": true, "env": {"T": "${user.T:-}"}}));
    yard.configure(json!({"limits": {"processesPerKey": 1}, "servers": {"a": entry, "b": entry}}));
    let hub = yard.serve(&[]);
    let [ana, _] = clients(&yard, &hub);
    let has_process =
        |server| yard.server(server)["processes"].as_array().unwrap().iter().any(|it| it["owner"] == "ana");
    ana.text("a-echo", json!({}));
    assert!(has_process("a"));
    ana.text("b-echo", json!({}));
    yard_testkit::wait_until("her idle process has stopped", || !has_process("a"));
}
