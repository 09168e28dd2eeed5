//! Which replica has a client, a server or the web UI. A lease lasts until it is released or its holder is dead.

use std::sync::Arc;

use yard_os::blocking;
use yard_sql::{Result, params};

use crate::{Kind, Peer, Replica};

/// That of a `share: all` server.
pub fn server_lease(name: &str) -> String {
    format!("server {name}")
}

#[derive(Clone, PartialEq)]
pub enum Holder {
    This,
    Other(Peer),
    Nobody,
}

impl Replica {
    /// As far as this replica knows. It needs no query.
    pub fn holder(&self, lease: &str) -> Holder {
        match self.shared.get(Kind::Lease, lease) {
            Some(id) if id == self.id() => Holder::This,
            id => id.and_then(|id| self.peer(&id)).map_or(Holder::Nobody, Holder::Other),
        }
    }

    /// The same, after taking the lease if it is free and this replica may. One that it may have lost is nobody's.
    pub async fn holder_or_acquire(self: &Arc<Self>, lease: &str) -> Holder {
        match self.holder(lease) {
            Holder::This | Holder::Nobody if !self.is_valid() => Holder::Nobody,
            Holder::Nobody if !self.is_draining() && self.cut_off_since().is_none() => {
                let (this, lease) = (self.clone(), lease.to_owned());
                blocking(move || this.acquire(&lease)).await.unwrap_or(Holder::Nobody)
            }
            holder => holder,
        }
    }

    /// Takes the lease if it is free, unless this replica is draining. It blocks, as all below does.
    pub fn acquire(&self, lease: &str) -> Result<Holder> {
        let entry = self.shared.write(|transaction| {
            let current = self.shared.current(Kind::Lease, lease)?;
            let holder = current.as_ref().and_then(|entry| entry.value.as_deref());
            let alive = transaction
                .query("SELECT id, url, is_draining FROM replicas WHERE id = ?1", params![holder])?;
            match alive.first() {
                Some(row) => self.add_member(Peer {
                    id: row.text(0).into(),
                    url: row.text(1).into(),
                    is_draining: row.integer(2) != 0,
                }),
                None if self.is_draining() => {}
                None => return self.shared.set(Kind::Lease, lease, Some(&self.id())).map(Some),
            }
            Ok(current)
        })?;
        entry.into_iter().for_each(|entry| self.shared.remember(entry));
        Ok(self.holder(lease))
    }

    /// What the lease's last holder has left for the next.
    pub fn handover(&self, lease: &str) -> Result<Option<String>> {
        let rows =
            self.shared.database.query("SELECT state FROM handovers WHERE name = ?1", params![lease])?;
        Ok(rows.first().and_then(|row| self.shared.cipher.decrypt(lease, row.text(0))))
    }

    /// It is stored only while this replica has the lease.
    pub fn save_handover(&self, lease: &str, state: &str) -> Result<()> {
        let save = "INSERT INTO handovers SELECT name, ?2 FROM entries WHERE kind = 'lease' AND name = ?1 AND value = ?3
            ON CONFLICT (name) DO UPDATE SET state = ?2";
        self.shared
            .database
            .query(save, params![lease, &self.shared.cipher.encrypt(lease, state), &*self.id()])
            .map(drop)
    }

    pub fn release(&self, lease: &str, handover: &str) -> Result<()> {
        let released = self.shared.write(|_| {
            self.save_handover(lease, handover)?;
            let is_own =
                self.shared.current(Kind::Lease, lease)?.is_some_and(|it| it.value == Some(self.id()));
            is_own.then(|| self.shared.set(Kind::Lease, lease, None)).transpose()
        })?;
        released.into_iter().for_each(|entry| self.shared.remember(entry));
        self.changed.send_replace(());
        Ok(())
    }
}
