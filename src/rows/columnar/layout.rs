//! The fields of a table, as its plan grows.

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use super::cell::Field;
use super::field_positions::FieldPositions;
use crate::rules::SchemaMode;
use crate::schema::inferrer::Inference;
use crate::schema::plan::{
    ColumnId, ColumnRole, Limits, Namespace, Spelling, StoredType, Table, TableId, TimeTypes,
    ValueType,
};

pub const ROOT_ID: &str = "__root_id__";

impl Limits {
    /// The limits of tables in files. They spill where SQLite does, so that both have the same columns.
    pub(crate) fn columnar(tables: Spelling) -> Self {
        let mut column_names = Namespace::for_columns(Spelling {
            is_folder: false,
            ..tables
        });
        column_names.reserve(ROOT_ID);
        Self {
            names: Namespace::new(tables),
            column_names,
            time_types: if tables.suits_spark {
                TimeTypes::WithoutLocal
            } else {
                TimeTypes::All
            },
            ..Self::sqlite()
        }
    }
}

/// A table's fields, and which of them hold each column. It only grows, and a field keeps its position.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldLayout {
    pub fields: Vec<Field>,
    pub columns: IndexVec<ColumnId, FieldPositions>,
    pub root_id: Option<usize>,
    /// The column of `--partition-by`, which is in no file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<Field>,
}

/// What must be done to the rows that were written under an earlier layout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Recast {
    /// A field of whole numbers, or of nothing but NULL, has another type. `exact` takes what a double would round.
    Retype { field: Field, exact: Option<String> },
    /// A new field has this text in all of them.
    Fill { field: String, text: String },
}

impl FieldLayout {
    /// The field that says which document a row belongs to; `None` where rows are shared.
    pub fn document_key(&self, table: &Table) -> Option<&str> {
        let own_id = table
            .column(&ColumnRole::Id)
            .map(|id| self.columns[id].main);
        let field = self.root_id.or(own_id).filter(|_| !table.is_in_shared())?;
        Some(&self.fields[field].name)
    }

    /// The names of the fields that no column of the plan has.
    pub fn extra_names(&self) -> Vec<String> {
        let siblings = self.columns.iter().flat_map(FieldPositions::siblings);
        siblings
            .map(|field| self.fields[field].name.clone())
            .collect()
    }

    /// The name of the partition column, and that of the field which has left it the name.
    pub fn partition_names(&self) -> Vec<String> {
        let Some(Field { name, .. }) = &self.partition else {
            return Vec::new();
        };
        vec![name.clone(), format!("{name}__value")]
    }

    /// `first_parent` is the name of the table that all earlier rows have their parent in, if there was only one.
    /// `foreign` are the columns that others have added.
    pub fn grow(
        &mut self,
        id: TableId,
        inference: &Inference,
        first_parent: Option<&str>,
        foreign: &[String],
        limits: &Limits,
    ) -> Vec<Recast> {
        let table = &inference.plan.schema.tables[id];
        let before = self.fields.clone();
        let is_frozen = inference.plan.schema_mode() == SchemaMode::Freeze;
        let known_columns = self.columns.len();
        let mut names = limits.column_names.clone();
        for name in table
            .columns
            .iter()
            .map(|column| &column.name)
            .chain(before.iter().map(|field| &field.name))
            .chain(self.partition.iter().map(|column| &column.name))
            .chain(foreign)
        {
            names.reserve(name);
        }
        self.columns
            .resize(table.columns.len(), FieldPositions::default());
        let mut recasts = Vec::new();
        for position in table.ranked_columns() {
            let column = &table.columns[position];
            let set = &mut self.columns[position];
            if position >= known_columns {
                let mut name = column.name.clone();
                if self.partition.as_ref().is_some_and(|own| own.name == name) {
                    name = names.claim(&format!("{name}__value"));
                }
                *set = FieldPositions::new(&name, &mut self.fields);
                if let Some(&time) = inference.awaited_times.get(&(id, position)) {
                    self.fields[set.main].kind = time;
                }
                if let Some(parent) =
                    first_parent.filter(|_| column.role == ColumnRole::ParentTable)
                {
                    recasts.push(Recast::Fill {
                        field: column.name.clone(),
                        text: parent.to_owned(),
                    });
                }
            }
            if let Some(list) = inference.pinned_types.get(&(id, position)) {
                set.grow_pinned(list, limits.time_types, &mut self.fields, &mut names);
            }
            let census = inference.censuses.get(&(id, position));
            let mut census = census.copied().unwrap_or_default();
            let has_integers = |field: usize| self.fields[field].kind == StoredType::Integer;
            if is_frozen && set.number.is_some_and(has_integers) {
                census = census.without_numerals(ValueType::Real);
            }
            set.grow(
                column.value_types(),
                &census,
                limits.time_types,
                &mut self.fields,
                &mut names,
            );
            for field in set.all() {
                if before
                    .get(field)
                    .is_some_and(|old| old.kind != self.fields[field].kind)
                {
                    let exact = set.exact.map(|exact| self.fields[exact].name.clone());
                    recasts.push(Recast::Retype {
                        field: self.fields[field].clone(),
                        exact,
                    });
                }
            }
            if column.role == ColumnRole::ParentId
                && self.root_id.is_none()
                && !table.is_in_shared()
            {
                self.root_id = Some(self.fields.len());
                self.fields.push(Field::new(ROOT_ID, StoredType::Text));
            }
        }
        recasts
    }
}
