//! The two outcomes of a first load: the documents come back, or nothing is left.

use crate::support::Scratch;

/// A new database with one file in the table `t`.
#[track_caller]
pub fn loaded(name: &str, content: impl AsRef<[u8]>, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write(name, content)
        .ok(format!("load db {name} --table t {flags}"));
    scratch
}

#[track_caller]
pub fn assert_reads(name: &str, content: impl AsRef<[u8]>, flags: &str, expected: &str) -> Scratch {
    let scratch = loaded(name, content, flags);
    scratch.assert_exports(expected);
    scratch.assert_sound();
    scratch
}

/// The message of a first load that must end with this status and leave no file.
#[track_caller]
pub fn refusal(status: i32, name: &str, content: impl AsRef<[u8]>, flags: &str) -> String {
    let scratch = Scratch::new();
    let output = scratch
        .write(name, content)
        .run(format!("load db {name} {flags}"));
    assert_eq!(
        (output.status, output.stdout.as_str()),
        (Some(status), ""),
        "{output:#?}"
    );
    assert_eq!(scratch.files(), [name]);
    output.stderr
}

/// A line for each number.
pub fn lines(numbers: std::ops::Range<usize>, line: impl Fn(usize) -> String) -> String {
    numbers.map(|number| line(number) + "\n").collect()
}

pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(to_bytes)
        .collect()
}

impl Scratch {
    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.path("")).unwrap();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Closing a file drops this process's locks on it, so this must not be used beside an open transaction.
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The message of a run that must end with this status and change no byte of the database.
    #[track_caller]
    pub fn fails_untouched(&self, status: i32, arguments: &str) -> String {
        let before = (self.bytes("db"), self.files());
        let message = self.fails(status, arguments);
        assert!(
            (self.bytes("db"), self.files()) == before,
            "`{arguments}` left a trace"
        );
        message
    }

    /// The notes of a load that must succeed, a line each.
    #[track_caller]
    pub fn notes(&self, arguments: &str) -> String {
        let report = self.report(arguments);
        report["notes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|note| note.as_str().unwrap().to_owned() + "\n")
            .collect()
    }

    /// Each data table with the number of rows that it really has.
    pub fn row_counts(&self) -> Vec<String> {
        let count = |name: &String| {
            self.query(&format!("SELECT count(*) FROM {}", quoted(name)))
                .remove(0)
        };
        let names = self.query("SELECT name FROM _denest_tables ORDER BY name");
        names
            .iter()
            .map(|name| format!("{name} {}", count(name)))
            .collect()
    }

    /// The columns of a table, without the bookkeeping.
    pub fn fields(&self, table: &str) -> Vec<String> {
        self.query(&format!(
            "SELECT name FROM pragma_table_info('{table}') WHERE name NOT GLOB '__*__' ORDER BY cid"
        ))
    }
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
