//! The web UI's pages, from the request to the last byte.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use http_body_util::BodyExt;
use hyper::{Method, header};
use yard_wire::Era::Legacy;

use super::millis;
use crate::echo::Options;
use crate::harness::{Harness, Server, Subject, Transport};
use crate::load::{Http, Workload};
use crate::report::Table;

const TOOLS: usize = 10_000;
const CALLS: usize = 2000;
pub const REQUESTS_PER_TURN: usize = 10;
/// Each page's label, path, and a text that proves that the right page was served.
const PAGES: [(&str, &str, &str); 7] = [
    ("Overview", "/", "id=\"server-s199\""),
    ("A server", "/servers/s0", "Input schema"),
    ("Try a tool", "/servers/s0/tool?name=echo", "Input schema"),
    ("Edit a server", "/servers/s0/edit", "name=\"revision\""),
    ("Add a server", "/add", "name=\"snippet\""),
    ("Keys", "/keys", "value=\"s199\""),
    ("Activity", "/activity", ">echo</code>"),
];

pub async fn measure(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("Pages of the web UI, with 10,000 tools and 200 running servers (ms)");
    for count in [200, 1000] {
        let mut yard = harness.mcpyard(&Server::echoes(count, Options::with_tools(TOOLS / count))).await?;
        yard.start().await?;
        let mut client = yard.client(Transport::Http, Legacy).await?;
        for call in 0..CALLS {
            client.request(&Workload::echo(&format!("s{}-", call % 200))).await?;
        }
        let mut browser = sign_in(&yard).await?;
        harness
            .interleave(&mut table, &mut [()], async |table, ()| {
                for (label, path, proof) in PAGES {
                    let times = time_page(&mut browser, path, proof).await?;
                    table.row(label).add(&format!("{count} servers, median"), times[REQUESTS_PER_TURN / 2]);
                    table.row(label).add(&format!("{count} servers, slowest"), times[REQUESTS_PER_TURN - 1]);
                }
                Ok(())
            })
            .await?;
    }
    Ok(table)
}

/// The milliseconds of each request for a page that must contain `proof`, fastest first.
pub async fn time_page(browser: &mut Http, path: &str, proof: &str) -> Result<Vec<f64>> {
    browser.uri = path.parse()?;
    let mut times = Vec::new();
    for _ in 0..REQUESTS_PER_TURN {
        let start = Instant::now();
        let page = browser.request(Method::GET, None).await?.collect().await?.to_bytes();
        times.push(millis(start.elapsed()));
        ensure!(str::from_utf8(&page)?.contains(proof), "{path} lacks {proof}");
    }
    times.sort_by(f64::total_cmp);
    Ok(times)
}

pub async fn sign_in(yard: &Subject) -> Result<Http> {
    let link: hyper::Uri = yard.cli(&["ui", "--no-browser"]).await?.trim().parse()?;
    let mut browser = Http::open(yard.port, link.path_and_query().context("no link")?.as_str(), None).await?;
    let (head, body) = browser.request(Method::GET, None).await?.into_parts();
    body.collect().await?;
    let cookie = head.headers.get(header::SET_COOKIE).context("the link set no cookie")?.to_str()?;
    browser.headers.insert(header::COOKIE, cookie.split(';').next().unwrap_or_default().parse()?);
    Ok(browser)
}
