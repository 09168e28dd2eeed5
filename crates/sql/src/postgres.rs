//! A small pool of connections to PostgreSQL. Their sockets have a thread of their own, and callers wait for it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::transaction::Backend;
use crate::values::Cell;
use crate::{Error, Param, Result, Row, Schema, Transaction, params};

const MAX_CONNECTIONS: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const QUERY_TIMEOUT: Duration = Duration::from_secs(15);
/// A replica that is paused within a transaction must not keep its locks from the others.
const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '3s'";

static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime can be made");
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

thread_local! {
    /// The transaction that this thread is in. One that is begun within it is a part of it.
    static CURRENT: RefCell<Option<Rc<Connection>>> = const { RefCell::new(None) };
}

pub struct Postgres {
    config: Config,
    /// Those that are idle, and how many are in use.
    connections: Mutex<(Vec<Connection>, usize)>,
    returned: Condvar,
}

struct Connection {
    client: Arc<Client>,
    socket: AbortHandle,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.socket.abort();
    }
}

impl Postgres {
    /// It connects at the first need. The error never quotes `url`, which has a password.
    pub fn new(url: &str) -> std::result::Result<Postgres, &'static str> {
        // A certificate is always verified.
        let url = url
            .trim()
            .replace("sslmode=verify-full", "sslmode=require")
            .replace("sslmode=verify-ca", "sslmode=require");
        let parsed = url.parse::<Config>().ok().filter(|config| !config.get_hosts().is_empty());
        let mut config = parsed.ok_or(
            "expected postgres://USER:PASSWORD@HOST/DATABASE, with special characters percent-encoded",
        )?;
        config.application_name("mcpyard");
        Ok(Postgres { config, connections: Mutex::default(), returned: Condvar::new() })
    }

    /// Another pool, for queries that must not wait behind this one's.
    pub fn apart(&self) -> Postgres {
        Postgres { config: self.config.clone(), connections: Mutex::default(), returned: Condvar::new() }
    }

    pub fn migrate(&self, schema: &Schema) -> Result<()> {
        self.transact(|transaction| {
            transaction.lock("mcpyard schema")?;
            transaction.execute(
                "CREATE TABLE IF NOT EXISTS schemas (name TEXT PRIMARY KEY, version BIGINT NOT NULL)",
                &[],
            )?;
            let version =
                transaction.integer("SELECT version FROM schemas WHERE name = ?1", params![schema.name])?;
            for migration in schema.after(version.unwrap_or(0))? {
                let migration = migration.replace(" STRICT, WITHOUT ROWID", "").replace(" STRICT", "");
                self.with_connection(|connection| {
                    connection.run_script(migration.replace("INTEGER", "BIGINT"))
                })?;
            }
            let save = "INSERT INTO schemas VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET version = ?2";
            transaction.execute(save, params![schema.name, schema.migrations.len() as i64])
        })
    }

    pub fn transact<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let is_outermost = CURRENT.with_borrow(Option::is_none);
        self.with_connection(|connection| {
            if !is_outermost {
                return work(&Transaction(connection));
            }
            connection.run_script(BEGIN.into())?;
            let answer = work(&Transaction(connection))?;
            // After a statement that failed, COMMIT alone would roll back and report no error.
            connection.run_script("SELECT 1; COMMIT".into()).map(|()| answer)
        })
    }

    /// One statement, which needs no transaction around it.
    pub fn query(&self, statement: &str, params: &[Param]) -> Result<Vec<Row>> {
        self.with_connection(|connection| connection.query(statement, params))
    }

    /// After an error the connection is closed, which also ends its transaction.
    fn with_connection<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        if let Some(current) = CURRENT.with_borrow(Clone::clone) {
            return work(&current);
        }
        let mut place = self.take_place();
        let connection = Rc::new(place.connection.take().map_or_else(|| self.connect(), Ok)?);
        CURRENT.set(Some(connection.clone()));
        let outcome = work(&connection);
        CURRENT.take();
        place.connection = Rc::into_inner(connection).filter(|_| outcome.is_ok());
        outcome
    }

    fn take_place(&self) -> Place<'_> {
        let mut connections = self.connections.lock();
        self.returned.wait_while(&mut connections, |(_, in_use)| *in_use >= MAX_CONNECTIONS);
        let (idle, in_use) = &mut *connections;
        idle.retain(|connection| !connection.client.is_closed());
        *in_use += 1;
        Place { pool: self, connection: idle.pop() }
    }

    fn connect(&self) -> Result<Connection> {
        let config = self.config.clone();
        if config.get_ssl_mode() == SslMode::Disable {
            return wait(CONNECT_TIMEOUT, async move { config.connect(NoTls).await.map(Connection::new) });
        }
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds wherever Rust does")]
        let builder =
            rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder =
            builder.with_safe_default_protocol_versions().and_then(|it| it.with_platform_verifier());
        let tls = MakeRustlsConnect::new(
            builder.map_err(|it| Error::Postgres(it.to_string()))?.with_no_client_auth(),
        );
        wait(CONNECT_TIMEOUT, async move { config.connect(tls).await.map(Connection::new) })
    }
}

