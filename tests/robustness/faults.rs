//! However a write ends, the database holds the old content or the new.

use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::Instant;

use crate::checks::loaded;
use crate::process::{Cap, Running, capped, orders, stalled_load, wait_until};
use crate::support::{DATA_TABLES, Output, Scratch, assert_mentions};

/// A write, with the states that may follow an attempt at it.
struct Trial {
    scratch: Scratch,
    command: &'static str,
    original: Option<Vec<u8>>,
    old: Vec<String>,
    new: Vec<String>,
    duration: std::time::Duration,
    final_size: u64,
}

impl Trial {
    fn first_load() -> Self {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", orders(0..400, 1, 20));
        Self::new(scratch, "load db t.jsonl")
    }

    fn on_stored(first_flags: &str, ids: std::ops::Range<usize>, command: &'static str) -> Self {
        let scratch = loaded("t.jsonl", orders(0..300, 1, 20), first_flags);
        scratch.write("t.jsonl", orders(ids, 2, 200));
        Self::new(scratch, command)
    }

    fn keyed_update() -> Self {
        Self::on_stored("--key id", 0..400, "load db t.jsonl")
    }

    fn sync() -> Self {
        Self::on_stored("", 150..500, "load db t.jsonl --sync")
    }

    /// Enough for the tables to be written afresh.
    fn large_batch() -> Self {
        Self::on_stored("", 0..2100, "load db t.jsonl --allow-removal")
    }

    fn rebuild() -> Self {
        Self::on_stored("", 0..0, "rebuild db t --names path --carry pad")
    }

    fn new(scratch: Scratch, command: &'static str) -> Self {
        let (original, old) = (std::fs::read(scratch.path("db")).ok(), content(&scratch));
        let start = Instant::now();
        scratch.ok(command);
        let (duration, new, final_size) =
            (start.elapsed(), content(&scratch), size(&scratch, "db"));
        assert!(old != new);
        Self {
            scratch,
            command,
            original,
            old,
            new,
            duration,
            final_size,
        }
    }

    fn reset(&self) {
        std::fs::remove_file(self.scratch.path("db")).unwrap();
        if let Some(original) = &self.original {
            self.scratch.write("db", original);
        }
    }

    /// Checks what an attempt left, and that the next one succeeds.
    fn assert_whole(&self, output: &Output) {
        let scratch = &self.scratch;
        // The binary goes first, so that it is the one to meet a journal that was left.
        let verified = scratch.run("verify db");
        let found = content(scratch);
        match output.status {
            Some(0) => assert!(found == self.new, "{output:#?}"),
            Some(_) => assert!(found == self.old, "{output:#?}"),
            None if output.stderr.contains("nothing was written") => {
                assert!(found == self.old, "{output:#?}")
            }
            None => assert!(found == self.old || found == self.new, "{output:#?}"),
        }
        assert!(
            found.is_empty() || verified.status == Some(0),
            "{verified:#?}"
        );
        scratch.ok(self.command);
        assert!(content(scratch) == self.new);
        assert_eq!(scratch.files(), ["db", "t.jsonl"]);
    }

    /// Signals at fractions of the usual run time, and at the moments when the files change.
    fn interrupt(&self, signal: i32) {
        let (scratch, mut interrupted) = (&self.scratch, 0);
        for point in 0..9 {
            self.reset();
            let stamp = || {
                scratch
                    .path("db")
                    .metadata()
                    .ok()
                    .filter(|file| file.len() > 0)
                    .map(|file| file.modified().unwrap())
            };
            let before = stamp();
            let mut running = Running::start(&mut scratch.command(self.command));
            match point {
                0..6 => std::thread::sleep(self.duration * point / 6),
                6 => wait_until("a journal appears", || {
                    size(scratch, "db-journal") > 0 || running.has_ended()
                }),
                7 => wait_until("the file is written", || {
                    stamp() != before || running.has_ended()
                }),
                _ => wait_until("the file is whole", || {
                    size(scratch, "db") >= self.final_size || running.has_ended()
                }),
            }
            running.signal(signal);
            let output = running.finish();
            assert!(matches!(output.status, None | Some(0)), "{output:#?}");
            interrupted += usize::from(output.status != Some(0));
            self.assert_whole(&output);
        }
        assert!(interrupted > 0);
    }

