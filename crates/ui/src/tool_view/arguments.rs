//! The JSON that a filled-in form stands for.

use axum::http::StatusCode;
use yard_wire::{Json, Object};

use super::parameters::{Choice, Control, FIELD_PREFIX, Parameter};
use crate::reply::{Fields, UiError};

/// An optional field that is left empty is not sent.
pub fn arguments(parameters: &[Parameter], fields: &Fields) -> Result<Json, UiError> {
    Ok(Reader { fields, purpose: Purpose::Call }.object(parameters, "")?.into())
}

/// The same for a server's request for input, whose defaults the client has to fill in.
pub fn answer(parameters: &[Parameter], fields: &Fields) -> Result<Json, UiError> {
    Ok(Reader { fields, purpose: Purpose::Answer }.object(parameters, "")?.into())
}

/// What has been typed so far, however incomplete. Text that is not of its type stays text.
pub fn draft_arguments(parameters: &[Parameter], fields: &Fields) -> Result<Json, UiError> {
    Ok(Reader { fields, purpose: Purpose::Draft }.object(parameters, "")?.into())
}

/// Refuses a value for a parameter that the tool has lost since the form was shown.
pub fn check_fields_are_known(parameters: &[Parameter], fields: &Fields) -> Result<(), UiError> {
    let mut filled =
        fields.0.iter().filter(|(name, value)| name.starts_with(FIELD_PREFIX) && !value.is_empty());
    match filled.all(|(name, _)| any_field(parameters, &|field| field == name)) {
        true => Ok(()),
        false => Err(schema_changed()),
    }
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

fn schema_changed() -> UiError {
    let message =
        "The tool's parameters have changed since this page was opened, so nothing was sent. Reload the page";
    UiError::new(StatusCode::CONFLICT, message)
}

fn any_field(parameters: &[Parameter], is_wanted: &dyn Fn(&str) -> bool) -> bool {
    parameters.iter().any(|parameter| match &parameter.control {
        Control::Object(members) => any_field(members, is_wanted),
        _ => is_wanted(&parameter.field),
    })
}

struct Reader<'a> {
    fields: &'a Fields,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Call,
    Draft,
    Answer,
}

impl Reader<'_> {
    /// `path` goes before a parameter's name in an error.
    fn object(&self, parameters: &[Parameter], path: &str) -> Result<Object, UiError> {
        let mut object = Object::new();
        for parameter in parameters {
            let name = format!("{path}{}", parameter.label);
            let is_filled = any_field(std::slice::from_ref(parameter), &|it| !self.fields.get(it).is_empty());
            let value = match (&parameter.default, &parameter.control) {
                _ if is_filled => self.value(parameter, &name)?,
                (Some(default), _) if self.purpose == Purpose::Answer => Json::of(default),
                _ if !parameter.is_required || self.purpose == Purpose::Draft => continue,
                (Some(default), _) => Json::of(default),
                (None, Control::Object(_)) => self.value(parameter, &name)?,
                (None, _) => {
                    let or_json = if self.purpose == Purpose::Call {
                        ", or switch to JSON to send an empty value"
                    } else {
                        ""
                    };
                    return Err(UiError::invalid(format!("`{name}` is required. Fill it in{or_json}")));
                }
            };
            object.insert(&parameter.key, value);
        }
        Ok(object)
    }

    fn value(&self, parameter: &Parameter, name: &str) -> Result<Json, UiError> {
        let text = self.fields.get(&parameter.field).replace("\r\n", "\n");
        let refuse = |needs: &str| match self.purpose == Purpose::Draft {
            true => Ok(Json::of(&text)),
            false => Err(UiError::invalid(format!("`{name}` needs {needs}"))),
        };
        let chosen = |choices: &[Choice], id: &str| {
            choices.iter().find(|it| it.id == id).map(|it| Json::of(&it.value)).ok_or_else(schema_changed)
        };
        match &parameter.control {
            Control::Text => Ok(Json::of(&text)),
            Control::Lines => Ok(Json::of(&text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>())),
            Control::Number => match Json::parse(&text) {
                Ok(number) if number.is_number() => Ok(number),
                _ => refuse("a number, such as 3 or 0.5"),
            },
            Control::OneOf(choices) => chosen(choices, &text),
            Control::SomeOf(choices) => {
                let ticked = self.fields.all(&parameter.field).map(|id| chosen(choices, id));
                Ok(Json::array(&ticked.collect::<Result<Vec<_>, _>>()?))
            }
            Control::Object(members) => Ok(self.object(members, &format!("{name}."))?.into()),
            Control::Json => Json::parse(&text).or_else(|error| refuse(&format!("JSON: {error}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use yard_journal::Journal;

    use super::super::parameters;
    use super::*;

    /// `typed` has a text for each parameter in turn. That of a choice is its position.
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
                "parent": {"$ref": "#"},
            },
            "$defs": {"mode": {"enum": ["fast", 7]}},
        });
        let form = parameters(Some(Json::of(&schema)), "", &Journal::open("/nonexistent".as_ref()));
        let fields = form.iter().zip(typed).map(|(parameter, text)| match &parameter.control {
            Control::OneOf(choices) => {
                (parameter.field.clone(), choices[text.parse::<usize>().unwrap()].id.clone())
            }
            _ => (parameter.field.clone(), text.to_string()),
        });
        arguments(&form, &Fields(fields.collect())).map(|it| it.text().into()).map_err(|it| it.message)
    }

    #[test]
    fn a_default_is_sent_only_where_the_server_would_not_apply_it() {
        let properties = json!({"needed": {"type": "integer", "default": 1}, "optional": {"default": 2}});
        let schema = Json::of(&json!({"required": ["needed"], "properties": properties}));
        let form = parameters(Some(schema), "", &Journal::open("/nonexistent".as_ref()));
        assert_eq!(arguments(&form, &Fields::default()).unwrap().text(), r#"{"needed":1}"#);
        assert_eq!(answer(&form, &Fields::default()).unwrap().text(), r#"{"needed":1,"optional":2}"#);
    }

    #[test]
    fn each_field_is_sent_as_the_type_that_its_schema_names() {
        assert_eq!(
            sent(&["007", " 12345678901234567890123 ", "1", "1", "a b\r\nc\r\n", "[{}]"]).unwrap(),
            r#"{"text":"007","count":12345678901234567890123,"mode":7,"dry":false,"paths":["a b","c"],"tree":[{}]}"#
        );
        assert_eq!(
            sent(&[]).unwrap_err(),
            "`text` is required. Fill it in, or switch to JSON to send an empty value"
        );
        assert_eq!(sent(&["a", "1,5"]).unwrap_err(), "`count` needs a number, such as 3 or 0.5");
    }
}
