//! Looking at tools.

use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::join_all;
use yard_api::{Error, ToolView, approximate_tokens};
use yard_auth::Policy;
use yard_catalog::{Visibility, may_clash};
use yard_gateway::{Row, Session, View};
use yard_supervisor::{Availability, Requirement};
use yard_wire::ListKind;

use super::Admin;

impl Admin {
    /// It waits for servers that are coming up. A named server that is down is an error.
    pub async fn tools(&self, name: Option<&str>) -> Result<Vec<ToolView>, Error> {
        self.servers(name)?;
        let view = self
            .session_around(name)
            .view_with(Requirement::AnyList, |row| name.is_none_or(|name| *row.handle.server.name == *name))
            .await;
        join_all(view.rows.iter().map(|row| row.handle.server.flushed())).await;
        let named = view.rows.iter().find(|row| {
            Some(&*row.handle.server.name) == name && row.snapshot.availability == Availability::Unavailable
        });
        match named.and_then(|row| row.handle.refusal()) {
            Some(refusal) => Err(Error(refusal)),
            None => Ok(self.tools_in(&view, name)),
        }
    }

    /// What is known now, with no wait and no start.
    pub async fn known_tools(&self, name: Option<&str>) -> Vec<ToolView> {
        self.tools_in(&*self.session_around(name).view().await, name)
    }

    /// It has only the servers that decide what the named one's tools are called.
    fn session_around(&self, name: Option<&str>) -> Arc<Session> {
        let Some(name) = name else { return self.session() };
        let all = self.hub.supervisor.servers();
        let near = all
            .keys()
            .filter(|other| (name == *other || may_clash(name, other)) && self.policy.has_server(other));
        let policy = Policy { servers: Some(near.cloned().collect()), ..self.policy.clone() };
        self.hub.gateway().internal_session(self.principal.clone(), policy)
    }

    fn tools_in(&self, view: &View, name: Option<&str>) -> Vec<ToolView> {
        let is_asked = |row: &Row| name.is_none_or(|name| *row.handle.server.name == *name);
        let listed = view.table.listed(ListKind::Tools).filter(|(route, _)| is_asked(&view.rows[route.row]));
        let names: HashMap<_, _> =
            listed.map(|(route, tool)| ((route.row, &*tool.name), &*route.name)).collect();
        let rows = view.rows.iter().enumerate().filter(|(_, row)| is_asked(row));
        let mut tools = Vec::new();
        for (at, row) in rows.filter(|(_, row)| row.snapshot.availability != Availability::Unavailable) {
            let (server, listed) = (row.name(), row.snapshot.catalog.iter().flat_map(|it| &it.tools().items));
            for tool in
                listed.filter(|tool| row.access(&self.policy).visibility(tool) != Visibility::DeniedByPolicy)
            {
                let exposed_as = names.get(&(at, &*tool.name)).filter(|_| tool.fault.is_none());
                let is_filtered =
                    exposed_as.is_none().then(|| "the entry's `tools` filter leaves it out".into());
                tools.push(ToolView {
                    server: row.handle.server.name.to_string(),
                    name: exposed_as.map_or_else(|| format!("{server}-{}", tool.name), |&name| name.into()),
                    own_name: tool.name.to_string(),
                    description: tool.definition.at(&["description"]).and_then(|text| text.read()),
                    is_read_only: row.is_read_only(tool),
                    withheld: tool.fault.clone().or(is_filtered),
                    tokens: approximate_tokens(&tool.definition),
                    definition: tool.definition.clone(),
                });
            }
        }
        tools
    }
}
