//! A server that its client has switched off is not imported.

use serde_json::{Value, json};
use yard_clients::Client;
use yard_clients::import::Plan;

use crate::{Home, launcher};

fn servers() -> Value {
    json!({"on": {"command": "x"}, "Off": {"command": "y"}})
}

#[track_caller]
fn assert_only_one_is_left(plan: &Plan, reason: &str) {
    assert_eq!(Vec::from_iter(plan.servers.iter().map(|it| &*it.name)), ["on"]);
    assert!(plan.skipped[0].1.to_string().contains(reason), "{:?}", plan.skipped);
}

fn plan_of(home: &Home, file: &str, only: &[String]) -> Plan {
    let file = home.machine.open_named(file.as_ref(), None).unwrap();
    Plan::new(&[file], only, &home.machine, &launcher(), &home.log()).unwrap()
}

#[test]
fn claude_code_keeps_a_list_for_each_project() {
    let home = Home::new();
    let project = home.machine.home.to_str().unwrap().to_owned();
    let local = json!({"projects": {&project: {"mcpServers": servers(), "disabledMcpServers": ["Off"]}}});
    let home = home.with(Client::ClaudeCode, local);
    assert_only_one_is_left(&home.plan(), "switched off");

    let lists = json!({&project: {"disabledMcpServers": ["Off"]}, "/gone": {"disabledMcpServers": ["on"]}});
    let home = home.with(Client::ClaudeCode, json!({"mcpServers": servers(), "projects": lists}));
    assert_only_one_is_left(&home.plan(), "--only Off");
    assert_eq!(plan_of(&home, ".claude.json", &["Off".into()]).servers[0].name, "Off");
}

#[test]
fn a_projects_shared_server_is_switched_off_in_other_files() {
    let rejected = json!({"disabledMcpjsonServers": ["Off"]});
    for (file, text) in [
        (".claude.json", json!({"projects": {"PROJECT": {"disabledMcpServers": ["Off"]}}})),
        (".claude.json", json!({"projects": {"PROJECT": rejected}})),
        (".claude/settings.json", rejected.clone()),
        ("p/.claude/settings.local.json", rejected),
    ] {
        let home = Home::new();
        home.write("p/.mcp.json", json!({"mcpServers": servers()}));
        home.write(file, text.to_string().replace("PROJECT", home.machine.home.join("p").to_str().unwrap()));
        assert_only_one_is_left(&plan_of(&home, "p/.mcp.json", &[]), "switched off");
    }
}

#[test]
fn gemini_ignores_case_and_its_users_switches_cover_projects() {
    for (file, text) in [
        (".gemini/mcp-server-enablement.json", json!({"off": {"enabled": false}, "on": {"enabled": true}})),
        (".gemini/settings.json", json!({"mcpServers": servers(), "mcp": {"excluded": ["OFF"]}})),
        (".gemini/settings.json", json!({"mcpServers": servers(), "mcp": {"allowed": ["ON"]}})),
    ] {
        let home = Home::new().with(Client::Gemini, json!({"mcpServers": servers()}));
        home.write("p/.gemini/settings.json", json!({"mcpServers": servers()}));
        home.write(file, format!("\u{feff}{text}\r\n"));
        assert_only_one_is_left(&home.plan(), "switched off");
        assert_only_one_is_left(&plan_of(&home, "p/.gemini/settings.json", &[]), "switched off");
    }
}

#[test]
fn copilot_keeps_a_list_in_its_settings_and_a_broken_list_is_not_taken_for_an_empty_one() {
    let home = Home::new().with(Client::Copilot, json!({"mcpServers": servers()}));
    home.write(".copilot/settings.json", json!({"disabledMcpServers": ["Off"]}));
    assert_only_one_is_left(&home.plan(), "switched off");
    home.write(".copilot/settings.json", r#"{"disabledMcpServers": ["#);
    let plan = home.plan();
    assert!(plan.servers.is_empty() && plan.skipped[0].1.to_string().contains("settings.json, line 1"));
}
