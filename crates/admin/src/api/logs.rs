//! Servers' logs, and their progress during a piece of work.

use std::sync::Arc;

use yard_api::Error;
use yard_gateway::OnStep;
use yard_journal::{LogLine, LogQuery};
use yard_supervisor::{OnProgress, Progress, Server};

use super::Admin;

impl Admin {
    /// What to ask the journal for the last lines of one server, or of all that the caller may see.
    pub fn log_query(&self, name: Option<&str>, limit: usize) -> Result<LogQuery, Error> {
        let named = name.map(|name| self.server(name).map(|_| vec![name.to_owned()])).transpose()?;
        let overseen =
            || self.hub.supervisor.servers().keys().filter(|it| self.policy.oversees(it)).cloned().collect();
        Ok(LogQuery {
            servers: named.or_else(|| (!self.policy.oversees_all()).then(overseen)),
            after: 0,
            limit,
        })
    }

    /// Gives `show` each line from now on.
    pub fn follow_logs<F: Fn(LogLine)>(
        &self,
        mut query: LogQuery,
        show: F,
    ) -> impl Future<Output = std::convert::Infallible> + use<F> {
        let journal = self.hub.journal().clone();
        query.after =
            journal.logs(&LogQuery { limit: 1, ..query.clone() }).last().map_or(0, |line| line.number);
        query.limit = usize::MAX;
        async move {
            loop {
                for line in journal.next_logs(&query).await {
                    query.after = line.number;
                    show(line);
                }
            }
        }
    }

    /// Gives `on_step` a line for each piece of the server's progress that `is_shown`, until the result is dropped.
    pub(crate) fn show_progress(
        &self,
        server: &Server,
        on_step: OnStep,
        is_shown: fn(&Progress) -> bool,
    ) -> OnProgress {
        let journal = self.hub.journal().clone();
        let listener: OnProgress = Arc::new(move |progress| {
            if is_shown(progress) {
                on_step(&journal.mask(&progress.summary()));
            }
        });
        server.listen_to_progress(&listener);
        listener
    }
}
