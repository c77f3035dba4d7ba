//! A load's part in one root table, from the rules that it brings to the report.

use index_vec::IndexVec;

use super::answers::QuestionScope;
use super::apply::{record, sample_changes};
use super::decide::{Decider, Decision, DecisionOutcome};
use super::deletions::guard_deletions;
use super::false_rows::remove_false_rows;
use super::moved::location;
use super::options::LoadOptions;
use super::relayout::{RelayoutOptions, relayout};
use super::report::Report;
use super::retype::retype_outvoted;
use super::routing::Route;
use super::rule_changes::{RuleChange, added_rules, assess};
use super::seeds::{check_seeds, seed_of};
use super::table_inputs::TableInputs;
use super::target::{OpenTables, Target};
use crate::base::error::{Error, Result};
use crate::base::parallel::thread_count;
use crate::base::words::{counted, some_of};
use crate::input::{ColumnKinds, Source};
use crate::reconcile::{DocumentId, Mode, SourceEnd, SourceIndex};
use crate::rules::document::identity::Key;
use crate::rules::{Path, PathRule, Rules};
use crate::schema::notes::{Note, Notes, RuleOutcome};
use crate::schema::plan::{Limits, MapChoices, Plan, Schema};
use crate::store::catalog::{Catalog, Documents, Root, RootId, RootTables, SourceRecord};

pub struct RootLoad<'a, T> {
    pub target: Target<'a, T>,
    pub inputs: TableInputs<'a>,
    /// One for each source, and then one for each file that has been deleted from a folder.
    pub records: IndexVec<SourceIndex, SourceRecord>,
    routes: &'a [Route],
    /// Those that hold for this table.
    options: LoadOptions,
    scope: QuestionScope,
    /// The path rules that this load is the first to give, without those that `--tidy` chooses.
    new_rules: Vec<(Path, PathRule)>,
    tidy_notes: Vec<Note>,
    /// How many documents were found damaged.
    damaged: u64,
    /// `--replace` has chosen other kinds, and the columns would keep the types of the rows that it removes.
    needs_retyping: bool,
}

