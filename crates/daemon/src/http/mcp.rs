//! MCP over Streamable HTTP, with sessions (before 2026-07-28) and without.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use yard_auth::Key;
use yard_gateway::{Endpoint, Exchange, Incoming, Session};
use yard_telemetry::with_http_parent;
use yard_wire::era::{self, Profile};
use yard_wire::{Era, Json, MAX_BATCH_MESSAGES, Message, Object, Revision, RpcError, code, headers};

use super::access::text;
use super::delivery::{Delivery, Recipient};
use super::reply::{self, Rejection, Response};
use super::sessions::Sessions;
use super::{batch, body};
use crate::backpressure::Reservation;
use crate::daemon::Daemon;

static SESSION: HeaderName = HeaderName::from_static(headers::SESSION);
static VERSION: HeaderName = HeaderName::from_static(headers::VERSION);
static METHOD: HeaderName = HeaderName::from_static(headers::METHOD);
static NAME: HeaderName = HeaderName::from_static(headers::NAME);

pub struct McpHandler {
    pub daemon: Arc<Daemon>,
    pub sessions: Arc<Sessions>,
}

impl McpHandler {
    pub async fn handle(
        &self,
        key: Arc<Key>,
        endpoint: Endpoint,
        request: http::Request<impl hyper::body::Body<Data = Bytes> + Unpin>,
    ) -> Result<Response, Rejection> {
        let (head, body) = request.into_parts();
        let session_id = text(&head.headers, &SESSION);
        let budgets = self.sessions.budgets(&key)?;
        let recipient = |session: &Arc<Session>, era| Recipient {
            daemon: self.daemon.clone(),
            session: session.clone(),
            era,
            unread: budgets.unread.clone(),
        };
        match (&head.method, session_id) {
            (&Method::POST, _) => {}
            (&Method::GET, Some(id)) => {
                let (session, replaced) = self.sessions.replace_feed(&key, &endpoint, id)?;
                let delivery =
                    Delivery::new(recipient(&session, Era::Legacy), session.feed(), Reservation::default());
                return Ok(delivery.stream(None, Some(replaced)));
            }
            (&Method::DELETE, Some(id)) => {
                self.sessions.delete(&key, &endpoint, id)?;
                return Ok(reply::empty(StatusCode::OK));
            }
            _ => {
                return Err(Rejection::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "Send MCP messages here with POST.",
                ));
            }
        }
        let (body, reservation) =
            body::read(body, &budgets.requests, self.daemon.timeouts.http_stall).await?;
        if let Some(members) =
            Message::split_batch(&body).filter(|members| members.len() <= MAX_BATCH_MESSAGES)
        {
            let session = match session_id {
                Some(id) => self.sessions.find(&key, &endpoint, id)?,
                None => self.sessions.stateless(&key, &endpoint)?,
            };
            let declared = text(&head.headers, &VERSION).and_then(Revision::parse);
            let agreed = session.profile().map(|profile| profile.revision);
            if agreed.or(declared).is_some_and(Revision::has_batches) {
                let (exchanges, refused) =
                    with_http_parent(&head.headers, || start_batch(&session, session_id.is_some(), members));
                let mut reservation = Some(reservation);
                let deliveries = exchanges.into_iter().map(|exchange| {
                    Delivery::new(
                        recipient(&session, Era::Legacy),
                        exchange,
                        reservation.take().unwrap_or_default(),
                    )
                });
                return Ok(Box::pin(batch::respond(
                    deliveries.collect(),
                    refused,
                    accepts_streams(&head.headers),
                ))
                .await);
            }
        }
        let message =
            Message::parse_from_client(body).map_err(|bad| Rejection::bad_request(bad.id, bad.error))?;
        // The session is known only once the request has been taken apart.
        let traced = self.daemon.hub.is_traced().then(|| Box::new(message.clone()));
        let Message::Request { id, method, params } = message else {
            // Without a session, the message is ignored: its request id may be that of another program with this key.
            if let Some(session_id) = session_id {
                let session = self.sessions.find(&key, &endpoint, session_id)?;
                session.trace_received(&message);
                session.receive(message);
            }
            return Ok(reply::empty(StatusCode::ACCEPTED));
        };
        let incoming = read_request(&head.headers, id.clone(), method, params)
            .map_err(|error| Rejection::bad_request(Some(id), error))?;
        let era = incoming.profile.as_ref().map_or(Era::Legacy, Profile::era);
        let mut new_id = None;
        let session = match (era, &*incoming.request.method, session_id) {
            (Era::Legacy, "initialize", _) => {
                let id =
                    self.sessions.issue(&key, &endpoint, Profile::from_initialize(&incoming.request.params));
                self.sessions.find(&key, &endpoint, new_id.insert(id))?
            }
            (Era::Legacy, _, Some(id)) => self.sessions.find(&key, &endpoint, id)?,
            (Era::Legacy, method, None) if needs_session(method) => {
                return Err(Rejection::bad_request(Some(incoming.id), no_session()));
            }
            _ => self.sessions.stateless(&key, &endpoint)?,
        };
        traced.into_iter().for_each(|message| session.trace_received(&message));
        let exchange = with_http_parent(&head.headers, || session.answer(incoming));
        let delivery = Delivery::new(recipient(&session, era), exchange, reservation);
        let mut response = delivery.respond(accepts_streams(&head.headers)).await;
        if let Some(id) = new_id.and_then(|id| HeaderValue::try_from(id).ok()) {
            response.headers_mut().insert(&SESSION, id);
        }
        Ok(response)
    }
}

