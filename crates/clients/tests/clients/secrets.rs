use std::collections::BTreeMap;

use serde_json::{Value, json};
use yard_clients::extract_secrets;
use yard_config::Entry;

/// Returns the entry with its secrets extracted, and checks that it expands as it did before.
fn extracted(entry: Value, taken: &BTreeMap<String, String>) -> Value {
    let before = Entry::parse(&entry.to_string()).unwrap();
    let mut after = before.clone();
    let secrets = extract_secrets("my-app", &mut after, taken);
    let lookup = |name: &str| secrets.get(name).cloned().or((name != "UNSET").then(|| "set".into()));
    let expanded =
        |entry: &Entry| entry.templates().map(|it| it.expand(&lookup).unwrap()).collect::<Vec<_>>();
    assert_eq!(expanded(&after), expanded(&before));
    after.to_json()
}

#[test]
fn credentials_leave_the_entry_wherever_they_stand() {
    let token = "a1b2c3d4e5f6a7b8c9d0hunter2";
    let args = [
        vec!["--api-key", "hunter2"],
        vec!["--token=hunter2"],
        vec!["-e", "DB_PASSWORD=hunter2"],
        vec!["--header", "Authorization: Bearer hunter2"],
        vec!["postgres://me:hunter2@db/app"],
        vec!["postgres://me:hunter2@${HOST}/app"],
        vec!["Server=db;Password=hunter2;"],
        vec!["--config", r#"{"apiKey": "hunter2"}"#],
        vec!["ghp_hunter2hunter2"],
        vec![token],
    ];
    let entries = args.map(|args| json!({"command": "x", "args": args})).into_iter().chain([
        json!({"command": "x", "env": {"SLACK_BOT_TOKEN": "hunter2", "OTHER": token, "KEY": "${UNSET:-hunter2}"}}),
        json!({"url": "https://a.test/mcp?apiKey=hunter2"}),
        json!({"url": format!("https://a.test/s/{token}/mcp")}),
        json!({"url": "https://a.test", "headers": {"X-Api-Key": "hunter2"}, "oauth": {"clientSecret": "hunter2"}}),
    ]);
    for entry in entries {
        let after = extracted(entry, &BTreeMap::new()).to_string();
        assert!(!after.contains("hunter2") && after.contains("${MCPYARD_MY_APP_"), "{after}");
    }
}

#[test]
fn other_values_stay_readable() {
    let args =
        ["--port", "8080", "~/notes", "--key-file", "/etc/a.pem", "https://a.test/v1", "--auth", "--verbose"];
    let entry = json!({"command": "x", "args": args, "env": {"MODE": "ro", "TOKEN": "Bearer ${T}", "USE_AUTH": "true"}});
    assert_eq!(extracted(entry.clone(), &BTreeMap::new()), entry);
}

#[test]
fn each_secret_gets_a_name_that_nothing_else_has() {
    let taken = [("MCPYARD_MY_APP_AUTHORIZATION".into(), "another server's".into())].into();
    let after =
        extracted(json!({"url": "https://a.test", "headers": {"Authorization": "Bearer hunter2"}}), &taken);
    assert_eq!(after["headers"]["Authorization"], "Bearer ${MCPYARD_MY_APP_AUTHORIZATION_2}");
}

#[test]
fn logins_phrases_and_tokens_in_a_path_leave_the_arguments() {
    let phrase = ["hunter"; 12].join(" ");
    for args in [
        vec!["scott/hunter@db.test:1521/svc"],
        vec!["--conn=scott/hunter@10.0.0.1"],
        vec!["jdbc:oracle:thin:scott/hunter@//db/svc"],
        vec!["root:hunter@tcp(db.test:3306)/app"],
        vec!["mysql://root:hunter/2@db/app"],
        vec!["--pwd", "hunter"],
        vec!["--dbpass=hunter"],
        vec!["-u", "root", "-p", "hunter"],
        vec!["-e", "ANYTHING=hunter"],
        vec!["--header", "X-Tenant: hunter"],
        vec![&phrase],
        vec!["--url", "https://a.test/private_hunter_Xk29fQ7bLm0a"],
    ] {
        let after = extracted(json!({"command": "x", "args": args}), &BTreeMap::new()).to_string();
        assert!(!after.contains("hunter"), "{after}");
    }
}

#[test]
fn random_tokens_leave_a_urls_path() {
    let letters: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').chain(['-', '_']).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for length in (16..48).cycle().take(2000) {
        let token: String = (0..length).map(|_| letters[random.usize(..letters.len())]).collect();
        let after = extracted(json!({"url": format!("https://a.test/{token}/mcp")}), &BTreeMap::new());
        assert_eq!(after["url"], "${MCPYARD_MY_APP_URL}");
    }
}

#[test]
fn a_variable_or_header_stays_only_if_it_is_plainly_a_setting() {
    let settings = json!({
        "LOG_LEVEL": "debug", "AWS_REGION": "eu-west-1", "RETRIES": "3", "TIMEOUT_MS": "600000", "CACHE": "off",
        "NOTES": "/srv/My Notes", "OUT": "~/out", "BASE": "https://api.a.test/v1/streamableHttp", "EMPTY": "",
    });
    let args =
        ["@a/b@1.2.3", "github:a/b@v2", "a.test/b/c@latest", "git+https://a.test/b@main", "-p", "8080:80"];
    let entry = json!({"command": "x", "args": args, "env": settings});
    assert_eq!(extracted(entry.clone(), &BTreeMap::new()), entry);

    let others = json!({
        "DBPASS": "1234", "UNLOCK": "swordfish", "ACCOUNT": "123456789", "JIRA_PROJECT_KEY": "PLATFORM",
        "DB_HOST": "me:pw@db", "BLOB": "/a8+Qz/x=", "HOOK": "https://a.test/x?code=abc",
    });
    let after = extracted(json!({"command": "x", "env": others}), &BTreeMap::new());
    for (name, value) in after["env"].as_object().unwrap() {
        assert_eq!(*value, format!("${{MCPYARD_MY_APP_{name}}}"));
    }
    let headers = json!({"Accept": "application/json", "X-Tenant": "acme"});
    let after = extracted(json!({"url": "https://a.test", "headers": headers}), &BTreeMap::new());
    assert_eq!(
        after["headers"],
        json!({"Accept": "application/json", "X-Tenant": "${MCPYARD_MY_APP_X_TENANT}"})
    );
}

#[test]
fn only_what_looks_secret_is_reported_as_a_credential() {
    let mut entry = Entry::parse("{command: x, env: {TEAM: platform, DBPASS: hunter2}}").unwrap();
    let found = yard_clients::extract_credentials("a", &mut entry, &BTreeMap::new());
    assert_eq!(json!(found), json!({"MCPYARD_A_DBPASS": "hunter2"}));
}

#[test]
fn an_option_stays_when_its_value_moves() {
    let entry = json!({"command": "x", "args": ["--cdp-endpoint=wss://a.test/Xk29fQ7bLm0a"]});
    assert_eq!(
        extracted(entry, &BTreeMap::new())["args"][0],
        "--cdp-endpoint=${MCPYARD_MY_APP_CDP_ENDPOINT}"
    );
}
