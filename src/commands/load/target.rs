//! One root table while a command decides what to do to it.

use crate::base::error::{Error, Question, Result};
use crate::base::words::some_of;
use crate::reconcile::{Counts, DocumentId, Evidence, Mode, Removals, Warrant, warrant};
use crate::rules::{Path, Rules, SchemaMode, Setting};
use crate::schema::inferrer::Inference;
use crate::schema::notes::{Note, Notes};
use crate::schema::plan::{Limits, Plan, Schema};
use crate::store::catalog::{
    Catalog, CommitStep, Documents, InputChanges, Root, RootCommit, RootView,
};
use crate::store::verify::{Audit, audit};

pub struct Target<'a> {
    pub stored: RootView<'a>,
    /// As they will be once the steps so far are taken.
    pub root: Root,
    pub schema: Schema,
    pub threads: usize,
    pub summary: RootSummary,
    /// The rules that all that is stored has been through.
    pub earlier_rules: Rules,
    /// What the rules withhold is to go from all that is kept beside the documents, even if none of them is new.
    pub purges_again: bool,
    pub has_found_damage: bool,
    deletes_strays: bool,
    /// Why the tables cannot be laid out afresh.
    pub layout_obstacle: Option<Error>,
}

/// What the report is to say of a root table, as far as that is known before it is written.
pub struct RootSummary {
    pub counts: Counts,
    pub notes: Vec<Note>,
    /// What the schema's changes are counted from.
    pub before: Schema,
    /// The `rename` rules that earlier commands have reported on.
    pub renames: Vec<Setting>,
    /// `--replace` has chosen other kinds, and the columns would keep the types of the rows that it removes.
    pub has_outdated_types: bool,
}

impl<'a> Target<'a> {
    pub fn new(db: &'a Catalog<'a>, root: Root, threads: usize) -> Self {
        let schema = db.schema(&root);
        Self {
            stored: RootView::new(db, &root, schema.clone()),
            earlier_rules: root.rules.clone(),
            purges_again: false,
            summary: RootSummary {
                counts: Counts::default(),
                notes: Vec::new(),
                before: schema.clone(),
                renames: root.rules.rename.clone(),
                has_outdated_types: false,
            },
            root,
            schema,
            threads,
            has_found_damage: false,
            deletes_strays: false,
            layout_obstacle: None,
        }
    }

    pub fn load(&self) -> i64 {
        self.stored.db.state.last_load + 1
    }

    pub fn is_new(&self) -> bool {
        self.summary.before.tables.is_empty()
    }

    pub fn plan(&self) -> Plan {
        self.for_destination(self.root.plan(&self.schema))
    }

    pub fn for_destination(&self, plan: Plan) -> Plan {
        plan.with_time_types(self.stored.db.state.time_types)
    }

    /// Forgets documents whose root row is gone, so that a load adds them again, and marks those with other damage, so
    /// that a load writes them again. It is the first step, unless the table starts afresh.
    pub fn heal(&mut self, is_repair: bool) -> Result<()> {
        if self.is_new() {
            return Ok(());
        }
        let store = self.stored.db.store;
        let found = store.outside_changes(&self.root, &self.schema, is_repair)?;
        // To keep them would double documents. But they may be just what the user wanted back.
        if let Some(error) = found.old_rows.filter(|_| !is_repair) {
            return Err(error);
        }
        self.schema = found.schema.clone();
        self.stored.schema = found.schema;
        self.layout_obstacle = found.layout_obstacle;
        self.has_found_damage = !found.healing.damaged.is_empty();
        self.deletes_strays = found.healing.strays.is_some();
        let missing = found.healing.missing.len() as u64;
        self.summary.notes.add_count(missing, Note::DeletedByUser);
        self.stored.take(CommitStep::Heal(found.healing))
    }

    /// Removes every document, and keeps nothing but the rules of what was decided for them.
    pub fn restart(&mut self, mode: Mode) -> Result<()> {
        let is_empty = !self.stored.has_documents();
        let warrant =
            warrant(Evidence::ABSENCE, mode).or(is_empty.then_some(Warrant::NOTHING_LOST));
        let warrant = warrant.ok_or_else(|| Error::internal("only --replace may empty a table"))?;
        self.summary.counts.removed += self.stored.count();
        self.schema = Schema::new(&self.root.name);
        self.root.maps.clear();
        self.root.column_kinds = Default::default();
        self.stored.take(CommitStep::Restart(warrant))
    }

    /// Removes every document without reading any. The columns stay, and get the types of the documents to come.
    #[cfg(feature = "parquet")]
    pub fn empty(&mut self, mode: Mode) -> Result<()> {
        let root = self.root.clone();
        let mut schema = self.schema.clone();
        for table in &mut schema.tables {
            table.row_count = 0;
            table.user_columns.clear();
        }
        self.restart(mode)?;
        self.root = root;
        self.schema = schema;
        Ok(())
    }

