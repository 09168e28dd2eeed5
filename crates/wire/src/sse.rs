//! Server-sent events, with a bound on their size.

use std::time::Duration;

use bytes::{Bytes, BytesMut};

use crate::{Frame, LineBuffer, Message};

pub const KEEP_ALIVE: Bytes = Bytes::from_static(b": keep-alive\n\n");

/// Appends the message as one event.
pub fn write(message: &Message, out: &mut Vec<u8>) {
    out.reserve(message.size() + 24);
    out.extend_from_slice(b"event: message\ndata: ");
    message.write(out);
    out.extend_from_slice(b"\n\n");
}

#[derive(Debug, PartialEq)]
pub struct Event {
    /// Empty where the stream named none.
    pub name: Bytes,
    pub data: Bytes,
}

#[derive(Debug, PartialEq)]
pub struct TooLarge;

pub struct Decoder {
    lines: LineBuffer,
    limit: usize,
    name: Bytes,
    data: Vec<Bytes>,
    data_size: usize,
    is_after_cr: bool,
    /// The id of the event being read. It becomes `last_id` only once the event is complete, or resuming would skip
    /// it.
    id: Option<String>,
    /// What a client needs to resume the stream.
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

impl Decoder {
    pub fn new(limit: usize) -> Decoder {
        let (lines, name) = (LineBuffer::new(limit), Bytes::new());
        Decoder {
            lines,
            limit,
            name,
            data: Vec::new(),
            data_size: 0,
            is_after_cr: false,
            id: None,
            last_id: None,
            retry: None,
        }
    }

    /// A line may end in CR, LF or both, and a chunk may end between the two.
    pub fn push(&mut self, mut chunk: &[u8]) {
        while !chunk.is_empty() {
            if std::mem::take(&mut self.is_after_cr) {
                chunk = chunk.strip_prefix(b"\n").unwrap_or(chunk);
            }
            let Some(at) = memchr::memchr(b'\r', chunk) else {
                return self.lines.space().extend_from_slice(chunk);
            };
            let space = self.lines.space();
            space.extend_from_slice(&chunk[..at]);
            space.extend_from_slice(b"\n");
            (chunk, self.is_after_cr) = (&chunk[at + 1..], true);
        }
    }

    pub fn next_event(&mut self) -> Result<Option<Event>, TooLarge> {
        while let Some(frame) = self.lines.next_frame() {
            let Frame::Line(line) = frame else { return Err(TooLarge) };
            let line = line.slice_ref(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line));
            if line.is_empty() {
                match self.take_event() {
                    Some(event) => return Ok(Some(event)),
                    None => continue,
                }
            }
            let (field, rest) = line.split_at(memchr::memchr(b':', &line).unwrap_or(line.len()));
            let value = line.slice_ref(rest.strip_prefix(b": ").or(rest.get(1..)).unwrap_or_default());
            match field {
                b"data" => {
                    self.data_size += value.len() + 1;
                    self.data.push(value);
                }
                b"event" => self.name = value,
                b"id" => self.id = Some(String::from_utf8_lossy(&value).into_owned()),
                b"retry" => {
                    self.retry = String::from_utf8_lossy(&value).parse().ok().map(Duration::from_millis)
                }
                _ => {}
            }
            if self.data_size > self.limit {
                return Err(TooLarge);
            }
        }
        Ok(None)
    }

    /// At the end of the stream: a last event that lacks its blank line, if it holds a whole message.
    pub fn finish(&mut self) -> Option<Event> {
        let last_id = self.last_id.clone();
        self.push(b"\n\n");
        let event =
            self.next_event().ok().flatten().filter(|event| Message::parse(event.data.clone()).is_ok());
        if event.is_none() {
            self.last_id = last_id;
        }
        event
    }

    fn take_event(&mut self) -> Option<Event> {
        if let Some(id) = self.id.take() {
            self.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let name = std::mem::take(&mut self.name);
        self.data_size = 0;
        let data = self.data.drain(..).reduce(|joined, part| {
            let mut joined = BytesMut::from(joined);
            joined.extend_from_slice(b"\n");
            joined.extend_from_slice(&part);
            joined.freeze()
        })?;
        (!data.is_empty()).then_some(Event { name, data })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_resumed_after_its_last_whole_event() {
        for (end, last_id) in [(r#"{"id":1,"res"#, "1"), (r#"{"id":1,"result":{}}"#, "2")] {
            let mut decoder = Decoder::new(100);
            decoder.push(format!("id: 1\ndata:\n\nid: 2\ndata: {end}").as_bytes());
            assert_eq!(decoder.next_event(), Ok(None));
            assert_eq!(decoder.finish().is_some(), last_id == "2");
            assert_eq!(decoder.last_id.as_deref(), Some(last_id));
        }
    }
}
