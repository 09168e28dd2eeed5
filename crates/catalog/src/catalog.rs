//! A server's handshake result and its four lists.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_wire::{Era, Json, ListKind, ServerHello};

use crate::definitions::Definition;
use crate::digest::digest;
use crate::item::Item;

#[derive(Clone)]
pub struct Catalog {
    pub hello: ServerHello,
    pub quirks: Quirks,
    pub listed_at: Timestamp,
    /// In the order of [`ListKind::ALL`].
    lists: [Arc<List>; 4],
    pub offers_resources: bool,
    pub omitted: Omitted,
}

/// The parts that were left out of a shared catalog, as they may hold another account's data.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Omitted {
    pub instructions: bool,
    /// In the order of [`ListKind::ALL`].
    pub lists: [bool; 4],
}

/// Behaviour that the hub has observed by running a server.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Quirks {
    /// An era in which the handshake failed.
    pub refuses: Option<Era>,
    pub asks_for_roots: bool,
    /// Some of its tools appear only after its first list.
    pub adds_tools_late: bool,
}

#[derive(Clone, Default)]
pub struct List {
    pub items: Vec<Item>,
    by_name: HashMap<Arc<str>, usize>,
    pub digest: u64,
}

impl List {
    pub fn new(kind: ListKind, definitions: Vec<Json>) -> Arc<List> {
        let mut list = List::default();
        for definition in definitions {
            let mut item = Item::new(kind, definition);
            if item.fault.is_none()
                && *list.by_name.entry(item.name.clone()).or_insert(list.items.len()) != list.items.len()
            {
                item.fault = Some("the server lists it twice".into());
            }
            list.digest = digest(&(list.digest, item.digest));
            list.items.push(item);
        }
        Arc::new(list)
    }

    pub fn awaits_approval(&self, name: &str) -> bool {
        self.get(name).is_none() && self.items.iter().any(|item| item.awaits_approval && *item.name == *name)
    }

    /// An item with a fault is not found.
    pub fn get(&self, name: &str) -> Option<&Item> {
        self.by_name.get(name).map(|&at| &self.items[at])
    }
}

impl Catalog {
    pub fn new(hello: ServerHello, mut definitions: [Vec<Json>; 4]) -> Catalog {
        let list = |kind| List::new(kind, std::mem::take(&mut definitions[kind as usize]));
        Catalog::of_lists(hello, ListKind::ALL.map(list))
    }

    /// `lists` are in the order of [`ListKind::ALL`].
    pub fn of_lists(hello: ServerHello, lists: [Arc<List>; 4]) -> Catalog {
        Catalog {
            offers_resources: hello.offers(&["resources"]),
            hello,
            quirks: Quirks::default(),
            listed_at: Timestamp::now(),
            lists,
            omitted: Omitted::default(),
        }
    }

    pub fn list(&self, kind: ListKind) -> &Arc<List> {
        &self.lists[kind as usize]
    }

    pub fn tools(&self) -> &List {
        self.list(ListKind::Tools)
    }

    pub fn digests(&self) -> [u64; 4] {
        self.lists.each_ref().map(|list| list.digest)
    }

    /// Reuses the memory of each list that `other` has too.
    pub fn share_lists_with(&mut self, other: &Catalog) {
        for (own, others) in self.lists.iter_mut().zip(&other.lists) {
            if own.digest == others.digest {
                own.clone_from(others);
            }
        }
    }

    /// The server declares tools and lists none, as one does whose tools come late or whose app is closed.
    pub fn awaits_tools(&self) -> bool {
        self.tools().items.is_empty() && self.hello.offers(&["tools"])
    }

    pub fn has_tool_beyond(&self, other: &Catalog) -> bool {
        let is_new = |tool: &Item| tool.fault.is_none() && other.tools().get(&tool.name).is_none();
        self.tools().digest != other.tools().digest && self.tools().items.iter().any(is_new)
    }

    pub fn with_tools_of(&self, newer: &Catalog) -> Catalog {
        let mut merged = Catalog { quirks: newer.quirks, listed_at: newer.listed_at, ..self.clone() };
        merged.lists[ListKind::Tools as usize] = newer.list(ListKind::Tools).clone();
        merged
    }

    /// The definitions that a client could be shown.
    pub fn definitions(&self) -> impl Iterator<Item = Definition> {
        let of_kind = |kind| {
            self.list(kind)
                .items
                .iter()
                .filter(|it| it.fault.is_none())
                .map(move |it| Definition::of_item(kind, it))
        };
        let instructions = self.hello.instructions.as_deref().map(Definition::of_instructions);
        instructions.into_iter().chain(of_kind(ListKind::Tools)).chain(of_kind(ListKind::Prompts))
    }

    /// The same without the tools, prompts and instructions that are not approved.
    pub fn withholding(&self, is_approved: impl Fn(&Definition) -> bool) -> Catalog {
        let mut rest = self.clone();
        rest.hello.instructions.take_if(|text| !is_approved(&Definition::of_instructions(text)));
        for kind in [ListKind::Tools, ListKind::Prompts] {
            let items = self.list(kind).items.iter().enumerate().filter(|(_, item)| item.fault.is_none());
            for (at, item) in items.filter(|(_, item)| !is_approved(&Definition::of_item(kind, item))) {
                let list = Arc::make_mut(&mut rest.lists[kind as usize]);
                list.by_name.remove(&item.name);
                list.digest = digest(&(list.digest, at));
                list.items[at].fault = Some("it is new or has changed, and awaits approval".into());
                list.items[at].awaits_approval = true;
            }
        }
        rest
    }

    /// What a launch with other values may be shown: the tools, and whatever is empty.
    pub fn for_others(&self) -> Catalog {
        let mut common = self.clone();
        common.omitted.instructions |= common.hello.instructions.take().is_some();
        for kind in [ListKind::Prompts, ListKind::Resources, ListKind::Templates].map(|kind| kind as usize) {
            common.omitted.lists[kind] |= !std::mem::take(&mut common.lists[kind]).items.is_empty();
        }
        common
    }
}
