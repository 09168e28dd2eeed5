//! How a request shows that another replica has sent it.

use yard_store::TokenSigner;

use crate::Peer;

pub const PEER_HEADER: &str = "x-mcpyard-replica";
/// On a request for a `share: all` server: which of the sender's clients it is from.
pub const CLIENT_HEADER: &str = "x-mcpyard-client";
/// Where the holder of such a server offers it to the others, under its name.
pub const SERVERS_PATH: &str = "/replica/servers/";

/// A token for one purpose is useless for the other, so no client can borrow the sender's standing.
#[derive(Clone, Copy, serde::Serialize)]
pub enum Purpose {
    /// A client's own request, which the receiver checks like any other.
    Forwarding,
    /// A request under `/replica/`.
    Asking,
}

/// It names the receiver's id, so a replica that was taken for dead acts on nothing that was sent to it before.
pub fn peer_token(signer: &TokenSigner, receiver: &Peer, purpose: Purpose) -> String {
    signer.sign(&&*receiver.id, &(PEER_HEADER, purpose))
}

/// The id of the replica that it was made for.
pub fn read_peer_token(signer: &TokenSigner, token: &str, purpose: Purpose) -> Option<String> {
    signer.verify(token, &(PEER_HEADER, purpose))
}
