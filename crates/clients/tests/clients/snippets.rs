use serde_json::{Value, json};
use yard_clients::{Client, parse_snippet};

use crate::Home;

fn translated(line: &str, env: Value) -> Value {
    let words: Vec<_> = line.split(' ').collect();
    let snippet = json!({"command": words[0], "args": words[1..], "env": env});
    parse_snippet(&snippet.to_string()).unwrap()[0].entry.to_json()
}

#[test]
fn the_usual_spellings_become_packages() {
    let cases = [
        (
            "npx -y @a/b@1.2.3 -y x",
            json!({"package": {"npm": "@a/b", "version": "1.2.3"}, "args": ["-y", "x"]}),
        ),
        ("/opt/bin/npx --yes --quiet -- a@latest", json!({"package": {"npm": "a"}})),
        ("npx -y -p a b c", json!({"package": {"npm": "a", "bin": "b"}, "args": ["c"]})),
        ("npx --package=a@1.0.0 a", json!({"package": {"npm": "a", "version": "1.0.0"}})),
        ("npm exec --yes a -- --x", json!({"package": {"npm": "a"}, "args": ["--x"]})),
        ("uvx a --from b", json!({"package": {"pypi": "a"}, "args": ["--from", "b"]})),
        ("uvx a@latest", json!({"package": {"pypi": "a"}})),
        ("uvx -q a==1.10", json!({"package": {"pypi": "a", "version": "1.10"}})),
        ("uv tool run --from a[x]@2.0 b", json!({"package": {"pypi": "a[x]", "version": "2.0", "bin": "b"}})),
    ];
    for (line, mut expected) in cases {
        expected["roots"] = true.into();
        assert_eq!(translated(line, json!({})), expected, "{line}");
    }
}

#[test]
fn a_server_that_is_told_an_absolute_folder_gets_no_roots() {
    let lines =
        ["npx files .", "npx files /srv/docs", "npx files ~/docs", "npx files --root=/srv", "sh /bin/sh"];
    assert_eq!(
        lines.map(|line| translated(line, json!({}))["roots"] == true),
        [true, false, false, false, true]
    );
}

#[test]
fn anything_else_stays_a_command() {
    let lines = [
        "npx -y a@next",
        "npx -y a@^1",
        "npx github:a/b",
        "npx ./a",
        "npx --registry https://r.test a",
        "npx -p a -p b a",
        "npx -y",
        "npm exec a --x",
        "uvx --with b a",
        "uvx --python 3.12 a",
        "uvx --from git+https://a.test/b b",
        "uvx --from a python -m a",
        "npx mcp-remote https://a.test --ignore-tool x",
    ];
    for line in lines {
        assert!(translated(line, json!({}))["command"].is_string(), "{line}");
    }
    assert_eq!(translated("uvx a", json!({"UV_INDEX": "https://r.test"}))["command"], "uvx");
    assert_eq!(
        translated("npx mcp-remote https://a.test", json!({"NODE_EXTRA_CA_CERTS": "/ca"}))["command"],
        "npx"
    );
}

#[test]
fn mcp_remote_becomes_a_url() {
    let line = "npx -y mcp-remote@0.1.0 https://a.test/sse 9696 --transport sse-only --header Authorization:${AUTH} --debug";
    let expected =
        json!({"url": "https://a.test/sse", "transport": "sse", "headers": {"Authorization": "Bearer x"}});
    assert_eq!(translated(line, json!({"AUTH": "Bearer x"})), expected);
}

