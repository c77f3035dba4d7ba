//! Reads a value as the date, timestamp or decimal that a `type` rule asks for, and finds its spelling.

use jiff::civil::Time;
use jiff::tz::Offset;

use super::decimal::ExactNumber;
use super::encoding::Encoding;
use super::time::{Moment, TimeKind, TimeSpelling};
use crate::json::Kind;
use crate::rules::{ColumnType, DecimalSize};

/// Why a value will not convert, in words that follow the sentence that says so.
pub type Misfit = &'static str;

/// A scalar other than null.
pub struct Spelled<'t> {
    /// That of a wrapper is `Object`.
    pub kind: Kind,
    /// A string's content, a number's digits, or those of what is in a wrapper.
    pub text: &'t [u8],
    /// The value as a JSON number, if it is one.
    pub number: Option<&'t [u8]>,
    /// Its JSON.
    pub raw: &'t [u8],
}

/// The digits after the point.
fn places_of(number: &[u8]) -> u8 {
    let point = number.iter().position(|&byte| byte == b'.');
    point.map_or(0, |point| (number.len() - point - 1).min(64) as u8)
}

impl Spelled<'_> {
    /// Whether this JSON is the value's. A string may have had escapes, as `\/Date(0)\/` does.
    fn is(&self, json: &[u8]) -> bool {
        match (self.kind, json) {
            (Kind::String, [b'"', content @ .., b'"']) => content == self.text,
            _ => json == self.raw,
        }
    }

    pub fn as_decimal(&self, size: DecimalSize) -> Result<(ExactNumber, Encoding), Misfit> {
        let too_long = ": it has too many digits";
        let number = ExactNumber::parse(self.number.ok_or("")?).ok_or(too_long)?;
        if number.scale() > size.scale() {
            return Err(": it would have to be rounded");
        }
        number.units_in(size).ok_or(too_long)?;
        let is_negative_zero = self.text.starts_with(b"-") && number == ExactNumber::new(0, 0);
        let encoding = match self.kind {
            _ if is_negative_zero => Encoding::Exact,
            Kind::Integer | Kind::Decimal if number.as_real().is_none() => Encoding::Json,
            Kind::Integer => Encoding::Int,
            Kind::Decimal => Encoding::Real,
            Kind::String => {
                let places = places_of(self.text);
                let mut again = Vec::new();
                number.write(places, &mut again);
                if again == self.text {
                    Encoding::DecimalText(places)
                } else {
                    Encoding::Exact
                }
            }
            _ => Encoding::Exact,
        };
        Ok((number, encoding))
    }

    pub fn as_time(&self, to: ColumnType) -> Result<(Moment, Encoding), Misfit> {
        let count = self
            .number
            .filter(|_| !matches!(self.kind, Kind::True | Kind::False));
        if let (ColumnType::Epoch(unit), Some(number)) = (to, count) {
            let moment =
                ExactNumber::parse(number).and_then(|count| Moment::from_epoch(count, unit));
            let moment = moment.ok_or(": in that unit it is not in the years 1 to 9999")?;
            let spelling = TimeSpelling::Epoch {
                unit,
                // Without a zero at its end it needs no number of places, which keeps the shapes few.
                places: places_of(number) * u8::from(number.ends_with(b"0")),
                is_string: self.kind == Kind::String,
            };
            return Ok((moment, self.encoding_among([spelling].into_iter(), moment)));
        }
        let read = Moment::read(self.text);
        let moment = match (to, read) {
            (ColumnType::Date, Some((moment, offset))) => without_time(moment, offset)?,
            (ColumnType::LocalTimestamp, Some((moment, _))) => as_local(moment)?,
            (_, Some((moment, _))) if moment.kind == TimeKind::Utc => moment,
            (ColumnType::Timestamp, _) if count.is_some() => {
                return Err(": say what it counts, with timestamp:s, :ms, :us or :ns");
            }
            (_, Some((moment, _))) if moment.kind == TimeKind::Date => {
                return Err(": it has no time of day, so its type is date");
            }
            (_, Some(_)) => return Err(": it has no offset, so its type is timestamp:local"),
            (_, None) => return Err(""),
        };
        let offset = read.map_or(Offset::UTC, |(_, offset)| offset);
        let spellings = TimeSpelling::candidates(self.text, offset).chain([TimeSpelling::Mongo]);
        Ok((moment, self.encoding_among(spellings, moment)))
    }

    fn encoding_among(
        &self,
        mut spellings: impl Iterator<Item = TimeSpelling>,
        moment: Moment,
    ) -> Encoding {
        let mut json = Vec::with_capacity(48);
        let gives_it_back = |spelling: &TimeSpelling| {
            json.clear();
            spelling.write(moment, &mut json) && self.is(&json)
        };
        spellings
            .find(gives_it_back)
            .map_or(Encoding::Exact, Encoding::Time)
    }
}

/// The date of a midnight, as it is written.
fn without_time(moment: Moment, offset: Offset) -> Result<Moment, Misfit> {
    let local = moment
        .civil_at(offset)
        .filter(|local| local.time() == Time::MIN);
    let local = local.ok_or(": it has a time of day")?;
    Moment::new(TimeKind::Date, local, Offset::UTC).ok_or("")
}

fn as_local(mut moment: Moment) -> Result<Moment, Misfit> {
    if moment.kind == TimeKind::Utc {
        return Err(": it has an offset, so its type is timestamp");
    }
    moment.kind = TimeKind::Local;
    Ok(moment)
}
