//! One root table while a command writes to it.

use super::report::Report;
use crate::audit::{Audit, audit};
use crate::error::{Error, Result};
use crate::infer::schema_changes;
use crate::plan::{Plan, ROOT_TABLE, Schema};
use crate::reconcile::{Counts, DocumentId};
use crate::report::{Note, Notes, TableCount, layout_notes};
use crate::rules::Rules;
use crate::sqlite::Transaction;
use crate::sqlite::catalog::lookup::{self, LookupChanges};
use crate::sqlite::catalog::roots::{self, Root};
use crate::sqlite::catalog::{ledger, log};
use crate::sqlite::definition::full_text::refresh_full_text;
use crate::sqlite::definition::statistics::write_statistics;
use crate::sqlite::definition::user_objects::UserObjects;
use crate::sqlite::definition::views::make_views;
use crate::sqlite::read::examples::example_query;
use crate::sqlite::write::{DocumentWriter, Tables};

pub struct Target<'t> {
    pub db: &'t Transaction<'t>,
    pub root: Root,
    pub tables: Tables<'t>,
    pub load: i64,
    pub threads: usize,
    pub counts: Counts,
    pub notes: Vec<Note>,
    /// The schema as the command found it.
    before: Schema,
    /// Its tables have been dropped and made again.
    is_laid_out_again: bool,
    /// What the user had on the dropped tables, until the new ones are there.
    user_objects: Option<UserObjects<'t>>,
}

impl<'t> Target<'t> {
    pub fn open(db: &'t Transaction<'t>, root: Root, threads: usize) -> Result<Self> {
        let tables = Tables::open(db, &root)?;
        Ok(Self {
            db,
            root,
            before: tables.saved.clone(),
            tables,
            load: log::last_load(db)? + 1,
            threads,
            counts: Counts::default(),
            notes: Vec::new(),
            is_laid_out_again: false,
            user_objects: None,
        })
    }

    pub fn is_new(&self) -> bool {
        self.before.tables.is_empty()
    }

    pub fn plan(&self) -> Plan {
        self.root.plan(&self.tables.schema)
    }

    /// Turns the history on before anything is replaced, if the new rules ask for it.
    pub fn start_history(&mut self, rules: &Rules) {
        if rules.history && !self.root.rules.history {
            self.root.rules.history = true;
            self.root.history_since = Some(if self.is_new() { 0 } else { self.load });
        }
    }

    pub fn audit(&self) -> Result<Audit> {
        audit(self.db, &self.root, &self.tables.schema, self.threads)
    }

    /// Forgets documents whose root row is gone, so that a load adds them again, and marks those with other
    /// damage, so that a load writes them again. Only `is_thorough` looks at every row. Returns how many it marked.
    pub fn heal(&mut self, is_thorough: bool) -> Result<u64> {
        if self.is_new() {
            return Ok(0);
        }
        let must_audit = is_thorough || self.tables.was_restored;
        let missing = self.tables.missing_documents(must_audit)?;
        let mut lookup = LookupChanges::default();
        for &document in &missing {
            let entry = ledger::get(self.db, document)?;
            lookup.remove(
                lookup::id_hash(self.root.id, &entry.identity().id),
                document,
            );
            if let Some(natural) = entry.natural_hash() {
                lookup.remove(natural.0.get(), document);
            }
            ledger::remove(self.db, [document; 2])?;
        }
        lookup.write(self.db)?;
        self.notes
            .add_count(missing.len() as u64, Note::DeletedByUser);
        let audit = if must_audit {
            self.audit()?
        } else {
            Audit::default()
        };
        for &document in &audit.damaged {
            ledger::mark_damaged(self.db, document)?;
        }
        for &(table, rowid) in audit.strays.iter().filter(|_| is_thorough) {
            self.tables.delete(table, rowid, rowid)?;
        }
        if must_audit || !missing.is_empty() {
            self.tables.remove_orphans()?;
        }
        Ok(audit.damaged.len() as u64)
    }

    /// New ids would make an edit look like the original.
    pub fn refuse_damage(&self) -> Result<()> {
        let Some(finding) = self.audit()?.verdict.findings.into_iter().next() else {
            return Ok(());
        };
        let message = format!(
            "rows of {} are missing or edited; in {}, {}",
            self.root.name, finding.place, finding.problem
        );
        Err(Error::database(message)
            .hint("`denest verify` names them all, and a `load --repair` under the present rules mends them"))
    }

    pub fn remove(&mut self, documents: &[DocumentId]) -> Result<()> {
        let mut writer = DocumentWriter::new(&mut self.tables, &self.root, self.load);
        writer.make_room(documents, &[], 0)?;
        self.counts.removed += documents.len() as u64;
        writer.finish(self.threads)
    }

    /// What the user had on the tables is put back by `restore_user_objects`.
    pub fn drop_tables(&mut self, user_objects: UserObjects<'t>) -> Result<()> {
        user_objects.drop_tables(&mut self.root)?;
        lookup::clear(self.db, self.root.id)?;
        self.tables = Tables::open(self.db, &self.root)?;
        self.is_laid_out_again = true;
        self.user_objects = Some(user_objects);
        Ok(())
    }

    /// For writing to the tables while what the user had on the old ones waits.
    pub fn writer(&mut self) -> (DocumentWriter<'_, 't>, Option<&UserObjects<'t>>) {
        (
            DocumentWriter::new(&mut self.tables, &self.root, self.load),
            self.user_objects.as_ref(),
        )
    }

    pub fn restore_user_objects(&mut self) -> Result<()> {
        if let Some(user_objects) = self.user_objects.take() {
            user_objects.restore(&self.tables.schema)?;
            self.tables = Tables::open(self.db, &self.root)?;
        }
        Ok(())
    }

    /// Brings what depends on the tables up to date, and adds this root's part to the report.
    pub fn finish(mut self, report: &mut Report) -> Result<()> {
        self.restore_user_objects()?;
        let plan = self.plan();
        let schema = &plan.schema;
        if self.is_laid_out_again
            || self.counts.added + self.counts.updated + self.counts.removed > 0
        {
            write_statistics(self.db, schema)?;
            refresh_full_text(self.db, schema, self.is_laid_out_again)?;
        }
        let is_reshaped = schema.tables.iter().any(|table| {
            self.before.counterpart(table).is_none_or(|old| {
                old.columns.len() != table.columns.len() || old.links.len() != table.links.len()
            })
        });
        if self
            .root
            .views
            .as_ref()
            .is_some_and(|views| is_reshaped || views.is_empty())
        {
            make_views(self.db, &mut self.root, schema)?;
        }
        roots::save(self.db, &self.root)?;
        let is_first_with_rows = schema.tables[ROOT_TABLE].row_count > 0
            && report.tables.iter().all(|table| table.rows == 0);
        if report.example_query.is_none() || is_first_with_rows {
            report.example_query = Some(example_query(schema));
        }
        report.counts += self.counts;
        report.is_first &= self.is_new();
        report
            .schema_changes
            .extend(schema_changes(&self.before, schema));
        report.notes.extend(layout_notes(&self.before, &plan));
        report.notes.append(&mut self.notes);
        report.tables.extend(TableCount::tree(schema));
        Ok(())
    }
}
