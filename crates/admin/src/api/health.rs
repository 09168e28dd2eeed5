//! Whether servers answer, and the figures for Prometheus.

use std::time::Duration;

use futures_util::future::join_all;
use yard_api::{Error, HealthView, ServerView, State};
use yard_supervisor::{RunReason, ping};

use super::Admin;

const PING_TIMEOUT: Duration = Duration::from_secs(5);

impl Admin {
    /// Pings each process that runs. An idle server is not started, and a ping does not reset a process's idle time.
    pub async fn health(&self, name: Option<&str>) -> Result<Vec<HealthView>, Error> {
        Ok(join_all(self.status(name).await?.servers.into_iter().map(|view| self.check_health(view))).await)
    }

    /// Of the servers that the caller may see, as OpenMetrics text.
    pub async fn metrics(&self) -> Result<String, Error> {
        Ok(self.hub.journal().prometheus(&self.status(None).await?))
    }

    async fn check_health(&self, ServerView { name, state, error, .. }: ServerView) -> HealthView {
        let processes =
            self.server(&name).map(|server| self.handle(&server).status().processes).unwrap_or_default();
        let serving =
            processes.iter().filter(|it| !matches!(it.reason, RunReason::Draining | RunReason::Stopping));
        let connections: Vec<_> = serving.filter_map(|it| it.process.connection()).collect();
        let times = join_all(connections.into_iter().map(|connection| ping(connection, PING_TIMEOUT))).await;
        let silent = times.iter().filter(|time| time.is_none()).count();
        let silence = format!("{silent} of its processes did not answer within {} s", PING_TIMEOUT.as_secs());
        HealthView {
            name,
            state,
            healthy: silent == 0 && matches!(state, State::Ready | State::Idle),
            ping_micros: times.iter().flatten().max().map(|time| time.as_micros() as u64),
            error: (silent > 0).then_some(silence).or(error),
        }
    }
}
