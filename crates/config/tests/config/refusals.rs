use yard_config::ServerFile;

fn refusal(text: &str) -> String {
    let message = ServerFile::parse(text).expect_err(text).to_string();
    assert!(!message.contains("hunter2"), "{message}");
    message
}

#[test]
fn a_bad_entry_is_named_with_its_line_key_and_fix_but_no_value() {
    let cases = [
        ("comand: a", "line 3: servers.a.comand: unknown key. Did you mean `command`?"),
        (
            "command: a\n    idle_timeout: 1m",
            "line 4: servers.a.idle_timeout: unknown key. Did you mean `idleTimeout`?",
        ),
        ("command: a\n    idleTimeout: 10", "line 4: servers.a.idleTimeout: expected a number with a unit"),
        ("command: a\n    idleTimeout: 99999999999999999999d", "up to 100 years"),
        ("command: a\n    idleTimeout: 7000000d", "up to 100 years"),
        ("command: a\n    callTimeout: 0s", "must be above 0"),
        ("command: a\n    url: hunter2", "line 2: servers.a: has more than one of"),
        ("args: [hunter2]", "line 2: servers.a: needs one of"),
        ("command: [a, hunter2]", "Its arguments go in `args`"),
        ("command: a\n    args: --token hunter2", "servers.a.args: expected a list"),
        ("command: a\n    args: [${hunter2}]", "put a value with ${…} in quotes"),
        ("command: a\n    env: [TOKEN=hunter2]", "servers.a.env: expected `key: value` pairs"),
        ("command: a\n    env: { TOKEN:hunter2 }", "line 4: servers.a.env: bad variable name"),
        ("command: a\n    env: { TOKEN: a,hunter2 }", "line 4: servers.a.env: a value is missing"),
        ("command: a\n    env:\n      TOKEN: !hunter2", "Put the value in quotes"),
        ("command: a\n    env:\n      TOKEN: *hunter2", "in quotes"),
        ("command: a\n    env:\n      TOKEN: ${env:hunter2}", "servers.a.env.TOKEN: bad variable"),
        ("command: a\n    env:\n      TOKEN: \"hunter2", "not valid YAML"),
        ("command: a\n    command: hunter2", "line 4: servers.a.command: appears twice"),
        ("command: a\n    share: hunter2", "expected one of: auto, all, session"),
        ("command: a\n    headers: { A: hunter2 }", "applies only to a `url` server"),
        ("command: a\n    tools: { allow: [] }", "could mean every tool or none"),
        ("command: a\n    tools: { deny: [\"[hunter2\"] }", "bad glob"),
        ("command: a\n\tlazy: true", "not tabs"),
        ("url: ftp://hunter2", "starts with https://"),
        ("package: { npm: @a/b }", "in quotes"),
        ("package: { npm: a@1.0.0 }", "with an exact version under `version`"),
        ("package: { npm: a, bin: ../a }", "without a path"),
        ("package: { npm: a }\n    version: 1.0.0", "Move it under `package`"),
    ];
    for (entry, expected) in cases {
        let message = refusal(&format!("servers:\n  a:\n    {entry}\n"));
        assert!(message.contains(expected), "{entry}\n{message}");
    }
}

#[test]
fn a_pasted_client_configuration_points_to_import() {
    let block = r#""mcpServers": { "a": { "command": "npx", "env": { "TOKEN": "hunter2" } } }"#;
    for text in
        [format!("{{ {block} }}"), format!("servers:\n  {block}"), format!("servers:\n{{\n{block}\n}}")]
    {
        assert!(refusal(&text).contains("mcpyard import"), "{text}");
    }
}

#[test]
fn reserved_and_confusable_names_are_refused() {
    assert!(refusal("servers: { yard: { command: a } }").contains("the hub's own"));
    assert!(refusal("servers: { ../a: { command: a } }").contains("Rename it"));
    assert!(refusal("servers: { a: { command: a }, A: { command: a } }").contains("only in case"));
}

#[test]
fn input_past_a_limit_is_refused() {
    assert!(refusal(&format!("x-a: {}{}", "[".repeat(100), "]".repeat(100))).contains("too deeply"));
    let doubling: String =
        (1..60).map(|n| format!("x-{n}: &a{n} {{ <<: [*a{0}, *a{0}] }}\n", n - 1)).collect();
    assert!(refusal(&format!("x-0: &a0 {{}}\n{doubling}")).contains("too often"));
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(9 << 20).unwrap();
    assert!(ServerFile::load(file.path()).unwrap_err().to_string().contains("8 MiB"));
}

#[test]
fn only_a_missing_file_counts_as_missing() {
    let folder = tempfile::tempdir().unwrap();
    assert!(ServerFile::load(&folder.path().join("absent")).unwrap_err().is_missing_file());
    assert!(!ServerFile::load(folder.path()).unwrap_err().is_missing_file());
}

#[test]
fn a_no_break_space_is_named_with_its_line() {
    for text in [
        "servers:\n  a:\n\u{a0}\u{a0}\u{a0}\u{a0}command: hunter2\n",
        "servers:\r\n  a:\r\n    command:\u{a0}hunter2\r\n",
        "servers:\n  a:\n    \u{a0}command: hunter2\n",
    ] {
        assert!(refusal(text).starts_with("line 3: has a no-break space"), "{}", refusal(text));
    }
    assert!(refusal("servers:\n  a:\n    title: a\u{a0}b\n    comand: x").contains("Did you mean"));
}

#[test]
fn a_bad_auth_block_or_use_of_a_users_credentials_is_refused() {
    for (good, bad, cause) in [
        ("https://mcp.example.com", "http://mcp.example.com", "needs `http.publicUrl`"),
        (
            "https://id.example.com\n    clientId",
            "http://hunter2.example\n    clientId",
            "must start with https://",
        ),
        ("    clientId: mcpyard\n", "", "needs `clientId`"),
        ("prompt: select_account", "state: hunter2", "is set by the hub"),
        ("groups: [platform], ", "", "names nobody"),
        ("*@Example.com", "*.example.com", "expected one address"),
        ("servers: [files, tracker]", "servers:", "is empty"),
        ("callsPerMinute: 600", "callsPerMinute: 0", "auth.roles.engineers.callsPerMinute"),
        ("perUser: true }", "perUser: true }\n    headers: { Authorization: hunter2 }", "Keep one"),
        ("https://tracker.example.com/mcp", "https://${user.HOST}/mcp", "may not choose the host"),
    ] {
        let message = refusal(&crate::EVERY_KEY.replace(good, bad));
        assert!(message.contains(cause), "{message}");
    }
}
