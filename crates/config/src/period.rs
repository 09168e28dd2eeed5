//! Durations as people write them, such as `30s` or `never`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use crate::Invalid;

/// Long enough for any timeout, and short enough that adding it to an `Instant` cannot overflow.
const MAX_DURATION: Duration = Duration::from_hours(100 * 365 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Never,
    After(Duration),
}

impl Period {
    pub fn duration(self) -> Option<Duration> {
        match self {
            Self::Never => None,
            Self::After(duration) => Some(duration),
        }
    }
}

impl FromStr for Period {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.to_ascii_lowercase().as_str() {
            "never" | "off" => Ok(Self::Never),
            _ => parse_duration(text).map(Self::After),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::After(duration) = self else { return f.write_str("never") };
        let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000)];
        let millis = duration.as_millis();
        let (unit, size) =
            units.into_iter().find(|(_, size)| millis.is_multiple_of(*size)).unwrap_or(("ms", 1));
        write!(f, "{}{unit}", millis / size)
    }
}

pub fn parse_duration(text: &str) -> Result<Duration, Invalid> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    // `10:00` could be hours or minutes.
    let span = text.parse::<Span>().ok().filter(|_| !text.contains(':'));
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
        .and_then(|signed| Duration::try_from(signed).ok())
        .filter(|duration| *duration <= MAX_DURATION)
        .ok_or("expected a number with a unit, such as 30s, 10m, 2h or 3d, up to 100 years".into())
}
