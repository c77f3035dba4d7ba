//! What the schema of a Parquet file or Arrow batches says, and the JSON text of its rows cannot.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::rules::{ColumnType, DecimalSize, Path, PathRule, Rules};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum DeclaredType {
    Struct,
    Map,
    Decimal(DecimalSize),
    /// It has more digits than a column of decimals takes, so its column has them as text.
    LongDecimal,
    /// A date or a timestamp. Its values show that themselves, so it matters only while they are all null.
    Time(ColumnType),
}

impl DeclaredType {
    /// What its values are converted to.
    fn column_type(self) -> Option<ColumnType> {
        match self {
            Self::Struct | Self::Map | Self::Time(_) => None,
            Self::Decimal(size) => Some(ColumnType::Decimal(size)),
            Self::LongDecimal => Some(ColumnType::Text),
        }
    }

    /// The type that holds the values of both.
    fn joined(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Decimal(ours), Self::Decimal(theirs)) => {
                let both = ours.widened(theirs);
                let fits = ours.is_within(both) && theirs.is_within(both);
                Some(if fits {
                    Self::Decimal(both)
                } else {
                    Self::LongDecimal
                })
            }
            _ if self == other => Some(self),
            _ => (self.column_type().and(other.column_type())).map(|_| Self::LongDecimal),
        }
    }
}

impl fmt::Display for DeclaredType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Struct => f.write_str("struct"),
            Self::Map => f.write_str("map"),
            Self::Decimal(size) => ColumnType::Decimal(size).fmt(f),
            Self::LongDecimal => f.write_str("long-decimal"),
            Self::Time(kind) => kind.fmt(f),
        }
    }
}

impl From<DeclaredType> for String {
    fn from(declared: DeclaredType) -> Self {
        declared.to_string()
    }
}

impl TryFrom<String> for DeclaredType {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Ok(match (text.as_str(), text.parse()) {
            ("struct", _) => Self::Struct,
            ("map", _) => Self::Map,
            ("long-decimal", _) => Self::LongDecimal,
            (_, Ok(ColumnType::Decimal(size))) => Self::Decimal(size),
            (
                _,
                Ok(kind @ (ColumnType::Date | ColumnType::Timestamp | ColumnType::LocalTimestamp)),
            ) => Self::Time(kind),
            _ => return Err(Error::usage(format!("no input declares the type {text}"))),
        })
    }
}

/// By the path in a document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DeclaredTypes(BTreeMap<Path, DeclaredType>);

impl DeclaredTypes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the types on which a load's schemas agree. Their paths are those of rows, and `None` is any other scalar.
    ///
    /// With `has_other_sources` it takes no decimals, since those sources may have any number there.
    pub fn add_agreed(
        &mut self,
        types: Vec<(Path, Option<DeclaredType>)>,
        has_other_sources: bool,
        rules: &Rules,
    ) {
        let mut agreed: BTreeMap<Path, Option<DeclaredType>> = BTreeMap::new();
        for (path, declared) in types {
            let earlier = agreed.entry(path).or_insert(declared);
            *earlier = earlier.zip(declared).and_then(|(a, b)| a.joined(b));
        }
        let wrapper = rules.records.as_ref().map_or(&[][..], |path| &path.steps);
        for (path, declared) in agreed {
            let Some((steps, declared)) = path.steps.strip_prefix(wrapper).zip(declared) else {
                continue;
            };
            let steps = steps.to_vec();
            let path = Path { steps };
            let is_column = declared.column_type().is_some();
            let is_doubtful = is_column && has_other_sources && !self.is_settled(&path);
            if !is_doubtful && !path.steps.is_empty() {
                self.add(path, declared);
            }
        }
    }

    /// Whether stored rows were made under a type at this path.
    fn is_settled(&self, path: &Path) -> bool {
        !matches!(self.0.get(path), None | Some(DeclaredType::Time(_)))
    }

    /// A settled type stays, except that a decimal grows as far as it can.
    pub(super) fn add(&mut self, path: Path, declared: DeclaredType) {
        if !self.is_settled(&path) {
            self.0.remove(&path);
        }
        let own = self.0.entry(path).or_insert(declared);
        if let Some(both @ DeclaredType::Decimal(_)) = own.joined(declared) {
            *own = both;
        }
    }

    /// Takes back the new decimals where the column `has_values` of another type already.
    pub fn yield_to_stored(&mut self, old: &Self, has_values: impl Fn(&Path) -> bool) {
        self.0.retain(|path, declared| {
            declared.column_type().is_none() || old.is_settled(path) || !has_values(path)
        });
    }

    /// `None` unless a schema has said what the objects at this path are.
    pub fn is_map(&self, path: &Path) -> Option<bool> {
        match self.0.get(path)? {
            DeclaredType::Map => Some(true),
            DeclaredType::Struct => Some(false),
            DeclaredType::Decimal(_) | DeclaredType::LongDecimal | DeclaredType::Time(_) => None,
        }
    }

    pub(super) fn decimals(&self) -> impl Iterator<Item = (&Path, DeclaredType)> {
        let all = self.0.iter().map(|(path, &declared)| (path, declared));
        all.filter(|(_, declared)| declared.column_type().is_some())
    }

    /// The decimals as `type` rules.
    pub fn as_rules(&self, rules: &Rules) -> Vec<(Path, ColumnType)> {
        self.unruled(rules, DeclaredType::column_type)
    }

    pub fn times(&self, rules: &Rules) -> Vec<(Path, ColumnType)> {
        self.unruled(rules, |declared| match declared {
            DeclaredType::Time(kind) => Some(kind),
            _ => None,
        })
    }

    /// Those that `pick` takes, where the table's own rules leave the values and their types alone.
    fn unruled(
        &self,
        rules: &Rules,
        pick: fn(DeclaredType) -> Option<ColumnType>,
    ) -> Vec<(Path, ColumnType)> {
        use PathRule::{AsObject, Header, Mask, Pivot, Transpose, Type, Unwrap};
        let all = self.0.iter();
        let mut picked =
            Vec::from_iter(all.filter_map(|(path, &own)| Some((path.clone(), pick(own)?))));
        if rules.envelope.is_some() || picked.is_empty() {
            return Vec::new();
        }
        let changing = rules.matcher(|action| {
            matches!(
                action,
                Mask | Pivot | Unwrap | Header | Transpose | AsObject
            )
        });
        let typing = rules.matcher(|action| matches!(action, Type(_)));
        picked.retain(|(path, _)| {
            let end = typing.along(path).last();
            changing.covering(path).is_none() && !end.is_some_and(|at| typing.is_match(&at))
        });
        picked
    }
}
