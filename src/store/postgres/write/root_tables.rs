//! Carries a commit out, one root table after the other.

use std::collections::BTreeMap;

use super::documents::{DocumentWork, write_documents};
use super::old_layout::OldLayout;
use super::tables::DataTables;
use crate::base::error::Result;
use crate::schema::notes::Note;
use crate::schema::plan::Schema;
use crate::store::catalog::{
    Applied, Catalog, Commit, CommitStep, Documents, Healing, InputChanges, Purge, Root,
    RootCommit, StoredRewrite,
};
use crate::store::postgres::read::description::QueryRespeller;
use crate::store::postgres::read::documents::each_document;
use crate::store::postgres::transaction::PostgresTransaction;
use crate::store::sql::history::{self, Ending};
use crate::store::sql::user_values::UserValues;
use crate::store::sql::{deletions, holdings, ledger, records, roots, set_aside, undo};
use crate::store::sqlite::read::examples::example_query;

pub fn apply(db: &PostgresTransaction, commit: &Commit) -> Result<Vec<Applied>> {
    undo::begin(db, commit);
    let mut schemas = Vec::new();
    let mut dropped_views = Vec::new();
    for part in &commit.roots {
        let tables = RootApplier::apply(db, part, commit.load)?;
        schemas.push((tables.schema, tables.new_siblings));
        dropped_views.extend(tables.dropped_views);
    }
    for part in &commit.roots {
        if part.purges
            && let Some(mut purge) = Purge::new(&Catalog::open(db)?, part)?
        {
            records::purge(db, &mut purge)?;
        }
    }
    // They come after the purge, which must not mask a value twice.
    for part in commit.roots.iter().filter(|part| part.root.rules.history) {
        if let Some(inputs) = &part.inputs {
            history::keep_passed(db, &part.root, inputs, commit.load)?;
        }
    }
    // One that was dropped earlier may read one that was dropped later. A materialized one is to have all the new rows.
    for views in dropped_views.into_iter().rev() {
        views.make_again(&mut *db.session()?)?;
    }
    let respeller = QueryRespeller::new(db)?;
    let in_schema = Some(db.schema.as_str()).filter(|&schema| schema != "\"public\"");
    let applied = |(schema, siblings): (Schema, Vec<String>)| Applied {
        example_query: respeller.respell(&example_query(&schema), in_schema),
        schema,
        notes: Vec::from_iter((!siblings.is_empty()).then_some(Note::SiblingColumns(siblings))),
        // A column's type widens for any value.
        outvoted: Vec::new(),
    };
    Ok(schemas.into_iter().map(applied).collect())
}

struct RootApplier<'t> {
    db: &'t PostgresTransaction,
    root: &'t Root,
    load: i64,
    tables: DataTables<'t>,
    /// After a restart, until the tables have their new rows.
    old_layout: Option<OldLayout<'t>>,
    is_laid_out_again: bool,
}

