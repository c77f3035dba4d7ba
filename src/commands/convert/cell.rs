//! A stored value, with what SQLite does not tell by itself.

use std::borrow::Cow;

use crate::json::printing;
use crate::rules::DecimalSize;
use crate::schema::plan::{ExactNumber, Moment, ValueType};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutputCell<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    /// An integer past 64 bits.
    Digits(&'a str),
    Real(f64),
    /// It fits the size, which is that of a `type` rule.
    Decimal(ExactNumber, DecimalSize),
    /// Only `ColumnSummary::typed` makes these.
    Time(Moment),
    Text(&'a str),
    /// Only the user stores these. They are handed on as hexadecimal text, as `export` does.
    Blob(&'a [u8]),
}

impl<'a> OutputCell<'a> {
    pub fn value_type(self) -> ValueType {
        match self {
            Self::Null => ValueType::Nothing,
            Self::Boolean(_) => ValueType::Boolean,
            Self::Integer(integer) => ValueType::of_integer(integer),
            Self::Digits(_) => ValueType::Digits,
            Self::Real(_) => ValueType::Real,
            Self::Decimal(_, size) => ValueType::Decimal(size),
            Self::Time(moment) => ValueType::Time(moment.kind),
            Self::Text(_) | Self::Blob(_) => ValueType::Text,
        }
    }

    /// A text as it is, NULL as nothing, and any other value as JSON spells it.
    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Boolean(true) => out.extend_from_slice(b"true"),
            Self::Boolean(false) => out.extend_from_slice(b"false"),
            Self::Integer(integer) => printing::write_integer(integer, out),
            Self::Real(real) => printing::write_real(real, out),
            Self::Decimal(number, size) => number.write(size.scale(), out),
            Self::Time(moment) => moment.write_sortable(out),
            Self::Digits(text) | Self::Text(text) => out.extend_from_slice(text.as_bytes()),
            Self::Blob(bytes) => out.extend(hex::encode(bytes).bytes()),
        }
    }

    /// What `write` writes.
    pub fn text(self) -> Cow<'a, str> {
        if let Self::Digits(text) | Self::Text(text) = self {
            return Cow::Borrowed(text);
        }
        let mut text = Vec::new();
        self.write(&mut text);
        Cow::Owned(String::from_utf8_lossy(&text).into_owned())
    }
}
