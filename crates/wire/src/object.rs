//! A JSON object read one level deep, so that members can be spliced while the rest stays bytes.

use std::borrow::Cow;

use crate::{Json, Sink};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object {
    /// Keys are decoded, so that `"n\u0061me"` is `name`.
    pub(crate) members: Vec<(Cow<'static, str>, Json)>,
}

impl Object {
    pub const fn new() -> Object {
        Object { members: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        Some(&self.members[self.position(key)?].1)
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.members.iter().position(|(name, _)| name == key)
    }

    pub fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        self.get(key)?.as_str()
    }

    pub fn object(&self, key: &str) -> Option<Object> {
        self.get(key)?.object()
    }

    /// Replaces a member where it stands, or adds it at the end.
    pub fn set(&mut self, key: &'static str, value: impl Into<Json>) {
        self.put(key.into(), value.into());
    }

    pub fn insert(&mut self, key: &str, value: Json) {
        self.put(key.to_owned().into(), value);
    }

    pub fn set_default(&mut self, key: &'static str, value: Json) {
        if self.get(key).is_none() {
            self.set(key, value);
        }
    }

    #[must_use]
    pub fn with(mut self, key: &'static str, value: impl Into<Json>) -> Object {
        self.set(key, value);
        self
    }

    fn put(&mut self, key: Cow<'static, str>, value: Json) {
        match self.members.iter_mut().find(|(name, _)| *name == key) {
            Some(member) => member.1 = value,
            None => self.members.push((key, value)),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let at = self.position(key)?;
        Some(self.members.remove(at).1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.members.iter().map(|(key, value)| (&**key, value))
    }

    /// A duplicate key. Case is ignored, as it is by Go's JSON decoder.
    pub fn repeated_key(&self) -> Option<&str> {
        let mut seen = std::collections::HashSet::new();
        self.iter().map(|(key, _)| key).find(|key| !seen.insert(key.to_ascii_lowercase()))
    }

    pub(crate) fn size(&self) -> usize {
        2 + self.members.iter().map(|(key, value)| key.len() + value.0.len() + 4).sum::<usize>()
    }

    pub(crate) fn write(&self, out: &mut impl Sink) {
        out.put(b"{");
        for (index, (key, value)) in self.members.iter().enumerate() {
            if index > 0 {
                out.put(b",");
            }
            out.put_string(key);
            out.put(b":");
            out.share(&value.0);
        }
        out.put(b"}");
    }

    pub fn to_json(&self) -> Json {
        let mut text = Vec::with_capacity(self.size());
        self.write(&mut text);
        Json(text.into())
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Json {
        object.to_json()
    }
}
