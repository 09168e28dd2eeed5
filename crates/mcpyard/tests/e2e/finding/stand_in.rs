//! An MCP registry on loopback, with the two endpoints that mcpyard reads.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use yard_testkit::http::Head;
use yard_testkit::site::{self, Response};
use yard_testkit::{Value, Yard, json};

pub const TOKEN: &str = "registry-token";
/// Small, so that a search has to follow the cursor.
const PAGE_SIZE: usize = 2;

type Servers = BTreeMap<String, Value>;

pub struct StandIn {
    pub url: String,
    servers: Arc<Mutex<Servers>>,
}

impl StandIn {
    pub fn start() -> StandIn {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stand_in = StandIn {
            url: format!("http://{}/mcp/", listener.local_addr().unwrap()),
            servers: Arc::default(),
        };
        let servers = stand_in.servers.clone();
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                _ = site::answer(&mut socket, |head, _| respond(&servers.lock().unwrap(), head));
            }
        });
        stand_in
    }

    pub fn used_by(&self, yard: Yard) -> Yard {
        yard.with_env("MCP_REGISTRY_URL", &self.url).with_env("MCP_REGISTRY_TOKEN", TOKEN)
    }

    /// `server` is its `server.json`, without the name.
    pub fn publish(&self, name: &str, status: &str, mut server: Value) {
        (server["name"], server["version"]) = (json!(name), json!("1.0.0"));
        let meta = json!({"io.modelcontextprotocol.registry/official": {"status": status, "isLatest": true}});
        self.servers.lock().unwrap().insert(name.into(), json!({"server": server, "_meta": meta}));
    }
}

fn respond(servers: &Servers, head: &Head) -> Response {
    if head.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
        return Response::new(401, "text/plain", "");
    }
    let (path, query) = head.words[1].split_once('?').unwrap_or((&head.words[1], ""));
    let query: BTreeMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
    match Vec::from_iter(path.split('/'))[1..] {
        ["mcp", "v0.1", "servers", name, "versions", "latest"] => {
            servers.get(&name.replace("%2F", "/")).cloned().map_or_else(Response::not_found, Response::json)
        }
        ["mcp", "v0.1", "servers"] if query["search"].len() < 3 => Response::new(422, "text/plain", ""),
        ["mcp", "v0.1", "servers"] => {
            let after = query.get("cursor").map_or("", |cursor| cursor);
            let found =
                servers.iter().filter(|(name, _)| name.as_str() > after && name.contains(&*query["search"]));
            let (names, page): (Vec<_>, Vec<_>) = found.take(PAGE_SIZE).unzip();
            let metadata = json!({"count": page.len(), "nextCursor": names.get(PAGE_SIZE - 1)});
            Response::json(json!({"servers": page, "metadata": metadata}))
        }
        _ => Response::not_found(),
    }
}
