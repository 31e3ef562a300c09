//! Times, in seconds since 1970.

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(crate) fn now() -> i64 {
    Timestamp::now().as_second()
}

/// Such as `Fri 2031-01-31 09:00`, in the machine's zone.
pub(crate) fn local_time(seconds: i64) -> String {
    let time = Timestamp::from_second(seconds).unwrap_or_default();
    TimeZone::system().to_datetime(time).strftime("%a %F %H:%M").to_string()
}
