//! The form for an entry. Only the fields that a person changed are applied, so the rest of the entry stays
//! as it was written.

use serde_json::{Map, Value, json};
use yard_config::{Entry, env_line, parse_env_lines};
use yard_journal::Journal;

use super::parse::parse;
use super::secrets::{Hidden, PLACEHOLDER_START};
use super::settings::{ADVANCED, BASIC, Setting, Shape};
use crate::reply::{Fields, UiError};

/// Each kind of server with its label, and the setting that makes a server one of that kind.
const KINDS: [(&str, &str, &str); 4] = [
    ("npm", "npm", "package.npm"),
    ("pypi", "PyPI", "package.pypi"),
    ("command", "Command", "command"),
    ("url", "URL", "url"),
];

#[derive(Default)]
pub struct EntryForm {
    /// The entry, with a placeholder for each hidden value.
    shown: Value,
    hidden: Hidden,
}

pub struct Input {
    pub setting: &'static Setting,
    pub value: String,
}

impl EntryForm {
    pub fn of(entry: &Entry, journal: &Journal) -> EntryForm {
        let (shown, hidden) = Hidden::extract(entry, journal);
        EntryForm { shown, hidden }
    }

    /// Each kind of server with its label, and whether this entry is of that kind.
    pub fn kinds(&self) -> [(&'static str, &'static str, bool); 4] {
        let own = KINDS.iter().find(|(.., path)| !self.at(path).is_null()).unwrap_or(&KINDS[0]);
        KINDS.map(|(kind, label, _)| (kind, label, kind == own.0))
    }

    pub fn basic(&self) -> Vec<Input> {
        BASIC.iter().map(|setting| Input { setting, value: self.text(setting) }).collect()
    }

    pub fn advanced(&self) -> Vec<Input> {
        ADVANCED.iter().map(|setting| Input { setting, value: self.text(setting) }).collect()
    }

    pub fn hides_values(&self) -> bool {
        self.shown.to_string().contains(PLACEHOLDER_START)
    }

    pub fn apply(&self, fields: &Fields) -> Result<Entry, UiError> {
        let kind = fields.get("kind");
        let source = KINDS.iter().find(|(known, ..)| *known == kind);
        if source.is_none_or(|(.., path)| fields.filled(path).is_none()) {
            return Err(UiError::invalid("Say what to run: a package, a program or an address"));
        }
        let mut entry = if self.shown.is_null() { json!({}) } else { self.shown.clone() };
        for setting in BASIC.iter().chain(ADVANCED) {
            let typed = fields.get(setting.path).replace("\r\n", "\n");
            if !setting.kinds.split(' ').any(|it| it == kind) {
                put(&mut entry, setting.path, None);
            } else if typed != self.text(setting) {
                put(&mut entry, setting.path, read(setting, &typed)?);
            }
        }
        if kind != "url" {
            put(&mut entry, "oauth", None);
        }
        if kind == "url" {
            put(&mut entry, "sandbox", None);
        }
        self.hidden.restore(&mut entry)?;
        parse(&entry)
    }

    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(&self.shown, |value, key| &value[key])
    }

    fn text(&self, setting: &Setting) -> String {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let lines: Vec<_> = match (self.at(setting.path), &setting.shape) {
            (Value::Null, _) => Vec::new(),
            (_, Shape::Flag(_)) => vec!["on".into()],
            (Value::Array(items), _) => items.iter().map(plain).collect(),
            (Value::Object(pairs), Shape::Pairs(between)) => {
                pairs.iter().map(|(name, value)| format!("{name}{between}{}", plain(value))).collect()
            }
            (Value::Object(pairs), Shape::Dotenv) => {
                pairs.iter().map(|(name, value)| env_line(name, &plain(value))).collect()
            }
            (single, _) => vec![plain(single)],
        };
        lines.join("\n")
    }
}

fn read(setting: &Setting, typed: &str) -> Result<Option<Value>, UiError> {
    let lines = typed.lines().map(str::trim).filter(|line| !line.is_empty());
    Ok(Some(match setting.shape {
        _ if typed.trim().is_empty() => return Ok(None),
        Shape::Text | Shape::Choice(_) => typed.trim().into(),
        Shape::Flag(ticked) => ticked.into(),
        Shape::Lines => lines.collect(),
        Shape::Dotenv => {
            let variables =
                parse_env_lines(typed).map_err(|it| UiError::invalid(format!("{}, {it}", setting.label)))?;
            let mut pairs = Map::new();
            for (name, value) in variables {
                if pairs.insert(name.clone(), value.into()).is_some() {
                    return Err(UiError::invalid(format!(
                        "{}: two lines have the same name, {name}. Remove one",
                        setting.label
                    )));
                }
            }
            pairs.into()
        }
        Shape::Pairs(between) => {
            let mut pairs = Map::new();
            for (at, line) in lines.enumerate() {
                let refuse = |fault| UiError::invalid(format!("{}, line {}: {fault}", setting.label, at + 1));
                let pair = line.split_once(between.trim());
                let (name, value) =
                    pair.ok_or_else(|| refuse(format!("write it as `NAME{between}value`")))?;
                if pairs.insert(name.trim().into(), value.trim().into()).is_some() {
                    return Err(refuse("an earlier line has the same name. Remove one".into()));
                }
            }
            pairs.into()
        }
    }))
}

/// Sets the value at a dotted path. `None` removes the setting, and its parent if that is then empty.
fn put(entry: &mut Value, path: &str, value: Option<Value>) {
    let Value::Object(members) = entry else { return };
    let (key, value) = match path.split_once('.') {
        None => (path, value),
        Some((key, inner)) => {
            let mut group = members.get(key).cloned().unwrap_or(json!({}));
            put(&mut group, inner, value);
            (key, (group != json!({})).then_some(group))
        }
    };
    match value {
        Some(value) => members.insert(key.into(), value),
        None => members.shift_remove(key),
    };
}
