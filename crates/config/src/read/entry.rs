//! The settings of one server.

use std::collections::BTreeMap;

use super::auth::check_user_secrets;
use super::field::Field;
use super::values::{nonzero_duration, nonzero_period};
use super::{sandbox, source};
use crate::keys;
use crate::{Entry, Error, Filter, Globs, PassEnv, Template, WatchPattern};

pub fn read(field: &Field) -> Result<Entry, Error> {
    let entry = field.section(keys::entry::ALL)?;
    let default = Entry::new(source::read(field, &entry)?);
    let (tools, read_only_tools) = entry.read(keys::entry::TOOLS, tools)?.unwrap_or_default();
    let read = Entry {
        project: None,
        args: entry.read(keys::entry::ARGS, |args| args.list(Field::path_template))?.unwrap_or_default(),
        cwd: entry.read(keys::entry::CWD, Field::path_template)?,
        env: entry.read(keys::entry::ENV, env)?.unwrap_or_default(),
        pass_env: entry.read(keys::entry::PASS_ENV, pass_env)?.unwrap_or_default(),
        watch: entry
            .read(keys::entry::WATCH, |it| it.list(|glob| glob.parse(WatchPattern::parse)))?
            .unwrap_or_default(),
        projects: entry.read(keys::entry::PROJECTS, projects)?.unwrap_or_default(),
        tools,
        read_only_tools,
        sandbox: entry.get_even_if_empty(keys::entry::SANDBOX).map(sandbox::read).transpose()?,
        approve: entry.read(keys::entry::APPROVE, Field::choice)?.unwrap_or(default.approve),
        share: entry.read(keys::entry::SHARE, Field::choice)?,
        stateless: entry.read(keys::entry::STATELESS, Field::flag)?,
        idle_timeout: entry.read(keys::entry::IDLE_TIMEOUT, |it| it.parse(str::parse))?,
        start_timeout: entry.read(keys::entry::START_TIMEOUT, |it| it.parse(nonzero_duration))?,
        call_timeout: entry.read(keys::entry::CALL_TIMEOUT, |it| it.parse(nonzero_period))?,
        concurrency: entry.read(keys::entry::CONCURRENCY, Field::number)?,
        lazy: entry.read(keys::entry::LAZY, Field::flag)?.unwrap_or(default.lazy),
        roots: entry.read(keys::entry::ROOTS, Field::flag)?.unwrap_or(default.roots),
        enabled: entry.read(keys::entry::ENABLED, Field::flag)?.unwrap_or(default.enabled),
        title: entry.read(keys::entry::TITLE, Field::text)?.map(String::from),
        source: default.source,
    };
    check_user_secrets(&read).map(|()| read).map_err(|invalid| field.error(invalid))
}

fn env(field: &Field) -> Result<BTreeMap<String, Template>, Error> {
    let variable = |(name, field): (&str, Field)| {
        if name.is_empty() || name.contains(['=', ':', '\0']) {
            return Err(field.error("bad variable name. Write `NAME: value`, with a space after the colon"));
        }
        Ok((name.into(), field.path_template()?))
    };
    field.pairs()?.into_iter().map(variable).collect()
}

fn pass_env(field: &Field) -> Result<PassEnv, Error> {
    PassEnv::new(&field.list(|item| item.text().map(String::from))?).map_err(|invalid| field.error(invalid))
}

fn projects(field: &Field) -> Result<Vec<Template>, Error> {
    let folders = field.list(|item| match item.text()?.trim() {
        "" => Err(item.error("a folder is missing. Write its path, such as ~/code/shop")),
        _ => item.path_template(),
    })?;
    match folders.is_empty() {
        true => Err(field.error(
            "an empty list could mean every project or none. Remove it for all, or write `enabled: false` for none",
        )),
        false => Ok(folders),
    }
}

/// The filter, and `readOnly`.
fn tools(field: &Field) -> Result<(Filter, Globs), Error> {
    let tools = field.section(keys::tools::ALL)?;
    let globs = |key| tools.read(key, |list| list.list(|glob| glob.text().map(String::from)));
    let (allow, deny) = (globs(keys::tools::ALLOW)?, globs(keys::tools::DENY)?);
    if let Some(list) = tools.get(keys::tools::ALLOW).filter(|_| allow.as_ref().is_some_and(Vec::is_empty)) {
        return Err(list.error(
            "an empty list could mean every tool or none. Remove it for every tool, or write deny: [\"*\"] for none",
        ));
    }
    let filter = Filter::new(&allow.unwrap_or_default(), &deny.unwrap_or_default());
    let read_only = Globs::new(&globs(keys::tools::READ_ONLY)?.unwrap_or_default());
    filter.and_then(|filter| Ok((filter, read_only?))).map_err(|invalid| field.error(invalid))
}
