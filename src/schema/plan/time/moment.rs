//! A date or a timestamp, as numbers and as the text that sorts.

use std::ops::Range;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::DateTimePrinter;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// Civil times stand in for UTC, since jiff's `Timestamp` ends a day before 9999-12-31, a common "never".
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const DAY: i64 = 86_400;
/// The years 1 to 9999 in seconds. SQLite, PostgreSQL, Spark and Python all have these.
const YEARS: Range<i64> = -719_162 * DAY..2_932_897 * DAY;
const SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeKind {
    Date,
    Utc,
    /// A date and a time of day, with no offset.
    Local,
}

impl TimeKind {
    pub(crate) const ALL: [Self; 3] = [Self::Date, Self::Utc, Self::Local];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub kind: TimeKind,
    /// Since 1970, rounded down.
    seconds: i64,
    nanoseconds: u32,
}

impl Moment {
    /// `None` outside the years 1 to 9999.
    #[inline]
    pub fn new(kind: TimeKind, local: DateTime, offset: Offset) -> Option<Self> {
        let since_1970 = local.duration_since(EPOCH);
        let borrowed = i64::from(since_1970.subsec_nanos() < 0);
        let seconds = since_1970.as_secs() - borrowed - i64::from(offset.seconds());
        YEARS.contains(&seconds).then_some(Self {
            kind,
            seconds,
            nanoseconds: local.subsec_nanosecond() as u32,
        })
    }

    pub fn from_nanoseconds(kind: TimeKind, since_1970: i128) -> Option<Self> {
        let seconds = i64::try_from(since_1970.div_euclid(SECOND)).ok()?;
        YEARS.contains(&seconds).then_some(Self {
            kind,
            seconds,
            nanoseconds: since_1970.rem_euclid(SECOND) as u32,
        })
    }

    pub fn as_nanoseconds(self) -> i128 {
        i128::from(self.seconds) * SECOND + i128::from(self.nanoseconds)
    }

    /// Rounded down.
    #[inline]
    pub fn as_microseconds(self) -> i64 {
        self.seconds * 1_000_000 + i64::from(self.nanoseconds / 1000)
    }

    /// What `as_microseconds` leaves out.
    #[inline]
    pub fn extra_nanoseconds(self) -> u32 {
        self.nanoseconds % 1000
    }

    #[inline]
    pub fn as_days(self) -> i64 {
        self.seconds.div_euclid(DAY)
    }

    /// Rounded down to so many digits of a second, at most 9.
    pub fn truncated(self, digits: u8) -> Self {
        let step = 10_u32.pow(9 - u32::from(digits));
        Self {
            nanoseconds: self.nanoseconds / step * step,
            ..self
        }
    }

    /// What a clock at this offset shows.
    pub fn civil_at(self, offset: Offset) -> Option<DateTime> {
        let seconds = self.seconds + i64::from(offset.seconds());
        let since_1970 = SignedDuration::new(seconds, self.nanoseconds as i32);
        EPOCH.checked_add(since_1970).ok()
    }

    /// A timestamp is in UTC.
    pub fn civil(self) -> DateTime {
        self.civil_at(Offset::UTC).unwrap_or(EPOCH)
    }

    /// ISO 8601, with 0, 3, 6 or 9 digits of a second. It sorts whatever their number, since UTC is `+00:00`, whose
    /// sign comes before a point and the digits. A `Z` would come after them.
    pub fn write_sortable(self, out: &mut Vec<u8>) {
        let digits = [0, 3, 6].into_iter();
        let mut digits = digits.filter(|&digits| self.truncated(digits) == self);
        let printer = DateTimePrinter::new().precision(digits.next().or(Some(9)));
        let printed = match self.kind {
            TimeKind::Date => printer.print_date(&self.civil().date(), &mut *out),
            TimeKind::Utc | TimeKind::Local => printer.print_datetime(&self.civil(), &mut *out),
        };
        printed.expect("a vector takes any text");
        if self.kind == TimeKind::Utc {
            out.extend_from_slice(b"+00:00");
        }
    }
}
