//! The names, descriptions and input schemas of the `yard-*` tools.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};
use yard_wire::Json;

use Argument::{AnyName, Lines, Name, Version};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Argument {
    Name,
    /// A name that may be left out.
    AnyName,
    Version,
    Lines,
}

/// The name, whether it only reads, the arguments and the description.
pub(crate) type Spec = (&'static str, bool, &'static [Argument], &'static str);

#[rustfmt::skip]
pub(crate) const SPECS: [Spec; 12] = [
    ("yard-overview", true, &[], "Sum up the mcpyard hub: servers by state, tools, processes, errors and known updates."),
    ("yard-list_servers", true, &[], "List the MCP servers behind the hub, with state, tool count, versions and last error."),
    ("yard-get_server", true, &[Name], "Show one server: its state, error, versions, processes and the names of its tools."),
    ("yard-read_logs", true, &[AnyName, Lines], "Read the last lines of servers' stderr, and what the hub did with them."),
    ("yard-health_check", true, &[AnyName], "Ping the running servers. Idle servers are healthy, and are not started."),
    ("yard-restart_server", false, &[Name], "Restart a server. Every client loses what it kept in memory."),
    ("yard-enable_server", false, &[Name], "Switch a disabled server on again."),
    ("yard-disable_server", false, &[Name], "Switch a server off for every client, until it is enabled again."),
    ("yard-check_updates", true, &[AnyName], "Ask npm and PyPI for the latest versions. It installs nothing."),
    ("yard-update_server", false, &[Name, Version], "Update a server without dropping a call. If that fails, the old version keeps serving."),
    ("yard-update_all", false, &[], "Update every outdated server that is not pinned."),
    ("yard-reload_config", false, &[], "Apply the server file now. Only servers that changed are touched."),
];

pub(crate) static DEFINITIONS: LazyLock<[(&str, Json); 12]> =
    LazyLock::new(|| SPECS.map(|spec| (spec.0, definition(spec))));

/// Without their `yard-`.
pub(crate) fn admin_tool_names() -> impl Iterator<Item = &'static str> {
    SPECS.iter().map(|spec| spec.0.trim_start_matches("yard-"))
}

impl Argument {
    pub fn property(self) -> (&'static str, Value) {
        let (name, kind, description) = match self {
            Name => ("name", "string", "The server's name"),
            AnyName => ("name", "string", "Only this server"),
            Version => {
                ("version", "string", "An exact version, which may be an older one. Default: the latest")
            }
            Lines => ("lines", "integer", "How many lines. Default: 100"),
        };
        (name, json!({"type": kind, "description": description}))
    }
}

fn definition((name, is_read_only, arguments, description): Spec) -> Json {
    let properties: BTreeMap<_, _> = arguments.iter().map(|argument| argument.property()).collect();
    let mut schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
    if arguments.contains(&Name) {
        schema["required"] = json!(["name"]);
    }
    let annotations = json!({"readOnlyHint": is_read_only});
    Json::of(
        &json!({"name": name, "description": description, "inputSchema": schema, "annotations": annotations}),
    )
}
