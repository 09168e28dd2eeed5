//! `serve`: the hub's process, from locking the data directory to shutdown.

mod banner;
mod instance_lock;
mod log;
mod memory;
mod watcher;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::OptionFuture;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::task::AbortOnDropHandle;
use yard_admin::Hub;
use yard_auth::{Principal, Variables};
use yard_cluster::SharedState;
use yard_config::{Period, Timeouts};
use yard_os::process::platform;

use crate::daemon::Daemon;
use crate::locations::Locations;
use crate::{http, on_demand, protocol, replica, socket};
use instance_lock::InstanceLock;

/// How long shutdown waits for the last responses to be written, after the servers have stopped.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// How long an idle thread of the blocking pool stays. It is short, so that an idle hub soon has no timer left.
const THREAD_KEEP_ALIVE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Flags {
    /// Serve MCP without keys. It works on loopback only, and grants no administration
    #[arg(long)]
    pub no_auth: bool,
    /// The address to listen on
    #[arg(long, env = "MCPYARD_HOST", default_value = "127.0.0.1")]
    pub host: String,
    /// The port to listen on; 0 takes a free one
    #[arg(long, env = "MCPYARD_PORT", default_value_t = 3000)]
    pub port: u16,
    /// With MCPYARD_DATABASE_URL: where the other replicas reach this one [default: the address that it listens on]
    #[arg(long, env = "MCPYARD_ADVERTISE_URL", value_name = "URL")]
    advertise_url: Option<String>,
    /// How the hub writes its log to stderr
    #[arg(long, env = "MCPYARD_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: log::Format,
    /// How long to go on serving after SIGTERM, while /readyz tells a load balancer to send no more clients
    #[arg(long, env = "MCPYARD_DRAIN_DELAY", value_name = "DURATION", default_value = "0s", value_parser = duration)]
    drain_delay: Duration,
    /// How long open calls may take to finish once the hub stops
    #[arg(long, env = "MCPYARD_SHUTDOWN_TIMEOUT", value_name = "DURATION", default_value = "10s", value_parser = duration)]
    shutdown_timeout: Duration,
    #[arg(long, hide = true)]
    on_demand: bool,
    /// For tests: timeouts to override, as NAME=MILLISECONDS,...
    #[arg(long, hide = true, env = on_demand::TIMEOUTS_VARIABLE)]
    timeouts: Option<Timeouts>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    text.parse().ok().and_then(Period::duration).ok_or("expected a number with a unit, such as 30s or 2m")
}

/// With `shared`, it is one of several replicas.
pub fn run(locations: Locations, flags: Flags, shared: Option<Arc<SharedState>>) -> Result<()> {
    platform::raise_open_file_limit();
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds wherever Rust does")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let address =
        (!flags.on_demand).then(|| http::address(&flags.host, flags.port, flags.no_auth)).transpose()?;
    let timeouts = flags.timeouts.unwrap_or_default();

    // One I/O thread is enough, as a call costs microseconds. Disk work goes to the blocking pool.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(THREAD_KEEP_ALIVE)
        .on_thread_unpark(memory::note_work)
        .build()?;
    runtime.spawn(memory::trim_after_work());
    // Bind before taking over, so that a port in use does not stop the hub that runs on demand. If another `serve`
    // has the data directory, the error that says so is the more useful one.
    let listener = match runtime.block_on(async { address.map(http::bind).transpose() }) {
        Err(error) if !instance_lock::is_served(&locations) => return Err(error),
        listener => listener,
    };
    let lock = InstanceLock::acquire(&locations, flags.on_demand)?;
    let outcome = runtime.block_on(async {
        let listener = listener?;
        let _log = log::start(flags.log_format);
        let _traces = yard_telemetry::start();
        if locations.is_read_only() {
            tracing::warn!("the data directory is read-only, so nothing is installed or saved");
        }
        let (mut beats, mut volume) = (None, None);
        if let Some((shared, listener)) = shared.zip(listener.as_ref()) {
            let joined =
                replica::join(shared, &locations, flags.advertise_url.as_deref(), listener.local_addr()?)?;
            (beats, volume) = (Some(AbortOnDropHandle::new(tokio::spawn(joined.0.keep_alive()))), joined.1);
        }
        let hub = Hub::open(
            yard_admin::Options {
                config: locations.config.clone(),
                data_dir: locations.data_dir.clone(),
                volume,
                env: protocol::environment(),
                is_on_demand: flags.on_demand,
                spawner: Arc::new(yard_os::process::SystemSpawner),
                timeouts,
            },
            !locations.has_default_config(),
        )
        .await?;
        let daemon = Daemon::new(hub, timeouts);
        let outcome = serve(&daemon, &locations, &flags, lock, listener).await;
        daemon.stopping.cancel();
        daemon.connections.close();
        let stopped_at = tokio::time::Instant::now();
        // Some of these pass through a server's launch, which stopping would close.
        if let Some(replicas) = http::Replicas::get() {
            _ = tokio::time::timeout(flags.shutdown_timeout, replicas.forwarded_calls_ended()).await;
        }
        daemon.hub.stop(flags.shutdown_timeout.saturating_sub(stopped_at.elapsed())).await;
        drop(beats);
        _ = tokio::time::timeout(FLUSH_TIMEOUT, daemon.connections.wait()).await;
        outcome
    });
    if let Some(replica) = yard_cluster::replica() {
        runtime.block_on(replica.leave());
    }
    // Dropping the runtime would close `stop`'s connection before the process has exited.
    std::mem::forget(runtime);
    outcome
}

