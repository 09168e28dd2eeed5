//! The `auth` section, and the places where an entry may use a user's secrets.

use indexmap::IndexMap;
use url::Url;

use super::field::{Field, Section};
use super::values::http_url;
use crate::keys::{self, Key};
use crate::{
    Auth, Entry, Error, Filter, Grant, Invalid, Oidc, Role, Sandbox, SandboxBlock, Source, Template,
    check_user_name, is_loopback, user_secret,
};

/// The hub sets these itself in each request to sign in.
const RESERVED_PARAMS: [&str; 8] = [
    "client_id",
    "code_challenge",
    "code_challenge_method",
    "nonce",
    "redirect_uri",
    "response_type",
    "scope",
    "state",
];

pub fn read(field: &Field, public_url: Option<&Url>) -> Result<Auth, Error> {
    let auth = field.section(keys::auth::ALL)?;
    let roles = auth.read(keys::auth::ROLES, roles)?.unwrap_or_default();
    if let Some(oidc) = auth.get(keys::auth::OIDC) {
        let is_origin = |url: &Url| url.path() == "/" && url.query().is_none();
        if !public_url.is_some_and(|url| is_encrypted(url) && is_origin(url)) {
            return Err(oidc.error(
                "needs `http.publicUrl`, the hub's address with https:// and no path, such as https://mcp.example.com",
            ));
        }
    }
    Ok(Auth {
        oidc: auth.read(keys::auth::OIDC, oidc)?,
        roles,
        accept_shared_files: auth.read(keys::auth::ACCEPT_SHARED_FILES, Field::flag)?.unwrap_or(false),
    })
}

fn is_encrypted(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback(url)
}

fn oidc(field: &Field) -> Result<Oidc, Error> {
    let oidc = field.section(keys::oidc::ALL)?;
    let required = |key: Key| oidc.get(key).ok_or_else(|| field.error(format!("needs `{}`", key.name)));
    let param = |(name, field): (&str, Field)| match RESERVED_PARAMS.contains(&name) {
        true => Err(field.error("is set by the hub. Remove it")),
        false => Ok((name.to_owned(), field.text()?.to_owned())),
    };
    let scopes = texts(&oidc, keys::oidc::SCOPES, |it| Ok(it.into()))?;
    Ok(Oidc {
        issuer: required(keys::oidc::ISSUER)?.parse(issuer)?,
        client_id: required(keys::oidc::CLIENT_ID)?.parse(Template::parse)?,
        client_secret: oidc.read(keys::oidc::CLIENT_SECRET, |it| it.parse(Template::parse))?,
        scopes: scopes.iter().flat_map(|it| it.split_whitespace()).map(String::from).collect(),
        groups_claim: oidc
            .read(keys::oidc::GROUPS_CLAIM, Field::text)?
            .unwrap_or(Oidc::DEFAULT_GROUPS_CLAIM)
            .into(),
        params: oidc
            .read(keys::oidc::PARAMS, |it| it.pairs()?.into_iter().map(param).collect())?
            .unwrap_or_default(),
    })
}

fn issuer(text: &str) -> Result<String, Invalid> {
    if !is_encrypted(&http_url(text)?) {
        return Err("must start with https://, since people's sign-ins go there".into());
    }
    Ok(text.trim().trim_end_matches("/.well-known/openid-configuration").into())
}

fn roles(field: &Field) -> Result<IndexMap<String, Role>, Error> {
    field.pairs()?.into_iter().map(|(name, field)| Ok((name.into(), role(&field)?))).collect()
}

