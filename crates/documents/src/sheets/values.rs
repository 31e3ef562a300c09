//! A cell's value as a spreadsheet would show it.

use std::ops::Range;

use calamine::{Data, ExcelDateTime};

/// A time is stored as a number of days. These stand for the dates up to the year 9999.
const DAYS_OF_VALID_DATES: Range<f64> = 0.0..2_958_466.0;
const SECONDS_PER_DAY: f64 = 86_400.0;
/// From here on, a number is written with an exponent.
const HUGE_NUMBER: f64 = 1e21;

pub(super) fn format_value(value: &Data) -> String {
    match value {
        Data::DateTime(time) => format_time(time),
        Data::Float(number) => format_number(*number),
        other => other.to_string().replace('|', "\\|").replace('\n', "\\n"),
    }
}

fn format_time(time: &ExcelDateTime) -> String {
    let days = time.as_f64();
    if time.is_duration() {
        return format_duration(days);
    }
    if !DAYS_OF_VALID_DATES.contains(&days) {
        return days.to_string();
    }
    let is_time_of_day = days < 1.0;
    if is_time_of_day {
        return format_duration(days);
    }

    let (year, month, day, hour, minute, second, _millisecond) = time.to_ymd_hms_milli();
    let date = format!("{year}-{month:02}-{day:02}");
    let is_midnight = hour == 0 && minute == 0 && second == 0;
    if is_midnight { date } else { format!("{date} {hour:02}:{minute:02}:{second:02}") }
}

/// As `h:mm:ss`.
fn format_duration(days: f64) -> String {
    let signed_milliseconds = (days * SECONDS_PER_DAY * 1000.0).round() as i64;
    let sign = if signed_milliseconds < 0 { "-" } else { "" };
    let fraction = format!(".{:03}", signed_milliseconds.unsigned_abs() % 1000);
    let fraction = fraction.trim_end_matches(['0', '.']);

    let total_seconds = signed_milliseconds.unsigned_abs() / 1000;
    let hours = total_seconds / 3600;
    let minutes = total_seconds / 60 % 60;
    let seconds = total_seconds % 60;
    format!("{sign}{hours}:{minutes:02}:{seconds:02}{fraction}")
}

pub(super) fn format_number(number: f64) -> String {
    if number.abs() >= HUGE_NUMBER {
        return format!("{number:e}");
    }
    if number.fract() == 0.0 {
        return number.to_string();
    }

    // A spreadsheet shows 15 digits, so that 0.1 + 0.2 is 0.3.
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    rounded.to_string()
}
