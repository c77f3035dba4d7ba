//! What a load on many machines refuses, and what it asks.

use super::job::Evidence;
use crate::error::{Error, Question, Result};
use crate::input::InputFormat;
use crate::load::LoadOptions;
use crate::reconcile::{Counts, Mode};
use crate::rules::{Duplicates, Rules, SchemaMode};

/// `rules` are the stored ones with those of the load.
pub fn refuse_options(options: &LoadOptions, rules: &Rules, has_documents: bool) -> Result<()> {
    let read = &options.read;
    let is_table = read.selection.is_some()
        || read.dialect.delimiter.is_some()
        || read
            .dialect
            .format
            .is_some_and(|format| format != InputFormat::Json);
    let refused = [
        (options.mode == Mode::Sync, "--sync"),
        (options.repair, "--repair"),
        (!options.answers.is_empty(), "--answer"),
        (options.tidy, "--tidy"),
        (!rules.share.is_empty(), "--share"),
        (!rules.from_path.is_empty(), "--from-path"),
        (rules.seed_filename, "--seed-filename"),
        (is_table, "reading anything but JSON"),
        (rules.schema == Some(SchemaMode::Ignore), "--schema ignore"),
        (
            rules.newest.is_some() && (has_documents || rules.deleted.is_some()),
            "--newest, with stored or deleted documents,",
        ),
    ];
    match refused.into_iter().find(|&(is_given, _)| is_given) {
        Some((_, what)) => Err(Error::usage(format!(
            "{what} works only in a load on one machine"
        ))),
        None => Ok(()),
    }
}

/// One machine knows from each source's history which documents are edits. Here only a key can say.
pub fn ask(
    evidence: &Evidence,
    counts: &Counts,
    id_field: Option<String>,
    rules: &Rules,
    mode: Mode,
) -> Result<()> {
    let has_ids = evidence.repeated_ids * 2 < evidence.with_id;
    if rules.duplicates == Some(Duplicates::Keep) && evidence.equal_elsewhere > 0 {
        return Err(Error::usage("under --duplicates keep, only a load on one machine can tell these documents from equal ones of another source").hint("a --seed for each source keeps them apart"));
    }
    let is_partial_copy = mode == Mode::Append && counts.added > 0;
    let equal = evidence.equal_in_load
        + if is_partial_copy {
            evidence.unchanged_without_id
        } else {
            0
        };
    if equal > 0 && rules.duplicates.is_none() {
        return Err(Question::EqualDocuments { count: equal }.into());
    }
    if mode != Mode::Merge {
        return Ok(());
    }
    if has_ids && evidence.same_id > 0 {
        return Err(Question::KeyNeeded {
            count: evidence.same_id,
            field: id_field,
        }
        .into());
    }
    let unvouched = if has_ids {
        evidence.added_without_id
    } else {
        counts.added
    };
    if unvouched > 0 && (evidence.left_source > 0 || (counts.unchanged > 0 && evidence.absent > 0))
    {
        return Err(Question::KeyNeeded {
            count: unvouched,
            field: None,
        }
        .into());
    }
    Ok(())
}
