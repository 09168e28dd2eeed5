//! The only resolver that a process with a list of hosts can reach. A refused name is never looked up.

use std::net::IpAddr;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::net::UdpSocket;

use super::gate::Gate;

const MAX_LOOKUPS: usize = 8;
/// More would not fit in a plain answer.
const MAX_ADDRESSES: usize = 8;
const TTL_SECONDS: u32 = 30;

pub(crate) async fn serve_dns(gate: Arc<Gate>, socket: UdpSocket) {
    let queries = stream::unfold((), |()| async {
        let mut query = Vec::with_capacity(1500);
        let (_, sender) = socket.recv_buf_from(&mut query).await.ok()?;
        Some(((query, sender), ()))
    });
    let (gate, socket) = (&gate, &socket);
    let serve = |(query, sender): (Vec<u8>, _)| async move {
        if let Some(reply) = answer(gate, &query).await {
            _ = socket.send_to(&reply, sender).await;
        }
    };
    queries.for_each_concurrent(MAX_LOOKUPS, serve).await;
}

async fn answer(gate: &Gate, query: &[u8]) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let (question, mut reply) = (query.questions.first()?.clone(), Packet::new_reply(query.id()));
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    if let QTYPE::TYPE(kind @ (TYPE::A | TYPE::AAAA)) = question.qtype {
        match gate.resolve(&question.qname.to_string().to_lowercase()).await {
            Some(Ok(addresses)) => {
                let of_kind = addresses.into_iter().filter(|it| it.is_ipv4() == (kind == TYPE::A));
                reply.answers.extend(of_kind.take(MAX_ADDRESSES).map(|address| {
                    let data = match address {
                        IpAddr::V4(address) => RData::A(address.into()),
                        IpAddr::V6(address) => RData::AAAA(address.into()),
                    };
                    ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL_SECONDS, data)
                }));
            }
            None | Some(Err(_)) => *reply.rcode_mut() = RCODE::NameError,
        }
    }
    reply.questions.push(question);
    reply.build_bytes_vec_compressed().ok()
}
