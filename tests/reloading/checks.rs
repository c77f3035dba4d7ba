//! Steps and assertions that several files use.

use crate::lake_rows::files_below;
use crate::support::{Arguments, Scratch, json};

/// Counts of added, updated, unchanged and removed documents.
pub type Counts = [u64; 4];

pub fn lines(documents: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    documents
        .into_iter()
        .map(|document| format!("{}\n", document.as_ref()))
        .collect()
}

/// A line for each number, with that number for every `#`.
pub fn numbered(numbers: impl IntoIterator<Item = u32>, pattern: &str) -> String {
    lines(
        numbers
            .into_iter()
            .map(|number| pattern.replace('#', &number.to_string())),
    )
}

impl Scratch {
    pub fn rename(&self, from: &str, to: &str) {
        std::fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Compresses a file, which then is gone.
    pub fn gzip(&self, from: &str, to: &str) {
        let mut archive = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::copy(
            &mut std::fs::File::open(self.path(from)).unwrap(),
            &mut archive,
        )
        .unwrap();
        self.write(to, archive.finish().unwrap());
        std::fs::remove_file(self.path(from)).unwrap();
    }

    #[track_caller]
    pub fn rows(&self, table: &str) -> usize {
        self.query(&format!("SELECT count(*) FROM {table}"))[0]
            .parse()
            .unwrap()
    }

    /// Writes the file and loads it.
    #[track_caller]
    pub fn load(&self, file: &str, documents: &str, flags: &str) -> Counts {
        self.write(file, documents)
            .counts(format!("load db {file} {flags}"))
    }

    pub fn database_bytes(&self) -> Option<Vec<u8>> {
        #[cfg(all(unix, feature = "postgres"))]
        if let Some(database) = self.postgres.get() {
            let versions = database.row_versions().concat().into_bytes();
            return Some(versions).filter(|versions| !versions.is_empty());
        }
        let folder = || {
            self.path("db").is_dir().then(|| {
                files_below(&self.path("db"))
                    .into_values()
                    .flatten()
                    .collect()
            })
        };
        std::fs::read(self.path("db")).ok().or_else(folder)
    }

    /// Standard error of a run that must end with this status and leave the file as it was.
    #[track_caller]
    pub fn refuses(&self, status: i32, arguments: impl Arguments) -> String {
        let before = self.database_bytes();
        let message = self.fails(status, arguments);
        assert!(
            self.database_bytes() == before,
            "the database changed:\n{message}"
        );
        message
    }

    /// The notes of a run that must succeed, one a line.
    #[track_caller]
    pub fn notes(&self, arguments: impl Arguments) -> String {
        lines(
            self.report(arguments)["notes"]
                .as_array()
                .unwrap()
                .iter()
                .map(|note| note.as_str().unwrap()),
        )
    }

    /// The export is these values, in any order.
    #[track_caller]
    pub fn assert_holds(&self, expected: &str) {
        let exported = self.ok("export db");
        let is_equal = json::sorted_values(&exported) == json::sorted_values(expected);
        assert!(
            is_equal,
            "exported:\n{exported:.4000}\nexpected:\n{expected:.4000}"
        );
    }

    /// Every child row has a parent row, by SQL alone.
    #[track_caller]
    pub fn assert_no_orphans(&self) {
        let tables = |roles: &str| {
            self.query(&format!(
                r#"SELECT '"' || replace(name, '"', '""') || '"' FROM _denest_tables WHERE role IN ({roles})"#
            ))
        };
        let ids: Vec<_> = tables("'root', 'child', 'shared'")
            .iter()
            .map(|table| format!("SELECT __id__ FROM {table}"))
            .collect();
        for table in tables("'child', 'link'") {
            let sql = format!(
                "SELECT * FROM {table} WHERE __parent_id__ NOT IN ({})",
                ids.join(" UNION ALL ")
            );
            assert_eq!(self.query(&sql), [""; 0], "orphans in {table}");
        }
    }
}

/// The arguments of the one command in a message that has this flag, split as a shell would.
#[track_caller]
pub fn offered(message: &str, flag: &str) -> Vec<String> {
    let commands = message
        .lines()
        .filter_map(|line| line.trim().strip_prefix("denest "));
    let commands: Vec<_> = commands.filter(|command| command.contains(flag)).collect();
    assert_eq!(
        commands.len(),
        1,
        "not one command with {flag} in:\n{message}"
    );
    let (mut words, mut quote, mut characters) = (vec![String::new()], None, commands[0].chars());
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            (_, Some(open)) if open == character => quote = None,
            (' ', None) => words.push(String::new()),
            ('\\', None) => words.last_mut().unwrap().extend(characters.next()),
            _ => words.last_mut().unwrap().push(character),
        }
    }
    words
}
