//! Which processes run other programs, and so have state that no call's hint shows.

use std::collections::HashMap;
use std::sync::Arc;

use yard_upstream::process::ProcessTable;

use super::{Process, Tenure};

/// Brings `has_children` up to date for those of `processes` where it makes a difference.
pub(crate) async fn find_children(mut processes: Vec<Arc<Process>>) {
    processes.retain(|process| {
        let matters = process.with_slot(|slot| slot.tenure != Tenure::Fresh && !slot.has_written);
        matters == Some(true) && !process.pool.edition.settings.is_stateless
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
        if process.with_slot(|slot| std::mem::replace(&mut slot.has_children, has_children))
            != Some(has_children)
        {
            process.nudge();
        }
    }
}
