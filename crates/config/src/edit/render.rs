//! Writes an entry as JSON or YAML, with the server file's keys.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::keys::{Key, entry, oauth, package, sandbox, tools};
use crate::{Approve, Entry, Network, OAuth, Package, Period, Registry, Resource, Sandbox, Source, Template};

/// Lists and maps up to this width stay on one line.
const INLINE_WIDTH: usize = 80;

impl Entry {
    /// The entry as JSON, with defaults omitted. Values are not redacted, so they may be secret.
    pub fn to_json(&self) -> Value {
        let (package, command, remote) = match &self.source {
            Source::Package(it) => (Some(it), None, None),
            Source::Command(it) => (None, Some(it), None),
            Source::Remote(it) => (None, None, Some(it)),
        };
        let period = |period: Option<Period>| period.map(|period| period.to_string());
        let filter = [
            (tools::ALLOW, json!(self.tools.allow())),
            (tools::DENY, json!(self.tools.deny())),
            (tools::READ_ONLY, json!(self.read_only_tools.as_written())),
        ];
        section([
            (entry::TITLE, json!(self.title)),
            (entry::PACKAGE, json!(package.map(package_json))),
            (entry::COMMAND, json!(command.map(Template::as_written))),
            (entry::URL, json!(remote.map(|it| it.url.as_written()))),
            (entry::TRANSPORT, json!(remote.and_then(|it| it.transport))),
            (entry::HEADERS, json!(remote.map(|it| written(&it.headers)))),
            (entry::OAUTH, json!(remote.and_then(|it| it.oauth.as_ref()).map(oauth_json))),
            (entry::ARGS, json!(self.args.iter().map(Template::as_written).collect::<Vec<_>>())),
            (entry::CWD, json!(self.cwd.as_ref().map(Template::as_written))),
            (entry::ENV, written(&self.env)),
            (entry::PASS_ENV, json!(self.pass_env.as_written())),
            (entry::WATCH, json!(self.watch.iter().map(|it| it.as_written()).collect::<Vec<_>>())),
            (entry::PROJECTS, json!(self.projects.iter().map(Template::as_written).collect::<Vec<_>>())),
            (entry::TOOLS, section(filter)),
            (entry::SANDBOX, json!(self.sandbox.as_ref().map(sandbox_json))),
            (entry::APPROVE, json!(Some(self.approve).filter(|it| *it != Approve::None))),
            (entry::SHARE, json!(self.share)),
            (entry::STATELESS, json!(self.stateless)),
            (entry::IDLE_TIMEOUT, json!(period(self.idle_timeout))),
            (entry::START_TIMEOUT, json!(period(self.start_timeout.map(Period::After)))),
            (entry::CALL_TIMEOUT, json!(period(self.call_timeout))),
            (entry::CONCURRENCY, json!(self.concurrency)),
            (entry::LAZY, json!((!self.lazy).then_some(false))),
            (entry::ROOTS, json!(self.roots.then_some(true))),
            (entry::ENABLED, json!((!self.enabled).then_some(false))),
        ])
    }

    /// The YAML that goes under the server's name, without indentation.
    pub fn to_yaml(&self) -> String {
        self.to_json().as_object().into_iter().flatten().map(|(key, value)| block(key, value)).collect()
    }
}

fn package_json(package: &Package) -> Value {
    let registry = match package.registry {
        Registry::Npm => package::NPM,
        Registry::Pypi => package::PYPI,
    };
    section([
        (registry, json!(package.name)),
        (package::VERSION, json!(package.version)),
        (package::BIN, json!(package.bin)),
        (package::ALLOW_SCRIPTS, json!(package.allow_scripts.then_some(true))),
    ])
}