    /// Like `restart` for a snapshot, whose report starts from nothing too. A frozen schema stays.
    #[cfg(feature = "parquet")]
    pub fn start_afresh(&mut self, options: &super::options::LoadOptions) -> Result<()> {
        if self.is_new() {
            return Ok(());
        }
        if options.rules.schema.or(self.root.rules.schema) == Some(SchemaMode::Freeze) {
            return self.empty(options.mode);
        }
        self.restart(options.mode)?;
        self.summary.before = self.schema.clone();
        Ok(())
    }

    /// Whether the `schema` rule is in force. A frozen schema holds for the documents that replace its own, too.
    pub fn is_fixed(&self) -> bool {
        let had_documents = self.stored.db.state.filled.contains(&self.root.id);
        let is_frozen = self.root.rules.schema == Some(SchemaMode::Freeze);
        self.stored.has_documents()
            || (had_documents && is_frozen && !self.schema.tables.is_empty())
    }

    pub fn remove(
        &mut self,
        documents: Vec<DocumentId>,
        evidence: Evidence,
        mode: Mode,
    ) -> Result<()> {
        let removals = Removals::of(documents, evidence, mode);
        if removals.is_empty() {
            return Ok(());
        }
        self.summary.counts.removed += removals.len() as u64;
        self.stored.take(CommitStep::Remove(removals))
    }

    /// Turns the history on, if the new rules ask for it.
    pub fn start_history(&mut self, rules: &Rules) {
        if rules.history && !self.root.rules.history {
            self.root.history_since = Some(if self.is_new() { 0 } else { self.load() });
        }
    }

    /// Takes over what a plan has decided.
    pub fn adopt(&mut self, inference: &Inference) {
        self.root.adopt(&inference.plan);
        self.schema.clone_from(&inference.plan.schema);
    }

    /// The limits for this root alone, to which the names of its stored tables are free. A plan keeps those that it has.
    pub fn own_limits(&self, limits: &Limits) -> Limits {
        let mut own = limits.clone();
        own.vacate(&self.stored.schema);
        own
    }

    pub fn audit(&self) -> Result<Audit> {
        let stored = &self.stored;
        let store = stored.db.store;
        audit(
            store,
            &stored.root,
            &stored.schema,
            &stored.gone,
            self.threads,
        )
    }

    /// How many damaged documents stay so, and the sources that they came from.
    pub fn damage(&self, stays: impl Fn(DocumentId) -> bool) -> Result<(u64, Vec<String>)> {
        let mut sources = Vec::new();
        self.stored.each_entry(Documents::All, |entry| {
            if entry.is_damaged && stays(entry.document) {
                sources.push(self.stored.db.source_label(entry.source));
            }
        })?;
        let count = sources.len() as u64;
        sources.sort_unstable();
        sources.dedup();
        Ok((count, sources.into_iter().map(str::to_owned).collect()))
    }

    /// Fails if a new layout would lose something. New ids would make an edit look like the original.
    pub fn require_intact(&self) -> Result<()> {
        let audit = self.audit()?;
        // The audit still sees the rows of no document that a repair is to delete.
        let is_mended = self.deletes_strays && audit.damaged.is_empty();
        let Some(finding) = audit.verdict.findings.first().filter(|_| !is_mended) else {
            return self.layout_obstacle.clone().map_or(Ok(()), Err);
        };
        let message = format!(
            "rows of {} are missing or edited; in {}, {}",
            self.root.name, finding.place, finding.problem
        );
        let error = Error::database(message)
            .hint("`denest verify` names them all, and a `load --repair` under the present rules mends them");
        Err(match self.damage(|_| true)? {
            (0, _) => error,
            (_, sources) => error.hint(format!("they came from {}", some_of(&sources))),
        })
    }

    /// Fails where the earlier plan has records, and the documents show maps.
    pub fn refuse_mistaken_maps(&self, inference: &Inference) -> Result<()> {
        if !inference.plan.is_fixed || inference.mistaken_maps.is_empty() {
            return Ok(());
        }
        let paths = inference.mistaken_maps.iter().map(Path::to_string);
        let question = Question::RecordIsMap {
            paths: paths.collect(),
            table: self.root.name.clone(),
            rebuild_flags: inference.plan.rules.rebuild_flags(),
        };
        Err(question.into())
    }

    /// Ends the deciding.
    pub fn close(self, inputs: Option<InputChanges>) -> (RootCommit, RootSummary) {
        // An exclusion or a mask that is new to a table also holds for its rejects, old versions and the like.
        let rules = &self.root.rules;
        let purges = rules.withholds_more_than(&self.earlier_rules)
            || (self.purges_again && rules.withholds_values());
        let commit = RootCommit {
            purges: purges && !self.stored.schema.tables.is_empty(),
            earlier_rules: self.earlier_rules,
            root: self.root,
            schema: self.stored.schema,
            steps: self.stored.steps,
            inputs,
        };
        (commit, self.summary)
    }
}
