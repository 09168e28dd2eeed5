//! The HTTP headers in which revision 2026-07-28 mirrors parts of a request.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::{Json, Object};

pub const VERSION: &str = "mcp-protocol-version";
pub const SESSION: &str = "mcp-session-id";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";

const ANNOTATION: &str = "x-mcp-header";

/// The parameter that `Mcp-Name` repeats for a method.
pub fn name_parameter(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    }
}

pub fn encode(value: &str) -> Cow<'_, str> {
    let is_plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && value.trim() == value;
    match is_plain && encoded_part(value).is_none() {
        true => value.into(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(value)).into(),
    }
}

pub fn decode(header: &str) -> Option<Cow<'_, str>> {
    match encoded_part(header) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(header.into()),
    }
}

fn encoded_part(header: &str) -> Option<&str> {
    header.strip_prefix("=?base64?")?.strip_suffix("?=")
}

/// A tool's parameter that is marked with `x-mcp-header`.
#[derive(Clone, Debug, PartialEq)]
pub struct Mirror {
    /// `mcp-param-…`, in lower case.
    pub header: String,
    path: Vec<String>,
}

impl Mirror {
    /// The marked parameters of an input schema, or why the marks make the tool invalid.
    pub fn all_in(schema: &Json) -> Result<Vec<Mirror>, String> {
        let mut mirrors = Vec::new();
        if schema.mentions(ANNOTATION) {
            collect(&schema.read().ok_or("its input schema nests too deeply")?, Some(&[]), &mut mirrors)?;
        }
        Ok(mirrors)
    }

    fn argument(&self, params: &Object) -> Option<Json> {
        let path: Vec<&str> = self.path.iter().map(String::as_str).collect();
        params.get("arguments")?.at(&path).filter(|value| !value.is_null())
    }

    /// The header's value for a call, if it needs one.
    pub fn value(&self, params: &Object) -> Option<String> {
        let argument = self.argument(params)?;
        Some(encode(&argument.as_str().unwrap_or(argument.text().into())).into_owned())
    }

    pub fn agrees(&self, params: &Object, header: Option<&str>) -> bool {
        match (self.argument(params), header.map(decode)) {
            (None, None) => true,
            (Some(number), Some(Some(sent))) if number.is_number() => {
                sent.parse().ok() == number.read::<f64>()
            }
            (Some(argument), Some(Some(sent))) => argument.as_str().unwrap_or(argument.text().into()) == sent,
            _ => false,
        }
    }
}

/// Collects the annotated parameters. `path` is `None` below any keyword other than `properties`.
fn collect(schema: &Value, path: Option<&[&str]>, mirrors: &mut Vec<Mirror>) -> Result<(), String> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().try_for_each(|schema| collect(schema, None, mirrors));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            ANNOTATION => mirrors.push(mirror(schema, value, path, mirrors)?),
            "properties" => {
                for (name, property) in value.as_object().into_iter().flatten() {
                    let path = path.map(|path| [path, &[name.as_str()]].concat());
                    collect(property, path.as_deref(), mirrors)?;
                }
            }
            "const" | "default" | "enum" | "examples" => {}
            _ => collect(value, None, mirrors)?,
        }
    }
    Ok(())
}

fn mirror(schema: &Value, name: &Value, path: Option<&[&str]>, others: &[Mirror]) -> Result<Mirror, String> {
    let is_token_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let is_primitive = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let token = name.as_str().filter(|name| !name.is_empty() && name.bytes().all(is_token_byte));
    let header = format!("mcp-param-{}", token.unwrap_or_default().to_ascii_lowercase());
    let has_primitive_type = match &schema["type"] {
        Value::Array(kinds) => kinds.iter().all(|kind| is_primitive(kind) || kind == "null"),
        kind => is_primitive(kind),
    };
    let problem = match path {
        _ if token.is_none() => "is not a header name",
        _ if others.iter().any(|other| other.header == header) => "is used twice",
        _ if !has_primitive_type => "is not on a string, an integer or a boolean",
        None | Some([]) => "is not on a plain chain of properties",
        Some(path) => return Ok(Mirror { header, path: path.iter().map(|&key| key.into()).collect() }),
    };
    Err(format!("its {ANNOTATION} {name} {problem}"))
}
