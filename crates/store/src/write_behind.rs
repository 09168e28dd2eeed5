//! A document that is kept in memory and saved in the background, so that no call waits for the disk. It suits
//! state whose loss does little harm: a failed save is ignored.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::task::TaskTracker;
use yard_os::fs::Document;

const MIN_SAVE_INTERVAL: Duration = Duration::from_millis(200);

pub struct WriteBehind<T> {
    path: PathBuf,
    state: Arc<Mutex<State<T>>>,
    tasks: TaskTracker,
}

struct State<T> {
    content: T,
    is_changed: bool,
    is_saving: bool,
}

impl<T: Document + Clone + Default + Send + 'static> WriteBehind<T> {
    /// A file that cannot be read counts as empty.
    pub fn open(path: PathBuf, tasks: &TaskTracker) -> Self {
        let content = yard_os::fs::load(&path).ok().flatten().unwrap_or_default();
        let state = Arc::new(Mutex::new(State { content, is_changed: false, is_saving: false }));
        WriteBehind { path, state, tasks: tasks.clone() }
    }

    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.state.lock().content)
    }

    /// `edit` returns whether it changed anything, and only then is the document saved.
    pub fn change(&self, edit: impl FnOnce(&mut T) -> bool) {
        let mut state = self.state.lock();
        state.is_changed |= edit(&mut state.content);
        if state.is_changed && !std::mem::replace(&mut state.is_saving, true) {
            let (path, state) = (self.path.clone(), self.state.clone());
            self.tasks.spawn_blocking(move || {
                while let Some(content) = take_change(&state) {
                    _ = yard_os::fs::save(&path, &content);
                    if state.lock().is_changed {
                        std::thread::sleep(MIN_SAVE_INTERVAL);
                    }
                }
            });
        }
    }
}

fn take_change<T: Clone>(state: &Mutex<State<T>>) -> Option<T> {
    let mut state = state.lock();
    state.is_saving = std::mem::take(&mut state.is_changed);
    state.is_saving.then(|| state.content.clone())
}
