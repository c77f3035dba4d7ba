//! What a destination remembers of each root table, and of each file or stream that was loaded into one.

use serde::{Deserialize, Serialize};

use super::stored::{DocumentId, SourceEnd, SourceId};
use crate::input::{ColumnKinds, Dialect};
use crate::rules::{Rules, stored};
use crate::schema::plan::{MapChoices, Plan, Schema};

/// A root table's number in the catalog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RootId(pub i64);

impl RootId {
    pub fn of(document: DocumentId) -> Self {
        Self(document.0 >> DocumentId::PLACE_BITS)
    }

    /// The numbers between which its documents lie.
    pub fn documents(self) -> [DocumentId; 2] {
        [
            DocumentId(self.0 << DocumentId::PLACE_BITS),
            DocumentId(((self.0 + 1) << DocumentId::PLACE_BITS) - 1),
        ]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Root {
    pub id: RootId,
    pub name: String,
    #[serde(with = "stored")]
    pub rules: Rules,
    pub maps: MapChoices,
    pub column_kinds: ColumnKinds,
    pub history_since: Option<i64>,
    /// The wide views, once they have been asked for.
    pub views: Option<Vec<String>>,
}

impl Root {
    pub fn is_named(&self, table: &str) -> bool {
        self.name.eq_ignore_ascii_case(table)
    }

    pub fn plan(&self, schema: &Schema) -> Plan {
        Plan::of(
            schema.clone(),
            self.rules.clone(),
            self.maps.clone(),
            self.column_kinds.clone(),
        )
    }

    /// Takes what a plan has decided, but for its schema.
    pub fn adopt(&mut self, plan: &Plan) {
        self.rules.clone_from(&plan.rules);
        self.maps.clone_from(&plan.maps);
        self.column_kinds.clone_from(&plan.column_kinds);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceRecord {
    pub id: SourceId,
    /// `None` for an unnamed stream.
    pub name: Option<String>,
    pub root: RootId,
    /// The name is a path, not one that `--source` gave.
    pub is_file: bool,
    pub seed: Option<String>,
    pub dialect: Dialect,
    /// As last loaded, its natural ids told its documents apart.
    pub ids_unique: bool,
    /// As last loaded, the `records` rule found nothing but arrays.
    pub had_lists: bool,
    pub last_load: i64,
    /// A hash of the file's absolute path.
    pub location: Option<i64>,
    pub size: Option<i64>,
    /// It was last loaded in format 1, which kept no size.
    pub is_from_format_1: bool,
    /// Its documents are rows.
    pub is_table: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<SourceEnd>,
}

impl SourceRecord {
    /// Empty for an unnamed stream.
    pub fn file_name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }
}

pub fn root_of<'r>(roots: &'r [Root], source: &SourceRecord) -> Option<&'r Root> {
    roots.iter().find(|root| root.id == source.root)
}

pub fn table_of<'r>(roots: &'r [Root], source: &SourceRecord) -> Option<&'r str> {
    Some(&root_of(roots, source)?.name)
}
