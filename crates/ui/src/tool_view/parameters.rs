//! The fields of a form, from a JSON Schema.

use askama::Template;
use serde_json::Value;
use yard_journal::Journal;
use yard_store::stable_id;
use yard_wire::Json;

use crate::text::DisplayText;

/// How many references and wrappers are followed to find a parameter's type.
const MAX_SCHEMA_DEPTH: usize = 8;
/// A schema may contain itself. Past either bound, an object is typed as JSON.
const MAX_NESTING: usize = 3;
const MAX_FIELDS: usize = 300;
/// Each parameter's field has a name that starts with this.
pub(super) const FIELD_PREFIX: &str = "p-";

#[derive(Template)]
#[template(path = "parameter.html")]
pub struct Parameter {
    pub(super) key: String,
    /// The name of its field. It follows from the keys that lead to it, so it holds when the schema changes.
    pub(super) field: String,
    pub(super) label: String,
    title: Option<String>,
    kind: String,
    description: String,
    pub(super) default: Option<Value>,
    shown_default: String,
    pub(super) is_required: bool,
    pub(super) control: Control,
}

pub(super) enum Control {
    Text,
    Number,
    OneOf(Vec<Choice>),
    /// A list of some of these.
    SomeOf(Vec<Choice>),
    /// A list of strings.
    Lines,
    Object(Vec<Parameter>),
    Json,
}

pub(super) struct Choice {
    /// What the form sends. It follows from the value, which may hold a secret.
    pub id: String,
    pub value: Value,
    label: String,
}

/// `scope` tells the fields apart from those of another schema in the same form.
pub fn parameters(schema: Option<Json>, scope: &str, journal: &Journal) -> Vec<Parameter> {
    let root: Value = schema.and_then(|schema| schema.read()).unwrap_or_default();
    let schema = if root["properties"].is_object() { &root } else { resolve(&root, &root) };
    FormBuilder { root: &root, journal, fields: 0 }.properties(schema, scope, 0)
}

struct FormBuilder<'a> {
    root: &'a Value,
    journal: &'a Journal,
    fields: usize,
}

impl FormBuilder<'_> {
    fn properties(&mut self, schema: &Value, scope: &str, depth: usize) -> Vec<Parameter> {
        let describe = |(key, outer): (&String, &Value)| {
            self.fields += 1;
            let (inner, field) =
                (resolve(outer, self.root), format!("{FIELD_PREFIX}{}", id(&format!("{scope}/{key}"))));
            let control = self.control(inner, &field, depth);
            let said = |word: &str| [&outer[word], &inner[word]].into_iter().find(|it| !it.is_null());
            let shown = |word| said(word).map(|value| self.shown(value));
            Parameter {
                key: key.clone(),
                field,
                label: self.journal.mask_result(key),
                title: shown("title").filter(|title| !title.replace(' ', "_").eq_ignore_ascii_case(key)),
                kind: match (&control, type_of(inner)) {
                    (Control::Lines, _) => "strings, one a line".into(),
                    (Control::Json, kind) => format!("{}, as JSON", kind.unwrap_or("any value")),
                    (_, kind) => kind.unwrap_or_default().into(),
                },
                description: shown("description").unwrap_or_default().truncated(2000),
                default: said("default").cloned(),
                shown_default: shown("default").unwrap_or_default(),
                is_required: schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == key)),
                control,
            }
        };
        schema["properties"].as_object().into_iter().flatten().map(describe).collect()
    }

    fn control(&mut self, schema: &Value, field: &str, depth: usize) -> Control {
        if let Some(choices) = self.choices(schema) {
            return Control::OneOf(choices);
        }
        let items = resolve(&schema["items"], self.root);
        let has_properties = schema["properties"].as_object().is_some_and(|it| !it.is_empty());
        match type_of(schema) {
            Some("boolean") => {
                Control::OneOf([true, false].map(|it| self.choice(&it.into(), &Value::Null)).into())
            }
            Some("string") => Control::Text,
            Some("integer" | "number") => Control::Number,
            Some("array") => match self.choices(items) {
                Some(choices) => Control::SomeOf(choices),
                None if type_of(items) == Some("string") => Control::Lines,
                None => Control::Json,
            },
            Some("object") | None if has_properties && depth < MAX_NESTING && self.fields < MAX_FIELDS => {
                Control::Object(self.properties(schema, field, depth + 1))
            }
            _ => Control::Json,
        }
    }

    /// The values of an `enum`, or of a union of constants.
    fn choices(&self, schema: &Value) -> Option<Vec<Choice>> {
        let constants = |schema: &Value| match (schema["enum"].as_array(), schema.get("const")) {
            (Some(values), _) => Some(
                values.iter().enumerate().map(|(at, it)| self.choice(it, &schema["enumNames"][at])).collect(),
            ),
            (_, Some(value)) => Some(vec![self.choice(value, &schema["title"])]),
            _ => None,
        };
        constants(schema).or_else(|| {
            let options = ["oneOf", "anyOf"].iter().find_map(|word| schema[word].as_array())?;
            let options = options.iter().filter(|option| option["type"] != "null");
            let all: Vec<Vec<_>> =
                options.map(|it| constants(resolve(it, self.root))).collect::<Option<_>>()?;
            Some(all.into_iter().flatten().collect())
        })
    }

    fn choice(&self, value: &Value, title: &Value) -> Choice {
        let label = match title.is_string() && title != value {
            true => format!("{} ({})", self.shown(title), self.shown(value)),
            false => self.shown(value),
        };
        Choice { id: id(&value.to_string()), value: value.clone(), label }
    }

    fn shown(&self, value: &Value) -> String {
        self.journal.mask_result(&value.as_str().map_or_else(|| value.to_string(), String::from))
    }
}

fn id(text: &str) -> String {
    format!("{:016x}", stable_id(text))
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
