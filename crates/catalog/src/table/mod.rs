//! Everything that a client can list or name, and the server behind each name. Each part is built on first use.

mod render;
mod render_cache;
mod search;
mod uris;

use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use yard_auth::Policy;
use yard_config::Entry;
use yard_wire::{Era, Json, ListKind};

use crate::catalog::Catalog;
use crate::digest::digest;
use crate::item::Item;
use crate::names::{has_hash, is_valid_for_models};
use crate::visibility::ToolAccess;
use render_cache::RenderCache;
use uris::Uris;
pub use uris::qualified;

/// It bounds the work of looking up a very long name.
const MAX_SERVER_NAME_BYTES: usize = 64;

pub struct RouteTable {
    pub is_merged: bool,
    policy: Policy,
    servers: Vec<ServerRoutes>,
    /// Each server's place in `servers`.
    rows: HashMap<Arc<str>, usize>,
    /// Tools and prompts.
    named: [OnceLock<Names>; 2],
    uris: OnceLock<Uris>,
    digests: OnceLock<[u64; 3]>,
    index: OnceLock<yard_search::Index>,
}

/// What one server contributes to a table.
pub struct ServerRoutes {
    pub server: Arc<str>,
    pub entry: Arc<Entry>,
    pub catalog: Option<Arc<Catalog>>,
    /// A server that is down keeps its names, so that others' names hold and a call can be told why.
    pub is_listed: bool,
}

/// An item under the name that clients know it by.
pub struct Route {
    pub name: Arc<str>,
    /// The server's row in the view.
    pub row: usize,
    item: usize,
}

struct Names {
    routes: Vec<Route>,
    by_hashed_name: HashMap<Arc<str>, usize>,
}

impl ServerRoutes {
    pub fn items(&self, kind: ListKind) -> impl Iterator<Item = (usize, &Item)> {
        let items = self.catalog.iter().flat_map(move |catalog| &catalog.list(kind).items);
        items.enumerate().filter(|(_, item)| item.fault.is_none())
    }
}

impl RouteTable {
    fn names(&self, kind: ListKind) -> &Names {
        self.named[kind as usize].get_or_init(|| {
            let mut routes = Vec::new();
            for (row, part) in self.servers.iter().enumerate() {
                let access = self.access(part);
                let exposed =
                    part.items(kind).filter(|(_, item)| kind != ListKind::Tools || access.shows(item));
                routes.extend(exposed.map(|(item, found)| Route { name: found.name.clone(), row, item }));
            }
            if self.is_merged {
                let pairs: Vec<_> =
                    routes.iter().map(|route| (&*self.servers[route.row].server, &*route.name)).collect();
                let merged = crate::names::merged(&pairs, kind == ListKind::Tools);
                routes.iter_mut().zip(merged).for_each(|(route, name)| route.name = name);
            }
            let hashed = routes.iter().enumerate().filter(|(_, route)| has_hash(&route.name));
            Names { by_hashed_name: hashed.map(|(at, route)| (route.name.clone(), at)).collect(), routes }
        })
    }

    /// A tool or a prompt, with its server's row. Only a name with a hash needs the names of all others worked out.
    pub fn find(&self, kind: ListKind, name: &str) -> Option<(usize, &Item)> {
        let in_row = |row: usize, own: &str| {
            let part = self.servers.get(row)?;
            let item = part.catalog.as_ref()?.list(kind).get(own)?;
            (kind != ListKind::Tools || self.access(part).shows(item)).then_some((row, item))
        };
        if !self.is_merged {
            return in_row(0, name);
        }
        let can_be_plain = kind != ListKind::Tools || is_valid_for_models(name);
        let mut splits =
            name.rmatch_indices('-').filter(|(at, _)| can_be_plain && *at <= MAX_SERVER_NAME_BYTES);
        // As in `names::merged`, the server with the longest name comes first.
        splits.find_map(|(at, _)| in_row(*self.rows.get(&name[..at])?, &name[at + 1..])).or_else(|| {
            let names = has_hash(name).then(|| self.names(kind))?;
            let route = &names.routes[*names.by_hashed_name.get(name)?];
            Some((route.row, self.item(kind, route)))
        })
    }

    fn access<'a>(&'a self, part: &'a ServerRoutes) -> ToolAccess<'a> {
        ToolAccess { policy: &self.policy, server: &part.server, entry: Some(&part.entry) }
    }

    /// The number of its servers' items, to which the work of [`Self::build`] is proportional.
    pub fn size(&self) -> usize {
        let catalogs = self.servers.iter().filter_map(|part| part.catalog.as_ref());
        catalogs.flat_map(|catalog| ListKind::ALL.map(|kind| catalog.list(kind).items.len())).sum()
    }

    /// Works out all names and URIs, so that no method but a search or a rendering takes long afterwards.
    pub fn build(&self) {
        self.digests();
    }

    pub fn is_built(&self) -> bool {
        self.digests.get().is_some()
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
        let routes = self.routes(kind).iter().filter(|route| self.servers[route.row].is_listed);
        routes.map(move |route| (route, self.item(kind, route)))
    }

    fn item(&self, kind: ListKind, route: &Route) -> &Item {
        let catalog = self.servers[route.row].catalog.as_ref().expect("a route comes from a catalog");
        &catalog.list(kind).items[route.item]
    }
}

/// The tables in use, so that equal views share one.
#[derive(Default)]
pub struct RouteTables {
    in_use: Mutex<HashMap<Signature, Weak<RouteTable>>>,
    rendered: RenderCache,
}

#[derive(PartialEq, Eq, Hash)]
struct Signature {
    is_merged: bool,
    is_read_only: bool,
    /// The policy's own first, then each role's.
    limits: Vec<Limits>,
    servers: Vec<(Arc<str>, u64)>,
}

#[derive(PartialEq, Eq, Hash)]
struct Limits {
    servers: Option<Vec<String>>,
    globs: [Vec<String>; 2],
}

impl RouteTables {
    /// One of the lists of `table`, as the JSON array that a client of `era` gets.
    pub fn render(&self, table: &Arc<RouteTable>, kind: ListKind, era: Era) -> Json {
        self.rendered.list(table, kind, era)
    }

    /// The same, if it takes no work.
    pub fn rendered(&self, table: &Arc<RouteTable>, kind: ListKind, era: Era) -> Option<Json> {
        self.rendered.get(table, kind, era)
    }

    pub fn get(&self, is_merged: bool, policy: &Policy, servers: Vec<ServerRoutes>) -> Arc<RouteTable> {
        let sign = |part: &ServerRoutes| {
            let (filter, lists) = (&part.entry.tools, part.catalog.as_ref().map(|catalog| catalog.digests()));
            let marked = part.entry.read_only_tools.as_written();
            (part.server.clone(), digest(&(filter.allow(), filter.deny(), marked, lists, part.is_listed)))
        };
        let limits = |of: &Policy, servers| Limits {
            servers,
            globs: [of.tools.allow().into(), of.tools.deny().into()],
        };
        let of_roles = policy.roles.iter().flatten().map(|role| limits(role, role.servers.clone()));
        let signature = Signature {
            is_merged,
            is_read_only: policy.read_only,
            limits: std::iter::once(limits(policy, None)).chain(of_roles).collect(),
            servers: servers.iter().map(sign).collect(),
        };
        let mut tables = self.in_use.lock();
        tables.get(&signature).and_then(Weak::upgrade).unwrap_or_else(|| {
            let table = Arc::new(RouteTable {
                is_merged,
                policy: policy.clone(),
                rows: servers.iter().enumerate().map(|(row, part)| (part.server.clone(), row)).collect(),
                servers,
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
