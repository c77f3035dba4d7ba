//! Random histories of files without ids. The test knows where each line came from, and so which equal lines are
//! one thing; denest sees only the files, and must end up with each thing once, or ask.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::checks::lines;
use crate::generate::{for_each_seed, pick};
use crate::support::{Scratch, assert_mentions};

/// The texts below this number come up by chance; each other one is written once.
const COMMON: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    text: u32,
    /// Tells things with one text apart.
    origin: u32,
}

fn text_of<'a>(file: impl IntoIterator<Item = &'a Line>) -> String {
    lines(
        file.into_iter()
            .map(|line| format!(r#"{{"n":{}}}"#, line.text)),
    )
}

struct Writer(u32);

impl Writer {
    /// Some lines that are new, with up to two common ones after them.
    fn batch(&mut self, rng: &mut Rng, fresh: usize) -> Vec<Line> {
        let mut batch = Vec::new();
        for place in 0..fresh + rng.usize(..3) {
            self.0 += 1;
            let text = if place < fresh {
                self.0
            } else {
                rng.u32(..COMMON)
            };
            batch.push(Line {
                text,
                origin: self.0,
            });
        }
        batch
    }
}

#[derive(Clone, Default)]
struct Files {
    files: BTreeMap<String, Vec<Line>>,
    /// The answer that the table remembers.
    duplicates: Option<&'static str>,
}

impl Files {
    /// What the table must have. Merged, the first `n` of a text in one file are the first `n` in any other.
    fn things(&self, merges: bool) -> BTreeSet<Line> {
        let mut things = BTreeSet::new();
        for file in self.files.values() {
            let mut seen: BTreeMap<u32, u32> = BTreeMap::new();
            for line in file {
                let count = seen.entry(line.text).or_default();
                *count += 1;
                things.insert(Line {
                    origin: if merges { *count } else { line.origin },
                    ..*line
                });
            }
        }
        things
    }

    fn expected(&self) -> BTreeSet<Line> {
        self.things(self.duplicates == Some("merge"))
    }

    /// Under `keep`, a new file's lines are things of their own, wherever they came from.
    fn keep_apart(&mut self, name: &str, writer: &mut Writer) {
        for line in self.files.get_mut(name).unwrap() {
            writer.0 += 1;
            line.origin = writer.0;
        }
    }

    /// Changes or makes one file, and returns its name and what became of it.
    fn change(
        &mut self,
        scratch: &Scratch,
        writer: &mut Writer,
        rng: &mut Rng,
        step: usize,
    ) -> (String, &'static str) {
        let new = format!("sales-{step}.json");
        let Some(old) = rng.choice(self.files.keys()).cloned() else {
            let size = pick(rng, &[2, 25, 200]);
            self.files.insert(new.clone(), writer.batch(rng, size));
            return (new, "new");
        };
        let mut file = self.files[&old].clone();
        let action = pick(
            rng,
            &["new", "new", "copy", "continue", "rename", "grow", "shrink"],
        );
        println!("{action} {old}");
        match action {
            "new" => file = writer.batch(rng, 2),
            "continue" | "grow" => file.extend(writer.batch(rng, 1)),
            "shrink" => file.truncate(2),
            "rename" => {
                self.files.remove(&old);
                scratch.rename(&old, &new);
            }
            _ => {}
        }
        let name = if matches!(action, "grow" | "shrink") {
            old
        } else {
            new
        };
        self.files.insert(name.clone(), file);
        (name, action)
    }
}

#[test]
fn equal_lines_are_one_only_where_one_file_comes_from_another() {
    let mut answers = BTreeSet::new();
    for_each_seed(10, |rng| {
        let scratch = Scratch::new();
        let mut writer = Writer(COMMON);
        let mut world = Files::default();
        for step in 0..10 {
            let before = world.expected().len();
            let (name, action) = world.change(&scratch, &mut writer, rng, step);
            let has_shrunk = action == "shrink";
            // An array shows that it is whole, so losing its end is no cut download.
            let text = text_of(&world.files[&name]).replace('\n', ",");
            scratch.write(&name, format!("[{}]", text.trim_end_matches(',')));
            let command = format!("load db {name} {}", if has_shrunk { "--sync" } else { "" });
            if world.duplicates.is_none() && world.things(true).len() < world.things(false).len() {
                let answer = pick(rng, &["keep", "merge"]);
                scratch.paste(&scratch.refuses(3, command), answer);
                world.duplicates = Some(answer);
                answers.insert(answer);
            } else if before >= 20 && world.expected().len() * 2 < before {
                let message = scratch.refuses(3, command);
                assert_mentions(&message, &["--sync would remove"]);
                scratch.paste(&message, "--allow-removal");
                answers.insert("remove");
            } else {
                scratch.ok(command);
            }
            if world.duplicates == Some("keep") && matches!(action, "copy" | "continue") {
                world.keep_apart(&name, &mut writer);
            }
            scratch.assert_holds(&text_of(&world.expected()));
        }
        scratch.assert_sound();
    });
    assert_eq!(answers.len(), 3, "the histories are too tame");
}

const GENERATIONS: [&str; 4] = ["app.log", "app.log.1", "app.log.2.gz", "app.log.3.gz"];

fn rotate(scratch: &Scratch, logs: &mut Vec<Vec<Line>>) {
    logs.truncate(GENERATIONS.len() - 1);
    for age in (0..logs.len()).rev() {
        let move_file = if age == 1 {
            Scratch::gzip
        } else {
            Scratch::rename
        };
        move_file(scratch, GENERATIONS[age], GENERATIONS[age + 1]);
    }
    logs.insert(0, Vec::new());
}

#[test]
fn every_line_of_a_rotated_log_is_stored_once() {
    for_each_seed(8, |rng| {
        let scratch = Scratch::new();
        let mut writer = Writer(COMMON);
        let size = pick(rng, &[1, 300]);
        let mut logs = vec![writer.batch(rng, size)];
        let mut loaded = BTreeSet::new();
        let most_files = pick(rng, &[1, 2, 4]);
        for _ in 0..10 {
            for _ in 0..rng.usize(..4) {
                let mut batch = writer.batch(rng, 1);
                rng.shuffle(&mut batch);
                logs[0].extend(batch);
                if rng.u8(..3) == 0 {
                    scratch.write("app.log", text_of(&logs[0]));
                    rotate(&scratch, &mut logs);
                }
            }
            scratch.write("app.log", text_of(&logs[0]));
            let count = logs.len().min(most_files);
            println!("{:?}", &logs[..count]);
            scratch.ok(format!(
                "load db {} --append",
                GENERATIONS[..count].join(" ")
            ));
            loaded.extend(logs[..count].iter().flatten().copied());
            scratch.assert_holds(&text_of(&loaded));
        }
        scratch.assert_sound();
    });
}
