//! An entry's `sandbox`.

use super::field::Field;
use crate::{Error, HostPattern, Network, Sandbox, SandboxBlock, Template, keys};

pub fn read(field: &Field) -> Result<Sandbox, Error> {
    match field.node.text() {
        _ if field.node.is_null() => {
            Err(field.error("it has no value. Write {} for the strictest rules, or remove it"))
        }
        Some(text) if text.eq_ignore_ascii_case("guard") => Ok(Sandbox::Guard),
        Some(_) if field.flag() == Ok(false) => Ok(Sandbox::Off),
        Some(_) => {
            Err(field.error("expected off, guard, or a block such as { read: [~/docs], network: none }"))
        }
        None => {
            let block = field.section(keys::sandbox::ALL)?;
            Ok(Sandbox::Block(SandboxBlock {
                read: block.read(keys::sandbox::READ, paths)?.unwrap_or_default(),
                write: block.read(keys::sandbox::WRITE, paths)?.unwrap_or_default(),
                network: block.read(keys::sandbox::NETWORK, network)?.unwrap_or_default(),
            }))
        }
    }
}

fn paths(field: &Field) -> Result<Vec<Template>, Error> {
    field.list(|item| match item.text()? {
        "" => Err(item.error("a path is missing. Write one, such as ~/docs")),
        text if text.contains('*') => {
            Err(item.error("a path is no glob. Name the folder, which covers all within it"))
        }
        _ => item.path_template(),
    })
}

fn network(field: &Field) -> Result<Network<Template>, Error> {
    let host = |item: &Field| {
        let template = item.parse(Template::parse)?;
        if template.variables().next().is_none() {
            item.parse(str::parse::<HostPattern>)?;
        }
        Ok(template)
    };
    match field.node.text().map(str::to_lowercase).as_deref() {
        Some("any") => Ok(Network::Any),
        Some("none") => Ok(Network::None),
        Some(_) => Err(field.error("expected any, none, or a list of hosts such as [api.example.com]")),
        None => Ok(Some(field.list(host)?)
            .filter(|hosts| !hosts.is_empty())
            .map_or(Network::None, Network::Hosts)),
    }
}
