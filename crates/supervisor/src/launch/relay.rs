//! The launch of a `share: all` server that another replica runs: that replica is reached like a remote server.

use http::{HeaderMap, HeaderValue};
use yard_auth::Principal;
use yard_cluster::{
    CLIENT_HEADER, Holder, PEER_HEADER, Purpose, SERVERS_PATH, peer_token, replica, server_lease,
};
use yard_config::{Entry, Share, Source};
use yard_upstream::{Remote, Target, Transport};

use super::{Identity, LaunchBuilder, Settings};

/// Whether one process of it serves the whole hub, apart from users who have their own.
pub(crate) fn runs_once(entry: &Entry, settings: &Settings) -> bool {
    settings.share == Share::All && !matches!(entry.source, Source::Remote(_))
}

impl LaunchBuilder<'_> {
    /// `None` where the server runs here. Call it only for a launch that is no user's own.
    pub(super) fn relay(&self, principal: &Principal) -> Result<Option<(Target, Identity)>, String> {
        let Some(replica) = replica().filter(|_| runs_once(self.entry, self.settings) && !principal.is_trial)
        else {
            return Ok(None);
        };
        let known = self.host.holders.lock().get(self.server).cloned();
        let holder = known.unwrap_or_else(|| {
            let holder = replica.acquire(&server_lease(self.server)).unwrap_or(Holder::Nobody);
            self.host.holders.lock().entry(self.server.into()).or_insert(holder).clone()
        });
        let peer = match holder {
            Holder::This => return Ok(None),
            Holder::Other(peer) => peer,
            Holder::Nobody => {
                return Err("no replica can run it until the hub's database is back. Try again then".into());
            }
        };
        let url = url::Url::parse(&format!("{}{SERVERS_PATH}{}", peer.url, self.server));
        let url =
            url.map_err(|cause| format!("the address of the replica that runs it is wrong: {cause}"))?;
        // Each client has a connection of its own, so that a question from the server reaches the one that called.
        let mut token = HeaderValue::try_from(peer_token(&self.host.signer, &peer, Purpose::Asking))
            .expect("it is base64");
        token.set_sensitive(true);
        let mut headers = HeaderMap::new();
        headers.insert(PEER_HEADER, token);
        headers.insert(CLIENT_HEADER, principal.owner.id.into());
        let command_line = vec![url.to_string(), principal.owner.id.to_string()];
        let (transport, proxies) = (Some(Transport::Streamable), yard_oauth::Proxies::default());
        let remote = Remote { url, transport, headers, proxies, account: None };
        Ok(Some((Target::Remote(remote), Identity { command_line, ..Identity::default() })))
    }
}
