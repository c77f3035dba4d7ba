//! The flags that several commands share, and their meaning as the library's options.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint};
use denest::{
    Arrays, DatabaseFile, Decimal, Destination, Dialect, Escapes, Input, InputFormat, LoadOptions,
    Monitor, ReadOptions, Result, ScopedOptions, Selection, Totals,
};

use super::flag_sets::SOURCES;
use super::rule_flags::GivenFlags;

#[derive(Args)]
pub struct DatabaseArgs {
    /// The SQLite file, a postgresql:// URL, or a folder of Parquet or Delta tables
    #[arg(value_name = "DB", value_hint = ValueHint::AnyPath)]
    pub path: PathBuf,
    /// How long to wait for another process's lock
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub wait: Duration,
    /// The schema in PostgreSQL; the first of the search path if left out
    #[arg(long, value_name = "NAME")]
    pub db_schema: Option<String>,
}

#[derive(Args)]
pub struct WorkArgs {
    /// How many threads to use; all cores if left out
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Args)]
#[command(next_help_heading = SOURCES)]
pub struct SourceArgs {
    /// The root table; by default the source's earlier one, or the file's name
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    #[command(flatten)]
    given: GivenFlags,
    /// Give one flag for one file, folder or root table alone, as in 'stock: --key sku'
    #[arg(long, value_name = "SCOPE: FLAG")]
    pub answer: Vec<String>,
    #[arg(skip)]
    pub parsed_answers: Vec<ScopedOptions>,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
struct ReadArgs {
    /// Count bad documents and go on; a load keeps them in _denest_rejects
    #[arg(long)]
    skip_bad: bool,
    /// What the arrays are in a file that starts with one and goes on
    #[arg(long, value_enum)]
    arrays: Option<Arrays>,
    /// Text stands before each line's JSON, as in a log: keep it in this column
    #[arg(long, value_name = "COLUMN", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    line_prefix: Option<String>,
    /// The encoding of text that is not UTF-8, such as latin-1 or cp1252
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// What the inputs hold, where their names do not say
    #[arg(long, value_enum, value_name = "FORMAT")]
    input_format: Option<InputFormat>,
    /// The separator of a table's cells: one character, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The column names of a table that has no header
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// How many lines stand above a table's header
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// How many rows a table's header has; a column's name joins its cells in them
    #[arg(long, value_name = "N", conflicts_with = "columns")]
    header_rows: Option<NonZeroUsize>,
    /// The decimal mark of a table's numbers, where 1,200 or 1.200 could be read in two ways
    #[arg(long, value_enum, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// What a backslash means in a table's cells
    #[arg(long, value_enum, value_name = "DIALECT")]
    escapes: Option<Escapes>,
    /// What becomes of a table's last row if it holds the sums of the columns
    #[arg(long, value_enum, value_name = "ACTION")]
    totals: Option<Totals>,
    /// Quotes in a table's cells are plain text
    #[arg(long)]
    no_quoting: bool,
    /// The input is a SQLite database: read the rows of this table
    #[arg(long, value_name = "NAME")]
    from_table: Option<String>,
    /// The input is a SQLite database: read the rows of this query
    #[arg(long, value_name = "SQL", conflicts_with = "from_table")]
    query: Option<String>,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let expected = "expected a number of seconds";
    let seconds: f64 = text.parse().map_err(|_| expected)?;
    Duration::try_from_secs_f64(seconds.clamp(-1.0, 1e9)).map_err(|_| expected)
}

fn delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one ASCII character other than a quote, or \"tab\"".into()),
    }
}

impl DatabaseArgs {
    pub fn destination(&self) -> Destination {
        let mut destination = Destination::new(&self.path);
        destination.wait = self.wait;
        destination.db_schema.clone_from(&self.db_schema);
        destination
    }

    pub fn file(&self, monitor: &Monitor) -> DatabaseFile {
        let mut file = DatabaseFile::new(&self.path);
        file.wait = self.wait;
        file.monitor = monitor.clone();
        file
    }
}

pub fn inputs(paths: &[PathBuf]) -> impl Iterator<Item = Input<'static>> {
    paths.iter().map(|path| {
        if path.as_os_str() == "-" {
            Input::Stdin
        } else {
            Input::path(path)
        }
    })
}

impl SourceArgs {
    pub fn options(&self, work: &WorkArgs, monitor: &Monitor) -> Result<LoadOptions> {
        Ok(LoadOptions {
            table: self.table.clone(),
            read: self.read.options(),
            answers: self.parsed_answers.clone(),
            threads: work.threads,
            monitor: monitor.clone(),
            ..self.given.options()?
        })
    }
}

impl ReadArgs {
    fn options(&self) -> ReadOptions {
        let table = self.from_table.clone().map(Selection::Table);
        ReadOptions {
            dialect: Dialect {
                format: self.input_format,
                arrays: self.arrays,
                delimiter: self.delimiter,
                columns: self.columns.clone(),
                skip_rows: self.skip_rows,
                quoted: self.no_quoting.then_some(false),
                header_rows: self.header_rows,
                decimal: self.decimal,
                escapes: self.escapes,
                totals: self.totals,
                line_prefix: self.line_prefix.clone(),
                ..Dialect::default()
            },
            encoding: self.encoding.clone(),
            selection: table.or(self.query.clone().map(Selection::Query)),
            skip_bad: self.skip_bad,
            ..ReadOptions::default()
        }
    }
}
