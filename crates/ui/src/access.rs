//! One-time sign-in links, and the browser sessions that they open. Both live in memory only.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use subtle::ConstantTimeEq;
use yard_store::random_id;

pub const LINK_LIFETIME: Duration = Duration::from_mins(5);
/// Counted from a browser's last request.
const SESSION_LIFETIME: Duration = Duration::from_hours(12);
const MAX_TOKENS: usize = 64;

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
        Access { links: TokenStore(VecDeque::new()), sessions: TokenStore(VecDeque::new()) }
    }
}

impl<T: Clone> Access<T> {
    pub fn invite(&mut self, rights: T, now: Instant) -> String {
        let token = secret();
        self.links.put(&token, rights, now + LINK_LIFETIME);
        token
    }

    pub fn redeem(&mut self, token: &str, now: Instant) -> Option<BrowserSession<T>> {
        let session =
            BrowserSession { cookie: secret(), csrf_token: secret(), rights: self.links.take(token, now)? };
        self.sessions.put(&session.cookie, session.clone(), now + SESSION_LIFETIME);
        Some(session)
    }

    pub fn resume(&mut self, cookie: &str, now: Instant) -> Option<BrowserSession<T>> {
        let session = self.sessions.take(cookie, now)?;
        self.sessions.put(cookie, session.clone(), now + SESSION_LIFETIME);
        Some(session)
    }

    pub fn end(&mut self, cookie: &str, now: Instant) {
        self.sessions.take(cookie, now);
    }

    pub fn end_by_csrf_token(&mut self, csrf_token: &str) {
        self.sessions.0.retain(|(.., session)| !constant_time_eq(&session.csrf_token, csrf_token));
    }
}

/// Tokens with their expiry and value, in order of expiry.
struct TokenStore<T>(VecDeque<(String, Instant, T)>);

impl<T> TokenStore<T> {
    fn put(&mut self, secret: &str, value: T, expiry: Instant) {
        if self.0.len() == MAX_TOKENS {
            self.0.pop_front();
        }
        self.0.push_back((secret.into(), expiry, value));
    }

    fn take(&mut self, secret: &str, now: Instant) -> Option<T> {
        self.0.retain(|(_, expiry, _)| *expiry > now);
        let at = self.0.iter().position(|(known, ..)| constant_time_eq(known, secret))?;
        self.0.remove(at).map(|(.., value)| value)
    }
}

pub fn constant_time_eq(known: &str, offered: &str) -> bool {
    known.as_bytes().ct_eq(offered.as_bytes()).into()
}

fn secret() -> String {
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
