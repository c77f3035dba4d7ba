//! Applies the pending snapshots one by one, and adds their reports up.

use std::mem::discriminant;

use super::pending::{PendingSnapshot, PendingSnapshots};
use crate::base::error::{Choice, Error, ErrorKind, Question, Result};
use crate::commands::load::answers::table_options;
use crate::commands::load::options::LoadOptions;
use crate::commands::load::report::Report;
use crate::commands::load::run::{DecidedLoad, decide_load, heal, write_load};
use crate::input::Sources;
use crate::reconcile::Mode;
use crate::schema::notes::{Note, TableCount};
use crate::store::catalog::{LoadRecord, SnapshotRecord, Store};

/// A run through the pending snapshots.
pub struct Replay<'a> {
    pending: &'a PendingSnapshots,
    options: &'a LoadOptions,
    /// Delta tables have versions of their own.
    needs_history: bool,
    total: Option<Report>,
    applied: u64,
    /// The broken ones, each with its size and what is wrong with it.
    skipped: Vec<(&'a PendingSnapshot, u64, Error)>,
    /// How many of those are older than the last applied snapshot, for each root table that has had one.
    logged: foldhash::HashMap<&'a str, usize>,
}

/// What became of one snapshot.
pub enum SnapshotFate {
    Applied(Box<(Report, LoadRecord)>),
    Skipped(u64, Error),
}

impl<'a> Replay<'a> {
    pub fn new(
        pending: &'a PendingSnapshots,
        options: &'a LoadOptions,
        needs_history: bool,
    ) -> Self {
        Self {
            pending,
            options,
            needs_history,
            total: None,
            applied: 0,
            skipped: Vec::new(),
            logged: Default::default(),
        }
    }

    /// Applies all of them to one store. `log` takes the record of each load before the next begins.
    pub fn run<S: Store>(
        mut self,
        store: &mut S,
        found: &mut Sources<'static>,
        mut log: impl FnMut(&mut S, &LoadRecord) -> Result<()>,
    ) -> Result<Report> {
        for snapshot in &self.pending.snapshots {
            let fate = self.apply(store, found, snapshot)?;
            if let SnapshotFate::Applied(applied) = &fate {
                log(store, &applied.1)?;
            }
            self.count(snapshot, fate);
        }
        self.finish()
    }

    /// A snapshot that is skipped has left the store as it was.
    pub fn apply(
        &self,
        store: &mut dyn Store,
        found: &mut Sources<'static>,
        snapshot: &PendingSnapshot,
    ) -> Result<SnapshotFate> {
        let place = &mut found.sources[snapshot.position];
        let mut alone = Sources::default();
        alone.sources.push(std::mem::take(place));
        let file = &mut alone.sources[0];
        let label = file.label.clone();
        let size = file.size.unwrap_or_default();
        let is_answered = std::mem::take(&mut file.skips_bad);
        let dialect = file.dialect.clone();
        let fate = match self.apply_alone(store, &mut alone, snapshot) {
            Ok(SnapshotFate::Skipped(_, error)) if !self.skips(&error, is_answered) => {
                Err(explain(error, &label))
            }
            Ok(SnapshotFate::Skipped(_, error)) => {
                Ok(SnapshotFate::Skipped(size, naming(error, &label)))
            }
            fate => fate,
        };
        // A lake may go through the snapshots again.
        *place = alone.sources.remove(0);
        place.skips_bad = is_answered;
        place.dialect = dialect;
        fate
    }

    /// That most documents are gone is no sign of a broken file, so only an answer for this one passes over it.
    fn skips(&self, error: &Error, is_answered: bool) -> bool {
        let is_broken = error.kind() == ErrorKind::Input
            || matches!(error.question(), Some(Question::EndMissing { .. }));
        (is_broken && self.options.read.skip_bad)
            || (is_answered && (is_broken || error.kind() == ErrorKind::Decision))
    }

