//! What the echo server lists and returns. The load generator checks replies against the same values.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

const MEBIBYTE: usize = 1 << 20;
const VERBS: [&str; 7] = ["create", "list", "delete", "update", "search", "export", "archive"];
const NOUNS: [&str; 11] =
    ["issue", "branch", "invoice", "page", "message", "event", "table", "file", "user", "alert", "order"];

/// Parsers are fast on different things, so large values come in three shapes.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Small,
    /// 1 MiB with nothing to escape, like an image.
    Plain,
    /// 1 MiB of source code: line ends, quotes, braces and some non-ASCII text.
    Code,
    /// 1 MiB of small JSON objects.
    Rows,
}

impl Shape {
    pub fn name(self) -> &'static str {
        ["small", "plain", "code", "rows"][self as usize]
    }

    /// As JSON text, with sorted keys, so that a hub which parses and prints it gives the same bytes.
    pub fn json(self) -> &'static str {
        static VALUES: [LazyLock<String>; 4] = [
            LazyLock::new(|| r#""the quick brown fox jumps over the lazy dog""#.into()),
            LazyLock::new(|| json!(mebibyte_of(|n| format!("QmFzZTY0{n:08x}"))).to_string()),
            LazyLock::new(|| {
                let line = |n| format!("\tif (rows[{n}].state === \"open\") {{ total += {n}; }} // café\n");
                json!(mebibyte_of(line)).to_string()
            }),
            LazyLock::new(|| {
                let row = |n| format!(r#"{{"id":{n},"name":"row {n}","open":true,"tags":["a","b"]}},"#);
                format!(r#"{{"rows":[{}]}}"#, mebibyte_of(row).trim_end_matches(','))
            }),
        ];
        &VALUES[self as usize]
    }
}

fn mebibyte_of(piece: impl Fn(usize) -> String) -> String {
    let mut text = String::new();
    for n in 0.. {
        if text.len() >= MEBIBYTE {
            break;
        }
        text += &piece(n);
    }
    text
}

/// Starts the description of each generated tool, prompt and resource.
pub const GENERATED: &str = "Generated:";

pub fn working_tools() -> impl Iterator<Item = Value> {
    ["echo", "produce", "consume", "count", "change"].into_iter().map(|name| {
        json!({
            "name": name,
            "description": "Does the benchmark's work.",
            "inputSchema": {"type": "object", "properties": {
                "shape": {"type": "string"}, "steps": {"type": "integer"}, "value": {}
            }},
            "annotations": {"readOnlyHint": true},
        })
    })
}

/// About 1 KB, most of it schema.
pub fn tool(n: usize) -> Value {
    let (verb, noun) = (VERBS[n % VERBS.len()], NOUNS[n % NOUNS.len()]);
    let property = |name: &str| {
        let description = format!("The {name} of the {noun}, as the service shows it in its own pages.");
        (name.to_owned(), json!({"type": "string", "description": description}))
    };
    let properties = ["owner", "title", "state", "label", "cursor", "region"].map(property);
    json!({
        "name": format!("{verb}_{noun}_{n}"),
        "description": format!(
            "{GENERATED} {verb} a {noun} in workspace {n}. Use it when the user names the {noun} and its owner. \
             It returns the {noun} as it stands afterwards, or an error that says which field was refused."
        ),
        "inputSchema": {
            "type": "object", "properties": serde_json::Map::from_iter(properties), "required": ["owner"]
        },
        "annotations": {"readOnlyHint": true},
    })
}

pub fn short_tool(n: usize) -> Value {
    let mut full = tool(n);
    json!({"name": full["name"].take(), "description": full["description"].take(), "inputSchema": {"type": "object"}})
}

pub fn prompt(n: usize) -> Value {
    json!({"name": format!("p{n}"), "description": GENERATED, "arguments": [{"name": "shape"}]})
}

pub fn resource(n: usize) -> Value {
    json!({"name": format!("r{n}"), "description": GENERATED, "uri": resource_uri(n)})
}

/// The first two resources hold the small and the plain value.
pub fn resource_uri(n: usize) -> String {
    format!("echo://resource/{n}")
}
