//! Decides whether two entries describe one server, and merges them.

use std::collections::BTreeMap;

use serde_json::Value;
use yard_config::{Entry, Period, Source, Template};

use super::projects::widen;
use crate::inherited::{is_passed_on, optional};

/// Whether they launch the same thing, with the hub's own variables filled in from `dotenv`.
pub(super) fn is_same(one: &Entry, other: &Entry, dotenv: &BTreeMap<String, String>) -> bool {
    launch(one, dotenv) == launch(other, dotenv)
}

/// Whether `existing` can serve a client that had `wanted`, without any change.
pub(super) fn covers(existing: &Entry, wanted: &Entry) -> bool {
    let mut joined = existing.clone();
    join(&mut joined, wanted);
    joined == *existing
        && existing.enabled
        && existing.tools == wanted.tools
        && existing.roots >= wanted.roots
}

/// Widens `entry` so that it also serves a client that had `other`.
pub(super) fn join(entry: &mut Entry, other: &Entry) {
    let passed = entry.env.iter().chain(&other.env).filter(|(name, value)| is_passed_on(name, value));
    let differing = passed.map(|(name, _)| name).filter(|name| entry.env.get(*name) != other.env.get(*name));
    let relaxed: Vec<_> = differing.filter_map(|name| Some((name.clone(), optional(name)?))).collect();
    entry.env.extend(relaxed);
    widen(&mut entry.projects, &other.projects);
    entry.start_timeout = entry.start_timeout.max(other.start_timeout);
    if entry.call_timeout != Some(Period::Never) {
        let length = |entry: &Entry| entry.call_timeout.and_then(Period::duration);
        entry.call_timeout = length(entry).max(length(other)).map(Period::After);
    }
}

fn launch(entry: &Entry, dotenv: &BTreeMap<String, String>) -> Value {
    let mut launch =
        Entry { args: entry.args.clone(), cwd: entry.cwd.clone(), ..Entry::new(entry.source.clone()) };
    launch.env = entry.env.clone().into_iter().filter(|(name, value)| !is_passed_on(name, value)).collect();
    match &mut launch.source {
        Source::Package(package) => package.allow_scripts = false,
        Source::Remote(remote) => {
            remote.transport = None;
            remote.headers =
                remote.headers.iter().map(|(name, it)| (name.to_lowercase(), it.clone())).collect();
        }
        Source::Command(_) => {}
    }
    let mut json = launch.to_json();
    fill_in(&mut json, dotenv);
    json
}

fn fill_in(json: &mut Value, dotenv: &BTreeMap<String, String>) {
    match json {
        Value::String(text) if text.contains("${MCPYARD_") => {
            for (name, value) in dotenv.iter().filter(|(name, _)| name.starts_with("MCPYARD_")) {
                *text = text.replace(&format!("${{{name}}}"), &Template::escape(value));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, dotenv)),
        Value::Object(members) => members.values_mut().for_each(|member| fill_in(member, dotenv)),
        _ => {}
    }
}