    /// Whatever fails before anything is written gives `SnapshotFate::Skipped`.
    fn apply_alone(
        &self,
        store: &mut dyn Store,
        alone: &mut Sources<'static>,
        snapshot: &PendingSnapshot,
    ) -> Result<SnapshotFate> {
        let options = self.options_of(snapshot);
        let file = &alone.sources[0];
        let label = file.label.clone();
        let size = file.size.unwrap_or_default();
        let modified = file.modified();
        let decided = file.content_hash(&options.monitor).and_then(|hash| {
            let load = decide_load(store, alone, &options, heal)?;
            require_identities(&load, &label)?;
            Ok((hash, load))
        });
        let (hash, load) = match decided {
            Ok(decided) => decided,
            Err(error) => return Ok(SnapshotFate::Skipped(size, error)),
        };
        let (report, mut record) = write_load(store, load, &options)?;
        let table = snapshot.route.root.as_str();
        let since = self.logged.get(table).copied().unwrap_or_default();
        let broken = self.skipped[since..].iter();
        let broken = broken.filter(|(other, ..)| other.route.root == table);
        record.command = "load --snapshots".into();
        record.sources = vec![snapshot.name().to_owned()];
        // The next snapshot is found by the first name, which may be that of a family.
        record.tables.retain(|own| own != table);
        record.tables.insert(0, table.to_owned());
        record.as_of = snapshot.time.to_string();
        record.snapshot = Some(SnapshotRecord {
            source: self.pending.source.clone(),
            size,
            modified,
            hash,
            passed_over: Vec::from_iter(
                broken.map(|(other, size, _)| (other.name().to_owned(), *size)),
            ),
        });
        Ok(SnapshotFate::Applied(Box::new((report, record))))
    }

    fn options_of(&self, snapshot: &PendingSnapshot) -> LoadOptions {
        let route = &snapshot.route;
        let of_table = self
            .pending
            .snapshots
            .iter()
            .filter(|other| other.route.root == route.root);
        let mut options = table_options(
            &route.root,
            of_table.map(|other| &other.route.answers),
            self.options,
        );
        let own = route.answers.over(self.options);
        options.allow_removal = own.allow_removal;
        options.seed.clone_from(&own.seed);
        options.answers.clear();
        options.table = Some(route.root.clone());
        options.source = Some(self.pending.source.clone());
        options.mode = Mode::Sync;
        options.rules.history |= self.needs_history;
        options.read.skip_bad = false;
        options.repair &= !self.logged.contains_key(route.root.as_str());
        options
    }

    pub fn count(&mut self, snapshot: &'a PendingSnapshot, fate: SnapshotFate) {
        let mut report = match fate {
            SnapshotFate::Applied(applied) => applied.0,
            SnapshotFate::Skipped(size, error) => {
                return self.skipped.push((snapshot, size, error));
            }
        };
        self.applied += 1;
        let is_later = self
            .logged
            .insert(&snapshot.route.root, self.skipped.len())
            .is_some();
        report.notes.retain(|note| match note {
            // Its command has `--replace`.
            Note::TidyWouldHelp(_) => false,
            Note::TidyTooLate(_) => !is_later && !self.pending.continues,
            _ => true,
        });
        match &mut self.total {
            Some(total) => add_report(total, report),
            None => self.total = Some(report),
        }
    }

    pub fn finish(self) -> Result<Report> {
        if let Some((.., error)) = self.skipped.first()
            && self.applied == 0
            && !self.pending.continues
        {
            let remedy = "every snapshot is bad, so --skip-bad would leave nothing";
            return Err(error.clone().with_remedy(remedy));
        }
        let mut report = self.total.unwrap_or_else(|| Report {
            load: self.pending.last_load,
            dry_run: self.options.dry_run,
            ..Report::default()
        });
        let summary = Note::Snapshots {
            applied: self.applied,
            known: self.pending.known,
            last_load: report.load,
        };
        let skipped = self
            .skipped
            .iter()
            .map(|(.., error)| Note::SnapshotSkipped(error.to_string()));
        report
            .notes
            .splice(..0, [summary].into_iter().chain(skipped));
        report.notes.extend(self.pending.notes.iter().cloned());
        Ok(report)
    }
}

