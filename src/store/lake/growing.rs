//! Gives a root's tables the layouts that a new plan needs.

use super::root_tables::LakeTables;
use crate::rows::columnar::{FieldLayout, Recast, partition_column, partition_type};
use crate::schema::inferrer::Inference;

impl LakeTables<'_> {
    /// Makes and changes tables for a plan that extends the present one.
    pub fn grow(&mut self, inference: &Inference) {
        self.grow_tables(inference, false);
    }

    pub(super) fn grow_tables(&mut self, inference: &Inference, keeps_user_columns: bool) {
        let grown = self.grown(inference);
        let before = std::mem::replace(&mut self.schema, inference.plan.schema.clone());
        let mut state = self.lake.root_mut(self.root);
        state.layouts.clear();
        for ((id, table), (layout, recasts)) in self.schema.tables.iter_mut_enumerated().zip(grown)
        {
            let old = before.tables.get(id);
            for name in layout.extra_names() {
                if !old.is_some_and(|old| old.user_columns.contains(&name)) {
                    self.new_siblings.push(format!("{}.{name}", table.name));
                }
            }
            table.user_columns = self.lake.taken_names(&table.name, &layout);
            self.lake.tables.change(&table.name, |files| {
                // A table that a rebuild has left empty may have its name.
                if old.is_none() && !keeps_user_columns {
                    files.clear(Vec::new());
                }
                files.edit.fields.clone_from(&layout.fields);
                files.edit.partition.clone_from(&layout.partition);
                files.edit.recasts.extend(recasts);
            });
            state.layouts.push(layout);
        }
        state.schema.clone_from(&self.schema);
    }

    /// The layouts that a plan needs, each with what that does to the stored rows.
    pub(super) fn grown(&self, inference: &Inference) -> Vec<(FieldLayout, Vec<Recast>)> {
        let limits = self.lake.table_limits();
        let state = self.lake.root(self.root);
        let known = &self.schema.tables;
        let mut grown = Vec::new();
        for (id, table) in inference.plan.schema.tables.iter_enumerated() {
            let mut layout = state.layouts.get(id).cloned().unwrap_or_default();
            let first_parent = known.get(id).and_then(|old| old.parents.first());
            let first_parent = first_parent.map(|&parent| known[parent].name.as_str());
            let foreign = self.lake.foreign_columns(&table.name);
            if layout.fields.is_empty() {
                layout.partition = partition_column(&inference.plan, id, &foreign, &limits);
            }
            let recasts = layout.grow(id, inference, first_parent, &foreign, &limits);
            grown.push((layout, recasts));
        }
        // The type is settled with the first layout, since other values would belong in other folders.
        let settled = state
            .layouts
            .first()
            .and_then(|root| root.partition.as_ref());
        let kind = settled.map_or_else(
            || partition_type(&inference.plan, |table| &grown[table.index()].0),
            |column| column.kind,
        );
        for column in grown
            .iter_mut()
            .flat_map(|(layout, _)| &mut layout.partition)
        {
            column.kind = kind;
        }
        grown
    }
}
