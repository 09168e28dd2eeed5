//! A form from a tool's input schema, and the arguments from that form.

use serde_json::Value;
use yard_journal::Journal;
use yard_wire::{Json, Object};

use crate::reply::{Fields, UiError};
use crate::text::DisplayText;

/// How many references and wrappers are followed to find a parameter's type.
const MAX_SCHEMA_DEPTH: usize = 8;

pub struct Parameter {
    key: String,
    pub label: String,
    pub kind: String,
    pub description: String,
    pub default: Option<String>,
    pub is_required: bool,
    pub control: Control,
}

pub enum Control {
    Text,
    Number,
    /// Each value with its label. The form sends the position.
    Choice(Vec<(Value, String)>),
    /// A list of strings.
    Lines,
    Json,
}

pub fn parameters(definition: &Json, journal: &Journal) -> Vec<Parameter> {
    let root: Value = definition.at(&["inputSchema"]).and_then(|schema| schema.read()).unwrap_or_default();
    let schema = if root["properties"].is_object() { &root } else { resolve(&root, &root) };
    let shown =
        |value: &Value| journal.mask_result(&value.as_str().map_or_else(|| value.to_string(), String::from));
    let describe = |(key, outer): (&String, &Value)| {
        let inner = resolve(outer, &root);
        let said = |word: &str| [&outer[word], &inner[word]].into_iter().find(|it| !it.is_null()).map(shown);
        let choice =
            |values: &[Value]| Control::Choice(values.iter().map(|it| (it.clone(), shown(it))).collect());
        let control = match (inner["enum"].as_array(), type_of(inner)) {
            (Some(values), _) => choice(values),
            (_, Some("boolean")) => choice(&[true.into(), false.into()]),
            (_, Some("string")) => Control::Text,
            (_, Some("integer" | "number")) => Control::Number,
            (_, Some("array")) if type_of(resolve(&inner["items"], &root)) == Some("string") => {
                Control::Lines
            }
            _ => Control::Json,
        };
        let kind = match (&control, type_of(inner)) {
            (Control::Lines, _) => "strings, one a line".into(),
            (Control::Json, kind) => format!("{}, as JSON", kind.unwrap_or("any value")),
            (_, kind) => kind.unwrap_or_default().into(),
        };
        Parameter {
            key: key.clone(),
            label: journal.mask_result(key),
            kind,
            description: said("description").unwrap_or_default().truncated(2000),
            default: said("default"),
            is_required: schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == key)),
            control,
        }
    };
    schema["properties"].as_object().into_iter().flatten().map(describe).collect()
}

/// Follows local `$ref`s, and unwraps combinators that only make a value optional.
fn resolve<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let inner = |schema: &&'a Value| {
        let referred = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
        let options = ["anyOf", "oneOf", "allOf"].iter().find_map(|word| schema[word].as_array());
        referred.or_else(|| only(options?.iter().filter(|option| option["type"] != "null")))
    };
    std::iter::successors(Some(schema), inner).take(MAX_SCHEMA_DEPTH).last().unwrap_or(schema)
}

fn type_of(schema: &Value) -> Option<&str> {
    match &schema["type"] {
        Value::Array(types) => only(types.iter().filter(|it| *it != "null"))?.as_str(),
        single => single.as_str(),
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// A parameter's field is named by its position. One that is left empty is not sent, unless it is required.
pub fn arguments(parameters: &[Parameter], fields: &Fields) -> Result<Json, UiError> {
    let mut arguments = Object::new();
    for (at, parameter) in parameters.iter().enumerate() {
        let text = fields.get(&format!("p{at}")).replace("\r\n", "\n");
        if text.is_empty() && !parameter.is_required {
            continue;
        }
        let refuse = |needs: &str| UiError::invalid(format!("`{}` needs {needs}", parameter.label));
        let value = match &parameter.control {
            Control::Text => Json::of(&text),
            Control::Lines => Json::of(&text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>()),
            Control::Number => Json::parse(&text)
                .ok()
                .filter(Json::is_number)
                .ok_or_else(|| refuse("a number, such as 3 or 0.5"))?,
            Control::Choice(values) => {
                let chosen = text.parse().ok().and_then(|at: usize| values.get(at));
                Json::of(&chosen.ok_or_else(|| refuse("one of its choices"))?.0)
            }
            Control::Json => Json::parse(&text).map_err(|error| refuse(&format!("JSON: {error}")))?,
        };
        arguments.insert(&parameter.key, value);
    }
    Ok(arguments.into())
}

pub fn raw_arguments(text: &str) -> Result<Json, UiError> {
    match Json::parse(if text.trim().is_empty() { "{}" } else { text }) {
        Ok(json) if json.is_object() => Ok(json),
        Ok(_) => {
            Err(UiError::invalid(r#"The arguments must be one JSON object, such as `{"name": "value"}`"#))
        }
        Err(error) => Err(UiError::invalid(format!("The arguments are not JSON: {error}"))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sent(typed: &[&str]) -> Result<String, String> {
        let schema = json!({
            "required": ["text"],
            "properties": {
                "text": {"type": "string"},
                "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
                "mode": {"$ref": "#/$defs/mode"},
                "dry": {"type": ["boolean", "null"]},
                "paths": {"type": "array", "items": {"type": "string"}},
                "tree": {"$ref": "#/properties/tree"},
            },
            "$defs": {"mode": {"enum": ["fast", 7]}},
        });
        let form =
            parameters(&Json::of(&json!({"inputSchema": schema})), &Journal::open("/nonexistent".as_ref()));
        let fields = typed.iter().enumerate().map(|(at, text)| (format!("p{at}"), text.to_string()));
        arguments(&form, &Fields(fields.collect())).map(|it| it.text().into()).map_err(|it| it.message)
    }

    #[test]
    fn each_field_is_sent_as_the_type_that_its_schema_names() {
        assert_eq!(
            sent(&["007", " 12345678901234567890123 ", "1", "1", "a b\r\nc\r\n", "[{}]"]).unwrap(),
            r#"{"text":"007","count":12345678901234567890123,"mode":7,"dry":false,"paths":["a b","c"],"tree":[{}]}"#
        );
        assert_eq!(sent(&[]).unwrap(), r#"{"text":""}"#);
        assert_eq!(sent(&["", "1,5"]).unwrap_err(), "`count` needs a number, such as 3 or 0.5");
    }
}
