//! The demultiplexer on its own: lines go in, and each request's events are polled by hand.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Wake;

use super::*;
use crate::error::Cause;

/// Records what reaches the observer, and what is sent back to the server.
#[derive(Default)]
struct Recorder(Mutex<Vec<String>>);

impl Observer for Recorder {
    fn spawned(&self, _: u32) {}

    fn output(&self, line: &str) {
        self.0.lock().push(format!("log {line}"));
    }

    fn notified(&self, method: &str, _: Object) {
        self.0.lock().push(format!("notified {method}"));
    }

    fn intercept(&self, request: ServerRequest) -> Option<ServerRequest> {
        if request.method != "roots/list" {
            return Some(request);
        }
        request.answer(Ok(Object::new().with("roots", Json::literal("[]"))));
        None
    }

    fn asked(&self, request: ServerRequest) {
        self.0.lock().push(format!("asked {}", request.method));
        request.forget();
    }
}

impl Responder for Recorder {
    fn respond(self: Arc<Self>, response: Message) {
        let Message::Response { id, outcome } = response else { panic!("not a response") };
        let outcome = outcome.map_or_else(|error| error.to_string(), |result| result.to_json().text().into());
        self.0.lock().push(format!("sent {id:?} {outcome}"));
    }
}

struct Fixture {
    demux: Arc<Demux>,
    recorder: Arc<Recorder>,
}

impl Fixture {
    fn new() -> Fixture {
        let recorder = Arc::new(Recorder::default());
        Fixture { demux: Demux::new(recorder.clone()), recorder }
    }

    fn call(&self, caller: u64) -> u64 {
        self.demux.register(Role::Call { caller }).unwrap()
    }

