//! A row's shape: which keys it has, in what order, and where each value is. It is what lets export
//! tell null from absent, `[]` from `{}`, and `true` from `1`.

use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::schema::{ColumnId, TableId};
use super::table_key::Nesting;
use crate::rules::Path;

/// What a row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowBody {
    /// An object, whose members are the parts.
    Object,
    /// Whatever its one part holds.
    Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Part {
    Column(Encoding, ColumnId),
    /// In child rows.
    Rows(Nesting, Path, TableId),
    /// A flattened object; its members are the parts that follow with longer paths.
    Inline(Path),
    /// This many members of `__spill__` come here.
    Spilled(usize),
    /// A spread array; its elements are the `length` parts that follow.
    Spread {
        keys: Path,
        length: usize,
    },
    /// A string that a column of one type has as its number, with so many digits after the point.
    Numeral {
        column: ColumnId,
        places: u8,
    },
    /// The part that follows is the one element of an array.
    List {
        list: Path,
    },
    /// An entry of the map before it that is an empty list, and so has no row.
    EmptyEntry {
        empty: Path,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape(pub RowBody, pub Vec<Part>);
