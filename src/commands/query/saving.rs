//! Which kind of file a result goes to, and where it may go.

use std::path::{Path, PathBuf};

use super::text::QueryFormat;
use crate::base::error::{Error, ErrorKind, Result};
use crate::commands::convert::{OutputKind, StagedOutput};
use crate::store::sqlite::is_part_of_database;

#[derive(Clone, Copy)]
pub enum ResultFile {
    Text(QueryFormat),
    Xlsx,
    Parquet,
}

const EXTENSIONS: [(&str, ResultFile); 6] = [
    ("csv", ResultFile::Text(QueryFormat::Csv)),
    ("jsonl", ResultFile::Text(QueryFormat::Jsonl)),
    ("ndjson", ResultFile::Text(QueryFormat::Jsonl)),
    ("md", ResultFile::Text(QueryFormat::Markdown)),
    ("xlsx", ResultFile::Xlsx),
    ("parquet", ResultFile::Parquet),
];

/// A file for the result of a query. Its extension says what it holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct QueryFile {
    path: PathBuf,
    /// Replace a file that is there. An input of the query never is.
    pub replace: bool,
    /// In CSV, put no apostrophe before a text that a spreadsheet would run as a formula.
    pub verbatim: bool,
}

impl QueryFile {
    /// Fails unless the name ends in `.csv`, `.jsonl`, `.md`, `.xlsx` or `.parquet`.
    pub fn new(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        kind_of(&path)?;
        Ok(Self {
            path,
            replace: false,
            verbatim: false,
        })
    }

    pub(super) fn stage(&self, inputs: &[PathBuf]) -> Result<(StagedOutput, ResultFile)> {
        let (extension, mut kind) = kind_of(&self.path)?;
        if self.verbatim && extension == "csv" {
            kind = ResultFile::Text(QueryFormat::VerbatimCsv);
        }
        if let Ok(real) = self.path.canonicalize()
            && inputs.iter().any(|input| is_part_of_database(input, &real))
        {
            let error = Error::new(ErrorKind::Io, "this is an input, which is never replaced");
            return Err(self.explain(error.hint("name another output")));
        }
        let signature = None;
        let file = OutputKind::File {
            extension,
            signature,
        };
        let staged = StagedOutput::new(&self.path, file, self.replace, None);
        Ok((staged.map_err(|error| self.explain(error))?, kind))
    }

    pub(super) fn explain(&self, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Io | ErrorKind::Decision => error.about(self.path.display()),
            _ => error,
        }
    }
}

fn kind_of(path: &Path) -> Result<(&'static str, ResultFile)> {
    let extension = path.extension().unwrap_or_default();
    let mut known = EXTENSIONS.into_iter();
    let found = known.find(|(known, _)| extension.eq_ignore_ascii_case(known));
    found.ok_or_else(|| {
        Error::usage("the name must end in .csv, .jsonl, .md, .xlsx or .parquet")
            .about(path.display())
    })
}
