//! An MCP client of either era, over HTTP or to a process.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, Bytes};
use hyper::Method;
use hyper::header::HeaderValue;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use yard_wire::{Era, Frame, LineBuffer, MAX_MESSAGE_BYTES, headers};

use super::{Expected, Http, Parts, Received, Workload};
use crate::process::Process;

const MODERN_META: &str = concat!(
    r#""io.modelcontextprotocol/protocolVersion":"2026-07-28","#,
    r#""io.modelcontextprotocol/clientCapabilities":{},"#,
    r#""io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"}"#
);
const INITIALIZE: &str =
    r#""protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"},"#;

enum Channel {
    Http(Box<Http>),
    Stdio { input: ChildStdin, output: ChildStdout, lines: LineBuffer, process: Process },
}

pub struct Client {
    channel: Channel,
    era: Era,
    last_id: u64,
}

impl Client {
    pub async fn over_http(mut http: Http, era: Era) -> Result<Client> {
        let revision = if era == Era::Modern { "2026-07-28" } else { "2025-11-25" };
        http.headers.insert(headers::VERSION, HeaderValue::from_static(revision));
        Client { channel: Channel::Http(Box::new(http)), era, last_id: 0 }.handshake().await
    }

    pub async fn launch(command: Command, era: Era) -> Result<Client> {
        Client::spawn(command, era)?.handshake().await
    }

    pub(super) fn spawn(mut command: Command, era: Era) -> Result<Client> {
        let mut process = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let input = ChildStdin::from_std(process.child.stdin.take().context("no stdin")?)?;
        let output = ChildStdout::from_std(process.child.stdout.take().context("no stdout")?)?;
        let lines = LineBuffer::new(MAX_MESSAGE_BYTES);
        Ok(Client { channel: Channel::Stdio { input, output, lines, process }, era, last_id: 0 })
    }

    async fn handshake(mut self) -> Result<Client> {
        if self.era == Era::Modern {
            self.request(&Workload::new("server/discover", String::new(), Expected::AnyResult)).await?;
        } else {
            self.request(&Workload::new("initialize", INITIALIZE.into(), Expected::AnyResult)).await?;
            let initialized = b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n";
            self.write_line(Bytes::from_static(initialized)).await?;
        }
        Ok(self)
    }

    pub fn process(&self) -> Option<&Process> {
        match &self.channel {
            Channel::Http(_) => None,
            Channel::Stdio { process, .. } => Some(process),
        }
    }

    /// Returns the request's id.
    pub async fn send(&mut self, work: &Workload) -> Result<u64> {
        self.last_id += 1;
        let (id, method) = (self.last_id, work.method);
        let head = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{"#);
        let (members, tail) = match (self.era, work.steps) {
            (Era::Legacy, 0) => (work.members.slice(..work.members.len().saturating_sub(1)), "}}\n".into()),
            (Era::Legacy, _) => (work.members.clone(), format!("\"_meta\":{{\"progressToken\":{id}}}}}}}\n")),
            (Era::Modern, 0) => (work.members.clone(), format!("\"_meta\":{{{MODERN_META}}}}}}}\n")),
            (Era::Modern, _) => {
                (work.members.clone(), format!("\"_meta\":{{\"progressToken\":{id},{MODERN_META}}}}}}}\n"))
            }
        };
        if let (Channel::Http(http), Era::Modern) = (&mut self.channel, self.era) {
            http.headers.insert(headers::METHOD, HeaderValue::from_static(method));
            match &work.name {
                Some(name) => http.headers.insert(headers::NAME, name.try_into()?),
                None => http.headers.remove(headers::NAME),
            };
        }
        self.write(Bytes::from(head).chain(members).chain(Bytes::from(tail))).await?;
        Ok(id)
    }

    pub(super) async fn write_line(&mut self, line: Bytes) -> Result<()> {
        self.write(line.chain(Bytes::new()).chain(Bytes::new())).await
    }

    async fn write(&mut self, mut message: Parts) -> Result<()> {
        match &mut self.channel {
            Channel::Http(http) => http.send(Method::POST, Some(message)).await,
            Channel::Stdio { input, .. } => Ok(input.write_all_buf(&mut message).await?),
        }
    }

    pub async fn receive(&mut self) -> Result<Bytes> {
        match &mut self.channel {
            Channel::Http(http) => http.receive().await,
            Channel::Stdio { output, lines, .. } => loop {
                match lines.next_frame() {
                    Some(Frame::Line(line)) => return Ok(line),
                    Some(Frame::TooLong { .. }) => bail!("a line is too long"),
                    None => ensure!(output.read_buf(lines.space()).await? > 0, "the process has ended"),
                }
            },
        }
    }

    /// Sends one request and checks its reply. Returns the time at which the reply's last byte arrived.
    pub async fn request(&mut self, work: &Workload) -> Result<Instant> {
        Ok(self.exchange(work).await?.1)
    }

    /// Like [`Self::request`], but returns the result.
    pub async fn result(&mut self, work: &Workload) -> Result<Value> {
        Ok(serde_json::from_slice::<Value>(&self.exchange(work).await?.0)?["result"].take())
    }

    async fn exchange(&mut self, work: &Workload) -> Result<(Bytes, Instant)> {
        let sent = self.send(work).await?;
        loop {
            let (message, received) = (self.receive().await?, Instant::now());
            if let Received::Answer { id } = work.expected.check(&message)? {
                ensure!(id == sent, "the answer to {sent} has the id {id}");
                return Ok((message, received));
            }
        }
    }

    /// Subscribes to changes of the tool list, which `receive` then returns.
    pub async fn listen(&mut self) -> Result<()> {
        match (&mut self.channel, self.era) {
            (Channel::Http(http), Era::Legacy) => http.send(Method::GET, None).await,
            (Channel::Stdio { .. }, Era::Legacy) => Ok(()),
            (_, Era::Modern) => {
                let filter = r#""notifications":{"toolsListChanged":true},"#.into();
                self.send(&Workload::new("subscriptions/listen", filter, Expected::AnyResult)).await?;
                self.expect_notification("notifications/subscriptions/acknowledged").await
            }
        }
    }

    pub async fn expect_notification(&mut self, expected: &str) -> Result<()> {
        match Expected::AnyResult.check(&self.receive().await?)? {
            Received::Notification { method } if method == expected => Ok(()),
            _ => bail!("something else came before {expected}"),
        }
    }
}