async fn serve(
    daemon: &Arc<Daemon>,
    locations: &Locations,
    flags: &Flags,
    mut lock: InstanceLock,
    listener: Option<tokio::net::TcpListener>,
) -> Result<()> {
    let kinds = [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()];
    let [terminate, interrupt, hangup] = kinds.map(|kind| signal(kind).context("cannot listen for signals"));
    let (mut terminate, mut interrupt, mut hangup) = (terminate?, interrupt?, hangup?);
    let socket = lock.listen()?;
    let watching = watcher::watch(&daemon.hub, locations, lock.file().clone());
    match listener {
        Some(listener) => {
            http::start(daemon, listener, flags.no_auth, &flags.host)?;
            daemon.hub.isolation_fault().await.iter().for_each(|fault| tracing::warn!("{fault}"));
            match flags.log_format {
                log::Format::Text => banner::print(&daemon.hub, locations, flags.no_auth).await,
                log::Format::Json => tracing::info!(url = daemon.hub.url(), "listening"),
            }
        }
        None => log::redirect_to_file(locations),
    }
    let reload_on_hangup = async {
        while hangup.recv().await.is_some() {
            _ = daemon.hub.admin(Principal::console("SIGHUP", Variables::new(), None)).reload().await;
        }
    };
    let drain_on_terminate = async {
        terminate.recv().await;
        daemon.draining.cancel();
        let delay = async {
            if !flags.drain_delay.is_zero() {
                tracing::info!("draining for {}", Period::After(flags.drain_delay));
                tokio::time::sleep(flags.drain_delay).await;
            }
        };
        let hand_over =
            OptionFuture::from(http::Replicas::get().map(|it| it.hand_over(flags.shutdown_timeout)));
        // A second SIGTERM ends the wait.
        tokio::select! {
            _ = async { tokio::join!(delay, hand_over) } => {}
            _ = terminate.recv() => {}
        }
    };
    tokio::select! {
        () = drain_on_terminate => {}
        _ = interrupt.recv() => {}
        () = reload_on_hangup => {}
        () = socket::accept(daemon, &socket) => {}
        () = daemon.stopping.cancelled() => {}
        () = daemon.until_unused(), if flags.on_demand => tracing::info!("no client is left"),
        () = watching => tracing::warn!("the data directory is gone"),
    }
    tracing::info!("stopping");
    // This unlinks the socket, so that no client joins the backlog after it has been emptied.
    drop(lock);
    socket::decline_pending(socket);
    Ok(())
}
