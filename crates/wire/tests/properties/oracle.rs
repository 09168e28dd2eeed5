//! What must hold for any bytes at all. The fuzzer in `fuzz/` runs the same checks.

use bytes::Bytes;
use serde::de::IgnoredAny;
use serde_json::Value;
use yard_wire::era::adapt_outcome;
use yard_wire::headers::{self, Mirror};
use yard_wire::sse::{Decoder, TooLarge};
use yard_wire::{Frame, Json, LineBuffer, Message, Revision, code};

/// A message that is accepted is written as one line that means what a plain parser read.
pub fn check_message(input: &[u8]) {
    let is_json = str::from_utf8(input).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
    let Ok(message) = Message::parse(Bytes::copy_from_slice(input)).map_err(|malformed| {
        assert!(!is_json || malformed.error.code() != code::PARSE_ERROR);
        let reply = malformed.into_response().to_bytes();
        assert!(!reply.contains(&b'\n') && Message::parse(reply).is_ok());
    }) else {
        return;
    };
    assert!(is_json);
    let written = message.to_bytes();
    assert!(!written.contains(&b'\n') && !written.contains(&b'\r'));
    assert_eq!(Message::parse(written.clone()).unwrap(), message);
    // The plain parser also refuses huge numbers, lone surrogates and deep nesting, which may pass through.
    let Ok(plain) = serde_json::from_slice::<Value>(input) else { return };
    for (key, value) in serde_json::from_slice::<Value>(&written).unwrap().as_object().unwrap() {
        let is_supplied = key == "jsonrpc"
            || (matches!(&**key, "result" | "params")
                && plain[key].is_null()
                && *value == serde_json::json!({}));
        assert!(is_supplied || *value == plain[key], "{key} changed");
    }
    if let Message::Response { id, outcome } = message {
        for revision in Revision::ALL {
            let mut outcome = outcome.clone();
            adapt_outcome("resources/read", &mut outcome, revision);
            serde_json::from_slice::<Value>(&Message::Response { id: id.clone(), outcome }.to_bytes())
                .unwrap();
        }
    }
}

pub fn lines(stream: &[u8], chunk: usize, limit: usize) -> Vec<Frame> {
    let (mut buffer, mut frames) = (LineBuffer::new(limit), Vec::new());
    for chunk in stream.chunks(chunk) {
        buffer.space().extend_from_slice(chunk);
        frames.extend(std::iter::from_fn(|| buffer.next_frame()));
    }
    frames.extend(buffer.finish());
    frames
}

pub fn events(stream: &[u8], chunk: usize, limit: usize) -> Result<Vec<Bytes>, TooLarge> {
    let (mut decoder, mut events) = (Decoder::new(limit), Vec::new());
    for chunk in stream.chunks(chunk) {
        decoder.push(chunk);
        while let Some(event) = decoder.next_event()? {
            events.push(event.data);
        }
    }
    Ok(events)
}

/// Lines are those of a plain split, and neither they nor events depend on how the stream was cut.
pub fn check_framing(stream: &[u8], chunk: usize, limit: usize) {
    let expected = stream.split_inclusive(|byte| *byte == b'\n').map(|line| {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        (line.len() <= limit).then(|| Bytes::copy_from_slice(line.strip_suffix(b"\r").unwrap_or(line)))
    });
    let found = lines(stream, chunk, limit).into_iter().map(|frame| match frame {
        Frame::Line(line) => Some(line),
        Frame::TooLong { head, tail } => Frame::id_at_edge(&head, &tail).and(None),
    });
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    assert_eq!(events(stream, chunk, limit), events(stream, usize::MAX, limit));
}

/// Any text survives a header, and any schema gives header names or a reason.
pub fn check_headers(text: &str) {
    let header = headers::encode(text);
    assert!(header.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && header.trim() == header);
    assert_eq!(headers::decode(&header).as_deref(), Some(text));
    let mirrors = Json::parse(text).ok().and_then(|schema| Mirror::all_in(&schema).ok());
    assert!(mirrors.iter().flatten().all(|mirror| mirror.header.bytes().all(|byte| byte.is_ascii_graphic())));
}
