//! `import` and `add` give a server the project, folder and proxies that its client would.

use std::path::Path;

use yard_testkit::{Client, Era, Value, Yard, assert_mentions, json};

use super::{CLAUDE, command_of, entry, give, read, run_with_input};
use crate::yard;

fn tools_in(yard: &Yard, folder: &Path) -> Vec<String> {
    Client::stdio(yard.command(&["connect"]).current_dir(folder), Era::Legacy).tools()
}

fn edit_json(path: &Path, edit: impl FnOnce(&mut Value)) {
    let mut content = serde_json::from_str(&read(path)).unwrap();
    edit(&mut content);
    std::fs::write(path, format!("{content:#}\n")).unwrap();
}

#[test]
fn a_projects_server_stays_that_projects_and_a_later_import_widens_it() {
    let yard = yard();
    let [one, two, three] = ["home/one", "home/two", "three"].map(|name| yard.folder(name));
    let [db, common] = ["db", "common"].map(|name| yard.mock(name, json!({"tools": ["echo"]})).entry());
    let claude = json!({
        "mcpServers": {"common": common},
        "projects": {one.to_str().unwrap(): {"mcpServers": {"db": db, "common": common}}},
    });
    yard.write(CLAUDE, claude.to_string());
    assert_mentions(yard.ok(&["import", "--yes"]), &["only for sessions in ~/one"]);
    assert_eq!([&one, &two].map(|folder| tools_in(&yard, folder).len()), [2, 1]);

    edit_json(&yard.path(CLAUDE), |it| {
        it["projects"][two.to_str().unwrap()] = json!({"mcpServers": {"db": db}})
    });
    yard.ok(&["import", "--yes"]);
    assert_eq!([&one, &two, &three].map(|folder| tools_in(&yard, folder).len()), [2, 2, 1]);
    assert_mentions(yard.ok(&["import", "--undo"]), &["removed db"]);
}

#[test]
fn an_import_in_a_linked_worktree_names_the_main_one() {
    let yard = yard();
    let ([main, linked], file) = (yard.repository("shop"), "shop-worktree/.mcp.json");
    give(&yard, file, json!({"db": yard.mock("db", json!({"tools": ["echo"]})).entry()}));
    yard.ok(&["import", "--yes", file]);
    std::fs::remove_dir_all(linked).unwrap();
    assert_eq!(tools_in(&yard, &main), ["db-echo"]);
}

#[test]
fn an_entry_that_an_import_left_open_to_all_gets_its_project_once() {
    let yard = yard();
    let (project, elsewhere) = (yard.folder("shop"), yard.folder("elsewhere"));
    let file = "shop/.cursor/mcp.json";
    give(&yard, file, json!({"db": yard.mock("db", json!({"tools": ["echo"]})).entry()}));
    yard.ok(&["import", "--yes", file]);
    let open_to_all = || {
        let kept =
            read(yard.config()).lines().filter(|it| !it.contains("projects:")).collect::<Vec<_>>().join("\n");
        yard.configure(kept);
    };
    open_to_all();
    edit_json(&yard.path(file), |it| drop(it["mcpServers"]["db"].as_object_mut().unwrap().remove("env")));
    edit_json(&yard.data().join("imports.json"), |it| {
        it["servers"]["db"].as_object_mut().unwrap().remove("has_set_projects").unwrap();
    });
    assert_eq!(tools_in(&yard, &elsewhere), ["db-echo"]);

    assert_mentions(yard.ok(&["import", "--yes"]), &["db, of an earlier import"]);
    assert!(tools_in(&yard, &elsewhere).is_empty());
    let rewritten = entry(&yard, file, "db");
    assert_eq!(rewritten["env"], json!({"MCPYARD_WORKSPACE_FOLDER": "${workspaceFolder}"}));
    let mut editor = command_of(&yard, &rewritten);
    assert_eq!(Client::stdio(editor.env("MCPYARD_WORKSPACE_FOLDER", project), Era::Legacy).tools(), ["echo"]);

    open_to_all();
    assert!(!yard.ok(&["import", "--yes"]).contains("earlier import"));
}

#[test]
fn an_added_server_runs_in_each_sessions_folder_and_both_commands_pass_proxies() {
    let yard = yard().with_env("HTTPS_PROXY", "http://127.0.0.1:9").with_env("no_proxy", "localhost");
    let mock = yard.mock("a", json!({}));
    let added = run_with_input(&yard, &["add", "a"], &mock.entry().to_string()).success();
    assert_mentions(added.stdout, &["each session's folder", "roots", "HTTPS_PROXY, no_proxy"]);
    give(&yard, CLAUDE, json!({"b": mock.entry_with(json!({"args": ["other"]}))}));
    yard.ok(&["import", "--yes"]);

    let project = yard.folder("project");
    let client = Client::stdio(yard.command(&["connect"]).current_dir(&project), Era::Legacy);
    for seen in ["a-whoami", "b-whoami"].map(|tool| client.json(tool, json!({}))) {
        assert_eq!([&seen["cwd"], &seen["env"]["no_proxy"]], [&json!(project), &json!("localhost")]);
    }
}
