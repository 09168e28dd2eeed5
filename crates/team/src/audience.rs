//! The endpoints at which a token is good.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Audience {
    /// For a client that names the hub's origin, or nothing.
    Hub,
    Merged,
    Server(String),
}

impl Audience {
    pub fn at_path(path: &str) -> Option<Audience> {
        match path.trim_end_matches('/') {
            "" => Some(Audience::Hub),
            "/mcp" => Some(Audience::Merged),
            path => {
                let server =
                    path.strip_prefix("/mcp/").filter(|name| yard_config::check_server_name(name).is_ok());
                server.map(|name| Audience::Server(name.into()))
            }
        }
    }

    /// `server` is `None` for the merged endpoint.
    pub(crate) fn covers(&self, server: Option<&str>) -> bool {
        *self == Audience::Hub || self.server() == server
    }

    pub fn server(&self) -> Option<&str> {
        if let Audience::Server(name) = self { Some(name) } else { None }
    }
}
