//! The questions that a load asks when it could mean two things.

use super::pass::Pass;
use super::rule_changes::other_table;
use super::target::Target;
use crate::advice::flag_with;
use crate::assemble::Assembler;
use crate::document::{identity, wrapped_records};
use crate::error::{Error, Result};
use crate::json::Tree;
use crate::pipeline::{Batch, Item, Job};
use crate::rules::Path;
use crate::store::{DocumentNumber, Held};
use crate::words::counted;
use crate::words::excerpt;

/// What a message needs of an incoming document.
pub struct Sample {
    line: u64,
    text: String,
    natural_field: Option<Path>,
    wrapped_records: Option<Path>,
}

impl Sample {
    pub fn new(batch: &Batch, item: &Item) -> Self {
        let mut tree = Tree::default();
        let tree = batch.parse(item, &mut tree).ok().map(|()| &tree);
        Self {
            line: item.line,
            text: excerpt(batch.text(item)),
            natural_field: tree
                .and_then(|tree| identity::natural_id(tree).map(|(_, field)| Path::of_keys([tree.key(field)]))),
            wrapped_records: tree.and_then(wrapped_records),
        }
    }
}

/// A new document whose natural id a document from another source has.
pub struct Clash {
    pub stored: DocumentNumber,
    pub job: usize,
    pub line: u64,
    pub sample: Option<Box<Sample>>,
}

/// A stored document in one line: where it came from, and how it starts.
fn describe_stored(document: DocumentNumber, target: &mut Target) -> Result<String> {
    let Some(entry) = target.ledger.entry(document)? else { return Ok(String::new()) };
    let source = target.store.source_name(entry.source)?.unwrap_or("-".into());
    // With the indexes suspended, every row of a document costs a scan of its table.
    let mut assembler = if entry.row_count > 20 {
        target.assembler()?
    } else {
        target.tables.define().map(|()| Assembler::new(target.store, target.root.id, &target.tables.schema))?
    };
    Ok(format!("{source}:{}: {}", entry.line, excerpt(&assembler.find(&entry)?)))
}

fn offer_records(error: Error, sample: Option<&Sample>, target: &Target) -> Error {
    match sample.and_then(|sample| sample.wrapped_records.as_ref()).filter(|_| target.root.rules.records.is_none()) {
        Some(path) => {
            let flags =
                [flag_with("--records", path), flag_with("--table", other_table(&target.root.name, path))].concat();
            let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
            error.choice(
                &flags,
                format!("the file wraps a list: make the values at {path} the documents, in a new table"),
            )
        }
        None => error,
    }
}

pub fn edited_or_new(
    pass: &Pass,
    gone: &[&Held],
    new_count: u64,
    sample: Option<Sample>,
    has_ids: bool,
    target: &mut Target,
) -> Result<Error> {
    let why = if has_ids { "they have no id" } else { "their ids are not unique" };
    let counts = format!("{} gone and {new_count} new", counted(gone.len() as u64, "document is", "documents are"));
    let mut error =
        Error::decision(format!("{}: {counts}; {why}, so the new ones could be edits or another batch", pass.label))
            .hint(format!("gone: {}", describe_stored(gone[0].document(), target)?));
    if let Some(Sample { line, text, .. }) = &sample {
        error = error.hint(format!("new:  {}:{line}: {text}", pass.label));
    }
    if target.counts.skipped > 0 {
        error = error.hint("a document that was skipped as bad counts as gone; --sync needs it mended first");
    }
    let error = error
        .choice(&["--sync"], "they are edits: remove the documents that are gone")
        .choice(&["--append"], "they are another batch: keep both");
    Ok(offer_records(error, sample.as_ref().filter(|_| new_count == 1 && gone.len() == 1), target))
}

/// Fails if any new document shares its natural id with one from another source.
pub fn refuse_clashes(jobs: &[Job], target: &mut Target) -> Result<()> {
    let clashes = std::mem::take(&mut target.clashes);
    if clashes.is_empty() {
        return Ok(());
    }
    let (first, sample) = (&clashes[0], clashes.iter().find_map(|clash| clash.sample.as_deref()));
    let field = sample.and_then(|sample| sample.natural_field.as_ref()).map_or("id".into(), Path::to_string);
    let count = counted(clashes.len() as u64, "document has", "documents have");
    let mut error = Error::decision(format!(
        "{}: {count} the {field} of one stored from another source, with other content",
        jobs[first.job].label
    ));
    for clash in clashes.iter().take(2) {
        error = error.hint(format!("stored: {}", describe_stored(clash.stored, target)?));
        error = error.hint(format!(
            "new:    {}:{}: {}",
            jobs[clash.job].label,
            clash.line,
            clash.sample.as_ref().map_or("", |sample| &sample.text)
        ));
    }
    let error = error
        .choice(&["--key", &field], format!("they are updates: {field} identifies a document from now on"))
        .choice(&["--append"], "they are other documents: keep both");
    Err(offer_records(error, sample.filter(|_| target.counts.added == 1), target))
}

pub fn seed_missing(label: &str, table: &str, is_named: bool) -> Error {
    let error = Error::decision(format!(
        "{label}: {table} is seeded, and this new source has no seed, so its documents would match none that is stored"
    ))
    .choice(&["--seed", "NAME"], "use a seed: the same as a stored source's to match its documents, or a new one");
    if is_named { error.choice(&["--seed-filename"], "use each new source's name") } else { error }
}

pub fn seed_changed(label: &str, was: Option<&str>) -> Error {
    let was = was.map_or("no seed".into(), |seed| format!("the seed {seed}"));
    Error::decision(format!(
        "{label}: this source was loaded with {was}, and another seed gives every document another id"
    ))
    .choice(&["--sync"], "the new ids replace the old")
    .choice(&["--append"], "keep the documents under both seeds")
}
