//! Checks JSON in one pass, and gives its values as slices of the source.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use jiter::JsonErrorType::{
    LoneLeadingSurrogateInHexEscape, NumberOutOfRange, RecursionLimitExceeded, UnexpectedEndOfHexEscape,
};
use jiter::{Jiter, JiterError, JiterErrorType, LinePosition, Peek};
use serde::de::IgnoredAny;

use crate::{Json, Object, names};

pub(crate) enum Fault {
    NotUtf8,
    Syntax(String),
    /// It is JSON, but not what was asked for.
    Shape(String),
}

pub(crate) struct Scanner<'a> {
    source: &'a Bytes,
    text: &'a str,
    /// It reads `text` from `origin` on.
    json: Jiter<'a>,
    origin: usize,
}

/// Gives what `read` makes of the one value in `source`.
pub(crate) fn scan<T>(
    source: &Bytes,
    read: impl FnOnce(&mut Scanner) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let text = simdutf8::basic::from_utf8(source).map_err(|_| Fault::NotUtf8)?;
    let mut scanner = Scanner { source, text, json: Jiter::new(source), origin: 0 };
    let value = read(&mut scanner)?;
    scanner.step(Jiter::finish).map(|()| value)
}

impl<'a> Scanner<'a> {
    pub fn value(&mut self) -> Result<Json, Fault> {
        let kind = self.step(Jiter::peek)?;
        self.skip(kind).map(|value| Json(self.source.slice(value)))
    }

    /// A string, decoded.
    pub fn name(&mut self) -> Result<Cow<'static, str>, Fault> {
        self.expect(Peek::String, "a string")?;
        self.skip(Peek::String).and_then(|string| self.decoded(string))
    }

    /// An object, one level deep. `null` reads as an empty one.
    pub fn object(&mut self) -> Result<Object, Fault> {
        let mut members = Vec::new();
        match self.step(Jiter::peek)? {
            Peek::Null => self.step(Jiter::known_null)?,
            _ => self.members(|key, json| json.value().map(|value| members.push((key, value))))?,
        }
        Ok(Object { members })
    }

    /// An object, or else the value that stands there.
    pub fn object_or_other(&mut self) -> Result<Result<Object, Json>, Fault> {
        match self.step(Jiter::peek)? {
            Peek::Object => self.object().map(Ok),
            _ => self.value().map(Err),
        }
    }

    /// Has `read` take the value of each member of an object.
    pub fn members(
        &mut self,
        mut read: impl FnMut(Cow<'static, str>, &mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.expect(Peek::Object, "an object")?;
        let mut next = self.key(Jiter::next_object_bytes)?;
        while let Some(key) = next {
            read(self.decoded(key)?, self)?;
            next = self.key(Jiter::next_key_bytes)?;
        }
        Ok(())
    }

    /// What `read` makes of each item of an array.
    pub fn items<T>(&mut self, read: impl Fn(&mut Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        self.expect(Peek::Array, "an array")?;
        let (mut items, mut next) = (Vec::new(), self.step(Jiter::known_array)?);
        while next.is_some() {
            items.push(read(self)?);
            next = self.step(Jiter::array_step)?;
        }
        Ok(items)
    }

    fn position(&self) -> usize {
        self.origin + self.json.current_index()
    }

    fn step<T>(&mut self, step: impl FnOnce(&mut Jiter<'a>) -> Result<T, JiterError>) -> Result<T, Fault> {
        step(&mut self.json).map_err(|error| self.syntax(&error))
    }

    /// Where the next value stands.
    fn skip(&mut self, kind: Peek) -> Result<Range<usize>, Fault> {
        let start = self.position();
        self.json
            .known_skip(kind)
            .map(|()| start..self.position())
            .or_else(|error| self.step_over(&error, start, ""))
    }

    /// Where the object's next key stands, with its quotes.
    fn key(
        &mut self,
        step: impl for<'j> FnOnce(&'j mut Jiter<'a>) -> Result<Option<&'j [u8]>, JiterError>,
    ) -> Result<Option<Range<usize>>, Fault> {
        let (before, text) = (self.position(), self.text.as_ptr().addr());
        let place = |key: &[u8]| key.as_ptr().addr() - text - 1..key.as_ptr_range().end.addr() - text + 1;
        step(&mut self.json).map(|key| key.map(place)).or_else(|error| {
            let quote = before + self.text[before..].find('"').unwrap_or(0);
            self.step_over(&error, quote, ":").map(Some)
        })
    }

    /// JSON allows any depth, integers of any length, and the half of a surrogate pair that JavaScript leaves when
    /// it cuts a string short. jiter refuses these, so it starts anew after such a value and what must follow it.
    #[cold]
    fn step_over(&mut self, error: &JiterError, start: usize, follower: &str) -> Result<Range<usize>, Fault> {
        let may_be_valid = matches!(
            error.error_type,
            JiterErrorType::JsonError(
                LoneLeadingSurrogateInHexEscape
                    | UnexpectedEndOfHexEscape
                    | NumberOutOfRange
                    | RecursionLimitExceeded
            )
        );
        let mut values = serde_json::Deserializer::from_str(&self.text[start..]).into_iter::<IgnoredAny>();
        let end =
            (may_be_valid && matches!(values.next(), Some(Ok(_)))).then(|| start + values.byte_offset());
        let rest = |end: usize| match follower {
            "" => Some(&self.text[end..]),
            _ => self.text[end..].trim_start_matches([' ', '\t', '\n', '\r']).strip_prefix(follower),
        };
        let (end, rest) = end.and_then(|end| Some((end, rest(end)?))).ok_or_else(|| self.syntax(error))?;
        (self.origin, self.json) = (self.text.len() - rest.len(), Jiter::new(rest.as_bytes()));
        Ok(start..end)
    }

    #[cold]
    fn syntax(&self, error: &JiterError) -> Fault {
        Fault::Syntax(format!(
            "{} at {}",
            error.error_type,
            LinePosition::find(self.source, self.origin + error.index)
        ))
    }

    fn expect(&mut self, kind: Peek, name: &str) -> Result<(), Fault> {
        if self.step(Jiter::peek)? == kind {
            return Ok(());
        }
        // A fault of syntax is the better explanation.
        self.value()?;
        Err(Fault::Shape(format!("expected {name} before byte {}", self.position())))
    }

    fn decoded(&self, string: Range<usize>) -> Result<Cow<'static, str>, Fault> {
        if let Some(name) = names::frequent(&self.source[string.start + 1..string.end - 1]) {
            return Ok(name);
        }
        let name = unquoted(&self.text[string]).map_err(|error| Fault::Shape(error.to_string()))?;
        Ok(name.into_owned().into())
    }
}

/// The value of a string that has been checked.
pub(crate) fn unquoted(quoted: &str) -> serde_json::Result<Cow<'_, str>> {
    match quoted.as_bytes().contains(&b'\\') {
        true => serde_json::from_str(quoted).map(Cow::Owned),
        false => Ok(quoted[1..quoted.len() - 1].into()),
    }
}
