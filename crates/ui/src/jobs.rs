//! Background jobs, such as updates, with their progress. A server's page shows its latest job.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::task::AbortHandle;
use yard_admin::{Admin, OnStep};
use yard_api::{Error, ServerView, State, Updated};

use crate::reply::UiError;

const MAX_STEPS: usize = 100;

#[derive(Clone)]
pub struct Job {
    pub title: &'static str,
    pub steps: Vec<(Timestamp, String)>,
    pub stage: Stage,
    pub ended_at: Option<Timestamp>,
    /// As the job left them.
    facts: Option<Facts>,
}

/// What a job's result says of its server. Once any of it has changed, that result is no longer shown.
#[derive(Clone, PartialEq)]
struct Facts {
    is_stopped: bool,
    is_down: bool,
    is_signed_in: Option<bool>,
    version: Option<String>,
}

impl Facts {
    fn of(server: &ServerView) -> Facts {
        Facts {
            is_stopped: server.state == State::Stopped,
            is_down: matches!(server.state, State::Failed | State::Degraded),
            is_signed_in: server.is_signed_in,
            version: server.package.as_ref().and_then(|package| package.installed.clone()),
        }
    }
}

#[derive(Clone)]
pub enum Stage {
    Working,
    /// Waiting for the user to open the URL, or to paste the redirect URL.
    SigningIn(String, mpsc::Sender<String>),
    Done(&'static str),
    Updated(Updated),
    Failed(String),
}

impl Job {
    pub fn is_working(&self) -> bool {
        matches!(self.stage, Stage::Working)
    }
}

/// The handle with which a job reports its progress.
#[derive(Clone)]
pub struct Reporter {
    job: Arc<Mutex<Job>>,
    changes: watch::Sender<u64>,
}

impl Reporter {
    pub fn enter(&self, stage: Stage) {
        self.change(|job| job.stage = stage);
    }

    pub fn steps(self) -> OnStep {
        Arc::new(move |step| {
            self.change(|job| {
                job.steps.truncate(MAX_STEPS - 1);
                job.steps.push((Timestamp::now(), step.into()));
            })
        })
    }

    fn change(&self, edit: impl FnOnce(&mut Job)) {
        edit(&mut self.job.lock());
        self.changes.send_modify(|count| *count += 1);
    }
}

#[derive(Default)]
pub struct Jobs {
    by_server: Mutex<HashMap<String, (Reporter, AbortHandle)>>,
    changes: watch::Sender<u64>,
}

impl Jobs {
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.changes.subscribe()
    }

    pub fn latest(&self, server: &str) -> Option<Job> {
        self.by_server.lock().get(server).map(|(reporter, _)| reporter.job.lock().clone())
    }

    /// The latest job, unless the server has changed since it ended.
    pub fn current(&self, server: &ServerView) -> Option<Job> {
        let job = self.latest(&server.name)?;
        if job.facts.as_ref().is_some_and(|facts| *facts != Facts::of(server)) {
            self.dismiss(&server.name);
            return None;
        }
        Some(job)
    }

    /// Forgets the server's job, and cancels it if it is still running.
    pub fn dismiss(&self, server: &str) {
        if let Some((_, task)) = self.by_server.lock().remove(server) {
            task.abort();
        }
    }

    /// Starts a job, which keeps running if the page is closed.
    pub fn start<F>(
        &self,
        admin: &Admin,
        server: &str,
        title: &'static str,
        work: impl FnOnce(Reporter) -> F,
    ) -> Result<(), UiError>
    where
        F: Future<Output = Result<Stage, Error>> + Send + 'static,
    {
        if self.latest(server).is_some_and(|job| job.is_working()) {
            return Err(UiError::invalid(format!(
                "Work on {server} is under way. Try again when it is done"
            )));
        }
        self.dismiss(server);
        let job = Arc::new(Mutex::new(Job {
            title,
            steps: Vec::new(),
            stage: Stage::Working,
            ended_at: None,
            facts: None,
        }));
        let reporter = Reporter { job, changes: self.changes.clone() };
        let (work, at_end) = (work(reporter.clone()), reporter.clone());
        let (admin, name) = (admin.clone(), server.to_owned());
        let task = tokio::spawn(async move {
            let stage = work.await.unwrap_or_else(|error| Stage::Failed(error.0));
            let facts = admin.quick_status(Some(&name)).await.ok().map(|it| Facts::of(&it.servers[0]));
            at_end
                .change(|job| (job.stage, job.ended_at, job.facts) = (stage, Some(Timestamp::now()), facts));
        });
        self.by_server.lock().insert(server.into(), (reporter, task.abort_handle()));
        Ok(())
    }
}
