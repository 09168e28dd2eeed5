//! Text in which `${VAR}`, `${VAR:-default}` and a leading `~` expand.

use std::fmt;

use crate::{Invalid, is_variable_name, user_secret};

const MAX_DEFAULT_DEPTH: usize = 8;

#[derive(Clone, PartialEq, Eq)]
pub struct Template {
    written: String,
    parts: Vec<Part>,
}

#[derive(Clone, PartialEq, Eq)]
enum Part {
    Text(String),
    Variable { name: String, default: Option<Vec<Part>> },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the variable {variable} is not set")]
pub struct Missing {
    pub variable: String,
}

impl Template {
    /// Reads a URL, a header or a credential, where `~` is ordinary text.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        Self::read(text, false)
    }

    /// Reads a command, an argument, a directory or a variable's value, where a leading `~` is the home folder.
    pub fn parse_with_home(text: &str) -> Result<Self, Invalid> {
        Self::read(text, true)
    }

    /// Escapes `text` so that no variable expands in it.
    pub fn escape(text: &str) -> String {
        text.replace("${", "$${")
    }

    /// Escapes a leading `~`, so that [`Self::parse_with_home`] does not expand it.
    pub fn escape_home(written: &str) -> String {
        let escape = if after_tilde(written.trim_start_matches('$')).is_some() { "$" } else { "" };
        format!("{escape}{written}")
    }

    fn read(text: &str, home: bool) -> Result<Self, Invalid> {
        if text.contains('\0') {
            return Err("contains a NUL character, which no program can be given. Remove it".into());
        }
        Ok(Self { written: text.into(), parts: parts(&mut &*text, home, 0)? })
    }

    pub fn as_written(&self) -> &str {
        &self.written
    }

    /// Every name that [`Self::expand`] may look up.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let mut pending: Vec<&Part> = self.parts.iter().rev().collect();
        std::iter::from_fn(move || {
            loop {
                if let Part::Variable { name, default } = pending.pop()? {
                    pending.extend(default.iter().flatten().rev());
                    return Some(name.as_str());
                }
            }
        })
    }

    /// Returns true if the template is exactly `${NAME:-}`. In `env`, such a variable is left unset if it expands
    /// to nothing.
    pub fn is_optional(&self) -> bool {
        self.written.strip_prefix("${").and_then(|it| it.strip_suffix(":-}")).is_some_and(is_reference)
    }

    /// Calls `replace` with each run of literal text, and whether that text is a variable's default. If it returns
    /// template text, that replaces the run.
    pub fn replace_text(&mut self, replace: &mut dyn FnMut(&str, bool) -> Option<String>) {
        let mut is_changed = false;
        let written = write(&self.parts, false, &mut |text, is_default| {
            replace(text, is_default).inspect(|_| is_changed = true).unwrap_or_else(|| Self::escape(text))
        });
        if let (true, Ok(replaced)) = (is_changed, Self::parse(&written)) {
            *self = replaced;
        }
    }

    /// Expands the variables. As in a shell, a default also replaces an empty value. Values are not expanded
    /// recursively.
    pub fn expand(&self, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, Missing> {
        expand(&self.parts, lookup)
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Template").finish_non_exhaustive()
    }
}

fn expand(parts: &[Part], lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, Missing> {
    let value = |part: &Part| match part {
        Part::Text(text) => Ok(text.clone()),
        Part::Variable { name, default: None } => {
            lookup(name).ok_or_else(|| Missing { variable: name.clone() })
        }
        Part::Variable { name, default: Some(default) } => {
            lookup(name).filter(|value| !value.is_empty()).map_or_else(|| expand(default, lookup), Ok)
        }
    };
    parts.iter().map(value).collect()
}

fn write(parts: &[Part], is_default: bool, text: &mut dyn FnMut(&str, bool) -> String) -> String {
    let written = |part: &Part| match part {
        Part::Text(literal) => text(literal, is_default),
        Part::Variable { name, default: None } => format!("${{{name}}}"),
        Part::Variable { name, default: Some(default) } => {
            format!("${{{name}:-{}}}", write(default, true, text))
        }
    };
    parts.iter().map(written).collect()
}

fn is_reference(name: &str) -> bool {
    is_variable_name(name) || user_secret(name).is_some()
}

fn after_tilde(text: &str) -> Option<&str> {
    text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '}']))
}

/// Reads to the end of the text or, within a default, up to its closing brace.
fn parts(rest: &mut &str, home: bool, depth: usize) -> Result<Vec<Part>, Invalid> {
    let mut parts = Vec::new();
    if home {
        if let Some(after) = after_tilde(rest) {
            parts.push(Part::Variable { name: "HOME".into(), default: None });
            *rest = after;
        } else if after_tilde(rest.trim_start_matches('$')).is_some() {
            *rest = &rest[1..];
        }
    }
    let mut text = String::new();
    while let Some(ch) = rest.chars().next().filter(|&ch| depth == 0 || ch != '}') {
        if let Some(after) = rest.strip_prefix("$${") {
            text.push_str("${");
            *rest = after;
        } else if let Some(after) = rest.strip_prefix("${") {
            let leads = text.is_empty() && parts.is_empty();
            *rest = after;
            parts.extend([Part::Text(std::mem::take(&mut text)), variable(rest, home && leads, depth)?]);
        } else {
            text.push(ch);
            *rest = &rest[ch.len_utf8()..];
        }
    }
    parts.push(Part::Text(text));
    Ok(parts)
}

fn variable(rest: &mut &str, home: bool, depth: usize) -> Result<Part, Invalid> {
    let malformed =
        || Invalid::from("bad variable. Write ${NAME} or ${NAME:-default}, or $${ for a literal ${");
    let (name, after) = rest.split_at(rest.find([':', '}']).ok_or_else(malformed)?);
    if !is_reference(name) || depth > MAX_DEFAULT_DEPTH {
        return Err(malformed());
    }
    *rest = after;
    let mut default = None;
    if let Some(after) = rest.strip_prefix(":-") {
        *rest = after;
        default = Some(parts(rest, home, depth + 1)?);
    }
    *rest = rest.strip_prefix('}').ok_or_else(malformed)?;
    Ok(Part::Variable { name: name.into(), default })
}
