//! Everything that a server says of itself at its start.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_upstream::Connection;
use yard_wire::{Era, Json, ListKind, ServerHello};

use super::{Item, digest};

#[derive(Clone)]
pub(crate) struct Catalog {
    pub hello: ServerHello,
    pub habits: Habits,
    pub listed_at: Timestamp,
    /// In the order of [`ListKind::ALL`].
    lists: [Arc<List>; 4],
    pub offers_resources: bool,
    pub left_out: LeftOut,
}

/// What the server gave to another account, and this launch has yet to ask for.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LeftOut {
    pub instructions: bool,
    /// In the order of [`ListKind::ALL`].
    pub lists: [bool; 4],
}

/// What the hub has learnt about a server by running it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Habits {
    pub refuses: Option<Era>,
    pub asks_for_roots: bool,
    /// Some of its tools appear only after its first list.
    pub adds_tools_late: bool,
}

#[derive(Default)]
pub(crate) struct List {
    pub items: Vec<Item>,
    by_name: HashMap<Arc<str>, usize>,
    pub digest: u64,
}

impl List {
    fn new(kind: ListKind, definitions: Vec<Json>) -> Arc<List> {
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

    fn of_lists(hello: ServerHello, lists: [Arc<List>; 4]) -> Catalog {
        Catalog {
            offers_resources: hello.offers(&["resources"]),
            hello,
            habits: Habits::default(),
            listed_at: Timestamp::now(),
            lists,
            left_out: LeftOut::default(),
        }
    }

    /// Reads the lists for which `kept` gives no earlier one. Only a failure to list tools fails it. The others
    /// go to `complain`, and give an empty list.
    pub async fn read(
        connection: &Connection,
        hello: ServerHello,
        kept: impl Fn(ListKind) -> Option<Arc<List>>,
        complain: impl Fn(&str),
    ) -> Result<Catalog, String> {
        const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);
        let lesser = async |kind: ListKind| match kept(kind) {
            Some(list) => list,
            None if !hello.offers(&[kind.capability()]) => Arc::default(),
            None => {
                let listed = tokio::time::timeout(PATIENCE, connection.list(kind)).await;
                let listed = listed.unwrap_or_else(|_| Err(format!("{} got no answer", kind.method())));
                List::new(kind, listed.inspect_err(|cause| complain(cause)).unwrap_or_default())
            }
        };
        let tools = match kept(ListKind::Tools) {
            Some(list) => list,
            // Some servers have tools and forget to declare them.
            None => match connection.list(ListKind::Tools).await {
                Err(_) if !hello.offers(&["tools"]) && !connection.is_closed() => Arc::default(),
                tools => List::new(ListKind::Tools, tools?),
            },
        };
        let (prompts, resources, templates) =
            tokio::join!(lesser(ListKind::Prompts), lesser(ListKind::Resources), lesser(ListKind::Templates));
        match connection.is_closed() {
            true => Err("it ended while it was being listed".into()),
            false => Ok(Catalog::of_lists(hello, [tools, prompts, resources, templates])),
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

    /// Many processes list the same, and one copy serves them all.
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
        let mut merged = Catalog { habits: newer.habits, listed_at: newer.listed_at, ..self.clone() };
        merged.lists[ListKind::Tools as usize] = newer.list(ListKind::Tools).clone();
        merged
    }

    /// What a launch with other values may be shown: the tools, and whatever is empty.
    pub fn for_others(&self) -> Catalog {
        let mut common = self.clone();
        common.left_out.instructions |= common.hello.instructions.take().is_some();
        for kind in [ListKind::Prompts, ListKind::Resources, ListKind::Templates].map(|kind| kind as usize) {
            common.left_out.lists[kind] |= !std::mem::take(&mut common.lists[kind]).items.is_empty();
        }
        common
    }
}
