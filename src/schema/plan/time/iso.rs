//! The usual spellings of ISO 8601, which are all that detection takes.

use jiff::civil::Time;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::{DateTimePrinter, Pieces};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use super::moment::{Moment, TimeKind};

/// Where the parts of `2026-03-01T10:00:00.5` end.
const DATE_END: usize = 10;
const MINUTES_END: usize = 16;
const SECONDS_END: usize = 19;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum TimeSeparator {
    /// A date has none.
    #[default]
    #[serde(rename = "")]
    Absent,
    #[serde(rename = "T")]
    Upper,
    #[serde(rename = "t")]
    Lower,
    #[serde(rename = " ")]
    Space,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SecondsForm {
    #[default]
    Absent,
    Fixed,
    /// As many digits as it takes. One spelling for all those lengths keeps the shapes few.
    Trimmed,
    /// Second 60, which is stored as 59.
    Leap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum ZoneForm {
    #[default]
    #[serde(rename = "")]
    Absent,
    #[serde(rename = "Z")]
    Upper,
    #[serde(rename = "z")]
    Lower,
    #[serde(rename = "+hh:mm")]
    Colon,
    #[serde(rename = "+hhmm")]
    Compact,
    #[serde(rename = "+hh")]
    Hours,
    #[serde(rename = "-00:00")]
    NegativeZeroColon,
    #[serde(rename = "-0000")]
    NegativeZeroCompact,
    #[serde(rename = "-00")]
    NegativeZeroHours,
}

/// All that an ISO text has besides its moment. Shapes store it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IsoSpelling {
    separator: TimeSeparator,
    seconds: SecondsForm,
    digits: u8,
    zone: ZoneForm,
    /// In minutes.
    offset: i16,
}

/// The digits after the point of the seconds, if the text is a timestamp.
#[inline]
pub fn fraction(text: &[u8]) -> &[u8] {
    match text.get(SECONDS_END..) {
        Some([b'.', rest @ ..]) => {
            &rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()]
        }
        _ => &[],
    }
}

impl IsoSpelling {
    /// The moment of a text that `write` gives back from that.
    #[inline]
    pub fn read(text: &[u8]) -> Option<(Moment, Self)> {
        match text {
            [_, _, _, _, b'-', _, _, b'-', _, _, ..] => Self::of(text)?.parse(text),
            _ => None,
        }
    }

    /// Goes by the punctuation alone. jiff checks the rest.
    fn of(text: &[u8]) -> Option<Self> {
        let mut spelling = Self::default();
        let [separator, _, _, b':', _, _, rest @ ..] = &text[DATE_END..] else {
            return (text.len() == DATE_END).then_some(spelling);
        };
        spelling.separator = match separator {
            b'T' => TimeSeparator::Upper,
            b't' => TimeSeparator::Lower,
            b' ' => TimeSeparator::Space,
            _ => return None,
        };
        let mut zone = rest;
        if let [b':', tens, _, rest @ ..] = rest {
            let fraction = fraction(text);
            zone = &rest[fraction.len() + usize::from(!fraction.is_empty())..];
            (spelling.seconds, spelling.digits) = match fraction.len() {
                10.. => return None,
                digits if *tens == b'6' => (SecondsForm::Leap, digits as u8),
                digits if digits % 3 == 0 || fraction.ends_with(b"0") => {
                    (SecondsForm::Fixed, digits as u8)
                }
                _ => (SecondsForm::Trimmed, 9),
            };
        }
        spelling.zone = match zone {
            b"" => ZoneForm::Absent,
            b"Z" => ZoneForm::Upper,
            b"z" => ZoneForm::Lower,
            b"-00:00" => ZoneForm::NegativeZeroColon,
            b"-0000" => ZoneForm::NegativeZeroCompact,
            b"-00" => ZoneForm::NegativeZeroHours,
            [b'+' | b'-', _, _, b':', _, _] => ZoneForm::Colon,
            [b'+' | b'-', _, _, b'0'..=b'9', _] => ZoneForm::Compact,
            [b'+' | b'-', _, _] => ZoneForm::Hours,
            _ => return None,
        };
        Some(spelling)
    }

    fn parse(mut self, text: &[u8]) -> Option<(Moment, Self)> {
        let pieces = Pieces::parse(text).ok()?;
        let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
        self.offset = (offset.seconds() / 60) as i16;
        let local = pieces
            .date()
            .to_datetime(pieces.time().unwrap_or(Time::MIN));
        Some((Moment::new(self.kind(), local, offset)?, self))
    }

    fn kind(self) -> TimeKind {
        match (self.separator, self.zone) {
            (TimeSeparator::Absent, _) => TimeKind::Date,
            (_, ZoneForm::Absent) => TimeKind::Local,
            _ => TimeKind::Utc,
        }
    }

    pub fn offset(self) -> Offset {
        Offset::from_seconds(i32::from(self.offset) * 60).unwrap_or(Offset::UTC)
    }

