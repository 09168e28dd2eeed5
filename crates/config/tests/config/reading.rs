use std::time::Duration;

use serde_json::json;
use yard_config::{Entry, Filter, Package, Period, Registry, ServerFile, looks_secret};

use crate::EVERY_KEY;

#[test]
fn every_setting_is_read() {
    let file = ServerFile::parse(EVERY_KEY).unwrap();
    assert_eq!(file.servers.keys().collect::<Vec<_>>(), ["time", "memory", "files", "search", "tracker"]);
    assert!(file.servers["tracker"].signs_in_per_user() && file.auth.accept_shared_files);
    let (oidc, role) = (file.auth.oidc.as_ref().unwrap(), &file.auth.roles["engineers"]);
    assert_eq!(
        (&*oidc.groups_claim, &*oidc.params["prompt"], oidc.scopes.len()),
        ("roles", "select_account", 2)
    );
    assert!(role.includes("ana", None, &[]) && role.includes("bob", Some("bob@example.com"), &[]));
    assert!(role.tools.denies("files-write_file") && !role.admin && file.auth.roles["platform"].edit);
    assert_eq!(role.calls_per_minute.unwrap().get(), 600);
    assert_eq!(file.auth_warnings(), [""; 0]);
    let files = json!({
        "title": "Café files", "command": "/opt/My Tools/files-server",
        "args": ["${workspace}", "1.10"], "cwd": "~/café",
        "env": { "DEBUG": "true", "MODE": "${FILES_MODE:-read}", "TOKEN": "${FILES_TOKEN}" },
        "passEnv": ["SSH_AUTH_SOCK", "AWS_*"], "projects": ["~/code/shop"],
        "watch": ["server.py", "src/**/*.{js,ts}"],
        "tools": { "allow": ["*_file"], "deny": ["delete_*"], "readOnly": ["read_*"] },
        "idleTimeout": "never", "startTimeout": "90s", "callTimeout": "2h",
        "lazy": false, "roots": true, "enabled": false,
    });
    assert_eq!(file.servers["files"].to_json(), files);
    assert_eq!(file.updates.check_every, Period::After(Duration::from_hours(12)));
    assert_eq!(file.updates.nightly, Some(jiff::civil::time(2, 0, 0, 0)));
    assert_eq!(file.updates.min_age, Duration::from_hours(7 * 24));
    assert_eq!(file.http.public_url.unwrap().as_str(), "https://mcp.example.com/");
    assert_eq!((file.limits.processes.unwrap().get(), file.limits.parallel_starts.unwrap().get()), (10, 2));
    for entry in file.servers.values() {
        assert_eq!(&Entry::parse(&entry.to_yaml()).unwrap(), entry);
    }
}

#[test]
fn a_file_as_editors_save_it_reads_like_a_clean_one() {
    let clean = ServerFile::parse(EVERY_KEY).unwrap();
    let saved = [
        format!("\u{feff}{EVERY_KEY}"),
        EVERY_KEY.replace('\n', "\r\n"),
        EVERY_KEY.replace('\n', "  \n\n"),
        format!("---\n{EVERY_KEY}...\n"),
        format!("{EVERY_KEY}---\n"),
        EVERY_KEY.replace("\"02:00\"", "2:00").replace("lazy: false", "lazy: No"),
    ];
    for text in saved {
        assert_eq!(ServerFile::parse(&text).unwrap(), clean, "{text}");
    }
}

#[test]
fn empty_sections_are_the_same_as_none() {
    for text in
        ["", "# nothing yet\n", "servers:\nupdates:\nhttp: {}\nlimits: ~\n", "servers: {}", "servers: []"]
    {
        assert_eq!(ServerFile::parse(text).unwrap(), ServerFile::default(), "{text}");
    }
    let sparse = Entry::parse("command: a\nargs:\nenv:\nheaders: {}\ntools:\n  allow:\n  deny: []\ncwd:\n");
    assert_eq!(sparse, Entry::parse("command: a"));
}

#[test]
fn unquoted_values_keep_their_text() {
    let entry =
        Entry::parse("command: a\nargs: [1.10, 007, 0x1F, 1e3, no, null, ~]\ncwd: ~").unwrap().to_json();
    assert_eq!(entry["args"], json!(["1.10", "007", "0x1F", "1e3", "no", "null", "~"]));
    assert_eq!(entry["cwd"], "~");
}

#[test]
fn anchors_and_merges_apply() {
    let text = "x-base: &base { command: a, lazy: false }\nservers:\n  one:\n    command: b\n    <<: *base\n  two: *base";
    let servers = ServerFile::parse(text).unwrap().servers;
    assert_eq!(servers["one"].to_json(), json!({ "command": "b", "lazy": false }));
    assert_eq!(servers["two"].to_json(), json!({ "command": "a", "lazy": false }));
}

#[test]
fn ten_thousand_servers_are_read() {
    let servers: String =
        (0..10_000).map(|n| format!("  s{n}: {{ command: a, tools: {{ deny: [x*] }} }}\n")).collect();
    assert_eq!(ServerFile::parse(&format!("servers:\n{servers}")).unwrap().servers.len(), 10_000);
}

#[test]
fn deny_wins_and_a_star_crosses_slashes() {
    let filter = Filter::new(&["git*".into()], &["*delete*".into()]).unwrap();
    assert!(filter.allows("git/log") && !filter.denies("git/log"));
    assert!(filter.denies("git/a/delete") && !filter.allows("other"));
    assert!(Filter::default().allows("anything") && !Filter::default().denies("anything"));
}

#[test]
fn a_package_is_never_a_path_url_range_or_flag() {
    let read = |registry, spec| Package::from_spec(registry, spec).map(|it| (it.name, it.version)).ok();
    let package = |name: &str, version: Option<&str>| Some((name.into(), version.map(String::from)));
    assert_eq!(read(Registry::Npm, "@a/b@1.2.3-rc.1"), package("@a/b", Some("1.2.3-rc.1")));
    assert_eq!(read(Registry::Npm, "@a/b@latest"), package("@a/b", None));
    assert_eq!(read(Registry::Pypi, "a[b,c]==1.10"), package("a[b,c]", Some("1.10")));
    let refused = [
        "",
        "-g",
        "./a",
        "a/b",
        "@a/../b",
        "a.tgz",
        "a.whl",
        "git+https://a/b",
        "a@^1.0.0",
        "a>=1",
        "a@../1",
    ];
    for spec in refused {
        assert_eq!((read(Registry::Npm, spec), read(Registry::Pypi, spec)), (None, None), "{spec}");
    }
    for spec in ["a@1", "a@1.2.x", "a@next", "a@1.2.3-a.tgz"] {
        assert_eq!(read(Registry::Npm, spec), None, "{spec}");
    }
}

#[test]
fn names_of_credentials_are_told_from_others() {
    for name in [
        "GITHUB_TOKEN",
        "Authorization",
        "X-Api-Key",
        "--apiKey",
        "PGPASSWORD",
        "GH_PAT",
        "MYSQL_PWD",
        "DBPASS",
        "--pwd",
        "SEED_PHRASE",
    ] {
        assert!(looks_secret(name), "{name}");
    }
    for name in [
        "PATH",
        "PWD",
        "MAX_TOKENS",
        "SSH_AUTH_SOCK",
        "TOKEN_FILE",
        "AUTHOR",
        "Accept",
        "JIRA_PROJECT_KEY",
        "CACHE_BYPASS",
    ] {
        assert!(!looks_secret(name), "{name}");
    }
}
