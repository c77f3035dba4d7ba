//! A destination that is open, as one snapshot or one transaction.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::deletions::Deletions;
use super::holdings::Holdings;
use super::ledger::{Entry, Ledger};
use super::log::{History, LoadLog};
use super::profile::StoredColumn;
use super::reader::DocumentReader;
use super::roots::{Root, RootId, Roots};
use super::set_aside::SetAside;
use super::sources::SourceList;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::value::Value;
use crate::reconcile::{DocumentId, Holders, holders};
use crate::rules::Path;
use crate::schema::plan::{ColumnId, Encoding, Limits, Part, Plan, Schema, TableId};
use crate::schema::survey::key_encodings;

pub trait Catalog:
    Roots + SourceList + Ledger + Holdings + LoadLog + History + SetAside + Deletions + StoredRows
{
    fn monitor(&self) -> &Monitor;

    /// Files are named by their path from the folder that this is in; without one, from the working folder.
    fn path(&self) -> Option<&std::path::Path>;

    /// With the names that are taken by now.
    fn limits(&self) -> Result<Limits>;

    /// `documents` are sorted, and of one root table.
    fn holders(&self, documents: &[DocumentId]) -> Result<Holders> {
        let mut held = Vec::new();
        for &document in documents {
            let mut whereabouts = self.whereabouts(document)?;
            whereabouts.sort_by_key(|at| at.source);
            held.extend(whereabouts.into_iter().map(|at| (document, at)));
        }
        let Some(&(first, _)) = held.first() else {
            return Ok(Holders::default());
        };
        let mut sources = self.sources_holding(RootId::of(first))?;
        sources.retain(|source| source.ids_unique);
        let with_unique_ids: HashSet<_> = sources.iter().map(|source| source.id).collect();
        holders(&held, |source| {
            Ok((self.holdings_of(source)?, with_unique_ids.contains(&source)))
        })
    }
}

#[derive(Clone, Copy)]
pub enum Documents<'a> {
    All,
    /// In stored order.
    These(&'a [DocumentId]),
}

/// Takes a document's entry, and a reader that can give it.
pub type Visit<'a> = dyn FnMut(Entry, &mut DocumentReader) -> Result<()> + 'a;

pub trait StoredRows {
    /// As the catalog has it.
    fn schema(&self, root: &Root) -> Result<Schema>;

    /// The tables that the user has dropped, or taken a column from.
    fn lost_tables(&self, schema: &Schema) -> Result<Vec<String>>;

    /// Whether a document that has no root row has lost it to something other than the user's deletion.
    fn is_lost(&self, _: &Entry) -> bool {
        false
    }

    /// Fails if a table is lost.
    fn whole_schema(&self, root: &Root) -> Result<Schema> {
        let schema = self.schema(root)?;
        match self.lost_tables(&schema)?.first() {
            Some(table) => Err(Error::database(format!(
                "the table {table}, or a column of it, has been dropped"
            ))
            .hint("loading the files again puts it back")),
            None => Ok(schema),
        }
    }

    /// Visits documents in stored order. A call may cost a pass over the tables, so ask for all that is wanted at once.
    fn read(
        &self,
        root: RootId,
        schema: &Schema,
        documents: Documents,
        visit: &mut Visit,
    ) -> Result<()>;

    /// The JSON of one document, as far as its rows are there.
    fn text_of(&self, root: RootId, schema: &Schema, document: DocumentId) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        self.read(
            root,
            schema,
            Documents::These(&[document]),
            &mut |entry, reader| {
                reader.find(&entry)?;
                text = std::mem::take(&mut reader.text);
                Ok(())
            },
        )?;
        Ok(text)
    }

    /// Visits a column of the latest `limit` rows of a root table; with `skips_repeats`, not of documents that equal others.
    fn latest_values(
        &self,
        root: RootId,
        schema: &Schema,
        column: ColumnId,
        limit: usize,
        skips_repeats: bool,
        visit: &mut dyn FnMut(Value),
    ) -> Result<()>;

    /// Those of some parts that are in the shapes of a table's rows, or have been.
    fn used_parts(&self, root: RootId, table: TableId, parts: Vec<Part>) -> Result<Vec<Part>>;

    /// What `Plan::key_encodings` is to be for the stored documents.
    fn key_encodings(
        &self,
        root: RootId,
        plan: &Plan,
    ) -> Result<BTreeMap<Path, Option<Vec<Encoding>>>> {
        key_encodings(plan, |table, parts| self.used_parts(root, table, parts))
    }

    fn count_rows(&self, schema: &Schema, table: TableId) -> Result<i64>;

    /// Calls `visit` with every row's number, its id, and whether it is known to be an orphan.
    fn each_row_id(
        &self,
        schema: &Schema,
        table: TableId,
        visit: &mut dyn FnMut(i64, String, bool),
    ) -> Result<()>;

    /// What joins first, then data, then bookkeeping. `with_profiles` reads every row.
    fn columns(
        &self,
        root: RootId,
        schema: &Schema,
        table: TableId,
        with_profiles: bool,
    ) -> Result<Vec<StoredColumn>>;
}
