//! A transaction as a `Store`.

use foldhash::HashMap;
use postgres::types::{ToSql, Type};

use super::read::{damage, description, documents};
use super::transaction::PostgresTransaction;
use super::write::{apply, id_key};
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::base::value::Value;
use crate::json::hash::ShortDigest;
use crate::reconcile::{DocumentId, Holding, Membership};
use crate::rules::document::Recency;
use crate::rules::document::identity::NaturalHash;
use crate::schema::inferrer::TypeNamer;
use crate::schema::plan::{ColumnId, Limits, Part, ROOT_TABLE, Schema, TableId, TimeTypes};
use crate::store::catalog::{
    Applied, Commit, Documents, Entry, LoadRecord, OldVersions, OutsideChanges, Past, Root, RootId,
    RowIds, SourceRecord, State, Store, StoredColumn, Visit, VisitText,
};
use crate::store::sql::interface::SqlStore;
use crate::store::sql::past::SqlPast;
use crate::store::sql::values::values;
use crate::store::sql::{deletions, history, holdings, ledger, log, records};

impl Store for PostgresTransaction {
    fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    fn state(&self) -> Result<State> {
        let state = State {
            time_types: TimeTypes::All,
            ..State::default()
        };
        records::read_state(self, state)
    }

    fn limits(&self) -> Result<Limits> {
        damage::limits(self)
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

    /// The server passes over the ledger, as it has over the root table to count it. An index would slow every write.
    fn look_up(
        &self,
        root: RootId,
        ids: &[ShortDigest],
        naturals: &[NaturalHash],
    ) -> Result<Option<Vec<DocumentId>>> {
        let mut found = Vec::new();
        if ids.is_empty() && naturals.is_empty() {
            return Ok(Some(found));
        }
        let [first, last] = root.documents().map(|document| document.0);
        let sql = format!(
            "SELECT document FROM {} WHERE document BETWEEN {first} AND {last}
             AND (id_key = ANY ($1) OR natural_key = ANY ($2))",
            self.table("_denest_ledger")
        );
        let ids = Vec::from_iter(ids.iter().map(|id| id_key(id)));
        let naturals = Vec::from_iter(naturals.iter().map(|natural| natural.0.get()));
        let wanted: [(&(dyn ToSql + Sync), _); 2] =
            [(&ids, Type::INT8_ARRAY), (&naturals, Type::INT8_ARRAY)];
        self.each_with(&sql, &wanted, |row| {
            row.get(0).map(|document| found.push(document))
        })?;
        Ok(Some(found))
    }

    fn holdings_of(&self, source: &SourceRecord) -> Result<Vec<Holding>> {
        holdings::of_source(self, source.id)
    }

    fn holds_any(&self, source: &SourceRecord) -> Result<bool> {
        holdings::has_any(self, source.id)
    }

    fn memberships(&self, document: DocumentId) -> Result<Vec<Membership>> {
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
        let sql = "SELECT document FROM main._denest_ledger
                   WHERE document BETWEEN ?1 AND ?2 AND changed_load > ?3 AND changed_load <= ?4
                   UNION SELECT document FROM main._denest_history WHERE document BETWEEN ?1 AND ?2
                   AND (from_load > ?3 AND from_load <= ?4 OR ended_load > ?3 AND ended_load <= ?4) ORDER BY 1";
        let [first, last] = root.documents();
        (self as &dyn SqlStore).column(sql, values![first, last, from, to])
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
        documents::each_document(self, root, schema, documents, visit)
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
        let table = (root, &schema.tables[ROOT_TABLE]);
        description::latest_values(self, table, column, limit, skips_repeats, visit)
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
        description::columns(self, &schema.tables[table], with_profiles)
    }

    fn type_namer(&self) -> Result<Box<TypeNamer>> {
        let relations = self.relations()?;
        Ok(Box::new(move |table, column| {
            relations.declared_type_of(table, column).label()
        }))
    }

    fn lost_tables(&self, schema: &Schema) -> Result<Vec<String>> {
        Ok(self.relations()?.lost_tables(schema))
    }

    fn outside_changes(
        &self,
        root: &Root,
        schema: &Schema,
        is_thorough: bool,
    ) -> Result<OutsideChanges> {
        damage::find_outside_changes(self, root, schema.clone(), is_thorough)
    }

    fn apply(&mut self, commit: &Commit) -> Result<Vec<Applied>> {
        apply(self, commit)
    }
}
