//! Detects a server's protocol era, and performs the handshake.

use std::time::Duration;

use yard_os::Backoff;
use yard_wire::{Era, Json, ListKind, Object, Outcome, Revision, RpcError, ServerHello, code, era};

use crate::connection::{Call, Connection, Request};
use crate::demux::Role;
use crate::error::Failure;
use crate::link::Link;
use crate::offer::Offers;
use crate::remote::Http;

/// How long `server/discover` may go unanswered before `initialize` is sent too. Either may still be answered.
const STDIO_PROBE_TIMEOUT: Duration = Duration::from_millis(500);
const HTTP_PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const LISTEN_BACKOFF: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));

/// Which handshake is tried first. The other follows if the server rejects it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opening {
    Discover,
    Initialize,
}

/// Why a handshake failed.
struct HandshakeError {
    cause: String,
    /// The server rejected the revision or the capabilities, so it may accept a simpler offer.
    rejects_offer: bool,
}

impl From<Failure> for HandshakeError {
    fn from(failure: Failure) -> HandshakeError {
        HandshakeError { cause: failure.to_string(), rejects_offer: false }
    }
}

pub(crate) async fn perform(
    connection: &mut Connection,
    opening: Opening,
    offers: &mut Offers,
) -> Result<ServerHello, String> {
    let first = match opening {
        Opening::Discover => discover_first(connection, offers).await,
        Opening::Initialize => initialize_first(connection, offers).await,
    };
    let hello = match first {
        Ok(hello) => hello,
        Err(refusal) => offer_less(connection, offers, &refusal).await.ok_or(refusal.cause)?,
    };
    connection.era = hello.revision.era();
    if connection.era == Era::Modern {
        listen_for_list_changes(connection, &hello);
        return Ok(hello);
    }
    connection.notify("notifications/initialized").await;
    if let Link::Streamable(remote) = &connection.link {
        remote.listen();
    }
    Ok(hello)
}

async fn initialize_first(connection: &Connection, offers: &Offers) -> Result<ServerHello, HandshakeError> {
    let refusal = match initialized(connection, initialize(connection, offers)?.outcome().await) {
        Ok(hello) => return Ok(hello),
        Err(refusal) => refusal,
    };
    let Ok(mut probe) = discover(connection) else { return Err(refusal) };
    // A legacy server may never answer `server/discover`.
    tokio::time::timeout(HTTP_PROBE_TIMEOUT, probe.outcome()).await.ok().and_then(discovered).ok_or(refusal)
}

async fn offer_less(
    connection: &Connection,
    offers: &mut Offers,
    first: &HandshakeError,
) -> Option<ServerHello> {
    let mut should_retry = first.rejects_offer && offers.advance(&first.cause);
    while should_retry {
        match initialized(connection, initialize(connection, offers).ok()?.outcome().await) {
            Ok(hello) => return Some(hello),
            Err(refusal) => should_retry = refusal.rejects_offer && offers.advance(&refusal.cause),
        }
    }
    None
}

async fn discover_first(connection: &Connection, offers: &Offers) -> Result<ServerHello, HandshakeError> {
    let probe_timeout =
        if matches!(connection.link, Link::Pipe(_)) { STDIO_PROBE_TIMEOUT } else { HTTP_PROBE_TIMEOUT };
    let mut probe = discover(connection)?;
    let mut answer = tokio::time::timeout(probe_timeout, probe.outcome()).await;
    if matches!(&answer, Ok(Ok(Err(error))) if suggests_newest(error)) {
        answer = Ok(discover(connection)?.outcome().await);
    }
    let is_silent = answer.is_err();
    if let Some(hello) = answer.ok().and_then(discovered) {
        return Ok(hello);
    }
    let mut initializing = initialize(connection, offers)?;
    if !is_silent {
        return initialized(connection, initializing.outcome().await);
    }
    tokio::select! {
        biased;
        answer = probe.outcome() => match discovered(answer) {
            Some(hello) => Ok(hello),
            None => initialized(connection, initializing.outcome().await),
        },
        answer = initializing.outcome() => match answer {
            // A slow modern server rejects `initialize` once it has seen the probe, and is about to answer the probe.
            Ok(Err(error)) if error.code() == code::UNSUPPORTED_VERSION => {
                discovered(probe.outcome().await).ok_or_else(|| refused(&error))
            }
            answer => initialized(connection, answer),
        },
    }
}

