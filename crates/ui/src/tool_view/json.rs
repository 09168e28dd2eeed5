//! JSON laid out for reading. It works on the text, since parsing would round long numbers.

use yard_journal::Journal;
use yard_wire::Json;

use crate::text::DisplayText;

const MAX_STRING_BYTES: usize = 2 << 10;
const MAX_TOTAL_BYTES: usize = 256 << 10;

/// Masked, and cut where it is long.
pub fn indented(json: &Json, journal: &Journal) -> String {
    let string = |text: &str| journal.mask_result(text).truncated(MAX_STRING_BYTES);
    journal.mask_result(&indent(json, MAX_TOTAL_BYTES, string)).truncated(MAX_TOTAL_BYTES)
}

/// Masked, however long it is. Past a bound it has no layout, since indenting deep JSON multiplies its size.
pub fn whole(json: &Json, journal: &Journal) -> String {
    journal.mask_result(&indent(json, usize::MAX, |text| journal.mask_result(text)))
}

/// For what the user has typed, which has to come back unchanged.
pub fn indented_as_typed(json: &Json) -> String {
    indent(json, usize::MAX, |text| text.into())
}

/// It stops soon after `max_bytes`. Each string goes through `show`.
fn indent(json: &Json, max_bytes: usize, show: impl Fn(&str) -> String) -> String {
    let (mut rest, mut shown, mut depth) = (json.text(), String::new(), 0);
    let new_line = |shown: &mut String, depth: usize| {
        if shown.len() <= MAX_TOTAL_BYTES {
            shown.extend(["\n", &"  ".repeat(depth)]);
        }
    };
    while let Some(letter) = rest.chars().next().filter(|_| shown.len() <= max_bytes) {
        let mut length = letter.len_utf8();
        match letter {
            '"' => {
                let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                let Some(Ok(text)) = strings.next() else {
                    return json.text().into();
                };
                shown.push_str(Json::from(&*show(&text)).text());
                length = strings.byte_offset();
            }
            '{' | '[' if rest[1..].starts_with(['}', ']']) => {
                length = 2;
                shown.push_str(&rest[..length]);
            }
            '{' | '[' | ',' => {
                depth += usize::from(letter != ',');
                shown.push(letter);
                new_line(&mut shown, depth);
            }
            '}' | ']' => {
                depth -= 1;
                new_line(&mut shown, depth);
                shown.push(letter);
            }
            ':' => shown.push_str(": "),
            ' ' | '\t' => {}
            _ => shown.push(letter),
        }
        rest = &rest[length..];
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_stay_as_written_and_secrets_go_however_they_were_escaped() {
        let journal = Journal::open("/nonexistent".as_ref());
        journal.add_secret("hunter/2");
        let json =
            Json::parse(r#"{"a" : [1.10,123456789012345678901234],"b":{},"c":"{,} hunter\/2"}"#).unwrap();
        let expected = "{\n  \"a\": [\n    1.10,\n    123456789012345678901234\n  ],\n  \"b\": {},\n  \"c\": \"{,} [secret]\"\n}";
        assert_eq!(indented(&json, &journal), expected);
    }
}
