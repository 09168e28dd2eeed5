//! The server file and the `.env` beside it: reading, validating, and editing with comments kept.

mod auth;
mod auth_warnings;
mod dotenv;
pub mod edit;
mod entry;
mod error;
mod file;
mod filter;
mod folder;
mod host_pattern;
mod keys;
mod names;
mod package;
mod pass_env;
mod period;
mod project;
mod read;
mod sandbox;
mod schema;
mod secrets;
mod template;
mod text;
mod timeouts;
mod watch;
mod yaml;

pub use auth::{Auth, Oidc, Role};
pub use dotenv::{
    dotenv_path, env_line, load_dotenv, load_dotenv_with_timeout, load_editable_dotenv, parse_env_lines,
};
pub use entry::{Approve, Entry, Grant, OAuth, ProjectOrigin, Remote, Resource, Share, Source, Transport};
pub use error::{Error, Invalid};
pub use file::{Activity, Http, Limits, SecretCommand, ServerFile, TrustedFile, Updates};
pub use filter::{Filter, Globs, split_globs};
pub use folder::{Folder, Worktree};
pub use host_pattern::HostPattern;
pub use names::{
    WORKSPACE_FOLDER, check_server_name, check_user_name, is_loopback, is_proxy_variable, is_variable_name,
    user_secret,
};
pub use package::{Package, Registry, check_bin};
pub use pass_env::PassEnv;
pub use period::{Period, parse_duration};
pub use project::{PROJECT_FILE, PROJECT_VARIABLE, Project, parse_project_file, storage_name};
pub use sandbox::{Network, Sandbox, SandboxBlock};
pub use schema::json_schema;
pub use secrets::{holds_secret, is_credential, is_plain_setting, looks_secret};
pub use template::{Missing, Template};
pub use text::{is_blank_file, is_pipe};
pub use timeouts::Timeouts;
pub use watch::WatchPattern;
