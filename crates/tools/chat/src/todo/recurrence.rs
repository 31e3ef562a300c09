//! When a recurring item is next due.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use toolrack_api::{Result, bail, error};

const TIME_FORMAT: &str = "%Y-%m-%d %H:%M";
const SECONDS_PER_HOUR: i64 = 60 * 60;
const SECONDS_PER_DAY: i64 = 24 * SECONDS_PER_HOUR;
/// The largest N in "every N days".
const MAX_COUNT: i64 = 10_000;
/// Daylight saving can put the count of missed periods off by a few, so this many are tried.
const PERIODS_TO_TRY: i64 = 4;

/// A time as the todo files write it.
pub(super) fn format_time(time: DateTime) -> String {
    time.strftime(TIME_FORMAT).to_string()
}

#[derive(Clone, Copy)]
enum Period {
    /// Days keep the time on the clock across a change of daylight saving.
    Days(i64),
    /// Hours keep their length.
    Hours(i64),
}

impl Period {
    fn parse(repeat: &str) -> Option<Self> {
        let repeat = repeat.to_lowercase();
        let words: Vec<_> = repeat.split_whitespace().collect();
        match words[..] {
            ["daily"] => Some(Self::Days(1)),
            ["weekly"] => Some(Self::Days(7)),
            ["every", unit] => Self::new(1, unit),
            ["every", count, unit] => Self::new(count.parse().ok()?, unit),
            _ => None,
        }
    }

    fn new(count: i64, unit: &str) -> Option<Self> {
        if !(1..=MAX_COUNT).contains(&count) {
            return None;
        }
        match unit.trim_end_matches('s') {
            "day" => Some(Self::Days(count)),
            "hour" => Some(Self::Hours(count)),
            _ => None,
        }
    }

    /// Its length if the clocks do not change.
    fn seconds(self) -> i64 {
        match self {
            Self::Days(days) => days * SECONDS_PER_DAY,
            Self::Hours(hours) => hours * SECONDS_PER_HOUR,
        }
    }
}

pub(super) struct Recurrence {
    /// When it is due, on the clocks of `zone`.
    pub next: DateTime,
    zone: TimeZone,
    period: Period,
}

impl Recurrence {
    /// With no `next`, it is first due one period after `now`. With no `zone`, it has the machine's.
    pub fn parse(next: Option<&str>, repeat: &str, zone: Option<&str>, now: Timestamp) -> Result<Self> {
        let Some(period) = Period::parse(repeat) else {
            bail!(InvalidArguments, "repeat is daily, weekly, every N days or every N hours");
        };
        let zone = parse_zone(zone)?;

        let due_now = Self { next: zone.to_datetime(now), zone, period };
        let next = match next {
            Some(text) => DateTime::strptime(TIME_FORMAT, text.replace('T', " ")).ok(),
            None => due_now.next_if_due(now),
        };
        let Some(next) = next else {
            bail!(InvalidArguments, "write next as 2031-01-31 09:00");
        };
        Ok(Self { next, ..due_now })
    }

    /// Its first time after `now`, however many have been missed. `None` if it is not due.
    pub fn next_if_due(&self, now: Timestamp) -> Option<DateTime> {
        let due = self.zone.to_timestamp(self.next).ok()?;
        if due > now {
            return None;
        }

        let missed = (now.as_second() - due.as_second()) / self.period.seconds();
        for periods in missed..missed + PERIODS_TO_TRY {
            // It is stored as the clock shows it, and in an hour that comes twice it must not read as past.
            if let Some(candidate) = self.periods_later(due, periods)
                && self.zone.to_timestamp(candidate).is_ok_and(|time| time > now)
            {
                return Some(candidate);
            }
        }
        None
    }

    /// What the clock shows this many periods after `due`, which is `self.next` as a timestamp.
    fn periods_later(&self, due: Timestamp, periods: i64) -> Option<DateTime> {
        match self.period {
            Period::Days(days) => {
                let span = Span::new().try_days(periods * days).ok()?;
                self.next.checked_add(span).ok()
            }
            Period::Hours(_) => {
                let later = Timestamp::from_second(due.as_second() + periods * self.period.seconds()).ok()?;
                Some(self.zone.to_datetime(later))
            }
        }
    }
}

fn parse_zone(name: Option<&str>) -> Result<TimeZone> {
    let Some(name) = name else {
        return Ok(TimeZone::system());
    };
    TimeZone::get(name)
        .map_err(|cause| error!(InvalidArguments, "tz is a time zone's name, such as Asia/Tokyo").with_source(cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_cross_daylight_saving_and_downtime() {
        for (next, repeat, now, wanted) in [
            ("2031-03-29 09:00", "daily", "2031-03-29T08:00:00Z", Some("2031-03-30 09:00")),
            ("2031-03-29 09:00", "daily", "2031-03-29T07:59:00Z", None),
            ("2031-03-29 23:00", "every 6 hours", "2031-03-29T22:00:00Z", Some("2031-03-30 06:00")),
            ("2031-03-30 02:30", "daily", "2031-03-30T01:30:00Z", Some("2031-03-31 02:30")),
            ("2031-10-26 02:30", "every hour", "2031-10-26T00:31:00Z", Some("2031-10-26 03:30")),
            ("2031-01-06 09:00", "weekly", "2031-07-07T06:30:00Z", Some("2031-07-07 09:00")),
            ("2031-01-06 09:00", "weekly", "2031-07-07T07:30:00Z", Some("2031-07-14 09:00")),
        ] {
            let now = now.parse().unwrap();
            let recurrence = Recurrence::parse(Some(next), repeat, Some("Europe/Berlin"), now).unwrap();
            assert_eq!(recurrence.next_if_due(now).map(format_time).as_deref(), wanted, "{next} {repeat}");
        }
    }
}
