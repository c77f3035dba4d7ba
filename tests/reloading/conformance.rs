//! Random sequences of loads on every destination, against the model in `model_rules.rs` and against one another.
//! Equal documents in two sources are merged here; `model_origins.rs` is about when they are.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use crate::checks::lines;
use crate::destinations::{DESTINATIONS, Destination, Reply};
use crate::generate::{for_each_seed, pick};
use crate::model_rules::{Counts, Document, Mode, Model, SOURCES, Stop};
use crate::support::Scratch;

const STEPS: usize = 16;

/// The files that change a line at a time. One more is large, so that the others are matched by look-ups.
const SMALL: usize = SOURCES - 1;

/// What happens to the files between two loads. `id_percent` of new documents have an id.
fn change(files: &mut [Vec<Document>; SOURCES], rng: &mut Rng, id_percent: u8) {
    let (source, other) = (rng.usize(..SMALL), rng.usize(..SMALL));
    let file = &mut files[source];
    let line = rng.usize(..file.len().max(1));
    match rng.u8(..if file.is_empty() { 1 } else { 16 }) {
        0..5 => {
            let id = (rng.u8(..100) < id_percent).then(|| rng.u32(..30));
            file.insert(
                line,
                Document {
                    id,
                    version: rng.u32(..12),
                },
            );
        }
        5..9 => file[line].version = rng.u32(..12),
        9..11 => drop(file.remove(line)),
        11 => rng.shuffle(file),
        12 => file.push(file[line]),
        13 => {
            let copy = file[line];
            files[other].push(copy);
        }
        _ => {
            let moved = file.remove(line);
            files[other].push(moved);
        }
    }
}

/// Drops a child table, or deletes a root row, as a user might between two loads.
fn damage(
    Run {
        destination,
        scratch,
        model,
        ..
    }: &mut Run,
    rng: &mut Rng,
) {
    if model.stored.is_empty() {
        return;
    }
    if rng.bool() {
        let cascade = if destination.is_postgres() {
            "CASCADE"
        } else {
            ""
        };
        scratch.execute(&format!(
            "DROP TABLE IF EXISTS {} {cascade}",
            pick(rng, &["items", "tags"])
        ));
        for stored in &mut model.stored {
            stored.is_damaged |= stored.document.version % 4 > 0;
        }
        return;
    }
    let place = rng.usize(..model.stored.len());
    // PostgreSQL's ledger has the bytes of an id, and SQLite's its digits.
    let id = if destination.is_postgres() {
        "encode(_denest_ledger.id, 'hex')"
    } else {
        "_denest_ledger.id"
    };
    scratch.execute(&format!(
        "DELETE FROM docs WHERE __id__ = (
           SELECT __id__ FROM _denest_ledger JOIN docs ON CAST(__id__ AS text) = coalesce(CAST(root_row AS text), {id})
           ORDER BY document LIMIT 1 OFFSET {place})"
    ));
    model.stored.remove(place);
}

/// One load of a sequence.
struct Step<'a> {
    inputs: Vec<(usize, &'a [Document])>,
    mode: Mode,
    is_keyed: bool,
}

impl<'a> Step<'a> {
    fn random(
        number: usize,
        files: &'a [Vec<Document>; SOURCES],
        is_keyed: bool,
        rng: &mut Rng,
    ) -> Self {
        let mut sources = Vec::from_iter(0..SMALL);
        rng.shuffle(&mut sources);
        sources.truncate(pick(rng, &[1, 1, 2, 3]));
        if rng.bool() {
            // As a glob gives them, which a cluster needs.
            sources.sort();
        }
        if number == 0 || number >= 12 {
            sources.push(SMALL);
        }
        let rare = [Mode::Sync, Mode::Sync, Mode::Append, Mode::Replace];
        Self {
            inputs: Vec::from_iter(sources.iter().map(|&source| (source, &files[source][..]))),
            mode: pick(rng, &[[Mode::Plain; 4], rare].concat()),
            is_keyed,
        }
    }

    fn write_files(&self, scratch: &Scratch) {
        for &(source, documents) in &self.inputs {
            let texts = Vec::from_iter(documents.iter().map(|new| new.text()));
            // Lines that lose their end would count as a cut download, which `cut_off.rs` is about.
            let text = if documents.is_empty() || source == SMALL {
                format!("[{}]", texts.join(",\n"))
            } else {
                lines(texts)
            };
            scratch.write(&format!("docs-{source}.json"), text);
        }
    }

