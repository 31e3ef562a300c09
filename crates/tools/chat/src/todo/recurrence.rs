//! When a recurring item is next due.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use toolrack_api::{Result, error};

pub(crate) fn spelt(time: DateTime) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}

pub(crate) struct Recurrence {
    pub next: DateTime,
    zone: TimeZone,
    count: i64,
    /// Days keep the time on the clock across a change of daylight saving, and hours keep their length.
    is_in_days: bool,
}

impl Recurrence {
    /// With no `next`, it is first due one period after `now`. With no `zone`, it has the machine's.
    pub fn parse(next: Option<&str>, repeat: &str, zone: Option<&str>, now: Timestamp) -> Result<Self> {
        let period = |count: &str, unit: &str| {
            let is_in_days =
                [("day", true), ("hour", false)].into_iter().find(|(name, _)| *name == unit.trim_end_matches('s'));
            Some((count.parse().ok().filter(|count| (1..=10_000).contains(count))?, is_in_days?.1))
        };
        let period = match repeat.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
            ["daily"] => Some((1, true)),
            ["weekly"] => Some((7, true)),
            ["every", unit] => period("1", unit),
            ["every", count, unit] => period(count, unit),
            _ => None,
        };
        let (count, is_in_days) =
            period.ok_or_else(|| error!(InvalidArguments, "repeat is daily, weekly, every N days or every N hours"))?;
        let zone = zone.map_or_else(|| Ok(TimeZone::system()), TimeZone::get);
        let zone = zone.map_err(|_| error!(InvalidArguments, "tz is a time zone's name, such as Asia/Tokyo"))?;
        let mut recurrence = Self { next: zone.to_datetime(now), zone, count, is_in_days };
        let next = next.map_or_else(
            || recurrence.after(now),
            |next| DateTime::strptime("%Y-%m-%d %H:%M", next.replace('T', " ")).ok(),
        );
        recurrence.next = next.ok_or_else(|| error!(InvalidArguments, "write next as 2031-01-31 09:00"))?;
        Ok(recurrence)
    }

    /// Its first time after `now`, however many have been missed. `None` if it is not due.
    pub fn after(&self, now: Timestamp) -> Option<DateTime> {
        let due = self.zone.to_timestamp(self.next).ok().filter(|due| *due <= now)?;
        let period = self.count * if self.is_in_days { 86_400 } else { 3600 };
        let nth = |periods: i64| match self.is_in_days {
            true => self.next.checked_add(Span::new().try_days(periods * self.count).ok()?).ok(),
            false => Some(self.zone.to_datetime(Timestamp::from_second(due.as_second() + periods * period).ok()?)),
        };
        // It is stored as the clock shows it, and in an hour that comes twice it must not read as past.
        let missed = (now.as_second() - due.as_second()) / period;
        (missed..missed + 4).filter_map(nth).find(|&next| self.zone.to_timestamp(next).is_ok_and(|next| next > now))
    }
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
            assert_eq!(recurrence.after(now).map(spelt).as_deref(), wanted, "{next} {repeat}");
        }
    }
}
