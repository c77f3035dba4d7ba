//! The tables and columns that one query can read. A database made for that query alone needs no other values.

use foldhash::HashSet;

#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    /// Of tables and columns alike, in lower case. Other words among them do no harm.
    pub names: HashSet<String>,
    pub has_every_column: bool,
    /// It does more with ids than join on them, so integers must also count the rows that it does not read.
    pub shows_ids: bool,
    pub grouped_by: Option<GroupedBy>,
}

/// The one column that a query groups by.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupedBy {
    /// In lower case.
    pub name: String,
    /// SQLite takes the groups from the greatest value down.
    pub is_descending: bool,
}

impl Projection {
    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
    }
}
