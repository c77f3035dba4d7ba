//! The ways in which documents spell a moment, and which a shape can therefore stand for.

use jiff::civil::Time;
use jiff::fmt::rfc2822;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator};

use super::iso::IsoSpelling;
use super::moment::{Moment, TimeKind};
use crate::json::mongo::plain_integer;
use crate::json::{number, printing};
use crate::rules::EpochUnit;
use crate::schema::plan::decimal::ExactNumber;

const MILLISECOND: i128 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum WordedForm {
    Email,
    ShortEmail,
    Http,
    Twitter,
}

impl WordedForm {
    fn pattern(self) -> &'static str {
        match self {
            Self::Email => "%a, %d %b %Y %H:%M:%S %z",
            Self::ShortEmail => "%a, %-d %b %Y %H:%M:%S %z",
            Self::Http => "%a, %d %b %Y %H:%M:%S GMT",
            Self::Twitter => "%a %b %d %H:%M:%S %z %Y",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeSpelling {
    Iso(IsoSpelling),
    /// With its offset in minutes.
    Worded(WordedForm, i16),
    /// `/Date(1772359200000)/`
    OData,
    /// `{"$date":"2026-03-01T10:00:00.000Z"}`
    Mongo,
    /// A number since 1970, with at least so many digits after its point.
    Epoch {
        unit: EpochUnit,
        places: u8,
        is_string: bool,
    },
}

/// The digits of a unit that a number of nanoseconds has.
fn digits_of(unit: EpochUnit) -> u8 {
    match unit {
        EpochUnit::Seconds => 9,
        EpochUnit::Milliseconds => 6,
        EpochUnit::Microseconds => 3,
        EpochUnit::Nanoseconds => 0,
    }
}

impl Moment {
    /// Reads a text in any spelling that has a date. Returns the offset too, which is 0 if there is none.
    ///
    /// Only the usual spellings keep more than microseconds, since pass 1 looks for more in no other.
    pub fn read(text: &[u8]) -> Option<(Self, Offset)> {
        if let Some((moment, spelling)) = IsoSpelling::read(text) {
            return Some((moment, spelling.offset()));
        }
        let text = text.trim_ascii();
        if let Some(inside) = text.strip_prefix(b"/Date(") {
            return Some((read_odata(inside.strip_suffix(b")/")?)?, Offset::UTC));
        }
        let (moment, offset) = read_pieces(text).or_else(|| read_worded(text))?;
        Some((moment.truncated(6), offset))
    }

    /// Only nanoseconds keep more than microseconds. In another unit, those digits are a double's noise.
    pub fn from_epoch(count: ExactNumber, unit: EpochUnit) -> Option<Self> {
        let moment = Self::from_nanoseconds(TimeKind::Utc, count.floor_at(digits_of(unit))?)?;
        let digits = if unit == EpochUnit::Nanoseconds { 9 } else { 6 };
        Some(moment.truncated(digits))
    }
}

/// An offset may follow the number. That counts from 1970 in UTC all the same.
fn read_odata(inside: &[u8]) -> Option<Moment> {
    let (_, length) = number::scan(inside)?;
    let (digits, offset) = inside.split_at(length);
    if !offset.is_empty() {
        strtime::parse("%z", offset).ok()?;
    }
    let milliseconds = i128::from(plain_integer(digits)?);
    Moment::from_nanoseconds(TimeKind::Utc, milliseconds * MILLISECOND)
}

fn read_pieces(text: &[u8]) -> Option<(Moment, Offset)> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset();
    let kind = match (pieces.time(), offset) {
        // The name of a zone would take a database of zones.
        (_, None) if pieces.time_zone_annotation().is_some() => return None,
        (None, _) => TimeKind::Date,
        (_, None) => TimeKind::Local,
        _ => TimeKind::Utc,
    };
    let local = pieces
        .date()
        .to_datetime(pieces.time().unwrap_or(Time::MIN));
    let offset = offset.unwrap_or(Offset::UTC);
    Some((Moment::new(kind, local, offset)?, offset))
}

fn read_worded(text: &[u8]) -> Option<(Moment, Offset)> {
    // Twitter's, then those of Git and of BigQuery.
    let patterns = [
        WordedForm::Twitter.pattern(),
        "%Y-%m-%d %H:%M:%S%.f %z",
        "%Y-%m-%d %H:%M:%S%.f UTC",
    ];
    let mut parsed = patterns
        .iter()
        .flat_map(|pattern| strtime::parse(pattern, text));
    let (local, offset) = match parsed.next() {
        Some(parts) => (
            parts.to_datetime().ok()?,
            parts.offset().unwrap_or(Offset::UTC),
        ),
        None => {
            let zoned = rfc2822::DateTimeParser::new()
                .parse_zoned_datetime(text)
                .ok()?;
            has_known_zone(text).then_some((zoned.datetime(), zoned.offset()))?
        }
    };
    Some((Moment::new(TimeKind::Utc, local, offset)?, offset))
}

/// RFC 2822 takes any other name, such as `CET`, for UTC. That would be a guess.
fn has_known_zone(text: &[u8]) -> bool {
    const NAMES: [&str; 12] = [
        "Z", "UT", "UTC", "GMT", "EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT",
    ];
    let before_comment = text.split(|&byte| byte == b'(').next().unwrap_or(text);
    let mut words = before_comment.trim_ascii().rsplit(u8::is_ascii_whitespace);
    let zone = words.next().unwrap_or_default();
    matches!(zone, [b'+' | b'-', ..])
        || NAMES
            .iter()
            .any(|name| zone.eq_ignore_ascii_case(name.as_bytes()))
}

impl TimeSpelling {
    /// Those that a string may have, given what `Moment::read` has made of it.
    pub fn candidates(text: &[u8], offset: Offset) -> impl Iterator<Item = Self> + use<> {
        let minutes = (offset.seconds() / 60) as i16;
        let iso = IsoSpelling::read(text).map(|(_, spelling)| Self::Iso(spelling));
        let worded = WordedForm::iter().map(move |form| Self::Worded(form, minutes));
        iso.into_iter().chain([Self::OData]).chain(worded)
    }

