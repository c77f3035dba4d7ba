//! Writes values as the fields of a binary `COPY`.

use std::io::Write;

use super::column_type::{EPOCH_DAYS, EPOCH_MICROSECONDS, PostgresType};
use super::sibling::TextSibling;
use super::{jsonb, numeric};
use crate::base::value::{Value, append};
use crate::json::{Tree, number, string};
use crate::schema::plan::{Encoding, IsoSpelling, StoredType, TimeKind, TimeSpelling};

#[inline(always)]
pub fn write_null(out: &mut Vec<u8>) {
    out.extend_from_slice(&[0xFF; 4]);
}

/// A text or a `bytea`.
#[inline(always)]
pub fn write_field(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
    append(out, bytes);
}

/// A `bigint`.
#[inline(always)]
pub fn write_integer(integer: i64, out: &mut Vec<u8>) {
    write_field(&integer.to_be_bytes(), out);
}

/// An `integer`.
#[inline(always)]
pub fn write_small(integer: i64, out: &mut Vec<u8>) {
    write_field(&(integer as i32).to_be_bytes(), out);
}

#[derive(Default)]
pub struct CellWriter {
    /// The members of the row's `__verbatim__` so far, each led by a comma.
    pub verbatim: Vec<u8>,
    spelled: Vec<u8>,
    field: Vec<u8>,
    tree: Tree,
}

impl CellWriter {
    /// Returns the encoding that gives the value back from the column. `None` if the column is of another type.
    #[inline(always)]
    pub fn write(
        &mut self,
        (name, kind): (&str, PostgresType),
        value: Value,
        encoding: Encoding,
        out: &mut Vec<u8>,
    ) -> Option<Encoding> {
        use PostgresType::{Jsonb, Plain};
        match (kind, value) {
            (_, Value::Null) => write_null(out),
            (Plain(StoredType::Text), Value::Text(text)) if !text.contains(&0) => {
                write_field(text, out)
            }
            (Plain(StoredType::Text), Value::Text(text)) => {
                self.keep(name, text);
                write_field(jsonb::storable(text).as_bytes(), out);
            }
            (Plain(StoredType::Text), _) => {
                self.spell(value, encoding);
                write_field(&self.spelled, out);
            }
            (Plain(StoredType::Integer), Value::Integer(integer)) => write_integer(integer, out),
            (Plain(StoredType::Boolean), Value::Integer(bit)) => {
                write_field(&[u8::from(bit != 0)], out)
            }
            (Plain(StoredType::Real), Value::Real(real)) => write_field(&real.to_be_bytes(), out),
            (Plain(StoredType::Real), Value::Integer(integer)) => {
                write_field(&(integer as f64).to_be_bytes(), out);
            }
            (Plain(StoredType::Time(kind)), Value::Text(text)) => {
                return self.write_time(name, kind, text, encoding, out);
            }
            (Plain(StoredType::Numeric | StoredType::Decimal(_)), _) => {
                self.write_numeric(name, value, out)?
            }
            (Jsonb, _) => self.write_json(name, value, encoding, out),
            _ => return None,
        }
        Some(encoding)
    }

    /// Writes two fields, of which the first has a time and the second any other value.
    #[inline(never)]
    pub fn write_with_sibling(
        &mut self,
        (name, sibling): (&str, &TextSibling),
        value: Value,
        encoding: Encoding,
        out: &mut Vec<u8>,
    ) -> Option<Encoding> {
        let as_time = self.write((name, sibling.time_type), value, encoding, out);
        write_null(out);
        let text = PostgresType::Plain(StoredType::Text);
        as_time.or_else(|| self.write((name, text), value, encoding, out))
    }

    #[cold]
    fn keep(&mut self, name: &str, text: &[u8]) {
        self.verbatim.push(b',');
        string::write_quoted(name.as_bytes(), &mut self.verbatim);
        self.verbatim.push(b':');
        string::write_quoted(text, &mut self.verbatim);
    }

    /// Puts a text in `spelled` as it is, and any other value as JSON spells it.
    fn spell(&mut self, value: Value, encoding: Encoding) {
        self.spelled.clear();
        match (value, encoding) {
            (Value::Text(text), _) => self.spelled.extend_from_slice(text),
            (_, Encoding::Bool) => encoding.write(value, &mut self.spelled),
            _ => Encoding::Text.write(value, &mut self.spelled),
        }
    }

    #[inline]
    fn write_time(
        &mut self,
        name: &str,
        kind: TimeKind,
        text: &[u8],
        encoding: Encoding,
        out: &mut Vec<u8>,
    ) -> Option<Encoding> {
        if text.is_empty() {
            write_null(out);
            return Some(Encoding::Empty);
        }
        let (moment, spelling) =
            IsoSpelling::read(text).filter(|(moment, _)| moment.kind == kind)?;
        if moment.extra_nanoseconds() > 0 {
            self.keep(name, text);
        }
        if kind == TimeKind::Date {
            write_small(moment.as_days() - EPOCH_DAYS, out);
        } else {
            write_integer(moment.as_microseconds() - EPOCH_MICROSECONDS, out);
        }
        // A detected time has come as its string. A date has only one spelling.
        Some(match encoding {
            Encoding::Text if kind != TimeKind::Date => Encoding::Time(TimeSpelling::Iso(spelling)),
            Encoding::MongoDate => Encoding::Time(TimeSpelling::Mongo),
            _ => encoding,
        })
    }

    fn write_numeric(&mut self, name: &str, value: Value, out: &mut Vec<u8>) -> Option<()> {
        self.spell(value, Encoding::Text);
        match value {
            Value::Real(real) => {
                if real == 0.0 && real.is_sign_negative() {
                    self.keep(name, b"-0.0");
                }
                self.spelled.clear();
                write!(self.spelled, "{real}").ok()?;
                // The point tells it from an integer with the same digits.
                if real.is_finite() && real.fract() == 0.0 {
                    self.spelled.extend_from_slice(b".0");
                }
            }
            Value::Text(text) => {
                number::kind_of(text).filter(|_| memchr::memchr2(b'e', b'E', text).is_none())?;
                if !numeric::fits(text) {
                    self.keep(name, text);
                    self.spelled.truncate(usize::from(text[0] == b'-'));
                    self.spelled.extend_from_slice(b"inf");
                }
            }
            _ => {}
        }
        self.field.clear();
        numeric::write(&self.spelled, &mut self.field);
        write_field(&self.field, out);
        Some(())
    }

    fn write_json(&mut self, name: &str, value: Value, encoding: Encoding, out: &mut Vec<u8>) {
        /// The version of the binary form.
        const VERSION: u8 = 1;
        self.spell(value, encoding);
        self.field.clear();
        self.field.push(VERSION);
        let is_json = matches!(encoding, Encoding::Json | Encoding::Exact)
            || !matches!(value, Value::Text(_));
        if !(is_json && jsonb::write(&self.spelled, &mut self.tree, &mut self.field)) {
            jsonb::write_string(&self.spelled, &mut self.field);
        }
        write_field(&self.field, out);
        if self.field[1..] != self.spelled {
            let spelled = std::mem::take(&mut self.spelled);
            self.keep(name, &spelled);
            self.spelled = spelled;
        }
    }
}
