//! Folders: `projects:`, worktrees, and looking from a new one.

use yard_testkit::{Era, Running, assert_mentions, json};

use super::connect_in;
use crate::yard;

#[test]
fn a_projects_server_is_only_for_clients_in_that_folder_or_its_worktrees() {
    let yard = yard();
    let ([shop, worktree], [blog, _]) = (yard.repository("home/shop"), yard.repository("home/shop-blog"));
    let mock =
        yard.only_mock(json!({"tools": ["whoami"]}), json!({"projects": ["~/shop"], "cwd": "${workspace}"}));
    let outsider = connect_in(&yard, &blog);
    assert!(outsider.tools().is_empty());
    assert_mentions(outsider.refusal("a-whoami", json!({})), &["another project"]);
    assert!(mock.starts().is_empty());
    assert_mentions(
        yard.ok(&["call", "a-whoami"]),
        &[&json!({"cwd": shop}).to_string()[1..].replace('}', "")],
    );
    for folder in [&shop, &yard.folder("home/shop/src"), &worktree] {
        assert_eq!(connect_in(&yard, folder).json("a-whoami", json!({}))["cwd"], json!(folder));
    }

    yard.ok(&["stop"]);
    let hub = yard.serve(&[]);
    let tools =
        |name, flags: &[&str]| hub.client("/mcp", Some(&yard.key(name, flags)), Era::Modern).tools().len();
    let [inside, outside] = [&worktree, &blog].map(|folder| ["--workspace", folder.to_str().unwrap()]);
    assert_eq!([tools("inside", &inside), tools("outside", &outside), tools("nowhere", &[])], [1, 0, 0]);
}

#[test]
fn an_edit_of_projects_takes_effect_at_once_and_restarts_nothing() {
    let yard = yard();
    let folders = ["one", "other"].map(|name| yard.folder(name));
    yard.only_mock(json!({}), json!({}));
    let [staying, leaving] = folders.each_ref().map(|folder| connect_in(&yard, folder));
    let [own, _] = [&staying, &leaving].map(|client| client.pid("a-whoami"));
    yard.only_mock(json!({}), json!({"projects": [folders[0]]}));
    yard.ok(&["reload"]);
    leaving.refusal("a-whoami", json!({}));
    assert_eq!(staying.pid("a-whoami"), own);
}

#[test]
fn a_new_worktree_gets_the_stored_lists_but_none_that_names_another_folder() {
    let yard = yard();
    let ([main, worktree], mock) = (yard.repository("shop"), yard.mock("a", json!({"prompts": ["p"]})));
    let placed = yard.mock("placed", json!({}));
    let tells_folder =
        format!("set -- \"{{\\\"instructions\\\": \\\"in $PWD.\\\"}}\"\n{}", placed.exec_line());
    yard.servers(json!({
        "a": mock.entry_with(json!({"cwd": "${workspace}", "args": ["${workspace}/src"]})),
        "placed": {"command": yard.script("bin/placed", &tells_folder), "cwd": "${workspace}"},
    }));
    let tools = connect_in(&yard, &main).tools();
    yard.ok(&["stop"]);

    let client = connect_in(&yard, &worktree);
    assert_eq!(client.tools(), tools);
    assert_mentions(client.result("prompts/list", json!({})), &["a-p"]);
    assert_mentions(&client.greeting["instructions"], &[&format!("in {}.", worktree.display())]);
    assert_eq!(mock.starts().len(), 1);
    connect_in(&yard, &yard.folder("unrelated")).tools();
    assert_eq!(mock.starts().len(), 2);
}

#[test]
fn looking_starts_nothing() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["echo"]}), json!({"cwd": "${workspace}"}));
    let look =
        |command| Running::start(yard.command(&[command]).current_dir(yard.folder("new"))).finish().stdout;
    assert_mentions(look("status"), &["idle", "not listed yet"]);
    assert!(mock.starts().is_empty());

    yard.store_lists();
    assert_mentions(look("tools"), &["a-echo"]);
    assert!(!look("status").contains("not listed"));
    assert_mentions(look("doctor"), &["1 tool when it last ran"]);
    yard.ok(&["stop"]);
    assert_eq!(mock.starts().len(), 1);
}

#[test]
fn a_project_in_the_home_folder_is_not_all_those_below_it() {
    let yard = yard();
    yard.only_mock(json!({"tools": ["echo"]}), json!({"projects": ["~/"]}));
    let below = yard.folder("home/shop");
    assert_eq!([&yard.home(), &below].map(|folder| connect_in(&yard, folder).tools().len()), [1, 0]);
    let named = Running::start(yard.command(&["connect", "--server", "a"]).current_dir(below)).finish();
    assert_mentions(named.failure().stderr, &["another project", "`projects`"]);
}

#[test]
fn a_slow_start_in_one_project_is_not_covered_by_anothers_tools() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["of_the_first"]}), json!({"cwd": "${workspace}"}));
    connect_in(&yard, &yard.folder("first")).tools();
    mock.set("startGate", json!(yard.path("never")));
    assert!(connect_in(&yard, &yard.folder("second")).tools().is_empty());
}
