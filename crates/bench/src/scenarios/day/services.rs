//! What the servers talk to. Its memory counts on neither side.

use std::convert::Infallible;
use std::fs;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::harness::{Harness, Subject};
use crate::process::Process;

const PAGE: &str =
    "<!doctype html><title>The tea shop</title><h1>Teapots and kettles</h1><a href=/cart>Cart</a>";
const TABLES: &str = "CREATE TABLE products (id int PRIMARY KEY, name text); \
                      INSERT INTO products VALUES (1, 'teapot'), (2, 'kettle')";
/// PostgreSQL refuses to run as root, which the benchmark is in its namespace.
const AS_USER: [&str; 3] = ["unshare", "--map-user=65534", "--map-group=65534"];

pub struct Services {
    chromium: String,
    database: String,
    page: String,
    _postgres: Subject,
}

impl Services {
    pub async fn start(harness: &Harness) -> Result<Services> {
        // Some of the servers phone home.
        let routes = fs::read_to_string("/proc/net/route")?;
        ensure!(
            routes.lines().count() <= 1,
            "this needs a network with only loopback, which scripts/bench makes"
        );
        let chromium = which::which("chromium").context("finding chromium")?.display().to_string();
        let mut postgres = Subject::new(harness, "postgres")?;
        let database = start_database(&mut postgres).await?;
        Ok(Services { chromium, database, page: serve_page().await?, _postgres: postgres })
    }

    pub fn fill_in(&self, text: &str) -> String {
        text.replace("{chromium}", &self.chromium)
            .replace("{database}", &self.database)
            .replace("{page}", &self.page)
    }
}

/// Returns its URL.
async fn start_database(postgres: &mut Subject) -> Result<String> {
    let init = ["initdb", "--pgdata=data", "--username=shop", "--auth=trust", "--no-sync", "--encoding=UTF8"];
    postgres.run(&[&AS_USER[..], &init].concat()).await?;
    let port = postgres.port.to_string();
    let serve = ["postgres", "-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port];
    postgres.hub = Some(Process::spawn(&mut postgres.command(&[&AS_USER[..], &serve].concat())?)?);
    let url = format!("postgresql://shop:not-a-password@127.0.0.1:{port}/postgres");
    while postgres.run(&["pg_isready", "--dbname", &url]).await.is_err() {
        let server = postgres.hub.as_mut().context("it was started")?;
        ensure!(server.child.try_wait()?.is_none(), "PostgreSQL ended before it was ready");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    postgres.run(&["psql", "--command", TABLES, &url]).await?;
    Ok(url)
}

/// Returns its URL.
async fn serve_page() -> Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}/", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(respond)));
        }
    });
    Ok(url)
}

async fn respond(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (status, body) = if request.uri() == "/" { (200, PAGE) } else { (404, "") };
    let response = Response::builder().status(status).header("content-type", "text/html");
    Ok(response.body(body.into()).expect("the head is valid"))
}
