use bytes::Bytes;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use yard_wire::{Frame, Message, headers, sse};

use crate::documents::{characters, message, object};
use crate::oracle::{check_framing, check_headers, events, lines};

const PIECES: &[&str] =
    &["data:", "data: x", "event: e", "id: 1", ":", " ", "\n", "\n\n", "\r\n", "\r", "\u{feff}"];

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn framing_does_not_depend_on_how_the_stream_is_cut(
        pieces in vec((select(PIECES), prop_oneof![9 => Just(1), 1 => 1..300_usize]), 0..40),
        chunk in 1..700_usize,
        limit in 1..900_usize,
    ) {
        let stream: String = pieces.iter().map(|(piece, times)| piece.repeat(*times)).collect();
        check_framing(stream.as_bytes(), chunk, limit);
    }

    #[test]
    fn events_carry_messages_whole(texts in vec(message(), 0..4), chunk in 1..200_usize) {
        let sent: Vec<_> = texts.into_iter().map(|text| Message::parse(text.into()).unwrap()).collect();
        let mut stream = Vec::new();
        for message in &sent {
            stream.extend(sse::KEEP_ALIVE);
            sse::write(message, &mut stream);
        }
        let expected: Vec<Bytes> = sent.iter().map(Message::to_bytes).collect();
        prop_assert_eq!(events(&stream, chunk, 1 << 20), Ok(expected));
    }

    #[test]
    fn an_event_may_spread_over_lines_with_any_line_end(
        parts in vec(select(&["{", "  \"a\": 1,", "data: x", ":"][..]), 1..5),
        end in select(&["\n", "\r\n", "\r"][..]),
        chunk in 1..30_usize,
    ) {
        let event: String = parts.iter().map(|part| format!("data: {part}{end}")).collect();
        let stream = format!("\u{feff}{event}{end}{event}{end}");
        prop_assert_eq!(events(stream.as_bytes(), chunk, 1000), Ok(vec![Bytes::from(parts.join("\n")); 2]));
    }

    #[test]
    fn a_line_that_is_too_long_still_names_its_request(
        id in any::<u32>(),
        body in object(),
        layout in select(&[
            r#"{"jsonrpc":"2.0","id":ID,"result":BODY}"#,
            r#"{"jsonrpc": "2.0", "id": ID, "result": BODY}"#,
            r#"{"result":BODY,"jsonrpc":"2.0","id":ID}"#,
            r#"{"result":BODY,"id":ID,"jsonrpc":"2.0"}"#,
        ][..]),
        chunk in 1..700_usize,
    ) {
        let body = format!(r#"{{"text":"{}","more":{},"id":5}}"#, "x".repeat(1000), body.replace('\n', " "));
        let line = layout.replace("ID", &id.to_string()).replace("BODY", &body);
        let frames = lines(format!("{line}\nnext\n").as_bytes(), chunk, 600);
        let [Frame::TooLong { head, tail }, Frame::Line(next)] = &frames[..] else { panic!("{frames:?}") };
        prop_assert_eq!((Frame::id_at_edge(head, tail), &next[..]), (Some(u64::from(id).into()), &b"next"[..]));
    }

    #[test]
    fn any_text_survives_a_header(text in characters(), edge in select(&["", " ", "\t"][..])) {
        check_headers(&format!("{edge}{text}"));
        check_headers(&headers::encode(&text));
    }
}
