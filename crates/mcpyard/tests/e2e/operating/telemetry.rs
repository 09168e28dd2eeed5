//! OpenTelemetry spans, as a collector on loopback receives them.

use std::io::{BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;
use yard_testkit::http::Head;
use yard_testkit::{Era, Hub, Value, Yard, assert_mentions, json};

use crate::packages::Stage;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";
const ARGUMENT: &str = "a private argument";

type Post = (Head, Vec<u8>);

struct Collector {
    url: String,
    requests: Arc<Mutex<Vec<Post>>>,
}

impl Collector {
    fn answering(status: u16) -> Collector {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let received = requests.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming() {
                let socket = socket.unwrap();
                let (mut source, mut body) = (BufReader::new(&socket), Vec::new());
                let head = Head::read(&mut source).unwrap();
                let length = head.get("content-length").unwrap().parse().unwrap();
                source.take(length).read_to_end(&mut body).unwrap();
                received.lock().unwrap().push((head, body));
                _ = write!(&socket, "HTTP/1.1 {status} X\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
            }
        });
        Collector { url, requests }
    }

    fn serve(&self, yard: &Yard, variables: &[(&str, &str)]) -> Hub {
        let mut command = yard.command(&["serve", "--no-auth", "--port", "0"]);
        Hub::start(command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url).envs(variables.iter().copied()))
    }

    fn batches(&self) -> Vec<ExportTraceServiceRequest> {
        self.requests.lock().unwrap().iter().map(|(_, body)| Message::decode(&body[..]).unwrap()).collect()
    }

    fn spans(&self, name: &str, kind: SpanKind) -> Vec<Span> {
        let scopes =
            self.batches().into_iter().flat_map(|it| it.resource_spans).flat_map(|it| it.scope_spans);
        scopes.flat_map(|it| it.spans).filter(|span| span.name == name && span.kind() == kind).collect()
    }

    #[track_caller]
    fn span(&self, name: &str, kind: SpanKind) -> Span {
        let spans = self.spans(name, kind);
        assert_eq!(spans.len(), 1, "{name}: {spans:#?}");
        spans[0].clone()
    }
}

fn attributes(pairs: &[KeyValue]) -> Value {
    let text = |pair: &KeyValue| match pair.value.clone().and_then(|it| it.value) {
        Some(any_value::Value::StringValue(text)) => text,
        other => format!("{other:?}"),
    };
    pairs.iter().map(|pair| (pair.key.clone(), text(pair))).collect()
}

fn traceparent(span: &str, flags: &str) -> String {
    format!("00-{TRACE}-{span}-{flags}")
}

fn traced_call(tool: &str, flags: &str) -> Value {
    let meta = json!({"traceparent": traceparent(CALLER, flags), "tracestate": "a=b", "baggage": "user=ann"});
    json!({"name": tool, "arguments": {"text": ARGUMENT}, "_meta": meta})
}

#[test]
fn the_callers_trace_continues_through_the_hub_to_the_server() {
    for era in Era::BOTH {
        let (yard, collector) = (crate::yard(), Collector::answering(200));
        let mock = yard.mock("a", json!({}));
        yard.servers(json!({"a": mock.entry()}));
        yard.store_lists();
        yard.ok(&["stop"]);
        let hub = collector.serve(&yard, &[("OTEL_EXPORTER_OTLP_HEADERS", "x-team=tools")]);
        let client = hub.client("/mcp", None, era);
        let id = client.request("tools/call", traced_call("a-echo", "01"))["id"].to_string();
        hub.stop();

        let incoming = collector.span("tools/call a-echo", SpanKind::Server);
        let outgoing = collector.span("tools/call echo", SpanKind::Client);
        let start = collector.span("start a", SpanKind::Internal);
        assert_eq!(hex::encode(&incoming.parent_span_id), CALLER);
        for child in [&outgoing, &start] {
            assert_eq!(
                (hex::encode(&child.trace_id), &child.parent_span_id),
                (TRACE.into(), &incoming.span_id)
            );
        }
        let meta = &mock.calls("echo")[0]["message"]["params"]["_meta"];
        assert_eq!(meta["traceparent"], traceparent(&hex::encode(&outgoing.span_id), "01"));
        assert_eq!([&meta["tracestate"], &meta["baggage"]], ["a=b", "user=ann"]);
        let expected = json!({
            "mcp.method.name": "tools/call",
            "mcp.protocol.version": if era == Era::Modern { "2026-07-28" } else { "2025-11-25" },
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "a-echo",
            "jsonrpc.request.id": id,
            "network.transport": "tcp",
            "network.protocol.name": "http",
            "mcpyard.client.name": "anonymous",
        });
        assert_eq!(attributes(&incoming.attributes), expected);
        assert_eq!(attributes(&outgoing.attributes)["network.transport"], "pipe");
        let resource = collector.batches()[0].resource_spans[0].resource.clone().unwrap();
        assert_eq!(attributes(&resource.attributes)["service.name"], "mcpyard");
        let head = &collector.requests.lock().unwrap()[0].0;
        assert_eq!((&*head.words[1], head.get("x-team")), ("/v1/traces", Some("tools")));
    }
}

