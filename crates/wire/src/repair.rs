//! Repairs unambiguous mistakes in tools, prompts and resources. Strict clients drop a whole list for one.
//!
//! Most come from a language's JSON encoder: `null` for an absent member, and `[]` for an empty object.

use serde::Deserialize;
use serde_json::Value;

use crate::{Json, Object};

const OBJECT: Json = Json::literal(r#""object""#);
const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
/// The members of a tool or resource whose values are objects.
const OBJECT_MEMBERS: [&str; 5] = ["annotations", "execution", "_meta", "inputSchema", "outputSchema"];
const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
const MAX_SCHEMA_DEPTH: usize = 16;

/// A prompt, resource or template. One that needs no repair keeps its bytes.
pub fn item(definition: Json) -> Json {
    edited(&definition, |item| {
        drop_absent(item);
        repair_icons(item);
        update(item, "annotations", |annotations| edited(annotations, drop_absent));
        update(item, "arguments", |arguments| {
            edited_items(arguments, |argument| edited(argument, drop_absent))
        });
    })
}

/// The same for a tool.
pub fn tool(definition: Json) -> Json {
    edited(&definition, |tool| {
        drop_absent(tool);
        repair_icons(tool);
        update(tool, "execution", |execution| edited(execution, repair_execution));
        update(tool, "annotations", |annotations| edited(annotations, repair_hints));
        update(tool, "outputSchema", |output| schema(output, 0));
        if tool.get("outputSchema").is_some_and(has_dangling_reference) {
            tool.remove("outputSchema");
        }
        // Some servers use the names that model APIs have for `inputSchema`.
        let input = ["inputSchema", "input_schema", "parameters"].into_iter().find_map(|name| tool.get(name));
        tool.set("inputSchema", input_schema(input.cloned().unwrap_or(Json::EMPTY_OBJECT)));
    })
}

fn drop_absent(object: &mut Object) {
    object.members.retain(|(key, value)| {
        !(value.is_null() || (OBJECT_MEMBERS.contains(&&**key) && is_empty_array(value)))
    });
}

/// Icons are optional, so those that cannot be repaired are dropped.
fn repair_icons(item: &mut Object) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    #[expect(dead_code, reason = "only its shape is checked")]
    struct Icon {
        src: String,
        mime_type: Option<String>,
        sizes: Option<Vec<String>>,
        theme: Option<Theme>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    enum Theme {
        Light,
        Dark,
    }
    let repair = |icon: &mut Object| {
        drop_absent(icon);
        update(icon, "sizes", as_list);
    };
    update(item, "icons", |icons| edited_items(icons, |icon| edited(icon, repair)));
    if item.get("icons").is_some_and(|icons| icons.read::<Vec<Icon>>().is_none()) {
        item.remove("icons");
    }
}

fn repair_execution(execution: &mut Object) {
    drop_absent(execution);
    // These values are from a draft of the specification.
    update(execution, "taskSupport", |support| match support.as_str().as_deref() {
        Some("never") => "forbidden".into(),
        Some("always") => "required".into(),
        _ => support.clone(),
    });
}

/// Whether a local `$ref` points nowhere. No client can validate a result against such a schema.
fn has_dangling_reference(schema: &Json) -> bool {
    fn dangles(node: &Value, root: &Value) -> bool {
        let pointer = node["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        pointer.is_some_and(|it| it.starts_with('/') && !it.contains('%') && root.pointer(it).is_none())
            || node.as_object().is_some_and(|members| members.values().any(|it| dangles(it, root)))
            || node.as_array().is_some_and(|items| items.iter().any(|it| dangles(it, root)))
    }
    // An `$id` changes what references are relative to, so such schemas are left alone.
    schema.mentions("$ref")
        && !schema.mentions("$id")
        && schema.read().is_some_and(|root| dangles(&root, &root))
}

fn as_list(value: &Json) -> Json {
    if value.is_string() { Json::array([value]) } else { value.clone() }
}

fn repair_hints(annotations: &mut Object) {
    drop_absent(annotations);
    for hint in HINTS {
        update(annotations, hint, |value| {
            value
                .as_str()
                .and_then(|text| text.parse::<bool>().ok())
                .map_or(value.clone(), |flag| Json::of(&flag))
        });
    }
}

/// Arguments are always an object, so a schema that allows one can as well demand it.
fn input_schema(input: Json) -> Json {
    let input = input.as_str().and_then(|text| Json::parse(&text).ok()).unwrap_or(input);
    edited(&schema(&as_object_schema(&input), 0), |input| {
        let allows_objects = input.get("type").is_none_or(|kind| {
            let kinds = kind.items().unwrap_or_else(|| vec![kind.clone()]);
            kinds.iter().any(|kind| kind.as_str().is_some_and(|name| name.eq_ignore_ascii_case("object")))
        });
        if allows_objects {
            input.set("type", OBJECT);
        }
    })
}

fn schema(json: &Json, depth: usize) -> Json {
    // Strict clients validate the top level. Below it, only `null` and `[]` are repaired, for model APIs.
    let may_need_repair =
        depth == 0 || (depth < MAX_SCHEMA_DEPTH && (json.mentions("null") || json.mentions("[]")));
    if !may_need_repair {
        return json.clone();
    }
    edited(json, |members| {
        members.members.retain(|(key, value)| match &**key {
            "type"
            | "properties"
            | "items"
            | "additionalProperties"
            | "description"
            | "title"
            | "enum"
            | "$schema" => !value.is_null(),
            "required" => depth > 0 && !value.is_null() || value.is_string() || value.items().is_some(),
            _ => true,
        });
        update(members, "required", as_list);
        update(members, "items", |items| schema(items, depth + 1));
        update(members, "properties", |properties| match is_empty_array(properties) {
            true => Json::EMPTY_OBJECT,
            false => edited(properties, |properties| {
                for (_, property) in &mut properties.members {
                    *property = schema(&as_object_schema(property), depth + 1);
                }
            }),
        });
    })
}

/// `true` and `false` are schemas too, but not to strict clients. Some servers write a type's bare name.
fn as_object_schema(schema: &Json) -> Json {
    match schema.bytes() {
        b"false" => Json::literal(r#"{"not":{}}"#),
        _ if schema.as_str().is_some_and(|name| TYPES.contains(&&*name)) => {
            Object::new().with("type", schema.clone()).into()
        }
        _ if schema.is_true() || schema.is_null() || is_empty_array(schema) => Json::EMPTY_OBJECT,
        _ => schema.clone(),
    }
}

fn is_empty_array(value: &Json) -> bool {
    value.bytes().strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start() == b"]")
}

fn update(object: &mut Object, key: &'static str, change: impl FnOnce(&Json) -> Json) {
    if let Some(value) = object.get(key).map(change) {
        object.set(key, value);
    }
}

/// Anything but an object is left as it is, and so is an object that `edit` does not change.
fn edited(json: &Json, edit: impl FnOnce(&mut Object)) -> Json {
    let Some(before) = json.object() else { return json.clone() };
    let mut after = before.clone();
    edit(&mut after);
    if after == before { json.clone() } else { after.into() }
}

fn edited_items(json: &Json, edit: impl Fn(&Json) -> Json) -> Json {
    let before = json.items().unwrap_or_default();
    let after: Vec<_> = before.iter().map(edit).collect();
    if after == before { json.clone() } else { Json::array(after) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(repair: fn(Json) -> Json, text: &str) -> String {
        let once = repair(Json::parse(text).unwrap());
        assert_eq!(repair(once.clone()), once, "a stored list is repaired again");
        once.text().into()
    }

    #[test]
    fn a_schema_with_one_plain_meaning_is_repaired() {
        for (written, meant) in [
            ("{}", r#"{"type":"object"}"#),
            ("null", r#"{"type":"object"}"#),
            ("[ ]", r#"{"type":"object"}"#),
            (r#""{\"type\":\"OBJECT\"}""#, r#"{"type":"object"}"#),
            (r#"{"type":["object","null"],"required":null}"#, r#"{"type":"object"}"#),
            (r#"{"properties":[],"required":{}}"#, r#"{"properties":{},"type":"object"}"#),
            (r#"{"properties":{"a":"string"}}"#, r#"{"properties":{"a":{"type":"string"}},"type":"object"}"#),
            (r#"{"required":"a","type":"object"}"#, r#"{"required":["a"],"type":"object"}"#),
            (
                r#"{"type":"object","properties":{"a":true,"b":{"properties":[],"default":null,"enum":null}}}"#,
                r#"{"type":"object","properties":{"a":{},"b":{"properties":{},"default":null}}}"#,
            ),
        ] {
            let tool_with = |schema| format!(r#"{{"name":"t","inputSchema":{schema}}}"#);
            assert_eq!(repaired(tool, &tool_with(written)), tool_with(meant));
        }
    }

    #[test]
    fn absent_members_go_and_quoted_hints_become_flags() {
        let written = r#"{"title":null,"_meta":[],"annotations":{"readOnlyHint":"true","title":null},"parameters":{"required":["a"]}}"#;
        let meant = r#"{"annotations":{"readOnlyHint":true},"parameters":{"required":["a"]},"inputSchema":{"required":["a"],"type":"object"}}"#;
        assert_eq!(repaired(tool, written), meant);
        let prompt = r#"{"name":"p","title":null,"arguments":[{"name":"a","required":null}]}"#;
        assert_eq!(repaired(item, prompt), r#"{"name":"p","arguments":[{"name":"a"}]}"#);
    }

    #[test]
    fn a_mistake_outside_the_input_schema_drops_only_its_member() {
        for (written, meant) in [
            (
                r#""icons":[{"src":"a","mimeType":null,"sizes":"48x48"}],"#,
                r#""icons":[{"src":"a","sizes":["48x48"]}],"#,
            ),
            (r#""icons":"a.png","#, ""),
            (r#""execution":{"taskSupport":"never"},"#, r#""execution":{"taskSupport":"forbidden"},"#),
            (r##""outputSchema":{"type":"object","allOf":[{"$ref":"#/$defs/gone"}]},"##, ""),
        ] {
            let tool_with = |member| format!(r#"{{{member}"inputSchema":{{"type":"object"}}}}"#);
            assert_eq!(repaired(tool, &tool_with(written)), tool_with(meant));
        }
    }

    #[test]
    fn what_is_right_or_has_no_plain_meaning_keeps_its_bytes() {
        for text in [
            r#"{ "name": "t", "inputSchema": { "type": "object", "properties": { "type": { "const": null } } } }"#,
            r#"{"name":"t","inputSchema":{"type":"array"}}"#,
            r#"{"name":"t","description":7,"inputSchema":{"type":"object","properties":["a"]}}"#,
        ] {
            assert_eq!(repaired(tool, text), text);
        }
    }
}