/// One of the pool's places, which is given back also during a panic.
struct Place<'a> {
    pool: &'a Postgres,
    connection: Option<Connection>,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        CURRENT.take();
        let (idle, in_use) = &mut *self.pool.connections.lock();
        idle.extend(self.connection.take());
        *in_use -= 1;
        self.pool.returned.notify_one();
    }
}

impl Backend for Connection {
    fn for_each(
        &self,
        statement: &str,
        params: &[Param],
        take: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        self.query(statement, params)?.into_iter().try_for_each(take)
    }

    fn lock(&self, name: &str) -> Result<()> {
        self.query("SELECT pg_advisory_xact_lock(hashtext(?1))", params![name]).map(drop)
    }

    fn file_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }
}

impl Connection {
    fn new((client, socket): (Client, impl Future<Output: Send> + Send + 'static)) -> Connection {
        Connection {
            client: Arc::new(client),
            socket: RUNTIME.spawn(async { _ = socket.await }).abort_handle(),
        }
    }

    fn run_script(&self, script: String) -> Result<()> {
        let client = self.client.clone();
        wait(QUERY_TIMEOUT, async move { client.batch_execute(&script).await })
    }

    fn query(&self, statement: &str, params: &[Param]) -> Result<Vec<Row>> {
        let owned = |param: &Param| -> (Box<dyn ToSql + Send + Sync>, Type) {
            match *param {
                Param::Integer(value) => (Box::new(value), Type::INT8),
                // PostgreSQL has no text with a NUL, and a client may put one into a name.
                Param::Text(value) => {
                    (Box::new(value.map(|text| text.replace('\0', "\u{fffd}"))), Type::TEXT)
                }
            }
        };
        let (client, statement, params) =
            (self.client.clone(), statement.replace('?', "$"), Vec::from_iter(params.iter().map(owned)));
        let rows = wait(QUERY_TIMEOUT, async move {
            let params: Vec<_> =
                params.iter().map(|(value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone())).collect();
            client.query_typed(&statement, &params).await
        })?;
        let cell = |row: &tokio_postgres::Row, at: usize| match *row.columns()[at].type_() {
            Type::INT8 => row.get::<_, Option<i64>>(at).map_or(Cell::Null, Cell::Integer),
            Type::TEXT => row.get::<_, Option<String>>(at).map_or(Cell::Null, Cell::Text),
            _ => Cell::Null,
        };
        Ok(rows.iter().map(|row| Row((0..row.len()).map(|at| cell(row, at)).collect())).collect())
    }
}

fn wait<T: Send + 'static>(
    limit: Duration,
    work: impl Future<Output = std::result::Result<T, tokio_postgres::Error>> + Send + 'static,
) -> Result<T> {
    let (sender, outcome) = mpsc::sync_channel(1);
    RUNTIME.spawn(async move { _ = sender.send(tokio::time::timeout(limit, work).await) });
    let Ok(Ok(outcome)) = outcome.recv() else { return Err(Error::Postgres("it does not answer".into())) };
    // The server's details may quote a row.
    outcome.map_err(|error| match (error.as_db_error(), std::error::Error::source(&error)) {
        (Some(refusal), _) => Error::Postgres(refusal.message().into()),
        (None, Some(cause)) => Error::Postgres(format!("{error}: {cause}")),
        (None, None) => Error::Postgres(error.to_string()),
    })
}
