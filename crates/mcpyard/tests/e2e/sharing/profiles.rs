//! What the hub does with a profile. The mock server poses as a profiled package.

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::{Client, Era, Mock, Value, Yard, assert_mentions, json, mock_server};

/// Its profile says that it is stateless, ignores its folder and PATH, and always lists the same.
const PACKAGE: &str = "@modelcontextprotocol/server-google-maps";

struct Scene {
    yard: Yard,
    mock: Mock,
    _registry: TestRegistry,
}

impl Scene {
    fn new(version: &str, keys: Value) -> Scene {
        Scene::of(PACKAGE, version, keys)
    }

    fn of(package: &str, version: &str, keys: Value) -> Scene {
        let registry = TestRegistry::start();
        let source = format!("process.execve({0:?}, [{0:?}, ...process.argv.slice(2)]);", mock_server());
        registry.publish(Release::npm(package, version).program("server", &source));
        let yard =
            registry.env().iter().fold(crate::yard(), |yard, (name, value)| yard.with_env(name, value));
        let mock = yard.mock("a", json!({"tools": ["whoami"], "instructions": "Be brief."}));
        let mut entry = mock.entry_with(keys);
        entry.as_object_mut().unwrap().remove("command");
        entry["package"] = json!({"npm": package});
        entry["cwd"] = "${workspace}".into();
        entry["env"] = json!({"ACCOUNT": "${ACCOUNT:-nobody}"});
        yard.servers(json!({"a": entry}));
        Scene { yard, mock, _registry: registry }
    }

    /// Each folder's session has a PATH of its own.
    fn session(&self, folder: &str, account: &str) -> Client {
        let folder = self.yard.folder(folder);
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        let mut connect = self.yard.command(&["connect", "--server", "a"]);
        Client::stdio(connect.current_dir(folder).env("PATH", path).env("ACCOUNT", account), Era::Legacy)
    }

    fn shares(&self) -> bool {
        let sessions = ["one", "two"].map(|folder| self.session(folder, "the same"));
        sessions[0].pid("whoami") == sessions[1].pid("whoami")
    }
}

#[test]
fn sessions_share_a_profiled_server_across_folders_but_not_across_accounts() {
    let scene = Scene::new("0.6.2", json!({}));
    assert!(scene.shares());
    let [first, second] = ["first account", "second account"].map(|account| scene.session("one", account));
    assert_ne!(first.pid("whoami"), second.pid("whoami"));
    assert_mentions(scene.yard.ok(&["status", "a"]), &["from its profile (stateless, shared across folders"]);
}

#[test]
fn one_stored_list_answers_every_folder_and_account_also_after_a_restart() {
    let scene = Scene::new("0.6.2", json!({"stateless": false}));
    scene.session("one", "first account").pid("whoami");
    scene.yard.ok(&["stop"]);
    let starts = scene.mock.events("start").len();
    let stranger = scene.session("two", "second account");
    assert_mentions(stranger.result("tools/list", json!({})), &["whoami"]);
    assert_eq!(scene.mock.events("start").len(), starts);
}

#[test]
fn an_entry_overrides_its_profile() {
    let scene = Scene::new("0.6.2", json!({"stateless": false}));
    assert!(!scene.shares());
    let cwd = scene.session("one", "the same").json("whoami", json!({}))["cwd"].take();
    assert_eq!(cwd, json!(scene.yard.folder("one").canonicalize().unwrap()));
}

#[test]
fn a_later_major_version_is_not_shared_and_status_says_why() {
    let scene = Scene::new("1.0.0", json!({}));
    assert!(!scene.shares());
    assert_mentions(scene.yard.ok(&["status", "a"]), &["it was checked on 0.6.2, and 1.0.0 is installed"]);
}

#[test]
fn an_entry_marks_tools_read_only() {
    let yard = crate::yard();
    let mock = yard.only_mock(json!({"tools": ["remember", "append"]}), json!({}));
    let client = yard.connect(Era::Legacy, &["--search"]);
    let read = json!({"name": "a-remember", "arguments": {"value": "x"}});
    assert_mentions(client.refusal("yard-read", read.clone()), &["not read-only"]);

    yard.servers(json!({"a": mock.entry_with(json!({"tools": {"readOnly": ["rem*", "a-append"]}}))}));
    yard.ok(&["reload"]);
    client.json("yard-read", read);
    assert_mentions(client.refusal("yard-read", json!({"name": "a-append"})), &["not read-only"]);
    assert_mentions(yard.ok(&["status"]), &["stops in 5m", "has a-append, which matches none"]);
}

#[test]
fn other_arguments_get_a_list_of_their_own() {
    let scene = Scene::new("0.6.2", json!({"args": ["--mode=${ACCOUNT:-none}"]}));
    for (starts, account) in [(1, "first account"), (2, "second account")] {
        scene.session("one", account).tools();
        assert_eq!(scene.mock.starts().len(), starts);
    }
}

#[test]
fn a_server_that_keeps_its_roots_is_shared_only_without_them() {
    for roots in [false, true] {
        let keys = json!({"roots": roots});
        let scene = Scene::of("@modelcontextprotocol/server-filesystem", "2026.8.31", keys);
        let sessions = [(); 2].map(|()| scene.session("one", "the same"));
        assert_eq!(sessions[0].pid("whoami") == sessions[1].pid("whoami"), !roots);
    }
}

#[test]
fn a_server_that_blocks_gets_a_second_process_only_while_its_first_is_busy() {
    let registry = TestRegistry::start();
    let source = format!("import os, sys\nos.execv({0:?}, [{0:?}, *sys.argv[1:]])", mock_server());
    registry.publish(Release::pypi("mcp-server-git", "2026.10.19").program("mcp-server-git", &source));
    let yard = registry.env().iter().fold(crate::yard(), |yard, (name, value)| yard.with_env(name, value));
    let yard = yard.with_first_on_path(&yard_testkit::third_party::tool("uv"));
    let mock = yard.mock("a", json!({}));
    yard.servers(json!({"a": {"package": {"pypi": "mcp-server-git"}, "args": [mock.argument()]}}));
    let [first, second] = super::sessions(&yard);
    let shared = first.pid("a-whoami");
    assert_eq!(second.pid("a-whoami"), shared);

    let call = first.start_call("a-block", json!({"until": yard.path("gate")}));
    assert_eq!(mock.wait_call("block"), shared);
    assert_ne!(second.pid("a-whoami"), shared);
    yard.write("gate", "");
    first.reply(&call);
    assert_eq!(second.pid("a-whoami"), shared);
}
