//! A profile's canned HTTP API, on loopback, and over HTTPS under the names in `hosts`.

use std::net::TcpListener;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Map, Value};
use yard_testkit::http::Head;
use yard_testkit::namespace::add_hosts;
use yard_testkit::site::{self, Response};

use super::profile::Test;

pub const URL: &str = "http://127.0.0.1:8080";

/// An answer takes a while, as a real one does, so that calls which are sent together do overlap.
const LATENCY: Duration = Duration::from_millis(30);

static AUTHORITY: OnceLock<String> = OnceLock::new();

/// The certificate that a server must trust to reach `hosts`, in PEM.
pub fn authority() -> Option<&'static String> {
    AUTHORITY.get()
}

pub fn serve(test: &Test) {
    let routes = test.site.clone();
    let handler = move |head: &Head, body: &str| respond(&routes, head, body);
    site::serve(URL.strip_prefix("http://").unwrap(), handler.clone());
    if test.hosts.is_empty() {
        return;
    }
    add_hosts("127.0.0.1", &Vec::from_iter(test.hosts.iter().map(String::as_str)));

    let config = Arc::new(tls_config(&test.hosts));
    let listener = TcpListener::bind("127.0.0.1:443").unwrap();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            let handler = handler.clone();
            std::thread::spawn(move || site::answer(&mut stream, &handler));
        }
    });
}

fn tls_config(hosts: &[String]) -> ServerConfig {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.key_usages.push(rcgen::KeyUsagePurpose::KeyCertSign);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    AUTHORITY.set(authority.pem()).unwrap();

    let (mut leaf, key) = (CertificateParams::new(hosts).unwrap(), KeyPair::generate().unwrap());
    // Python 3.13 refuses a certificate without it.
    leaf.use_authority_key_identifier_extension = true;
    let chain = vec![leaf.signed_by(&key, &authority).unwrap().into()];
    #[expect(deprecated, reason = "the provider that the product installs")]
    let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key.into())
        .unwrap()
}

fn respond(routes: &Map<String, Value>, head: &Head, body: &str) -> Response {
    std::thread::sleep(LATENCY);
    let line = head.words[..2].join(" ");
    let wanted = line.split('?').next().unwrap();
    let matches = |route: &str| route.strip_suffix('*').map_or(route == wanted, |it| wanted.starts_with(it));
    let request = format!("{line} {body}");
    match routes.iter().find(|(route, _)| matches(route)).map(|(_, answer)| answer) {
        Some(Value::String(page)) => {
            Response::html(page.replace("$SITE", URL).replace("$REQUEST", request.trim()))
        }
        Some(answer) => {
            let quoted = Value::from(request.trim()).to_string();
            let text =
                answer.to_string().replace("$SITE", URL).replace("$REQUEST", &quoted[1..quoted.len() - 1]);
            Response::json(text.parse().unwrap())
        }
        None => {
            // The usual reason why a new profile's step fails.
            eprintln!("`site` has no route for {line}");
            Response::not_found()
        }
    }
}
