//! The settings of one server.

use std::collections::BTreeMap;
use std::time::Duration;

use super::field::Field;
use super::{nonzero_period, source};
use crate::period::parse_duration;
use crate::{Entry, Error, Filter, Invalid, PassEnv, Share, Template};

pub const ENTRY_KEYS: &[&str] = &[
    "package",
    "command",
    "url",
    "args",
    "cwd",
    "env",
    "passEnv",
    "transport",
    "headers",
    "oauth",
    "projects",
    "tools",
    "share",
    "stateless",
    "idleTimeout",
    "startTimeout",
    "callTimeout",
    "concurrency",
    "lazy",
    "roots",
    "enabled",
    "title",
];

pub fn read(field: &Field) -> Result<Entry, Error> {
    let entry = field.section(ENTRY_KEYS)?;
    let shares = [("auto", Share::Auto), ("all", Share::All), ("session", Share::Session)];
    let default = Entry::new(source::read(field, &entry)?);
    Ok(Entry {
        args: entry.read("args", |args| args.list(local_text))?.unwrap_or_default(),
        cwd: entry.read("cwd", local_text)?,
        env: entry.read("env", env)?.unwrap_or_default(),
        pass_env: entry.read("passEnv", pass_env)?.unwrap_or_default(),
        projects: entry.read("projects", projects)?.unwrap_or_default(),
        tools: entry.read("tools", tools)?.unwrap_or_default(),
        share: entry.read("share", |it| it.choice(&shares))?,
        stateless: entry.read("stateless", Field::flag)?,
        idle_timeout: entry.read("idleTimeout", |it| it.parse(str::parse))?,
        start_timeout: entry.read("startTimeout", |it| it.parse(nonzero_duration))?,
        call_timeout: entry.read("callTimeout", |it| it.parse(nonzero_period))?,
        concurrency: entry.read("concurrency", Field::number)?,
        lazy: entry.read("lazy", Field::flag)?.unwrap_or(default.lazy),
        roots: entry.read("roots", Field::flag)?.unwrap_or(default.roots),
        enabled: entry.read("enabled", Field::flag)?.unwrap_or(default.enabled),
        title: entry.read("title", Field::text)?.map(String::from),
        source: default.source,
    })
}

pub fn local_text(field: &Field) -> Result<Template, Error> {
    field.parse(Template::parse_with_home)
}

fn env(field: &Field) -> Result<BTreeMap<String, Template>, Error> {
    let variable = |(name, field): (&str, Field)| {
        if name.is_empty() || name.contains(['=', ':', '\0']) {
            return Err(field.refuse("bad variable name. Write `NAME: value`, with a space after the colon"));
        }
        Ok((name.into(), local_text(&field)?))
    };
    field.pairs()?.into_iter().map(variable).collect()
}

fn pass_env(field: &Field) -> Result<PassEnv, Error> {
    PassEnv::new(&field.list(|item| item.text().map(String::from))?).map_err(|invalid| field.refuse(invalid))
}

fn projects(field: &Field) -> Result<Vec<Template>, Error> {
    let folders = field.list(|item| match item.text()?.trim() {
        "" => Err(item.refuse("a folder is missing. Write its path, such as ~/code/shop")),
        _ => local_text(item),
    })?;
    match folders.is_empty() {
        true => Err(field.refuse(
            "an empty list could mean every project or none. Remove it for all, or write `enabled: false` for none",
        )),
        false => Ok(folders),
    }
}

fn tools(field: &Field) -> Result<Filter, Error> {
    let tools = field.section(&["allow", "deny"])?;
    let globs = |key| tools.read(key, |list| list.list(|glob| glob.text().map(String::from)));
    let (allow, deny) = (globs("allow")?, globs("deny")?);
    if let Some(list) = tools.get("allow").filter(|_| allow.as_ref().is_some_and(Vec::is_empty)) {
        return Err(list.refuse(
            "an empty list could mean every tool or none. Remove it for every tool, or write deny: [\"*\"] for none",
        ));
    }
    Filter::new(&allow.unwrap_or_default(), &deny.unwrap_or_default())
        .map_err(|invalid| field.refuse(invalid))
}

fn nonzero_duration(text: &str) -> Result<Duration, Invalid> {
    Some(parse_duration(text)?).filter(|duration| !duration.is_zero()).ok_or("must be above 0".into())
}
