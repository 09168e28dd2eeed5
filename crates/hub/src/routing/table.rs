//! Everything that a client can list or name. Each part is worked out when it is first needed.

use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use yard_config::Entry;
use yard_keys::Scope;
use yard_wire::ListKind;

use super::rendered::Rendered;
use super::uris::Uris;
use super::{entry_permits, names, scope_permits};
use crate::lists::{Catalog, Item, digest};

pub(crate) struct Table {
    pub is_merged: bool,
    scope: Scope,
    pub(super) parts: Vec<Part>,
    /// Tools and prompts.
    named: [OnceLock<Names>; 2],
    pub(super) uris: OnceLock<Uris>,
    pub(super) digests: OnceLock<[u64; 3]>,
    pub(super) index: OnceLock<yard_search::Index>,
}

/// One server's share of a table.
pub(super) struct Part {
    pub server: Arc<str>,
    pub entry: Arc<Entry>,
    pub catalog: Option<Arc<Catalog>>,
    /// A server that is down keeps its names, so that others' names hold and a call can be told why.
    pub is_listed: bool,
}

/// An item under the name that clients know it by.
pub(crate) struct Route {
    pub name: Arc<str>,
    /// The server's row in the view.
    pub row: usize,
    pub(super) item: usize,
}

struct Names {
    routes: Vec<Route>,
    by_name: HashMap<Arc<str>, usize>,
}

impl Part {
    pub fn items(&self, kind: ListKind) -> impl Iterator<Item = (usize, &Item)> {
        let items = self.catalog.iter().flat_map(move |catalog| &catalog.list(kind).items);
        items.enumerate().filter(|(_, item)| item.fault.is_none())
    }
}

impl Table {
    fn names(&self, kind: ListKind) -> &Names {
        self.named[kind as usize].get_or_init(|| {
            let mut routes = Vec::new();
            for (row, part) in self.parts.iter().enumerate() {
                let is_exposed = |name: &str| {
                    kind != ListKind::Tools
                        || (entry_permits(&part.entry.tools, &part.server, name)
                            && scope_permits(&self.scope, &part.server, name))
                };
                let exposed = part.items(kind).filter(|(_, item)| is_exposed(&item.name));
                routes.extend(exposed.map(|(item, found)| Route { name: found.name.clone(), row, item }));
            }
            if self.is_merged {
                let pairs: Vec<_> =
                    routes.iter().map(|route| (&*self.parts[route.row].server, &*route.name)).collect();
                let merged = names::merged(&pairs, kind == ListKind::Tools);
                routes.iter_mut().zip(merged).for_each(|(route, name)| route.name = name);
            }
            let by_name = routes.iter().enumerate().map(|(at, route)| (route.name.clone(), at)).collect();
            Names { routes, by_name }
        })
    }

    /// A tool or a prompt.
    pub fn find(&self, kind: ListKind, name: &str) -> Option<&Route> {
        let names = self.names(kind);
        names.by_name.get(name).map(|&at| &names.routes[at])
    }

    /// Also those of servers that are down.
    pub fn routes(&self, kind: ListKind) -> &[Route] {
        match kind {
            ListKind::Tools | ListKind::Prompts => &self.names(kind).routes,
            ListKind::Resources => &self.uris().resources,
            ListKind::Templates => &self.uris().templates,
        }
    }

    pub fn listed(&self, kind: ListKind) -> impl Iterator<Item = (&Route, &Item)> {
        let routes = self.routes(kind).iter().filter(|route| self.parts[route.row].is_listed);
        routes.map(move |route| (route, self.item(kind, route)))
    }

    pub fn item(&self, kind: ListKind, route: &Route) -> &Item {
        let catalog = self.parts[route.row].catalog.as_ref().expect("a route comes from a catalog");
        &catalog.list(kind).items[route.item]
    }
}

/// The tables in use, so that equal views share one.
#[derive(Default)]
pub(crate) struct Tables {
    in_use: Mutex<HashMap<Signature, Weak<Table>>>,
    pub rendered: Rendered,
}

#[derive(PartialEq, Eq, Hash)]
struct Signature {
    is_merged: bool,
    globs: [Vec<String>; 2],
    parts: Vec<(Arc<str>, u64)>,
}

impl Tables {
    pub(super) fn get(&self, is_merged: bool, scope: &Scope, parts: Vec<Part>) -> Arc<Table> {
        let sign = |part: &Part| {
            let (filter, lists) = (&part.entry.tools, part.catalog.as_ref().map(|catalog| catalog.digests()));
            (part.server.clone(), digest(&(filter.allow(), filter.deny(), lists, part.is_listed)))
        };
        let globs = [scope.tools.allow().to_vec(), scope.tools.deny().to_vec()];
        let signature = Signature { is_merged, globs, parts: parts.iter().map(sign).collect() };
        let mut tables = self.in_use.lock();
        tables.get(&signature).and_then(Weak::upgrade).unwrap_or_else(|| {
            let table = Arc::new(Table {
                is_merged,
                scope: scope.clone(),
                parts,
                named: Default::default(),
                uris: OnceLock::new(),
                digests: OnceLock::new(),
                index: OnceLock::new(),
            });
            tables.retain(|_, table| table.strong_count() > 0);
            tables.insert(signature, Arc::downgrade(&table));
            table
        })
    }
}
