//! The banner of `serve`: how to connect and, at a terminal, a first key.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use futures_util::future::OptionFuture;
use yard_admin::Hub;
use yard_auth::{NewKey, Principal, Variables};

use crate::locations::Locations;

const FIRST_KEY: &str = "first";

pub async fn print(hub: &Arc<Hub>, locations: &Locations, no_auth: bool) {
    let url = hub.url().unwrap_or_default();
    let public = hub.file().http.public_url.as_ref().map(|url| url.as_str().trim_end_matches('/').to_owned());
    let base = public.as_deref().unwrap_or(url);
    // A token is printed only to a terminal, since other output may end up in a log.
    let makes_key =
        !no_auth && !hub.team().has_provider() && hub.keyring().is_empty() && io::stderr().is_terminal();
    let admin = hub.admin(Principal::console("CLI", Variables::new(), None));
    let key = match OptionFuture::from(
        makes_key.then(|| admin.create_key(NewKey { name: FIRST_KEY.into(), ..NewKey::default() })),
    )
    .await
    {
        _ if no_auth => "none needed (--no-auth)".into(),
        Some(Ok((token, _))) => format!(
            "Authorization: Bearer {token}\n              It is named `{FIRST_KEY}`, and shown only now."
        ),
        Some(Err(error)) => format!("none could be made: {error}"),
        None if hub.team().has_provider() => "none needed: people sign in at the identity provider".into(),
        None => "Authorization: Bearer KEY, from `mcpyard key create NAME`".into(),
    };
    let servers = match hub.file().servers.len() {
        0 => "none yet. Run `mcpyard add` or `mcpyard import`".into(),
        count => format!("{count}, from {}", hub.config_path().display()),
    };
    // The full path, since the program may not be on PATH, as after `cargo run`.
    let program = std::env::current_exe().map_or("mcpyard".into(), |program| program.display().to_string());
    let flags: String = locations.flags().map(|(flag, path)| format!(" {flag} {}", path.display())).collect();
    let text = format!(
        "mcpyard is listening on {url}\n\n  \
         Servers     {servers}\n  \
         Over HTTP   {base}/mcp, or {base}/mcp/SERVER for one\n  \
         Key         {key}\n  \
         Over stdio  have the client launch `{program} connect{flags}`\n  \
         Web UI      run `{program} ui{flags}`\n\n"
    );
    _ = io::stderr().write_all(text.as_bytes());
}
