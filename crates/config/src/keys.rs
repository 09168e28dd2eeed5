//! Every key of the server file. The parser, the writer and the JSON Schema all take their keys from here.
//!
//! A key's doc comment is its description in the schema. After a change, run `UPDATE=1 scripts/test schema::`.

use serde::Serialize;
use serde_json::Value;

use crate::{Activity, Approve, Entry, Grant, Limits, Share, Transport, Updates};

#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub description: &'static str,
    pub kind: Kind,
    pub default: Option<fn() -> Value>,
}

/// The type of a key's value.
#[derive(Clone, Copy)]
pub enum Kind {
    /// A string, or a number or boolean that is read as its text.
    Scalar,
    String,
    Boolean,
    PositiveInteger,
    Port,
    /// Bytes, with a unit.
    Size,
    Version,
    StringOrFalse,
    Duration,
    /// A duration, or `never`.
    Period,
    Enum(fn() -> Vec<String>),
    /// One of these words, or a value of the other kind.
    WordOr(&'static [&'static str], &'static Kind),
    List(&'static Kind),
    NonEmptyList(&'static Kind),
    /// A map from any names to scalars.
    ScalarMap,
    /// A map with fixed keys.
    Section(&'static [Key]),
    /// A map with fixed keys, which needs exactly one key of the second list.
    SectionWithOneOf(&'static [Key], &'static [Key]),
    /// A map from any names to maps with these keys.
    Named(&'static [Key]),
    /// A map from server names to entries.
    Servers,
    /// A map from variable names to secret commands.
    Secrets,
}

/// An enum whose variants the file spells as serde does.
pub trait Choice: Serialize + Copy + 'static {
    const ALL: &[Self];

    fn names() -> Vec<String> {
        let name = |choice| Some(serde_json::to_value(choice).ok()?.as_str()?.to_owned());
        Self::ALL.iter().map(|choice| name(choice).expect("a unit variant serializes as a string")).collect()
    }
}

impl Choice for Share {
    const ALL: &[Self] = &[Self::Auto, Self::All, Self::Session];
}

impl Choice for Approve {
    const ALL: &[Self] = &[Self::None, Self::Changes];
}

impl Choice for Transport {
    const ALL: &[Self] = &[Self::StreamableHttp, Self::Sse];
}

impl Choice for Grant {
    const ALL: &[Self] = &[Self::AuthorizationCode, Self::ClientCredentials];
}

/// Defines a module for each section, with a constant for each key and `ALL`, which lists them.
macro_rules! sections {
    ($($section:ident {
        $(#[doc = $description:literal] $key:ident = $name:literal: $kind:expr $(, default $default:expr)?;)+
    })+) => {$(
        pub mod $section {
            use super::{Kind::*, *};

            $(pub const $key: Key = Key {
                name: $name,
                description: $description.trim_ascii(),
                kind: $kind,
                default: sections!(@default $($default)?),
            };)+
            pub const ALL: &[Key] = &[$($key),+];
        }
    )+};
    (@default) => { None };
    (@default $default:expr) => { Some(|| Value::from($default)) };
}

sections! {
    file {
        /// The servers, by name.
        SERVERS = "servers": Servers;
        /// Variables whose values come from a command, such as a password manager's.
        SECRETS = "secrets": Secrets;
        /// When packages are updated.
        UPDATES = "updates": Section(updates::ALL);
        /// Settings for serving HTTP.
        HTTP = "http": Section(http::ALL);
        /// How a team's people sign in, and what each may use.
        AUTH = "auth": Section(auth::ALL);
        /// Limits on server processes.
        LIMITS = "limits": Section(limits::ALL);
        /// How much of the record of calls and actions is kept.
        ACTIVITY = "activity": Section(activity::ALL);
    }

    secret {
        /// The program that prints the value, and its arguments. No shell reads them.
        COMMAND = "command": NonEmptyList(&Scalar);
        /// How long the value is used for new processes. By default, until the hub stops.
        TTL = "ttl": Duration;
    }

    updates {
        /// How often to look for new versions.
        CHECK_EVERY = "checkEvery": Period, default Updates::default().check_every.to_string();
        /// The local time at which to apply updates, such as "02:00".
        NIGHTLY = "nightly": String;
        /// How old a release must be before a nightly update takes it.
        MIN_AGE = "minAge": Duration, default duration_text(Updates::default().min_age);
    }

    http {
        /// The hub's address behind a proxy.
        PUBLIC_URL = "publicUrl": String;
    }

    auth {
        /// The identity provider at which people sign in.
        OIDC = "oidc": Section(oidc::ALL);
        /// The roles, by name. A user may use what any one of their roles allows.
        ROLES = "roles": Named(role::ALL);
        /// Start local servers for users even where no sandbox keeps their files apart.
        ACCEPT_SHARED_FILES = "acceptSharedFiles": Boolean, default false;
    }

    oidc {
        /// The provider's address, as its tokens name it.
        ISSUER = "issuer": String;
        /// The hub's client at the provider.
        CLIENT_ID = "clientId": Scalar;
        /// That client's secret, usually as ${VAR}.
        CLIENT_SECRET = "clientSecret": Scalar;
        /// The scopes to ask for. By default, those of email, profile, groups and offline_access that the provider has.
        SCOPES = "scopes": List(&Scalar);
        /// The claim that lists a person's groups.
        GROUPS_CLAIM = "groupsClaim": String, default crate::Oidc::DEFAULT_GROUPS_CLAIM;
        /// More parameters for the authorization request.
        PARAMS = "params": ScalarMap;
    }

    role {
        /// Its users are in one of these groups at the provider.
        GROUPS = "groups": List(&Scalar);
        /// Its users have one of these verified addresses. "*@example.com" stands for a domain.
        EMAILS = "emails": List(&String);
        /// Its users by name, as in `key create --user`.
        USERS = "users": List(&Scalar);
        /// Only these servers.
        SERVERS = "servers": List(&Scalar);
        /// Only tools whose <server>-<tool> matches one of these globs.
        ALLOW = "allow": NonEmptyList(&Scalar);
        /// No tools that match one of these globs.
        DENY = "deny": List(&Scalar);
        /// Its users get the yard-* tools and the pages that operate the hub.
        ADMIN = "admin": Boolean, default false;
        /// The same, and they may change what the machine launches.
        EDIT = "edit": Boolean, default false;
        /// The most calls that each of its users makes in a minute.
        CALLS_PER_MINUTE = "callsPerMinute": PositiveInteger;
    }

    limits {
        /// Above this much memory in all servers, idle processes stop. By default it is half of the machine's.
        MEMORY = "memory": Size;
        /// The most server processes at once.
        PROCESSES = "processes": PositiveInteger;
        /// The most processes that one key, or one user, has at once.
        PROCESSES_PER_KEY = "processesPerKey": PositiveInteger, default Limits::default().processes_per_key;
        /// The most servers that start at once.
        PARALLEL_STARTS = "parallelStarts": PositiveInteger;
    }

    activity {
        /// How long calls and actions are kept.
        MAX_AGE = "maxAge": Duration, default duration_text(Activity::default().max_age);
        /// Above this size, the oldest calls and actions are deleted.
        MAX_SIZE = "maxSize": Size, default format!("{}MB", Activity::default().max_size / 1_000_000);
    }

    entry {
        /// A package that the hub installs.
        PACKAGE = "package": SectionWithOneOf(package::ALL, &[package::NPM, package::PYPI]);
        /// A program, by path or by name. No shell reads it.
        COMMAND = "command": String;
        /// A remote server's address.
        URL = "url": String;
        /// The program's arguments.
        ARGS = "args": List(&Scalar);
        /// The working directory. ${workspace} is the session's.
        CWD = "cwd": Scalar;
        /// The variables that the server gets, besides a small base.
        ENV = "env": ScalarMap;
        /// Names or globs of variables that the server gets where they are set.
        PASS_ENV = "passEnv": List(&String);
        /// Files, folders or globs. The server is restarted when one of those files changes.
        WATCH = "watch": List(&String);
        /// The remote server's transport. Detected when omitted.
        TRANSPORT = "transport": Enum(Transport::names);
        /// Sent with every request to the remote server.
        HEADERS = "headers": ScalarMap;
        /// How the hub signs in to the remote server.
        OAUTH = "oauth": Section(oauth::ALL);
        /// Only sessions in these folders, or in their git worktrees, have the server.
        PROJECTS = "projects": NonEmptyList(&Scalar);
        /// Which tools are exposed.
        TOOLS = "tools": Section(tools::ALL);
        /// What the server may reach. With guard it lacks only the hub's own files, and with off nothing.
        SANDBOX = "sandbox": WordOr(&["guard", "off"], &Section(sandbox::ALL));
        /// With changes, a new or changed tool, prompt or instruction is withheld until it is approved.
        APPROVE = "approve": Enum(Approve::names), default "none";
        /// Who shares a process.
        SHARE = "share": Enum(Share::names);
        /// The server keeps nothing between calls and holds no lock, so clients can share a process.
        STATELESS = "stateless": Boolean;
        /// How long an unused process keeps running.
        IDLE_TIMEOUT = "idleTimeout": Period;
        /// How long a start may take.
        START_TIMEOUT = "startTimeout": Duration, default duration_text(Entry::DEFAULT_START_TIMEOUT);
        /// How long a call may go without a result or progress.
        CALL_TIMEOUT = "callTimeout": Period, default duration_text(Entry::DEFAULT_CALL_TIMEOUT);
        /// The most calls that one process takes at once.
        CONCURRENCY = "concurrency": PositiveInteger;
        /// With false, one process runs from the hub's start.
        LAZY = "lazy": Boolean, default true;
        /// Pass the client's roots to the server.
        ROOTS = "roots": Boolean, default false;
        /// With false, the server is disabled.
        ENABLED = "enabled": Boolean, default true;
        /// A display name.
        TITLE = "title": Scalar;
    }

    package {
        /// An npm package's name.
        NPM = "npm": String;
        /// A PyPI package's name, with any extras in brackets.
        PYPI = "pypi": String;
        /// An exact version to pin. Without it, the hub manages the version.
        VERSION = "version": Version;
        /// Which of the package's programs to run.
        BIN = "bin": String;
        /// Run the package's install-time code.
        ALLOW_SCRIPTS = "allowScripts": Boolean, default false;
    }

    oauth {
        /// Each user signs in to their own account.
        PER_USER = "perUser": Boolean, default false;
        /// A client that is already registered with the provider.
        CLIENT_ID = "clientId": Scalar;
        /// That client's secret, usually as ${VAR}.
        CLIENT_SECRET = "clientSecret": Scalar;
        /// The address of a client ID metadata document.
        CLIENT_METADATA_URL = "clientMetadataUrl": String;
        /// The scopes to ask for.
        SCOPES = "scopes": List(&Scalar);
        /// A fixed loopback port for the redirect.
        CALLBACK_PORT = "callbackPort": Port;
        /// With client_credentials, the hub signs in by itself, with no user.
        GRANT = "grant": Enum(Grant::names);
        /// The client's private key in PEM, as ${VAR}, in place of a secret.
        PRIVATE_KEY = "privateKey": String;
        /// The issuer to expect in the provider's metadata.
        ISSUER = "issuer": String;
        /// What to send as `resource` in place of the server's URL, or false to send none.
        RESOURCE = "resource": StringOrFalse;
        /// More parameters for the authorization request.
        PARAMS = "params": ScalarMap;
    }

    sandbox {
        /// Files and folders that the server may read.
        READ = "read": List(&Scalar);
        /// Files and folders that it may read and change.
        WRITE = "write": List(&Scalar);
        /// The hosts that it may connect to, each with an optional port.
        NETWORK = "network": WordOr(&["any", "none"], &List(&String)), default "none";
    }

    tools {
        /// Only tools that match one of these globs are exposed.
        ALLOW = "allow": NonEmptyList(&Scalar);
        /// Tools that match one of these globs are hidden.
        DENY = "deny": List(&Scalar);
        /// Tools that match one of these globs change nothing, whatever the server says of them.
        READ_ONLY = "readOnly": List(&Scalar);
    }
}

/// The type of one server's entry.
pub const ENTRY: Kind = Kind::SectionWithOneOf(entry::ALL, &[entry::PACKAGE, entry::COMMAND, entry::URL]);

fn duration_text(duration: std::time::Duration) -> String {
    crate::Period::After(duration).to_string()
}
