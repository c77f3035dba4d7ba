//! What the documents need of one table, column or link.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::rules::{ColumnType, Path};
use crate::schema::plan::{Census, KeyId, Nesting, ValueKind};
use crate::schema::survey::Node;

/// How much a column or a link is used, and where its key stands.
#[derive(Clone, Debug, Default)]
pub struct Need {
    pub uses: u64,
    /// The positions of the keys on the way from the row.
    pub position: Vec<u32>,
    pub census: Census,
    pub is_inexact: bool,
}

impl Need {
    /// Where two want one name or the last place, the more frequent wins, then the one whose key stands first,
    /// then the shorter and lower name. So nothing depends on the order of the documents.
    pub fn precedence(&self, keys: &Path) -> (Reverse<u64>, Vec<u32>, usize, Path) {
        (
            Reverse(self.uses),
            self.position.clone(),
            keys.to_string().len(),
            keys.clone(),
        )
    }

    fn add(&mut self, uses: u64, position: &[u32]) {
        self.uses += uses;
        if position > &self.position[..] {
            self.position = position.to_vec();
        }
    }
}

#[derive(Debug, Default)]
pub struct TableNeeds {
    pub rows: u64,
    /// How many of those are the elements of short arrays, which have become columns instead.
    pub spread_elements: u64,
    /// The columns, by the keys from the row; empty for its own value.
    pub fields: HashMap<Path, Need>,
    pub links: HashMap<(Path, Nesting, KeyId), Need>,
    /// The copied values, by the position of the `carry` rule.
    pub carried: BTreeMap<usize, Census>,
    pub has_inexact_key: bool,
}

impl TableNeeds {
    /// `values` are as [`stored_values`] gives them.
    pub fn add_field(&mut self, keys: Path, uses: u64, position: &[u32], values: (Census, bool)) {
        let (census, is_inexact) = values;
        let need = self.fields.entry(keys).or_default();
        need.add(uses, position);
        need.census.merge(&census);
        need.is_inexact |= is_inexact;
    }

    pub fn add_link(&mut self, link: (Path, Nesting, KeyId), uses: u64, position: &[u32]) {
        self.links.entry(link).or_default().add(uses, position);
    }
}

/// What a node's nulls or scalars are in a column, and whether it cannot give one of them back.
pub fn stored_values(node: &Node, kind: ValueKind, to: Option<ColumnType>) -> (Census, bool) {
    let (census, is_inexact) = match kind {
        ValueKind::Scalar => (node.census, node.is_inexact),
        _ => (Census::default(), false),
    };
    let Some(to) = to else {
        return (census, is_inexact);
    };
    let mut types = census.plain_types().iter();
    let is_converted = types.any(|value_type| !value_type.is_as_asked(to));
    (census.converted(to), is_inexact || is_converted)
}
