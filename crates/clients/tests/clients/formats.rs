//! Each client's keys and variables, and what `connect` is handed in their place.

use serde_json::{Value, json};
use yard_clients::import::Plan;
use yard_clients::{Client, ClientFile};

use crate::{Home, launcher};

/// The hub's entry and the client's new one.
fn imported(client: Client, file: impl ToString) -> (Value, Value) {
    let home = Home::new().with(client, file);
    let plan = home.import();
    assert_eq!(plan.skipped, []);
    let file = ClientFile::open(client, &home.machine.main_file_of(client)).unwrap();
    (plan.servers[0].entry.to_json(), file.entries()[0].1.clone().into())
}

fn connect() -> Value {
    json!(["connect", "--server", "a"])
}

#[test]
fn claude_code_has_variables_in_braces() {
    let entry = json!({"command": "x", "args": ["${DIR:-/tmp}", "$HOME", "~/y"], "env": {"A": "${B}"}});
    let (server, entry) = imported(Client::ClaudeCode, json!({"mcpServers": {"a": entry}}));
    let args = ["${DIR:-/tmp}", "$HOME", "$~/y"];
    assert_eq!(
        server,
        json!({"command": "x", "args": args, "cwd": "${workspace}", "env": {"A": "${B}"}, "roots": true})
    );
    assert_eq!(entry, json!({"type": "stdio", "command": "/bin/mcpyard", "args": connect()}));

    let oauth = json!({"clientId": "id", "callbackPort": 8080, "scopes": "read write"});
    let entry = json!({"type": "sse", "url": "https://a.test/sse", "oauth": oauth});
    let (server, _) = imported(Client::ClaudeCode, json!({"mcpServers": {"a": entry}}));
    assert_eq!(server["transport"], "sse");
    assert_eq!(server["oauth"], json!({"clientId": "id", "scopes": ["read", "write"], "callbackPort": 8080}));
}

#[test]
fn claude_desktop_and_zed_have_no_variables() {
    let entry = json!({"command": "x", "args": ["${A}", 8080]});
    let old_zed = json!({"command": {"path": "x", "args": ["${A}", "8080"]}});
    for (client, file) in [
        (Client::ClaudeDesktop, json!({"mcpServers": {"a": entry}})),
        (Client::Zed, json!({"context_servers": {"a": entry}})),
        (Client::Zed, json!({"context_servers": {"a": old_zed}})),
    ] {
        let (server, entry) = imported(client, file);
        assert_eq!(server["args"], json!(["$${A}", "8080"]));
        assert_eq!(entry, json!({"command": "/bin/mcpyard", "args": connect()}));
    }
}

#[test]
fn codex_names_the_variables_that_it_passes() {
    let file = "[mcp_servers.a]\ncommand = 'x'\ncwd = 'sub'\nenv_vars = ['A']\ntool_timeout_sec = 900\nstartup_timeout_sec = 20";
    let (server, entry) = imported(Client::Codex, file);
    assert_eq!(
        server,
        json!({"command": "x", "cwd": "${workspace}/sub", "env": {"A": "${A:-}"}, "callTimeout": "15m", "roots": true})
    );
    assert_eq!(
        (&entry["env_vars"], &entry["tool_timeout_sec"], &entry["cwd"]),
        (&json!(["A"]), &json!(900), &Value::Null)
    );

    let file = "[mcp_servers.a]\nurl = 'https://a.test'\nbearer_token_env_var = 'T'\nenv_http_headers = { X-Org = 'ORG' }";
    let (server, entry) = imported(Client::Codex, file);
    assert_eq!(server["headers"], json!({"Authorization": "Bearer ${T}", "X-Org": "${ORG}"}));
    assert_eq!(entry, json!({"command": "/bin/mcpyard", "args": connect(), "env_vars": ["ORG", "T"]}));
}

#[test]
fn gemini_has_bare_variables_and_keeps_its_own_filters() {
    let entry = json!({"httpUrl": "https://a.test", "headers": {"X": "$T/${U}$"}, "trust": true, "excludeTools": ["rm"]});
    let (server, entry) = imported(Client::Gemini, json!({"mcpServers": {"a": entry}}));
    assert_eq!(server["headers"], json!({"X": "${T}/${U}$"}));
    let env = json!({"T": "$T", "U": "$U"});
    assert_eq!(
        entry,
        json!({"command": "/bin/mcpyard", "args": connect(), "env": env, "trust": true, "excludeTools": ["rm"]})
    );
}

#[test]
fn editors_hand_over_their_variables_and_open_folder() {
    let entry = json!({"command": "${userHome}${/}x", "args": ["${workspaceFolder}", "${env:A}", "${B}"]});
    for (client, section) in
        [(Client::Cursor, "mcpServers"), (Client::VsCode, "servers"), (Client::Windsurf, "mcpServers")]
    {
        let (server, entry) = imported(client, json!({section: {"a": entry}}));
        assert_eq!(server["command"], "${HOME}/x");
        assert_eq!(server["args"], json!(["${MCPYARD_WORKSPACE_FOLDER:-${workspace}}", "${A}", "$${B}"]));
        assert_eq!(entry["env"], json!({"A": "${env:A}", "MCPYARD_WORKSPACE_FOLDER": "${workspaceFolder}"}));
    }
}