#[test]
fn an_http_header_is_the_parent_only_where_meta_names_none() {
    let (yard, collector) = (crate::yard(), Collector::answering(200));
    let mock = yard.mock("a", json!({}));
    yard.servers(json!({"a": mock.entry()}));
    let hub = collector.serve(&yard, &[]);
    let (client, proxy) = (hub.client("/mcp/a", None, Era::Legacy), "b7ad6b7169203331");
    let invalid = json!({"name": "whoami", "_meta": {"traceparent": "nonsense"}});
    for params in [traced_call("echo", "01"), invalid, traced_call("recall", "00")] {
        let post = client.post(&client.message("tools/call", params).to_string());
        assert_mentions(post.header("traceparent", &traceparent(proxy, "01")).send().text(), &["content"]);
    }
    hub.stop();

    let both = collector.span("tools/call echo", SpanKind::Server);
    assert_eq!([&both.parent_span_id, &both.links[0].span_id].map(hex::encode), [CALLER, proxy]);
    assert_eq!(hex::encode(collector.span("tools/call whoami", SpanKind::Server).parent_span_id), proxy);
    // The caller chose not to sample this one, and the server hears of that.
    assert_eq!(collector.spans("tools/call recall", SpanKind::Server), []);
    assert!(
        mock.calls("recall")[0]["message"]["params"]["_meta"]["traceparent"]
            .as_str()
            .unwrap()
            .ends_with("-00")
    );
}

#[test]
fn a_failure_has_its_type_and_no_span_has_arguments_or_a_servers_text() {
    let (yard, collector) = (crate::yard(), Collector::answering(200));
    let mock = yard.mock("a", json!({}));
    let broken = yard.mock("broken", json!({"exitAtStart": 7, "stderr": ARGUMENT}));
    let slow = mock.entry_with(json!({"callTimeout": "100ms"}));
    yard.servers(json!({"a": mock.entry(), "slow": slow, "broken": broken.entry()}));
    let hub = collector.serve(&yard, &[]);
    let client = hub.client("/mcp", None, Era::Legacy);
    let result = json!({"isError": true, "content": [{"type": "text", "text": ARGUMENT}]});
    client.call("a-echo", json!({"text": ARGUMENT}));
    client.refusal("a-raw", json!({"result": result.to_string()}));
    client.refusal("a-crash", json!({"stderr": ARGUMENT}));
    client.refusal("slow-block", json!({"until": yard.path("never")}));
    client.refusal("broken-echo", json!({}));
    client.refusal("nothing", json!({}));
    client.request("resources/read", json!({"uri": format!("mock://{ARGUMENT}")}));
    hub.stop();

    for (name, kind, error) in [
        ("tools/call a-echo", SpanKind::Server, None),
        ("tools/call a-raw", SpanKind::Server, Some("tool_error")),
        ("tools/call nothing", SpanKind::Server, Some("-32602")),
        ("tools/call crash", SpanKind::Client, Some("no_answer")),
        ("tools/call block", SpanKind::Client, Some("timeout")),
        ("start broken", SpanKind::Internal, Some("start_failed")),
    ] {
        let span = &collector.spans(name, kind)[0];
        assert_eq!(attributes(&span.attributes)["error.type"].as_str(), error, "{name}");
        assert_eq!(span.status.as_ref().is_some_and(|it| it.code() == StatusCode::Error), error.is_some());
    }
    collector.span("resources/read", SpanKind::Server);
    assert!(!format!("{:?}", collector.batches()).contains("private"));
}

#[test]
fn an_install_and_an_update_each_have_a_span() {
    let (stage, collector) = (Stage::pypi(), Collector::answering(200));
    let hub = collector.serve(&stage, &[]);
    hub.client("/mcp", None, Era::Legacy).call("notes-about", json!({}));
    stage.publish("1.1.0");
    stage.ok(&["update", "notes"]);
    hub.stop();
    let installs = collector.spans("install notes", SpanKind::Internal);
    let versions =
        installs.iter().map(|span| attributes(&span.attributes)["mcpyard.package.version"].clone());
    assert_eq!(Vec::from_iter(versions), ["1.0.0", "1.1.0"]);
}

#[test]
fn while_it_is_off_meta_passes_unchanged_and_nothing_is_sent() {
    let (yard, collector) = (crate::yard(), Collector::answering(200));
    let mock = yard.mock("a", json!({}));
    yard.servers(json!({"a": mock.entry()}));
    for (variable, warning) in [
        (("OTEL_EXPORTER_OTLP_ENDPOINT", ""), None),
        (("OTEL_SDK_DISABLED", "TRUE"), None),
        (("OTEL_TRACES_EXPORTER", "none"), None),
        (("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"), Some("must be `http/protobuf`")),
        (("OTEL_EXPORTER_OTLP_ENDPOINT", "me:s3cret@collector"), Some("such as http://localhost:4318")),
    ] {
        let hub = collector.serve(&yard, &[variable]);
        let (client, call) = (hub.client("/mcp", None, Era::Legacy), traced_call("a-echo", "01"));
        client.result("tools/call", call.clone());
        client.call("a-whoami", json!({}));
        let meta = |tool| mock.calls(tool).last().unwrap()["message"]["params"]["_meta"].clone();
        assert_eq!(meta("echo")["traceparent"], call["_meta"]["traceparent"]);
        assert_eq!(meta("whoami").get("traceparent"), None);
        let log = hub.stop().stderr;
        assert_eq!(log.contains("traces"), warning.is_some(), "{log}");
        assert!(log.contains(warning.unwrap_or_default()) && !log.contains("s3cret"), "{log}");
    }
    assert_eq!(collector.batches(), []);
}

#[test]
fn a_collector_that_refuses_spans_is_logged_once_and_fails_no_call() {
    let (yard, collector) = (crate::yard(), Collector::answering(401));
    yard.servers(json!({"a": yard.mock("a", json!({})).entry()}));
    let hub = collector.serve(&yard, &[("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")]);
    assert_eq!(hub.client("/mcp", None, Era::Legacy).text("a-echo", json!({})), "{}");
    let log = hub.stop().success().stderr;
    assert!(collector.batches().len() > 1);
    assert_eq!(log.matches("spans are being dropped").count(), 1, "{log}");
    assert_mentions(log, &["401"]);
}