fn role(field: &Field) -> Result<Role, Error> {
    let role = field.section(keys::role::ALL)?;
    // Read as absent, an emptied limit would give the role everything.
    for key in [keys::role::SERVERS, keys::role::ALLOW] {
        if let (None, Some(empty)) = (role.get(key), role.get_even_if_empty(key)) {
            return Err(empty.error("is empty. List what the role may use, or remove the key for everything"));
        }
    }
    let plain = |key| texts(&role, key, |it| Ok(it.into()));
    let (allow, deny) = (plain(keys::role::ALLOW)?, plain(keys::role::DENY)?);
    if let Some(empty) = role.get(keys::role::ALLOW).filter(|_| allow.is_empty()) {
        return Err(empty.error("is empty. Give it a glob, or write `servers: []` for no tools"));
    }
    let flag = |key| Ok::<_, Error>(role.read(key, Field::flag)?.unwrap_or(false));
    let read = Role {
        groups: plain(keys::role::GROUPS)?,
        emails: texts(&role, keys::role::EMAILS, email)?,
        users: texts(&role, keys::role::USERS, check_user_name)?,
        servers: role
            .get(keys::role::SERVERS)
            .map(|_| texts(&role, keys::role::SERVERS, server))
            .transpose()?,
        tools: Filter::new(&allow, &deny).map_err(|invalid| field.error(invalid))?,
        admin: flag(keys::role::ADMIN)? || flag(keys::role::EDIT)?,
        edit: flag(keys::role::EDIT)?,
        calls_per_minute: role.read(keys::role::CALLS_PER_MINUTE, Field::number)?,
    };
    let member_keys = [keys::role::GROUPS, keys::role::EMAILS, keys::role::USERS];
    match member_keys.iter().any(|key| role.get_even_if_empty(*key).is_some()) {
        true => Ok(read),
        false => Err(field.error("names nobody. Give it `groups`, `emails` or `users`")),
    }
}

fn texts(
    section: &Section,
    key: Key,
    check: fn(&str) -> Result<String, Invalid>,
) -> Result<Vec<String>, Error> {
    Ok(section.read(key, |list| list.list(|item| item.parse(check)))?.unwrap_or_default())
}

fn email(text: &str) -> Result<String, Invalid> {
    let address = text.trim().to_lowercase();
    let is_plain = |part: &str| !part.is_empty() && !part.contains(['*', '@', ',', ' ']);
    match address.split_once('@') {
        Some((name, domain)) if (name == "*" || is_plain(name)) && is_plain(domain) => Ok(address),
        _ => Err("expected one address, or \"*@example.com\" for a whole domain".into()),
    }
}

fn server(text: &str) -> Result<String, Invalid> {
    crate::check_server_name(text)
        .map(|()| text.into())
        .map_err(|_| "expected one server's name. Leave `servers` out for all of them".into())
}

/// A user must not choose what the hub runs, which files it opens, or the host that gets the entry's headers.
pub fn check_user_secrets(entry: &Entry) -> Result<(), Invalid> {
    let is_users = |template: &Template| template.variables().any(|name| user_secret(name).is_some());
    let of_sandbox = entry.sandbox.iter().filter_map(Sandbox::block).flat_map(SandboxBlock::templates);
    let watched = entry.watch.iter().map(|pattern| &pattern.root);
    let mut places = entry.cwd.iter().chain(&entry.projects).chain(of_sandbox).chain(watched);
    if places.any(is_users) || matches!(&entry.source, Source::Command(command) if is_users(command)) {
        return Err("${user.NAME} may stand only in `env`, `args`, `headers`, `oauth` and `url`".into());
    }
    let Source::Remote(remote) = &entry.source else { return Ok(()) };
    if let Some((before, _)) = remote.url.as_written().split_once("${user.")
        && !before.split_once("://").map_or(before, |(_, rest)| rest).contains(['/', '?'])
    {
        return Err(
            "a user may not choose the host of its `url`. Use ${user.NAME} in the path or the query".into()
        );
    }
    let Some(oauth) = remote.oauth.as_ref().filter(|oauth| oauth.per_user) else { return Ok(()) };
    if oauth.grant == Some(Grant::ClientCredentials) {
        return Err("`oauth.perUser` has each person sign in, and client_credentials nobody. Keep one".into());
    }
    match remote.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")) {
        true => Err("its Authorization header would take the place of `oauth.perUser`. Keep one".into()),
        false => Ok(()),
    }
}