#[test]
fn opencode_is_read_in_both_of_its_layouts() {
    let entry = json!({"type": "local", "command": ["x", "y"], "environment": {"A": "{env:B}"}});
    for file in [json!({"mcp": {"a": entry}}), json!({"mcp": {"servers": {"a": entry}}})] {
        let (server, entry) = imported(Client::OpenCode, file);
        assert_eq!((&server["args"], &server["env"]), (&json!(["y"]), &json!({"A": "${B}"})));
        let command = ["/bin/mcpyard", "connect", "--server", "a"];
        assert_eq!(entry, json!({"type": "local", "command": command, "environment": {"B": "{env:B}"}}));
    }
}

#[test]
fn what_cannot_be_carried_is_left_with_the_reason() {
    let url = "https://a.test";
    let cases = [
        (Client::VsCode, "servers", json!({"command": "x", "env": {"A": "${input:key}"}}), "`input:`"),
        (Client::VsCode, "servers", json!({"command": "x", "sandboxEnabled": true}), "`sandboxEnabled`"),
        (Client::VsCode, "servers", json!({"url": "unix:///tmp/a.sock"}), "https://"),
        (Client::Cursor, "mcpServers", json!({"command": "x", "envFile": ".env"}), "`envFile`"),
        (Client::Cursor, "mcpServers", json!({"command": "${workspaceFolderBasename}"}), "only the editor"),
        (Client::Windsurf, "mcpServers", json!({"serverUrl": url, "disabled": true}), "switched off"),
        (Client::ClaudeCode, "mcpServers", json!({"url": url, "headersHelper": "x"}), "`headersHelper`"),
        (Client::ClaudeCode, "mcpServers", json!({"type": "ws", "url": url}), "`type`"),
        (
            Client::Gemini,
            "mcpServers",
            json!({"url": url, "authProviderType": "google_credentials"}),
            "`authProviderType`",
        ),
        (Client::Gemini, "mcpServers", json!({"url": url, "oauth": {"tokenUrl": url}}), "`tokenUrl`"),
        (Client::Zed, "context_servers", json!({"settings": {}}), "no command"),
        (
            Client::OpenCode,
            "mcp",
            json!({"type": "remote", "url": url, "headers": {"A": "{file:a}"}}),
            "`file:`",
        ),
    ];
    for (client, section, entry, reason) in cases {
        let file = json!({section: {"a": entry}}).to_string();
        let home = Home::new().with(client, &file);
        let plan = home.import();
        assert!(
            plan.servers.is_empty() && plan.skipped[0].1.to_string().contains(reason),
            "{file} {:?}",
            plan.skipped
        );
        assert_eq!(home.text(client), file);
    }
}

