//! Typed access to YAML nodes. Each error carries the line and the path of keys.

use std::collections::HashSet;
use std::fmt::Display;
use std::str::FromStr;

use indexmap::IndexMap;

use crate::keys::{self, Choice, Key};
use crate::yaml::{Node, Value};
use crate::{Error, Template};

#[derive(Clone)]
pub struct Field<'a> {
    pub node: &'a Node,
    line: usize,
    path: String,
}

/// A map whose keys are fixed.
pub struct Section<'a>(IndexMap<&'a str, Field<'a>>);

impl<'a> Field<'a> {
    pub fn root(node: &'a Node) -> Self {
        Self { node, line: node.line, path: String::new() }
    }

    pub fn error(&self, message: impl Display) -> Error {
        let mut error = Error::at(self.line, message);
        error.key = self.path.clone();
        error
    }

    pub fn text(&self) -> Result<&'a str, Error> {
        self.node.text().ok_or_else(|| match self.node.value {
            Value::Empty => self.error("a value is missing. Write \"\" for an empty one"),
            _ => self.error("expected one value, not a list or a map. If it is text, put it in quotes"),
        })
    }

    pub fn parse<T, E: Display>(&self, parse: impl FnOnce(&'a str) -> Result<T, E>) -> Result<T, Error> {
        parse(self.text()?).map_err(|invalid| self.error(invalid))
    }

    pub fn number<T: FromStr>(&self) -> Result<T, Error> {
        self.parse(|text| text.parse().map_err(|_| "expected a whole number above 0, of a usual size"))
    }

    pub fn flag(&self) -> Result<bool, Error> {
        self.parse(|text| match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err("expected true or false"),
        })
    }

    pub fn choice<T: Choice>(&self) -> Result<T, Error> {
        let (text, names) = (self.text()?, T::names());
        let chosen = names.iter().position(|name| name.eq_ignore_ascii_case(text)).map(|index| T::ALL[index]);
        chosen.ok_or_else(|| self.error(format!("expected one of: {}", names.join(", "))))
    }

    /// A template in which a leading `~` is the home folder.
    pub fn path_template(&self) -> Result<Template, Error> {
        self.parse(Template::parse_with_home)
    }

    pub fn list<T>(&self, read: impl Fn(&Field<'a>) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let Value::List(items) = &self.node.value else {
            return Err(self.error("expected a list, such as [\"first\", \"second\"]"));
        };
        items.iter().map(|node| read(&Field { node, line: node.line, path: self.path.clone() })).collect()
    }

    /// The pairs of a map, with those that `<<` merges in.
    pub fn pairs(&self) -> Result<IndexMap<&'a str, Field<'a>>, Error> {
        let pairs = match &self.node.value {
            Value::Map { pairs, .. } => pairs,
            _ if self.node.is_empty() => return Ok(IndexMap::new()),
            _ => return Err(self.error("expected `key: value` pairs, with a space after each colon")),
        };
        let (mut fields, mut written) = (IndexMap::new(), HashSet::new());
        for (key, node) in pairs.iter() {
            let name = Field { node: key, line: key.line, path: self.path.clone() }.text()?;
            let field = Field { node, line: key.line, path: self.path_to(name, node) };
            if !written.insert(name) {
                return Err(field.error("appears twice. Remove or rename one"));
            }
            if name != "<<" {
                fields.insert(name, field);
                continue;
            }
            let merged = Field { path: self.path.clone(), ..field };
            let maps = match node.value {
                Value::List(_) => merged.list(Field::pairs)?,
                _ => vec![merged.pairs()?],
            };
            for (name, field) in maps.into_iter().flatten() {
                fields.entry(name).or_insert(field);
            }
        }
        Ok(fields)
    }

    /// The dotted path to `key`, for errors. It omits a key that may be part of a mistyped secret, as in `{
    /// TOKEN:abc }` or `{ TOKEN: ab,cd }`.
    fn path_to(&self, key: &str, value: &Node) -> String {
        let wordlike = key.len() <= 64 && key.chars().all(|it| it.is_alphanumeric() || "_-. ".contains(it));
        let in_braces = matches!(self.node.value, Value::Map { in_braces: true, .. });
        match (wordlike && !(in_braces && matches!(value.value, Value::Empty)), self.path.as_str()) {
            (false, path) => path.into(),
            (true, "") => key.into(),
            (true, path) => format!("{path}.{key}"),
        }
    }

    /// Reads a map that may have only the `known` keys. Keys that start with `x-` are ignored, so that users can
    /// keep notes and anchors in them.
    pub fn section(&self, known: &[Key]) -> Result<Section<'a>, Error> {
        let fields = self.pairs()?;
        let is_allowed = |name: &str| name.starts_with("x-") || known.iter().any(|key| key.name == name);
        match fields.iter().find(|(name, _)| !is_allowed(name)) {
            Some((key, field)) => {
                Err(field.error(format!("unknown key. {}", super::hints::for_key(key, known))))
            }
            None => Ok(Section(fields)),
        }
    }
}

impl<'a> Section<'a> {
    /// A key whose value is null counts as absent, except in `cwd: ~`, which means the home folder.
    pub fn get(&self, key: Key) -> Option<&Field<'a>> {
        let is_home = |field: &Field| key.name == keys::entry::CWD.name && field.node.text() == Some("~");
        self.0.get(key.name).filter(|field| !field.node.is_null() || is_home(field))
    }

    /// For a key that protects, which must not be taken as absent by mistake. An explicit `null` still is.
    pub fn get_even_if_empty(&self, key: Key) -> Option<&Field<'a>> {
        self.get(key).or(self.0.get(key.name).filter(|field| matches!(field.node.value, Value::Empty)))
    }

    pub fn read<T>(
        &self,
        key: Key,
        read: impl FnOnce(&Field<'a>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        self.get(key).map(read).transpose()
    }
}
