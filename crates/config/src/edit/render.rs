//! An entry as the file spells it.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{Entry, OAuth, Package, Period, Registry, Resource, Source, Template};

/// Lists and maps up to this width stay on one line.
const INLINE_WIDTH: usize = 80;

impl Entry {
    /// The entry with the file's keys and without its defaults. Values are as written, so they may be secret.
    pub fn to_json(&self) -> Value {
        let (package, command, remote) = match &self.source {
            Source::Package(it) => (Some(it), None, None),
            Source::Command(it) => (None, Some(it), None),
            Source::Remote(it) => (None, None, Some(it)),
        };
        let period = |period: Option<Period>| period.map(|period| period.to_string());
        without_blanks(json!({
            "title": self.title,
            "package": package.map(package_json),
            "command": command.map(Template::as_written),
            "url": remote.map(|it| it.url.as_written()),
            "transport": remote.and_then(|it| it.transport),
            "headers": remote.map(|it| written(&it.headers)),
            "oauth": remote.and_then(|it| it.oauth.as_ref()).map(oauth_json),
            "args": self.args.iter().map(Template::as_written).collect::<Vec<_>>(),
            "cwd": self.cwd.as_ref().map(Template::as_written),
            "env": written(&self.env),
            "passEnv": self.pass_env.as_written(),
            "projects": self.projects.iter().map(Template::as_written).collect::<Vec<_>>(),
            "tools": without_blanks(json!({ "allow": self.tools.allow(), "deny": self.tools.deny() })),
            "share": self.share,
            "stateless": self.stateless,
            "idleTimeout": period(self.idle_timeout),
            "startTimeout": period(self.start_timeout.map(Period::After)),
            "callTimeout": period(self.call_timeout),
            "concurrency": self.concurrency,
            "lazy": (!self.lazy).then_some(false),
            "roots": self.roots.then_some(true),
            "enabled": (!self.enabled).then_some(false),
        }))
    }

    /// What stands under the server's name in the file, without indentation.
    pub fn to_yaml(&self) -> String {
        self.to_json().as_object().into_iter().flatten().map(|(key, value)| block(key, value)).collect()
    }
}

fn package_json(package: &Package) -> Value {
    let registry = match package.registry {
        Registry::Npm => "npm",
        Registry::Pypi => "pypi",
    };
    without_blanks(json!({
        registry: package.name,
        "version": package.version,
        "bin": package.bin,
        "allowScripts": package.allow_scripts.then_some(true),
    }))
}

fn oauth_json(oauth: &OAuth) -> Value {
    without_blanks(json!({
        "clientId": oauth.client_id.as_ref().map(Template::as_written),
        "clientSecret": oauth.client_secret.as_ref().map(Template::as_written),
        "clientMetadataUrl": oauth.client_metadata_url,
        "scopes": oauth.scopes,
        "callbackPort": oauth.callback_port,
        "grant": oauth.grant,
        "privateKey": oauth.private_key.as_ref().map(Template::as_written),
        "issuer": oauth.issuer,
        "resource": oauth.resource.as_ref().map(|resource| match resource {
            Resource::Omitted => json!(false),
            Resource::Fixed(resource) => json!(resource),
        }),
        "params": written(&oauth.params),
    }))
}

fn written(templates: &BTreeMap<String, Template>) -> Value {
    templates.iter().map(|(name, template)| (name.as_str(), template.as_written())).collect()
}

fn without_blanks(mut object: Value) -> Value {
    if let Some(pairs) = object.as_object_mut() {
        pairs.retain(|_, value| {
            !(value.is_null()
                || value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(Map::is_empty))
        });
    }
    object
}

/// `key: value` on whole lines.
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

/// Quoted unless every YAML reader would take it for the same text.
fn scalar(text: &str) -> String {
    let keywords = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-./".contains(letter))
        && !keywords.contains(&text.to_ascii_lowercase().as_str());
    // JSON lets these stand raw in a string, and YAML does not.
    let escape = |letter: char| match letter {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.into(),
    };
    if plain { text.into() } else { Value::from(text).to_string().chars().map(escape).collect() }
}
