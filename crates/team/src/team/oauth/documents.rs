//! Clients' metadata documents. Anyone can make the hub fetch one, and must not hold up other clients with that.

use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};
use url::Url;

use super::clients::Client;

const PARALLEL_FETCHES: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_CACHED: usize = 256;
const FRESH_FOR: Duration = Duration::from_mins(10);
/// A copy up to this age serves while the hub has no turn to fetch the document, or gets no answer in time.
const USABLE_FOR: Duration = Duration::from_hours(24);
const LOG_INTERVAL: Duration = Duration::from_secs(1);

pub(super) enum Fault {
    /// The cause is for the log alone, as it may tell of the hub's network.
    Unreachable(String),
    Invalid(String),
}

pub(crate) struct Documents {
    cached: Mutex<HashMap<Url, (Instant, Client)>>,
    /// Each is held during a fetch from its host.
    hosts: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    fetches: Semaphore,
    logged_at: Mutex<Option<Instant>>,
}

impl Default for Documents {
    fn default() -> Documents {
        Documents {
            cached: Mutex::default(),
            hosts: Mutex::default(),
            fetches: Semaphore::new(PARALLEL_FETCHES),
            logged_at: Mutex::default(),
        }
    }
}

impl Documents {
    /// Runs `fetch` unless a fresh copy is at hand.
    pub(super) async fn get(
        &self,
        url: &Url,
        fetch: impl Future<Output = Result<Client, Fault>>,
    ) -> Result<Client, Fault> {
        if let Some(client) = self.copy(url, FRESH_FOR) {
            return Ok(client);
        }
        let in_turn = async {
            let host = self.host_lock(url);
            let _turn = host.lock().await;
            if let Some(client) = self.copy(url, FRESH_FOR) {
                return Ok(client);
            }
            let _permit = self.fetches.acquire().await;
            fetch.await.inspect(|client| self.keep(url, client))
        };
        let late = || Fault::Unreachable(format!("no answer within {} s", TIMEOUT.as_secs()));
        let outcome = timeout(TIMEOUT, in_turn).await;
        outcome
            .unwrap_or_else(|_| self.copy(url, USABLE_FOR).ok_or_else(late))
            .inspect_err(|it| self.log(url, it))
    }

    fn copy(&self, url: &Url, max_age: Duration) -> Option<Client> {
        self.cached.lock().get(url).filter(|(at, _)| at.elapsed() < max_age).map(|(_, client)| client.clone())
    }

    fn keep(&self, url: &Url, client: &Client) {
        let mut cached = self.cached.lock();
        cached.insert(url.clone(), (Instant::now(), client.clone()));
        if cached.len() > MAX_CACHED
            && let Some(oldest) = cached.iter().min_by_key(|(_, (at, _))| *at).map(|(url, _)| url.clone())
        {
            cached.remove(&oldest);
        }
    }

    fn host_lock(&self, url: &Url) -> Arc<tokio::sync::Mutex<()>> {
        let mut hosts = self.hosts.lock();
        hosts.retain(|_, lock| lock.strong_count() > 0);
        let known = hosts.entry(url.host_str().unwrap_or_default().into()).or_default();
        let lock = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&lock);
        lock
    }

    fn log(&self, url: &Url, (Fault::Unreachable(cause) | Fault::Invalid(cause)): &Fault) {
        let mut last = self.logged_at.lock();
        if last.is_none_or(|at| at.elapsed() >= LOG_INTERVAL) {
            *last = Some(Instant::now());
            tracing::warn!("a client cannot sign in, as its metadata document {url} cannot be used: {cause}");
        }
    }
}

#[tokio::test]
async fn a_slow_host_holds_up_no_other_and_a_valid_document_is_fetched_once() {
    let documents = Arc::new(Documents::default());
    for at in 0..PARALLEL_FETCHES * 2 {
        let (documents, url) = (documents.clone(), format!("https://slow.example/{at}").parse().unwrap());
        tokio::spawn(async move { documents.get(&url, std::future::pending()).await.is_ok() });
    }
    tokio::task::yield_now().await;
    let url = "https://app.example/client.json".parse().unwrap();
    assert!(documents.get(&url, async { Err(Fault::Invalid(String::new())) }).await.is_err());
    assert!(documents.get(&url, async { Ok(Client::default()) }).await.is_ok());
    assert!(documents.get(&url, async { Err(Fault::Invalid(String::new())) }).await.is_ok());
    assert_eq!(documents.fetches.available_permits(), PARALLEL_FETCHES - 1);
    for at in 0..MAX_CACHED {
        documents.keep(&url.join(&at.to_string()).unwrap(), &Client::default());
    }
    assert_eq!(documents.cached.lock().len(), MAX_CACHED);
}
