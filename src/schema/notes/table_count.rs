//! The tree of tables, with their sizes.

use serde::Serialize;

use crate::schema::plan::Schema;

/// A table, as it is after the load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TableCount {
    /// Its name in the database.
    pub name: String,
    /// The table that it hangs under in the tree; `None` for a root table.
    pub parent: Option<String>,
    /// All the tables that it hangs under, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<String>,
    /// All its rows, not only this load's.
    pub rows: u64,
}

impl TableCount {
    pub(crate) fn tree(schema: &Schema) -> Vec<Self> {
        let mut counts = Vec::new();
        for (table, parent) in schema.tree() {
            let table = &schema.tables[table];
            let parents = table
                .parents
                .iter()
                .map(|&parent| schema.tables[parent].name.clone());
            counts.push(Self {
                name: table.name.clone(),
                parent: parent.map(|parent| schema.tables[parent].name.clone()),
                parents: if table.parents.len() > 1 {
                    parents.collect()
                } else {
                    Vec::new()
                },
                rows: table.row_count.max(0) as u64,
            });
        }
        counts
    }
}
