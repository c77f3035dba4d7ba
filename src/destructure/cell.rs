//! A JSON value as a column's value, and back.

use std::ops::Range;

use rusqlite::types::ValueRef;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::json::{Kind, NodeId, Tree, mongo, number, string};
use crate::rules::ColumnType;
use crate::words::excerpt;

#[derive(Clone, Copy, Debug)]
pub enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    /// A stretch of the rows' text.
    Text {
        length: u32,
        start: usize,
    },
    /// The id of the shared row that follows this one.
    NextId,
}

impl Cell {
    pub(super) fn text(range: Range<usize>) -> Self {
        Self::Text { length: range.len() as u32, start: range.start }
    }

    /// The value, given the text that the cell points into. `NextId` needs the rows, and is NULL here.
    #[inline]
    pub fn value(self, text: &[u8]) -> ValueRef<'_> {
        match self {
            Cell::Null | Cell::NextId => ValueRef::Null,
            Cell::Integer(integer) => ValueRef::Integer(integer),
            Cell::Real(real) => ValueRef::Real(real),
            Cell::Text { start, length } => ValueRef::Text(&text[start..][..length as usize]),
        }
    }
}

/// What a value asks of its column's declared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Nothing = 0,
    Text = 1,
    /// An integer past 64 bits, stored as text.
    Digits = 2,
    Integer = 4,
    /// An integer that a double would round.
    WideInteger = 8,
    Real = 16,
    Boolean = 32,
}

/// How the JSON value is rebuilt from the column's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Holds {
    Null,
    Bool,
    Int,
    Real,
    NaN,
    Text,
    /// The column is JSON text: a kept subtree, or the digits of a huge integer.
    Json,
    /// The column cannot give it back, so the row's `__exact__` does.
    Exact,
    #[serde(rename = "$oid")]
    MongoId,
    #[serde(rename = "$date")]
    MongoDate,
    #[serde(rename = "$numberLong")]
    MongoLong,
    #[serde(rename = "$numberInt")]
    MongoInt,
}

impl Holds {
    /// Writes a column's value as JSON. One that the user changed to another type comes out as what it now is.
    #[inline]
    pub fn write(self, value: ValueRef, out: &mut Vec<u8>) {
        let mut wrapped = |key: &str, text: &[u8]| {
            out.extend(format!("{{\"{key}\":").bytes());
            string::write_quoted(text, out);
            out.push(b'}');
        };
        match (self, value) {
            (Holds::MongoId, ValueRef::Text(text)) => wrapped("$oid", text),
            (Holds::MongoDate, ValueRef::Text(text)) => wrapped("$date", text),
            (Holds::MongoLong | Holds::MongoInt, ValueRef::Integer(_) | ValueRef::Real(_)) => {
                let mut digits = Vec::new();
                Holds::Int.write(value, &mut digits);
                wrapped(if self == Holds::MongoLong { "$numberLong" } else { "$numberInt" }, &digits);
            }
            (Holds::NaN, ValueRef::Null) => out.extend_from_slice(b"NaN"),
            (Holds::Bool, ValueRef::Integer(0)) => out.extend_from_slice(b"false"),
            (Holds::Bool, ValueRef::Integer(1)) => out.extend_from_slice(b"true"),
            (Holds::Int, ValueRef::Real(real)) if real as i64 as f64 == real => number::write_integer(real as i64, out),
            (Holds::Json, ValueRef::Text(text)) if Tree::default().parse(text).is_ok() => out.extend_from_slice(text),
            (_, ValueRef::Null) => out.extend_from_slice(b"null"),
            (_, ValueRef::Integer(integer)) => number::write_integer(integer, out),
            (_, ValueRef::Real(real)) => number::write_real(real, out),
            (_, ValueRef::Text(text)) => {
                out.push(b'"');
                string::write_escaped(text, out);
                out.push(b'"');
            }
            (_, ValueRef::Blob(bytes)) => string::write_quoted(hex::encode(bytes).as_bytes(), out),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub cell: Cell,
    pub holds: Holds,
    pub class: Class,
}

impl Scalar {
    fn new(cell: Cell, holds: Holds, class: Class) -> Self {
        Self { cell, holds, class }
    }

    fn integer(integer: i64) -> Self {
        let fits_double = integer.unsigned_abs() <= 1 << 53 || integer as f64 as i128 == i128::from(integer);
        Self::new(Cell::Integer(integer), Holds::Int, if fits_double { Class::Integer } else { Class::WideInteger })
    }

    fn real(literal: &[u8]) -> Self {
        let (cell, holds) = match literal {
            b"NaN" => (Cell::Null, Holds::NaN),
            b"Infinity" => (Cell::Real(f64::INFINITY), Holds::Real),
            b"-Infinity" => (Cell::Real(f64::NEG_INFINITY), Holds::Real),
            _ => match number::to_real(literal) {
                (real, true) => (Cell::Real(real), Holds::Real),
                (real, false) => (Cell::Real(real), Holds::Exact),
            },
        };
        Self::new(cell, holds, Class::Real)
    }

    fn holding(self, holds: Holds) -> Self {
        Self { holds, ..self }
    }
}

pub use crate::json::mongo::member as mongo_member;

/// How MongoDB's dates are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DateForm {
    #[default]
    Sortable,
    /// As rows stored in format 1 have them: a string as it came, and a number with its fraction trimmed.
    Format1,
}

impl DateForm {
    /// Whether an object is a wrapper. In format 1 a date past the range of a `Timestamp` was none.
    #[inline]
    pub fn is_scalar(self, tree: &Tree, object: NodeId) -> bool {
        mongo::member(tree, object).is_some_and(|member| {
            self == Self::Sortable || tree.kind(member) == Kind::String || self.text(tree, member).is_some()
        })
    }

