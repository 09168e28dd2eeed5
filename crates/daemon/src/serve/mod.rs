//! `serve`: the hub's process, from taking the data directory to its exit.

mod files;
mod instance_lock;
mod log;
mod memory;
mod welcome;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use yard_config::Timeouts;
use yard_hub::{Client, Hub, Variables};
use yard_os::process::platform;

use crate::daemon::Daemon;
use crate::locations::Locations;
use crate::{http, on_demand, protocol, socket};
use instance_lock::InstanceLock;

/// For the last answers to reach their clients, once every process is gone.
const LAST_WRITES: Duration = Duration::from_secs(2);
/// A thread for disk work ends this long after its last, and then nothing is left to wake an idle hub.
const SPARE_THREADS_STAY: Duration = Duration::from_secs(1);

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
    /// How the hub writes its log to stderr
    #[arg(long, env = "MCPYARD_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: log::Format,
    #[arg(long, hide = true)]
    on_demand: bool,
    /// For tests: timeouts to override, as NAME=MILLISECONDS,...
    #[arg(long, hide = true, env = on_demand::TIMEOUTS_VARIABLE)]
    timeouts: Option<Timeouts>,
}

pub fn run(locations: Locations, flags: Flags) -> Result<()> {
    platform::raise_open_file_limit();
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds wherever Rust does")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let address =
        (!flags.on_demand).then(|| http::address(&flags.host, flags.port, flags.no_auth)).transpose()?;
    let timeouts = flags.timeouts.unwrap_or_default();

    // One thread does all: a call costs microseconds, and nothing has to cross to another core.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(SPARE_THREADS_STAY)
        .on_thread_unpark(memory::note_work)
        .build()?;
    runtime.spawn(memory::trim_after_work());
    // A port that is taken must not cost the user the hub that runs on demand.
    let listener = match runtime.block_on(async { address.map(http::bind).transpose() }) {
        Err(error) if !instance_lock::is_served(&locations) => return Err(error),
        listener => listener,
    };
    let lock = InstanceLock::acquire(&locations, flags.on_demand)?;
    let outcome = runtime.block_on(async {
        let listener = listener?;
        log::start(flags.log_format);
        if locations.is_read_only() {
            tracing::warn!("the data directory is read-only, so nothing is installed or saved");
        }
        let hub = Hub::open(yard_hub::Options {
            config: locations.config.clone(),
            needs_config: !locations.has_default_config(),
            data_dir: locations.data_dir.clone(),
            env: protocol::environment(),
            is_on_demand: flags.on_demand,
            spawner: Arc::new(yard_os::process::SystemSpawner),
            timeouts,
        })?;
        let daemon = Daemon::new(hub, timeouts);
        let outcome = serve(&daemon, &locations, &flags, lock, listener).await;
        daemon.stopping.cancel();
        daemon.connections.close();
        daemon.hub.stop().await;
        _ = tokio::time::timeout(LAST_WRITES, daemon.connections.wait()).await;
        outcome
    });
    // Dropping its tasks would answer `stop` before the process has ended.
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
    tokio::spawn(socket::accept(daemon.clone(), lock.listen()?));
    let watching = files::watch(&daemon.hub, locations, &lock);
    match listener {
        Some(listener) => {
            http::start(daemon, listener, flags.no_auth, &flags.host)?;
            match flags.log_format {
                log::Format::Text => welcome::print(&daemon.hub, locations, flags.no_auth),
                log::Format::Json => tracing::info!(url = daemon.hub.url(), "listening"),
            }
        }
        None => log::leave_terminal(locations),
    }
    let reload_on_hangup = async {
        while hangup.recv().await.is_some() {
            _ = daemon.hub.admin(Client::console("SIGHUP", Variables::new(), None)).reload().await;
        }
    };
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        () = reload_on_hangup => {}
        () = daemon.stopping.cancelled() => {}
        () = daemon.until_unused(), if flags.on_demand => tracing::info!("no client is left"),
        () = watching => tracing::warn!("the data directory is gone"),
    }
    tracing::info!("stopping");
    Ok(())
}
