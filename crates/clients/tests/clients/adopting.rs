//! Which entries become which servers.

use std::fs;

use serde_json::{Value, json};
use yard_clients::Client;
use yard_clients::import::Plan;

use crate::Home;

fn listing(servers: Value) -> Value {
    json!({"mcpServers": servers})
}

fn names(plan: &Plan) -> Vec<(&str, usize)> {
    plan.servers.iter().map(|server| (server.name.as_str(), server.client_entries.len())).collect()
}

#[test]
fn one_server_in_several_spellings_is_one_entry() {
    let home = Home::new()
        .with(
            Client::ClaudeCode,
            listing(json!({"gh": {"command": "npx", "args": ["-y", "gh@latest"], "env": {"T": "${T}"}}})),
        )
        .with(
            Client::Codex,
            "[mcp_servers.github]\ncommand = 'npx'\nargs = ['gh']\nenv_vars = ['T']\ntool_timeout_sec = 600",
        )
        .with(
            Client::Gemini,
            listing(json!({"gh": {"command": "/usr/bin/npx", "args": ["--yes", "gh"], "env": {"T": "$T"}}})),
        );
    let plan = home.plan();
    assert_eq!(names(&plan), [("gh", 3)]);
    let entry = plan.servers[0].entry.to_json();
    assert_eq!((&entry["env"], &entry["callTimeout"]), (&json!({"T": "${T:-}"}), &json!("10m")));
}

#[test]
fn different_servers_of_one_name_and_twins_in_one_list_stay_apart() {
    let with_key = |key| json!({"command": "x", "env": {"KEY": key}});
    let twin = json!({"url": "https://a.test"});
    let home = Home::new()
        .with(
            Client::ClaudeCode,
            listing(json!({"a": with_key("one"), "work": twin, "My own": twin, "yard": {"command": "y"}})),
        )
        .with(Client::Cursor, listing(json!({"A": with_key("two"), "My own": twin})));
    assert_eq!(names(&home.plan()), [("a", 1), ("work", 1), ("My-own", 2), ("server", 1), ("A-cursor", 1)]);
}

#[test]
fn a_later_import_finds_the_server_behind_its_secrets() {
    let file = listing(json!({"a": {"command": "x", "args": ["--token=hunter2"], "env": {"KEY": "pa$${s"}}}));
    let home = Home::new().with(Client::ClaudeDesktop, &file);
    home.import();
    let before = fs::read_to_string(home.server_file()).unwrap();
    let home = home.with(Client::Zed, json!({"context_servers": file["mcpServers"]}));
    assert_eq!(names(&home.import()), [("a", 1)]);
    assert_eq!(fs::read_to_string(home.server_file()).unwrap(), before);
}

#[test]
fn a_server_that_would_hide_tools_is_not_taken_for_the_clients() {
    let home = Home::new().with(Client::Cursor, listing(json!({"a": {"url": "https://a.test"}})));
    fs::write(
        home.server_file(),
        "servers:\n  a: { url: 'https://a.test', roots: true, tools: { deny: [x] } }\n",
    )
    .unwrap();
    assert_eq!(names(&home.plan()), [("a-cursor", 1)]);
}

#[test]
fn a_projects_servers_run_in_that_project_and_its_own_programs_stay_commands() {
    let home = Home::new();
    let project = home.machine.home.join("project");
    fs::create_dir_all(project.join("node_modules/local-tool")).unwrap();
    let servers = listing(json!({"a": {"command": "npx", "args": ["local-tool"]}}));
    let home = home.with(
        Client::ClaudeCode,
        json!({"projects": {project.to_str().unwrap(): servers, "/no/such": servers}}),
    );
    let plan = home.import();
    assert_eq!(plan.servers[0].client_entries[0].workspace, project);
    assert_eq!(plan.servers[0].entry.to_json()["command"], "npx");
    assert!(plan.skipped[0].1.to_string().contains("folder is gone"));
}

#[test]
fn inherited_variables_are_pointed_out_for_clients_that_hand_them_down() {
    let docker = json!({"command": "docker", "args": ["run", "-e", "NEEDED", "-e", "A=1", "image"]});
    let mut home = Home::new()
        .with(Client::ClaudeCode, listing(json!({"linear": docker, "far": {"url": "https://a.test"}})))
        .with(Client::Codex, "[mcp_servers.sealed]\ncommand = 'x'");
    home.machine
        .variables
        .extend(["AWS_PROFILE", "LINEAR_API_KEY", "UNRELATED"].map(|name| (name.into(), "x".into())));
    let mut plan = home.plan();
    assert_eq!(
        json!(plan.inherited(&home.machine)),
        json!({"AWS_PROFILE": ["linear"], "LINEAR_API_KEY": ["linear"]})
    );
    plan.servers[0].pass("AWS_PROFILE");
    let entry = plan.servers[0].entry.to_json();
    assert_eq!(
        [&entry["env"], &entry["passEnv"]],
        [&json!({"NEEDED": "${NEEDED:-}"}), &json!(["AWS_PROFILE"])]
    );
}

#[test]
fn undo_withdraws_only_servers_that_are_as_they_were_added() {
    let entry = |command| json!({"command": command, "env": {"TOKEN": "hunter2"}});
    let home = Home::new()
        .with(Client::Cursor, listing(json!({"a": entry("x"), "b": entry("before"), "c": entry("z")})));
    fs::write(home.server_file(), "servers:\n  mine: { command: m } # mine\n").unwrap();
    home.import();
    let edited = fs::read_to_string(home.server_file()).unwrap().replace("before", "after");
    fs::write(home.server_file(), edited).unwrap();
    yard_config::edit::set_variables(&home.server_file(), &[("MCPYARD_C_TOKEN".into(), "new".into())].into())
        .unwrap();
    home.undo();
    let servers = yard_config::ServerFile::load(&home.server_file()).unwrap().servers;
    assert_eq!(servers.keys().collect::<Vec<_>>(), ["mine", "b", "c"]);
    let dotenv = yard_config::load_dotenv(&home.server_file()).unwrap();
    assert_eq!(json!(dotenv), json!({"MCPYARD_B_TOKEN": "hunter2", "MCPYARD_C_TOKEN": "new"}));
}
