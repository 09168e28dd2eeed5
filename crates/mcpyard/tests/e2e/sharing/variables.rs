//! Each session's own variables, working directory and PATH.

use yard_testkit::{Client, Era, assert_mentions, json};

use crate::yard;

#[test]
fn one_stored_list_serves_sessions_whose_calls_run_with_their_own_values() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({"env": {"TOKEN": "${A_TOKEN}"}, "stateless": true}));
    let tools = yard.connect_with(&[("A_TOKEN", "first-value")]).tools();
    yard.ok(&["stop"]);
    let starts = mock.starts();

    let values = ["second-value", "third-value", "second-value"];
    let clients = values.map(|value| yard.connect_with(&[("A_TOKEN", value)]));
    assert!(clients.iter().all(|client| client.tools() == tools));
    assert_eq!(mock.starts(), starts);
    let seen = clients.each_ref().map(|client| client.json("a-whoami", json!({})));
    assert_eq!(seen.each_ref().map(|seen| &seen["env"]["TOKEN"]), values);
    assert_eq!(seen[0]["pid"], seen[2]["pid"]);
}

#[test]
fn share_all_never_lends_one_sessions_values_to_another() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"share": "all", "env": {"TOKEN": "${A_TOKEN}"}}));
    for (client, value) in ["one", "two"].map(|value| (yard.connect_with(&[("A_TOKEN", value)]), value)) {
        assert_eq!(client.json("a-whoami", json!({}))["env"]["TOKEN"], value);
    }
}

#[test]
fn stored_resources_answer_only_a_launch_with_the_same_values() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let own_resource = r#"set -- "{\"resources\": [\"m://$ACCOUNT\"]}""#;
    let script = yard.script("server", &format!("{own_resource}\n{}", mock.exec_line()));
    yard.servers(json!({"a": {"command": script, "env": {"ACCOUNT": "${ACCOUNT}"}}}));
    let resources = |account| yard.connect_with(&[("ACCOUNT", account)]).result("resources/list", json!({}));
    assert_mentions(resources("work"), &["m://work"]);
    assert!(!resources("home").to_string().contains("m://work"));
    yard.ok(&["stop"]);
    let starts = mock.starts();
    assert_mentions(resources("work"), &["m://work"]);
    assert_eq!(mock.starts(), starts, "its own were stored");
    let listed = resources("club").to_string();
    assert!(listed.contains("m://club") && !listed.contains("m://work") && !listed.contains("m://home"));
}

#[test]
fn a_variable_comes_from_the_session_then_from_serve_then_from_the_env_file() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"args": ["${ONE}", "${TWO}", "${THREE}"]}));
    yard.write(yard.config().with_file_name(".env"), "ONE=file\nTWO=file\nTHREE=file\n");
    let mut serve = yard.command(&["serve", "--no-auth", "--port", "0"]);
    let hub = yard_testkit::Hub::start(serve.env("ONE", "serve").env("TWO", "serve"));
    let args = |client: Client| client.json("a-whoami", json!({}))["args"].as_array().unwrap()[1..].to_vec();
    assert_eq!(args(yard.connect_with(&[("ONE", "session")])), ["session", "serve", "file"]);
    assert_eq!(args(hub.client("/mcp", None, Era::Modern)), ["serve", "serve", "file"]);
}

#[test]
fn a_server_is_hidden_from_a_session_that_lacks_its_variable() {
    let yard = yard();
    yard.only_mock(json!({"tools": ["echo"]}), json!({"env": {"TOKEN": "${A_TOKEN}"}}));
    // This session starts the hub, which must not keep its value for others.
    let equipped = yard.connect_with(&[("A_TOKEN", "a-secret")]);
    assert_eq!(equipped.text("a-echo", json!({})), "{}");
    let lacking = yard.connect(Era::Legacy, &[]);
    assert!(lacking.tools().is_empty());
    lacking.refusal("a-echo", json!({}));
    assert_mentions(yard.ok(&["status"]), &["A_TOKEN"]);
}

#[test]
fn two_projects_get_their_own_workspace_and_a_key_has_none() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"args": ["${workspace}/src"], "cwd": "${workspace}"}));
    let hub = yard.serve(&["--no-auth"]);
    let projects = ["one", "project two"].map(|name| yard.folder(name));
    let open = |project| Client::stdio(yard.command(&["connect"]).current_dir(project), Era::Legacy);
    for (client, project) in projects.each_ref().map(open).iter().zip(&projects) {
        let seen = client.json("a-whoami", json!({}));
        assert_eq!([&seen["cwd"], &seen["args"][1]], [&json!(project), &json!(project.join("src"))]);
    }
    assert!(hub.client("/mcp", None, Era::Modern).tools().is_empty());
}

#[test]
fn a_command_is_found_on_the_sessions_path_before_the_hubs() {
    let yard = yard();
    for label in ["hub", "project"] {
        yard.script(&format!("{label}/server"), &yard.mock(label, json!({"label": label})).exec_line());
    }
    yard.servers(json!({"a": {"command": "server"}}));
    let path = |folder| format!("{}:/usr/bin:/bin", yard.path(folder).display());
    let _hub = yard_testkit::Hub::start(yard.command(&["serve", "--port", "0"]).env("PATH", path("hub")));
    for (folder, label) in [("project", "project"), ("empty", "hub")] {
        assert_eq!(yard.connect_with(&[("PATH", &path(folder))]).json("a-whoami", json!({}))["label"], label);
    }
}

#[test]
fn pass_env_gives_names_from_any_source_and_globs_from_the_session_alone() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"passEnv": ["NAMED", "UNSET", "AWS_*", "MCPY*"]}));
    yard.write(yard.config().with_file_name(".env"), "NAMED=file\nAWS_IN_FILE=file\n");
    let own = [
        ("AWS_REGION", "north"),
        ("MCPYARD_B_KEY", "b"),
        ("OTHER", "x"),
        ("SHELL", "/bin/sh"),
        ("USER", "me"),
    ];
    let mut env = yard.connect_with(&own).json("a-whoami", json!({}))["env"].take();
    env.as_object_mut().unwrap().retain(|name, _| name != "PATH" && name != "HOME");
    assert_eq!(env, json!({"AWS_REGION": "north", "NAMED": "file", "SHELL": "/bin/sh", "USER": "me"}));
}

#[test]
fn an_optional_workspace_is_the_work_folder_for_a_key_that_has_none() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"cwd": "${workspace:-}"}));
    let (project, hub) = (yard.folder("project"), yard.serve(&[]));
    let tokens = [yard.key("plain", &[]), yard.key("placed", &["--workspace", "project"])];
    let cwd = |token: String| {
        hub.client("/mcp", Some(&token), Era::Modern).json("a-whoami", json!({}))["cwd"].take()
    };
    assert_eq!(tokens.map(cwd), [json!(yard.data().join("work/a")), json!(project)]);
}