    /// Receives a message with these members, on the HTTP response of the request `stream` if there is one.
    fn receive_on(&self, stream: Option<u64>, members: &str) {
        let line = format!(r#"{{"jsonrpc":"2.0",{members}}}"#);
        self.demux.receive(line.into(), stream, &(self.recorder.clone() as _));
    }

    fn receive(&self, members: &str) {
        self.receive_on(None, members);
    }

    fn receive_frame(&self, frame: Frame) {
        self.demux.receive_frame(frame, &(self.recorder.clone() as _));
    }

    fn respond(&self, id: u64) {
        self.receive(&format!(r#""id":{id},"result":{{"for":{id}}}"#));
    }

    fn progress(&self, id: u64) {
        self.receive(&format!(r#""method":"notifications/progress","params":{{"progressToken":{id}}}"#));
    }

    fn next(&self, id: u64) -> Option<Event> {
        match self.demux.poll(id, &Context::from_waker(Waker::noop())) {
            Poll::Ready(event) => Some(event),
            Poll::Pending => None,
        }
    }

    /// Takes the queued events of a request. A notification that may belong to another call ends in `?`.
    fn events(&self, id: u64) -> Vec<String> {
        let describe = |event| match event {
            Event::Notification { method, is_certain: true, .. } => method.into(),
            Event::Notification { method, .. } => format!("{method}?"),
            Event::Request(request) => format!("request {}", request.method),
            Event::Done(Ok(Ok(result))) => result.to_json().text().into(),
            Event::Done(Ok(Err(error))) => format!("error {}", error.code()),
            Event::Done(Err(Failure::NotSent(_))) => "not sent".into(),
            Event::Done(Err(Failure::OutcomeUnknown(_))) => "outcome unknown".into(),
        };
        std::iter::from_fn(|| self.next(id)).map(describe).collect()
    }

    fn recorded(&self) -> Vec<String> {
        std::mem::take(&mut self.recorder.0.lock())
    }
}

const LOG: &str = r#""method":"notifications/message""#;
const ELICIT: &str = r#""id":"e","method":"elicitation/create""#;

#[test]
fn responses_reach_their_requests_in_any_order_and_only_once() {
    let it = Fixture::new();
    assert_eq!([it.call(1), it.call(2), it.call(1)], [1, 2, 3]);
    it.respond(3);
    it.receive(r#""id":"1","error":{"code":-5,"message":"no"}"#);
    it.respond(1);
    it.respond(99);
    assert_eq!(it.events(1), ["error -5"]);
    assert!(it.events(2).is_empty() && it.demux.is_waiting(2));
    assert_eq!(it.events(3), [r#"{"for":3}"#]);
}

#[test]
fn an_id_is_never_used_again() {
    let it = Fixture::new();
    let cancelled = it.call(1);
    it.demux.unregister(cancelled);
    let next = it.call(1);
    it.respond(cancelled);
    assert!(it.events(next).is_empty());
}

#[test]
fn a_response_wakes_the_task_that_waits_for_it() {
    struct Wakes(AtomicUsize);
    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    let (it, wakes) = (Fixture::new(), Arc::new(Wakes(0.into())));
    let (id, other) = (it.call(1), it.call(1));
    assert!(it.demux.poll(id, &Context::from_waker(&wakes.clone().into())).is_pending());
    it.respond(other);
    assert_eq!(wakes.0.load(Relaxed), 0);
    it.respond(id);
    assert_eq!(wakes.0.load(Relaxed), 1);
}

#[test]
fn progress_follows_its_token_and_ends_with_the_response() {
    let it = Fixture::new();
    let (first, second) = (it.call(1), it.call(2));
    it.progress(first);
    it.respond(first);
    it.progress(first);
    assert_eq!(it.events(first), ["notifications/progress", r#"{"for":1}"#]);
    assert!(it.events(second).is_empty() && it.recorded().is_empty());
}

#[test]
fn a_slow_client_loses_notifications_but_not_the_response() {
    let it = Fixture::new();
    let id = it.call(1);
    let large = format!(r#"{LOG},"params":{{"data":"{}"}}"#, "x".repeat(MAX_QUEUED_BYTES / 4));
    (0..10).for_each(|_| it.receive(&large));
    it.respond(id);
    assert_eq!(it.events(id), [&["notifications/message"; 4][..], &[r#"{"for":1}"#]].concat());
}

#[test]
fn a_log_message_reaches_a_call_only_if_all_open_calls_have_one_caller() {
    let it = Fixture::new();
    it.demux.register(Role::Internal).unwrap();
    it.receive(LOG);
    assert_eq!(it.recorded(), ["notified notifications/message"]);

    let first = it.call(1);
    it.receive(LOG);
    let second = it.call(1);
    it.receive(LOG);
    assert_eq!(it.events(first), ["notifications/message"]);
    assert_eq!(it.events(second), ["notifications/message?"]);

    let other = it.call(2);
    it.receive(LOG);
    assert!([first, second, other].iter().all(|&id| it.events(id).is_empty()) && it.recorded().is_empty());
    it.receive_on(Some(first), LOG);
    assert_eq!(it.events(first), ["notifications/message"]);
}

#[test]
fn a_cancelled_call_counts_as_a_source_until_the_server_responds() {
    let it = Fixture::new();
    let (cancelled, other) = (it.call(1), it.call(2));
    assert!(it.demux.unregister(cancelled), "the server has to be told");
    it.receive(LOG);
    assert!(it.events(other).is_empty());

    it.respond(cancelled);
    it.receive(LOG);
    it.respond(other);
    assert_eq!(it.events(other), ["notifications/message", r#"{"for":2}"#]);
    assert!(!it.demux.unregister(other), "an answered request needs no cancellation");
}

#[test]
fn a_cancellation_by_the_server_reaches_every_open_request() {
    let it = Fixture::new();
    let ids = [it.call(1), it.call(2)];
    it.receive(r#""method":"notifications/cancelled","params":{"requestId":"e"}"#);
    assert_eq!(ids.map(|id| it.events(id)), [["notifications/cancelled?"]; 2]);
}

#[test]
fn a_server_request_goes_to_the_only_caller_or_is_refused() {
    let it = Fixture::new();
    it.receive(ELICIT);
    assert_eq!(it.recorded(), ["asked elicitation/create"]);

    let id = it.call(1);
    it.receive(r#""id":7,"method":"ping""#);
    it.receive(r#""id":8,"method":"roots/list""#);
    it.receive(ELICIT);
    let Some(Event::Request(request)) = it.next(id) else { panic!("the call got no request") };
    request.answer(Ok(Object::new().with("action", "accept")));
    assert_eq!(it.recorded(), ["sent 7 {}", r#"sent 8 {"roots":[]}"#, r#"sent "e" {"action":"accept"}"#]);

    let other = it.call(2);
    it.receive(ELICIT);
    assert!(it.recorded()[0].starts_with(r#"sent "e" Several clients"#));
    assert!(it.events(id).is_empty() && it.events(other).is_empty());
}

#[tokio::test]
async fn a_server_request_gets_an_error_if_its_call_ends_first() {
    let it = Fixture::new();
    let id = it.call(1);
    it.receive(ELICIT);
    it.demux.unregister(id);
    assert_eq!(it.recorded(), [r#"sent "e" The call ended before its client answered. (-32603)"#]);
}

#[test]
fn updates_reach_their_subscriptions_and_list_changes_the_observer() {
    let it = Fixture::new();
    let subscribe = |uri: &str| it.demux.register(Role::Subscription { uri: uri.into() }).unwrap();
    let (folder, sibling, call) = (subscribe("file:///a"), subscribe("file:///a/b"), it.call(1));
    it.receive(r#""method":"notifications/resources/updated","params":{"uri":"file:///a/bc"}"#);
    it.receive(r#""method":"notifications/tools/list_changed""#);
    assert_eq!(it.events(folder), ["notifications/resources/updated"]);
    assert!(it.events(sibling).is_empty() && it.events(call).is_empty());
    assert_eq!(it.recorded(), ["notified notifications/tools/list_changed"]);
}

#[test]
fn a_log_line_fails_no_request_but_an_unreadable_response_does() {
    let it = Fixture::new();
    let (first, second) = (it.call(1), it.call(1));
    it.receive_frame(Frame::Line(r#"{"id":1,"level":"info"}"#.into()));
    assert_eq!(it.recorded(), [r#"log {"id":1,"level":"info"}"#]);
    assert!(it.demux.is_waiting(first));

    it.receive(r#""id":1,"result":7"#);
    it.receive_frame(Frame::TooLong { head: r#"{"id":2,"result":{"#.into(), tail: "}}".into() });
    assert_eq!([first, second].map(|id| it.events(id)), [["outcome unknown"]; 2]);
}

#[test]
fn closing_fails_open_requests_and_refuses_new_ones() {
    let it = Fixture::new();
    let (answered, open) = (it.call(1), it.call(1));
    it.respond(answered);
    let cause = Cause { message: "it exited with code 1".into(), stderr: Some("out of memory".into()) };
    it.demux.close(Closed::Lost(cause.clone()));
    it.demux.close(Closed::NeedsLogin);

    assert_eq!(it.events(answered), [r#"{"for":1}"#]);
    let Some(Event::Done(outcome)) = it.next(open) else { panic!("the request is still open") };
    assert_eq!(outcome, Err(Failure::OutcomeUnknown(cause.clone())));
    assert_eq!(it.demux.register(Role::Internal), Err(Failure::NotSent(cause.clone())));
    assert_eq!(it.demux.closed(), Some(Closed::Lost(cause)));
    assert!(it.demux.closing.is_cancelled());
}
