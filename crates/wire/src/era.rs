//! Translates messages between the legacy era (with `initialize`) and the modern, stateless one.
//!
//! Inside the hub, a request is its `params` and `_meta` without era-specific fields, plus a [`Profile`].

use serde::{Deserialize, Serialize};

use crate::{Era, Json, Object, Outcome, Revision, RpcError, code};

pub const META: &str = "_meta";
pub const PROGRESS_TOKEN: &str = "progressToken";
pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// The name of the tasks extension.
pub const TASKS: &str = "io.modelcontextprotocol/tasks";

/// How the hub names itself, as a client and as a server.
pub const IMPLEMENTATION: Json =
    Json::literal(concat!(r#"{"name":"mcpyard","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

/// A client's revision, capabilities and log level: from `initialize`, or from the `_meta` of each request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub revision: Revision,
    pub capabilities: Json,
    pub log_level: Option<LogLevel>,
}

impl Profile {
    /// A client that has declared nothing.
    pub fn plain(revision: Revision) -> Profile {
        Profile { revision, capabilities: Json::EMPTY_OBJECT, log_level: None }
    }

    /// Before 2026-07-28 a client gets every log message until it sets a level. Since then it gets none.
    pub fn lowest_log_level(&self) -> Option<LogLevel> {
        self.log_level.or((self.era() == Era::Legacy).then_some(LogLevel::Debug))
    }

    pub fn from_initialize(params: &Object) -> Profile {
        let asked = params.text("protocolVersion").and_then(|version| Revision::parse(&version));
        let revision = asked.filter(|asked| asked.era() == Era::Legacy).unwrap_or(Revision::NEWEST_LEGACY);
        let declared = params.get("capabilities").filter(|capabilities| capabilities.is_object());
        Profile {
            capabilities: declared.map_or(Json::EMPTY_OBJECT, Json::detached),
            ..Profile::plain(revision)
        }
    }

    /// Removes the per-request fields from `meta`. A request of the legacy era has none.
    pub fn take_from(meta: &mut Object) -> Result<Option<Profile>, RpcError> {
        let Some(version) = meta.remove(VERSION) else { return Ok(None) };
        let version = version.as_str().ok_or_else(|| missing_field(VERSION))?;
        let revision = Revision::parse(&version).ok_or_else(|| unsupported_version(&version))?;
        let capabilities = meta.remove(CAPABILITIES).filter(Json::is_object);
        let capabilities = capabilities.ok_or_else(|| missing_field(CAPABILITIES))?;
        let log_level = meta.remove(LOG_LEVEL).map(|level| read_log_level(Some(&level))).transpose()?;
        meta.remove(CLIENT_INFO);
        Ok(Some(Profile { revision, capabilities, log_level }))
    }

    /// Adds the per-request fields, for a server of the newest revision.
    pub fn put_into(&self, meta: &mut Object) {
        meta.set(VERSION, Revision::NEWEST.as_str());
        meta.set(CLIENT_INFO, IMPLEMENTATION);
        meta.set(CAPABILITIES, self.capabilities.clone());
        if let Some(level) = self.lowest_log_level() {
            meta.set(LOG_LEVEL, Json::of(&level));
        }
    }

    pub fn era(&self) -> Era {
        self.revision.era()
    }

    /// The same client, declaring the tasks extension too.
    #[must_use]
    pub fn with_tasks(self) -> Profile {
        let declared = self.capabilities.object().unwrap_or_default();
        let extensions = declared.object("extensions").unwrap_or_default().with(TASKS, Json::EMPTY_OBJECT);
        Profile { capabilities: declared.with("extensions", extensions).into(), ..self }
    }

    pub fn check_takes_tasks(&self) -> Result<(), RpcError> {
        self.require(&["extensions", TASKS], "The request is about a task")
    }

    fn declares(&self, capability: &[&str]) -> bool {
        self.capabilities.at(capability).is_some_and(|value| !value.is_null())
    }

    /// Whether this client can answer a server's request.
    pub fn check_answers(&self, method: &str, params: &Object) -> Result<(), RpcError> {
        let needed: &[&str] = match method {
            "roots/list" => &["roots"],
            "sampling/createMessage" if params.get("tools").is_some() => &["sampling", "tools"],
            "sampling/createMessage" => &["sampling"],
            "elicitation/create" if params.text("mode").as_deref() == Some("url") => &["elicitation", "url"],
            // An empty `elicitation` means forms.
            "elicitation/create" if self.declares(&["elicitation", "url"]) => &["elicitation", "form"],
            "elicitation/create" => &["elicitation"],
            _ if self.era() == Era::Legacy => return Ok(()),
            _ => return Err(RpcError::method_not_found(method)),
        };
        self.require(needed, &format!("The server sent {method}"))
    }

    fn require(&self, needed: &[&str], occasion: &str) -> Result<(), RpcError> {
        if self.declares(needed) {
            return Ok(());
        }
        let required =
            needed.iter().rev().fold(serde_json::json!({}), |inner, &key| serde_json::json!({ key: inner }));
        let message = format!("{occasion}, but this client lacks the `{}` capability.", needed.join("."));
        Err(RpcError::new(code::MISSING_CAPABILITY, message)
            .with_data(Object::new().with("requiredCapabilities", Json::of(&required))))
    }
}

pub fn read_log_level(level: Option<&Json>) -> Result<LogLevel, RpcError> {
    let problem =
        "The log level must be one of debug, info, notice, warning, error, critical, alert, emergency.";
    level.and_then(Json::read).ok_or_else(|| RpcError::invalid_params(problem))
}

pub fn missing_field(name: &str) -> RpcError {
    RpcError::invalid_params(format!("The request's `_meta` needs `{name}`."))
}

pub fn unsupported_version(requested: &str) -> RpcError {
    let data = Object::new().with("supported", Json::of(&Revision::ALL)).with("requested", requested);
    RpcError::new(code::UNSUPPORTED_VERSION, "Unsupported protocol version").with_data(data)
}

/// Removes `key` from `_meta`, and `_meta` itself if that leaves it empty.
pub fn remove_meta(holder: &mut Object, key: &str) {
    let Some(mut meta) = holder.object(META) else { return };
    meta.remove(key);
    if meta.is_empty() { _ = holder.remove(META) } else { holder.set(META, meta) }
}

pub fn is_input_required(result: &Object) -> bool {
    result.get("resultType").is_some_and(|kind| kind.bytes() == br#""input_required""#)
}

/// Makes an outcome from a server of any revision valid for a client of `revision`.
pub fn adapt_outcome(method: &str, outcome: &mut Outcome, revision: Revision) {
    const COMPLETE: Json = Json::literal(r#""complete""#);
    let is_cacheable = matches!(
        method,
        "server/discover"
            | "tools/list"
            | "prompts/list"
            | "resources/list"
            | "resources/templates/list"
            | "resources/read"
    );
    match (outcome, revision.era()) {
        (Ok(result), Era::Modern) => {
            result.set_default("resultType", COMPLETE);
            if is_cacheable && result.get("resultType") == Some(&COMPLETE) {
                // What a client sees depends on its key, and can change at any time.
                result.set_default("ttlMs", Json::literal("0"));
                result.set("cacheScope", Json::literal(r#""private""#));
            }
        }
        (Ok(result), Era::Legacy) => {
            if result.remove("resultType").is_some() && is_cacheable {
                result.remove("ttlMs");
                result.remove("cacheScope");
            }
            if result.get("structuredContent").is_some_and(|value| !value.is_object()) {
                result.remove("structuredContent");
            }
            if revision < Revision::V2025_06_18 {
                edit_content(result, &mut |block| block_as_text(block, revision));
            }
        }
        (Err(error), Era::Modern)
            if error.code() == code::RESOURCE_NOT_FOUND && method == "resources/read" =>
        {
            error.0.set("code", Json::of(&code::INVALID_PARAMS));
        }
        (Err(_), _) => {}
    }
}

/// Replaces each content block of a tool's or a prompt's result for which `edit` gives another.
pub fn edit_content(result: &mut Object, edit: &mut dyn FnMut(Object) -> Option<Object>) {
    edit_items(result, "content", edit);
    edit_items(result, "messages", &mut |message| {
        let block = edit(message.object("content")?)?;
        Some(message.with("content", block))
    });
}

/// Replaces each object in the array under `key` for which `edit` gives another.
pub fn edit_items(result: &mut Object, key: &'static str, edit: &mut dyn FnMut(Object) -> Option<Object>) {
    let Some(mut items) = result.get(key).and_then(Json::objects) else { return };
    let mut changed = false;
    for item in items.iter_mut().flatten() {
        if let Some(edited) = edit(item.clone()) {
            (*item, changed) = (edited, true);
        }
    }
    if changed {
        result
            .set(key, Json::array(items.into_iter().map(|item| item.map_or_else(|other| other, Json::from))));
    }
}

pub fn text_block(text: &str) -> Object {
    Object::new().with("type", Json::literal(r#""text""#)).with("text", text)
}

/// An old client rejects a whole result for one kind of block that it does not know.
fn block_as_text(block: Object, revision: Revision) -> Option<Object> {
    match &*block.text("type")? {
        "resource_link" => Some(text_block(&format!("Resource: {}", block.text("uri")?))),
        "audio" if revision < Revision::V2025_03_26 => {
            Some(text_block("[Audio left out: this client's protocol revision cannot carry it.]"))
        }
        _ => None,
    }
}
