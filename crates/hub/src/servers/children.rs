//! Which processes run other programs, and so have state that no call's hint shows.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use yard_os::process::ProcessTable;

use super::{Process, Tenure};

/// Brings `has_children` up to date for those of `processes` where it makes a difference.
pub(crate) async fn find_children(mut processes: Vec<Arc<Process>>) {
    processes.retain(|process| {
        let settings = &process.pool.edition.settings;
        let is_open =
            |has_written: bool| settings.isolation_flag.is_some() || !(has_written || settings.is_stateless);
        process.with_slot(|slot| slot.tenure != Tenure::Fresh && is_open(slot.has_written)) == Some(true)
    });
    let startup = |process: &Arc<Process>| Some((process.pid()?, process.startup()?));
    let startups: HashMap<_, _> = processes.iter().filter_map(startup).collect();
    if startups.is_empty() {
        return;
    }
    let found = tokio::task::spawn_blocking(move || ProcessTable::read().with_children(&startups)).await;
    let Ok(parents) = found else { return };
    for process in processes {
        let has_children = process.pid().is_some_and(|pid| parents.contains(&pid));
        let is_idle = process.has_settled() && process.with_slot(|slot| slot.is_free()) == Some(true);
        process.has_closed_browser.store(is_idle && !has_children, Relaxed);
        if process.with_slot(|slot| std::mem::replace(&mut slot.has_children, has_children))
            != Some(has_children)
        {
            process.nudge();
        }
    }
}
