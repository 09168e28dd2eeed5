//! The `yard-*` tools of administrators: a thin view of [`Admin`].

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::Instant;
use yard_api::{Error, Status};
use yard_journal::Outcome as Verdict;
use yard_wire::era::text_block;
use yard_wire::{Json, Object};

use super::built_in::BuiltIn;
use super::dispatch::Asked;
use super::tools::failed_result;
use crate::{Admin, Steps};
use Argument::{AnyName, Lines, Name, Version};

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Name,
    /// A name that may be left out.
    AnyName,
    Version,
    Lines,
}

/// The name, whether it only reads, the arguments and the description.
type Spec = (&'static str, bool, &'static [Argument], &'static str);

#[rustfmt::skip]
const SPECS: [Spec; 12] = [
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

pub(super) static ADMIN_TOOLS: LazyLock<[BuiltIn; 12]> = LazyLock::new(|| {
    SPECS.map(|spec| BuiltIn {
        name: spec.0,
        definition: definition(spec),
        run: Box::new(move |asked, mut request| {
            let arguments = request.params.remove("arguments").unwrap_or(Json::EMPTY_OBJECT);
            Box::pin(async move { Ok(call(spec, asked, arguments).await) })
        }),
    })
});

/// Without their `yard-`.
pub(crate) fn admin_tool_names() -> impl Iterator<Item = &'static str> {
    SPECS.iter().map(|spec| spec.0.trim_start_matches("yard-"))
}

impl Argument {
    fn property(self) -> (&'static str, Value) {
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

#[derive(Deserialize)]
struct Given {
    name: Option<String>,
    version: Option<String>,
    lines: Option<usize>,
}

/// A misspelt argument is refused, as leaving it out would widen the call.
fn read((tool, _, arguments, _): Spec, given: &Json) -> Result<Given, Error> {
    let known: Vec<_> = arguments.iter().map(|argument| argument.property().0).collect();
    let members = given.read::<Option<Map<String, Value>>>().map(Option::unwrap_or_default);
    let members = members.filter(|members| members.keys().all(|key| known.contains(&key.as_str())));
    let given = members.and_then(|members| serde_json::from_value::<Given>(members.into()).ok());
    given.filter(|given| given.name.is_some() || !arguments.contains(&Name)).ok_or_else(|| match &known[..] {
        [] => Error(format!("{tool} takes no arguments.")),
        _ => Error(format!("{tool} takes `{}`, as its inputSchema says.", known.join("` and `"))),
    })
}

async fn call(spec: Spec, Asked { session, line, .. }: Asked, arguments: Json) -> Object {
    let admin = session.hub.admin_within(session.client.clone(), session.scope.clone());
    let (count, began) = (AtomicU64::new(1), Instant::now());
    let steps: Steps = Arc::new(move |step| {
        line.progress(Object::new().with("progress", count.fetch_add(1, Relaxed)).with("message", step));
    });
    let outcome = async { run(spec.0, &admin, read(spec, &arguments)?, steps).await }.await;
    let verdict = if outcome.is_ok() { Verdict::Ok } else { Verdict::ToolError };
    let tool = spec.0.trim_start_matches("yard-").into();
    admin.hub.journal().record_call(&admin.client.label, &"yard".into(), &tool, verdict, began.elapsed());
    match outcome {
        Ok(answer) => Object::new()
            .with("content", Json::array([&text_block(answer.text()).into()]))
            .with("structuredContent", answer),
        Err(Error(cause)) => failed_result(&admin.hub.journal().mask(&cause)),
    }
}

async fn run(tool: &str, admin: &Admin, given: Given, steps: Steps) -> Result<Json, Error> {
    let (any, name) = (given.name.as_deref(), given.name.as_deref().unwrap_or_default());
    Ok(match tool {
        "yard-overview" => Json::of(&overview(admin.status(None).await?)),
        "yard-list_servers" => under("servers", &admin.status(None).await?.servers),
        "yard-get_server" => {
            let view = Json::of(&admin.view_of(&*admin.server(name)?).await?).object().unwrap_or_default();
            let exposed = admin.known_tools(any).into_iter().filter(|tool| tool.withheld.is_none());
            view.with("toolNames", Json::of(&exposed.map(|tool| tool.name).collect::<Vec<_>>())).into()
        }
        "yard-read_logs" => {
            under("lines", &admin.hub.journal().logs(&admin.log_query(any, given.lines.unwrap_or(100))?))
        }
        "yard-health_check" => under("servers", &admin.health(any).await?),
        "yard-restart_server" => Json::of(&admin.restart(name).await?),
        "yard-enable_server" => Json::of(&admin.enable(name).await?),
        "yard-disable_server" => Json::of(&admin.disable(name).await?),
        "yard-check_updates" => under("servers", &admin.outdated(any).await?),
        "yard-update_server" => Json::of(&admin.update(name, given.version.as_deref(), steps).await?),
        "yard-update_all" => match admin.update_all(steps).await? {
            all if all.failed.is_empty() => Json::of(&all),
            all => return Err(Error(Json::of(&all).text().into())),
        },
        "yard-reload_config" => Json::of(&admin.reload().await?),
        _ => unreachable!("each of SPECS has an arm"),
    })
}

fn under(key: &'static str, value: &impl Serialize) -> Json {
    Object::new().with(key, Json::of(value)).into()
}

fn overview(Status { hub, servers, sessions }: Status) -> Value {
    let mut by_state: BTreeMap<_, Vec<_>> = BTreeMap::new();
    servers
        .iter()
        .for_each(|server| by_state.entry(server.state.to_string()).or_default().push(&server.name));
    let errors = servers.iter().filter_map(|server| Some((&server.name, server.error.as_ref()?)));
    let updates = servers.iter().filter_map(|server| {
        Some((&server.name, &server.package.as_ref().filter(|package| package.is_outdated)?.latest))
    });
    json!({
        "version": hub.version,
        "startedAt": hub.started_at,
        "servers": by_state,
        "tools": servers.iter().map(|server| server.tools).sum::<usize>(),
        "processes": servers.iter().map(|server| server.processes.len()).sum::<usize>(),
        "sessions": sessions.len(),
        "errors": errors.collect::<BTreeMap<_, _>>(),
        "updates": updates.collect::<BTreeMap<_, _>>(),
        "isServerFileApplied": hub.config_error.is_none(),
    })
}
