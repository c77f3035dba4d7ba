//! One root table while a command writes to it.

use super::report::Report;
use crate::base::error::{Error, Question, Result};
use crate::base::words::some_of;
use crate::reconcile::{Counts, DocumentId};
use crate::rules::{Path, Rules};
use crate::schema::inferrer::{Inference, near_miss, schema_changes};
use crate::schema::notes::{Note, Notes, TableCount, layout_notes};
use crate::schema::plan::{Plan, ROOT_TABLE, Schema};
use crate::schema::survey::Survey;
use crate::store::catalog::{Catalog, Purge, Root, RootTables, mentions_any};
use crate::store::verify::{Audit, audit};

pub struct Target<'t, T> {
    pub db: &'t dyn Catalog,
    pub root: Root,
    pub tables: T,
    pub load: i64,
    pub threads: usize,
    pub counts: Counts,
    pub notes: Vec<Note>,
    /// The schema as the command found it.
    before: Schema,
    /// The same, also where opening the tables has started them afresh.
    found: Schema,
    /// The exclusions that all that is stored has been through.
    pub applied_exclusions: Vec<Path>,
}

/// Opens the tables of a root, and may start them afresh.
pub type OpenTables<'a, T> = dyn Fn(&mut Root) -> Result<T> + 'a;

impl<'t, T: RootTables> Target<'t, T> {
    pub fn open(
        db: &'t dyn Catalog,
        mut root: Root,
        open_tables: &OpenTables<T>,
        threads: usize,
    ) -> Result<Self> {
        let found = db.schema(&root)?;
        let tables = open_tables(&mut root)?;
        Ok(Self {
            db,
            before: db.schema(&root)?,
            found,
            applied_exclusions: root.rules.exclude.clone(),
            root,
            tables,
            load: db.last_load()? + 1,
            threads,
            counts: Counts::default(),
            notes: Vec::new(),
        })
    }

    pub fn is_new(&self) -> bool {
        self.before.tables.is_empty()
    }

    pub fn plan(&self) -> Plan {
        self.root.plan(self.tables.schema())
    }

    /// Turns the history on before anything is replaced, if the new rules ask for it.
    pub fn start_history(&mut self, rules: &Rules) {
        if rules.history && !self.root.rules.history {
            self.root.rules.history = true;
            self.root.history_since = Some(if self.is_new() { 0 } else { self.load });
        }
    }

    pub fn audit(&self) -> Result<Audit> {
        audit(self.db, &self.root, self.tables.schema(), self.threads)
    }

    /// The JSON of a stored document, as far as its rows are there.
    pub fn text_of(&self, document: DocumentId) -> Result<Vec<u8>> {
        self.db
            .text_of(self.root.id, self.tables.schema(), document)
    }

    /// Returns how many documents it found damaged.
    pub fn heal(&mut self, is_thorough: bool) -> Result<u64> {
        if self.is_new() {
            return Ok(0);
        }
        let healing = self.tables.heal(&self.root, is_thorough)?;
        self.notes.add_count(healing.missing, Note::DeletedByUser);
        Ok(healing.damaged)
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
        let error = Error::database(message)
            .hint("`denest verify` names them all, and a `load --repair` under the present rules mends them");
        Err(match self.db.damaged(self.root.id)? {
            (0, _) => error,
            (_, sources) => error.hint(format!("they came from {}", some_of(&sources))),
        })
    }

    pub fn remove(&mut self, documents: &[DocumentId]) -> Result<()> {
        self.counts.removed += documents.len() as u64;
        self.tables.remove(&self.root, documents)
    }

    /// Makes the tables that a plan needs, and takes over what else it has decided.
    pub fn adopt(&mut self, inference: &Inference) -> Result<()> {
        self.root.adopt(&inference.plan);
        self.tables.grow(inference)
    }

    /// Asks if an exclusion matches nothing in the surveyed documents and looks like a slip. Each pair of an exclusion
    /// and a path is asked about once: by the command that brings the later of the two.
    pub fn check_exclusions(&self, rules: &Rules, survey: &Survey, is_rebuild: bool) -> Result<()> {
        let matched = &survey.effects.hits.matched;
        for exclusion in rules.exclude.iter().filter(|path| !matched.contains(path)) {
            let is_new = !self.applied_exclusions.contains(exclusion);
            let stored = self.tables.schema();
            let is_unasked = |path: &Path| is_new || !self.found.may_hold(path);
            let Some(near) = near_miss(exclusion, survey, stored, is_unasked) else {
                continue;
            };
            let mut meant = rules.clone();
            meant.exclude.retain(|path| path != exclusion);
            meant.exclude.push(near.clone());
            let is_stored = !is_rebuild && !stored.matches(&near).is_empty();
            return Err(Question::ExclusionUnmatched {
                path: exclusion.to_string(),
                near: near.to_string(),
                table: self.root.name.clone(),
                rebuild_flags: is_stored.then(|| meant.rebuild_flags()),
            }
            .into());
        }
        Ok(())
    }

    /// An exclusion that is new to a table also holds for its rejects, old versions and the like.
    fn purge(&mut self, report: &mut Report) -> Result<()> {
        let is_applied = |path| self.applied_exclusions.contains(path);
        if self.found.tables.is_empty() || self.root.rules.exclude.iter().all(is_applied) {
            return Ok(());
        }
        let Some(mut purge) = Purge::new(self.db, &self.root)? else {
            return Ok(());
        };
        self.tables
            .purge(&mut purge, &self.before, &mut self.notes)?;
        let names = purge.excluded_names(&self.found)?;
        report.purged_names.get_or_insert_default().extend(names);
        Ok(())
    }

    /// Brings what depends on the tables up to date, and adds this root's part to the report.
    pub fn finish(mut self, report: &mut Report) -> Result<()> {
        let has_changed = self.counts.added + self.counts.updated + self.counts.removed > 0;
        let mut layout = layout_notes(&self.before, &self.plan());
        self.tables
            .finish(&mut self.root, &self.before, has_changed, &mut layout)?;
        self.db.save_root(&self.root)?;
        self.purge(report)?;
        let schema = self.tables.schema();
        let is_first_with_rows = schema.tables[ROOT_TABLE].row_count > 0
            && report.tables.iter().all(|table| table.rows == 0);
        if report.example_query.is_none() || is_first_with_rows {
            report.example_query = Some(self.tables.example_query());
        }
        report.counts += self.counts;
        report.is_first &= self.is_new();
        let purged = report.purged_names.as_deref().unwrap_or_default();
        let mut changes = schema_changes(&self.before, schema);
        changes.retain(|change| !mentions_any(&change.to_string(), purged));
        report.schema_changes.extend(changes);
        report.notes.append(&mut layout);
        report.notes.append(&mut self.notes);
        report.tables.extend(TableCount::tree(schema));
        Ok(())
    }
}
