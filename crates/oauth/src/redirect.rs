//! The address that the browser comes back to.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::extract::Query;
use axum::http::{StatusCode, header};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use crate::Error;

pub(crate) type Parameters = HashMap<String, String>;

/// The browser's request to the redirect URI. It waits for `page`, the text that says how the sign-in ended.
pub(crate) struct Callback {
    pub parameters: Parameters,
    pub page: oneshot::Sender<String>,
}

pub(crate) enum Redirect {
    Loopback(Loopback),
    /// One of the hub's pages, for a person on another machine.
    Page(String),
}

impl Redirect {
    pub fn uri(&self) -> String {
        match self {
            Redirect::Loopback(own) => format!("http://{}:{}/callback", own.host, own.port),
            Redirect::Page(uri) => uri.clone(),
        }
    }

    /// Switches between `127.0.0.1` and `localhost`. Returns false once both have been tried.
    pub fn use_other_host(&mut self) -> bool {
        let Redirect::Loopback(own) = self else { return false };
        own.other_host.take().map(|host| own.host = host).is_some()
    }

    pub async fn callback(self, state: String) -> Callback {
        match self {
            Redirect::Loopback(own) => own.callback(state).await,
            Redirect::Page(_) => std::future::pending().await,
        }
    }
}

pub(crate) struct Loopback {
    listener: TcpListener,
    port: u16,
    host: &'static str,
    other_host: Option<&'static str>,
}

impl Loopback {
    pub async fn bind(fixed_port: Option<u16>) -> Result<Self, Error> {
        let port = fixed_port.unwrap_or(0);
        let failed = |source| Error::Listen { port, source: Arc::new(source) };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        // A fixed port implies a client that was registered by hand, and providers' forms expect `localhost`.
        let [host, other] =
            if fixed_port.is_some() { ["localhost", "127.0.0.1"] } else { ["127.0.0.1", "localhost"] };
        let port = listener.local_addr().map_err(failed)?.port();
        Ok(Self { listener, port, host, other_host: Some(other) })
    }

    /// Waits for the first callback that carries `state`. Others are rejected, and cannot end the sign-in.
    async fn callback(self, state: String) -> Callback {
        let (callbacks, mut received) = mpsc::channel(1);
        let callback = move |Query(parameters): Query<Parameters>| async move {
            let (page, outcome) = oneshot::channel();
            if parameters.get("state") == Some(&state) {
                _ = callbacks.try_send(Callback { parameters, page });
            } else {
                drop(page);
            }
            let (status, text) = match outcome.await {
                Ok(text) => (StatusCode::OK, text),
                Err(_) => (StatusCode::BAD_REQUEST, "mcpyard is not waiting for this sign-in.".into()),
            };
            (status, [(header::CONNECTION, "close"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], text)
        };
        let routes = Router::new().route("/callback", axum::routing::get(callback));
        tokio::select! {
            Some(callback) = received.recv() => callback,
            _ = axum::serve(self.listener, routes).into_future() => unreachable!("axum serves until dropped"),
        }
    }
}

/// The parameters of an address as people paste it: perhaps quoted, wrapped, or without its scheme.
pub(crate) fn pasted_parameters(pasted: &str) -> Parameters {
    let address: String = pasted.split_whitespace().collect();
    let address = address.trim_matches(['"', '\'', '<', '>']);
    let query = address.split_once('?').map_or(address, |(_, query)| query);
    let query = query.split_once('#').map_or(query, |(query, _)| query);
    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_understood_however_it_was_copied() {
        let expected = Parameters::from([("code".into(), "a/b".into()), ("state".into(), "xyz".into())]);
        for pasted in [
            "http://127.0.0.1:9/callback?code=a%2Fb&state=xyz",
            " \"127.0.0.1:9/callback?code=a%2Fb&state=xyz#_=_\"\r\n",
            "http://localhost:9/callback?code=a%2Fb&sta\n  te=xyz",
            "code=a%2Fb&state=xyz",
        ] {
            assert_eq!(pasted_parameters(pasted), expected, "{pasted}");
        }
    }
}
