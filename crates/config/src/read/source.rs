//! Where a server comes from: exactly one of `package`, `command` and `url`.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU16;

use super::entry::local_text;
use super::field::{Field, Section};
use super::web_address;
use crate::package::check_bin;
use crate::{Error, Grant, Invalid, OAuth, Package, Registry, Remote, Resource, Source, Template, Transport};

const LOCAL_KEYS: &[&str] = &["args", "cwd", "env", "passEnv"];
const REMOTE_KEYS: &[&str] = &["transport", "headers", "oauth"];

pub fn read(server: &Field, entry: &Section) -> Result<Source, Error> {
    let source = match (entry.get("package"), entry.get("command"), entry.get("url")) {
        (Some(field), None, None) => Source::Package(package(field)?),
        (None, Some(field), None) => Source::Command(command(field)?),
        (None, None, Some(field)) => Source::Remote(remote(field, entry)?),
        (None, None, None) => {
            return Err(server.refuse("needs one of `package`, `command` or `url`, indented under it"));
        }
        _ => return Err(server.refuse("has more than one of `package`, `command` and `url`. Keep one")),
    };
    let (foreign_keys, problem) = match source {
        Source::Remote(_) => (LOCAL_KEYS, "a `url` server has no process. Remove it, or use `headers`"),
        _ => (REMOTE_KEYS, "applies only to a `url` server. Remove it"),
    };
    match foreign_keys.iter().filter_map(|key| entry.get(key)).find(|field| !field.node.holds_nothing()) {
        Some(field) => Err(field.refuse(problem)),
        None => Ok(source),
    }
}

fn command(field: &Field) -> Result<Template, Error> {
    match field.node.text() {
        Some(text) if !text.trim().is_empty() => local_text(field),
        _ => Err(field.refuse("expected the program alone. Its arguments go in `args`")),
    }
}

fn package(field: &Field) -> Result<Package, Error> {
    let one_registry = || field.refuse("expected { npm: NAME } or { pypi: NAME }");
    if field.node.text().is_some() {
        return Err(one_registry());
    }
    let package = field.section(&["npm", "pypi", "version", "bin", "allowScripts"])?;
    let (registry, name) = match (package.get("npm"), package.get("pypi")) {
        (Some(name), None) => (Registry::Npm, name),
        (None, Some(name)) => (Registry::Pypi, name),
        _ => return Err(one_registry()),
    };
    Ok(Package {
        registry,
        name: checked(name, |name| registry.check_name(name))?,
        version: package.read("version", |it| checked(it, |version| registry.check_version(version)))?,
        bin: package.read("bin", |it| checked(it, check_bin))?,
        allow_scripts: package.read("allowScripts", Field::flag)?.unwrap_or(false),
    })
}

fn checked<T>(field: &Field, check: impl FnOnce(&str) -> Result<T, Invalid>) -> Result<String, Error> {
    field.parse(|text| check(text).map(|_| text.into()))
}

fn remote(field: &Field, entry: &Section) -> Result<Remote, Error> {
    let url = field.parse(Template::parse)?;
    if url.variables().next().is_none() {
        field.parse(web_address)?;
    }
    let transports = [("streamable-http", Transport::StreamableHttp), ("sse", Transport::Sse)];
    Ok(Remote {
        url,
        transport: entry.read("transport", |it| it.choice(&transports))?,
        headers: entry.read("headers", headers)?.unwrap_or_default(),
        oauth: entry.read("oauth", oauth)?,
    })
}

fn headers(field: &Field) -> Result<BTreeMap<String, Template>, Error> {
    let mut seen = HashSet::new();
    let header = |(name, field): (&str, Field)| {
        let in_token = |letter: char| letter.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(letter);
        if name.is_empty() || !name.chars().all(in_token) {
            return Err(field.refuse("bad header name. Write `Name: value`, with a space after the colon"));
        }
        if !seen.insert(name.to_ascii_lowercase()) {
            return Err(
                field.refuse("appears twice, since case does not matter in a header's name. Remove one")
            );
        }
        if field.text()?.contains(['\r', '\n']) {
            return Err(field.refuse("a header cannot hold a line break. Write its value on one line"));
        }
        Ok((name.into(), field.parse(Template::parse)?))
    };
    field.pairs()?.into_iter().map(header).collect()
}

fn oauth(field: &Field) -> Result<OAuth, Error> {
    let oauth = field.section(&[
        "clientId",
        "clientSecret",
        "clientMetadataUrl",
        "scopes",
        "callbackPort",
        "grant",
        "privateKey",
        "issuer",
        "resource",
        "params",
    ])?;
    let grants =
        [("authorization_code", Grant::AuthorizationCode), ("client_credentials", Grant::ClientCredentials)];
    Ok(OAuth {
        client_id: oauth.read("clientId", |it| it.parse(Template::parse))?,
        client_secret: oauth.read("clientSecret", |it| it.parse(Template::parse))?,
        client_metadata_url: oauth.read("clientMetadataUrl", |it| checked(it, web_address))?,
        scopes: oauth
            .read("scopes", |it| it.list(|scope| scope.text().map(String::from)))?
            .unwrap_or_default(),
        callback_port: oauth.read("callbackPort", Field::number)?.map(NonZeroU16::get),
        grant: oauth.read("grant", |it| it.choice(&grants))?,
        private_key: oauth.read("privateKey", private_key)?,
        issuer: oauth.read("issuer", |it| checked(it, web_address))?,
        resource: oauth.read("resource", resource)?,
        params: oauth.read("params", params)?.unwrap_or_default(),
    })
}

fn private_key(field: &Field) -> Result<Template, Error> {
    let key = field.parse(Template::parse)?;
    if key.variables().next().is_none() {
        return Err(
            field.refuse("a private key does not belong in this file. Put it in .env, and write ${ITS_NAME}")
        );
    }
    Ok(key)
}

fn resource(field: &Field) -> Result<Resource, Error> {
    match (field.flag(), field.text()?) {
        (Ok(false), _) => Ok(Resource::Omitted),
        (Ok(true), _) | (_, "") => {
            Err(field.refuse("expected the resource's identifier, or false to send none"))
        }
        (_, text) => Ok(Resource::Fixed(text.into())),
    }
}

fn params(field: &Field) -> Result<BTreeMap<String, Template>, Error> {
    field.pairs()?.into_iter().map(|(name, value)| Ok((name.into(), value.parse(Template::parse)?))).collect()
}
