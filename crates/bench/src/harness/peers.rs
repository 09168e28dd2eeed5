//! How each peer is set up: its defaults, on loopback, logging only warnings.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Map, json};

use super::{Harness, Server, Subject, own_program};
use crate::echo;
use crate::report::FLOOR;

pub const MCP_PROXY: &str = "mcp-proxy";
pub const MCP_HUB: &str = "mcp-hub";
/// Node and uvicorn close a connection after five idle seconds.
const SHORT_KEEP_ALIVE: Duration = Duration::from_secs(4);

impl Server {
    fn as_toml(&self) -> String {
        format!("command = {}\nargs = {}\n", json!(self.command[0]), json!(self.command[1..]))
    }
}

fn words(line: &str) -> impl Iterator<Item = String> {
    line.split(' ').map(String::from)
}

impl Harness {
    /// The echo server on HTTP, with no hub before it.
    pub fn floor(&self, options: echo::Options) -> Result<Subject> {
        let mut floor = Subject::new(self, FLOOR)?;
        let port = format!("--port={}", floor.port);
        floor.serve = [vec![own_program()], options.arguments("floor"), vec![port]].concat();
        Ok(floor)
    }

    /// A server that the client launches itself, with no hub.
    pub fn direct(&self, name: &'static str, server: &Server) -> Result<Subject> {
        let mut direct = Subject::new(self, name)?;
        direct.connect.clone_from(&server.command);
        Ok(direct)
    }

    pub fn mcp_proxy(&self, servers: &[Server]) -> Result<Subject> {
        let mut peer = Subject::new(self, MCP_PROXY)?;
        let mut settings = format!(
            "[proxy]\nname = \"bench\"\nseparator = \"-\"\n\
             [proxy.listen]\nhost = \"127.0.0.1\"\nport = {}\n\
             [observability]\nlog_level = \"warn\"\n",
            peer.port
        );
        settings.extend(servers.iter().map(|server| {
            format!("[[backends]]\nname = \"{}\"\ntransport = \"stdio\"\n{}", server.name, server.as_toml())
        }));
        let settings = peer.write("proxy.toml", &settings)?;
        peer.serve = vec![self.installed("mcp-proxy/bin/mcp-proxy"), "--config".into(), settings];
        (peer.path, peer.prefix) = ("/", format!("{}-", servers[0].name));
        Ok(peer)
    }

    pub fn mcp_hub(&self, server: &Server) -> Result<Subject> {
        let mut peer = Subject::new(self, MCP_HUB)?;
        let settings = format!("[servers.{0}]\nprefix = \"{0}\"\n{1}", server.name, server.as_toml());
        peer.connect = vec![self.installed("mcp-hub/bin/mcp-hub"), peer.write("hub.toml", &settings)?];
        peer.environment.push(("RUST_LOG", "warn".into()));
        peer.prefix = format!("{}.", server.name);
        Ok(peer)
    }

    /// Stateful, because its default starts the server anew for each request.
    pub fn supergateway(&self, server: &Server) -> Result<Subject> {
        let mut peer = Subject::new(self, "supergateway")?;
        let quoted = Vec::from_iter(server.command.iter().map(|word| format!("'{word}'")));
        let program = self.installed("supergateway/node_modules/.bin/supergateway");
        let flags =
            format!("--outputTransport streamableHttp --stateful --logLevel none --port {}", peer.port);
        peer.serve = [program, "--stdio".into(), quoted.join(" ")].into_iter().chain(words(&flags)).collect();
        peer.keep_alive = Some(SHORT_KEEP_ALIVE);
        Ok(peer)
    }

    pub fn fastmcp(&self, servers: &[Server]) -> Result<Subject> {
        let mut peer = Subject::new(self, "fastmcp")?;
        let entries = Map::from_iter(servers.iter().map(Server::entry));
        let settings = peer.write("servers.json", &json!({"mcpServers": entries}).to_string())?;
        let flags =
            format!("--transport http --host 127.0.0.1 --port {} --log-level WARNING --no-banner", peer.port);
        let command = [self.installed("fastmcp/bin/fastmcp"), "run".into(), settings];
        peer.serve = command.into_iter().chain(words(&flags)).collect();
        peer.keep_alive = Some(SHORT_KEEP_ALIVE);
        Ok(peer)
    }
}
