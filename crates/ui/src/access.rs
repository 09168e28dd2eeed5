//! One-time sign-in links, and the browser sessions that they open. Both live in memory only.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use subtle::ConstantTimeEq;
use yard_store::{random_id, stable_id};

pub const LINK_LIFETIME: Duration = Duration::from_mins(5);
/// Counted from a browser's last request.
const SESSION_LIFETIME: Duration = Duration::from_hours(12);
/// For each holder, so that nobody's sign-ins end someone else's.
const MAX_TOKENS: usize = 64;
/// The holder of the owner's tokens. No user has this name.
const OWNER: &str = "";

#[derive(Clone)]
pub struct BrowserSession<T> {
    pub cookie: String,
    /// Required for every change. Browsers send a cookie to all ports of a host, so the cookie alone must not be
    /// enough. This token is handed out once, and kept in storage that only this origin can read.
    pub csrf_token: String,
    pub rights: T,
}

pub struct Access<T> {
    links: TokenStore<T>,
    sessions: TokenStore<BrowserSession<T>>,
}

impl<T> Default for Access<T> {
    fn default() -> Self {
        Access { links: TokenStore(HashMap::new()), sessions: TokenStore(HashMap::new()) }
    }
}

impl<T: Clone> Access<T> {
    pub fn invite(&mut self, rights: T, now: Instant) -> String {
        let token = secret();
        self.links.put(OWNER, &token, rights, now + LINK_LIFETIME);
        token
    }

    pub fn redeem(&mut self, token: &str, now: Instant) -> Option<BrowserSession<T>> {
        let rights = self.links.take(token, now)?;
        Some(self.open(OWNER, rights, now))
    }

    pub fn open(&mut self, holder: &str, rights: T, now: Instant) -> BrowserSession<T> {
        let session = BrowserSession { cookie: secret(), csrf_token: secret(), rights };
        self.sessions.put(holder, &session.cookie, session.clone(), now + SESSION_LIFETIME);
        session
    }

    pub fn resume(&mut self, cookie: &str, now: Instant) -> Option<BrowserSession<T>> {
        let token = self.sessions.find(cookie, now)?;
        token.expiry = now + SESSION_LIFETIME;
        Some(token.value.clone())
    }

    pub fn end(&mut self, cookie: &str, now: Instant) {
        self.sessions.take(cookie, now);
    }

    pub fn end_by_csrf_token(&mut self, csrf_token: &str) {
        self.sessions.0.retain(|_, token| !constant_time_eq(&token.value.csrf_token, csrf_token));
    }
}

/// By a digest of each secret, so that the time of a lookup tells nothing about one.
struct TokenStore<T>(HashMap<u64, Token<T>>);

struct Token<T> {
    secret: String,
    holder: String,
    expiry: Instant,
    value: T,
}

impl<T> TokenStore<T> {
    fn put(&mut self, holder: &str, secret: &str, value: T, expiry: Instant) {
        let own = self.0.iter().filter(|(_, token)| token.holder == holder);
        if own.clone().count() >= MAX_TOKENS
            && let Some((&oldest, _)) = own.min_by_key(|(_, token)| token.expiry)
        {
            self.0.remove(&oldest);
        }
        self.0
            .insert(stable_id(secret), Token { secret: secret.into(), holder: holder.into(), expiry, value });
    }

    fn find(&mut self, secret: &str, now: Instant) -> Option<&mut Token<T>> {
        self.0
            .get_mut(&stable_id(secret))
            .filter(|token| token.expiry > now && constant_time_eq(&token.secret, secret))
    }

    fn take(&mut self, secret: &str, now: Instant) -> Option<T> {
        self.find(secret, now)?;
        self.0.remove(&stable_id(secret)).map(|token| token.value)
    }
}

pub fn constant_time_eq(known: &str, offered: &str) -> bool {
    known.as_bytes().ct_eq(offered.as_bytes()).into()
}

pub fn secret() -> String {
    [(); 3].map(|()| format!("{:016x}", random_id())).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_works_once_and_only_for_a_while() {
        let (mut access, now) = (Access::default(), Instant::now());
        let (prompt, late) = (access.invite((), now), access.invite((), now));
        assert!(access.resume(&prompt, now).is_none());
        assert!(access.redeem(&prompt, now + LINK_LIFETIME / 2).is_some());
        assert!(access.redeem(&prompt, now + LINK_LIFETIME / 2).is_none());
        assert!(access.redeem(&late, now + LINK_LIFETIME).is_none());
    }

    #[test]
    fn a_session_lasts_while_it_is_used() {
        let (mut access, now) = (Access::default(), Instant::now());
        let link = access.invite((), now);
        let cookie = access.redeem(&link, now).unwrap().cookie;
        assert!((1..=4).all(|half| access.resume(&cookie, now + SESSION_LIFETIME / 2 * half).is_some()));
        assert!(access.resume(&cookie, now + SESSION_LIFETIME * 3).is_none());
    }
}
