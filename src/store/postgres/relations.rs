//! What the server's own catalog says of the tables that denest has made.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::cells::{PostgresType, TextSibling, VERBATIM};
use crate::base::error::Result;
use crate::schema::plan::{Column, Schema, StoredType, Table, TimeKind};
use crate::store::sql::values::CatalogRow;
use crate::store::sqlite::quote;

pub struct Attribute {
    /// As `format_type` gives it.
    pub type_name: String,
    /// No statement can set it.
    pub is_generated: bool,
    /// It is `GENERATED ALWAYS AS IDENTITY`.
    pub is_identity: bool,
    /// An index starts with it.
    pub is_indexed: bool,
    /// The name of a foreign key on it, and the table that it points to.
    pub foreign_key: Option<(String, String)>,
}

#[derive(Default)]
pub struct Relation {
    pub attributes: IndexMap<String, Attribute>,
    pub has_primary_key: bool,
}

/// By name.
#[derive(Default)]
pub struct Relations(HashMap<String, Relation>);

/// For `Relations::add`. `listed` is the table `_denest_relations`.
pub fn query(listed: &str, namespace: &str) -> String {
    format!(
        "SELECT c.relname, a.attname, format_type(a.atttypid, a.atttypmod), a.attgenerated <> '',
                EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indkey[0] = a.attnum AND indisvalid AND indpred IS NULL),
                EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary), k.conname, target.relname,
                a.attidentity = 'a'
         FROM {listed} JOIN pg_class c ON c.oid = relation AND c.relnamespace = {namespace}
         JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
         LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'f' AND k.conkey = ARRAY[a.attnum]
         LEFT JOIN pg_class target ON target.oid = k.confrelid
         ORDER BY c.oid, a.attnum, k.oid DESC"
    )
}

impl Relations {
    pub fn add(&mut self, row: &CatalogRow) -> Result<()> {
        let relation = self.0.entry(row.get(0)?).or_default();
        relation.has_primary_key = row.get(5)?;
        let attribute = Attribute {
            type_name: row.get(2)?,
            is_generated: row.get(3)?,
            is_identity: row.get(8)?,
            is_indexed: row.get(4)?,
            foreign_key: row.get::<Option<_>>(6)?.zip(row.get(7)?),
        };
        relation.attributes.insert(row.get(1)?, attribute);
        Ok(())
    }

    /// `None` if the table is gone, or another has its name.
    pub fn of(&self, table: &Table) -> Option<&Relation> {
        self.0.get(&table.name)
    }

    /// Whether the user has dropped the table, or a column of it.
    pub fn is_lost(&self, table: &Table) -> bool {
        self.of(table).is_none_or(|relation| {
            let mut columns = table.columns.iter();
            columns.any(|column| !relation.attributes.contains_key(&column.name))
        })
    }

    pub fn lost_tables(&self, schema: &Schema) -> Vec<String> {
        let lost = schema.tables.iter().filter(|table| self.is_lost(table));
        lost.map(|table| table.name.clone()).collect()
    }

    pub fn sibling_of(&self, table: &Table, column: &Column) -> Option<TextSibling> {
        self.of(table)?.sibling_of(column)
    }

    /// The type that denest has given the column itself, without its sibling.
    pub fn declared_type_of(&self, table: &Table, column: &Column) -> PostgresType {
        match self.sibling_of(table, column) {
            Some(sibling) => sibling.time_type,
            None => self.type_of(table, column),
        }
    }

    /// A column's values in the table `this`, as a `CellReader` takes them.
    pub fn selected(&self, table: &Table, column: &Column) -> String {
        match self.sibling_of(table, column) {
            Some(sibling) => sibling.selected_with(column),
            None => format!(
                "this.{}::{}",
                quote(&column.name),
                self.type_of(table, column).selected()
            ),
        }
    }

    /// The type of a column's values, with those of its sibling. Only the table tells whether text is kept as `jsonb`,
    /// and whether a column of nulls awaits times.
    pub fn type_of(&self, table: &Table, column: &Column) -> PostgresType {
        let attribute = self
            .of(table)
            .and_then(|own| own.attributes.get(&column.name));
        let is_named = |name: &str| attribute.is_some_and(|own| own.type_name == name);
        if column.value_types().is_empty() {
            let times = TimeKind::ALL.map(|kind| PostgresType::Plain(StoredType::Time(kind)));
            if let Some(time) = times.into_iter().find(|own| is_named(&own.full_name())) {
                return time;
            }
        }
        PostgresType::of(column, is_named("jsonb"))
    }

    pub fn has_verbatim(&self, table: &Table) -> bool {
        self.of(table)
            .is_some_and(|own| own.attributes.contains_key(VERBATIM))
    }
}

impl Relation {
    pub fn sibling_of(&self, column: &Column) -> Option<TextSibling> {
        let sibling = TextSibling::for_column(column)?;
        let has_times =
            self.attributes.get(&column.name)?.type_name == sibling.time_type.full_name();
        (has_times && self.attributes.contains_key(&sibling.name)).then_some(sibling)
    }

    pub fn sibling_names(&self, table: &Table) -> Vec<String> {
        let siblings = table.columns.iter().filter_map(|own| self.sibling_of(own));
        siblings.map(|sibling| sibling.name).collect()
    }

    pub fn user_columns<'r>(&'r self, table: &Table) -> Vec<(&'r String, &'r Attribute)> {
        let names = table.columns.iter().map(|column| column.name.as_str());
        let siblings = self.sibling_names(table);
        let names = names.chain(siblings.iter().map(String::as_str));
        let ours = foldhash::HashSet::from_iter(names.chain([VERBATIM]));
        let all = self.attributes.iter();
        all.filter(|(name, _)| !ours.contains(name.as_str()))
            .collect()
    }
}
