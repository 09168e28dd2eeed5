//! Everything that a server says of itself at its start.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_upstream::{Connection, Hello, ListKind};
use yard_wire::{Era, Json};

use super::{Item, digest};

#[derive(Clone)]
pub(crate) struct Catalog {
    pub hello: Hello,
    pub habits: Habits,
    pub listed_at: Timestamp,
    /// In the order of [`ListKind::ALL`].
    lists: [Arc<List>; 4],
    pub offers_resources: bool,
    /// False where the server's resources were listed for another account, and are left out.
    pub has_own_resources: bool,
}

/// What the hub has learnt about a server by running it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Habits {
    pub refuses: Option<Era>,
    pub asks_for_roots: bool,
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
    pub fn new(hello: Hello, mut definitions: [Vec<Json>; 4]) -> Catalog {
        let list = |kind| List::new(kind, std::mem::take(&mut definitions[kind as usize]));
        Catalog::of_lists(hello, ListKind::ALL.map(list))
    }

    fn of_lists(hello: Hello, lists: [Arc<List>; 4]) -> Catalog {
        Catalog {
            offers_resources: hello.offers(&["resources"]),
            hello,
            habits: Habits::default(),
            listed_at: Timestamp::now(),
            lists,
            has_own_resources: true,
        }
    }

    /// Reads the lists for which `kept` gives no earlier one. Only a failure to list tools fails it. The others
    /// go to `complain`, and give an empty list.
    pub async fn read(
        connection: &Connection,
        hello: Hello,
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

    /// What a launch with other values may be shown.
    pub fn for_others(&self) -> Catalog {
        let mut common = self.clone();
        if self.offers_resources {
            common.lists[ListKind::Resources as usize] = Arc::default();
            common.has_own_resources = false;
        }
        common
    }
}
