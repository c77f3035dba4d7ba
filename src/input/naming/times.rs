//! The date or time that a file's name gives.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::order::{read_names, text_of};
use super::parts::{NamePart, PartLayout, parts_of};
use crate::rules::FileOrder;

/// What a name says of its time. Where it has several dates, the last counts.
#[derive(Clone, Debug, PartialEq)]
pub enum NameTime {
    Absent,
    At(Date, Option<(Time, Offset)>),
    /// The date that each way of reading it gives.
    Ambiguous(Vec<(FileOrder, Date)>),
}

type PlacedPart = (NamePart, PartLayout);

impl NameTime {
    /// One for each path. They are read together, as for their order.
    pub fn of(paths: &[&Path], declared: &[FileOrder]) -> Vec<Self> {
        let texts = Vec::from_iter(paths.iter().map(|path| text_of(path)));
        let texts = Vec::from_iter(texts.iter().map(String::as_str));
        let names = read_names(&texts, declared);
        let read = texts.iter().zip(names);
        read.map(|(text, name)| Self::read(text, &name.dates).unwrap_or(Self::Absent))
            .collect()
    }

    fn read(path: &str, dates: &[[u32; 3]]) -> Option<Self> {
        let mut name = parts_of(path, true);
        if name.dates.len() != dates.len() {
            name = parts_of(path, false);
        }
        let pieces = Vec::from_iter(name.parts.into_iter().zip(name.layout));
        let last_date = pieces.iter().rposition(|own| own.0 == NamePart::Date);
        let mut rest = &pieces[last_date.map_or(0, |at| at + 1)..];
        let of_other_form = in_folders(rest).or_else(|| rest.iter().rev().find_map(since_1970));
        let Some(readings) = dates.last().filter(|_| last_date.is_some()) else {
            return of_other_form;
        };
        if of_other_form.is_some() {
            return of_other_form;
        }
        if readings.iter().any(|&reading| reading != readings[0]) {
            let orders = [
                FileOrder::YearFirst,
                FileOrder::DayFirst,
                FileOrder::MonthFirst,
            ];
            let possible = orders.into_iter().zip(name.dates.last()?);
            let possible = possible.filter_map(|(order, &date)| Some((order, day_of(date?)?)));
            return Some(Self::Ambiguous(possible.collect()));
        }
        let mut date = readings[0];
        let mut clock = None;
        match rest {
            // A date of eight digits or more is followed by a part for those past the eighth.
            [(NamePart::Number(digits), layout), after @ ..] if pieces[last_date?].1.width >= 8 => {
                clock = (layout.width > 8).then(|| Some((clock_of(*digits)?, Offset::UTC)));
                rest = after;
            }
            // A folder for each month.
            [(NamePart::Number(day @ 1..=31), layout), after @ ..]
                if date % 100 == 0 && layout.gap == Some('/') =>
            {
                date += *day as u32;
                rest = after;
            }
            _ => {}
        }
        let time = clock.unwrap_or_else(|| time_of_day(rest));
        Some(Self::At(day_of(date)?, time))
    }
}

/// A whole month stands for its first day.
fn day_of(date: u32) -> Option<Date> {
    let (year, month, day) = (date / 10000, date / 100 % 100, date % 100);
    Date::new(year as i16, month as i8, day.max(1) as i8).ok()
}

fn clock_of(digits: u128) -> Option<Time> {
    let (hour, minute, second) = (digits / 10000, digits / 100 % 100, digits % 100);
    Time::new(hour.try_into().ok()?, minute as i8, second as i8, 0).ok()
}

/// As in `2026/05/12.json` and `year=2026/month=5/day=12/a.json`.
fn in_folders(pieces: &[PlacedPart]) -> Option<NameTime> {
    let number = |(at, (part, layout)): (usize, &PlacedPart)| match *part {
        _ if !matches!(layout.gap, Some('/' | '=')) => None,
        NamePart::Number(number) => Some((at, u32::try_from(number).ok()?)),
        NamePart::Month(month) => Some((at, month)),
        _ => None,
    };
    let numbers = Vec::from_iter(pieces.iter().enumerate().filter_map(number));
    numbers.windows(3).rev().find_map(|three| match *three {
        [
            (_, year @ 1900..2100),
            (_, month @ 1..=12),
            (at, day @ 1..=31),
        ] => {
            let date = day_of(year * 10000 + month * 100 + day)?;
            Some(NameTime::At(date, time_of_day(&pieces[at + 1..])))
        }
        _ => None,
    })
}