    /// The last sizes fall among the pages of the indexes, which are built after the rows.
    fn fill_the_disk(&self) {
        let from = self
            .original
            .as_ref()
            .map_or(0, |original| original.len() as u64);
        assert!(from < self.final_size);
        let steps = (1..7).map(|step| from + (self.final_size - from) * step / 7);
        for limit in [0, 5000, from / 2]
            .into_iter()
            .chain(steps)
            .chain([self.final_size - 1])
        {
            self.reset();
            let output: Output = capped(self.scratch.command(self.command), Cap::FileBytes(limit))
                .output()
                .unwrap()
                .into();
            assert_eq!(output.status, Some(1), "at {limit} bytes: {output:#?}");
            assert!(
                ["disk", "File too large"]
                    .iter()
                    .any(|cause| output.stderr.contains(cause)),
                "{output:#?}"
            );
            if self.original.is_none() {
                assert_eq!(self.scratch.files(), ["t.jsonl"], "at {limit} bytes");
            }
            self.assert_whole(&output);
        }
    }
}

fn size(scratch: &Scratch, name: &str) -> u64 {
    scratch.path(name).metadata().map_or(0, |file| file.len())
}

/// The schema and every data row, read without the binary.
fn content(scratch: &Scratch) -> Vec<String> {
    if !scratch.path("db").exists() {
        return Vec::new();
    }
    assert_eq!(scratch.query("PRAGMA integrity_check"), ["ok"]);
    let mut content = scratch.query("SELECT name, sql FROM sqlite_schema ORDER BY name");
    for table in scratch.query(DATA_TABLES) {
        content.extend(scratch.query(&format!("SELECT * FROM {table} ORDER BY __id__")));
    }
    content
}

#[test]
fn kill_during_a_first_load() {
    Trial::first_load().interrupt(libc::SIGKILL);
}

#[test]
fn kill_during_a_keyed_update() {
    Trial::keyed_update().interrupt(libc::SIGKILL);
}

#[test]
fn kill_during_a_sync() {
    Trial::sync().interrupt(libc::SIGKILL);
}

#[test]
fn kill_during_a_rebuild() {
    Trial::rebuild().interrupt(libc::SIGKILL);
}

#[test]
fn ctrl_c_gives_a_status_that_matches_the_content() {
    Trial::keyed_update().interrupt(libc::SIGINT);
    Trial::rebuild().interrupt(libc::SIGINT);
}

#[test]
fn a_full_disk_during_a_first_load() {
    Trial::first_load().fill_the_disk();
}

#[test]
fn kill_and_a_full_disk_during_a_large_batch() {
    let trial = Trial::large_batch();
    trial.interrupt(libc::SIGKILL);
    trial.fill_the_disk();
}

#[test]
fn a_full_disk_during_an_update() {
    Trial::keyed_update().fill_the_disk();
}

#[test]
fn a_full_disk_during_a_rebuild() {
    Trial::rebuild().fill_the_disk();
}

/// A load that has outgrown SQLite's cache, so that the file holds pages that are not committed.
/// A table that carries `pad` gets there on less input. A trigger keeps it from ever ending.
fn half_written(scratch: &Scratch) -> Running {
    scratch.execute(
        "CREATE TRIGGER stall AFTER INSERT ON t WHEN new.id = 399 BEGIN
           SELECT (WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT count(*) FROM endless);
         END",
    );
    let before = size(scratch, "db");
    let load = Running::start(
        &mut scratch
            .write("t.jsonl", orders(0..400, 2, 50_000))
            .command("load db t.jsonl"),
    );
    wait_until("the file grows", || size(scratch, "db") > before);
    load
}

#[test]
fn a_half_written_file_is_rolled_back_by_the_next_command() {
    let old = orders(0..50, 1, 0);
    let scratch = loaded("t.jsonl", &old, "--key id --carry pad");
    drop(half_written(&scratch));
    assert!(size(&scratch, "db-journal") > 0);
    scratch.assert_exports(&old);
    scratch.assert_sound();
}

#[test]
fn a_first_load_clears_away_what_others_have_left() {
    let scratch = loaded("t.jsonl", orders(0..50, 1, 0), "--key id --carry pad");
    drop(half_written(&scratch));
    // The journal of a deleted database, and the file of a first load that was killed.
    std::fs::rename(scratch.path("db"), scratch.path(".denest-new-abc123")).unwrap();
    let text = orders(0..5, 1, 0);
    scratch.write("t.jsonl", &text).ok("load db t.jsonl");
    assert_eq!(scratch.files(), ["db", "t.jsonl"]);
    scratch.assert_exports(&text);
    scratch.assert_sound();
}

