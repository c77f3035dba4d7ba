//! A load's part in one root table, up to the point where its sources can be read.

use index_vec::IndexVec;

use super::answers::QuestionScope;
use super::false_rows::remove_false_rows;
use super::key_choice::spelled;
use super::moved::location;
use super::new_rules::{change_rules, rekey};
use super::options::LoadOptions;
use super::routing::Route;
use super::rule_changes::added_rules;
use super::seeds::{check_seeds, seed_of};
use super::table_inputs::TableInputs;
use super::target::Target;
use crate::base::error::{Error, Result};
use crate::input::{Dialect, Source};
use crate::reconcile::{SourceEnd, SourceIndex};
use crate::rules::{Path, PathRule, Rules};
use crate::schema::notes::Note;
use crate::store::catalog::{RejectSpool, RootView, SourceRecord};

pub struct RootLoad<'a, 's> {
    pub target: Target<'a>,
    pub inputs: TableInputs<'s>,
    /// One for each source, and then one for each file that has been deleted from a folder.
    pub records: IndexVec<SourceIndex, SourceRecord>,
    pub routes: &'a [Route],
    /// Those that hold for this table.
    pub options: LoadOptions,
    pub scope: QuestionScope,
    /// The path rules that this load is the first to give, without those that `--tidy` chooses.
    pub new_rules: Vec<(Path, PathRule)>,
    pub tidy_notes: Vec<Note>,
    /// The documents that pass 1 has skipped as bad, and what is wrong with the first.
    pub rejects: RejectSpool,
    pub first_bad: Option<Error>,
}

impl<'a, 's> RootLoad<'a, 's> {
    /// A root that the load brings no source to keeps its rules, if it has any.
    pub fn open(
        mut target: Target<'a>,
        sources: &'s [Source<'static>],
        routes: &'a [Route],
        options: LoadOptions,
        scope: QuestionScope,
    ) -> Result<Self> {
        let mut rules = target.root.rules.clone();
        if !sources.is_empty() || target.is_new() {
            rules = rules.merged(&options.rules);
        }
        rules.check()?;
        refuse_patches_as_documents(sources, routes, &options)?;
        let new_rules = added_rules(&target.root.rules, &rules);
        let mut tidy_notes = Vec::new();
        let prepare = || {
            remove_false_rows(&mut target, sources, routes, &options)?;
            if options.tidy && !sources.is_empty() {
                let tidying =
                    options.tidying(&target.root.name, sources, target.stored.has_documents());
                let tidied = tidying.choose(rules, target.stored.db.state.time_types)?;
                rules = tidied.rules;
                tidy_notes = tidied.notes;
            }
            let given = match sources {
                [] => &Rules::default(),
                _ => &options.rules,
            };
            target.check_pinned(given, &rules, options.mode)?;
            change_rules(&mut target, rules, &options)?;
            target.grow_to_pinned(given)?;
            if !sources.is_empty() {
                check_seeds(&mut target.stored, sources, routes, &options)?;
            }
            TableInputs::new(sources, target.plan(), &options)
        };
        let inputs = prepare().map_err(|error| scope.complete(error, target.stored.count()))?;
        Ok(Self {
            records: source_records(&mut target, sources, routes, &options),
            target,
            inputs,
            routes,
            options,
            scope,
            new_rules,
            tidy_notes,
            rejects: RejectSpool::default(),
            first_bad: None,
        })
    }

    /// Gives the table its rules without the key that `--tidy` guessed.
    pub fn drop_guessed_key(&mut self) -> Result<()> {
        let mut rules = self.inputs.plan.rules.clone();
        let key = std::mem::take(&mut rules.key);
        rules.marks.guessed_key = false;
        self.target.schema.clone_from(&self.inputs.plan.schema);
        if self.target.stored.has_documents() {
            rekey(&mut self.target, &rules, false)?;
        }
        self.target.root.rules = rules;
        let kinds = self.inputs.plan.column_kinds.clone();
        self.inputs.plan = self.target.plan().with_column_kinds(kinds);
        self.inputs.jobs.clear();
        self.rejects = RejectSpool::default();
        self.first_bad = None;
        let note = Note::GuessedKeyDropped(spelled(&key));
        self.target.summary.notes.push(note);
        Ok(())
    }
}

/// Without `--patch`, each patch of such a source would take the place of its whole document.
fn refuse_patches_as_documents(
    sources: &[Source],
    routes: &[Route],
    options: &LoadOptions,
) -> Result<()> {
    let Some(position) = routes.iter().position(Route::had_patches) else {
        return Ok(());
    };
    if options.patch || options.allow_removal {
        return Ok(());
    }
    Err(Error::usage("this was last loaded with --patch; without that, each of its documents replaces the stored one")
        .about(&sources[position].label)
        .hint("add --patch; if it has whole documents now, add --allow-removal"))
}

/// What the catalog is to say of each source, as far as that is known before it is read.
fn source_records(
    target: &mut Target,
    sources: &[Source],
    routes: &[Route],
    options: &LoadOptions,
) -> IndexVec<SourceIndex, SourceRecord> {
    let RootView { db, root, .. } = &target.stored;
    let is_file = options.source.is_none();
    let mut records = IndexVec::new();
    let mut recognised = None;
    for (source, route) in sources.iter().zip(routes) {
        let new = || db.new_source(root.id, route.name.as_deref(), is_file);
        let known = route.known.clone().unwrap_or_else(new);
        if known.name != route.name {
            recognised.get_or_insert_with(|| Note::SourceRecognised {
                source: source.label.clone(),
                known_as: known.file_name().to_owned(),
            });
        }
        let table_size = known.size.filter(|_| known.is_table);
        let assumed_end = table_size.map(|size| SourceEnd::assumed(size as u64));
        records.push(SourceRecord {
            name: route.name.clone(),
            seed: seed_of(route, root, options),
            dialect: Dialect {
                has_patches: options.patch,
                ..source.dialect.clone()
            },
            location: if is_file {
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
    target.summary.notes.extend(recognised);
    records
}
