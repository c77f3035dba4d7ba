//! A row's shape: which keys it has, in what order, and where each value is. It is what lets export
//! tell null from absent, `[]` from `{}`, and `true` from `1`.

use serde::{Deserialize, Serialize};

use crate::destructure::{Body, Holds, Nesting};
use crate::rules::Path;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Part {
    /// In the column at this position of the table's columns.
    Column(Holds, usize),
    /// In child rows, in the table of this number.
    Rows(Nesting, Path, usize),
    /// A flattened object; its members are the parts that follow with longer paths.
    Inline(Path),
    /// This many members of `__spill__` come here.
    Spilled(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape(pub Body, pub Vec<Part>);
