//! Turns what a query gives of a column into the value that was written.

use super::column_type::{EPOCH_DAYS, EPOCH_MICROSECONDS, PostgresType};
use super::{jsonb, numeric};
use crate::base::value::Value;
use crate::json::{Kind, Tree, number};
use crate::schema::plan::{
    Column, Encoding, ExactNumber, IsoSpelling, Moment, StoredType, TimeKind,
};

#[derive(Clone, Copy)]
pub struct CellReader {
    pub kind: PostgresType,
    /// Only the row's shape tells of which type a value is.
    pub needs_shape: bool,
}

impl CellReader {
    pub fn new(column: &Column, kind: PostgresType) -> Self {
        let needs_shape = match kind {
            PostgresType::Plain(StoredType::Numeric) => true,
            PostgresType::Plain(StoredType::Text) | PostgresType::Jsonb => {
                !column.types.is_empty() && !column.types.fit(StoredType::Text)
            }
            PostgresType::Plain(_) => false,
        };
        Self { kind, needs_shape }
    }

    /// Whether `read` gives what it is given, unless the value is kept verbatim.
    pub fn is_plain(self) -> bool {
        let is_rich = matches!(self.kind, PostgresType::Plain(own) if own.is_rich());
        !(self.needs_shape || is_rich || self.kind == PostgresType::Jsonb)
    }

    /// `verbatim` counts only while the column has what stands for it, so that the user's edits show.
    pub fn read<'v>(
        self,
        selected: Value<'v>,
        verbatim: Option<&'v [u8]>,
        encoding: Encoding,
        buffer: &'v mut Vec<u8>,
    ) -> Value<'v> {
        buffer.clear();
        let text: &[u8] = match (self.kind, selected) {
            (PostgresType::Plain(StoredType::Time(kind)), Value::Integer(count)) => {
                write_time(kind, count, buffer);
                buffer
            }
            (PostgresType::Plain(StoredType::Decimal(_)), Value::Text(text)) => {
                return decimal(text);
            }
            (PostgresType::Jsonb, Value::Text(text)) => {
                if jsonb::write(text, &mut Tree::default(), buffer) {
                    buffer
                } else {
                    text
                }
            }
            (_, Value::Text(text)) => text,
            _ => return selected,
        };
        let text = verbatim
            .filter(|own| self.stands_for(text, own))
            .unwrap_or(text);
        if self.needs_shape {
            self.typed(text, encoding)
        } else {
            Value::Text(text)
        }
    }

    /// It holds also after the column has changed its type.
    fn stands_for(self, stored: &[u8], verbatim: &[u8]) -> bool {
        if self.kind == PostgresType::Jsonb {
            let mut form = Vec::new();
            if jsonb::write(verbatim, &mut Tree::default(), &mut form) && form == stored {
                return true;
            }
            form.clear();
            jsonb::write_string(verbatim, &mut form);
            return form == stored;
        }
        let moment = |text| IsoSpelling::read(text).map(|(moment, _)| moment.truncated(6));
        jsonb::storable(verbatim).as_bytes() == stored
            || moment(stored).is_some_and(|stored| moment(verbatim) == Some(stored))
            || (verbatim == b"-0.0" && real(stored) == Some(0.0))
            || (stored.ends_with(b"Infinity") && !numeric::fits(verbatim))
    }

    fn typed(self, text: &[u8], encoding: Encoding) -> Value<'_> {
        let kind = number::kind_of(text);
        let is_numeric = self.kind == PostgresType::Plain(StoredType::Numeric);
        let number = || {
            let integer = (kind == Some(Kind::Integer)).then(|| number::to_integer(text));
            integer
                .flatten()
                .map(Value::Integer)
                .or_else(|| real(text).map(Value::Real))
        };
        let typed = match encoding {
            Encoding::Bool if matches!(text, b"true" | b"false") => {
                Some(Value::Integer((text == b"true").into()))
            }
            Encoding::Int | Encoding::MongoInt | Encoding::MongoLong => kind
                .and_then(|_| number::to_whole(text))
                .map(Value::Integer)
                .or_else(number),
            Encoding::Real => real(text).map(Value::Real),
            Encoding::DecimalText(_) => Some(decimal(text)),
            Encoding::Json if is_numeric => Some(Value::Text(trimmed(text))),
            Encoding::Exact => number(),
            _ if is_numeric => number(),
            _ => None,
        };
        typed.unwrap_or(Value::Text(text))
    }
}

fn real(text: &[u8]) -> Option<f64> {
    let is_number = number::kind_of(text).is_some() || matches!(text, b"Infinity" | b"-Infinity");
    str::from_utf8(text)
        .ok()
        .filter(|_| is_number)?
        .parse()
        .ok()
}

/// Without the zeros at the end of its fraction.
fn trimmed(mut number: &[u8]) -> &[u8] {
    if number.contains(&b'.') {
        while let Some(shorter) = number.strip_suffix(b"0") {
            number = shorter;
        }
    }
    number.strip_suffix(b".").unwrap_or(number)
}

/// A double where that has all its digits, and else a text.
fn decimal(text: &[u8]) -> Value<'_> {
    let real = ExactNumber::parse(text).and_then(ExactNumber::as_real);
    real.map_or(Value::Text(trimmed(text)), Value::Real)
}

fn write_time(kind: TimeKind, count: i64, out: &mut Vec<u8>) {
    let microseconds = match kind {
        TimeKind::Date => i128::from(count + EPOCH_DAYS) * 86_400_000_000,
        TimeKind::Utc | TimeKind::Local => i128::from(count) + i128::from(EPOCH_MICROSECONDS),
    };
    match Moment::from_nanoseconds(kind, microseconds * 1000) {
        Some(moment) => moment.write_sortable(out),
        // Only the user stores a time outside the years 1 to 9999.
        None if count < 0 => out.extend_from_slice(b"-infinity"),
        None => out.extend_from_slice(b"infinity"),
    }
}
