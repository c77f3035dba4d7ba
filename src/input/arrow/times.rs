//! Counts of days and nanoseconds as ISO 8601.
//!
//! A fraction has six digits or nine whatever the column's unit, so that a value has one text, which is also Python's.

use std::io::Write;

use crate::base::value::append_block;
use crate::json::printing::eight_digits;

pub const SECOND: i128 = 1_000_000_000;
pub const MILLISECOND: i128 = SECOND / 1000;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const DAY_SECONDS: i64 = 86_400;
pub const DAY: i128 = DAY_SECONDS as i128 * SECOND;

/// Unlike jiff, it takes any year: writers use the ends of a type's range for "never".
pub fn write_date(days: i64, out: &mut Vec<u8>) {
    // Howard Hinnant's `civil_from_days`, whose years start in March.
    let shifted = days + 719_468;
    let day_of_era = shifted.rem_euclid(146_097) as u32;
    let leap_days = day_of_era / 1460 - day_of_era / 36_524 + day_of_era / 146_096;
    let year_of_era = (day_of_era - leap_days) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let from_march = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * from_march + 2) / 5 + 1;
    let is_next_year = from_march >= 10;
    let month = from_march + 3 - 12 * u32::from(is_next_year);
    let year = shifted.div_euclid(146_097) * 400 + i64::from(year_of_era) + i64::from(is_next_year);
    if !(0..=9999).contains(&year) {
        _ = write!(out, "{year:+07}-{month:02}-{day:02}");
        return;
    }
    let [y1, y2, y3, y4, m1, m2, d1, d2] = eight_digits(year as u32 * 10_000 + month * 100 + day);
    out.extend_from_slice(&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2]);
}

/// `count` is of units, of which a second has `per_second`.
#[inline]
pub fn write_timestamp(count: i64, per_second: i64, is_utc: bool, out: &mut Vec<u8>) {
    let seconds = count.div_euclid(per_second);
    let nanoseconds = count.rem_euclid(per_second) * (SECOND as i64 / per_second);
    write_moment(seconds, nanoseconds, is_utc, out);
}

fn write_moment(seconds: i64, nanoseconds: i64, is_utc: bool, out: &mut Vec<u8>) {
    write_date(seconds.div_euclid(DAY_SECONDS), out);
    out.push(b'T');
    write_clock(seconds.rem_euclid(DAY_SECONDS), nanoseconds, out);
    if is_utc {
        out.extend_from_slice(b"+00:00");
    }
}

/// PostgreSQL and DuckDB have `24:00:00`. What is no time of day at all is written as a duration.
pub fn write_time(nanoseconds: i128, out: &mut Vec<u8>) {
    if !(0..=DAY).contains(&nanoseconds) {
        return write_duration(0, 0, nanoseconds, out);
    }
    let seconds = (nanoseconds / SECOND) as i64;
    write_clock(seconds, (nanoseconds % SECOND) as i64, out);
}

/// Such as `P1M2DT3.500000S`, or `PT90S`. Each part has its own sign.
pub fn write_duration(months: i64, days: i64, nanoseconds: i128, out: &mut Vec<u8>) {
    out.push(b'P');
    for (count, unit) in [(months, 'M'), (days, 'D')] {
        if count != 0 {
            _ = write!(out, "{count}{unit}");
        }
    }
    if nanoseconds != 0 || (months, days) == (0, 0) {
        let sign = if nanoseconds < 0 { "-" } else { "" };
        _ = write!(out, "T{sign}{}", nanoseconds.abs() / SECOND);
        write_fraction((nanoseconds.abs() % SECOND) as i64, out);
        out.push(b'S');
    }
}

fn little_endian<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    std::array::from_fn(|at| bytes[start + at])
}

/// Nanoseconds and a Julian day. It names no zone; Spark and Hive mean UTC.
pub fn write_int96(bytes: &[u8], out: &mut Vec<u8>) {
    let days = i128::from(i32::from_le_bytes(little_endian(bytes, 8))) - JULIAN_DAY_OF_1970;
    let since_1970 = days * DAY + i128::from(i64::from_le_bytes(little_endian(bytes, 0)));
    // Spark's count of microseconds wraps around as it writes its latest years, and back as it reads them.
    let microseconds = since_1970.div_euclid(1000) as i64;
    let since_1970 = i128::from(microseconds) * 1000 + since_1970.rem_euclid(1000);
    let seconds = since_1970.div_euclid(SECOND) as i64;
    write_moment(seconds, since_1970.rem_euclid(SECOND) as i64, true, out);
}

/// Months, days and milliseconds.
pub fn write_interval(bytes: &[u8], out: &mut Vec<u8>) {
    let part = |start| i64::from(i32::from_le_bytes(little_endian(bytes, start)));
    write_duration(part(0), part(4), i128::from(part(8)) * MILLISECOND, out);
}

fn write_clock(seconds: i64, nanoseconds: i64, out: &mut Vec<u8>) {
    let (minutes, seconds) = (seconds as u32 / 60, seconds as u32 % 60);
    let [_, _, h1, h2, m1, m2, s1, s2] =
        eight_digits(minutes / 60 * 10_000 + minutes % 60 * 100 + seconds);
    out.extend_from_slice(&[h1, h2, b':', m1, m2, b':', s1, s2]);
    write_fraction(nanoseconds, out);
}

fn write_fraction(nanoseconds: i64, out: &mut Vec<u8>) {
    if nanoseconds == 0 {
        return;
    }
    let nanoseconds = nanoseconds as u32;
    out.extend_from_slice(&[b'.', b'0' + (nanoseconds / 100_000_000) as u8]);
    let length = if nanoseconds.is_multiple_of(1000) {
        5
    } else {
        8
    };
    append_block(out, &eight_digits(nanoseconds), length);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_agree_with_the_calendar() {
        let epoch = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0);
        for days in (-719_162..2_932_897).step_by(97).chain(-800..800) {
            let mut out = Vec::new();
            write_date(days, &mut out);
            let expected = epoch + jiff::SignedDuration::from_hours(24 * days);
            assert_eq!(out, expected.date().to_string().as_bytes());
        }
    }
}
