//! What a load on many machines refuses, and what it asks.

use std::collections::BTreeMap;

use super::evidence::{MatchCounts, Owner};
use super::job::{Job, Separate};
use crate::base::error::{Error, Question, Result};
use crate::commands::load::LoadOptions;
use crate::input::InputFormat;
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
        Some((_, what)) => Err(Error::usage(needs_one_machine(what))),
        None => Ok(()),
    }
}

pub fn needs_one_machine(what: &str) -> String {
    format!("{what} works only in a load on one machine")
}

/// A file that shares fewer documents than this with a source does not continue it.
const FEWEST_TO_CONTINUE: u64 = 3;
/// One that contains another, or is contained in it, comes from it if they share this many.
const FEWEST_TO_CONTAIN: u64 = 8;

/// What numbers alone tell of whether a file comes from the owner of the documents that it shares.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kinship {
    Copy,
    Unrelated,
    Unknown,
}

impl Kinship {
    fn of(shared: u64, documents: u64, owners_documents: u64) -> Self {
        let whole = [documents, owners_documents].map(|size| shared >= size);
        if whole == [true; 2] || (whole.contains(&true) && shared >= FEWEST_TO_CONTAIN) {
            Self::Copy
        } else if shared == 1 || (shared < FEWEST_TO_CONTINUE && !whole[1]) {
            Self::Unrelated
        } else {
            Self::Unknown
        }
    }
}

/// The files whose documents are not the ones that they equal in other sources. Asks where that is unclear.
pub fn separate_files(evidence: &MatchCounts, job: &Job) -> Result<BTreeMap<usize, Separate>> {
    let mut separate = BTreeMap::new();
    let mut unexplained = 0;
    for (&name, file) in &evidence.files {
        let despite_ids = !file.has_unique_ids();
        let source = job.source_of(name);
        let is_alone = job.names.len() == 1 || source != job.sources.whole;
        let has_shrunk = is_alone && evidence.source(source).gone > 0;
        let mut kinships = Vec::new();
        let mut from_itself = false;
        let mut count = 0;
        for (&owner, equals) in &file.equals {
            let owners_documents = match owner {
                Owner::File(other) => evidence.files[&other].documents,
                Owner::Source(other) => evidence.source(other).held,
                Owner::Itself => evidence.source(source).held,
            };
            let shared = equals.with_id + equals.without_id;
            let kinship = Kinship::of(shared, file.documents, owners_documents);
            let without_id = if despite_ids {
                shared
            } else {
                equals.without_id
            };
            let is_same_log = owner == Owner::Itself && (!has_shrunk || kinship == Kinship::Copy);
            if without_id > 0 && !is_same_log {
                kinships.push(kinship);
                from_itself |= owner == Owner::Itself;
                count += without_id;
            }
        }
        let are_all = |kinship| kinships.iter().all(|&other| other == kinship);
        let is_separate = match job.plan.rules.duplicates {
            Some(answer) => answer == Duplicates::Keep,
            None if are_all(Kinship::Copy) => false,
            None if job.appends && are_all(Kinship::Unrelated) => true,
            None => {
                unexplained += count;
                false
            }
        };
        if is_separate && count > 0 {
            let how = Separate {
                from_itself,
                despite_ids,
            };
            separate.insert(name, how);
        }
    }
    if unexplained > 0 {
        return Err(Question::EqualDocuments { count: unexplained }.into());
    }
    Ok(separate)
}

/// One machine knows from each source's history which documents are edits. Here only a key can say.
pub fn refuse_edits(
    evidence: &MatchCounts,
    counts: &Counts,
    id_field: Option<String>,
) -> Result<()> {
    let mut same_id = 0;
    let mut unvouched = 0;
    let mut has_lost_any =
        evidence.left_source > 0 || (counts.unchanged > 0 && evidence.absent > 0);
    for file in evidence.files.values() {
        let mut own = file.added;
        if file.has_unique_ids() {
            same_id += file.same_id;
            if file.left_with_repeats == 0 {
                own = file.added_without_id;
            }
        }
        unvouched += own;
        has_lost_any |= own > 0 && file.left > 0;
    }
    let question = if same_id > 0 {
        Question::KeyNeeded {
            count: same_id,
            field: id_field,
        }
    } else if unvouched > 0 && has_lost_any {
        Question::KeyNeeded {
            count: unvouched,
            field: None,
        }
    } else {
        return Ok(());
    };
    Err(question.into())
}
