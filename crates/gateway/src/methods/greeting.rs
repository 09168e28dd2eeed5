//! What the hub says of itself in `initialize` and `server/discover`.

use std::sync::Arc;

use yard_supervisor::{Availability, Requirement};
use yard_upstream::Request;
use yard_wire::{Era, Json, ListKind, Object, Outcome, Revision, ServerHello, era};

use super::search::search_instructions;
use crate::context::RequestContext;
use crate::session::View;

pub(crate) async fn handshake(context: RequestContext, request: Request) -> Outcome {
    let requirement =
        if context.session.is_searching() { Requirement::AnyList } else { Requirement::Instructions };
    let view = context.session.complete_view(requirement).await;
    let up = view.rows.iter().filter(|row| row.snapshot.availability != Availability::Unavailable);
    let hellos: Vec<_> =
        up.filter_map(|row| Some((row.name(), &row.snapshot.catalog.as_ref()?.hello))).collect();
    let sole =
        view.rows.first().and_then(|row| row.snapshot.catalog.as_ref()).filter(|_| !view.table.is_merged);
    let sole = sole.map(|catalog| &catalog.hello);
    let info = sole.and_then(|hello| hello.info.clone()).unwrap_or(era::IMPLEMENTATION);
    let mut result = Object::new();
    if request.method == "initialize" {
        view.build_table().await;
        context.session.state.lock().known_digests = Some(view.table.digests());
        context.session.mark_resume_changed();
        result.set("protocolVersion", context.reply.profile().revision.as_str());
        result.set("serverInfo", info);
    } else {
        result.set("supportedVersions", Json::of(&Revision::ALL));
        result.set(era::META, Object::new().with(era::SERVER_INFO, info));
    }
    result.set("capabilities", capabilities(sole, &hellos, context.era));
    let searching = context.session.is_searching().then(|| search_instructions(&view));
    let notice = view.trust_notice.clone().filter(|_| view.table.is_merged);
    let parts: Vec<_> =
        notice.into_iter().chain(searching.or_else(|| instructions(&view, &hellos))).collect();
    if !parts.is_empty() {
        result.set("instructions", parts.join("\n\n").as_str());
    }
    Ok(result)
}

fn capabilities(sole: Option<&ServerHello>, hellos: &[(&Arc<str>, &ServerHello)], era: Era) -> Object {
    const EVERYTHING: Json =
        Json::literal(r#"{"prompts":{},"resources":{"subscribe":true},"completions":{}}"#);
    let mut offered =
        sole.map_or(EVERYTHING, |hello| hello.capabilities.clone()).object().unwrap_or_default();
    for key in ["extensions", "experimental"].into_iter().filter(|_| sole.is_none()) {
        let mut all = Object::new();
        for theirs in hellos.iter().filter_map(|(_, hello)| hello.capabilities.at(&[key])?.object()) {
            theirs.iter().for_each(|(name, settings)| all.insert(name, settings.clone()));
        }
        if !all.is_empty() {
            offered.set(key, all);
        }
    }
    offered.remove("tasks");
    if !era.has_tasks_as_extension() && hellos.iter().any(|(_, hello)| hello.offers(&["tasks"])) {
        offered.set("tasks", Json::literal(r#"{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}"#));
    }
    offered.set_default("tools", Json::EMPTY_OBJECT);
    offered.set_default("logging", Json::EMPTY_OBJECT);
    // Behind the hub any list can change, as servers come and go.
    for key in ListKind::ANNOUNCED.map(ListKind::capability) {
        if let Some(settings) = offered.object(key) {
            offered.set(key, settings.with("listChanged", Json::TRUE));
        }
    }
    offered
}

fn instructions(view: &View, hellos: &[(&Arc<str>, &ServerHello)]) -> Option<String> {
    let mut given =
        hellos.iter().filter_map(|(server, hello)| Some((server, hello.instructions.as_ref()?))).peekable();
    if view.rows.len() == 1 {
        return given.next().map(|(_, text)| text.clone());
    }
    given.peek()?;
    let sections =
        given.map(|(server, text)| format!("# {server} (tools named {server}-*)\n\n{}", text.trim()));
    Some(sections.collect::<Vec<_>>().join("\n\n"))
}