impl<'a, T: RootTables> RootLoad<'a, T> {
    /// A root that the load brings no source to keeps its rules.
    pub fn open(
        db: &'a dyn Catalog,
        root: Root,
        open_tables: &OpenTables<T>,
        sources: &'a [Source<'static>],
        routes: &'a [Route],
        options: LoadOptions,
        scope: QuestionScope,
    ) -> Result<Self> {
        let id = root.id;
        match Self::under_rules(db, root, open_tables, sources, routes, &options) {
            Ok(load) => Ok(Self { scope, ..load }),
            Err(error) => Err(complete_question(error, db, id, &scope)?),
        }
    }

    fn under_rules(
        db: &'a dyn Catalog,
        root: Root,
        open_tables: &OpenTables<T>,
        sources: &'a [Source<'static>],
        routes: &'a [Route],
        options: &LoadOptions,
    ) -> Result<Self> {
        let mut rules = if sources.is_empty() {
            root.rules.clone()
        } else {
            root.rules.clone().merged(&options.rules)
        };
        rules.check()?;
        let mut target =
            Target::open(db, root.clone(), open_tables, thread_count(options.threads))?;
        let damaged = target.heal(options.repair && !sources.is_empty())?;
        remove_false_rows(&mut target, sources, routes, options)?;
        let new_rules = added_rules(&root.rules, &rules);
        let mut tidy_notes = Vec::new();
        if options.tidy && !sources.is_empty() {
            let tidying = options.tidying(&root.name, sources, db.has_documents(root.id)?);
            let tidied = tidying.choose(rules)?;
            rules = tidied.rules;
            tidy_notes = tidied.notes;
        }
        change_rules(&mut target, rules, options)?;
        if !sources.is_empty() {
            check_seeds(db, &root, sources, routes, options)?;
        }
        let mut records = IndexVec::new();
        for (source, route) in sources.iter().zip(routes) {
            let known = match route.known.clone() {
                Some(known) => known,
                None => {
                    db.create_source(root.id, route.name.as_deref(), options.source.is_none())?
                }
            };
            if known.name != route.name
                && !target
                    .notes
                    .iter()
                    .any(|note| matches!(note, Note::SourceRecognised { .. }))
            {
                target.notes.push(Note::SourceRecognised {
                    source: source.label.clone(),
                    known_as: known.name.clone().unwrap_or_default(),
                });
            }
            let table_size = known.size.filter(|_| known.is_table);
            let assumed_end = table_size.map(|size| SourceEnd::assumed(size as u64));
            records.push(SourceRecord {
                name: route.name.clone(),
                seed: seed_of(route, &root, options),
                dialect: source.dialect.clone(),
                location: if options.source.is_none() {
                    location(source, options)
                } else {
                    known.location
                },
                size: Some(source.size.unwrap_or_default() as i64),
                is_table: source.is_table(),
                end: known.end.clone().or(assumed_end),
                ..known
            });
        }
        let inputs = TableInputs::new(sources, target.plan(), options)?;
        Ok(Self {
            target,
            inputs,
            records,
            routes,
            options: options.clone(),
            scope: QuestionScope::default(),
            new_rules,
            tidy_notes,
            damaged,
            needs_retyping: false,
        })
    }

    pub fn decide(
        &mut self,
        limits: &Limits,
        source_count: usize,
        source_notes: &mut Vec<Note>,
    ) -> Result<Decision> {
        loop {
            let decider = Decider {
                target: &mut self.target,
                inputs: &mut self.inputs,
                records: &mut self.records,
                routes: self.routes,
                options: &self.options,
                has_other_sources: source_count > 1,
            };
            match decider.decide(limits, source_notes) {
                Ok(DecisionOutcome::Load(decision)) => return Ok(*decision),
                Ok(DecisionOutcome::DropGuessedKey) => self.drop_guessed_key()?,
                Err(error) => {
                    let Target { db, root, .. } = &self.target;
                    return Err(complete_question(error, *db, root.id, &self.scope)?);
                }
            }
        }
    }

    fn drop_guessed_key(&mut self) -> Result<()> {
        let mut rules = self.inputs.plan.rules.clone();
        let key = std::mem::take(&mut rules.key);
        rules.marks.guessed_key = false;
        if self.target.db.has_documents(self.target.root.id)? {
            rekey(&mut self.target, &rules, false)?;
        }
        self.target.root.rules = rules;
        let kinds = self.inputs.plan.column_kinds.clone();
        self.inputs.plan = self.target.plan().with_column_kinds(kinds);
        self.inputs.jobs.clear();
        let key = key.iter().map(Path::to_string).collect();
        self.target.notes.push(Note::GuessedKeyDropped(key));
        Ok(())
    }

    /// Makes the tables that the documents need.
    pub fn prepare(&mut self, decision: &Decision, report: &mut Report) -> Result<()> {
        let target = &mut self.target;
        let plan = &decision.inference.plan;
        if self.options.dry_run {
            report
                .changed_fields
                .extend(sample_changes(target, &self.inputs, decision)?);
        }
        let has_outdated_types = plan.column_kinds.outdates(&target.root.column_kinds);
        self.needs_retyping = has_outdated_types && target.audit()?.damaged.is_empty();
        let outcome = RuleOutcome {
            effects: &decision.effects,
            typed_unseen: &decision.inference.typed_unseen,
            schema: &plan.schema,
        };
        target.notes.splice(0..0, outcome.notes(&self.new_rules));
        target.notes.splice(0..0, self.tidy_notes.drain(..));
        target.adopt(&decision.inference)
    }

    pub fn write(&mut self, decision: &Decision) -> Result<()> {
        let Target {
            root, tables, load, ..
        } = &mut self.target;
        decision.with_documents(&self.inputs, *load, |feed, to_write| {
            tables.write(root, feed, to_write, decision.outcome())
        })
    }

    /// Follows the writing of the documents.
    pub fn finish(mut self, decision: &Decision, report: &mut Report) -> Result<()> {
        let target = &mut self.target;
        record(target, &self.inputs, decision, &mut self.records)?;
        if self.needs_retyping && target.tables.can_take_out()? {
            relayout(
                target,
                target.root.plan(&Schema::new(&target.root.name)),
                RelayoutOptions::default(),
            )?;
        }
        if decision.changes.writes_documents() || target.counts.removed > 0 {
            retype_outvoted(target)?;
        }
        if self.options.repair {
            refuse_remaining_damage(target)?;
        }
        let mended = decision.changes.mended + target.counts.removed;
        if self.damaged > mended {
            let (_, sources) = target.db.damaged(target.root.id)?;
            target.notes.push(Note::StillDamaged(self.damaged - mended));
            target.notes.add_list(sources, Note::DamagedSources);
        }
        self.target.finish(report)
    }
}

