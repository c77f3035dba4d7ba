//! The time that a load's data is of, and finding a load by its number or by that time.

use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::log::LoadRecord;
use crate::base::error::{Error, Result};

const LISTS_LOADS: &str = "`denest log` lists the loads";

/// A date, or a time in UTC to the second.
///
/// It is parsed from ISO 8601, such as `2026-05-12` or `2026-05-12T09:30+02:00`. A time with no offset is in UTC.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoadTime(String);

impl LoadTime {
    pub(crate) fn of_date(date: Date) -> Self {
        Self(date.to_string())
    }

    /// `None` outside the years 1 to 9999, where the texts would not sort.
    pub(crate) fn of_time(local: DateTime, offset: Offset) -> Option<Self> {
        let utc = local.checked_sub(offset.duration_since(Offset::UTC)).ok()?;
        (utc.year() > 0).then(|| Self(utc.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()))
    }

    /// As the log has it, in `LoadRecord::as_of`. Such texts sort by time, and a date before the times of its day.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether a time of the log is this one or earlier. A date lasts to its end.
    pub(crate) fn reaches(&self, logged: &str) -> bool {
        logged <= self.as_str() || logged.starts_with(self.as_str())
    }

    /// Fails if a load of this table has been given a later time. Its data would show in this one's state.
    pub(crate) fn require_in_order(&self, table: &str, loads: &[LoadRecord]) -> Result<()> {
        let mut dated = loads.iter().filter(|load| load.is_dated());
        let latest = dated.rfind(|load| load.went_into(table));
        let Some(later) = latest.filter(|load| !self.reaches(&load.as_of)) else {
            return Ok(());
        };
        let message = format!(
            "{table} has data as of {} from load {}, so it cannot go back to {self}",
            later.as_of, later.load
        );
        Err(Error::input(message)
            .hint("to have both, load them oldest first into a new database or table"))
    }
}

impl fmt::Display for LoadTime {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl FromStr for LoadTime {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = |pieces: Pieces| {
            let offset = pieces.to_numeric_offset();
            // A zone's name alone would need the database of time zones.
            if offset.is_none() && pieces.time_zone_annotation().is_some() {
                return None;
            }
            let Some(time) = pieces.time() else {
                return (pieces.date().year() > 0).then(|| Self::of_date(pieces.date()));
            };
            let local = pieces.date().to_datetime(time);
            Self::of_time(local, offset.unwrap_or(Offset::UTC))
        };
        Pieces::parse(text).ok().and_then(read).ok_or_else(|| {
            Error::usage("expected a date or time, such as 2026-05-12 or 2026-05-12T09:30Z")
        })
    }
}

/// A load, by its number or by a date or time.
///
/// ```
/// use denest::AsOf;
///
/// assert_eq!("12".parse::<AsOf>()?, AsOf::from(12));
/// assert_eq!("2026-05-12 11:30+02:00".parse::<AsOf>()?.to_string(), "2026-05-12T09:30:00Z");
/// # Ok::<(), denest::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AsOf {
    /// The load of this number.
    Load(i64),
    /// For each root table, its last load whose as-of time is not later. A date means the end of that day in UTC.
    Time(LoadTime),
}

impl AsOf {
    /// For each of these root tables the number of the load that is meant; 0 if it had had none by that time.
    ///
    /// A time can mean another load in each, since the years of one table may be loaded after those of another.
    pub(crate) fn resolve<'t>(
        &self,
        loads: &[LoadRecord],
        tables: impl IntoIterator<Item = &'t str>,
    ) -> Result<Vec<i64>> {
        let tables = Vec::from_iter(tables);
        let time = match self {
            Self::Load(number) if loads.iter().any(|load| load.load == *number) => {
                return Ok(vec![*number; tables.len()]);
            }
            Self::Load(number) => {
                return Err(Error::database(format!("there is no load {number}")).hint(LISTS_LOADS));
            }
            Self::Time(time) => time,
        };
        let last_by_then = |table: &&str| {
            let is_it = |load: &&LoadRecord| load.went_into(table) && time.reaches(&load.as_of);
            loads.iter().rfind(is_it).map_or(0, |load| load.load)
        };
        let numbers = Vec::from_iter(tables.iter().map(last_by_then));
        if numbers.iter().any(|&number| number > 0) {
            return Ok(numbers);
        }
        let is_theirs = |load: &&LoadRecord| tables.iter().any(|table| load.went_into(table));
        let first = loads.iter().filter(is_theirs).map(|load| &load.as_of).min();
        let first = first.map(|first| format!("; the earliest is as of {first}"));
        let message = format!(
            "there is no load as of {time} or before{}",
            first.unwrap_or_default()
        );
        Err(Error::database(message).hint(LISTS_LOADS))
    }
}

impl From<i64> for AsOf {
    fn from(load: i64) -> Self {
        Self::Load(load)
    }
}

impl From<LoadTime> for AsOf {
    fn from(time: LoadTime) -> Self {
        Self::Time(time)
    }
}

impl fmt::Display for AsOf {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Load(number) => write!(out, "load {number}"),
            Self::Time(time) => time.fmt(out),
        }
    }
}

impl FromStr for AsOf {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = text.parse().map(Self::Load);
        number.or_else(|_| text.parse().map(Self::Time)).map_err(|_| {
            Error::usage(
                "expected a load's number, or a date or time such as 2026-05-12 or 2026-05-12T09:30Z",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log(loads: &[(&str, &str)]) -> Vec<LoadRecord> {
        let record = |(&(table, as_of), load): (&(&str, &str), i64)| LoadRecord {
            load,
            as_of: as_of.into(),
            tables: vec![table.into()],
            ..LoadRecord::default()
        };
        loads.iter().zip(1..).map(record).collect()
    }

    #[test]
    fn a_time_means_the_last_load_of_each_table_that_is_not_later() {
        let loads = log(&[
            ("a", "2025-05-11"),
            ("a", "2025-05-12T23:59:59Z"),
            ("a", "2027-01-01T08:00:00Z"),
            ("a", "2025-05-14"),
            ("b", "2025-05-12"),
        ]);
        for (text, expected) in [
            ("2", [2, 2]),
            ("2025-05-11T00:00", [1, 0]),
            ("2025-05-12", [2, 5]),
            ("2025-05-12 12:00", [1, 5]),
            ("2025-05-13T01:00+02:00", [1, 5]),
            ("2030-01-01", [4, 5]),
        ] {
            let as_of: AsOf = text.parse().unwrap();
            assert_eq!(as_of.resolve(&loads, ["a", "b"]).unwrap(), expected);
        }
        for text in ["0", "6", "2025-05-10"] {
            let as_of: AsOf = text.parse().unwrap();
            assert!(as_of.resolve(&loads, ["a", "b"]).is_err(), "{text}");
        }
    }

    #[test]
    fn other_texts_are_refused() {
        for text in [
            "",
            "May",
            "2025-02-30",
            "0000-01-01",
            "2025-05-12T10:00[Europe/Oslo]",
        ] {
            assert!(text.parse::<AsOf>().is_err(), "{text}");
        }
    }
}