/// Without a key or a natural id, nothing says which documents are versions of one another.
fn require_identities(load: &DecidedLoad, label: &str) -> Result<()> {
    let all = load
        .roots
        .iter()
        .filter_map(|(commit, _)| commit.inputs.as_ref());
    for inputs in all.filter(|inputs| !inputs.policy.is_keyed()) {
        let mut identities = inputs.incoming.identities.iter();
        let lack = if identities.any(|identity| identity.natural().is_none()) {
            "a document here has no id, _id, uuid or guid"
        } else if inputs
            .changes
            .sources
            .iter()
            .any(|source| !source.has_unique_ids)
        {
            "the ids here repeat"
        } else {
            continue;
        };
        return Err(
            Error::input(format!("--snapshots needs a key, since {lack}"))
                .about(label)
                .hint("--key FIELD names the field that identifies a document")
                .hint(
                    "if the documents are a list inside a wrapper, --records PATH takes them out",
                ),
        );
    }
    Ok(())
}

fn naming(error: Error, label: &str) -> Error {
    let is_about_input = matches!(error.kind(), ErrorKind::Input | ErrorKind::Decision);
    if is_about_input && error.subject().is_none() {
        return error.about(label);
    }
    error
}

/// Names the snapshot, and leaves only the advice that works under `--snapshots`.
fn explain(error: Error, label: &str) -> Error {
    let mut error = naming(error, label);
    if error.kind() == ErrorKind::Input && !error.message().contains("--snapshots needs") {
        return error.with_remedy("--skip-bad passes over this snapshot whole");
    }
    let changes_mode = |choice: &Choice| {
        choice.without.contains(&"--sync")
            || ["--append", "--replace", "--sync"]
                .iter()
                .any(|flag| choice.gives(flag))
    };
    if !error
        .choices()
        .iter()
        .any(|choice| changes_mode(choice) || choice.gives("--allow-removal"))
    {
        return error;
    }
    let choices = error.take_choices();
    let skip = Choice::new(&["--skip-bad"], "pass over this snapshot");
    for mut choice in [skip]
        .into_iter()
        .chain(choices)
        .filter(|choice| !changes_mode(choice))
    {
        if choice.gives("--skip-bad") || choice.gives("--allow-removal") {
            choice.confine(&[label]);
        }
        error = error.with_choice(choice);
    }
    error
}

/// The counts add up, and the tables are as the later load has left them.
fn add_report(total: &mut Report, later: Report) {
    total.load = later.load;
    total.counts += later.counts;
    total.schema_changes.extend(later.schema_changes);
    total.changed_field_count += later.changed_field_count;
    total.compared_documents += later.compared_documents;
    // A dry run lists what the first snapshot with such changes would do, and counts the rest.
    for (listed, more) in [
        (&mut total.changed_fields, later.changed_fields),
        (&mut total.added_documents, later.added_documents),
        (&mut total.removed_documents, later.removed_documents),
    ] {
        if listed.is_empty() {
            *listed = more;
        }
    }
    total.to = later.to;
    total.example_query = later.example_query;
    if let Some(names) = later.purged_names {
        total.purged_names.get_or_insert_default().extend(names);
    }
    let is_outdated = |old: &TableCount| later.tables.iter().any(|new| new.name == old.name);
    total.tables.retain(|old| !is_outdated(old));
    total.tables.extend(later.tables);
    // What every file would say of itself is said once.
    let earlier = total.notes.len();
    for note in later.notes {
        let is_about_file = matches!(
            note,
            Note::Input(_) | Note::RecordsPartlyUnmatched { .. } | Note::RepeatedKeys { .. }
        );
        let is_said = |said: &Note| {
            *said == note || (is_about_file && discriminant(said) == discriminant(&note))
        };
        if !total.notes[..earlier].iter().any(is_said) {
            total.notes.push(note);
        }
    }
}