/// Seconds or milliseconds, between the years 2001 and 2033.
fn since_1970((part, _): &PlacedPart) -> Option<NameTime> {
    let seconds = match *part {
        NamePart::Number(seconds @ 1_000_000_000..2_000_000_000) => seconds,
        NamePart::Number(milliseconds @ 1_000_000_000_000..2_000_000_000_000) => {
            milliseconds / 1000
        }
        _ => return None,
    };
    let utc = Offset::UTC.to_datetime(Timestamp::from_second(seconds as i64).ok()?);
    Some(NameTime::At(utc.date(), Some((utc.time(), Offset::UTC))))
}

/// The time that these pieces, which follow a date, start with.
fn time_of_day(pieces: &[PlacedPart]) -> Option<(Time, Offset)> {
    let is_word =
        |piece: &PlacedPart, word: &str| matches!(&piece.0, NamePart::Word(own) if own == word);
    let is_iso = is_word(pieces.first()?, "t");
    let pieces = &pieces[usize::from(is_iso)..];
    let numbers = Vec::from_iter(pieces.iter().map_while(|(part, layout)| match part {
        NamePart::Number(number) if layout.width < 10 => Some((*number, layout.width, layout.gap)),
        _ => None,
    }));
    let (mut digits, taken) = match numbers[..] {
        [(all, 6, _), ..] => (all, 1),
        [(both, 4, _), ..] => (both * 100, 1),
        [
            (hour, 1..=2, _),
            (minute, 2, gap),
            (second, 2, next_gap),
            ..,
        ] if gap == next_gap => (hour * 10000 + minute * 100 + second, 3),
        [(hour, 1..=2, _), (minute, 2, _), ..] => (hour * 10000 + minute * 100, 2),
        [(hour, 2, _), ..] if is_iso => (hour * 10000, 1),
        _ => return None,
    };
    match pieces.get(taken) {
        Some(next) if is_word(next, "am") => digits %= 120_000,
        Some(next) if is_word(next, "pm") => digits = digits % 120_000 + 120_000,
        _ => {}
    }
    let after_fraction = match &numbers[taken..] {
        [(_, _, Some('.')), rest @ ..] | rest => rest,
    };
    let (minutes, sign) = match *after_fraction {
        [(both, 4, sign), ..] => (both / 100 * 60 + both % 100, sign),
        [(hours, 2, sign), (minutes, 2, _), ..] => (hours * 60 + minutes, sign),
        _ => (0, None),
    };
    // After a dash the digits could as well be a counter, and zones lie whole quarters of an hour apart.
    let seconds = match sign {
        Some('+') => minutes as i32 * 60,
        Some('-') if is_iso && minutes % 15 == 0 && minutes <= 12 * 60 => minutes as i32 * -60,
        _ => 0,
    };
    Some((clock_of(digits)?, Offset::from_seconds(seconds).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str) -> String {
        match NameTime::of(&[Path::new(name)], &[]).remove(0) {
            NameTime::Absent => "none".into(),
            NameTime::At(date, None) => date.to_string(),
            NameTime::At(date, Some((time, offset))) => format!("{date} {time}{offset}"),
            NameTime::Ambiguous(readings) => format!("{} readings", readings.len()),
        }
    }

    #[test]
    fn names_tell_dates_and_times() {
        for (name, expected) in [
            ("d-2025-05-12.json.gz", "2025-05-12"),
            ("20250512-3fa85f6.json", "2025-05-12"),
            ("d-2025-05-12-2.json", "2025-05-12"),
            ("copy-2026-01-01/d-31.12.2025.csv", "2025-12-31"),
            ("2025-05-12/d.json", "2025-05-12"),
            ("2025/05/12.json", "2025-05-12"),
            ("2025-05/12.json", "2025-05-12"),
            ("year=2025/month=5/day=12/d.json", "2025-05-12"),
            ("Dec-2025.csv", "2025-12-01"),
            ("d-202505120930.json", "2025-05-12 09:30:00+00"),
            ("20250512T093015Z.json", "2025-05-12 09:30:15+00"),
            ("2025-05-12_09-30.json", "2025-05-12 09:30:00+00"),
            ("2025-05-12 9.30 pm.json", "2025-05-12 21:30:00+00"),
            ("2025-05-12T09:30:15-07:00.json", "2025-05-12 09:30:15-07"),
            ("2025-05-12T09-30-15+0200.json", "2025-05-12 09:30:15+02"),
            ("d-1747042200.json", "2025-05-12 09:30:00+00"),
            ("d-01-02-2026.csv", "2 readings"),
            ("latest.json", "none"),
            ("dump-17.json", "none"),
        ] {
            assert_eq!(read(name), expected, "{name}");
        }
    }
}
