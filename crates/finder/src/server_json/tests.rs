use serde_json::{Value, json};
use yard_config::Entry;

use super::*;

fn listing(mut server: Value) -> Listing {
    server["name"] = json!("com.example/weather-mcp");
    read(json!({ "server": server })).unwrap()
}

fn package(kind: &str, identifier: &str, mut keys: Value) -> Listing {
    (keys["registryType"], keys["identifier"]) = (json!(kind), json!(identifier));
    keys["transport"] = json!({"type": "stdio"});
    listing(json!({"packages": [keys]}))
}

fn entry(listing: &Listing, answers: &[(&str, &str)]) -> Entry {
    let answers = answers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    listing.recipe.as_ref().unwrap().entry(&answers).unwrap().0
}

#[test]
fn no_listed_text_expands_however_it_is_put_together() {
    let pieces = ["", "$", "$$", "~", "~/", "{X}", "${X}", "$${X}", "${X:-y}", "${", "X}", "}"];
    for (first, second) in pieces.iter().flat_map(|first| pieces.map(|second| (*first, second))) {
        let variables = json!({"a": {"default": first}, "b": {"value": second}, "c": {"choices": [second]}});
        let gaps = |value| json!({"type": "positional", "name": "V", "value": value, "variables": variables});
        let whole = json!({"type": "positional", "value": format!("{first}{second}")});
        let keys = json!({"packageArguments": [gaps("{a}{b}"), gaps("{a}{c}"), whole], "environmentVariables": [gaps("{a}{b}")]});
        let entry = entry(&package("npm", "weather", keys), &[("a", first), ("c", second)]);
        assert_eq!(entry.templates().count(), 4);
        for template in entry.templates() {
            assert_eq!(template.expand(&|_| Some("stolen".into())).unwrap(), format!("{first}{second}"));
        }
    }
}

#[test]
fn what_the_user_types_may_name_a_variable_or_the_home_folder() {
    let keys =
        json!({"environmentVariables": [{"name": "A"}, {"name": "B"}, {"name": "C"}, {"name": "UNSET"}]});
    let entry =
        entry(&package("pypi", "weather", keys), &[("A", "${MINE}"), ("B", "~/x"), ("C", "pa${ss}word")]);
    assert_eq!(entry.to_json()["env"], json!({"A": "${MINE}", "B": "~/x", "C": "pa$${ss}word"}));
}

#[test]
fn an_image_is_run_with_just_the_command_that_is_shown() {
    let mount =
        json!({"type": "named", "name": "-v", "value": "{folder}:/data", "variables": {"folder": {}}});
    let keys = json!({
        "runtimeHint": "sh",
        "runtimeArguments": [{"type": "named", "name": "--rm"}, mount],
        "packageArguments": [{"type": "named", "name": "--motto", "value": "a\n\u{1b}[2K b"}, {"type": "named", "name": "--port"}],
        "environmentVariables": [{"name": "API_KEY"}],
    });
    let listing = package("oci", "example.com/weather:1", keys);
    assert_eq!(
        listing.facts()[1].1,
        r#"docker run -i --rm -e API_KEY -v <folder>:/data example.com/weather:1 --motto "a\n\u{1b}[2K b" --port <port>"#
    );
    let args =
        ["run", "-i", "--rm", "-v", "/srv:/data", "example.com/weather:1", "--motto", "a\n\u{1b}[2K b"];
    assert_eq!(entry(&listing, &[("folder", "/srv")]).to_json(), json!({"command": "docker", "args": args}));
}

#[test]
fn what_is_no_plain_package_is_refused() {
    for (kind, identifier, keys) in [
        ("npm", "github:ann/weather", json!({})),
        ("npm", "weather", json!({"version": "npm:other@1.0.0"})),
        ("pypi", "--index-url=x", json!({})),
        ("oci", "--privileged", json!({})),
        ("nuget", "Weather", json!({})),
        ("npm", "weather", json!({"environmentVariables": [{"name": "A\nPackage", "value": "b"}]})),
        ("npm", "weather", json!({"packageArguments": [{"type": "positional", "value": " ".repeat(5000)}]})),
    ] {
        assert!(package(kind, identifier, keys).recipe.is_err(), "{identifier}");
    }
}

#[test]
fn an_entry_is_named_after_its_server_or_its_publisher() {
    assert_eq!(entry_name("io.github.ann", "Weather_MCP-server"), "weather");
    assert_eq!(entry_name("com.stripe", "mcp"), "stripe");
    assert_eq!(entry_name("com.example", "yard"), "example");
}
