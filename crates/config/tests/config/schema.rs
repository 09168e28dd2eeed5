//! The schema is written by hand, for its descriptions. These tests hold it to the parser.

use serde_json::{Value, json};
use yard_config::ServerFile;

fn schema() -> Value {
    serde_json::from_str(include_str!("../../../../docs/mcpyard.schema.json")).unwrap()
}

/// A valid file that has `value` at `path`.
fn file_with(path: &[&str], value: Value) -> String {
    let mut file = json!({ "servers": { "a": { "url": "https://example.com" } } });
    if path.contains(&"package") {
        file["servers"]["a"] = json!({});
    }
    *path.iter().fold(&mut file, |inner, key| &mut inner[key]) = value;
    file.to_string()
}

/// The words that the parser lists after `marker` when it refuses a file.
fn listed(file: &str, marker: &str) -> Value {
    let message = ServerFile::parse(file).unwrap_err().to_string();
    message.split_once(marker).expect(&message).1.split(", ").collect()
}

fn compare(path: &[&str], described: &Value) {
    if let Some(choices) = described.get("enum") {
        assert_eq!(&listed(&file_with(path, json!("?")), "one of: "), choices);
    }
    let Some(properties) = described["properties"].as_object() else { return };
    let known = listed(&file_with(&[path, &["0000"]].concat(), json!(1)), "Known here: ");
    assert_eq!(known, properties.keys().cloned().collect::<Value>(), "{path:?}");
    for (key, inner) in properties {
        compare(&[path, &[key]].concat(), inner);
    }
}

#[test]
fn the_schema_has_the_parsers_keys_and_choices() {
    compare(&[], &schema());
    compare(&["servers", "a"], &schema()["$defs"]["server"]);
}

#[test]
fn the_schema_has_the_parsers_defaults() {
    let schema = schema();
    let (hub, server) = (&schema["properties"], &schema["$defs"]["server"]);
    let defaults = [
        (vec!["updates", "checkEvery"], &hub["updates"]),
        (vec!["updates", "minAge"], &hub["updates"]),
        (vec!["limits", "processesPerKey"], &hub["limits"]),
        (vec!["servers", "a", "lazy"], server),
        (vec!["servers", "a", "roots"], server),
        (vec!["servers", "a", "enabled"], server),
    ];
    for (path, section) in defaults {
        let default = &section["properties"][path[path.len() - 1]]["default"];
        assert!(!default.is_null());
        let parse = |value| ServerFile::parse(&file_with(&path, value)).unwrap();
        assert_eq!(parse(default.clone()), parse(Value::Null), "{path:?}");
    }
}