const ENDING_SIGNALS: [i32; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

#[test]
fn a_signal_rolls_back_a_stalled_load_and_then_ends_it() {
    for signal in ENDING_SIGNALS {
        let scratch = Scratch::new();
        let interrupt = |mut load: Running| {
            load.signal(signal);
            wait_until("the process ends", || load.has_ended());
            // A shell goes on with its script after a child that exits, whatever the status.
            assert_eq!(load.child().wait().unwrap().signal(), Some(signal));
            assert_mentions(&load.finish().stderr, &["interrupted"]);
        };
        interrupt(stalled_load(&scratch, "{}\n"));
        assert_eq!(scratch.files(), [""; 0]);

        let old = orders(0..50, 1, 0);
        scratch
            .write("t.jsonl", &old)
            .ok("load db t.jsonl --key id --carry pad");
        interrupt(half_written(&scratch));
        assert_eq!(scratch.files(), ["db", "t.jsonl"]);
        scratch.assert_exports(&old);
        scratch.assert_sound();
    }
}

#[test]
fn an_inherited_ignored_signal_stays_ignored() {
    for signal in ENDING_SIGNALS {
        let scratch = Scratch::new();
        let mut command = scratch.command("load db - --table t");
        // SAFETY: `signal` is one system call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_IGN);
                Ok(())
            });
        }
        let mut load = Running::start(command.stdin(Stdio::piped()));
        let mut input = load.child().stdin.take().unwrap();
        // More than a pipe holds, so the write ends only once the load is reading.
        input
            .write_all(format!("1{}", "\n".repeat(1 << 20)).as_bytes())
            .unwrap();
        load.signal(signal);
        drop(input);
        assert_eq!(load.finish().status, Some(0), "signal {signal}");
        scratch.assert_exports("1");
    }
}

#[test]
fn an_input_that_fails_halfway_takes_the_earlier_inputs_with_it() {
    let scratch = loaded("t.jsonl", orders(0..50, 1, 0), "--key id");
    scratch
        .write("t.jsonl", orders(0..100, 2, 0))
        .write("u.jsonl", orders(0..300, 1, 10_000) + "{\"id\":");
    assert_mentions(
        &scratch.fails_untouched(1, "load db t.jsonl u.jsonl"),
        &["u.jsonl:301:"],
    );
    assert_eq!(scratch.counts("load db t.jsonl"), [50, 50, 0, 0]);
}

#[test]
fn a_read_error_is_not_the_end_of_the_input() {
    let scratch = loaded("t.jsonl", orders(0..5, 1, 0), "");
    let before = scratch.bytes("db");
    // Reading a folder fails, as a lost disk would.
    let folder = std::fs::File::open(scratch.path("")).unwrap();
    let output: Output = scratch
        .command("load db - --table t --skip-bad")
        .stdin(folder)
        .output()
        .unwrap()
        .into();
    assert_eq!(output.status, Some(1), "{output:#?}");
    assert!(scratch.bytes("db") == before);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = loaded(
        "t.jsonl",
        orders(0..200, 1, 1000) + r#"{"site":{"n":1}}"#,
        "",
    );
    scratch.write("u.json", "1");
    let reports = [
        "verify db",
        "log db",
        "schema db",
        "views db",
        "inspect t.jsonl",
        "man",
        "completions bash",
    ];
    let streams = [
        "export db",
        "export db --array",
        "rows t.jsonl",
        "flatten t.jsonl",
        "load db u.json",
    ];
    for command in reports.into_iter().chain(streams) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output: Output = scratch
            .command(command)
            .stdout(writer)
            .output()
            .unwrap()
            .into();
        assert_eq!(
            (output.status, output.stderr.as_str()),
            (Some(0), ""),
            "{command}"
        );
    }
    assert_eq!(scratch.ok("export db u"), "1\n");
}

#[test]
fn output_that_does_not_fit_is_an_error() {
    let scratch = loaded("t.jsonl", orders(0..5, 1, 0), "");
    for command in ["export db", "rows t.jsonl"] {
        let file = std::fs::File::create(scratch.path("out")).unwrap();
        let output = capped(scratch.command(command), Cap::FileBytes(100))
            .stdout(file)
            .output()
            .unwrap();
        assert!(!output.status.success(), "{command}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_printed_does_not_call_a_committed_load_failed() {
    let scratch = loaded("t.json", "1", "");
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let status = scratch
        .write("u.json", "2")
        .command("load db u.json")
        .stdout(full)
        .output()
        .unwrap()
        .status;
    scratch.assert_exports(if status.success() { "1 2" } else { "1" });
}
