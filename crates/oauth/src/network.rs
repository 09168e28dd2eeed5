//! The rules that requests to a server and to its authorization server have in common.

use std::error::Error;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, redirect};
use url::Url;
pub use yard_config::is_loopback;

use crate::Proxies;

pub const MAX_REDIRECTS: usize = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A client that uses `proxies`, except for loopback. It follows no redirects: only the caller knows which headers are
/// secret.
pub fn client_builder(is_loopback: bool, proxies: &Proxies) -> Result<ClientBuilder, String> {
    let builder = Client::builder()
        .user_agent(concat!("mcpyard/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        // Node and uvicorn close an idle connection after 5 seconds, which would lose a request sent on it just then.
        .pool_idle_timeout(Duration::from_secs(4));
    if is_loopback { Ok(builder.no_proxy()) } else { proxies.apply(builder) }
}

/// Where a redirect points, be it safe to follow or not.
pub fn redirect_target(response: &reqwest::Response) -> Option<Url> {
    let location = response.headers().get(reqwest::header::LOCATION)?.to_str().ok()?;
    response.url().join(location).ok().filter(|_| response.status().is_redirection())
}

/// The innermost cause. A URL may hold a secret, so it is left out.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// A server's text as one short line that is safe to print. It is cut between words, so that a secret in
/// it stays whole and can be masked.
pub fn printable(text: &str) -> String {
    const MAX_BYTES: usize = 500;
    let mut line = String::new();
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        if line.len() + word.len() > MAX_BYTES {
            return line + "…";
        }
        line.push_str(word);
    }
    line
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_text_is_never_cut_inside_a_word() {
        let text = format!("bad\n\u{1b}token {} end", "s".repeat(600));
        assert_eq!(super::printable(&text), "bad token …");
    }
}
