//! Work that one replica does at a time: renewing a token, choosing a version, the nightly run.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use yard_os::blocking;
use yard_sql::{Result, params};

use crate::{Replica, replica};

const FIRST_RETRY: Duration = Duration::from_millis(20);
const MAX_RETRY: Duration = Duration::from_secs(1);

/// It is freed when it is dropped, or when its replica is dead.
pub struct Lock {
    name: String,
    holder: Arc<str>,
}

/// Waits for the lock, and then reads what its last holder has stored. A single hub needs none, and gets `None`.
pub async fn lock(name: &str) -> Result<Option<Lock>> {
    let (Some(replica), mut pause) = (replica(), FIRST_RETRY) else { return Ok(None) };
    loop {
        let name = name.to_owned();
        // The lock is made on the other thread, so that it is freed even if the caller has left by then.
        if let Some(lock) = blocking(move || try_lock(replica, name)).await? {
            return Ok(Some(lock));
        }
        sleep(pause).await;
        pause = MAX_RETRY.min(pause * 2);
    }
}

fn try_lock(replica: &Replica, name: String) -> Result<Option<Lock>> {
    let holder = format!("{:x}", yard_store::random_id());
    let take = "INSERT INTO locks VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING RETURNING name";
    let taken = replica.shared.database.query(take, params![&name, &*replica.id(), &holder]);
    if taken.as_ref().is_ok_and(Vec::is_empty) {
        return Ok(None);
    }
    // After an error it may have been taken all the same.
    let lock = Lock { name, holder: holder.into() };
    taken.and_then(|_| replica.shared.poll()).map(|()| Some(lock))
}

impl Drop for Lock {
    fn drop(&mut self) {
        let (Some(replica), name, holder) = (replica(), std::mem::take(&mut self.name), self.holder.clone())
        else {
            return;
        };
        let free = move || {
            replica
                .shared
                .database
                .query("DELETE FROM locks WHERE name = ?1 AND holder = ?2", params![&name, &*holder])
        };
        tokio::spawn(async move {
            while blocking(free.clone()).await.is_err() {
                sleep(MAX_RETRY).await;
            }
        });
    }
}
