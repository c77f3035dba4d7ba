//! A transaction as a `Store`.

use foldhash::HashMap;

use super::catalog::{lookup, old_holdings};
use super::definition::objects::{Objects, taken_names};
use super::read::{changed, damage, profile, rows};
use super::transaction::Transaction;
use super::write::{apply, find_outside_changes};
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::value::Value;
use crate::json::hash::ShortDigest;
use crate::reconcile::{DocumentId, Holding, Membership};
use crate::rules::document::Recency;
use crate::rules::document::identity::NaturalHash;
use crate::schema::plan::{ColumnId, Limits, Part, ROOT_TABLE, Schema, TableId};
use crate::store::catalog::{
    Applied, Commit, Documents, Entry, LoadRecord, OldVersions, OutsideChanges, Past, Root, RootId,
    RowIds, SourceRecord, State, Store, StoredColumn, Visit, VisitText,
};
use crate::store::sql::past::SqlPast;
use crate::store::sql::{deletions, history, holdings, ledger, log, records};

impl Store for Transaction<'_> {
    fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    fn state(&self) -> Result<State> {
        let state = State {
            path: self.path().map(Into::into),
            is_temporary: self.is_temporary,
            lacks_ledger: self.projection.is_some(),
            ..State::default()
        };
        records::read_state(self, state)
    }

    fn limits(&self) -> Result<Limits> {
        Ok(Limits {
            names: taken_names(self)?,
            ..Limits::sqlite()
        })
    }

    fn past_loads(&self) -> Result<Vec<LoadRecord>> {
        log::all(self)
    }

    fn documents(&self, root: RootId) -> Result<Vec<DocumentId>> {
        ledger::documents(self, root)
    }

    fn next_document(&self, root: RootId) -> Result<DocumentId> {
        ledger::next_document(self, root)
    }

    fn entries(
        &self,
        root: RootId,
        documents: Documents,
        visit: &mut dyn FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        ledger::each(self, root, documents, visit)
    }

    fn look_up(
        &self,
        root: RootId,
        ids: &[ShortDigest],
        naturals: &[NaturalHash],
    ) -> Result<Option<Vec<DocumentId>>> {
        if self.format < 3 {
            return Ok(None);
        }
        lookup::find(self, root, ids, naturals).map(Some)
    }

    fn holdings_of(&self, source: &SourceRecord) -> Result<Vec<Holding>> {
        if self.format < 3 {
            return old_holdings::of_source(self, source.id);
        }
        holdings::of_source(self, source.id)
    }

    fn holds_any(&self, source: &SourceRecord) -> Result<bool> {
        if self.format < 3 {
            return old_holdings::has_any(self, source.id);
        }
        holdings::has_any(self, source.id)
    }

    fn memberships(&self, document: DocumentId) -> Result<Vec<Membership>> {
        if self.format < 3 {
            return old_holdings::of_document(self, document);
        }
        holdings::of_document(self, document)
    }

    fn deletions(
        &self,
        root: RootId,
        field: &str,
        ids: Option<&[ShortDigest]>,
    ) -> Result<HashMap<ShortDigest, Recency>> {
        deletions::find(self, root, field, ids)
    }

    fn old_versions(&self, root: RootId, load: i64) -> Result<OldVersions<'_>> {
        history::standing_after(self, root, load)
    }

    fn each_old_version(
        &self,
        documents: &[DocumentId],
        load: i64,
        visit: &mut VisitText,
    ) -> Result<()> {
        history::each_standing(self, documents, load, visit)
    }

    fn changed_between(&self, root: RootId, from: i64, to: i64) -> Result<Vec<DocumentId>> {
        changed::between(self, root, from, to)
    }

    fn reaches(&self, root: &Root, load: i64) -> bool {
        root.has_history_of(load)
    }

    fn past(&self, root: &Root, load: i64) -> Result<Box<dyn Past + '_>> {
        Ok(Box::new(SqlPast::open(self, root, load)?))
    }

    fn read(
        &self,
        root: RootId,
        schema: &Schema,
        documents: Documents,
        visit: &mut Visit,
    ) -> Result<()> {
        let mut reader = rows::document_reader(self, root, schema);
        ledger::each(self, root, documents, &mut |entry| {
            visit(entry, &mut reader)
        })
    }

    fn latest_values(
        &self,
        root: RootId,
        schema: &Schema,
        column: ColumnId,
        limit: usize,
        skips_repeats: bool,
        visit: &mut dyn FnMut(Value),
    ) -> Result<()> {
        let repeats_of = skips_repeats.then_some(root);
        let table = &schema.tables[ROOT_TABLE];
        profile::latest_values(self, table, column, limit, repeats_of, visit)
    }

    fn used_parts(&self, root: RootId, table: TableId, parts: Vec<Part>) -> Result<Vec<Part>> {
        records::used_parts(self, root, table, parts)
    }

    fn count_rows(&self, schema: &Schema, table: TableId) -> Result<i64> {
        damage::count_rows(self, &schema.tables[table])
    }

    fn each_row_id(
        &self,
        schema: &Schema,
        table: TableId,
        visit: &mut dyn FnMut(RowIds),
    ) -> Result<()> {
        damage::each_row_id(self, schema, table, visit)
    }

    fn columns(
        &self,
        _: RootId,
        schema: &Schema,
        table: TableId,
        with_profiles: bool,
    ) -> Result<Vec<StoredColumn>> {
        let table = &schema.tables[table];
        let mut profiles = Vec::new();
        if with_profiles {
            profiles = profile::profile(self, table)?;
        }
        let stored = |column: ColumnId| StoredColumn {
            name: table.columns[column].name.clone(),
            declared: table.columns[column].sqlite_type(),
            column: Some(column),
            field_types: None,
            profile: profiles.get(column.index()).cloned(),
        };
        Ok(table.ranked_columns().into_iter().map(stored).collect())
    }

    fn lost_tables(&self, schema: &Schema) -> Result<Vec<String>> {
        Ok(Objects::read(self)?.lost_tables(schema))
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
        self.stand_ins.get_mut().clear();
        apply(self, commit)
    }
}
