use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;
use yard_wire::{Json, MAX_DEPTH, Message, Object, code, era};

use crate::documents::{characters, id, message, object, quoted, spelled, value};
use crate::oracle::check_message;

fn plain(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn call(params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_valid_message_is_accepted_and_keeps_its_meaning(text in message()) {
        prop_assert!(Message::parse_from_client(text.clone().into()).is_ok());
        check_message(text.as_bytes());
    }

    #[test]
    fn a_damaged_message_is_refused_or_read_as_a_plain_parser_reads_it(
        text in message(),
        edits in vec((any::<Index>(), 0..3_usize, select(&b"\"\\{}[],:0n \n\xff"[..])), 1..4),
    ) {
        let mut bytes = text.into_bytes();
        for (at, removed, byte) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), [byte]);
        }
        check_message(&bytes);
    }

    #[test]
    fn a_new_id_and_name_leave_the_arguments_byte_for_byte(new_id in id(), name in characters(), arguments in value()) {
        let text = call(&format!(r#"{{"name":"old","arguments":{arguments}}}"#));
        let Ok(Message::Request { method, params, .. }) = Message::parse(text.into()) else { panic!() };
        let spliced = Message::Request { id: Json::parse(&new_id).unwrap(), method, params: params.with("name", &*name) };
        let (name, arguments) = (quoted(&name, false), arguments.replace(['\n', '\r'], " "));
        let expected = call(&format!(r#"{{"name":{name},"arguments":{arguments}}}"#));
        prop_assert_eq!(spliced.to_bytes(), expected.replacen("\"id\":1", &format!("\"id\":{new_id}"), 1));
    }

    #[test]
    fn halves_of_surrogate_pairs_pass_as_they_were_written(
        pieces in vec(select(&[r"\ud83d", r"\uDE00", r"\ud7ff", r"\\", "ud83d", r"\n", r"\u0041", "é"][..]), 0..6),
        last in select(&["", r"\ud8", r"\udxyz", "\t"][..]),
    ) {
        let params = format!(r#"{{"\ud83d\ude00":1,"text":"{0}","more":[{{"{0}" :"{0}{last}", "{0}":0}}]}}"#, pieces.concat());
        check_message(call(&params).as_bytes());
        let written = Message::parse(call(&params).into()).ok().map(|message| message.to_bytes());
        prop_assert_eq!(written, last.is_empty().then(|| call(&params.replacen(r"\ud83d\ude00", "😀", 1)).into()));
    }

    #[test]
    fn a_number_may_have_any_length(digits in 4290..4310_usize, sign in select(&["", "-"][..]), end in select(&["", ".5", "e3", ".", "x"][..])) {
        let number = format!("{sign}{}{end}", "7".repeat(digits));
        let text = call(&format!(r#"{{"a":{number},"b":[{number} ,{number}]}}"#));
        check_message(text.as_bytes());
        let written = Message::parse(text.clone().into()).ok().map(|message| message.to_bytes());
        prop_assert_eq!(written, (!matches!(end, "." | "x")).then(|| text.into()));
    }

    #[test]
    fn editing_the_objects_of_an_array_leaves_its_other_items_alone(
        other in value().prop_filter("an object", |value| !value.starts_with('{')),
    ) {
        let mut result = Object::new().with("content", Json::parse(&format!(r#"[{other},{{"a":1}}]"#)).unwrap());
        era::edit_content(&mut result, &mut |block| Some(block.with("a", 2)));
        prop_assert_eq!(plain(result.to_json().text()), plain(&format!(r#"{{"content":[{other},{{"a":2}}]}}"#)));
    }

    #[test]
    fn a_servers_result_may_nest_to_any_depth(levels in 0..3000_usize, inner in value()) {
        let nested = format!("{}{inner}{}", r#"[{"a":"#.repeat(levels), "}]".repeat(levels));
        let text = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{{"tree":{nested}}}}}"#).replace(['\n', '\r'], " ");
        prop_assert_eq!(Message::parse(text.clone().into()).unwrap().to_bytes(), text);
    }

    #[test]
    fn editing_an_object_agrees_with_editing_its_tree(text in object(), key in characters(), new in value(), gone in any::<Index>()) {
        let (mut spliced, mut tree) = (Json::parse(&text).unwrap().object().unwrap(), plain(&text));
        spliced.insert(&key, Json::parse(&new).unwrap());
        tree[&key] = plain(&new);
        let keys: Vec<String> = tree.as_object().unwrap().keys().cloned().collect();
        prop_assert_eq!(spliced.iter().map(|(key, _)| key.to_owned()).collect::<Vec<_>>(), keys.clone());
        let gone = gone.get(&keys);
        prop_assert_eq!(spliced.get(gone).map(|found| plain(found.text())), Some(tree[gone].clone()));
        spliced.remove(gone);
        tree.as_object_mut().unwrap().shift_remove(gone);
        prop_assert_eq!(plain(spliced.to_json().text()), tree);
    }

    #[test]
    fn a_client_cannot_name_two_tools(
        params in (select(&["name", "NAME"][..]), 0..24_usize).prop_flat_map(|(twin, others)| {
            let others = (0..others).map(|other| other.to_string());
            spelled(others.chain(["name".into(), twin.into()]).map(|key| (key, "\"tool\"".into())).collect())
        }),
    ) {
        let refusal = Message::parse_from_client(call(&params).into()).unwrap_err();
        prop_assert_eq!((refusal.id, refusal.error.code()), (Some(1.into()), code::INVALID_REQUEST));
    }

    #[test]
    fn nesting_is_counted_outside_strings_only(levels in MAX_DEPTH - 5..MAX_DEPTH + 5, text in characters()) {
        let inner = quoted(&text.repeat(50), false);
        let nested = format!(r#"{{"a":{inner},"b":{}{inner}{}}}"#, "[".repeat(levels - 2), "]".repeat(levels - 2));
        prop_assert_eq!(Message::parse_from_client(call(&nested).into()).is_ok(), levels <= MAX_DEPTH);
    }
}
