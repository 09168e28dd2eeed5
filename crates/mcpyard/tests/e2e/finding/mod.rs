//! `find`, and `add` by a name alone.

mod add;
pub mod stand_in;

use yard_test_registry::{Release, TestRegistry};
use yard_testkit::{Value, Yard, assert_mentions, json, mock_server};

use crate::yard;
use stand_in::StandIn;

/// A yard whose npm has `package`, which runs the mock server.
pub fn yard_with_package(package: &str) -> (Yard, TestRegistry) {
    let npm = TestRegistry::start();
    let yard = npm.env().iter().fold(yard(), |yard, (name, value)| yard.with_env(name, value));
    let (server, options) = (json!(mock_server()), json!(yard.mock("listed", json!({})).argument()));
    let program = format!(
        "require('child_process').spawn({server}, [{options}, ...process.argv.slice(2)], {{stdio: 'inherit'}})"
    );
    npm.publish(Release::npm(package, "1.0.0").program("server", &program));
    (yard, npm)
}

/// The `server.json` of an npm package, with `keys` added to the package.
pub fn npm_server(package: &str, mut keys: Value) -> Value {
    (keys["registryType"], keys["identifier"], keys["version"]) =
        (json!("npm"), json!(package), json!("1.0.0"));
    keys["transport"] = json!({"type": "stdio"});
    json!({"description": "Forecasts", "packages": [keys]})
}

fn names(yard: &Yard, words: &[&str]) -> Vec<String> {
    let found = yard.run(&[&["find", "--json"], words].concat()).success().json();
    found.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

#[test]
fn profiles_come_first_and_then_the_registrys_best() {
    let registry = StandIn::start();
    let yard = registry.used_by(yard());
    let described =
        |text: &str| json!({"description": text, "remotes": [{"type": "sse", "url": "https://example.com"}]});
    registry.publish("com.acme/postgresql", "active", described("Queries a database"));
    registry.publish("com.acme/postgres-old", "deleted", described("Backups"));
    registry.publish("com.acme/weather", "active", described("Forecasts"));
    registry.publish("com.odd/postgres", "active", json!({"packages": "none"}));
    registry.publish(
        "io.github.zoe/postgres-tools",
        "deprecated",
        described("Makes \u{1b}[2J backups\nof tables"),
    );

    assert_eq!(
        names(&yard, &["postgres", "backup"]),
        ["postgres", "postgres-pro", "io.github.zoe/postgres-tools", "com.acme/postgresql"]
    );
    let text = yard.ok(&["find", "postgres"]);
    assert_mentions(
        &text,
        &["npm @modelcontextprotocol/server-postgres", "by io.github.zoe, deprecated", "backups of tables"],
    );
    assert!(!text.contains('\u{1b}') && !yard.data().join("hub.sock").exists());
    assert_mentions(yard.ok(&["find", "zq"]), &["No server was found"]);
}

#[test]
fn the_profiles_are_found_whatever_is_wrong_with_the_registry() {
    let (registry, yard) = (StandIn::start(), yard());
    assert!(names(&yard, &[]).len() >= 50);
    assert!(names(&yard, &["drive", "a", "browser"])[..3].contains(&"playwright".into()));

    let closed =
        format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let elsewhere = format!("{}other", registry.url);
    for (url, token, warning) in [
        (&*closed, "", "cannot be reached"),
        (&registry.url, "wrong", "Put a valid token in MCP_REGISTRY_TOKEN"),
        (&elsewhere, stand_in::TOKEN, "does not answer as one"),
        ("registry", "", "is not an https address"),
    ] {
        yard.write("home/.config/mcpyard/.env", format!("MCP_REGISTRY_TOKEN={token}\n"));
        let mut find = yard.command(&["find", "slack"]);
        let output = yard_testkit::Running::start(find.env("MCP_REGISTRY_URL", url)).finish().success();
        assert_mentions(output.stdout, &["server-slack"]);
        assert_mentions(output.stderr, &[warning]);
    }
}