    /// `None` if the moment has no such spelling. Some of it may have been written by then.
    pub fn write(self, moment: Moment, out: &mut Vec<u8>) -> Option<()> {
        if moment.kind != self.kind() || self.digits > 9 || moment.truncated(self.digits) != moment
        {
            return None;
        }
        let separator = match self.separator {
            TimeSeparator::Absent => {
                moment.write_sortable(out);
                return Some(());
            }
            TimeSeparator::Upper => b'T',
            TimeSeparator::Lower => b't',
            TimeSeparator::Space => b' ',
        };
        let start = out.len();
        let local = moment.civil_at(self.offset())?;
        let digits = (self.seconds != SecondsForm::Trimmed).then_some(self.digits);
        let printer = DateTimePrinter::new()
            .separator(separator)
            .precision(digits);
        printer.print_datetime(&local, &mut *out).ok()?;
        match (self.seconds, local.second()) {
            (SecondsForm::Fixed | SecondsForm::Trimmed, _) => {}
            (SecondsForm::Absent, 0) => out.truncate(start + MINUTES_END),
            (SecondsForm::Leap, 59) => {
                out[start..][MINUTES_END..SECONDS_END].copy_from_slice(b":60")
            }
            _ => return None,
        }
        let pattern = match self.zone {
            ZoneForm::Absent => "",
            ZoneForm::Upper => "Z",
            ZoneForm::Lower => "z",
            ZoneForm::Colon => "%:z",
            ZoneForm::Compact => "%z",
            ZoneForm::Hours => "%:::z",
            ZoneForm::NegativeZeroColon => "-00:00",
            ZoneForm::NegativeZeroCompact => "-0000",
            ZoneForm::NegativeZeroHours => "-00",
        };
        let mut zone = BrokenDownTime::default();
        zone.set_offset(Some(self.offset()));
        zone.format(pattern, out).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sortable(text: &str) -> Option<String> {
        let mut out = Vec::new();
        IsoSpelling::read(text.as_bytes())?
            .0
            .write_sortable(&mut out);
        String::from_utf8(out).ok()
    }

    #[test]
    fn whatever_is_read_is_spelled_again_as_it_came() {
        let clocks = [
            "10:00",
            "23:59:60",
            "23:59:60.5",
            "00:00:00",
            "10:00:00.0",
            "10:00:00.25",
            "10:00:00.250",
            "10:00:00.1234567",
            "10:00:00.123456780",
        ];
        let zones = [
            "", "Z", "z", "+00:00", "-00:00", "+0000", "-0000", "+00", "-00", "-00:30", "+05:45",
            "-0930", "+14",
        ];
        for day in ["2026-03-01", "1969-12-31", "0001-01-02", "9999-12-30"] {
            for separator in ["T", "t", " "] {
                for (clock, zone) in clocks
                    .iter()
                    .flat_map(|clock| zones.map(|zone| (clock, zone)))
                {
                    let text = format!("{day}{separator}{clock}{zone}");
                    let (moment, spelling) = IsoSpelling::read(text.as_bytes()).expect(&text);
                    let stored = sortable(&text).unwrap();
                    assert_eq!(IsoSpelling::read(stored.as_bytes()).unwrap().0, moment);
                    let mut out = Vec::new();
                    spelling.write(moment, &mut out).expect(&text);
                    assert_eq!(String::from_utf8(out).unwrap(), text);
                }
            }
        }
    }

    #[test]
    fn other_texts_are_no_times() {
        for text in [
            "2026-10",
            "20260301",
            "2026-02-30",
            "0000-00-00",
            "0000-01-01",
            "2026-03-01Z",
            "2026-03-01 ",
            "2026-03-01T10",
            "2026-03-01T24:00:00Z",
            "2026-03-01T10:00:00.Z",
            "2026-03-01T10:00:00,5Z",
            "2026-03-01T10:00:00.1234567891Z",
            "2026-03-01T10:00:00+01:00[Europe/Oslo]",
            "2026-03-01T10:00:00+01:00:30",
            "0001-01-01T00:00:00+01:00",
            "9999-12-31T23:59:59-08:00",
        ] {
            assert_eq!(sortable(text), None, "{text}");
        }
    }

    #[test]
    fn the_stored_texts_sort_as_their_moments_do() {
        let texts = [
            "0001-01-01T00:00:00Z",
            "1969-12-31T23:59:59.999999999Z",
            "2026-03-02T00:15:00+02:00",
            "2026-03-01T22:15:00.000000001Z",
            "2026-03-01T22:15:00.25Z",
            "2026-03-01T22:15:00.250001Z",
            "2026-03-01T22:15:00.3Z",
            "9999-12-31T23:59:59.999999999Z",
        ];
        let stored = texts.map(|text| sortable(text).unwrap());
        assert!(stored.is_sorted_by(|a, b| a < b), "{stored:?}");
        assert_eq!(stored[4], "2026-03-01T22:15:00.250+00:00");
    }
}
