//! The data tables of one root, open for writing.

use super::database::Visit;
use super::outcome::Outcome;
use super::purge::Purge;
use super::roots::Root;
use super::to_write::DocumentsToWrite;
use crate::base::error::Result;
use crate::passes::Feed;
use crate::reconcile::DocumentId;
use crate::schema::inferrer::Inference;
use crate::schema::notes::Note;
use crate::schema::plan::Schema;

/// How many documents the user's own changes have touched.
#[derive(Default)]
pub struct Healing {
    pub missing: u64,
    pub damaged: u64,
}

pub trait RootTables {
    /// With the present numbers of rows.
    fn schema(&self) -> &Schema;

    /// Forgets documents whose root row is gone, so that a load adds them again, and marks those with other
    /// damage, so that a load writes them again. Only `is_thorough` always looks at every row.
    fn heal(&mut self, root: &Root, is_thorough: bool) -> Result<Healing>;

    /// Makes and changes tables for a plan that extends the present one.
    fn grow(&mut self, inference: &Inference) -> Result<()>;

    /// Carries out what a load has decided.
    fn write(
        &mut self,
        root: &Root,
        feed: Feed,
        to_write: DocumentsToWrite,
        outcome: Outcome,
    ) -> Result<()>;

    /// Writes stored documents again, under the ids that they have.
    fn write_again(&mut self, root: &Root, feed: Feed, to_write: DocumentsToWrite) -> Result<()>;

    fn remove(&mut self, root: &Root, documents: &[DocumentId]) -> Result<()>;

    /// Whether what the user has on the tables allows `take_out`.
    fn can_take_out(&self) -> Result<bool>;

    /// The columns, as `table.column`, that laying the documents out again would give a type that suits more of their values.
    fn outvoted_columns(&self) -> Result<Vec<String>>;

    /// Carries the values in the user's columns over the next `take_out`. The new layout must keep every table and row id.
    fn hold_user_values(&mut self) -> Result<()> {
        Ok(())
    }

    /// Begins a new layout: `visit` gets a reader that has read the document. Then come `clear` and `put_back`.
    fn take_out(&mut self, root: &Root, visit: &mut Visit) -> Result<()>;

    /// Notes that a document that was taken out will not be what it was.
    fn end_version(&mut self, root: &Root, document: DocumentId, text: &[u8]) -> Result<()>;

    /// A document that was taken out will not be put back.
    fn abandon(&mut self, document: DocumentId) -> Result<()>;

    /// Drops the tables, so that the schema starts afresh.
    fn clear(&mut self, root: &mut Root) -> Result<()>;

    fn put_back(&mut self, root: &Root, feed: Feed, to_write: DocumentsToWrite) -> Result<()>;

    /// Brings what depends on the tables up to date. `before` is the schema as the command found it.
    fn finish(
        &mut self,
        root: &mut Root,
        before: &Schema,
        has_changed: bool,
        notes: &mut Vec<Note>,
    ) -> Result<()>;

    /// Takes what is excluded out of all that is kept beside the documents. Call it after `finish`.
    fn purge(&mut self, purge: &mut Purge, before: &Schema, notes: &mut Vec<Note>) -> Result<()>;

    /// A query to start from.
    fn example_query(&self) -> String;
}
