//! The diff of two inputs, with no database.

use std::collections::BTreeSet;

use super::input_side::InputSide;
use super::outcome::Diff;
use crate::base::error::{Error, Result};
use crate::commands::load::{LoadOptions, default_table, gather};
use crate::commands::no_database::{Findings, InputRoot, Streams, find_roots};
use crate::diff::{NEW, OLD, PairedDocuments, Pairing};
use crate::input::{Input, Source};
use crate::schema::notes::RuleOutcome;
use crate::schema::plan::{Limits, RuleEffects};

/// Compares what loads of two inputs into empty databases would store. Either may be anything that a load takes.
///
/// Documents are matched by the `key` rule, or else by their natural id. Seeds play no part.
///
/// ```
/// use denest::{Input, LoadOptions};
/// use serde_json::json;
///
/// let old = Input::values([json!({"id": 1, "status": "new"})]);
/// let new = Input::values([json!({"id": 1, "status": "paid"}), json!({"id": 2})]);
/// let mut diff = denest::diff_inputs(old, new, &LoadOptions::default())?;
/// assert_eq!((diff.tables[0].added, diff.tables[0].changed), (1, 1));
///
/// let mut lines = Vec::new();
/// diff.each(|document| Ok(lines.extend(document.changes.iter().map(ToString::to_string))))?;
/// assert_eq!(lines, [r#"status: "new" → "paid""#, r#"{"id":2}"#]);
/// # Ok::<(), denest::Error>(())
/// ```
pub fn diff_inputs<'a>(old: Input<'a>, new: Input<'a>, options: &LoadOptions) -> Result<Diff> {
    if matches!((&old, &new), (Input::Stdin, Input::Stdin)) {
        return Err(Error::usage("only one side can be standard input"));
    }
    let options = LoadOptions {
        table: common_table([&old, &new], options)?,
        ..options.clone()
    };
    // The two are read as one load's inputs, so that a CSV column has one type in both, and `--tidy` one set of rules.
    let mut limits = Limits::sqlite();
    let roots = find_roots(&mut limits, [old, new], &options, Streams::Spooled)?;
    let mut diff = Diff::new(options.threads, &options.monitor);
    let mut findings = Findings::default();
    for mut root in roots {
        root.inputs.plan = root.inputs.plan.with_patches(options.patch)?;
        compare_root(root, &mut findings, &mut diff)?;
    }
    let reading_notes = findings.into_notes()?;
    let reading_notes = reading_notes.iter().map(ToString::to_string);
    diff.notes.splice(..0, reading_notes);
    Ok(diff)
}

/// Two inputs of one root table each are compared whatever their names. Otherwise the tables are matched by name.
fn common_table(inputs: [&Input; 2], options: &LoadOptions) -> Result<Option<String>> {
    if options.table.is_some() {
        return Ok(options.table.clone());
    }
    let patterns = &options.rules.from_path;
    if options.table_per_name || patterns.iter().any(|pattern| pattern.table.is_some()) {
        return Ok(None);
    }
    let mut common = None;
    for input in inputs {
        let (Input::Path(path), None) = (input, &options.read.selection) else {
            continue;
        };
        let found = gather([Input::path(path)], options)?;
        let named = found.sources.iter().filter(|source| source.path.is_some());
        let mut tables = BTreeSet::from_iter(named.map(|source| default_table(source, options)));
        if tables.len() > 1 {
            return Ok(None);
        }
        common = tables.pop_first().or(common);
    }
    let nameless = || default_table(&Source::default(), options);
    Ok(Some(common.unwrap_or_else(nameless)))
}

fn compare_root(root: InputRoot, findings: &mut Findings, diff: &mut Diff) -> Result<()> {
    let plan = &root.inputs.plan;
    let table = &plan.schema.root;
    let mut effects = RuleEffects::default();
    let mut sides = [OLD, NEW].map(|side| InputSide::new(&root.inputs, side));
    let mut candidates = [Vec::new(), Vec::new()];
    for (side, found) in sides.iter_mut().zip(&mut candidates) {
        *found = side.survey(findings, &mut effects)?;
        diff.notes.extend(side.superseded_note());
    }
    let has_one_each = candidates.iter().all(|found| found.len() == 1);
    let mut pairing = Pairing::new(candidates);
    pairing.pair_by(|_, candidate| candidate.name);
    if has_one_each {
        pairing.pair_only_documents();
    }
    diff.note_hidden_edits(table, &pairing, "--key FIELD matches them");
    let pairs = pairing.finish();
    let [old, new] = sides.map(|side| side.set_aside(&pairs));
    diff.add(PairedDocuments {
        table: table.clone(),
        key: plan.rules.key.clone(),
        texts: [old?, new?],
        pairs,
    });

    // No table is laid out, so only the rules that change a document can be found idle.
    let mut rules = plan.rules.by_path();
    rules.retain(|(_, action)| action.reshapes());
    let outcome = RuleOutcome {
        effects: &effects,
        typed_unseen: &BTreeSet::new(),
        schema: &plan.schema,
    };
    let notes = root
        .notes_without_tables()
        .into_iter()
        .chain(outcome.notes(&rules));
    diff.notes.extend(notes.map(|note| note.to_string()));
    Ok(())
}
