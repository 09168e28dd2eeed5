//! Resource URIs on the merged endpoint. The first server to claim one keeps it as it is, and another
//! server's same URI is qualified with that server's name.

use std::sync::Arc;

use foldhash::HashMap;
use yard_wire::{Json, ListKind, era};

use super::{Route, RouteTable};

/// Where a tool's `_meta` names the resource that shows its result, for MCP Apps.
pub(super) const APP_URIS: [&[&str]; 3] =
    [&["ui", "resourceUri"], &["ui/resourceUri"], &["openai/outputTemplate"]];

#[derive(Default)]
pub(super) struct Uris {
    pub resources: Vec<Route>,
    pub templates: Vec<Route>,
    /// Each to its server's row.
    exact: HashMap<Arc<str>, usize>,
    /// The text of a template up to its first variable.
    beginnings: HashMap<Arc<str>, usize>,
}

/// Hosts of MCP Apps insist on the scheme `ui`.
pub fn qualified(server: &str, uri: &str) -> String {
    match uri.strip_prefix("ui://") {
        Some(rest) => format!("ui://yard.{server}/{rest}"),
        None => format!("yard://{server}/{uri}"),
    }
}

fn unqualified(uri: &str) -> Option<(&str, String)> {
    let (scheme, rest) = match uri.strip_prefix("ui://yard.") {
        Some(rest) => ("ui://", rest),
        None => ("", uri.strip_prefix("yard://")?),
    };
    rest.split_once('/').map(|(server, own)| (server, format!("{scheme}{own}")))
}

impl RouteTable {
    pub(super) fn uris(&self) -> &Uris {
        self.uris.get_or_init(|| {
            let mut uris = Uris::default();
            for (row, part) in self.servers.iter().enumerate() {
                let is_taken = |uri: &str| {
                    self.is_merged
                        && unqualified(uri).is_some_and(|(server, _)| self.rows.contains_key(server))
                };
                let route = |claims: &mut HashMap<_, _>, claim: &str, item, own: &Arc<str>| {
                    let keeps_it = !is_taken(own) && *claims.entry(claim.into()).or_insert(row) == row;
                    Route {
                        name: if keeps_it { own.clone() } else { qualified(&part.server, own).into() },
                        row,
                        item,
                    }
                };
                for (at, item) in part.items(ListKind::Resources) {
                    uris.resources.push(route(&mut uris.exact, &item.name, at, &item.name));
                }
                for (at, item) in part.items(ListKind::Templates) {
                    let beginning = item.name.split('{').next().unwrap_or_default();
                    uris.templates.push(route(&mut uris.beginnings, beginning, at, &item.name));
                }
                for (_, tool) in part.items(ListKind::Tools) {
                    for (_, uri) in app_uris(&tool.definition) {
                        uris.exact.entry(uri.into()).or_insert(row);
                    }
                }
            }
            uris
        })
    }

    /// The row of the server that a client's URI or template stands for, and the server's own text for it.
    pub fn resolve(&self, uri: &str) -> Option<(usize, String)> {
        if !self.is_merged {
            return (!self.servers.is_empty()).then(|| (0, uri.into()));
        }
        let uris = self.uris();
        let named = unqualified(uri).and_then(|(server, own)| Some((*self.rows.get(server)?, own)));
        let by_template = || {
            let matching = uris.beginnings.iter().filter(|(beginning, _)| uri.starts_with(&***beginning));
            matching.max_by_key(|(beginning, _)| beginning.len()).map(|(_, row)| row)
        };
        named.or_else(|| Some((*uris.exact.get(uri).or_else(by_template)?, uri.into())))
    }
}

pub(super) fn app_uris(tool: &Json) -> impl Iterator<Item = (&'static [&'static str], String)> {
    let meta = tool.mentions("ui:").then(|| tool.at(&[era::META])).flatten();
    APP_URIS.into_iter().filter_map(move |path| Some((path, meta.as_ref()?.at(path)?.as_str()?.into_owned())))
}