    /// `None` where the column has the string as it came.
    fn text(self, tree: &Tree, date: NodeId) -> Option<String> {
        match self {
            Self::Sortable => mongo::sortable_date(tree, date),
            Self::Format1 => {
                Some(jiff::Timestamp::from_millisecond(mongo::milliseconds(tree, date)?).ok()?.to_string())
            }
        }
    }
}

/// Turns nodes into cells. The tree's text is already in `text`, from `base` on.
pub struct Converter<'a> {
    pub tree: &'a Tree,
    pub base: usize,
    pub dates: DateForm,
    pub text: &'a mut Vec<u8>,
}

impl Converter<'_> {
    pub fn borrowed(&self, range: Range<usize>) -> Cell {
        Cell::text(self.base + range.start..self.base + range.end)
    }

    pub fn written(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Cell {
        let start = self.text.len();
        write(self.text);
        Cell::text(start..self.text.len())
    }

    /// A scalar or a MongoDB wrapper as it is stored by default, and any other value as JSON text.
    #[inline]
    pub fn scalar(&mut self, node: NodeId) -> Scalar {
        let tree = self.tree;
        match tree.kind(node) {
            Kind::String => self.string(tree.string_range(node), tree.has_lone_surrogate(node)),
            Kind::Null => Scalar::new(Cell::Null, Holds::Null, Class::Nothing),
            Kind::False => Scalar::new(Cell::Integer(0), Holds::Bool, Class::Boolean),
            Kind::True => Scalar::new(Cell::Integer(1), Holds::Bool, Class::Boolean),
            Kind::Integer => match number::to_integer(tree.raw(node)) {
                Some(integer) => Scalar::integer(integer),
                None => Scalar::new(self.borrowed(tree.raw_range(node)), Holds::Json, Class::Digits),
            },
            Kind::Decimal | Kind::NonFinite => Scalar::real(tree.raw(node)),
            Kind::Object | Kind::Array => match mongo_member(tree, node) {
                Some(member) => self.unwrapped(member),
                None => self.json(node),
            },
        }
    }

    #[inline]
    pub fn string(&mut self, range: Range<usize>, has_lone_surrogate: bool) -> Scalar {
        if !has_lone_surrogate {
            return Scalar::new(self.borrowed(range), Holds::Text, Class::Text);
        }
        let readable = string::readable(&self.tree.text()[range]);
        Scalar::new(self.written(|out| out.extend(readable.bytes())), Holds::Exact, Class::Text)
    }

    pub fn json(&mut self, node: NodeId) -> Scalar {
        let (tree, mut is_faithful) = (self.tree, true);
        let cell = self.written(|out| is_faithful = tree.write_strict(node, out));
        Scalar::new(cell, if is_faithful { Holds::Json } else { Holds::Exact }, Class::Text)
    }

    fn unwrapped(&mut self, member: NodeId) -> Scalar {
        let tree = self.tree;
        if tree.key(member) == b"$date"
            && let Some(date) = self.dates.text(tree, member)
            && (tree.kind(member) != Kind::String || tree.string(member) != date.as_bytes())
        {
            return Scalar::new(self.written(|out| out.extend(date.bytes())), Holds::Exact, Class::Text);
        }
        let integer = || Scalar::integer(mongo::plain_integer(tree.string(member)).unwrap_or_default());
        match tree.key(member) {
            b"$oid" => self.scalar(member).holding(Holds::MongoId),
            b"$date" => self.scalar(member).holding(Holds::MongoDate),
            b"$numberLong" => integer().holding(Holds::MongoLong),
            b"$numberInt" => integer().holding(Holds::MongoInt),
            _ => Scalar::real(tree.string(member)).holding(Holds::Exact),
        }
    }

    /// Applies a `type` rule to a scalar or a MongoDB wrapper.
    pub fn converted(&mut self, node: NodeId, to: ColumnType) -> Result<Scalar> {
        let tree = self.tree;
        let natural = self.scalar(node);
        let class = match to {
            ColumnType::Text => Class::Text,
            ColumnType::Integer => Class::Integer,
            ColumnType::Real => Class::Real,
        };
        let is_fit = natural.class == class || (to, natural.class) == (ColumnType::Integer, Class::WideInteger);
        if is_fit || natural.holds == Holds::Null {
            return Ok(Scalar { class, ..natural });
        }
        let inner = if tree.kind(node) == Kind::Object { node + 1 } else { node };
        let spelled = if tree.kind(inner) == Kind::String { tree.string_range(inner) } else { tree.raw_range(inner) };
        let digits = numeral(&tree.text()[spelled.clone()], tree.kind(inner));
        let cell = match to {
            ColumnType::Text => Some(self.borrowed(spelled)),
            ColumnType::Integer => digits.as_deref().and_then(number::to_whole).map(Cell::Integer),
            ColumnType::Real => digits.map(|digits| Cell::Real(number::to_real(&digits).0)),
        };
        let unfit = || Error::input(format!("{} will not convert to {to}", excerpt(tree.raw(node))));
        Ok(Scalar::new(cell.ok_or_else(unfit)?, Holds::Exact, class))
    }
}

/// A value as a JSON number, allowing for the spaces, plus sign and leading zeros of one kept in a string.
fn numeral(text: &[u8], kind: Kind) -> Option<Vec<u8>> {
    let (sign, rest): (&[u8], _) = match (kind, text.trim_ascii()) {
        (Kind::True, _) => return Some(b"1".to_vec()),
        (Kind::False, _) => return Some(b"0".to_vec()),
        (_, [b'-', rest @ ..]) => (b"-", rest),
        (_, [b'+', rest @ ..] | rest) => (b"", rest),
    };
    let zeros = rest.windows(2).take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit()).count();
    let zero: &[u8] = if rest.starts_with(b".") { b"0" } else { b"" };
    Some([sign, zero, &rest[zeros..]].concat())
        .filter(|number| number::kind_of(number).is_some() && !rest.starts_with(b"-"))
}
