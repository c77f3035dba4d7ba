//! Reading needs no right to write, and a load without one says so.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::checks::loaded;
use crate::support::{Output, Scratch, assert_mentions};

const DOCUMENT: &str = "{\"a\":[1]}\n";

/// Runs the binary as a user whom permissions bind, which root is not.
struct Unprivileged(Scratch);

impl Unprivileged {
    fn new() -> Self {
        let home = Scratch::new();
        // The build folder may be closed to that user. Were this process to write the copy, a child that
        // another test forks meanwhile would hold it open, and it could not be run.
        assert!(
            Command::new("cp")
                .arg(env!("CARGO_BIN_EXE_denest"))
                .arg(home.path("denest"))
                .status()
                .unwrap()
                .success()
        );
        set_mode(&home, "", 0o755);
        set_mode(&home, "denest", 0o755);
        Self(home)
    }

    fn run(&self, scratch: &Scratch, arguments: &str) -> Output {
        let mut command = Command::new(self.0.path("denest"));
        command
            .args(arguments.split(' '))
            .current_dir(scratch.path(""));
        if self.0.path("denest").metadata().unwrap().uid() == 0 {
            command.uid(65534).gid(65534);
        }
        command.output().unwrap().into()
    }
}

fn set_mode(scratch: &Scratch, name: &str, mode: u32) {
    std::fs::set_permissions(scratch.path(name), std::fs::Permissions::from_mode(mode)).unwrap();
}

fn assert_only_readable(journal_mode: &str) {
    let user = Unprivileged::new();
    for (file_mode, folder_mode) in [(0o444, 0o777), (0o666, 0o555), (0o444, 0o555)] {
        let scratch = loaded("t.json", DOCUMENT, "");
        scratch
            .write("u.json", "2")
            .execute(&format!("PRAGMA journal_mode = {journal_mode}"));
        for (name, mode) in [
            ("t.json", 0o444),
            ("u.json", 0o444),
            ("db", file_mode),
            ("", folder_mode),
        ] {
            set_mode(&scratch, name, mode);
        }
        let before = scratch.bytes("db");
        let readers = [
            "export db",
            "verify db",
            "verify db t.json",
            "log db",
            "schema db",
            "rows db --from-table a",
        ]
        .map(|command| (command, user.run(&scratch, command)));
        let writers = ["load db u.json", "rebuild db t --names path", "views db"]
            .map(|command| user.run(&scratch, command));
        set_mode(&scratch, "", 0o755);

        assert_eq!(readers[0].1.stdout, DOCUMENT);
        for (command, output) in readers {
            assert_eq!(output.status, Some(0), "{command}: {output:#?}");
        }
        for output in writers {
            assert_eq!(output.status, Some(1), "{output:#?}");
            assert!(
                ["read-only", "readonly", "may you write"]
                    .iter()
                    .any(|cause| output.stderr.contains(cause)),
                "{output:#?}"
            );
        }
        assert!(scratch.bytes("db") == before);
    }
}

#[test]
fn a_read_only_database_or_folder() {
    assert_only_readable("DELETE");
}

#[test]
fn a_read_only_database_or_folder_in_wal_mode() {
    assert_only_readable("WAL");
}

#[test]
fn an_unreadable_part_of_a_folder_is_not_taken_for_deleted() {
    let (user, scratch) = (Unprivileged::new(), Scratch::new());
    scratch
        .write("d/t-1.json", "1")
        .write("d/z/t-2.json", "2")
        .ok("load db d");
    for (name, mode) in [
        ("", 0o777),
        ("db", 0o666),
        ("d", 0o755),
        ("d/z", 0o755),
        ("d/t-1.json", 0o644),
    ] {
        set_mode(&scratch, name, mode);
    }
    for closed in ["d/z", "d/z/t-2.json"] {
        set_mode(&scratch, closed, 0);
        let output = user.run(&scratch, "load db d --sync");
        set_mode(&scratch, closed, 0o755);
        assert_eq!(output.status, Some(1), "{output:#?}");
        assert_mentions(&output.stderr, &[closed, "denied"]);
        scratch.assert_exports("1 2");
    }
}
