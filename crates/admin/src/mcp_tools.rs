//! The `yard-*` tools of administrators: a thin view of [`Admin`].

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use yard_api::{Error, Status};
use yard_auth::{Policy, Principal};
use yard_gateway::{AdminTools, Endpoint, OnStep, Session, error_result};
use yard_wire::era::text_block;
use yard_wire::{Json, Object};

use crate::api::Admin;
use crate::hub::Hub;
use crate::tool_definitions::Argument::Name;
use crate::tool_definitions::{DEFINITIONS, SPECS, Spec};

impl Hub {
    /// The transport calls [`Session::end`] when the client has gone.
    pub fn open_session(
        self: &Arc<Self>,
        principal: Arc<Principal>,
        endpoint: Endpoint,
        policy: Policy,
    ) -> Arc<Session> {
        self.gateway().open_session(principal, endpoint, policy, self.clone())
    }
}

impl AdminTools for Hub {
    fn definitions(&self) -> &'static [(&'static str, Json)] {
        &*DEFINITIONS
    }

    fn call(
        self: Arc<Self>,
        tool: &'static str,
        arguments: Json,
        principal: Arc<Principal>,
        policy: Policy,
        on_step: OnStep,
    ) -> BoxFuture<'static, Object> {
        let spec = SPECS.into_iter().find(|spec| spec.0 == tool).expect("it is among the definitions");
        Box::pin(call(spec, self.admin_within(principal, policy), arguments, on_step))
    }
}

#[derive(Deserialize)]
struct Arguments {
    name: Option<String>,
    version: Option<String>,
    lines: Option<usize>,
}

/// A misspelt argument is refused, as leaving it out would widen the call.
fn read((tool, _, arguments, _): Spec, given: &Json) -> Result<Arguments, Error> {
    let known: Vec<_> = arguments.iter().map(|argument| argument.property().0).collect();
    let members = given.read::<Option<Map<String, Value>>>().map(Option::unwrap_or_default);
    let members = members.filter(|members| members.keys().all(|key| known.contains(&key.as_str())));
    let given = members.and_then(|members| serde_json::from_value::<Arguments>(members.into()).ok());
    given.filter(|given| given.name.is_some() || !arguments.contains(&Name)).ok_or_else(|| match &known[..] {
        [] => Error(format!("{tool} takes no arguments.")),
        _ => Error(format!("{tool} takes `{}`, as its inputSchema says.", known.join("` and `"))),
    })
}

async fn call(spec: Spec, admin: Admin, arguments: Json, on_step: OnStep) -> Object {
    let outcome = async { run(spec.0, &admin, read(spec, &arguments)?, on_step).await }.await;
    match outcome {
        Ok(answer) => Object::new()
            .with("content", Json::array([&text_block(answer.text()).into()]))
            .with("structuredContent", answer),
        Err(Error(cause)) => error_result(&admin.hub.journal().mask(&cause)),
    }
}

async fn run(tool: &str, admin: &Admin, given: Arguments, on_step: OnStep) -> Result<Json, Error> {
    let (any, name) = (given.name.as_deref(), given.name.as_deref().unwrap_or_default());
    Ok(match tool {
        "yard-overview" => Json::of(&overview(admin.status(None).await?)),
        "yard-list_servers" => under("servers", &admin.status(None).await?.servers),
        "yard-get_server" => {
            let view = Json::of(&admin.view_of(&*admin.server(name)?).await?).object().unwrap_or_default();
            let exposed = admin.known_tools(any).await.into_iter().filter(|tool| tool.withheld.is_none());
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
        "yard-update_server" => Json::of(&admin.update(name, given.version.as_deref(), on_step).await?),
        "yard-update_all" => match admin.update_all(on_step).await? {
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
        Some((
            &server.name,
            &server.package.as_ref().filter(|it| it.is_outdated && !it.is_latest_rejected)?.latest,
        ))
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