fn needs_session(method: &str) -> bool {
    matches!(method, "logging/setLevel" | "resources/subscribe")
}

fn no_session() -> RpcError {
    RpcError::invalid_request("This request needs a session. Send `initialize` first.")
}

/// Returns the exchanges of a batch's requests, and the responses to the members that it refuses.
fn start_batch(
    session: &Arc<Session>,
    has_session_id: bool,
    members: Vec<Bytes>,
) -> (Vec<Exchange>, Vec<Message>) {
    let (mut exchanges, mut refused) = (Vec::new(), Vec::new());
    let check = |incoming: Incoming| match &*incoming.request.method {
        method if matches!(method, "initialize" | "subscriptions/listen") || incoming.profile.is_some() => {
            Err(RpcError::invalid_request("This request cannot be part of a batch. Send it alone."))
        }
        method if needs_session(method) && !has_session_id => Err(no_session()),
        _ => Ok(incoming),
    };
    for member in members {
        match Message::parse_from_client(member).inspect(|message| session.trace_received(message)) {
            Ok(Message::Request { id, method, params }) => {
                match Incoming::new(id.clone(), method, params).and_then(check) {
                    Ok(incoming) => exchanges.push(session.answer(incoming)),
                    Err(error) => refused.push(Message::Response { id, outcome: Err(error) }),
                }
            }
            Ok(other) if has_session_id => session.receive(other),
            Ok(_) => {}
            Err(malformed) => refused.push(malformed.into_response()),
        }
    }
    refused.iter().for_each(|response| session.trace_sent(response, None));
    (exchanges, refused)
}

fn accepts_streams(headers: &HeaderMap) -> bool {
    const STREAM: &[u8; 17] = b"text/event-stream";
    headers
        .get_all(header::ACCEPT)
        .iter()
        .any(|accept| accept.as_bytes().array_windows().any(|kind| kind == STREAM))
}

/// Refuses a request whose headers disagree with its body, as a proxy may have acted on them.
fn read_request(
    all: &HeaderMap,
    id: Json,
    method: std::borrow::Cow<'static, str>,
    params: Object,
) -> Result<Incoming, RpcError> {
    let mismatch = |name: &str| {
        RpcError::new(
            code::HEADER_MISMATCH,
            format!("The header {name} is missing, or does not match the body."),
        )
    };
    let declared = text(all, &VERSION);
    let incoming = Incoming::new(id, method, params);
    let mut incoming = match incoming {
        Err(error) if error.code() == code::UNSUPPORTED_VERSION => {
            let requested = error.0.get("data").and_then(|data| data.at(&["requested"])?.read::<String>());
            return Err(if requested.as_deref() == declared { error } else { mismatch(headers::VERSION) });
        }
        incoming => incoming?,
    };
    let request = &incoming.request;
    let Some(profile) = &incoming.profile else {
        return match declared.map(|declared| (declared, Revision::parse(declared))) {
            _ if request.method == "initialize" && request.params.get("protocolVersion").is_some() => {
                Ok(incoming)
            }
            Some((declared, None)) => Err(era::unsupported_version(declared)),
            Some((_, Some(revision))) if revision.era() == Era::Modern => {
                Err(era::missing_field(era::VERSION))
            }
            _ => Ok(incoming),
        };
    };
    if declared != Some(profile.revision.as_str()) {
        return Err(mismatch(headers::VERSION));
    }
    if profile.era() == Era::Legacy {
        return Ok(incoming);
    }
    if text(all, &METHOD) != Some(&request.method) {
        return Err(mismatch(headers::METHOD));
    }
    if let Some(name) =
        headers::name_parameter(&request.method).and_then(|parameter| request.params.text(parameter))
        && text(all, &NAME).and_then(headers::decode) != Some(name)
    {
        return Err(mismatch(headers::NAME));
    }
    let mirrored = all.iter().filter(|(name, _)| name.as_str().starts_with("mcp-param-"));
    incoming.mirrored = Some(
        mirrored
            .map(|(name, value)| (name.as_str().into(), String::from_utf8_lossy(value.as_bytes()).into()))
            .collect(),
    );
    Ok(incoming)
}
