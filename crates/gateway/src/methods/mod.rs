//! A handler for each MCP method. It resolves the names in a request, and hands what is for a server to `pipeline`.

mod built_in;
mod credentials;
mod extensions;
mod feed;
mod greeting;
mod lists;
mod prompts;
mod resources;
mod search;
mod subscriptions;
mod tasks;
mod tools;

pub(crate) use built_in::call_tool;
pub(crate) use extensions::call_extension;
pub(crate) use feed::{announce_list_changes, listen};
pub(crate) use greeting::handshake;
pub(crate) use lists::list;
pub(crate) use prompts::{complete, get_prompt};
pub(crate) use resources::read_resource;
pub(crate) use subscriptions::{keep_subscription, subscribe, unsubscribe};
pub(crate) use tasks::{list_tasks, request_about_task};
pub use tools::{error_result, unknown};
