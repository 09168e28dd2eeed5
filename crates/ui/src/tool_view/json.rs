//! JSON laid out for reading. It works on the text, since parsing would round long numbers.

use yard_journal::Journal;
use yard_wire::Json;

use crate::text::DisplayText;

const MAX_STRING_BYTES: usize = 2 << 10;
const MAX_TOTAL_BYTES: usize = 256 << 10;

pub fn indented(json: &Json, journal: &Journal) -> String {
    let (mut rest, mut shown, mut depth) = (json.text(), String::new(), 0);
    let new_line = |shown: &mut String, depth: usize| shown.extend(["\n", &"  ".repeat(depth)]);
    while let Some(letter) = rest.chars().next().filter(|_| shown.len() <= MAX_TOTAL_BYTES) {
        let mut length = letter.len_utf8();
        match letter {
            '"' => {
                let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                let Some(Ok(text)) = strings.next() else {
                    return journal.mask_result(json.text()).truncated(MAX_TOTAL_BYTES);
                };
                shown.push_str(Json::from(&*journal.mask_result(&text).truncated(MAX_STRING_BYTES)).text());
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
    journal.mask_result(&shown).truncated(MAX_TOTAL_BYTES)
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
