//! After a restore, any loads give what they would have given had the undone ones never happened.

use fastrand::Rng;
use serde_json::Value;

use crate::checks::lines;
use crate::generate::{for_each_seed, pick};
use crate::model_rules::Document;
use crate::restore::DESTINATIONS;
use crate::support::{Scratch, available};

const FILES: usize = 3;

/// The files and flags of one load.
struct Night {
    files: Vec<(String, String)>,
    flags: String,
}

impl Night {
    /// Changes some of the files, and loads those.
    fn random(files: &mut [Vec<Document>; FILES], has_ids: bool, rng: &mut Rng) -> Self {
        let mut sources = Vec::from_iter(0..FILES);
        rng.shuffle(&mut sources);
        sources.truncate(pick(rng, &[1, 1, 2]));
        for &source in &sources {
            for _ in 0..rng.usize(..5) {
                change(files, source, has_ids, rng);
            }
        }
        let text = |source: usize| match &files[source][..] {
            [] => "[]".to_owned(),
            documents => lines(documents.iter().map(|document| document.text())),
        };
        let named = |&source: &usize| (format!("docs-{source}.json"), text(source));
        let modes = [
            "",
            "",
            "--sync",
            "--sync",
            "--sync",
            "--append",
            "--replace",
        ];
        Self {
            files: sources.iter().map(named).collect(),
            flags: pick(rng, &modes).to_owned(),
        }
    }

    /// The report's counts, or the status with the question.
    fn load(&self, scratch: &Scratch, flags: &str) -> String {
        let mut command = format!("load db --table docs --format json {flags} {}", self.flags);
        for (name, text) in &self.files {
            scratch.write(name, text);
            command += &format!(" {name}");
        }
        let output = scratch.run(command);
        let report: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        let parts = "added updated unchanged removed superseded outdated gone question";
        let parts = parts
            .split(' ')
            .map(|part| format!("{part} {}", report[part]));
        format!("{:?}: {}", output.status, Vec::from_iter(parts).join(", "))
    }
}

fn change(files: &mut [Vec<Document>; FILES], source: usize, has_ids: bool, rng: &mut Rng) {
    let file = &mut files[source];
    let line = rng.usize(..file.len().max(1));
    let version = rng.u32(..8);
    match rng.u8(..if file.is_empty() { 1 } else { 10 }) {
        0..4 => {
            let id = (has_ids || rng.bool()).then(|| rng.u32(..16));
            file.insert(line, Document { id, version });
        }
        4..7 => file[line].version = version,
        7..9 => drop(file.remove(line)),
        _ => {
            let copy = file[line];
            files[rng.usize(..FILES)].push(copy);
        }
    }
}

fn last_load(scratch: &Scratch) -> usize {
    scratch.report("log db").as_array().unwrap().len()
}

#[test]
fn undone_loads_leave_no_trace_in_later_ones() {
    for_each_seed(12, |rng| {
        let destination = pick(rng, &available(DESTINATIONS));
        let feed = "--key id --newest version --deleted version=5";
        let rules = pick(
            rng,
            &[
                "",
                "--duplicates merge",
                "--duplicates keep",
                "--key id",
                feed,
            ],
        );
        let seed = pick(rng, &["", "", "--seed-filename"]);
        let flags = format!("{destination} {rules} {seed}");
        let has_ids = rules.contains("--key") || rng.bool();
        let [restored, twin] = [Scratch::new(), Scratch::new()];
        let mut files = [(); FILES].map(|()| Vec::new());
        files[0].push(Document {
            id: Some(99),
            version: 3,
        });
        for scratch in [&restored, &twin] {
            scratch.load(
                "docs-0.json",
                &files[0][0].text(),
                &format!("--table docs {flags}"),
            );
        }
        for round in 0..3 {
            for _ in 0..4 {
                let night = Night::random(&mut files, has_ids, rng);
                let outcome = night.load(&restored, &flags);
                println!("{flags} {} {:?}\n  {outcome}", night.flags, night.files);
                assert_eq!(outcome, night.load(&twin, &flags));
                assert_eq!(restored.ok("export db"), twin.ok("export db"));
            }
            let good = last_load(&restored);
            let mut other_files = files.clone();
            for _ in 0..rng.usize(1..4) {
                let night = Night::random(&mut other_files, has_ids, rng);
                let more = pick(rng, &["", "", "", "--key id --allow-removal"]);
                let more = if rules.contains("--key") { "" } else { more };
                let outcome = night.load(&restored, &format!("{flags} {more}"));
                println!(
                    "undone: {more} {} {:?}\n  {outcome}",
                    night.flags, night.files
                );
            }
            let bad = last_load(&restored);
            let undone = restored.ok("export db");
            restored.ok(format!("restore db --as-of {good}"));
            if round == 1 {
                restored.ok(format!("restore db --as-of {bad}"));
                assert_eq!(restored.ok("export db"), undone);
                restored.ok(format!("restore db --as-of {good}"));
            }
            restored.ok("verify db");
            assert_eq!(restored.ok("export db"), twin.ok("export db"));
            assert_eq!(restored.ok(format!("export db --as-of {bad}")), undone);
        }
    });
}
