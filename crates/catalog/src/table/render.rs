//! A table's lists as the bytes that clients get.

use yard_wire::{Era, Json, ListKind, Object, era};

use super::uris::{app_uris, qualified};
use super::{Route, RouteTable};
use crate::digest::digest;
use crate::item::Item;

impl RouteTable {
    /// The whole list, as one array.
    pub(super) fn render(&self, kind: ListKind, era: Era) -> Json {
        Json::array(self.listed(kind).map(|(route, item)| self.definition(route, item, era)))
    }

    /// One item, as a client of `era` gets it.
    fn definition(&self, route: &Route, item: &Item, era: Era) -> Json {
        let drops_output = item.has_modern_output && !era.allows_any_output_schema();
        if route.name == item.name && !drops_output {
            return item.definition.clone();
        }
        let mut definition = item.renamed(&route.name);
        let members = |definition: &Json| definition.object().unwrap_or_default();
        if drops_output {
            let mut members = members(&definition);
            members.remove("outputSchema");
            definition = members.into();
        }
        for (path, uri) in app_uris(&item.definition) {
            if self.resolve(&uri).is_some_and(|(row, _)| row != route.row) {
                let uri = qualified(&self.servers[route.row].server, &uri);
                definition = with_text_at(members(&definition), &[&[era::META], path].concat(), &uri).into();
            }
        }
        definition
    }

    /// One for each of [`ListKind::ANNOUNCED`], which changes when that list does.
    pub fn digests(&self) -> [u64; 3] {
        *self.digests.get_or_init(|| {
            let [tools, prompts, resources, templates] = ListKind::ALL.map(|kind| {
                self.listed(kind).fold(0, |sum, (route, item)| digest(&(sum, &route.name, item.digest)))
            });
            [tools, prompts, digest(&(resources, templates))]
        })
    }
}

fn with_text_at(object: Object, path: &[&'static str], text: &str) -> Object {
    match path {
        [] => object,
        [key] => object.with(key, text),
        [key, rest @ ..] => {
            let inner = with_text_at(object.object(key).unwrap_or_default(), rest, text);
            object.with(key, inner)
        }
    }
}
