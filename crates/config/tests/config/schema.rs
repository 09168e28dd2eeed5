//! The generated JSON Schema: the committed copy is current, and agrees with the parser and the writer.

use serde_json::{Value, json};
use yard_config::{ServerFile, json_schema};

use crate::EVERY_KEY;

#[test]
fn the_committed_schema_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/mcpyard.schema.json");
    let generated = format!("{:#}\n", json_schema());
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path, &generated).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|committed| committed == generated);
    assert!(is_current, "docs/mcpyard.schema.json is out of date. Run `UPDATE=1 scripts/test schema::`");
}

/// A valid file that has `value` at `path`.
fn file_with(path: &[&str], value: Value) -> String {
    let mut file = json!({ "servers": { "a": { "url": "https://example.com" } } });
    if path.contains(&"package") {
        file["servers"]["a"] = json!({});
    }
    if path.contains(&"oidc") {
        file["http"] = json!({ "publicUrl": "https://mcp.example.com" });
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
    compare(&[], &json_schema());
    compare(&["servers", "a"], &json_schema()["$defs"]["server"]);
}

#[test]
fn the_schema_has_the_parsers_defaults() {
    let schema = json_schema();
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

/// A key that the parser or the writer overlooks would be dropped when an entry is edited.
#[test]
fn every_key_of_an_entry_is_read_and_written_back() {
    fn check(described: &Value, written: &[&Value]) {
        for (key, inner) in described["properties"].as_object().into_iter().flatten() {
            let values: Vec<_> = written.iter().filter_map(|section| section.get(key)).collect();
            assert!(!values.is_empty(), "{key} is missing from every-key.yaml, or is not written back");
            check(inner, &values);
        }
    }
    let file = ServerFile::parse(EVERY_KEY).unwrap();
    let entries: Vec<_> = file.servers.values().map(|entry| entry.to_json()).collect();
    check(&json_schema()["$defs"]["server"], &Vec::from_iter(&entries));
}