    /// Writes a moment as JSON. Returns false, and writes nothing, if it has no such spelling.
    pub fn write(self, moment: Moment, out: &mut Vec<u8>) -> bool {
        let start = out.len();
        let (opening, closing) = match self {
            Self::OData => ("\"/Date(", ")/\""),
            Self::Mongo => ("{\"$date\":\"", "\"}"),
            Self::Epoch {
                is_string: false, ..
            } => ("", ""),
            Self::Epoch { .. } | Self::Iso(_) | Self::Worded(..) => ("\"", "\""),
        };
        out.extend_from_slice(opening.as_bytes());
        if self.write_bare(moment, out).is_none() {
            out.truncate(start);
            return false;
        }
        out.extend_from_slice(closing.as_bytes());
        true
    }

    fn write_bare(self, moment: Moment, out: &mut Vec<u8>) -> Option<()> {
        let fits = |digits| moment.kind == TimeKind::Utc && moment.truncated(digits) == moment;
        match self {
            Self::Iso(spelling) => spelling.write(moment, out)?,
            Self::Worded(form, minutes) if fits(0) => {
                let offset = Offset::from_seconds(i32::from(minutes) * 60).ok()?;
                let mut parts = BrokenDownTime::from(moment.civil_at(offset)?);
                parts.set_offset(Some(offset));
                parts.format(form.pattern(), out).ok()?;
            }
            Self::OData if fits(3) => printing::write_integer(moment.as_microseconds() / 1000, out),
            Self::Mongo if fits(3) => out.extend(format!("{:.3}Z", moment.civil()).bytes()),
            Self::Epoch { unit, places, .. } if fits(9) => {
                ExactNumber::new(moment.as_nanoseconds(), digits_of(unit)).write(places, out);
            }
            _ => return None,
        }
        Some(())
    }
}
