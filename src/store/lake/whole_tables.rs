//! A lake's tables as rows. A column and its siblings are one column again, as in SQLite.

use std::path::Path;

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::catalog_files::Shapes;
use super::files::{DeltaTypes, with_types};
use super::location::Location;
use super::transaction::Lake;
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::rows::columnar::{ColumnCells, Field, FieldLayout, FieldPositions};
use crate::schema::plan::{StoredType, Table, TableId, TimeKind, ValueType};
use crate::store::catalog::{RootId, ShapeFinder, WholeTables};

/// A table's columns, and the fields that hold each.
struct LakeColumns {
    columns: Vec<(String, FieldPositions)>,
    fields: Vec<Field>,
    /// What the user's own columns are read as.
    user_types: DeltaTypes,
}

impl LakeColumns {
    fn new(table: &Table, layout: &FieldLayout, user_types: DeltaTypes) -> Self {
        let names = table.columns.iter().map(|column| column.name.clone());
        let mut own = Self {
            columns: names.zip(layout.columns.iter().cloned()).collect(),
            fields: layout.fields.clone(),
            user_types,
        };
        let mut single_fields = Vec::from_iter(layout.root_id);
        for (name, delta_type) in &mut own.user_types {
            let kind;
            (kind, *delta_type) = nearest_type(delta_type);
            single_fields.push(own.fields.len());
            own.fields.push(Field::new(name, kind));
        }
        for main in single_fields {
            let set = FieldPositions {
                main,
                ..FieldPositions::default()
            };
            own.columns.push((own.fields[main].name.clone(), set));
        }
        own.columns.sort_by_key(|(_, set)| set.main);
        own
    }

    /// Those of some columns, in their order.
    fn positions(&self, names: &[&str]) -> Result<Vec<&FieldPositions>> {
        let by_name = self.columns.iter().map(|(name, set)| (name.as_str(), set));
        let by_name = foldhash::HashMap::from_iter(by_name);
        let sets = names.iter().map(|name| by_name.get(name).copied());
        let sets: Option<Vec<_>> = sets.collect();
        sets.ok_or_else(|| Error::internal("a table lacks a column that it has listed"))
    }
}

/// The type of ours that holds the values of a Delta type, and how Delta spells that. What nests becomes JSON text.
fn nearest_type(delta_type: &serde_json::Value) -> (StoredType, serde_json::Value) {
    let name = delta_type.as_str().unwrap_or_default();
    let (kind, name) = match name {
        "byte" | "short" | "integer" | "long" => (StoredType::Integer, "long"),
        "float" | "double" => (StoredType::Real, "double"),
        "timestamp_ntz" => (StoredType::Time(TimeKind::Local), name),
        _ => name
            .parse()
            .map_or((StoredType::Text, "string"), |kind| (kind, name)),
    };
    (kind, json!(name))
}

impl Lake {
    fn whole_columns(&self, name: &str) -> Result<LakeColumns> {
        let state = self.state.borrow();
        let roots = state.roots.iter();
        let mut planned = roots.flat_map(|root| root.schema.tables.iter().zip(&root.layouts));
        let found = planned.find(|(table, _)| table.name == name);
        let open = self.tables.open.borrow();
        let Some(((table, layout), open)) = found.zip(open.get(name)) else {
            return Err(Error::database(format!("there is no table {name}")));
        };
        if open.files.has_other_files() {
            let error = Error::database("a data file that its log lists is missing");
            return Err(error
                .about(self.storage().label(name))
                .hint("loading the files again puts its rows back"));
        }
        let user_types = open.files.edit.user_types.clone();
        Ok(LakeColumns::new(table, layout, user_types))
    }
}

impl WholeTables for Lake {
    fn local_path(&self) -> Option<&Path> {
        matches!(self.location, Location::Folder(_)).then_some(&self.path)
    }

    fn table_names(&self) -> Result<Vec<String>> {
        let state = self.state.borrow();
        let tables = state.roots.iter().flat_map(|root| &root.schema.tables);
        Ok(tables.map(|table| table.name.clone()).collect())
    }

    fn declared_columns(&self, table: &str) -> Result<Vec<(String, ValueType)>> {
        let LakeColumns {
            columns, fields, ..
        } = self.whole_columns(table)?;
        let declared = |(name, set): (_, FieldPositions)| (name, fields[set.main].kind.into());
        Ok(columns.into_iter().map(declared).collect())
    }

    fn each_row(
        &self,
        table: &str,
        _: bool,
        columns: &[&str],
        visit: &mut dyn FnMut(&[Value]) -> Result<()>,
    ) -> Result<()> {
        let all = self.whole_columns(table)?;
        let sets = all.positions(columns)?;
        let fields = sets.iter().flat_map(|set| set.siblings().chain([set.main]));
        let names = Vec::from_iter(fields.map(|field| all.fields[field].name.as_str()));
        self.tables.read(table, Some(&names), |batch| {
            let batch = with_types(batch, &all.user_types)?;
            let mut cells = Vec::new();
            for set in &sets {
                cells.push(ColumnCells::new(&batch, set, &all.fields)?);
            }
            let mut values = Vec::new();
            for row in 0..batch.num_rows() {
                values.clear();
                values.extend(cells.iter().map(|column| match column.get(row).value() {
                    // Only the user stores one. A load makes it NULL too.
                    Value::Real(real) if real.is_nan() => Value::Null,
                    value => value,
                }));
                visit(&values)?;
            }
            Ok(())
        })
    }

    fn shape_finder(&self, root: RootId, _: TableId) -> Result<ShapeFinder<'_>> {
        let shapes = Shapes::read(&self.tables, root)?;
        Ok(Box::new(move |number| Ok(shapes.get(number))))
    }

    fn has_broken_links(&self, table: &str, column: &str, target: &str) -> Result<bool> {
        let mut ids = Vec::new();
        self.tables.each_row(target, ["__id__"], |[cells], row| {
            ids.push(xxh3_64(cells.bytes(row)));
        })?;
        ids.sort_unstable();
        let is_broken = |id| ids.binary_search(&id).is_err();
        let mut has_any = false;
        self.tables.each_row(table, [column], |[cells], row| {
            has_any |= cells.get(row).bytes().map(xxh3_64).is_some_and(is_broken);
        })?;
        Ok(has_any)
    }
}