#[test]
fn a_named_file_is_told_by_its_place_or_its_keys() {
    let home = Home::new();
    let cases = [
        ("p/.cursor/mcp.json", r#"{"mcpServers": {"a": {}}}"#, Client::Cursor),
        ("p/x.toml", "[mcp_servers.a]", Client::Codex),
        ("p/x.json", r#"{"mcpServers": {"a": {}}}"#, Client::ClaudeCode),
        ("p/x.json", r#"{"servers": {"a": {}}}"#, Client::VsCode),
        ("p/x.json", r#"{"mcp": {"servers": {"a": {"command": "x"}}}}"#, Client::VsCode),
        ("p/x.json", r#"{"mcp": {"a": {"command": ["x"]}}}"#, Client::OpenCode),
        ("p/x.json", r#"{"context_servers": {"a": {}}}"#, Client::Zed),
    ];
    std::fs::create_dir_all(home.machine.home.join("p/.cursor")).unwrap();
    for (path, text, client) in cases {
        std::fs::write(home.machine.home.join(path), text).unwrap();
        assert_eq!(home.machine.open_named(path.as_ref(), None).unwrap().entries()[0].0.client, client);
    }
}

#[test]
fn a_named_file_without_its_clients_key_says_where_its_servers_are() {
    let home = Home::new();
    for (path, text, expected) in [
        (
            "p/.cursor/mcp.json",
            r#"{"servers": {"a": {"command": "x"}}}"#,
            "under `servers`, not under `mcpServers`, where Cursor",
        ),
        (
            "p/.vscode/mcp.json",
            r#"{"mcpServers": {"a": {"url": "x"}}}"#,
            "under `mcpServers`, not under `servers`",
        ),
        ("p/x.toml", "[mcpServers.a]\ncommand = 'x'", "not under `mcp_servers`"),
        ("p/.mcp.json", r#"{"a": {"command": "x"}}"#, "under no key"),
        ("p/x.json", r#"{"amp.mcpServers": {"a": {"command": "x"}}}"#, "under `amp.mcpServers`"),
        ("p/.mcp.json", "", "has no servers under `mcpServers`"),
        ("p/x.json", "[]", "has no servers"),
    ] {
        home.write(path, text);
        let error = home.machine.open_named(path.as_ref(), None).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn copilot_and_both_generations_of_windsurf_are_found() {
    let mut home = Home::new();
    let main_file = |home: &Home| home.machine.main_file_of(Client::Windsurf);
    assert!(main_file(&home).ends_with(".config/devin/mcp_config.json"));
    home.write(".codeium/windsurf/other", "");
    assert!(main_file(&home).ends_with(".codeium/windsurf/mcp_config.json"));

    home.machine.variables.insert("COPILOT_HOME".into(), "elsewhere".into());
    let files =
        ["elsewhere/mcp-config.json", ".config/devin/mcp_config.json", ".codeium/windsurf/mcp_config.json"];
    files.iter().for_each(|file| home.write(file, json!({"mcpServers": {"a": {"command": "x"}}})));
    let found =
        Vec::from_iter(home.plan().servers[0].client_entries.iter().map(|user| user.place.file.clone()));
    assert_eq!(found, files.map(|file| home.machine.home.join(file)));
}

#[test]
fn copilot_is_handed_its_variables_and_keeps_its_filter() {
    let entry = json!({"type": "local", "command": "x", "env": {"A": "${B}"}, "tools": ["read"]});
    let (_, entry) = imported(Client::Copilot, json!({"mcpServers": {"a": entry}}));
    let env = json!({"B": "${B:-}"});
    assert_eq!(
        entry,
        json!({"type": "stdio", "command": "/bin/mcpyard", "args": connect(), "env": env, "tools": ["read"]})
    );
}

#[test]
fn each_clients_sign_in_settings_are_carried_over_and_leave_its_entry() {
    let remote = |mut keys: Value| {
        keys["url"] = "https://a.test".into();
        json!({"mcpServers": {"a": keys}}).to_string()
    };
    let relay = json!({"command": "npx", "args": ["mcp-remote", "https://a.test", "--resource", "api://a"]});
    for (client, file, oauth) in [
        (
            Client::Codex,
            "[mcp_servers.a]\nurl = 'https://a.test'\noauth_resource = 'api://a'\n".into(),
            json!({"resource": "api://a"}),
        ),
        (
            Client::ClaudeDesktop,
            json!({"mcpServers": {"a": relay}}).to_string(),
            json!({"resource": "api://a"}),
        ),
        (
            Client::Windsurf,
            remote(
                json!({"transport": "http", "oauthClientId": "id", "oauthClientSecret": "s", "oauthResource": ""}),
            ),
            json!({"clientId": "id", "clientSecret": "${MCPYARD_A_CLIENT_SECRET}", "resource": false}),
        ),
        (
            Client::Copilot,
            remote(
                json!({"oauthClientId": "id", "oauthPublicClient": false, "oauthGrantType": "client_credentials"}),
            ),
            json!({"clientId": "id", "grant": "client_credentials"}),
        ),
        (
            Client::Gemini,
            remote(json!({"oauth": {"issuer": "https://id.test", "audiences": ["a", "b"]}})),
            json!({"issuer": "https://id.test", "params": {"audience": "a b"}}),
        ),
    ] {
        let (server, entry) = imported(client, &file);
        assert_eq!(server["oauth"], oauth, "{client}");
        assert!(!["oauth", "transport"].iter().any(|key| entry.to_string().contains(key)), "{entry}");
        let home = Home::new().with(client, &file);
        home.import();
        home.undo();
        assert_eq!(home.text(client), file);
    }
}

#[test]
fn undo_keeps_the_keys_that_an_earlier_release_left_in_the_entry() {
    let home = Home::new().with(Client::Windsurf, r#"{"mcpServers": {"a": {"url": "https://a.test"}}}"#);
    home.import();
    let left = home.text(Client::Windsurf).replace(r#""command""#, r#""oauthClientId": "id", "command""#);
    let home = home.with(Client::Windsurf, left);
    home.undo();
    let file: Value = serde_json::from_str(&home.text(Client::Windsurf)).unwrap();
    assert_eq!(file["mcpServers"]["a"], json!({"url": "https://a.test", "oauthClientId": "id"}));
}

#[test]
fn opencode_has_a_custom_file_and_a_folder_in_the_project() {
    let file = json!({"mcp": {"a": {"type": "local", "command": ["x"]}}});
    let mut home = Home::new();
    home.machine.variables.insert("OPENCODE_CONFIG".into(), "custom.json".into());
    home.write("custom.json", &file);
    home.write("p/.opencode/opencode.jsonc", &file);
    assert!(home.plan().servers[0].client_entries[0].place.file.ends_with("custom.json"));
    let shared = home.machine.open_named("p/.opencode/opencode.jsonc".as_ref(), None).unwrap();
    let plan = Plan::new(&[shared], &[], &home.machine, &launcher(), &home.log()).unwrap();
    assert_eq!(plan.servers[0].entry.to_json()["projects"], json!(["~/p"]));
}
