//! What any user may see and change: their own servers, credentials, keys, clients and activity.

use std::sync::Arc;

use yard_api::{Activity, ActivityQuery, ClientView, Error, State};
use yard_auth::{KeyView, User};
use yard_gateway::Row;
use yard_supervisor::{Availability, MissingCredentials, Server};
use yard_upstream::{Remote, Target};
use yard_wire::ListKind;

use super::{Admin, SignIn};

/// A server as one user has it.
pub struct OwnServer {
    pub name: String,
    pub title: Option<String>,
    /// `None` until it has been listed for this user.
    pub tools: Option<usize>,
    /// The names of the secrets that it takes, each with whether it is set.
    pub secrets: Vec<(String, bool)>,
    /// Whether the user is signed in to it, where it takes their own sign-in.
    pub is_signed_in: Option<bool>,
    pub lacks_credentials: bool,
    pub state: State,
    pub problem: Option<String>,
}

impl Admin {
    pub fn user(&self) -> Result<&Arc<User>, Error> {
        self.principal
            .user
            .as_ref()
            .ok_or_else(|| Error::new("this is for the hub's users, and you are its owner"))
    }

    /// It starts nothing.
    pub async fn own_servers(&self) -> Result<Vec<OwnServer>, Error> {
        let (user, view) = (self.user()?, self.session().view().await);
        view.build_table().await;
        let describe = |(at, row): (usize, &Row)| {
            let (entry, missing) = (&row.snapshot.entry, row.snapshot.missing.as_deref());
            let is_listed = missing.is_none() && row.snapshot.availability == Availability::Available;
            let lacks_sign_in = missing == Some(&MissingCredentials::SignIn);
            let is_signed_in = matches!(row.handle.target(), Some(Target::Remote(Remote { account: Some(it), .. })) if it.needs_user() && it.is_signed_in());
            let has_own_sign_in = entry.takes_user_credentials()
                && (entry.signs_in_per_user() || lacks_sign_in || is_signed_in);
            OwnServer {
                name: row.handle.server.name.to_string(),
                title: entry.title.clone(),
                tools: is_listed
                    .then(|| view.table.listed(ListKind::Tools).filter(|(route, _)| route.row == at).count()),
                secrets: entry
                    .user_secrets()
                    .into_iter()
                    .map(|it| (it.into(), user.credentials.get(it).is_some()))
                    .collect(),
                is_signed_in: has_own_sign_in.then_some(is_signed_in && !lacks_sign_in),
                lacks_credentials: missing.is_some(),
                state: match row.handle.status().state {
                    // The process is another user's.
                    State::Ready if !row.handle.is_running() => State::Idle,
                    state => state,
                },
                problem: row
                    .handle
                    .refusal()
                    .filter(|_| missing.is_none())
                    .map(|it| self.hub.journal().mask(&it)),
            }
        };
        Ok(view
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| !row.handle.is_in_other_project())
            .map(describe)
            .collect())
    }

    /// `None` deletes it.
    pub async fn set_own_secret(&self, server: &str, name: &str, value: Option<&str>) -> Result<(), Error> {
        if !self.own_server(server)?.entry().user_secrets().contains(name) {
            return Err(Error(format!("{server} takes no secret named {name:.100}")));
        }
        self.set_secret(&self.user()?.name, name, value).await.map(drop)
    }

    /// The browser comes back to `page`.
    pub async fn begin_own_login(&self, server: &str, page: String) -> Result<SignIn, Error> {
        self.begin_login_at(self.own_server(server)?, Some(page)).await
    }

    pub async fn own_logout(&self, server: &str) -> Result<bool, Error> {
        self.logout_of(self.own_server(server)?).await
    }

    /// One that takes the user's own credentials, so that nothing done to it here touches anyone else.
    fn own_server(&self, name: &str) -> Result<Arc<Server>, Error> {
        self.user()?;
        let server = self.hub.supervisor.server(name).filter(|_| self.policy.has_server(name));
        server
            .filter(|server| server.entry().takes_user_credentials())
            .ok_or_else(|| Error(format!("you have no server named {name:.100} that takes your credentials")))
    }

    pub async fn own_keys(&self) -> Result<Vec<KeyView>, Error> {
        let (user, mut keys) = (self.user()?, self.keys().await?);
        keys.retain(|key| key.user.as_deref() == Some(&user.name));
        Ok(keys)
    }

    pub fn own_clients(&self) -> Result<Vec<ClientView>, Error> {
        Ok(self.hub.team().clients(self.user()?))
    }

    pub async fn disconnect(&self, client: &str) -> Result<(), Error> {
        let name = self.hub.team().disconnect(self.user()?, client).await?;
        self.record(&format!("disconnect {name}"), None, Ok(()))
    }

    /// The newest first, from below the id `before`.
    pub async fn own_activity(&self, before: Option<i64>, limit: usize) -> Result<Activity, Error> {
        let user = self.user()?;
        let query =
            ActivityQuery { user: Some(user.name.to_string()), before, limit, ..ActivityQuery::default() };
        let mut activity = self.hub.journal().activity(query).await?;
        // An earlier user may have had the same name.
        let since = self.hub.team().created_at(user) - jiff::SignedDuration::from_secs(1);
        activity.has_more &= activity.events.last().is_some_and(|event| event.at >= since);
        activity.events.retain(|event| event.at >= since);
        Ok(Activity { since: None, warning: None, ..activity })
    }
}