#[test]
fn a_snippet_is_read_however_it_was_cut_from_the_page() {
    let entry = r#"{"command": "x", "env": {"A": "${input:api-key}", "B": "${env:B}"},}"#;
    for text in [
        format!(r#"{{"mcpServers": {{"My App": {entry}}}}}"#),
        format!(
            "\u{feff}```json\r\n{{\"mcp\": {{\"inputs\": [], \"servers\": {{\"My App\": {entry}}}}}}}\r\n```\r\n"
        ),
        format!(r#""mcpServers": {{"My App": {entry}}}"#),
        format!(r#""My App": {entry}, // more"#),
    ] {
        let pasted = parse_snippet(&text).unwrap();
        assert_eq!(pasted[0].name.as_deref(), Some("My-App"));
        assert_eq!(
            pasted[0].entry.to_json(),
            json!({"command": "x", "env": {"A": "${API_KEY}", "B": "${B}"}, "roots": true})
        );
    }
    for text in ["", "[]", "{}", r#"{"mcpServers": {}}"#] {
        assert!(parse_snippet(text).unwrap_err().to_string().contains("found no server"));
    }
}

#[test]
fn each_clients_http_snippet_means_that_url_and_key() {
    for client in Client::ALL {
        let plan =
            Home::new().with(client, client.http_snippet("http://127.0.0.1:3000/mcp", Some("token"))).plan();
        let (server, entry) = (&plan.servers[0], plan.servers[0].entry.to_json());
        assert_eq!(entry["url"], "http://127.0.0.1:3000/mcp", "{client}");
        assert_eq!(entry["headers"]["Authorization"], "Bearer ${MCPYARD_MCPYARD_AUTHORIZATION}");
        assert_eq!(server.secrets["MCPYARD_MCPYARD_AUTHORIZATION"], "token");
    }
}

#[test]
fn a_program_whose_name_no_entry_could_hold_stays_a_command() {
    assert_eq!(translated("uvx --from a==1 b(%", json!({}))["command"], "uvx");
}

fn only(text: &str) -> Value {
    let [pasted] = <[_; 1]>::try_from(parse_snippet(text).unwrap()).unwrap();
    assert_eq!(pasted.name.as_deref(), Some("a"), "{text}");
    pasted.entry.to_json()
}

#[test]
fn commands_and_toml_mean_what_the_json_does() {
    let local =
        r#"{"a": {"command": "npx", "args": ["-y", "p", "--x", "b c"], "env": {"A": "${T}", "B": "$c"}}}"#;
    for text in [
        "claude mcp add a -e A=$T -e 'B=$c' -- npx -y p --x 'b c'".to_owned(),
        "```sh\r\n# Install\r\n$ claude mcp add --scope user --env A=\"${T}\" B=\\$c \\\r\n\u{a0} --transport stdio a -- npx -y p --x \"b c\" # it's done\r\n```".into(),
        "codex mcp add a --env=A=$T --env 'B=$c' -- npx -y p --x 'b c'".into(),
        "gemini mcp add -e A=$T -e 'B=$c' a npx -y p --x 'b c'".into(),
        format!("claude mcp add-json a '\n{}\n'", &local[6..local.len() - 1]),
        "\u{feff}# Codex\r\n[mcp_servers.a]\r\ncommand = 'npx'\r\nargs = ['-y', 'p', '--x', 'b c']\r\n[mcp_servers.a.env]\r\nA = '${T}'\r\nB = '$c'".into(),
    ] {
        assert_eq!(only(&text), only(local), "{text}");
    }
    let remote = json!({"url": "https://a.test/?a=1&b=2", "headers": {"Authorization": "Bearer ${T}"}});
    for text in [
        "claude mcp add --transport http a 'https://a.test/?a=1&b=2' --header \"Authorization: Bearer $T\"",
        "codex mcp add a --url 'https://a.test/?a=1&b=2' --bearer-token-env-var T",
    ] {
        assert_eq!(only(text), remote);
    }
    assert_eq!(parse_snippet("claude mcp add a x\nclaude mcp add b y").unwrap().len(), 2);
}

#[test]
fn a_faulty_command_is_explained_without_its_values() {
    for (text, expected) in [
        ("claude mcp add", "needs a name"),
        ("claude mcp add a -e hunter2 -- x", "NAME=VALUE"),
        ("claude mcp add a -- x 'hunter2", "never closed"),
        ("claude mcp add a -- x $(cat hunter2)", "only a shell"),
        ("claude mcp add a -- x && echo hunter2", "only a shell"),
        ("claude mcp add --odd=hunter2 a x", "--odd"),
        ("claude mcp add a x -e", "lacks its value"),
        ("[mcp_servers.a]\ncommand = hunter2", "line 2: not valid TOML"),
    ] {
        let error = parse_snippet(text).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{text}: {error}");
    }
}

#[test]
fn a_snippet_that_is_switched_off_stays_so() {
    for text in [
        r#"{"a": {"command": "npx", "args": ["mcp-remote", "https://a.test"], "disabled": true}}"#,
        "[mcp_servers.a]\ncommand = 'x'\nenabled = false",
    ] {
        assert_eq!(only(text)["enabled"], false);
    }
}
