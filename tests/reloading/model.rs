//! Random sequences of loads, against the model in `model_rules.rs`. Equal documents in two sources are
//! merged here; `model_origins.rs` is about when they are.

use fastrand::Rng;

use crate::checks::lines;
use crate::generate::{for_each_seed, pick};
use crate::model_rules::{Counts, Document, Mode, Model, SOURCES, Stop};
use crate::support::Scratch;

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
fn damage(model: &mut Model, scratch: &Scratch, rng: &mut Rng) {
    if model.stored.is_empty() {
        return;
    }
    if rng.bool() {
        scratch.execute(&format!(
            "DROP TABLE IF EXISTS {}",
            pick(rng, &["items", "tags"])
        ));
        for stored in &mut model.stored {
            stored.is_damaged |= stored.document.version % 4 > 0;
        }
        return;
    }
    let place = rng.usize(..model.stored.len());
    let present =
        "SELECT id FROM _denest_ledger WHERE id IN (SELECT __id__ FROM docs) ORDER BY document";
    scratch.execute(&format!(
        "DELETE FROM docs WHERE __id__ = ({present} LIMIT 1 OFFSET {place})"
    ));
    model.stored.remove(place);
}

fn run_sequences(to: &str, seeds: u64, is_keyed: bool, id_percent: u8) {
    let is_sqlite = to == "sqlite";
    let (mut refused, mut changed) = (0, 0);
    for_each_seed(seeds, |rng| {
        let (scratch, mut model) = (Scratch::new(), Model::new(is_keyed));
        let mut files = <[Vec<Document>; SOURCES]>::default();
        let large = 1000..1000 + pick(rng, &[0, 30, 160]);
        files[SMALL] = large
            .map(|id| Document {
                id: Some(id),
                version: 0,
            })
            .collect();
        for step in 0..16 {
            for _ in 0..rng.usize(..7) {
                change(&mut files, rng, id_percent);
            }
            let mut sources: Vec<_> = (0..SMALL).collect();
            rng.shuffle(&mut sources);
            sources.truncate(pick(rng, &[1, 1, 2, 3]));
            if step == 12 {
                files[SMALL].truncate(rng.usize(..25));
            }
            if step == 0 || step >= 12 {
                sources.push(SMALL);
            }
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

            if rng.u8(..5) == 0 && is_sqlite {
                damage(&mut model, &scratch, rng);
            }
            let mut next = model.clone();
            let expected = next.load(&inputs, mode);
            if expected == Err(Stop::Unspecified) {
                continue;
            }
            let command = prepare(&scratch, &inputs, mode, is_keyed) + " --to " + to;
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
            if !is_sqlite {
                scratch.assert_lake_matches(&report);
                continue;
            }
            scratch.assert_no_orphans();
            for table in report["tables"].as_array().unwrap() {
                let rows = scratch.query(&format!("SELECT count(*) FROM {}", table["name"]));
                assert_eq!(rows, [table["rows"].to_string()], "{table}");
            }
        }
        if is_sqlite {
            assert_eq!(scratch.query("PRAGMA integrity_check"), ["ok"]);
        }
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
        // Lines that lose their end would count as a cut download, which `cut_off.rs` is about.
        let text = if documents.is_empty() || *source == SMALL {
            let texts = Vec::from_iter(documents.iter().map(|new| new.text()));
            format!("[{}]", texts.join(",\n"))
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
        " --duplicates merge"
    };
    println!("{command}");
    command
}

#[test]
fn loads_with_a_key_follow_the_model() {
    run_sequences("sqlite", 5, true, 100);
}

#[test]
fn loads_with_natural_ids_follow_the_model() {
    run_sequences("sqlite", 5, false, 100);
}

#[test]
fn loads_without_ids_follow_the_model() {
    run_sequences("sqlite", 4, false, 0);
}

#[test]
fn loads_where_some_documents_have_ids_follow_the_model() {
    run_sequences("sqlite", 5, false, 60);
}

#[cfg(feature = "delta")]
#[test]
fn loads_into_delta_with_a_key_follow_the_model() {
    run_sequences("delta", 4, true, 100);
}

#[cfg(feature = "delta")]
#[test]
fn loads_into_delta_without_a_key_follow_the_model() {
    for id_percent in [100, 60, 0] {
        run_sequences("delta", 4, false, id_percent);
    }
}
