//! Where a server comes from: exactly one of `package`, `command` and `url`.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU16;

use super::field::{Field, Section};
use super::values::http_url;
use crate::keys::{self, Key};
use crate::package::check_bin;
use crate::{Error, Invalid, OAuth, Package, Registry, Remote, Resource, Source, Template};

const LOCAL_KEYS: &[Key] = &[
    keys::entry::ARGS,
    keys::entry::CWD,
    keys::entry::ENV,
    keys::entry::PASS_ENV,
    keys::entry::WATCH,
    keys::entry::SANDBOX,
];
const REMOTE_KEYS: &[Key] = &[keys::entry::TRANSPORT, keys::entry::HEADERS, keys::entry::OAUTH];

pub fn read(server: &Field, entry: &Section) -> Result<Source, Error> {
    let source =
        match (entry.get(keys::entry::PACKAGE), entry.get(keys::entry::COMMAND), entry.get(keys::entry::URL))
        {
            (Some(field), None, None) => Source::Package(package(field)?),
            (None, Some(field), None) => Source::Command(command(field)?),
            (None, None, Some(field)) => Source::Remote(remote(field, entry)?),
            (None, None, None) => {
                return Err(server.error("needs one of `package`, `command` or `url`, indented under it"));
            }
            _ => return Err(server.error("has more than one of `package`, `command` and `url`. Keep one")),
        };
    let (foreign_keys, problem) = match source {
        Source::Remote(_) => (LOCAL_KEYS, "a `url` server has no process. Remove it, or use `headers`"),
        _ => (REMOTE_KEYS, "applies only to a `url` server. Remove it"),
    };
    match foreign_keys.iter().filter_map(|key| entry.get(*key)).find(|field| !field.node.is_empty()) {
        Some(field) => Err(field.error(problem)),
        None => Ok(source),
    }
}

fn command(field: &Field) -> Result<Template, Error> {
    match field.node.text() {
        Some(text) if !text.trim().is_empty() => field.path_template(),
        _ => Err(field.error("expected the program alone. Its arguments go in `args`")),
    }
}

fn package(field: &Field) -> Result<Package, Error> {
    let one_registry = || field.error("expected { npm: NAME } or { pypi: NAME }");
    if field.node.text().is_some() {
        return Err(one_registry());
    }
    let package = field.section(keys::package::ALL)?;
    let (registry, name) = match (package.get(keys::package::NPM), package.get(keys::package::PYPI)) {
        (Some(name), None) => (Registry::Npm, name),
        (None, Some(name)) => (Registry::Pypi, name),
        _ => return Err(one_registry()),
    };
    Ok(Package {
        registry,
        name: checked(name, |name| registry.check_name(name))?,
        version: package
            .read(keys::package::VERSION, |it| checked(it, |version| registry.check_version(version)))?,
        bin: package.read(keys::package::BIN, |it| checked(it, check_bin))?,
        allow_scripts: package.read(keys::package::ALLOW_SCRIPTS, Field::flag)?.unwrap_or(false),
    })
}

fn checked<T>(field: &Field, check: impl FnOnce(&str) -> Result<T, Invalid>) -> Result<String, Error> {
    field.parse(|text| check(text).map(|_| text.into()))
}

fn remote(field: &Field, entry: &Section) -> Result<Remote, Error> {
    let url = field.parse(Template::parse)?;
    if url.variables().next().is_none() {
        field.parse(http_url)?;
    }
    Ok(Remote {
        url,
        transport: entry.read(keys::entry::TRANSPORT, Field::choice)?,
        headers: entry.read(keys::entry::HEADERS, headers)?.unwrap_or_default(),
        oauth: entry.read(keys::entry::OAUTH, oauth)?,
    })
}

fn headers(field: &Field) -> Result<BTreeMap<String, Template>, Error> {
    let mut seen = HashSet::new();
    let header = |(name, field): (&str, Field)| {
        let in_token = |ch: char| ch.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(ch);
        if name.is_empty() || !name.chars().all(in_token) {
            return Err(field.error("bad header name. Write `Name: value`, with a space after the colon"));
        }
        if !seen.insert(name.to_ascii_lowercase()) {
            return Err(
                field.error("appears twice, since case does not matter in a header's name. Remove one")
            );
        }
        if field.text()?.contains(['\r', '\n']) {
            return Err(field.error("a header cannot hold a line break. Write its value on one line"));
        }
        Ok((name.into(), field.parse(Template::parse)?))
    };
    field.pairs()?.into_iter().map(header).collect()
}

fn oauth(field: &Field) -> Result<OAuth, Error> {
    let oauth = field.section(keys::oauth::ALL)?;
    Ok(OAuth {
        per_user: oauth.read(keys::oauth::PER_USER, Field::flag)?.unwrap_or(false),
        client_id: oauth.read(keys::oauth::CLIENT_ID, |it| it.parse(Template::parse))?,
        client_secret: oauth.read(keys::oauth::CLIENT_SECRET, |it| it.parse(Template::parse))?,
        client_metadata_url: oauth.read(keys::oauth::CLIENT_METADATA_URL, |it| checked(it, http_url))?,
        scopes: oauth
            .read(keys::oauth::SCOPES, |it| it.list(|scope| scope.text().map(String::from)))?
            .unwrap_or_default(),
        callback_port: oauth.read(keys::oauth::CALLBACK_PORT, Field::number)?.map(NonZeroU16::get),
        grant: oauth.read(keys::oauth::GRANT, Field::choice)?,
        private_key: oauth.read(keys::oauth::PRIVATE_KEY, private_key)?,
        issuer: oauth.read(keys::oauth::ISSUER, |it| checked(it, http_url))?,
        resource: oauth.read(keys::oauth::RESOURCE, resource)?,
        params: oauth.read(keys::oauth::PARAMS, params)?.unwrap_or_default(),
    })
}

fn private_key(field: &Field) -> Result<Template, Error> {
    let key = field.parse(Template::parse)?;
    if key.variables().next().is_none() {
        return Err(
            field.error("a private key does not belong in this file. Put it in .env, and write ${ITS_NAME}")
        );
    }
    Ok(key)
}

fn resource(field: &Field) -> Result<Resource, Error> {
    match (field.flag(), field.text()?) {
        (Ok(false), _) => Ok(Resource::Omitted),
        (Ok(true), _) | (_, "") => {
            Err(field.error("expected the resource's identifier, or false to send none"))
        }
        (_, text) => Ok(Resource::Fixed(text.into())),
    }
}

fn params(field: &Field) -> Result<BTreeMap<String, Template>, Error> {
    field.pairs()?.into_iter().map(|(name, value)| Ok((name.into(), value.parse(Template::parse)?))).collect()
}
