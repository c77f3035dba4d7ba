//! A JSON value as a column's value.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::time::{IsoSpelling, TimeKind, TimeSpelling};
use super::typed_scalar::{Misfit, Spelled};
use super::types::ValueType;
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::base::words::excerpt;
use crate::input::is_missing_mark;
use crate::json::{Kind, NodeId, Tree, mongo, number, string};
use crate::rules::ColumnType;

#[derive(Clone, Copy, Debug)]
pub enum StoredScalar {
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

impl StoredScalar {
    pub fn text(range: Range<usize>) -> Self {
        Self::Text {
            length: range.len() as u32,
            start: range.start,
        }
    }

    /// The value, given the text that the cell points into. `NextId` needs the rows, and is NULL here.
    #[inline]
    pub fn value(self, text: &[u8]) -> Value<'_> {
        match self {
            StoredScalar::Null | StoredScalar::NextId => Value::Null,
            StoredScalar::Integer(integer) => Value::Integer(integer),
            StoredScalar::Real(real) => Value::Real(real),
            StoredScalar::Text { start, length } => Value::Text(&text[start..][..length as usize]),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub cell: StoredScalar,
    pub encoding: Encoding,
    pub value_type: ValueType,
}

impl Scalar {
    fn new(cell: StoredScalar, encoding: Encoding, value_type: ValueType) -> Self {
        Self {
            cell,
            encoding,
            value_type,
        }
    }

    /// Nearly every scalar, as it is stored by default. The tree's text is in the rows' from `base` on.
    ///
    /// It calls nothing, so its result stays in registers, and what a caller does not use is never worked out.
    #[inline(always)]
    pub fn usual(tree: &Tree, node: NodeId, base: usize) -> Option<Self> {
        let boolean = |value| {
            Self::new(
                StoredScalar::Integer(value),
                Encoding::Bool,
                ValueType::Boolean,
            )
        };
        Some(match tree.kind(node) {
            Kind::String if !tree.has_lone_surrogate(node) => {
                let Range { start, end } = tree.string_range(node);
                let cell = StoredScalar::text(base + start..base + end);
                Self::new(cell, Encoding::Text, ValueType::Text)
            }
            Kind::Integer if tree.is_short_number(node) => {
                let parsed = || number::short_to_integer(tree.raw(node));
                let cell = StoredScalar::Integer(tree.integer(node).unwrap_or_else(parsed));
                Self::new(cell, Encoding::Int, ValueType::Integer)
            }
            Kind::Decimal => {
                let real = match tree.double(node) {
                    Some(known) => known,
                    None if tree.is_short_number(node) => number::short_to_real(tree.raw(node)),
                    None => return None,
                };
                Self::new(StoredScalar::Real(real), Encoding::Real, ValueType::Real)
            }
            Kind::Null => Self::new(StoredScalar::Null, Encoding::Null, ValueType::Nothing),
            Kind::False => boolean(0),
            Kind::True => boolean(1),
            _ => return None,
        })
    }

    fn integer(integer: i64) -> Self {
        Self::new(
            StoredScalar::Integer(integer),
            Encoding::Int,
            ValueType::of_integer(integer),
        )
    }

    fn real(literal: &[u8]) -> Self {
        let (cell, encoding) = match literal {
            b"NaN" => return Self::new(StoredScalar::Null, Encoding::NaN, ValueType::Nothing),
            b"Infinity" => (StoredScalar::Real(f64::INFINITY), Encoding::Real),
            b"-Infinity" => (StoredScalar::Real(f64::NEG_INFINITY), Encoding::Real),
            _ => match number::to_real(literal) {
                (real, true) => (StoredScalar::Real(real), Encoding::Real),
                (real, false) => (StoredScalar::Real(real), Encoding::Exact),
            },
        };
        Self::new(cell, encoding, ValueType::Real)
    }

