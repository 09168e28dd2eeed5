//! Checks JSON in one pass, and gives its values as slices of the source.

use std::borrow::Cow;

use bytes::Bytes;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use smallvec::SmallVec;

use crate::names::interned;
use crate::{Json, Object};

pub(crate) enum Fault {
    NotUtf8,
    Syntax(JiterError),
    /// It is JSON, but not what was asked for.
    Shape(String),
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Fault {
        Fault::Syntax(error)
    }
}

pub(crate) struct Scanner<'a> {
    source: &'a Bytes,
    text: &'a str,
    json: Jiter<'a>,
    depth: usize,
    /// The deepest nesting so far.
    pub deepest: usize,
}

/// Gives what `read` makes of the one value in `source`.
pub(crate) fn scan<T>(
    source: &Bytes,
    mut read: impl FnMut(&mut Scanner) -> Result<T, Fault>,
) -> Result<T, Fault> {
    use JsonErrorType::{LoneLeadingSurrogateInHexEscape, UnexpectedEndOfHexEscape};
    let text = simdutf8::basic::from_utf8(source).map_err(|_| Fault::NotUtf8)?;
    let mut checked = Cow::Borrowed(text);
    loop {
        let mut scanner =
            Scanner { source, text, json: Jiter::new(checked.as_bytes()), depth: 0, deepest: 0 };
        match read(&mut scanner).and_then(|value| Ok(scanner.json.finish().map(|()| value)?)) {
            // JSON allows half of a surrogate pair, and JavaScript writes one when it cuts a string short.
            // jiter refuses those, so it gets a copy with other characters in their places.
            Err(Fault::Syntax(JiterError {
                error_type:
                    JiterErrorType::JsonError(LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape),
                ..
            })) if matches!(checked, Cow::Borrowed(_)) => {
                checked = text.replace(r"\ud", r"\u0").replace(r"\uD", r"\u0").into();
            }
            outcome => return outcome,
        }
    }
}

impl<'a> Scanner<'a> {
    /// Any value. It keeps its own stack, so that no nesting is too deep for it.
    pub fn value(&mut self) -> Result<Json, Fault> {
        let mut next = self.json.peek()?;
        let start = self.json.current_index();
        let mut open = SmallVec::<[Peek; 32]>::new();
        loop {
            let has_content = match next {
                Peek::Array | Peek::Object => {
                    self.deepest = self.deepest.max(self.depth + open.len() + 1);
                    match next {
                        Peek::Array => self.json.known_array()?.is_some(),
                        _ => self.json.next_object_bytes()?.is_some(),
                    }
                }
                Peek::String => self.json.known_bytes().map(|_| false)?,
                _ => self.json.known_skip(next).map(|()| false)?,
            };
            if has_content {
                open.push(next);
            } else {
                while !match open.last() {
                    Some(&Peek::Array) => self.json.array_step()?.is_some(),
                    Some(_) => self.json.next_key_bytes()?.is_some(),
                    None => return Ok(Json(self.source.slice(start..self.json.current_index()))),
                } {
                    open.pop();
                }
            }
            next = self.json.peek()?;
        }
    }

    /// A string, decoded.
    pub fn text(&mut self) -> Result<Cow<'a, str>, Fault> {
        self.expect(Peek::String, "a string")?;
        let start = self.json.current_index();
        let length = self.json.known_bytes()?.len();
        self.decoded(start, length)
    }

    /// An object, one level deep. `null` reads as an empty one.
    pub fn object(&mut self) -> Result<Object, Fault> {
        let mut members = Vec::new();
        match self.json.peek()? {
            Peek::Null => self.json.known_null()?,
            _ => self
                .members(|key, scanner| scanner.value().map(|value| members.push((interned(key), value))))?,
        }
        Ok(Object { members })
    }

    /// Has `read` take the value of each member of an object.
    pub fn members(
        &mut self,
        mut read: impl FnMut(&str, &mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.expect(Peek::Object, "an object")?;
        self.depth += 1;
        let origin = self.json.slice_to_current(0).as_ptr().addr();
        let mut key = self.json.next_object_bytes()?;
        while let Some((start, length)) = key.map(|key| (key.as_ptr().addr() - origin - 1, key.len())) {
            read(&self.decoded(start, length)?, self)?;
            key = self.json.next_key_bytes()?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// What `read` makes of each item of an array.
    pub fn items<T>(&mut self, read: impl Fn(&mut Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        self.expect(Peek::Array, "an array")?;
        let (mut items, mut next) = (Vec::new(), self.json.known_array()?);
        while next.is_some() {
            items.push(read(self)?);
            next = self.json.array_step()?;
        }
        Ok(items)
    }

    fn expect(&mut self, kind: Peek, name: &str) -> Result<(), Fault> {
        if self.json.peek()? == kind {
            return Ok(());
        }
        // A fault of syntax is the better explanation.
        self.value()?;
        Err(Fault::Shape(format!("expected {name} before byte {}", self.json.current_index())))
    }

    /// The string with its opening quote at `start`, and `length` bytes between its quotes.
    fn decoded(&self, start: usize, length: usize) -> Result<Cow<'a, str>, Fault> {
        unquoted(&self.text[start..start + length + 2]).map_err(|error| Fault::Shape(error.to_string()))
    }
}

/// The value of a string that has been checked.
pub(crate) fn unquoted(quoted: &str) -> serde_json::Result<Cow<'_, str>> {
    match quoted.as_bytes().contains(&b'\\') {
        true => serde_json::from_str(quoted).map(Cow::Owned),
        false => Ok(quoted[1..quoted.len() - 1].into()),
    }
}
