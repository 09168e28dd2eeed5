//! Finds a server's era, and greets it.

use std::time::Duration;

use yard_os::Backoff;
use yard_wire::{Era, Json, ListKind, Object, Outcome, Revision, RpcError, ServerHello, code, era};

use crate::connection::{Call, Connection, Request};
use crate::demux::Role;
use crate::link::{Failure, Link};
use crate::offer::Offers;
use crate::remote::Http;

/// After this much silence `initialize` follows the probe, and either may still be answered.
const PIPE_PATIENCE: Duration = Duration::from_millis(500);
const HTTP_PATIENCE: Duration = Duration::from_secs(5);
const LISTEN_BACKOFF: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));

/// Which greeting is tried first. The other follows if the server refuses it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opening {
    Discover,
    Initialize,
}

/// Why a greeting failed.
struct Refusal {
    cause: String,
    /// The server has read the offer and turned it down, so it may take a plainer one.
    is_of_offer: bool,
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Refusal {
        Refusal { cause: failure.to_string(), is_of_offer: false }
    }
}

pub(crate) async fn greet(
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

async fn initialize_first(connection: &Connection, offers: &Offers) -> Result<ServerHello, Refusal> {
    let refusal = match initialized(connection, initialize(connection, offers)?.outcome().await) {
        Ok(hello) => return Ok(hello),
        Err(refusal) => refusal,
    };
    let Ok(mut probe) = discover(connection) else { return Err(refusal) };
    // A server of the older era may ignore the probe.
    tokio::time::timeout(HTTP_PATIENCE, probe.outcome()).await.ok().and_then(discovered).ok_or(refusal)
}

async fn offer_less(connection: &Connection, offers: &mut Offers, first: &Refusal) -> Option<ServerHello> {
    let mut goes_on = first.is_of_offer && offers.advance(&first.cause);
    while goes_on {
        match initialized(connection, initialize(connection, offers).ok()?.outcome().await) {
            Ok(hello) => return Some(hello),
            Err(refusal) => goes_on = refusal.is_of_offer && offers.advance(&refusal.cause),
        }
    }
    None
}

async fn discover_first(connection: &Connection, offers: &Offers) -> Result<ServerHello, Refusal> {
    let patience = if matches!(connection.link, Link::Pipe(_)) { PIPE_PATIENCE } else { HTTP_PATIENCE };
    let mut probe = discover(connection)?;
    let mut answer = tokio::time::timeout(patience, probe.outcome()).await;
    if matches!(&answer, Ok(Ok(Err(error))) if suggests_newest(error)) {
        answer = Ok(discover(connection)?.outcome().await);
    }
    let is_silent = answer.is_err();
    if let Some(hello) = answer.ok().and_then(discovered) {
        return Ok(hello);
    }
    let mut greeting = initialize(connection, offers)?;
    if !is_silent {
        return initialized(connection, greeting.outcome().await);
    }
    tokio::select! {
        biased;
        answer = probe.outcome() => match discovered(answer) {
            Some(hello) => Ok(hello),
            None => initialized(connection, greeting.outcome().await),
        },
        answer = greeting.outcome() => match answer {
            // A slow server has locked on to the probe's era, and its answer to that is still to come.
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
    connection.errand(request, Role::Errand, Era::Modern)
}

fn discovered(answer: Result<Outcome, Failure>) -> Option<ServerHello> {
    let result = answer.ok()?.ok().filter(|result| names_newest(result.get("supportedVersions")))?;
    let info = result.get(era::META).and_then(|meta| meta.at(&[era::SERVER_INFO]));
    Some(ServerHello::new(Revision::NEWEST, &result, info))
}

fn initialize(connection: &Connection, offers: &Offers) -> Result<Call, Failure> {
    let request = Request::new("initialize", offers.params(&connection.capabilities()));
    connection.errand(request, Role::Errand, Era::Legacy)
}

fn initialized(connection: &Connection, answer: Result<Outcome, Failure>) -> Result<ServerHello, Refusal> {
    let result = match answer {
        Ok(outcome) => outcome.map_err(|error| refused(&error))?,
        Err(failure) => {
            let status = connection.link.http().and_then(Http::greeting_status);
            let is_of_offer = status.is_some_and(|status| matches!(status.as_u16(), 400 | 422 | 500));
            return Err(Refusal { is_of_offer, ..failure.into() });
        }
    };
    let version = result.text("protocolVersion").unwrap_or_default();
    // A draft or a made-up date behaves like the revision before it.
    let mut known = Revision::ALL.into_iter().filter(|known| known.era() == Era::Legacy);
    let revision = known.find(|known| known.as_str() <= &*version).unwrap_or(Revision::V2024_11_05);
    if let Link::Streamable(remote) = &connection.link {
        let is_usable = !version.is_empty() && &*version < Revision::NEWEST.as_str();
        remote.agree_on(if is_usable { &version } else { revision.as_str() });
    }
    Ok(ServerHello::new(revision, &result, result.get("serverInfo").cloned()))
}

fn refused(error: &RpcError) -> Refusal {
    Refusal {
        cause: format!("it refused the handshake: {error}"),
        is_of_offer: error.code() != code::METHOD_NOT_FOUND,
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