impl<'t> RootApplier<'t> {
    fn apply(
        db: &'t PostgresTransaction,
        commit: &'t RootCommit,
        load: i64,
    ) -> Result<DataTables<'t>> {
        let root = &commit.root;
        let earlier_root = undo::stored_root(db, root)?;
        roots::save(db, root)?;
        let mut applier = Self {
            db,
            root,
            load,
            tables: DataTables::open(db, root, &commit.schema)?,
            old_layout: None,
            is_laid_out_again: false,
        };
        for step in &commit.steps {
            applier.take(step)?;
        }
        if let Some(inputs) = &commit.inputs {
            applier.write_inputs(inputs)?;
        }
        applier.tables.save()?;
        if let Some(old) = applier.old_layout {
            if applier.tables.schema.tables.is_empty() {
                old.make_way_for(&applier.tables.schema)?;
            }
            old.restore()?;
        }
        undo::keep_root(
            db,
            commit,
            earlier_root,
            &applier.tables.schema,
            applier.is_laid_out_again,
        )?;
        Ok(applier.tables)
    }

    fn take(&mut self, step: &CommitStep) -> Result<()> {
        let db = self.db;
        let root = self.root.id;
        holdings::change(db, |change| step.change_holdings(root, change))?;
        match step {
            CommitStep::Heal(healing) => self.heal(healing),
            CommitStep::Release(..) | CommitStep::ForgetFingerprints => Ok(()),
            CommitStep::ForgetDeletions => deletions::forget(db, root),
            CommitStep::Remove(removed) => {
                self.write(&DocumentWork {
                    removed,
                    ..DocumentWork::default()
                })?;
                ledger::remove(db, removed)
            }
            CommitStep::Restart(_) => self.restart(),
            CommitStep::LayOut(layout) => self.lay_out(layout),
            CommitStep::Rewrite(rewrite) => self.rewrite(rewrite, None, None),
            CommitStep::Restore(restored) => records::save_restored(db, root, restored),
        }
    }

    fn write(&mut self, work: &DocumentWork) -> Result<()> {
        write_documents(&mut self.tables, self.root, self.load, work)
    }

    fn heal(&mut self, healing: &Healing) -> Result<()> {
        let db = self.db;
        ledger::remove(db, &healing.missing)?;
        ledger::mark_damaged(db, &healing.damaged)?;
        let mut strays: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for &(table, place) in healing.strays.iter().flatten() {
            let place = format!("\"({},{})\"", place >> 16, place & 0xFFFF);
            strays.entry(table).or_default().push(place);
        }
        // A stray link may point to a stray shared row.
        db.queue("SET CONSTRAINTS ALL DEFERRED");
        for (table, places) in strays {
            let table = db.table(&self.tables.schema.tables[table].name);
            db.queue(&format!(
                "DELETE FROM {table} WHERE ctid = ANY ('{{{}}}'::tid[])",
                places.join(",")
            ));
        }
        if self.tables.was_restored || healing.strays.is_some() || !healing.missing.is_empty() {
            self.tables.remove_orphans(|_| true)?;
        }
        db.queue("SET CONSTRAINTS ALL IMMEDIATE");
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        let db = self.db;
        let root = self.root;
        if root.rules.history {
            each_document(
                db,
                root.id,
                &self.tables.schema,
                Documents::All,
                &mut |entry, reader| {
                    reader.find(&entry)?;
                    history::keep(db, root, &entry, &reader.text, self.load, Ending::Removed)
                },
            )?;
        }
        ledger::remove(db, &ledger::documents(db, root.id)?)?;
        if self.tables.schema.tables.is_empty() {
            return Ok(());
        }
        let old = OldLayout::keep(db, root.id.0, &self.tables.schema)?;
        old.empty()?;
        self.old_layout = Some(old);
        self.is_laid_out_again = true;
        self.tables.forget()
    }

    fn lay_out(&mut self, layout: &StoredRewrite) -> Result<()> {
        let db = self.db;
        let root = self.root;
        let spool = &layout.spool;
        if root.rules.history {
            let ended =
                Vec::from_iter(spool.ended().map(|arrival| spool.origins[arrival].document));
            let mut arrivals = spool.ended();
            ledger::each(db, root.id, Documents::These(&ended), &mut |entry| {
                let arrival =
                    arrivals.find(|&arrival| spool.origins[arrival].document == entry.document);
                let text = spool.old_text(arrival.ok_or_else(ledger::has_left)?)?;
                history::keep(db, root, &entry, &text, self.load, Ending::Replaced)
            })?;
        }
        let old = match self.old_layout.take() {
            Some(old) => old,
            None => OldLayout::keep(db, root.id.0, &self.tables.schema)?,
        };
        let values = UserValues::read(&old, db, root.id, &self.tables.schema)?;
        layout
            .removed
            .iter()
            .try_for_each(|&document| values.abandon(document))?;
        ledger::remove(db, &layout.removed)?;
        old.empty()?;
        self.is_laid_out_again = true;
        self.tables.forget()?;
        self.rewrite(layout, Some(&old), Some(&values))?;
        self.tables.declare_keys()?;
        set_aside::relabel_overruled(db, root.id)?;
        drop(values);
        old.restore()
    }

    fn rewrite(
        &mut self,
        rewrite: &StoredRewrite,
        old: Option<&OldLayout>,
        followers: Option<&UserValues>,
    ) -> Result<()> {
        self.tables
            .grow(&rewrite.inference, old.or(self.old_layout.as_ref()))?;
        self.write(&DocumentWork {
            written: Some((rewrite.spool.feed(), rewrite.to_write())),
            root_rows: Some(&rewrite.spool.root_rows),
            followers,
            ..DocumentWork::default()
        })
    }

    fn write_inputs(&mut self, inputs: &InputChanges) -> Result<()> {
        let db = self.db;
        self.tables
            .grow(&inputs.inference, self.old_layout.as_ref())?;
        self.write(&DocumentWork {
            removed: &inputs.changes.removed,
            written: Some((inputs.sources.feed(), inputs.to_write(self.load))),
            ..DocumentWork::default()
        })?;
        holdings::change(db, |change| inputs.change_holdings(self.load, change))?;
        ledger::remove(db, &inputs.changes.removed)?;
        records::save_inputs(db, self.root.id, inputs)
    }
}
