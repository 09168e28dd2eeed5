//! The cookie of a browser's session, and those that last for one sign-in.

use axum::http::{HeaderMap, header};
use yard_admin::Hub;

/// How long a person has to agree to a client, or to sign in at the identity provider.
pub const FLOW_SECONDS: i64 = 600;

/// The name includes the port, so that two hubs on one host do not sign each other out.
pub fn session_name(hub: &Hub) -> String {
    match hub.team().issuer().is_some_and(|origin| origin.starts_with("https:")) {
        true => "__Host-mcpyard".into(),
        false => format!("mcpyard-{}", hub.url().and_then(|url| url.rsplit(':').next()).unwrap_or_default()),
    }
}

pub fn values<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a str> {
    let lines =
        headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&it| it == b';'));
    lines.filter_map(move |pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
}

/// A `Set-Cookie` value. `attributes` say how long it lasts, and for which requests.
pub fn set(hub: &Hub, headers: &HeaderMap, name: &str, value: &str, attributes: &str) -> String {
    let secure = if name.starts_with("__Host-") || is_over_https(hub, headers) { "; Secure" } else { "" };
    format!("{name}={value}; Path=/; HttpOnly; {attributes}{secure}")
}

/// It comes back from the identity provider's site too.
pub fn set_for_flow(hub: &Hub, headers: &HeaderMap, name: &str, value: &str) -> String {
    set(hub, headers, name, value, &format!("SameSite=Lax; Max-Age={FLOW_SECONDS}"))
}

pub fn clear(hub: &Hub, headers: &HeaderMap, name: &str) -> String {
    set(hub, headers, name, "", "Max-Age=0")
}

fn is_over_https(hub: &Hub, headers: &HeaderMap) -> bool {
    let is = |name: &str, wanted: &str| headers.get(name).is_some_and(|value| value == wanted);
    let file = hub.file();
    let mut public = file.http.public_url.iter().filter(|url| url.scheme() == "https");
    is("x-forwarded-proto", "https") || public.any(|url| is("host", url.authority()))
}
