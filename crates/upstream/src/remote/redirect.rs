//! Which redirects of an MCP request are followed. Each keeps its method, its body and its secret headers.

use http::{Method, StatusCode};
use url::Url;

/// The URL at which to repeat the request. `None` if that could reach another party, or run the request twice.
pub(super) fn next(method: &Method, status: StatusCode, from: &Url, to: Url) -> Option<Url> {
    let is_same_host = from.host() == to.host();
    let is_upgrade = is_same_host && to.scheme() == "https" && from.port().or(to.port()).is_none();
    let is_safe_origin = from.origin() == to.origin() || is_upgrade;
    let asks_for_repeat = method == Method::GET || matches!(status.as_u16(), 307 | 308);
    if is_safe_origin && asks_for_repeat {
        return Some(to);
    }
    // Routers redirect to add or drop a trailing slash before doing any work. Behind a proxy they get the scheme or
    // the port wrong, so only the new path is used.
    let moves_slash =
        from.path() != to.path() && from.path().trim_end_matches('/') == to.path().trim_end_matches('/');
    (is_same_host && moves_slash && status != StatusCode::SEE_OTHER).then(|| {
        let mut next = from.clone();
        next.set_path(to.path());
        next
    })
}

pub(super) fn with_credentials_of(original: &Url, mut next: Url) -> Url {
    _ = (next.set_username(original.username()), next.set_password(original.password()));
    next
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_post_is_repeated_only_where_it_stays_with_its_server_and_was_not_carried_out() {
        for (from, status, to, expected) in [
            ("https://a.example/mcp", 307, "https://a.example/v2", Some("https://a.example/v2")),
            ("http://a.example/mcp", 308, "https://a.example/mcp", Some("https://a.example/mcp")),
            ("https://a.example/mcp", 301, "https://a.example/mcp/", Some("https://a.example/mcp/")),
            ("https://a.example/mcp/", 307, "http://a.example:8080/mcp", Some("https://a.example/mcp")),
            ("https://a.example/mcp", 307, "http://a.example/mcp", None),
            ("https://a.example/mcp", 307, "https://a.example:8443/mcp", None),
            ("https://a.example/mcp", 307, "https://b.example/mcp/", None),
            ("https://a.example/mcp", 302, "https://a.example/done", None),
            ("https://a.example/mcp", 303, "https://a.example/mcp/", None),
        ] {
            let next =
                next(&Method::POST, status.try_into().unwrap(), &from.parse().unwrap(), to.parse().unwrap());
            assert_eq!(next.as_ref().map(Url::as_str), expected, "{status} from {from} to {to}");
        }
    }
}
