//! The load generator. It checks every reply.

mod agent;
mod client;
mod http;
mod work;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use bytes::buf::Chain;
use futures_util::future::try_join_all;

pub use agent::Agent;
pub use client::Client;
pub use http::Http;
pub use work::{Expected, Received, Workload};

use crate::process::Process;
use crate::report::median;

/// A message in three parts, so that the large one in the middle is never copied.
type Parts = Chain<Chain<Bytes, Bytes>, Bytes>;

pub struct Sample {
    /// Requests per second, including the time spent checking replies.
    pub per_second: f64,
    /// From sending a request to the last byte of its answer.
    pub median_micros: f64,
    pub cpu_micros_each: f64,
}

/// Keeps `depth` requests in flight on each client for about `time`. CPU time is that of `hub` and of the clients'
/// processes.
pub async fn drive<'a>(
    clients: impl IntoIterator<Item = (&'a mut Client, &'a Workload)>,
    depth: usize,
    time: Duration,
    hub: Option<&Process>,
) -> Result<Sample> {
    let mut clients = Vec::from_iter(clients);
    let cpu = |clients: &[(&mut Client, &Workload)]| -> Result<Duration> {
        clients.iter().filter_map(|(client, _)| client.process()).chain(hub).map(Process::cpu_time).sum()
    };
    let (cpu_before, start) = (cpu(&clients)?, Instant::now());
    let loops = clients.iter_mut().map(|(client, work)| keep_busy(client, work, depth, start + time));
    let mut latencies = try_join_all(loops).await?.concat();
    let (elapsed, count) = (start.elapsed(), latencies.len() as f64);
    Ok(Sample {
        per_second: count / elapsed.as_secs_f64(),
        median_micros: median(&mut latencies),
        cpu_micros_each: micros(cpu(&clients)? - cpu_before) / count,
    })
}

async fn keep_busy(client: &mut Client, work: &Workload, depth: usize, end: Instant) -> Result<Vec<f64>> {
    let (mut open, mut latencies, mut steps) = (VecDeque::new(), Vec::new(), 0);
    let mut has_time = true;
    while has_time || !open.is_empty() {
        while has_time && open.len() < depth {
            let sent = Instant::now();
            open.push_back((client.send(work).await?, sent));
        }
        let message = client.receive().await?;
        let received = Instant::now();
        match work.expected.check(&message)? {
            Received::Notification { method } => steps += usize::from(method == "notifications/progress"),
            Received::Answer { id } => {
                let at = open.iter().position(|request| request.0 == id);
                let (_, sent) = at.and_then(|at| open.remove(at)).context("an answer to no request")?;
                latencies.push(micros(received - sent));
                has_time = received < end;
            }
        }
    }
    let expected = work.steps * latencies.len();
    ensure!(steps == expected, "{steps} of {expected} progress notifications arrived");
    Ok(latencies)
}

pub fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}