fn suggests_newest(error: &RpcError) -> bool {
    error.code() == code::UNSUPPORTED_VERSION
        && names_newest(error.0.get("data").and_then(|data| data.at(&["supported"])).as_ref())
}

fn names_newest(versions: Option<&Json>) -> bool {
    versions
        .and_then(Json::read::<Vec<String>>)
        .is_some_and(|all| all.iter().any(|one| one == Revision::NEWEST.as_str()))
}

fn discover(connection: &Connection) -> Result<Call, Failure> {
    let request = Request::new("server/discover", Object::new());
    connection.start_internal(request, Role::Internal, Era::Modern)
}

fn discovered(answer: Result<Outcome, Failure>) -> Option<ServerHello> {
    let result = answer.ok()?.ok().filter(|result| names_newest(result.get("supportedVersions")))?;
    let info = result.get(era::META).and_then(|meta| meta.at(&[era::SERVER_INFO]));
    Some(ServerHello::new(Revision::NEWEST, &result, info))
}

fn initialize(connection: &Connection, offers: &Offers) -> Result<Call, Failure> {
    let request = Request::new("initialize", offers.params(&connection.capabilities()));
    connection.start_internal(request, Role::Internal, Era::Legacy)
}

fn initialized(
    connection: &Connection,
    answer: Result<Outcome, Failure>,
) -> Result<ServerHello, HandshakeError> {
    let result = match answer {
        Ok(outcome) => outcome.map_err(|error| refused(&error))?,
        Err(failure) => {
            let status = connection.link.http().and_then(Http::handshake_status);
            let rejects_offer = status.is_some_and(|status| matches!(status.as_u16(), 400 | 422 | 500));
            return Err(HandshakeError { rejects_offer, ..failure.into() });
        }
    };
    let version = result.text("protocolVersion").unwrap_or_default();
    // An unknown version is treated as the newest known revision before it.
    let mut known = Revision::ALL.into_iter().filter(|known| known.era() == Era::Legacy);
    let revision = known.find(|known| known.as_str() <= &*version).unwrap_or(Revision::V2024_11_05);
    if let Link::Streamable(remote) = &connection.link {
        let is_usable = !version.is_empty() && &*version < Revision::NEWEST.as_str();
        remote.set_version(if is_usable { &version } else { revision.as_str() });
    }
    Ok(ServerHello::new(revision, &result, result.get("serverInfo").cloned()))
}

fn refused(error: &RpcError) -> HandshakeError {
    HandshakeError {
        cause: format!("it refused the handshake: {error}"),
        rejects_offer: error.code() != code::METHOD_NOT_FOUND,
    }
}

/// Since 2026-07-28 a server reports list changes only on a stream that its client keeps open.
fn listen_for_list_changes(connection: &Connection, hello: &ServerHello) {
    let mut filter = Object::new();
    for kind in
        ListKind::ANNOUNCED.into_iter().filter(|kind| hello.offers(&[kind.capability(), "listChanged"]))
    {
        filter.set(kind.filter_key(), Json::TRUE);
    }
    if filter.is_empty() {
        return;
    }
    let mut stream = connection.listen(filter.clone(), Role::ListChanges);
    let connection = connection.clone();
    tokio::spawn(connection.demux.closing.clone().run_until_cancelled_owned(async move {
        let mut attempt = 0;
        while let Ok(mut call) = stream {
            if matches!(call.outcome().await, Ok(Err(_))) {
                return;
            }
            tokio::time::sleep(LISTEN_BACKOFF.delay(attempt)).await;
            attempt += 1;
            stream = connection.listen(filter.clone(), Role::ListChanges);
        }
    }));
}
