//! The server file's JSON Schema, generated from [`crate::keys`].

use serde_json::{Map, Value, json};

use crate::keys::{self, Key, Kind};

/// The content of `docs/mcpyard.schema.json`.
pub fn json_schema() -> Value {
    let header =
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "mcpyard server file"});
    let mut schema = merge(header, section(keys::file::ALL));
    schema["$defs"] = json!({
        "server": schema_of(&keys::ENTRY),
        "text": {"type": ["string", "number", "boolean"]},
        "duration": {
            "anyOf": [{"type": "string", "pattern": "^[0-9].*[A-Za-z]$"}, {"const": 0}],
            "examples": ["30s", "10m", "2h", "3d"],
        },
        "period": {"anyOf": [schema_of(&Kind::Duration), {"enum": ["never", "off"]}]},
    });
    schema
}

/// Lists and maps also accept null, which is what YAML makes of a key with nothing under it.
fn schema_of(kind: &Kind) -> Value {
    match kind {
        Kind::Scalar => json!({"$ref": "#/$defs/text"}),
        Kind::String => json!({"type": "string"}),
        Kind::Boolean => json!({"type": "boolean"}),
        Kind::PositiveInteger => json!({"type": "integer", "minimum": 1}),
        Kind::Port => json!({"type": "integer", "minimum": 1, "maximum": u16::MAX}),
        Kind::Size => {
            json!({"type": "string", "pattern": "^[0-9].*[A-Za-z]$", "examples": ["4GB", "512MiB"]})
        }
        Kind::Version => json!({"type": ["string", "number"]}),
        Kind::StringOrFalse => json!({"anyOf": [{"type": "string"}, {"const": false}]}),
        Kind::Duration => json!({"$ref": "#/$defs/duration"}),
        Kind::Period => json!({"$ref": "#/$defs/period"}),
        Kind::Enum(names) => json!({"enum": names()}),
        Kind::WordOr(words, other) => json!({"anyOf": [{"enum": words}, schema_of(other)]}),
        Kind::List(item) => json!({"type": ["array", "null"], "items": schema_of(item)}),
        Kind::NonEmptyList(item) => merge(schema_of(&Kind::List(item)), json!({"minItems": 1})),
        Kind::ScalarMap => {
            json!({"type": ["object", "null"], "additionalProperties": schema_of(&Kind::Scalar)})
        }
        Kind::Section(keys) => section(keys),
        Kind::SectionWithOneOf(keys, exclusive) => {
            let alternatives: Value = exclusive.iter().map(|key| json!({"required": [key.name]})).collect();
            merge(section(keys), json!({"oneOf": alternatives}))
        }
        Kind::Named(keys) => json!({"type": ["object", "null"], "additionalProperties": section(keys)}),
        Kind::Secrets => json!({
            "type": ["object", "null"],
            "propertyNames": {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
            "additionalProperties": merge(section(keys::secret::ALL), json!({"required": [keys::secret::COMMAND.name]})),
        }),
        Kind::Servers => json!({
            "type": ["object", "null"],
            "propertyNames": {"pattern": "^[A-Za-z0-9_-]{1,64}$", "not": {"const": "yard"}},
            "additionalProperties": {"$ref": "#/$defs/server"},
        }),
    }
}

fn section(keys: &[Key]) -> Value {
    let property = |key: &Key| {
        let mut property = merge(json!({"description": key.description}), schema_of(&key.kind));
        if let Some(default) = key.default {
            property["default"] = default();
        }
        (key.name.to_owned(), property)
    };
    json!({
        "type": ["object", "null"],
        "properties": keys.iter().map(property).collect::<Map<_, _>>(),
        "patternProperties": {"^x-": true},
        "additionalProperties": false,
    })
}

fn merge(mut object: Value, more: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut object, more) {
        members.extend(more);
    }
    object
}
