//! One tool, prompt, resource or template, and the faults for which it is withheld from clients.

use std::sync::Arc;

use yard_wire::headers::Mirror;
use yard_wire::{Json, ListKind, Object, repair};

use crate::digest::digest;

#[derive(Clone)]
pub struct Item {
    /// Its name, URI or URI template.
    pub name: Arc<str>,
    pub definition: Json,
    /// The name as it stands within `definition`.
    spelling: Option<Json>,
    pub digest: u64,
    /// Strict clients drop a whole list for one such item.
    pub fault: Option<String>,
    /// Its `fault` is that a person has yet to approve it.
    pub awaits_approval: bool,
    /// It is the hub's, and stands in for the tools of a server that lacks the user's credentials.
    pub is_placeholder: bool,
    pub is_read_only: bool,
    /// Its `outputSchema` describes something other than an object, which only the newer era allows.
    pub has_modern_output: bool,
    /// A server of the older era takes a call of it only as a task.
    pub needs_task: bool,
    pub mirrors: Vec<Mirror>,
}

/// The member that identifies an item.
pub fn name_member(kind: ListKind) -> &'static str {
    match kind {
        ListKind::Tools | ListKind::Prompts => "name",
        ListKind::Resources => "uri",
        ListKind::Templates => "uriTemplate",
    }
}

impl Item {
    pub fn new(kind: ListKind, definition: Json) -> Item {
        let definition =
            if kind == ListKind::Tools { repair::tool(definition) } else { repair::item(definition) };
        let members = definition.object().unwrap_or_default();
        let mut item = Item {
            name: members.text(name_member(kind)).unwrap_or_default().into(),
            digest: digest(&definition),
            definition,
            spelling: members.get(name_member(kind)).cloned(),
            fault: None,
            awaits_approval: false,
            is_placeholder: false,
            is_read_only: false,
            has_modern_output: false,
            needs_task: false,
            mirrors: Vec::new(),
        };
        item.fault = item.check(kind, &members).err();
        item
    }

    /// The name as its server wrote it.
    pub fn spelling(&self) -> &Json {
        self.spelling.as_ref().expect("an item with no name is withheld")
    }

    /// The definition under another name.
    pub fn renamed(&self, name: &str) -> Json {
        self.definition.replacing(self.spelling(), &name.into())
    }

    fn check(&mut self, kind: ListKind, members: &Object) -> Result<(), String> {
        if self.name.is_empty() {
            return Err(format!("it has no {}", name_member(kind)));
        }
        if let Some(key) = members.repeated_key() {
            return Err(format!("its `{key:.100}` stands twice"));
        }
        if kind != ListKind::Tools {
            return Ok(());
        }
        expect(members, &["description", "title"], Json::is_string, "text")?;
        let objects = ["annotations", "outputSchema", "execution", "_meta"];
        expect(members, &objects, Json::is_object, "an object")?;
        let annotations = members.object("annotations").unwrap_or_default();
        let hints = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
        expect(&annotations, &hints, |hint| hint.read::<bool>().is_some(), "true or false")?;
        expect(&annotations, &["title"], Json::is_string, "text")?;
        self.is_read_only = annotations.get("readOnlyHint").is_some_and(Json::is_true);
        let execution = members.object("execution").unwrap_or_default();
        let is_known =
            |it: &Json| matches!(it.as_str().as_deref(), Some("forbidden" | "optional" | "required"));
        expect(&execution, &["taskSupport"], is_known, "forbidden, optional or required")?;
        self.needs_task = execution.text("taskSupport").as_deref() == Some("required");
        self.has_modern_output =
            members.object("outputSchema").is_some_and(|schema| !is_for_objects(&schema));
        let input = members.get("inputSchema").ok_or("it has no inputSchema")?;
        let schema =
            input.object().filter(is_for_objects).ok_or("its inputSchema is not of type \"object\"")?;
        let are_schemas =
            |it: &Json| it.object().is_some_and(|all| all.iter().all(|(_, one)| one.is_object()));
        expect(&schema, &["properties"], are_schemas, "an object of schemas")?;
        expect(&schema, &["required"], |names| names.read::<Vec<String>>().is_some(), "a list of names")?;
        self.mirrors = Mirror::all_in(input)?;
        Ok(())
    }
}

fn is_for_objects(schema: &Object) -> bool {
    schema.text("type").as_deref() == Some("object")
}

fn expect(members: &Object, keys: &[&str], is_right: fn(&Json) -> bool, what: &str) -> Result<(), String> {
    match keys.iter().find(|key| members.get(key).is_some_and(|value| !is_right(value))) {
        Some(key) => Err(format!("its `{key}` is not {what}")),
        None => Ok(()),
    }
}
