//! Which changes drop a stored list, and which do not.

use std::fs;

use yard_testkit::{Era, Mock, Yard, json};

use crate::yard;

/// Whether a new hub has to start the server in order to list it.
#[track_caller]
fn lists_afresh(yard: &Yard, mock: &Mock) -> bool {
    let before = mock.starts().len();
    assert!(yard.connect(Era::Legacy, &[]).tools().contains(&"a-echo".into()));
    yard.ok(&["stop"]);
    mock.starts().len() > before
}

#[test]
fn a_change_to_the_entry_drops_the_list() {
    let yard = yard();
    for keys in [
        json!({}),
        json!({"args": ["one"]}),
        json!({"args": ["one"], "env": {"MODE": "read"}}),
        json!({"args": ["one"], "env": {"MODE": "write"}}),
        json!({"args": ["one"], "env": {"MODE": "write"}, "cwd": yard.folder("elsewhere")}),
    ] {
        let mock = yard.only_mock(json!({}), keys.clone());
        assert!(lists_afresh(&yard, &mock), "{keys}");
        assert!(!lists_afresh(&yard, &mock), "{keys}");
    }
}

#[test]
fn a_change_to_the_executable_or_to_a_script_argument_drops_the_list() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    yard.script("real/server", &mock.exec_line());
    std::os::unix::fs::symlink(yard.path("real/server"), yard.path("link")).unwrap();
    let args = json!([yard.write("absolute.js", ""), "relative.js"]);
    yard.write("project/relative.js", "");
    yard.servers(json!({"a": {"command": yard.path("link"), "args": args, "cwd": yard.path("project")}}));
    assert!(lists_afresh(&yard, &mock));

    for file in ["real/server", "absolute.js", "project/relative.js"] {
        // The same size, so that only the time tells.
        fs::File::open(yard.path(file)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        assert!(lists_afresh(&yard, &mock), "{file}");
        assert!(!lists_afresh(&yard, &mock), "{file}");
    }
}

#[test]
fn a_running_hub_notices_a_changed_script_at_the_next_session() {
    let yard = yard();
    let script = yard.write("server.mock.json", r#"{"tools": ["old"]}"#);
    yard.only_mock(json!({}), json!({"args": [script]}));
    assert_eq!(yard.connect(Era::Legacy, &[]).tools(), ["a-old"]);
    yard.write(script, r#"{"tools": ["newer"]}"#);
    assert_eq!(yard.connect(Era::Legacy, &[]).tools(), ["a-newer"]);
}

#[test]
fn the_key_follows_the_servers_own_path_and_skips_files_that_nobody_may_run() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let on_the_sessions_path = yard.folder("session");
    let yard = yard.with_first_on_path(&on_the_sessions_path);
    yard.write("first/server", "not executable");
    yard.script("second/server", &mock.exec_line());
    let path = format!("{}:{}", yard.path("first").display(), yard.path("second").display());
    yard.servers(json!({"a": {"command": "server", "env": {"PATH": path}}}));
    assert!(lists_afresh(&yard, &mock));

    yard.script("session/server", "exit 1");
    yard.write("first/server", "changed, and still not executable");
    assert!(!lists_afresh(&yard, &mock));
    yard.script("second/server", &format!("# changed\n{}", mock.exec_line()));
    assert!(lists_afresh(&yard, &mock));
    yard.script("first/server", &mock.exec_line());
    assert!(lists_afresh(&yard, &mock));
}

#[test]
fn an_edit_of_a_module_beside_the_script_drops_the_list_and_leaves_a_sessions_process() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({"args": [yard.write("app/main.py", "")]}));
    yard.write("app/tools/extra.py", "");
    assert!(lists_afresh(&yard, &mock));
    for (file, counts) in
        [("app/tools/extra.py", true), ("app/notes.txt", false), ("app/node_modules/x.js", false)]
    {
        yard.write(file, "changed");
        assert_eq!(lists_afresh(&yard, &mock), counts, "{file}");
    }

    let client = yard.connect(Era::Legacy, &[]);
    let own = client.pid("a-whoami");
    mock.set("tools", json!(["newer"]));
    yard.write("app/tools/extra.py", "changed again");
    assert_eq!(yard.connect(Era::Legacy, &[]).tools(), ["a-newer"]);
    assert!(client.tools().contains(&"a-whoami".into()) && client.pid("a-whoami") == own);
}

#[test]
fn a_file_that_the_server_writes_is_no_part_of_the_key_and_replaces_no_process() {
    let yard = yard();
    let mock = yard.mock("a", json!({"beside": yard.path("data/x")}));
    let script = yard.script("bin/server", &format!("echo started >>\"$1\"\n{}", mock.exec_line()));
    let files = ["data/starts.txt", "data/todo.md", "data/server.log"].map(|file| yard.write(file, ""));
    yard.servers(json!({"a": {"command": script, "args": files}}));
    assert!(lists_afresh(&yard, &mock) && !lists_afresh(&yard, &mock));

    let client = yard.connect(Era::Legacy, &[]);
    let own = client.pid("a-whoami");
    for changes in 1..=2 {
        client.text("a-append", json!({"name": "todo.md", "line": "more"}));
        yard_testkit::wait_until("the hub has seen the change", || {
            let seen: yard_testkit::Value =
                serde_json::from_slice(&fs::read(yard.data().join("written-files.json")).unwrap()).unwrap();
            let counts = seen["servers"]["a"].as_object().unwrap().values();
            counts.filter_map(|count| count.as_u64()).sum::<u64>() == 2 + changes
        });
    }
    yard.connect(Era::Legacy, &[]).tools();
    assert_eq!(client.pid("a-whoami"), own);
    yard.ok(&["stop"]);
    files.iter().for_each(|file| drop(yard.write(file, "changed")));
    assert!(!lists_afresh(&yard, &mock));
}

#[test]
fn code_and_files_count_however_they_are_reached() {
    let yard = yard();
    for (keys, file) in [
        (json!({"args": [yard.write("one/bin/main.py", "")]}), "one/lib/tools.py"),
        (json!({"args": ["-m", "app"], "cwd": yard.folder("two/app").parent()}), "two/sibling/tools.py"),
        (json!({"args": ["-m", "app"], "env": {"PYTHONPATH": yard.path("three")}}), "three/app.py"),
        (json!({"args": [format!("--spec={}", yard.path("spec.yaml").display())]}), "spec.yaml"),
    ] {
        let mock = yard.only_mock(json!({}), keys);
        yard.write(file, "");
        assert!(lists_afresh(&yard, &mock));
        yard.write(file, "changed");
        assert!(lists_afresh(&yard, &mock), "{file}");
    }
}

#[test]
fn a_server_that_runs_once_takes_new_code_only_when_it_has_no_open_work() {
    let yard = yard();
    let keys = json!({"args": [yard.write("app/main.py", "")], "share": "all", "stateless": true});
    let mock = yard.only_mock(json!({"tools": ["block", "whoami"]}), keys);
    let (client, gate) = (yard.connect(Era::Legacy, &[]), yard.path("gate"));
    let (old, open) = (client.pid("a-whoami"), client.start_call("a-block", json!({"until": gate})));
    mock.wait_call("block");
    yard.write("app/main.py", "changed");
    let other = yard.connect(Era::Legacy, &[]);
    other.tools();
    assert_eq!(other.pid("a-whoami"), old);

    yard.write(gate, "");
    client.reply(&open);
    other.tools();
    assert_ne!(other.pid("a-whoami"), old);
}
