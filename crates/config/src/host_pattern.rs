//! One item of a sandbox's `network`.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use url::{Host, Url};

use crate::Invalid;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPattern {
    /// In lower case. An IPv6 address has no brackets.
    name: String,
    /// It matches every name below `name`, but not `name` itself.
    is_wildcard: bool,
    /// `None` matches every port.
    port: Option<u16>,
}

impl HostPattern {
    /// `None` unless `host` is a host's name or address.
    pub fn exactly(host: &str, port: Option<u16>) -> Option<HostPattern> {
        let name = match host.parse::<Ipv6Addr>() {
            Ok(address) => address.to_canonical().to_string(),
            Err(_) => match Host::parse(host.strip_suffix('.').unwrap_or(host)).ok()? {
                Host::Ipv6(address) => address.to_canonical().to_string(),
                // A URL may also have `1` for `0.0.0.1`, which here would be a port on its own.
                Host::Ipv4(address) => Some(address.to_string()).filter(|it| it == host)?,
                Host::Domain(name) => {
                    Some(name).filter(|name| name.len() <= 253 && name.split('.').all(is_label))?
                }
            },
        };
        Some(HostPattern { name, is_wildcard: false, port })
    }

    pub fn is_wildcard(&self) -> bool {
        self.is_wildcard
    }

    /// With no `port`, it is whether the host matches on any.
    pub fn matches(&self, host: &str, port: Option<u16>) -> bool {
        let has_name = match self.is_wildcard {
            true => {
                host.strip_suffix(&self.name).is_some_and(|below| below.ends_with('.'))
                    && host.parse::<IpAddr>().is_err()
            }
            false => host == self.name,
        };
        has_name && self.port.zip(port).is_none_or(|(own, port)| own == port)
    }

    pub fn loopback_port(&self) -> Option<u16> {
        let is_loopback =
            self.name == "localhost" || self.name.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        self.port.filter(|_| is_loopback)
    }
}

fn is_label(label: &str) -> bool {
    !label.is_empty() && label.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
}

/// A URL never stands for all of a host's ports.
fn port_of(url: &Url) -> Option<u16> {
    // A driver's name may follow, as in `postgresql+asyncpg`.
    url.port_or_known_default().or(match url.scheme().split('+').next()? {
        "postgres" | "postgresql" => Some(5432),
        "mysql" | "mariadb" => Some(3306),
        "redis" | "rediss" => Some(6379),
        "mongodb" => Some(27017),
        "neo4j" | "bolt" => Some(7687),
        "ssh" => Some(22),
        _ => None,
    })
}

impl FromStr for HostPattern {
    type Err = Invalid;

    /// A URL stands for its host and port, so that a variable which has a server's address can be used as it is.
    fn from_str(text: &str) -> Result<HostPattern, Invalid> {
        let text = text.trim();
        let parse = || {
            let url = text.contains("://").then(|| Url::parse(text).ok());
            let (host, port) = match (&url, text.rsplit_once(':')) {
                (Some(url), _) => (url.as_ref()?.host_str()?, Some(port_of(url.as_ref()?)?)),
                (None, Some((host, port))) if !text.ends_with(']') && text.parse::<Ipv6Addr>().is_err() => {
                    (host, Some(port.parse().ok().filter(|port| *port > 0)?))
                }
                _ => (text, None),
            };
            let below = host.strip_prefix("*.");
            Some(HostPattern {
                is_wildcard: below.is_some(),
                ..HostPattern::exactly(below.unwrap_or(host), port)?
            })
        };
        match text {
            "*" | "any" | "none" => {
                Err("for every host or none, write `network: any` or `network: none`, with no brackets"
                    .into())
            }
            _ if text.contains("://") => {
                parse().ok_or("expected a URL with a host and a port, or else a host".into())
            }
            _ => parse().ok_or(
                "expected a host, such as api.example.com, \"*.example.com:443\" or 10.0.0.5:5432".into(),
            ),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let HostPattern { name, is_wildcard, port } = self;
        match (is_wildcard, name.contains(':')) {
            (true, _) => write!(formatter, "*.{name}")?,
            (_, true) => write!(formatter, "[{name}]")?,
            _ => formatter.write_str(name)?,
        }
        port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_read_as_people_write_them() {
        for (written, meant) in [
            ("API.Example.com.", "api.example.com"),
            ("https://git.example.com/api/v4", "git.example.com:443"),
            ("postgres://ada:pw@db:6432/shop", "db:6432"),
            ("*.example.com:443", "*.example.com:443"),
            ("postgresql+asyncpg://localhost/shop", "localhost:5432"),
            ("::1", "[::1]"),
            ("[::1]:80", "[::1]:80"),
        ] {
            assert_eq!(written.parse::<HostPattern>().unwrap().to_string(), meant);
        }
        for wrong in [
            "",
            "*",
            "any",
            "443",
            "a b",
            "a,b",
            "a:0",
            "a:http",
            "10.0.0.0/8",
            "a.*.com",
            "*example.com",
            "a/path",
            "unheard-of://db/shop",
        ] {
            assert!(wrong.parse::<HostPattern>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_wildcard_matches_whole_labels_below_it() {
        let pattern: HostPattern = "*.example.com:443".parse().unwrap();
        let matches = |host| pattern.matches(host, Some(443));
        assert_eq!(["a.example.com", "a.b.example.com"].map(matches), [true; 2]);
        assert_eq!(["example.com", "badexample.com", "a.example.com.net"].map(matches), [false; 3]);
        assert!(pattern.matches("a.example.com", None) && !pattern.matches("a.example.com", Some(80)));
    }
}
