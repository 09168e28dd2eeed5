//! What OpenTelemetry adds to a call.

use std::io::{BufReader, Read, Write, copy, sink};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use yard_testkit::http::Head;
use yard_wire::Era::Legacy;

use crate::echo::Options;
use crate::harness::{Harness, Server, Transport};
use crate::load::{Workload, drive};
use crate::report::Table;

const CONNECTIONS: usize = 32;

pub async fn measure(harness: &Harness) -> Result<Table> {
    let (collector, exported) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, Arc::new(AtomicU64::new(0)));
    let (endpoint, count) = (format!("http://{}", collector.local_addr()?), exported.clone());
    std::thread::spawn(move || {
        for bytes in collector.incoming().filter_map(|socket| discard_export(&socket.ok()?).ok()) {
            count.fetch_add(bytes, Relaxed);
        }
    });
    let mut entries = Vec::new();
    for (name, endpoint) in [("off", None), ("on", Some(endpoint))] {
        let mut yard = harness.mcpyard(&Server::echoes(1, Options::with_tools(1))).await?;
        yard.environment.extend(endpoint.map(|it| ("OTEL_EXPORTER_OTLP_ENDPOINT", it)));
        yard.start().await?;
        entries.push((name, yard.clients(CONNECTIONS, Transport::Http, Legacy).await?, yard));
    }
    let mut table = Table::new("A call with OpenTelemetry off, and with every request sampled");
    harness
        .interleave(&mut table, &mut entries, async |table, (name, clients, yard)| {
            let echo = Workload::echo(&yard.prefix);
            let all =
                drive(clients.iter_mut().map(|it| (it, &echo)), 1, harness.turn(), yard.hub.as_ref()).await?;
            table.row("Hub CPU, 32 connections (µs)").add(name, all.cpu_micros_each);
            let one = drive([(&mut clients[0], &echo)], 1, harness.turn(), None).await?;
            table.row("Latency, one connection (µs)").add(name, one.median_micros);
            table.row("Memory (MB)").add(name, yard.hub()?.pss_bytes()? / 1e6);
            Ok(())
        })
        .await?;
    ensure!(exported.load(Relaxed) > 0, "the collector got no spans");
    Ok(table)
}

/// Returns the size of its body.
fn discard_export(mut socket: &TcpStream) -> Result<u64> {
    let mut source = BufReader::new(socket);
    let length = Head::read(&mut source)?.get("content-length").context("no length")?.parse()?;
    let bytes = copy(&mut source.take(length), &mut sink())?;
    socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")?;
    Ok(bytes)
}
