//! The hub's timeouts that the server file does not set.

use std::str::FromStr;
use std::time::Duration;

/// Passed to the hub when it starts, so that tests can shorten them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timeouts {
    /// How long a remote server's stored tool list is used before it is fetched again.
    pub remote_list_max_age: Duration,
    /// How long a person has to answer a server's request for input.
    pub input: Duration,
    /// How long an unused HTTP session stays in memory.
    pub http_session_idle: Duration,
    /// How long an HTTP client may pause while it sends a request or reads a response.
    pub http_stall: Duration,
    /// How long a hub that was started on demand keeps running with no client.
    pub unused_exit: Duration,
    /// The shortest pause between two readings of the servers' memory.
    pub memory_check: Duration,
    /// How long a secret's command may take. It may be waiting for a person to unlock a vault.
    pub secret_command: Duration,
    /// How long a user is served without a new confirmation from the identity provider.
    pub identity: Duration,
    /// How long an access token of the hub's lasts.
    pub access_token: Duration,
    /// How long a refresh token still works after its first use, for programs that share one.
    pub refresh_grace: Duration,
}

impl Default for Timeouts {
    fn default() -> Timeouts {
        Timeouts {
            remote_list_max_age: Duration::from_hours(1),
            input: Duration::from_mins(10),
            http_session_idle: Duration::from_mins(30),
            http_stall: Duration::from_mins(1),
            unused_exit: Duration::from_mins(5),
            memory_check: Duration::from_secs(2),
            secret_command: Duration::from_mins(2),
            identity: Duration::from_mins(15),
            access_token: Duration::from_mins(15),
            refresh_grace: Duration::from_mins(1),
        }
    }
}

impl FromStr for Timeouts {
    type Err = String;

    /// Parses overrides of the defaults in milliseconds, such as `input=100,http_stall=300`.
    fn from_str(overrides: &str) -> Result<Timeouts, String> {
        let mut timeouts = Timeouts::default();
        for pair in overrides.split(',') {
            let (name, millis) = (pair.split_once('='))
                .and_then(|(name, millis)| Some((name, millis.parse().ok()?)))
                .ok_or_else(|| format!("`{pair}` is not NAME=MILLISECONDS"))?;
            let timeout = match name {
                "remote_list_max_age" => &mut timeouts.remote_list_max_age,
                "input" => &mut timeouts.input,
                "http_session_idle" => &mut timeouts.http_session_idle,
                "http_stall" => &mut timeouts.http_stall,
                "unused_exit" => &mut timeouts.unused_exit,
                "memory_check" => &mut timeouts.memory_check,
                "secret_command" => &mut timeouts.secret_command,
                "identity" => &mut timeouts.identity,
                "access_token" => &mut timeouts.access_token,
                "refresh_grace" => &mut timeouts.refresh_grace,
                _ => return Err(format!("no timeout is named `{name}`")),
            };
            *timeout = Duration::from_millis(millis);
        }
        Ok(timeouts)
    }
}
