//! Checks JSON in one pass, and gives its values as slices of the source.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use jiter::JsonErrorType::{
    LoneLeadingSurrogateInHexEscape, NumberOutOfRange, RecursionLimitExceeded, UnexpectedEndOfHexEscape,
};
use jiter::{Jiter, JiterError, JiterErrorType, LinePosition, Peek};
use serde::de::IgnoredAny;

use crate::json::unquoted;
use crate::{Json, Object};

pub(crate) enum ScanError {
    NotUtf8,
    Syntax(String),
    /// It is JSON, but not what was asked for.
    Shape(String),
}

pub(crate) struct Scanner<'a> {
    source: &'a Bytes,
    text: &'a str,
    /// Parses `text` from the offset `origin`.
    json: Jiter<'a>,
    origin: usize,
}

/// Runs `read` on the single JSON value in `source`, and rejects trailing input.
pub(crate) fn scan<T>(
    source: &Bytes,
    read: impl FnOnce(&mut Scanner) -> Result<T, ScanError>,
) -> Result<T, ScanError> {
    let text = simdutf8::basic::from_utf8(source).map_err(|_| ScanError::NotUtf8)?;
    let mut scanner = Scanner { source, text, json: Jiter::new(text), origin: 0 };
    let value = read(&mut scanner)?;
    scanner.step(Jiter::finish).map(|()| value)
}

impl<'a> Scanner<'a> {
    pub fn value(&mut self) -> Result<Json, ScanError> {
        let kind = self.step(Jiter::peek)?;
        self.skip(kind).map(|value| Json(self.source.slice(value)))
    }

    /// A string, decoded.
    pub fn name(&mut self) -> Result<Cow<'static, str>, ScanError> {
        self.expect(Peek::String, "a string")?;
        self.skip(Peek::String).and_then(|string| self.decoded(string))
    }

    /// An object, one level deep. `null` reads as an empty one.
    pub fn object(&mut self) -> Result<Object, ScanError> {
        let mut members = Vec::new();
        match self.step(Jiter::peek)? {
            Peek::Null => self.step(Jiter::known_null)?,
            _ => self.members(|key, json| json.value().map(|value| members.push((key, value))))?,
        }
        Ok(Object { members })
    }

    /// An object as `Ok`, or any other value as `Err`.
    pub fn object_or_other(&mut self) -> Result<Result<Object, Json>, ScanError> {
        match self.step(Jiter::peek)? {
            Peek::Object => self.object().map(Ok),
            _ => self.value().map(Err),
        }
    }

    /// Calls `read` for each member of an object. It must consume the member's value.
    pub fn members(
        &mut self,
        mut read: impl FnMut(Cow<'static, str>, &mut Self) -> Result<(), ScanError>,
    ) -> Result<(), ScanError> {
        self.expect(Peek::Object, "an object")?;
        let mut next = self.key(Jiter::next_object_bytes)?;
        while let Some(key) = next {
            read(self.decoded(key)?, self)?;
            next = self.key(Jiter::next_key_bytes)?;
        }
        Ok(())
    }

    /// Collects the results of `read` for each item of an array.
    pub fn items<T>(
        &mut self,
        read: impl Fn(&mut Self) -> Result<T, ScanError>,
    ) -> Result<Vec<T>, ScanError> {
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

    fn step<T>(
        &mut self,
        step: impl FnOnce(&mut Jiter<'a>) -> Result<T, JiterError>,
    ) -> Result<T, ScanError> {
        step(&mut self.json).map_err(|error| self.syntax(&error))
    }

    /// Skips the next value, and returns its byte range.
    fn skip(&mut self, kind: Peek) -> Result<Range<usize>, ScanError> {
        let start = self.position();
        self.json
            .known_skip(kind)
            .map(|()| start..self.position())
            .or_else(|error| self.skip_with_serde(&error, start, ""))
    }

    /// The byte range of the object's next key, with its quotes.
    fn key(
        &mut self,
        step: impl for<'j> FnOnce(&'j mut Jiter<'a>) -> Result<Option<&'j [u8]>, JiterError>,
    ) -> Result<Option<Range<usize>>, ScanError> {
        let (before, text) = (self.position(), self.text.as_ptr().addr());
        let place = |key: &[u8]| key.as_ptr().addr() - text - 1..key.as_ptr_range().end.addr() - text + 1;
        step(&mut self.json).map(|key| key.map(place)).or_else(|error| {
            let quote = before + self.text[before..].find('"').unwrap_or(0);
            self.skip_with_serde(&error, quote, ":").map(Some)
        })
    }

    /// Skips a value that is valid JSON but that jiter rejects: deep nesting, a huge integer, or the lone surrogate
    /// that JavaScript leaves when it cuts a string. jiter restarts after the value and its `follower`.
    #[cold]
    fn skip_with_serde(
        &mut self,
        error: &JiterError,
        start: usize,
        follower: &str,
    ) -> Result<Range<usize>, ScanError> {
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
        (self.origin, self.json) = (self.text.len() - rest.len(), Jiter::new(rest));
        Ok(start..end)
    }

    #[cold]
    fn syntax(&self, error: &JiterError) -> ScanError {
        ScanError::Syntax(format!(
            "{} at {}",
            error.error_type,
            LinePosition::find(self.source, self.origin + error.index)
        ))
    }

    fn expect(&mut self, kind: Peek, name: &str) -> Result<(), ScanError> {
        if self.step(Jiter::peek)? == kind {
            return Ok(());
        }
        // Parse the value first, since a syntax error is the more useful message.
        self.value()?;
        Err(ScanError::Shape(format!("expected {name} before byte {}", self.position())))
    }

    fn decoded(&self, string: Range<usize>) -> Result<Cow<'static, str>, ScanError> {
        let name = unquoted(&self.text[string]).map_err(|error| ScanError::Shape(error.to_string()))?;
        Ok(name.into_owned().into())
    }
}

impl Json {
    pub fn object(&self) -> Option<Object> {
        self.is_object().then(|| scan(&self.0, |json| json.object()).ok())?
    }

    pub fn items(&self) -> Option<Vec<Json>> {
        scan(&self.0, |json| json.items(Scanner::value)).ok()
    }

    /// The items of an array: each object read, and anything else as it is.
    pub(crate) fn objects(&self) -> Option<Vec<Result<Object, Json>>> {
        scan(&self.0, |json| json.items(Scanner::object_or_other)).ok()
    }

    /// The value under a chain of object keys.
    pub fn at(&self, path: &[&str]) -> Option<Json> {
        path.iter().try_fold(self.clone(), |value, key| value.object()?.get(key).cloned())
    }
}