    fn places(&self) -> impl Iterator<Item = String> {
        self.inputs.iter().flat_map(|&(source, documents)| {
            let numbered = documents.iter().zip(1..);
            numbered.map(move |(new, line)| format!("docs-{source}.json:{line}: {}", new.text()))
        })
    }

    /// The files and flags.
    fn arguments(&self) -> String {
        let files = self.inputs.iter();
        let mut words = Vec::from_iter(files.map(|(source, _)| format!("docs-{source}.json")));
        if self.mode != Mode::Plain {
            words.push(format!("--{:?}", self.mode).to_lowercase());
        }
        let rule = if self.is_keyed {
            "--key=id"
        } else {
            "--duplicates=merge"
        };
        format!("{} {rule}", words.join(" "))
    }

    /// Shown only on failure.
    fn print(&self) {
        println!("{}", self.arguments());
        for (source, documents) in &self.inputs {
            let pairs = documents.iter().map(|new| (new.id, new.version));
            println!("  {source}: {:?}", Vec::from_iter(pairs.take(30)));
        }
    }
}

/// One destination's way through a sequence.
struct Run {
    destination: &'static Destination,
    scratch: Scratch,
    model: Model,
    /// Its user has changed its tables, so it is no longer comparable with the others.
    is_altered: bool,
    /// A cluster's `--replace` has stored every document afresh, in the order and with the places of that load.
    is_stored_afresh: bool,
    /// Each document of each load, behind its file and line.
    places: BTreeSet<String>,
}

/// What the sequences have reached.
#[derive(Default)]
struct Reached {
    changes: u64,
    cited_places: u64,
    cluster_loads: u64,
}

impl Run {
    fn new(destination: &'static Destination, is_keyed: bool) -> Self {
        Self {
            destination,
            scratch: destination.set_up(),
            model: Model::new(is_keyed),
            is_altered: false,
            is_stored_afresh: false,
            places: BTreeSet::new(),
        }
    }

    /// Loads, and checks the result against the model. Returns what the other destinations must say too.
    fn take(&mut self, step: &Step, reached: &mut Reached) -> Option<Value> {
        let mut next = self.model.clone();
        let expected = next.load(&step.inputs, step.mode);
        if expected == Err(Stop::Unspecified) {
            return None;
        }
        println!("  on {}", self.destination.name);
        step.write_files(&self.scratch);
        self.places.extend(step.places());
        let (report, is_from_cluster) =
            match self.destination.load(&self.scratch, &step.arguments()) {
                Reply::Loaded(report) => (report, false),
                Reply::LoadedOnCluster(report) => (report, true),
                Reply::Asked(question) => {
                    let is_due = expected == Err(Stop::NeedsDecision) || guesses_a_key(&question);
                    assert!(is_due, "{question:#}");
                    reached.cited_places += self.assert_places(&question);
                    return Some(question);
                }
            };
        let mut expected = expected.expect("the load has not asked");
        reached.changes += expected.updated + expected.removed;
        reached.cluster_loads += u64::from(is_from_cluster);
        if is_from_cluster && step.mode == Mode::Replace {
            // As `docs/spark.md` says, every stored document counts as removed.
            self.is_stored_afresh = true;
            let added = next.stored.len() as u64;
            expected = Counts {
                added,
                updated: 0,
                unchanged: expected.added + expected.updated + expected.unchanged - added,
                removed: self.model.stored.len() as u64,
                ..expected
            };
        }
        self.model = next;
        assert_eq!(counts_in(&report), expected);
        self.assert_export();
        (self.destination.assert_tables)(&self.scratch, &report);
        Some(filled_tables(&report))
    }

    /// Each document that a question shows has stood where it says. Returns how many it shows.
    fn assert_places(&self, question: &Value) -> u64 {
        let hints = question["hints"].as_array().unwrap().iter();
        let hints = hints.map(|hint| hint.as_str().unwrap().trim_end_matches('…'));
        let cited = Vec::from_iter(hints.filter_map(|hint| Some(&hint[hint.find("docs-")?..])));
        // A damaged document is shown without the rows that it has lost.
        for start in cited.iter().filter(|_| !self.is_altered) {
            let is_true = self.places.iter().any(|place| place.starts_with(start));
            assert!(is_true, "{question:#}");
        }
        let text = question["question"].as_str().unwrap();
        if text.contains(" gone and ") {
            let (file, _) = text.split_once(':').unwrap();
            assert!(cited[0].starts_with(file), "{question:#}");
        }
        cited.len() as u64
    }