    fn encoded_as(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }
}

/// What is done to a scalar on its way into a column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conversion {
    /// A `type` rule.
    pub to: Option<ColumnType>,
    /// It is a table's column of numbers, where a mark such as `n/a` stands for NULL.
    pub has_missing_marks: bool,
}

/// How MongoDB's dates are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
            self == Self::Sortable
                || tree.kind(member) == Kind::String
                || self.text(tree, member).is_some()
        })
    }

    /// `None` where the column has the string as it came.
    fn text(self, tree: &Tree, date: NodeId) -> Option<String> {
        match self {
            Self::Sortable => mongo::sortable_date(tree, date),
            Self::Format1 => Some(
                jiff::Timestamp::from_millisecond(mongo::milliseconds(tree, date)?)
                    .ok()?
                    .to_string(),
            ),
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

impl<'a> Converter<'a> {
    /// A converter for a caller that keeps no cells, and so has not copied the tree's text into `scratch`.
    #[inline]
    pub fn new(tree: &'a Tree, dates: DateForm, scratch: &'a mut Vec<u8>) -> Self {
        Self {
            tree,
            base: 0,
            dates,
            text: scratch,
        }
    }

    fn borrowed(&self, range: Range<usize>) -> StoredScalar {
        StoredScalar::text(self.base + range.start..self.base + range.end)
    }

    fn written(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> StoredScalar {
        let start = self.text.len();
        write(self.text);
        StoredScalar::text(start..self.text.len())
    }

    /// A scalar or a MongoDB wrapper as it is stored by default, and any other value as JSON text.
    pub fn scalar(&mut self, node: NodeId) -> Scalar {
        let tree = self.tree;
        if let Some(usual) = Scalar::usual(tree, node, self.base) {
            return usual;
        }
        match tree.kind(node) {
            Kind::String => self.string(tree.string_range(node), tree.has_lone_surrogate(node)),
            Kind::Integer => match number::to_integer(tree.raw(node)) {
                Some(integer) => Scalar::integer(integer),
                None => Scalar::new(
                    self.borrowed(tree.raw_range(node)),
                    Encoding::Json,
                    ValueType::Digits,
                ),
            },
            Kind::Decimal | Kind::NonFinite => Scalar::real(tree.raw(node)),
            // Null and the booleans are usual, so only containers are left.
            _ => match mongo::member(tree, node) {
                Some(member) => self.unwrapped(member),
                None => self.json(node),
            },
        }
    }

    #[inline]
    pub fn string(&mut self, range: Range<usize>, has_lone_surrogate: bool) -> Scalar {
        if !has_lone_surrogate {
            return Scalar::new(self.borrowed(range), Encoding::Text, ValueType::Text);
        }
        let tree = self.tree;
        self.stand_in(&string::readable(&tree.text()[range]))
    }

    /// A text for the column, where only `__exact__` can give the value back.
    fn stand_in(&mut self, text: &str) -> Scalar {
        let cell = self.written(|out| out.extend(text.bytes()));
        Scalar::new(cell, Encoding::Exact, ValueType::Text)
    }

    pub fn json(&mut self, node: NodeId) -> Scalar {
        let tree = self.tree;
        let mut is_faithful = true;
        let cell = self.written(|out| is_faithful = tree.write_strict(node, out));
        let encoding = if is_faithful {
            Encoding::Json
        } else {
            Encoding::Exact
        };
        Scalar::new(cell, encoding, ValueType::Text)
    }

    fn unwrapped(&mut self, member: NodeId) -> Scalar {
        let tree = self.tree;
        if tree.key(member) == b"$date"
            && let Some(date) = self.dates.text(tree, member)
            && (tree.kind(member) != Kind::String || tree.string(member) != date.as_bytes())
        {
            return self.stand_in(&date);
        }
        let integer =
            || Scalar::integer(mongo::plain_integer(tree.string(member)).unwrap_or_default());
        match tree.key(member) {
            b"$oid" => self.scalar(member).encoded_as(Encoding::MongoId),
            b"$date" => self.scalar(member).encoded_as(Encoding::MongoDate),
            b"$numberLong" => integer().encoded_as(Encoding::MongoLong),
            b"$numberInt" => integer().encoded_as(Encoding::MongoInt),
            _ => Scalar::real(tree.string(member)).encoded_as(Encoding::Exact),
        }
    }

    /// A scalar or a MongoDB wrapper, as its column takes it.
    #[inline(always)]
    pub fn convert(&mut self, node: NodeId, conversion: Conversion) -> Result<Scalar> {
        let tree = self.tree;
        if conversion.has_missing_marks
            && tree.kind(node) == Kind::String
            && is_missing_mark(tree.string(node))
        {
            let value_type = conversion.to.map_or(ValueType::Nothing, ValueType::from);
            return Ok(Scalar::new(StoredScalar::Null, Encoding::Exact, value_type));
        }
        match conversion.to {
            Some(ColumnType::TryTimestamp) => Ok(self
                .iso_timestamp(node)
                .unwrap_or_else(|| self.scalar(node))),
            Some(to) => self.converted(node, to),
            None => Ok(self.scalar(node)),
        }
    }

    /// `None` unless it is a string that detection would take into a column of timestamps.
    fn iso_timestamp(&mut self, node: NodeId) -> Option<Scalar> {
        let tree = self.tree;
        let value_type = ValueType::Time(TimeKind::Utc);
        let text = (tree.kind(node) == Kind::String).then(|| tree.string(node))?;
        if text.is_empty() {
            return Some(Scalar::new(StoredScalar::Null, Encoding::Empty, value_type));
        }
        let (moment, iso) =
            IsoSpelling::read(text).filter(|(moment, _)| moment.kind == TimeKind::Utc)?;
        let cell = self.written(|out| moment.write_sortable(out));
        Some(Scalar::new(
            cell,
            Encoding::Time(TimeSpelling::Iso(iso)),
            value_type,
        ))
    }

    fn converted(&mut self, node: NodeId, to: ColumnType) -> Result<Scalar> {
        let tree = self.tree;
        let is_of_instants = matches!(to, ColumnType::Timestamp | ColumnType::Epoch(_));
        if is_of_instants && let Some(usual) = self.iso_timestamp(node) {
            return Ok(usual);
        }
        let natural = self.scalar(node);
        let value_type = ValueType::from(to);
        if natural.value_type.is_as_asked(to) || natural.value_type == ValueType::Nothing {
            return Ok(Scalar {
                value_type,
                ..natural
            });
        }
        let inner = if tree.kind(node) == Kind::Object {
            node + 1
        } else {
            node
        };
        let spelled = if tree.kind(inner) == Kind::String {
            tree.string_range(inner)
        } else {
            tree.raw_range(inner)
        };
        let text = &tree.text()[spelled.clone()];
        let digits = numeral(text, tree.kind(inner));
        let refusal = |why: Misfit| {
            let value = excerpt(tree.raw(node));
            Error::input(format!("{value} will not convert to {to}{why}"))
        };
        let cell = match to {
            ColumnType::Text => Some(self.borrowed(spelled)),
            ColumnType::Integer => digits
                .as_deref()
                .and_then(number::to_whole)
                .map(StoredScalar::Integer),
            ColumnType::Real => digits.map(|digits| StoredScalar::Real(number::to_real(&digits).0)),
            _ if text.is_empty() && tree.kind(node) == Kind::String => {
                return Ok(Scalar::new(StoredScalar::Null, Encoding::Empty, value_type));
            }
            _ => {
                let date = wrapped_date(tree, node);
                let value = Spelled {
                    kind: tree.kind(node),
                    text: date.as_ref().map_or(text, String::as_bytes),
                    number: digits.as_deref().filter(|_| date.is_none()),
                    raw: tree.raw(node),
                };
                return self.rich(&value, to).map_err(refusal);
            }
        };
        let cell = cell.ok_or_else(|| refusal(""))?;
        Ok(Scalar::new(cell, Encoding::Exact, value_type))
    }

    /// A date, a timestamp or a decimal.
    fn rich(&mut self, value: &Spelled, to: ColumnType) -> Result<Scalar, Misfit> {
        let ColumnType::Decimal(size) = to else {
            let (moment, encoding) = value.as_time(to)?;
            let cell = self.written(|out| moment.write_sortable(out));
            return Ok(Scalar::new(cell, encoding, to.into()));
        };
        let (number, encoding) = value.as_decimal(size)?;
        let cell = match number.as_real() {
            Some(real) => StoredScalar::Real(real),
            None => self.written(|out| number.write(0, out)),
        };
        Ok(Scalar::new(cell, encoding, to.into()))
    }
}

/// The text that a column has for a MongoDB date.
pub fn wrapped_date(tree: &Tree, node: NodeId) -> Option<String> {
    let member = mongo::member(tree, node).filter(|&member| tree.key(member) == b"$date")?;
    mongo::sortable_date(tree, member)
}

/// A value as a JSON number, allowing for the spaces, plus sign and leading zeros of one kept in a string.
fn numeral(text: &[u8], kind: Kind) -> Option<Vec<u8>> {
    let (sign, rest): (&[u8], _) = match (kind, text.trim_ascii()) {
        (Kind::True, _) => return Some(b"1".to_vec()),
        (Kind::False, _) => return Some(b"0".to_vec()),
        (_, [b'-', rest @ ..]) => (b"-", rest),
        (_, [b'+', rest @ ..] | rest) => (b"", rest),
    };
    let zeros = rest
        .windows(2)
        .take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit())
        .count();
    let zero: &[u8] = if rest.starts_with(b".") { b"0" } else { b"" };
    Some([sign, zero, &rest[zeros..]].concat())
        .filter(|number| number::kind_of(number).is_some() && !rest.starts_with(b"-"))
}