/// Says what `--replace` would remove, and keeps each choice from reaching the rest of the load.
fn complete_question(
    mut error: Error,
    db: &dyn Catalog,
    root: RootId,
    scope: &QuestionScope,
) -> Result<Error> {
    if error
        .choices()
        .iter()
        .any(|choice| choice.gives("--replace"))
    {
        error = error.losing("--replace", "removes", db.documents(root)?.len() as u64);
    }
    Ok(scope.confine(error))
}

/// Brings the stored documents under the rules of this load.
fn change_rules(
    target: &mut Target<impl RootTables>,
    rules: Rules,
    options: &LoadOptions,
) -> Result<()> {
    let db = target.db;
    let old = target.root.rules.clone();
    target.start_history(&rules);
    let needed = assess(
        &old,
        &rules,
        target.tables.schema(),
        db.has_documents(target.root.id)?,
        options.mode,
    )?;
    let allows_removal = options.allow_removal || options.mode == Mode::Replace;
    guard_deletions(db, &target.root, &rules, allows_removal)?;
    match needed {
        RuleChange::None => {
            if !added_rules(&old, &rules).is_empty()
                || old.schema != rules.schema
                || old.deleted != rules.deleted
            {
                db.forget_fingerprints(target.root.id.documents())?;
            }
        }
        RuleChange::Rekey => {
            if options.mode == Mode::Replace {
                // They would be removed anyway, so they must not keep the table from getting a key.
                target.remove(&documents_without(&rules.key, target)?)?;
            }
            rekey(target, &rules, allows_removal)?;
        }
        RuleChange::Restart => {
            target.remove(&db.documents(target.root.id)?)?;
            target.tables.clear(&mut target.root)?;
            target.root.maps = MapChoices::default();
            target.root.column_kinds = ColumnKinds::default();
        }
    }
    target.root.rules = rules;
    Ok(())
}

/// Gives the stored documents the ids that they have under another key, or under none.
fn rekey(target: &mut Target<impl RootTables>, rules: &Rules, allows_removal: bool) -> Result<()> {
    target.refuse_damage()?;
    let mut schema = target.tables.schema().clone();
    for table in &mut schema.tables {
        table.row_count = 0;
    }
    let root = &target.root;
    let plan = Plan::of(
        schema,
        rules.clone(),
        root.maps.clone(),
        root.column_kinds.clone(),
    );
    let options = RelayoutOptions {
        allows_removal,
        retypes: false,
    };
    relayout(target, plan, options).map(drop)
}

fn documents_without(key: &[Path], target: &Target<impl RootTables>) -> Result<Vec<DocumentId>> {
    let root = &target.root;
    let has_text_cells = |path: &_| root.column_kinds.has_text_cells(path, &root.rules);
    let key = Key::new(key).map(|key| key.refusing_nan(has_text_cells));
    let mut documents = Vec::new();
    target.db.read(
        target.root.id,
        target.tables.schema(),
        Documents::All,
        &mut |entry, reader| {
            reader.next(&entry)?;
            let has_key = reader.parsed().is_some_and(|tree| {
                key.iter()
                    .all(|key| key.write(tree, &mut Vec::new()).is_ok())
            });
            if !has_key {
                documents.push(entry.document);
            }
            Ok(())
        },
    )?;
    Ok(documents)
}

fn refuse_remaining_damage(target: &Target<impl RootTables>) -> Result<()> {
    let (count, sources) = target.db.damaged(target.root.id)?;
    if count == 0 {
        return Ok(());
    }
    let documents = counted(count, "document", "documents");
    Err(Error::database(format!(
        "{documents} of {} would stay damaged, since these inputs lack them",
        target.root.name
    ))
    .hint(format!("add the files that they came from to this command: {}", some_of(&sources)))
    .hint("if those are gone, `denest export --salvage` prints what is left, and deleting a root row gives it up")
    .hint("with --replace, a load gives up every document that it does not bring"))
}
