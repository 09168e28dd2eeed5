//! Parsers for the values that several keys take.

use std::time::Duration;

use bytesize::ByteSize;
use jiff::civil::Time;

use crate::period::parse_duration;
use crate::{Invalid, Period};

pub fn nonzero_duration(text: &str) -> Result<Duration, Invalid> {
    Some(parse_duration(text)?).filter(|duration| !duration.is_zero()).ok_or("must be above 0".into())
}

pub fn nonzero_period(text: &str) -> Result<Period, Invalid> {
    match text.parse()? {
        Period::After(duration) if duration.is_zero() => {
            Err("must be above 0. To switch it off, write never".into())
        }
        period => Ok(period),
    }
}

pub fn time_of_day(text: &str) -> Result<Option<Time>, Invalid> {
    if matches!(text, "off" | "never" | "false") {
        return Ok(None);
    }
    let time = Time::strptime("%H:%M", text).or_else(|_| Time::strptime("%H:%M:%S", text));
    time.map(Some).map_err(|_| "expected a time on the 24-hour clock, such as \"02:00\"".into())
}

pub fn http_url(text: &str) -> Result<url::Url, Invalid> {
    let address = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    address.ok_or("expected an address that starts with https:// or http://".into())
}

/// No server fits in less than a megabyte, so such a size has lost its unit.
pub fn memory_size(text: &str) -> Result<u64, Invalid> {
    let size = text.parse::<ByteSize>().ok().filter(|size| *size >= ByteSize::mb(1));
    let has_unit = text.ends_with(char::is_alphabetic);
    size.filter(|_| has_unit)
        .map(|size| size.0)
        .ok_or("expected a size with its unit, such as 4GB or 512MiB".into())
}
