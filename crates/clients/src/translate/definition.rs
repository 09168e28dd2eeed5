//! Reads the keys of an entry. The clients spell them differently, but no key has two meanings, so one
//! reader serves them all.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use yard_config::{Entry, OAuth, Period, Remote, Source, Template, Transport};

use super::fields::{first, unsupported};
use super::oauth;
use crate::dialect::Dialect;
use crate::{Client, Error, JsonObject};

/// Settings that the hub has no counterpart for.
const UNSUPPORTED_KEYS: &str = "envFile headersHelper http_headers_helper bearer_token oidc \
    sandboxEnabled dev remote tcp environment_id experimental_environment targetAudience";

/// Translates an entry into a command or a URL, exactly as the client would run it. `client` is `None` for a pasted
/// snippet.
pub(crate) fn read(client: Option<Client>, members: &JsonObject) -> Result<Entry, Error> {
    let entry = Value::from(members.clone());
    if let Some(key) = UNSUPPORTED_KEYS.split(' ').find(|key| !entry[key].is_null() && entry[key] != false) {
        return Err(unsupported(key));
    }
    for (key, usual) in [("authProviderType", "dynamic_discovery"), ("auth", "oauth")] {
        if entry[key].as_str().is_some_and(|kind| kind != usual) {
            return Err(unsupported(key));
        }
    }
    let reader = Reader(client.map_or(Dialect::Pasted, Client::dialect));
    let mut read = match (command_line(members), first(&entry, &["httpUrl", "serverUrl", "url"])) {
        (Some(words), Value::Null) => reader.local(&entry, &words)?,
        (None, Value::String(url)) => Entry::new(Source::Remote(reader.remote(&entry, url)?)),
        (Some(_), _) => return Err(Error::new("it has both a command and a URL")),
        (None, _) => return Err(Error::new("it has no command or URL")),
    };

    let timeout =
        |key: &str, unit: f64| Duration::try_from_secs_f64((entry[key].as_f64()? * unit).ceil()).ok();
    let unit = if client == Some(Client::Zed) { 1.0 } else { 0.001 };
    let start = timeout("startup_timeout_sec", 1.0).or(timeout("startup_timeout_ms", 0.001));
    let call = timeout("tool_timeout_sec", 1.0).or(timeout("timeout", unit));
    let year = Duration::from_hours(365 * 24);
    // A timeout shorter than the hub's default need not be copied, since it stays in the client's entry.
    read.start_timeout =
        start.filter(|start| *start > Entry::DEFAULT_START_TIMEOUT).map(|start| start.min(year));
    read.call_timeout =
        call.filter(|call| *call > Entry::DEFAULT_CALL_TIMEOUT).map(|call| Period::After(call.min(year)));
    // Parsing it rejects now whatever the server file would reject later.
    Ok(Entry::parse(&read.to_yaml())?)
}

/// Whether the value looks like a server's entry, in any client's format.
pub(crate) fn is_server(value: &Value) -> bool {
    ["command", "url", "httpUrl", "serverUrl"]
        .iter()
        .any(|key| value[key].is_string() || value[key].is_array())
        || value["command"]["path"].is_string()
}

pub(crate) fn is_disabled(entry: &JsonObject) -> bool {
    entry.get("enabled") == Some(&false.into()) || entry.get("disabled") == Some(&true.into())
}

/// The program and its arguments. OpenCode has them in one list, and older Zed in one object.
pub(crate) fn command_line(entry: &JsonObject) -> Option<Vec<String>> {
    let (program, args) = match entry.get("command")? {
        Value::Array(words) => (words.first()?, Some(&words[1..])),
        Value::Object(old) => (old.get("path")?, list(old.get("args"))?),
        program => (program, list(entry.get("args"))?),
    };
    [program].into_iter().chain(args.unwrap_or_default()).map(scalar).collect()
}

fn list(value: Option<&Value>) -> Option<Option<&[Value]>> {
    value.filter(|it| !it.is_null()).map_or(Some(None), |it| Some(Some(it.as_array()?)))
}

struct Reader(Dialect);

impl Reader {
    fn local(&self, entry: &Value, words: &[String]) -> Result<Entry, Error> {
        let path = |text: &str| Ok::<_, Error>(Template::parse_with_home(&self.0.translate(text)?)?);
        let mut local = Entry::new(Source::Command(path(&words[0])?));
        local.args = words[1..].iter().map(|word| self.argument(word)).collect::<Result<_, _>>()?;
        local.cwd = entry["cwd"].as_str().filter(|cwd| !cwd.is_empty()).map(path).transpose()?;
        for passed in entry["env_vars"].as_array().into_iter().flatten() {
            let name = passed.as_str().ok_or_else(|| unsupported("env_vars"))?;
            local.env.insert(name.into(), Template::parse(&format!("${{{name}:-}}"))?);
        }
        for env in [&entry["env"], &entry["environment"], &entry["command"]["env"]] {
            for (name, value) in pairs(env)? {
                local.env.insert(name, self.argument(&value)?);
            }
        }
        Ok(local)
    }

    /// No client expands `~` here, but whoever pastes a snippet means the home folder.
    fn argument(&self, text: &str) -> Result<Template, Error> {
        let written = self.0.translate(text)?;
        let written = if self.0 == Dialect::Pasted { written } else { Template::escape_home(&written) };
        Ok(Template::parse_with_home(&written)?)
    }

    fn text(&self, text: &str) -> Result<Template, Error> {
        Ok(Template::parse(&self.0.translate(text)?)?)
    }

    fn remote(&self, entry: &Value, url: &str) -> Result<Remote, Error> {
        let mut remote = Remote::new(self.text(url)?);
        remote.transport = match entry["type"].as_str().or(entry["transport"].as_str()) {
            Some("sse") => Some(Transport::Sse),
            None | Some("http" | "streamable-http" | "streamable_http" | "streamableHttp" | "remote") => None,
            Some(_) => return Err(unsupported("type")),
        };
        for (name, value) in pairs(first(entry, &["headers", "http_headers"]))? {
            remote.headers.insert(name, self.text(&value)?);
        }
        for (name, variable) in pairs(&entry["env_http_headers"])? {
            remote.headers.insert(name, Template::parse(&format!("${{{variable}}}"))?);
        }
        if let Some(variable) = entry["bearer_token_env_var"].as_str() {
            remote
                .headers
                .insert("Authorization".into(), Template::parse(&format!("Bearer ${{{variable}}}"))?);
        }
        remote.oauth = Some(oauth::read(entry, self.0)?).filter(|oauth| *oauth != OAuth::default());
        Ok(remote)
    }
}

fn pairs(value: &Value) -> Result<BTreeMap<String, String>, Error> {
    let pairs = match value {
        Value::Null => Some(BTreeMap::new()),
        Value::Object(members) => members.iter().map(|(key, it)| Some((key.clone(), scalar(it)?))).collect(),
        _ => None,
    };
    pairs.ok_or_else(|| Error::new("its variables or headers are not all text"))
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
