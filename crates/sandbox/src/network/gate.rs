//! Decides which names one process may look up, and where it may connect.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use yard_config::{HostPattern, Network, is_proxy_variable};

use crate::refusal::{OnRefusal, Refusal};

const MAX_NAMES: usize = 1024;
/// Each takes two of the hub's descriptors. Further ones wait.
const MAX_CONNECTIONS: usize = 512;

pub(crate) struct Gate {
    hosts: Vec<HostPattern>,
    /// The HTTP proxies that the process's variables name. It may reach them, but only to ask for allowed hosts.
    pub proxies: Vec<HostPattern>,
    /// The addresses that it has been given for each name, the latest name last.
    names: Mutex<IndexMap<String, Vec<IpAddr>>>,
    connections: Arc<Semaphore>,
    on_refusal: OnRefusal,
}

#[cfg(target_os = "linux")]
pub(super) struct Route {
    /// To be tried in turn.
    pub addresses: Vec<SocketAddr>,
    pub is_proxy: bool,
}

fn proxy_values(env: &BTreeMap<String, String>) -> impl Iterator<Item = &String> {
    let is_address = |name: &str| is_proxy_variable(name) && !name.eq_ignore_ascii_case("no_proxy");
    env.iter().filter(move |(name, value)| is_address(name) && !value.is_empty()).map(|(_, value)| value)
}

fn http_proxy(value: &str) -> Option<HostPattern> {
    let url = if value.contains("://") { value.into() } else { format!("http://{value}") };
    url.starts_with("http://").then(|| url.parse().ok())?
}

/// Whether the variables name a proxy whose requests the hub cannot check, such as a SOCKS one.
pub fn has_unsupported_proxy(env: &BTreeMap<String, String>) -> bool {
    proxy_values(env).any(|value| http_proxy(value).is_none())
}

impl Gate {
    pub fn new(
        network: &Network<HostPattern>,
        env: &BTreeMap<String, String>,
        on_refusal: OnRefusal,
    ) -> Arc<Gate> {
        let localhost = ("localhost".into(), vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        Arc::new(Gate {
            hosts: network.hosts().to_vec(),
            proxies: proxy_values(env).filter_map(|value| http_proxy(value)).collect(),
            names: Mutex::new([localhost].into()),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            on_refusal,
        })
    }

    /// `None` once the listener fails.
    pub(super) async fn accept(&self, listener: &TcpListener) -> Option<(TcpStream, OwnedSemaphorePermit)> {
        // An idle listener must hold no permit, as there may be more of those than permits.
        let (stream, _) = listener.accept().await.ok()?;
        let permit = self.connections.clone().acquire_owned().await.ok()?;
        _ = stream.set_nodelay(true);
        Some((stream, permit))
    }

    /// Records a refusal where it returns false.
    pub(super) fn admits(&self, host: &str, port: u16) -> bool {
        let is_allowed = self.hosts.iter().any(|pattern| pattern.matches(host, Some(port)));
        if !is_allowed {
            self.refuse(host, Some(port));
        }
        is_allowed
    }

    fn refuse(&self, host: &str, port: Option<u16>) {
        // What is no host's name has no line that would allow it, and could be any text of the server's.
        if let Some(pattern) = HostPattern::exactly(host, port) {
            (self.on_refusal)(Refusal::Host(pattern.to_string()));
        }
    }

    /// The addresses of a name that the process may look up. It is `None` for any other.
    pub(super) async fn resolve(&self, name: &str) -> Option<io::Result<Vec<IpAddr>>> {
        let matching = || self.hosts.iter().chain(&self.proxies).filter(|it| it.matches(name, None));
        if matching().next().is_none() {
            self.refuse(name, None);
            return None;
        }
        // Anybody may own a name under a wildcard, and could point it at this machine or its cloud's metadata.
        let may_be_local = matching().any(|it| !it.is_wildcard()) || name.ends_with(".localhost");
        let found = lookup_host((name, 0)).await.map(|found| {
            Vec::from_iter(found.map(|it| it.ip()).filter(|address| may_be_local || !is_local(*address)))
        });
        if let Ok(addresses) = &found {
            let mut names = self.names.lock();
            // The process may still hold an address from an earlier answer.
            let earlier = names.shift_remove(name).into_iter().flatten().filter(|it| !addresses.contains(it));
            names.insert(name.into(), addresses.iter().copied().chain(earlier).take(64).collect());
            if names.len() > MAX_NAMES {
                names.shift_remove_index(1);
            }
        }
        Some(found)
    }

    /// Where a connection to `target` leads. It is `None`, and a refusal is recorded, if it is not allowed.
    #[cfg(target_os = "linux")]
    pub(super) fn route(&self, target: SocketAddr) -> Option<Route> {
        let (address, port, names) = (target.ip().to_canonical(), target.port(), self.names.lock());
        let (literal, itself) = (address.to_string(), vec![address]);
        let named = names.iter().rev().filter(|(_, addresses)| addresses.contains(&address));
        let mut candidates = named.chain([(&literal, &itself)]);
        for (patterns, is_proxy) in [(&self.hosts, false), (&self.proxies, true)] {
            let is_named = |(name, _): &(&String, _)| patterns.iter().any(|it| it.matches(name, Some(port)));
            // A host that is allowed on every port may be the proxy's too.
            let is_also_proxy = |name: &str| self.proxies.iter().any(|it| it.matches(name, Some(port)));
            if let Some((name, all)) = candidates.clone().find(is_named) {
                let others = all.iter().copied().filter(|other| *other != address);
                let addresses = [address].into_iter().chain(others).map(|it| (it, port).into()).collect();
                return Some(Route { addresses, is_proxy: is_proxy || is_also_proxy(name) });
            }
        }
        self.refuse(candidates.next()?.0, Some(port));
        None
    }

    #[cfg(target_os = "linux")]
    pub fn allows(&self, target: SocketAddr) -> bool {
        self.route(target).is_some()
    }
}

fn is_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(it) => it.is_loopback() || it.is_link_local() || it.is_unspecified(),
        IpAddr::V6(it) => it.is_loopback() || it.is_unicast_link_local() || it.is_unspecified(),
    }
}

/// Connects to the first of the addresses that answers. A later one is tried early, in case an earlier one hangs.
pub(super) async fn connect(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    const STAGGER: std::time::Duration = std::time::Duration::from_millis(250);
    let Some((first, rest)) = addresses.split_first() else {
        return Err(io::ErrorKind::HostUnreachable.into());
    };
    let mut attempt = std::pin::pin!(TcpStream::connect(first));
    let stream = match tokio::time::timeout(STAGGER, &mut attempt).await {
        Ok(Ok(stream)) => stream,
        Ok(Err(error)) if rest.is_empty() => return Err(error),
        Ok(Err(_)) => Box::pin(connect(rest)).await?,
        Err(_) => tokio::select! {
            Ok(stream) = attempt => stream,
            Ok(stream) = Box::pin(connect(rest)) => stream,
            else => return Err(io::ErrorKind::HostUnreachable.into()),
        },
    };
    stream.set_nodelay(true).map(|()| stream)
}
