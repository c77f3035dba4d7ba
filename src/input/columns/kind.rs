//! What the text in a column stands for.

use serde::{Deserialize, Serialize};

use crate::input::options::Decimal;

/// Databases store these names, and ids follow from them: never change what a kind makes of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnKind {
    String,
    /// Strings that a database gave as such, whatever they look like.
    TypedString,
    /// JSON, or a mark for a missing value.
    Nested,
    /// Numbers that have not shown their decimal mark.
    Numeric,
    NumericPoint,
    NumericComma,
    /// A cell is a number only in its one canonical spelling, so that cells which differ stay different keys.
    NumericKey,
    /// The kinds of version 0.1.
    #[serde(rename = "text")]
    OldText,
    #[serde(rename = "number")]
    OldNumber,
    #[serde(rename = "json")]
    OldJson,
}

impl ColumnKind {
    pub fn is_old(self) -> bool {
        matches!(self, Self::OldText | Self::OldNumber | Self::OldJson)
    }

    /// Whether it reads numbers in any spelling, and has marks for a missing one.
    pub fn is_numeric(self) -> bool {
        matches!(
            self,
            Self::Numeric | Self::NumericPoint | Self::NumericComma
        )
    }

    pub fn decimal(self) -> Option<Decimal> {
        match self {
            Self::NumericPoint => Some(Decimal::Point),
            Self::NumericComma => Some(Decimal::Comma),
            _ => None,
        }
    }
}