/// A block always has its `network`, since an empty one would be left out.
fn sandbox_json(setting: &Sandbox) -> Value {
    let list = |templates: &[Template]| templates.iter().map(Template::as_written).collect::<Value>();
    let Sandbox::Block(block) = setting else {
        return json!(if *setting == Sandbox::Off { "off" } else { "guard" });
    };
    let network = match &block.network {
        Network::None => json!("none"),
        Network::Any => json!("any"),
        Network::Hosts(hosts) => list(hosts),
    };
    section([
        (sandbox::READ, list(&block.read)),
        (sandbox::WRITE, list(&block.write)),
        (sandbox::NETWORK, network),
    ])
}

fn oauth_json(oauth: &OAuth) -> Value {
    let resource = oauth.resource.as_ref().map(|resource| match resource {
        Resource::Omitted => json!(false),
        Resource::Fixed(resource) => json!(resource),
    });
    section([
        (oauth::PER_USER, json!(oauth.per_user.then_some(true))),
        (oauth::CLIENT_ID, json!(oauth.client_id.as_ref().map(Template::as_written))),
        (oauth::CLIENT_SECRET, json!(oauth.client_secret.as_ref().map(Template::as_written))),
        (oauth::CLIENT_METADATA_URL, json!(oauth.client_metadata_url)),
        (oauth::SCOPES, json!(oauth.scopes)),
        (oauth::CALLBACK_PORT, json!(oauth.callback_port)),
        (oauth::GRANT, json!(oauth.grant)),
        (oauth::PRIVATE_KEY, json!(oauth.private_key.as_ref().map(Template::as_written))),
        (oauth::ISSUER, json!(oauth.issuer)),
        (oauth::RESOURCE, json!(resource)),
        (oauth::PARAMS, written(&oauth.params)),
    ])
}

fn written(templates: &BTreeMap<String, Template>) -> Value {
    templates.iter().map(|(name, template)| (name.as_str(), template.as_written())).collect()
}

/// An object of those `members` whose values are not null or empty.
fn section(members: impl IntoIterator<Item = (Key, Value)>) -> Value {
    let is_empty = |value: &Value| {
        value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(Map::is_empty)
    };
    members.into_iter().filter(|(_, value)| !is_empty(value)).map(|(key, value)| (key.name, value)).collect()
}

/// Renders `key: value` in block style, ending with a newline.
pub(super) fn block(key: &str, value: &Value) -> String {
    let one_line = inline(value);
    let nests = |pairs: &Map<_, _>| pairs.values().any(Value::is_object);
    let below: String = match value {
        Value::Object(pairs) if one_line.len() > INLINE_WIDTH || nests(pairs) => {
            pairs.iter().map(|(key, value)| block(key, value)).collect()
        }
        Value::Array(items) if one_line.len() > INLINE_WIDTH => {
            items.iter().map(|item| format!("- {}\n", inline(item))).collect()
        }
        _ => return format!("{}: {one_line}\n", scalar(key)),
    };
    under(key, &below)
}

pub(super) fn under(key: &str, lines: &str) -> String {
    format!("{}:\n{}", scalar(key), indent(lines, 2))
}

pub(super) fn indent(lines: &str, by: usize) -> String {
    lines.lines().map(|line| format!("{:1$}{line}\n", "", if line.is_empty() { 0 } else { by })).collect()
}

pub(super) fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(pairs) => {
            let pairs: Vec<_> =
                pairs.iter().map(|(key, it)| format!("{}: {}", scalar(key), inline(it))).collect();
            format!("{{ {} }}", pairs.join(", "))
        }
        other => other.to_string(),
    }
}

/// Renders a string, in quotes unless every YAML parser would read it unquoted as the same string.
fn scalar(text: &str) -> String {
    let keywords = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.chars().all(|ch| ch.is_ascii_alphanumeric() || "_-./".contains(ch))
        && !keywords.contains(&text.to_ascii_lowercase().as_str());
    // JSON lets these stand raw in a string, and YAML does not.
    let escape = |ch: char| match ch {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(ch))
        }
        _ => ch.into(),
    };
    if plain { text.into() } else { Value::from(text).to_string().chars().map(escape).collect() }
}