    fn assert_export(&self) {
        let stored = &self.model.stored;
        let whole = stored.iter().filter(|stored| !stored.is_damaged);
        let mut expected = Vec::from_iter(whole.map(|stored| stored.document.text()));
        let export = self.scratch.run("export db");
        let mut exported = Vec::from_iter(export.stdout.lines());
        if self.is_stored_afresh {
            expected.sort();
            exported.sort();
        }
        assert_eq!(exported, expected);
        let is_damaged = stored.iter().any(|stored| stored.is_damaged);
        assert_eq!(export.status, Some(is_damaged.into()));
        let verdict = self
            .scratch
            .destination()
            .verify([], &denest::LoadOptions::default())
            .unwrap();
        assert_eq!(
            verdict.finding_count > 0,
            is_damaged,
            "{:?}",
            verdict.findings
        );
    }

    /// Takes out of a question what may differ once a cluster has written.
    fn comparable(&self, mut reply: Option<Value>) -> Option<Value> {
        let Some(question) = reply.as_mut().filter(|reply| reply["choices"].is_array()) else {
            return reply;
        };
        if self.is_stored_afresh {
            question["hints"].take();
        }
        if self.destination.has_cluster() {
            // `--records` is offered for what a load parses, and it skips no text that a cluster has stored.
            let choices = question["choices"].as_array_mut().unwrap();
            choices.retain(|choice| !choice.to_string().contains("--records"));
        }
        reply
    }
}

/// By chance the versions in a small file may be unique. The model guesses no key, and nor does a cluster.
fn guesses_a_key(reply: &Value) -> bool {
    let question = reply["question"].as_str();
    question.is_some_and(|text| text.contains("the version of one from another source"))
}

fn counts_in(report: &Value) -> Counts {
    let count = |name: &str| report[name].as_u64().unwrap();
    Counts {
        added: count("added"),
        updated: count("updated"),
        unchanged: count("unchanged"),
        removed: count("removed"),
        superseded: count("superseded"),
    }
}

/// The number of rows in each table that has any.
fn filled_tables(report: &Value) -> Value {
    let tables = report["tables"].as_array().unwrap().iter();
    tables
        .filter(|table| table["rows"] != 0)
        .map(|table| (table["name"].as_str().unwrap(), table["rows"].clone()))
        .collect()
}

fn run_sequence(rng: &mut Rng, is_keyed: bool, id_percent: u8, reached: &mut Reached) {
    let runs = DESTINATIONS.iter().filter(|own| own.is_available());
    let mut runs = Vec::from_iter(runs.map(|destination| Run::new(destination, is_keyed)));
    let mut files = <[Vec<Document>; SOURCES]>::default();
    let large = 1000..1000 + pick(rng, &[0, 30, 160]);
    files[SMALL].extend(large.map(|id| Document {
        id: Some(id),
        version: 0,
    }));
    for number in 0..STEPS {
        for _ in 0..rng.usize(..7) {
            change(&mut files, rng, id_percent);
        }
        if number == 12 {
            files[SMALL].truncate(rng.usize(..25));
        }
        let step = Step::random(number, &files, is_keyed, rng);
        step.print();
        // A destination that joins or leaves does not change the sequence.
        let mut user = rng.fork();
        let mut first_reply: Option<Option<Value>> = None;
        for run in &mut runs {
            if run.destination.has_user && number >= STEPS / 2 && user.bool() {
                damage(run, &mut user);
                run.is_altered = true;
            }
            if run.destination.has_cluster() && first_reply.iter().flatten().any(guesses_a_key) {
                continue;
            }
            let reply = run.take(&step, reached);
            if !run.is_altered {
                let expected = first_reply.get_or_insert(reply.clone()).clone();
                assert_eq!(run.comparable(reply), run.comparable(expected));
            }
        }
    }
}

fn run_sequences(seeds: u64, is_keyed: bool, id_percent: u8) {
    let mut reached = Reached::default();
    for_each_seed(seeds, |rng| {
        run_sequence(rng, is_keyed, id_percent, &mut reached);
    });
    let has_cluster = DESTINATIONS.iter().any(Destination::has_cluster);
    assert!(
        reached.changes > 0
            && (is_keyed || reached.cited_places > 0)
            && (!has_cluster || reached.cluster_loads > seeds),
        "the sequences are too tame"
    );
}

#[test]
fn loads_with_a_key_follow_the_model() {
    run_sequences(3, true, 100);
}

#[test]
fn loads_with_natural_ids_follow_the_model() {
    run_sequences(3, false, 100);
}

#[test]
fn loads_without_ids_follow_the_model() {
    run_sequences(3, false, 0);
}

#[test]
fn loads_where_some_documents_have_ids_follow_the_model() {
    run_sequences(3, false, 60);
}
