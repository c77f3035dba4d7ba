//! An open lake as a `Store`.

use foldhash::{HashMap, HashSet};

use super::catalog_files::{Shapes, deletions, ledger_list};
use super::files::CATALOG;
use super::healing::find_outside_changes;
use super::open::is_leftover;
use super::past_root::LakePast;
use super::reading::{profile_columns, read_documents};
use super::root_tables::LakeTables;
use super::state::read_decided;
use super::transaction::Lake;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::parallel::map_waiting;
use crate::base::value::Value;
use crate::json::hash::ShortDigest;
use crate::reconcile::{DocumentId, Holding, Membership};
use crate::rows::columnar::{Cells, ColumnCells, Field};
use crate::rules::document::Recency;
use crate::rules::document::identity::NaturalHash;
use crate::schema::plan::{ColumnId, Limits, Part, ROOT_TABLE, Schema, TableId};
use crate::store::catalog::{
    Applied, Commit, Documents, Entry, LoadRecord, OutsideChanges, Past, Root, RootId, RowIds,
    SourceRecord, State, Store, StoredColumn, Visit,
};

impl Store for Lake {
    fn monitor(&self) -> &Monitor {
        &self.tables.monitor
    }

    fn state(&self) -> Result<State> {
        let stored = self.state.borrow();
        let mut state = State {
            path: Some(self.path.clone()),
            last_load: self.last_load,
            sources: stored.sources.clone(),
            lacks_holdings: !self.recalls_sources,
            has_partitions: true,
            time_types: self.table_limits().time_types,
            ..State::default()
        };
        for root in &stored.roots {
            state.roots.push(root.root.clone());
            state.schemas.insert(root.root.id, root.schema.clone());
            if !self.tables.files(&ledger_list(root.root.id)).is_empty() {
                state.filled.insert(root.root.id);
            }
        }
        Ok(state)
    }

    /// What the user has put in the folder keeps its name. What a killed load has left does not.
    fn limits(&self) -> Result<Limits> {
        let mut limits = self.table_limits();
        for name in [CATALOG, "_delta_log"] {
            limits.names.reserve(name);
        }
        for root in &self.state.borrow().roots {
            limits.occupy(&root.schema);
        }
        for entry in self.storage().list("")? {
            if !self.tables.open.borrow().contains_key(&entry.name)
                && !is_leftover(self.storage(), &entry)?
            {
                limits.names.reserve(&entry.name);
            }
        }
        Ok(limits)
    }

    fn past_loads(&self) -> Result<Vec<LoadRecord>> {
        let storage = self.storage();
        map_waiting((1..=self.last_load).collect(), |load| {
            Ok(read_decided(storage, load)?.record.completed())
        })
    }

    fn documents(&self, root: RootId) -> Result<Vec<DocumentId>> {
        Ok(self.ledger(root)?.documents().collect())
    }

    fn next_document(&self, root: RootId) -> Result<DocumentId> {
        if root.0 as usize > self.state.borrow().roots.len() {
            return Ok(root.documents()[0]);
        }
        let numbering = self.numbering(root)?;
        let next = numbering.document(self.root(root).next_number);
        Ok(next.unwrap_or_default())
    }

    fn entries(
        &self,
        root: RootId,
        documents: Documents,
        visit: &mut dyn FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let (documents, ledger) = self.select(root, documents)?;
        for document in documents {
            self.tables.monitor.check()?;
            self.tables.monitor.advance(1);
            self.entry(&ledger, document).map_or(Ok(()), &mut *visit)?;
        }
        Ok(())
    }

    fn look_up(
        &self,
        root: RootId,
        ids: &[ShortDigest],
        naturals: &[NaturalHash],
    ) -> Result<Option<Vec<DocumentId>>> {
        self.find_documents(root, ids, naturals).map(Some)
    }

    fn holdings_of(&self, source: &SourceRecord) -> Result<Vec<Holding>> {
        let mut holdings = self.holdings(source.root)?;
        holdings.fetch_source(&self.tables, source.id)?;
        let mut held = Vec::from_iter(holdings.fetched.of_source(source.id));
        held.sort_by_key(|holding| holding.document);
        held.dedup_by_key(|holding| holding.document);
        Ok(held)
    }

    fn holds_any(&self, source: &SourceRecord) -> Result<bool> {
        self.holdings(source.root)?
            .holds_any(&self.tables, source.id)
    }

    fn memberships(&self, document: DocumentId) -> Result<Vec<Membership>> {
        let mut holdings = self.holdings(RootId::of(document))?;
        holdings.fetch(&self.tables, [document])?;
        Ok(holdings.fetched.of_document(document).to_vec())
    }

    fn deletions(
        &self,
        root: RootId,
        field: &str,
        ids: Option<&[ShortDigest]>,
    ) -> Result<HashMap<ShortDigest, Recency>> {
        deletions::find(&self.tables, root, field, ids)
    }

    fn reaches(&self, _: &Root, _: i64) -> bool {
        true
    }

