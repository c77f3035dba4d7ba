//! Random sequences of loads, against an in-memory model of the rules for re-loads.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::checks::lines;
use crate::generate::{for_each_seed, pick};
use crate::support::Scratch;

const SOURCES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Document {
    id: Option<u32>,
    version: u32,
}

impl Document {
    /// Versions have children in common, and differ at every depth.
    fn text(self) -> String {
        let Self { id, version } = self;
        let id = id.map_or(String::new(), |id| format!(r#""id":{id},"#));
        let items = (0..version % 4)
            .map(|n| format!(r#"{{"n":{},"tags":["t",{}]}}"#, n / 2, (version + n) % 3));
        format!(
            r#"{{{id}"version":{version},"items":[{}]}}"#,
            items.collect::<Vec<_>>().join(",")
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Plain,
    Append,
    Sync,
    Replace,
}

#[derive(Clone, Debug)]
struct Stored {
    document: Document,
    repeat: usize,
    /// The sources that hold it, each with whether `--append` shielded it.
    holders: BTreeMap<usize, bool>,
    /// The sources that brought it in the current load.
    brought_by: BTreeSet<usize>,
    /// It has lost rows, and no load has brought it since.
    is_damaged: bool,
}

#[derive(Debug, Default, PartialEq)]
struct Counts {
    added: u64,
    updated: u64,
    unchanged: u64,
    removed: u64,
    superseded: u64,
}

#[derive(Debug, PartialEq)]
enum Stop {
    NeedsDecision,
    /// The rules allow more than one result, so the load is not tried.
    Unspecified,
}

#[derive(Clone, Debug, Default)]
struct Model {
    is_keyed: bool,
    /// In stored order.
    stored: Vec<Stored>,
    /// Whether two documents of the source shared an id when it was last loaded.
    shared_an_id: [bool; SOURCES],
    ever_shared_an_id: [bool; SOURCES],
}

impl Stored {
    fn bring(&mut self, source: usize) {
        self.holders.entry(source).or_insert(false);
        self.brought_by.insert(source);
    }

    fn is_gone_from(&self, source: usize) -> bool {
        self.holders.get(&source) == Some(&false) && !self.brought_by.contains(&source)
    }
}

impl Model {
    fn load(&mut self, inputs: &[(usize, &[Document])], mode: Mode) -> Result<Counts, Stop> {
        let mut counts = Counts::default();
        for stored in &mut self.stored {
            stored.brought_by.clear();
            for (source, is_shielded) in &mut stored.holders {
                *is_shielded |=
                    mode == Mode::Append && inputs.iter().any(|input| input.0 == *source);
            }
        }
        let mut newcomers = Vec::new();
        if self.is_keyed {
            self.load_keyed(inputs, &mut counts);
        } else {
            for (source, documents) in inputs {
                newcomers.extend(self.load_unkeyed(*source, documents, mode, &mut counts)?);
            }
        }
        counts.removed = self.remove(inputs, mode);

        let is_rival = |old: &&Stored| {
            newcomers
                .iter()
                .any(|(source, new)| old.document.id == new.id && !old.holders.contains_key(source))
        };
        let rivals: Vec<_> = self.stored.iter().filter(is_rival).collect();
        if matches!(mode, Mode::Plain | Mode::Sync) && !rivals.is_empty() {
            // A stored id may or may not be a natural one if its source has repeated ids at some time.
            let is_sure = |old: &&Stored| {
                old.holders
                    .keys()
                    .all(|source| !self.ever_shared_an_id[*source])
            };
            return Err(if rivals.iter().any(is_sure) {
                Stop::NeedsDecision
            } else {
                Stop::Unspecified
            });
        }
        Ok(counts)
    }

    fn add(&mut self, document: Document, repeat: usize) -> usize {
        let (holders, brought_by) = Default::default();
        self.stored.push(Stored {
            document,
            repeat,
            holders,
            brought_by,
            is_damaged: false,
        });
        self.stored.len() - 1
    }

    /// Drops a child table, or deletes a root row, as a user might between two loads.
    fn damage(&mut self, scratch: &Scratch, rng: &mut Rng) {
        if self.stored.is_empty() {
            return;
        }
        if rng.bool() {
            scratch.execute(&format!(
                "DROP TABLE IF EXISTS {}",
                pick(rng, &["items", "tags"])
            ));
            for stored in &mut self.stored {
                stored.is_damaged |= stored.document.version % 4 > 0;
            }
            return;
        }
        let place = rng.usize(..self.stored.len());
        let present =
            "SELECT id FROM _denest_ledger WHERE id IN (SELECT __id__ FROM docs) ORDER BY document";
        scratch.execute(&format!(
            "DELETE FROM docs WHERE __id__ = ({present} LIMIT 1 OFFSET {place})"
        ));
        self.stored.remove(place);
    }

    fn load_keyed(&mut self, inputs: &[(usize, &[Document])], counts: &mut Counts) {
        let before: Vec<_> = self.stored.iter().map(|stored| stored.document).collect();
        for (source, documents) in inputs {
            for document in *documents {
                let found = self
                    .stored
                    .iter()
                    .position(|stored| stored.document.id == document.id);
                let place = found.unwrap_or_else(|| self.add(*document, 0));
                counts.superseded += u64::from(!self.stored[place].brought_by.is_empty());
                self.stored[place].document = *document;
                self.stored[place].bring(*source);
            }
        }
        for (place, stored) in self
            .stored
            .iter_mut()
            .enumerate()
            .filter(|(_, stored)| !stored.brought_by.is_empty())
        {
            let was_damaged = std::mem::take(&mut stored.is_damaged);
            match before.get(place) {
                None => counts.added += 1,
                Some(old) if *old == stored.document && !was_damaged => counts.unchanged += 1,
                Some(_) => counts.updated += 1,
            }
        }
    }

    /// Returns the added documents that have a natural id.
    fn load_unkeyed(
        &mut self,
        source: usize,
        documents: &[Document],
        mode: Mode,
        counts: &mut Counts,
    ) -> Result<Vec<(usize, Document)>, Stop> {
        let ids: Vec<_> = documents
            .iter()
            .filter_map(|document| document.id)
            .collect();
        let shares_an_id = ids.iter().collect::<BTreeSet<_>>().len() < ids.len();
        // Whether a log was rotated, and how many ids may repeat, is for `evidence.rs`.
        let is_log = mode == Mode::Append
            && self
                .stored
                .iter()
                .any(|old| old.holders.contains_key(&source));
        if is_log || shares_an_id {
            return Err(Stop::Unspecified);
        }
        let ids_count =
            !std::mem::replace(&mut self.shared_an_id[source], shares_an_id) && !shares_an_id;
        self.ever_shared_an_id[source] |= shares_an_id;
        let has_natural_id = |document: &Document| ids_count && document.id.is_some();

        let mut added = Vec::new();
        for (line, document) in documents.iter().enumerate() {
            let repeat = documents[..line]
                .iter()
                .filter(|earlier| *earlier == document)
                .count();
            let equal = self
                .stored
                .iter()
                .position(|old| (old.document, old.repeat) == (*document, repeat));
            // `--replace` leaves all of this load's documents, so one that an earlier source brought stays.
            let stays = |old: &Stored| mode == Mode::Replace && !old.brought_by.is_empty();
            let is_version = |old: &Stored| {
                old.document.id == document.id && old.holders.contains_key(&source) && !stays(old)
            };
            let versions: Vec<_> = (0..self.stored.len())
                .filter(|place| is_version(&self.stored[*place]))
                .collect();
            let place = if let Some(place) = equal {
                if std::mem::take(&mut self.stored[place].is_damaged) {
                    counts.updated += 1;
                } else {
                    counts.unchanged += 1;
                }
                place
            } else if has_natural_id(document) && mode != Mode::Append && !versions.is_empty() {
                // Nothing says which of several versions gives way, or whether a shielded one does.
                if versions.len() > 1 || self.stored[versions[0]].holders[&source] {
                    return Err(Stop::Unspecified);
                }
                counts.updated += 1;
                self.add(*document, 0);
                self.stored.swap_remove(versions[0]);
                versions[0]
            } else {
                counts.added += 1;
                added.push(*document);
                self.add(*document, repeat)
            };
            self.stored[place].bring(source);
        }

        let some_are_gone = self
            .stored
            .iter()
            .any(|old| old.is_gone_from(source) && !has_natural_id(&old.document));
        if mode == Mode::Plain && some_are_gone && !added.iter().all(has_natural_id) {
            return Err(Stop::NeedsDecision);
        }
        Ok(added
            .into_iter()
            .filter(has_natural_id)
            .map(|document| (source, document))
            .collect())
    }

    fn remove(&mut self, inputs: &[(usize, &[Document])], mode: Mode) -> u64 {
        for stored in &mut self.stored {
            if mode == Mode::Replace {
                stored.holders = stored
                    .brought_by
                    .iter()
                    .map(|source| (*source, false))
                    .collect();
            }
            for (source, _) in inputs {
                if mode == Mode::Sync && stored.is_gone_from(*source) {
                    stored.holders.remove(source);
                }
            }
        }
        let before = self.stored.len();
        self.stored.retain(|stored| !stored.holders.is_empty());
        (before - self.stored.len()) as u64
    }
}

/// What happens to the files between two loads. `id_percent` of new documents have an id.
fn change(files: &mut [Vec<Document>; SOURCES], rng: &mut Rng, id_percent: u8) {
    let (source, other) = (rng.usize(..SOURCES), rng.usize(..SOURCES));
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

fn run_sequences(seeds: u64, is_keyed: bool, id_percent: u8) {
    let (mut refused, mut changed) = (0, 0);
    for_each_seed(seeds, |rng| {
        let (scratch, mut model) = (
            Scratch::new(),
            Model {
                is_keyed,
                ..Model::default()
            },
        );
        let mut files = <[Vec<Document>; SOURCES]>::default();
        for _ in 0..16 {
            for _ in 0..rng.usize(..7) {
                change(&mut files, rng, id_percent);
            }
            let mut sources: Vec<_> = (0..SOURCES).collect();
            rng.shuffle(&mut sources);
            sources.truncate(pick(rng, &[1, 1, 2, 3]));
            let inputs: Vec<_> = sources
                .iter()
                .map(|source| (*source, &files[*source][..]))
                .collect();
            let mode = pick(
                rng,
                &[
                    [Mode::Plain; 4],
                    [Mode::Sync, Mode::Sync, Mode::Append, Mode::Replace],
                ]
                .concat(),
            );

            if rng.u8(..5) == 0 {
                model.damage(&scratch, rng);
            }
            let mut next = model.clone();
            let expected = next.load(&inputs, mode);
            if expected == Err(Stop::Unspecified) {
                continue;
            }
            let command = prepare(&scratch, &inputs, mode, is_keyed);
            let Ok(expected) = expected else {
                scratch.refuses(3, command);
                refused += 1;
                continue;
            };
            model = next;
            changed += expected.updated + expected.removed;

            let report = scratch.report(command);
            let [added, updated, unchanged, removed, superseded] =
                ["added", "updated", "unchanged", "removed", "superseded"]
                    .map(|name| report[name].as_u64().unwrap());
            assert_eq!(
                Counts {
                    added,
                    updated,
                    unchanged,
                    removed,
                    superseded
                },
                expected
            );
            let whole = model.stored.iter().filter(|stored| !stored.is_damaged);
            let export = scratch.run("export db");
            assert_eq!(
                export.stdout,
                lines(whole.map(|stored| stored.document.text()))
            );
            let is_damaged = model.stored.iter().any(|stored| stored.is_damaged);
            assert_eq!(export.status, Some(is_damaged.into()));
            assert_eq!(scratch.run("verify db").status, Some(is_damaged.into()));
            scratch.assert_no_orphans();
            for table in report["tables"].as_array().unwrap() {
                let rows = scratch.query(&format!("SELECT count(*) FROM {}", table["name"]));
                assert_eq!(rows, [table["rows"].to_string()], "{table}");
            }
        }
        assert_eq!(scratch.query("PRAGMA integrity_check"), ["ok"]);
    });
    assert!(
        changed > 0 && (is_keyed || refused > 0),
        "the sequences are too tame"
    );
}

/// Writes the files and returns the command that loads them.
fn prepare(
    scratch: &Scratch,
    inputs: &[(usize, &[Document])],
    mode: Mode,
    gives_key: bool,
) -> String {
    let mut command = String::from("load db");
    for (source, documents) in inputs {
        let text = if documents.is_empty() {
            "[]".into()
        } else {
            lines(documents.iter().map(|new| new.text()))
        };
        scratch.write(&format!("docs-{source}.json"), text);
        command += &format!(" docs-{source}.json");
        println!(
            "  {source}: {:?}",
            documents
                .iter()
                .map(|new| (new.id, new.version))
                .collect::<Vec<_>>()
        );
    }
    if mode != Mode::Plain {
        command += &format!(" --{mode:?}").to_lowercase();
    }
    command += if gives_key {
        " --key id"
    } else {
        " --duplicates merge --allow-removal"
    };
    println!("{command}");
    command
}

#[test]
fn loads_with_a_key_follow_the_model() {
    run_sequences(5, true, 100);
}

#[test]
fn loads_with_natural_ids_follow_the_model() {
    run_sequences(5, false, 100);
}

#[test]
fn loads_without_ids_follow_the_model() {
    run_sequences(4, false, 0);
}

#[test]
fn loads_where_some_documents_have_ids_follow_the_model() {
    run_sequences(5, false, 60);
}
