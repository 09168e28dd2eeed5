//! Puts a hub together, and makes every change to it: to its servers, its keys and the server file. The CLI, the
//! `yard-*` tools and the web UI are all views of [`Admin`].

mod api;
mod authenticate;
mod disabled;
mod editor;
mod hub;
mod key_reach;
mod mcp_tools;
mod reload;
mod tool_definitions;
mod trust;

pub use api::{Admin, CallStep, OwnServer, SignIn, ToolCall};
pub use editor::Editor;
pub use hub::Hub;
pub use key_reach::KeyReach;
pub use trust::Trust;
pub use yard_gateway::OnStep;
pub use yard_supervisor::{CalledServers, Options};
