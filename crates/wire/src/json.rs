//! One JSON value, kept as the text that its sender wrote.

use std::borrow::{Borrow, Cow};
use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// Valid JSON on one line. Cloning shares the bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(pub(crate) Bytes);

impl Json {
    pub const NULL: Json = Json::literal("null");
    pub const TRUE: Json = Json::literal("true");
    pub const EMPTY_OBJECT: Json = Json::literal("{}");

    /// `text` must be valid JSON on one line.
    pub const fn literal(text: &'static str) -> Json {
        Json(Bytes::from_static(text.as_bytes()))
    }

    pub fn parse(text: &str) -> serde_json::Result<Json> {
        serde_json::from_str(text)
    }

    pub fn of(value: &(impl Serialize + ?Sized)) -> Json {
        Json(serde_json::to_vec(value).expect("the hub's own values have string keys").into())
    }

    pub fn array(items: impl IntoIterator<Item = impl Borrow<Json>>) -> Json {
        let mut text = vec![b'['];
        for item in items {
            if text.len() > 1 {
                text.push(b',');
            }
            text.extend_from_slice(&item.borrow().0);
        }
        text.push(b']');
        Json(text.into_boxed_slice().into())
    }

    /// The items of two arrays as one, without reading them. Both must have been made by [`Json::array`].
    pub fn followed_by(&self, other: &Json) -> Json {
        match (&self.0[..], &other.0[..]) {
            (b"[]", _) => other.clone(),
            (_, b"[]") => self.clone(),
            (first, second) => Json([&first[..first.len() - 1], b",", &second[1..]].concat().into()),
        }
    }

    /// A copy with `new` in place of `old`, which must be a slice of this value.
    pub fn replacing(&self, old: &Json, new: &Json) -> Json {
        let (before, rest) = self.0.split_at(old.0.as_ptr().addr() - self.0.as_ptr().addr());
        Json([before, &new.0, &rest[old.0.len()..]].concat().into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> &str {
        simdutf8::basic::from_utf8(&self.0).expect("checked when it was read")
    }

    /// A copy that does not keep the buffer of a whole message alive.
    pub fn detached(&self) -> Json {
        Json(Bytes::copy_from_slice(&self.0))
    }

    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_slice(&self.0).ok()
    }

    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        self.is_string().then(|| unquoted(self.text()).ok())?
    }

    pub fn is_null(&self) -> bool {
        self.0.starts_with(b"n")
    }

    pub fn is_true(&self) -> bool {
        self.0.starts_with(b"t")
    }

    pub fn is_string(&self) -> bool {
        self.0.starts_with(b"\"")
    }

    pub fn is_number(&self) -> bool {
        matches!(self.0.first(), Some(b'-' | b'0'..=b'9'))
    }

    pub fn is_object(&self) -> bool {
        self.0.starts_with(b"{")
    }

    /// A substring search, to avoid parsing large values that cannot contain `text`.
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.0, text.as_bytes()).is_some()
    }
}

/// Replaces line breaks with spaces, which is safe because valid JSON has them only between tokens. `None` if there
/// are none.
pub(crate) fn on_one_line(text: &[u8]) -> Option<Bytes> {
    memchr::memchr2(b'\n', b'\r', text)?;
    Some(text.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }).collect())
}

/// Decodes a JSON string that has already been validated.
pub(crate) fn unquoted(quoted: &str) -> serde_json::Result<Cow<'_, str>> {
    match quoted.as_bytes().contains(&b'\\') {
        true => serde_json::from_str(quoted).map(Cow::Owned),
        false => Ok(quoted[1..quoted.len() - 1].into()),
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Json {
        Json::of(text)
    }
}

impl From<u64> for Json {
    fn from(number: u64) -> Json {
        Json(number.to_string().into())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_slice(&self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        let text: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        Ok(Json(on_one_line(text.as_bytes()).unwrap_or_else(|| text.into_boxed_bytes().into())))
    }
}