    fn past(&self, root: &Root, load: i64) -> Result<Box<dyn Past + '_>> {
        Ok(Box::new(LakePast::open(self, root, load)?))
    }

    fn read(
        &self,
        root: RootId,
        schema: &Schema,
        documents: Documents,
        visit: &mut Visit,
    ) -> Result<()> {
        read_documents(self, root, schema, documents, visit)
    }

    fn latest_values(
        &self,
        root: RootId,
        _: &Schema,
        column: ColumnId,
        limit: usize,
        skips_repeats: bool,
        visit: &mut dyn FnMut(Value),
    ) -> Result<()> {
        let candidates = if skips_repeats {
            Documents::All
        } else {
            Documents::Latest(limit)
        };
        let (mut latest, ledger) = self.select(root, candidates)?;
        if skips_repeats {
            latest.retain(|&document| ledger.entry(document).is_some_and(|own| own.repeat == 0));
            latest.drain(..latest.len().saturating_sub(limit));
        }
        let at = self.whereabouts(root, &latest)?;
        let latest = HashSet::from_iter(latest.iter().map(|&document| ledger.id(document)));
        let state = self.root(root);
        let layout = &state.layouts[ROOT_TABLE];
        let set = &layout.columns[column];
        let mut names = vec!["__id__"];
        names.extend(set.fields().map(|field| layout.fields[field].name.as_str()));
        let table = &state.schema.tables[ROOT_TABLE].name;
        self.tables.read_at(table, &at, Some(&names), |batch| {
            let ids = Cells::of(&batch, "__id__")?;
            let cells = ColumnCells::new(&batch, set, &layout.fields)?;
            for row in (0..batch.num_rows()).filter(|&row| latest.contains(ids.bytes(row))) {
                visit(cells.get(row).value());
            }
            Ok(())
        })
    }

    fn used_parts(&self, root: RootId, table: TableId, mut parts: Vec<Part>) -> Result<Vec<Part>> {
        let shapes = Shapes::read(&self.tables, root)?;
        parts.retain(|part| shapes.with_part(part).next().is_some());
        // The list does not say which table a shape is of. If one part is used, it is by this table or does no harm.
        if parts.len() > 1 {
            let name = &self.root(root).schema.tables[table].name;
            let mut numbers = HashSet::default();
            self.tables.each_row(name, ["__shape__"], |[cells], row| {
                numbers.insert(cells.integer(row));
            })?;
            parts.retain(|part| shapes.with_part(part).any(|shape| numbers.contains(&shape)));
        }
        Ok(parts)
    }

    fn count_rows(&self, schema: &Schema, table: TableId) -> Result<i64> {
        Ok(self.tables.count_rows(&schema.tables[table].name)? as i64)
    }

    fn each_row_id(
        &self,
        schema: &Schema,
        table: TableId,
        visit: &mut dyn FnMut(RowIds),
    ) -> Result<()> {
        let table = &schema.tables[table].name;
        let names = ["__id__", "__parent_id__"];
        let mut number = 0;
        self.tables.each_row(table, names, |[ids, parents], row| {
            visit(RowIds {
                number,
                id: ids.string(row).unwrap_or_default(),
                parent_id: parents.string(row),
                is_orphan: false,
            });
            number += 1;
        })
    }

    fn columns(
        &self,
        root: RootId,
        _: &Schema,
        table: TableId,
        with_profiles: bool,
    ) -> Result<Vec<StoredColumn>> {
        let state = self.root(root);
        let layout = &state.layouts[table];
        let stored = |field: &Field| StoredColumn {
            name: field.name.clone(),
            declared: field.kind.sql(),
            column: None,
            field_types: None,
            profile: None,
        };
        let mut columns: Vec<StoredColumn> = layout.fields.iter().map(stored).collect();
        for (column, set) in layout.columns.iter_enumerated() {
            for field in set.fields().chain([set.main]) {
                columns[field].column = Some(column);
            }
            let types = state.schema.tables[table].columns[column].types;
            columns[set.main].field_types = Some(set.pinned_types(types, &layout.fields));
        }
        columns.extend(layout.partition.iter().map(stored));
        if with_profiles {
            let name = &state.schema.tables[table].name;
            let profiles = profile_columns(&self.tables, name, &layout.fields)?;
            for (column, profile) in columns.iter_mut().zip(profiles) {
                column.profile = Some(profile);
            }
        }
        Ok(columns)
    }

    fn lost_tables(&self, schema: &Schema) -> Result<Vec<String>> {
        let names = schema.tables.iter().map(|table| table.name.clone());
        Ok(names.filter(|name| !self.is_whole(name)).collect())
    }

    fn outside_changes(
        &self,
        root: &Root,
        schema: &Schema,
        is_thorough: bool,
    ) -> Result<OutsideChanges> {
        find_outside_changes(self, root, schema.clone(), is_thorough)
    }

    fn apply(&mut self, commit: &Commit) -> Result<Vec<Applied>> {
        let mut all = Vec::new();
        for part in &commit.roots {
            let mut tables = LakeTables::prepare(self, &part.root, &part.schema, &part.steps)?;
            if let Some(inputs) = &part.inputs {
                tables.write_inputs(inputs)?;
            }
            all.push(tables);
        }
        let finish = |(tables, part): (LakeTables, _)| tables.finish(part);
        all.into_iter().zip(&commit.roots).map(finish).collect()
    }
}
