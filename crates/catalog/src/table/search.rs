//! Finds a table's tools by the words of a task.

use yard_search::{Doc, Index};
use yard_wire::ListKind;

use super::{Route, RouteTable};
use crate::item::Item;

impl RouteTable {
    /// The listed tools that match, best first. The first search builds the index, so it may block.
    pub fn search(&self, query: &str) -> impl Iterator<Item = (&Route, &Item)> {
        let listed: Vec<_> = self.listed(ListKind::Tools).collect();
        let index = self.index.get_or_init(|| self.index_of(&listed));
        index.search(query, listed.len()).into_iter().map(move |at| listed[at])
    }

    fn index_of(&self, listed: &[(&Route, &Item)]) -> Index {
        let texts = |tool: &Item| {
            let text = |path: &[&str]| tool.definition.at(path).and_then(|text| text.read::<String>());
            let title = text(&["title"]).or_else(|| text(&["annotations", "title"]));
            (
                title.unwrap_or_default(),
                text(&["description"]).unwrap_or_default(),
                tool.definition.at(&["inputSchema"]),
            )
        };
        let texts: Vec<_> = listed.iter().map(|(_, tool)| texts(tool)).collect();
        Index::new(listed.iter().zip(&texts).map(|((route, tool), (title, description, schema))| Doc {
            server: &self.servers[route.row].server,
            name: &tool.name,
            title,
            description,
            parameters: schema.as_ref().map_or("", |schema| schema.text()),
        }))
    }
}
