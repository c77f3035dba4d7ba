//! The flags that several commands share, and their meaning as the library's options.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgMatches, Args, ValueHint};
use denest::{
    Arrays, ColumnType, DatabaseFile, Decimal, Destination, Dialect, Duplicates, Envelope, Error,
    Escapes, FileOrder, FilePattern, HashKind, Input, InputFormat, LoadOptions, Monitor, Names,
    Path, ReadOptions, Result, Rules, SchemaMode, ScopedOptions, Selection, Setting, Totals,
};

#[derive(Args)]
pub struct DatabaseArgs {
    /// The SQLite file, or a folder of Parquet or Delta tables
    #[arg(value_name = "DB", value_hint = ValueHint::AnyPath)]
    pub path: PathBuf,
    /// How long to wait for another process's lock
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub wait: Duration,
}

#[derive(Args)]
pub struct WorkArgs {
    /// How many threads to use; all cores if left out
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Args)]
#[command(next_help_heading = "Sources")]
pub struct SourceArgs {
    /// The root table; by default where the source went before, or the file's name
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// Give each name among the files a root table, where denest would stop to ask
    #[arg(long, conflicts_with = "table")]
    table_per_name: bool,
    /// Whether a new file is a known one that has moved, where denest would stop to ask
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    moved: Option<bool>,
    /// Know the one input by this name, in place of its path
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Mix this into the ids, so that equal documents from different sources stay apart
    #[arg(long, value_name = "TEXT")]
    seed: Option<String>,
    /// Use each source's name as its seed
    #[arg(long, conflicts_with = "seed")]
    seed_filename: bool,
    /// Give one flag for one file, folder or root table alone, as in 'stock: --key sku'
    #[arg(long, value_name = "SCOPE: FLAG")]
    pub answer: Vec<String>,
    #[arg(skip)]
    pub parsed_answers: Vec<ScopedOptions>,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct ReadArgs {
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

#[derive(Args)]
#[command(next_help_heading = "Re-loads")]
pub struct MemoryArgs {
    /// With a key, replace a stored document only if this field is not lower
    #[arg(long, value_name = "PATH")]
    pub newest: Option<Path>,
    /// With a key, a document deletes the stored one if this field is set, or has this value
    #[arg(long, value_name = "PATH[=VALUE]")]
    pub deleted: Option<Setting>,
    /// What equal documents in two sources are, where nothing else tells; it is remembered
    #[arg(long, value_enum, value_name = "ANSWER")]
    pub duplicates: Option<Duplicates>,
    /// With a key, which of two files is the newer, where their names leave that open; it is remembered
    #[arg(long, value_enum, value_name = "BY")]
    pub file_order: Vec<FileOrder>,
    /// Keep replaced and removed versions, from now on
    #[arg(long)]
    pub history: bool,
    /// What a new field or type does
    #[arg(long, value_enum, value_name = "MODE")]
    pub schema: Option<SchemaMode>,
}

#[derive(Args)]
#[command(next_help_heading = "Ids")]
pub struct IdArgs {
    /// The field that identifies a document; repeat it for a composite key
    #[arg(long, value_name = "PATH")]
    pub key: Vec<Path>,
    /// The hash behind the ids
    #[arg(long, value_enum)]
    pub hash: Option<HashKind>,
}

const RULES: &str =
    "Rules (a PATH is dotted keys: items.options, *.name, **.url, \"a.b\", or . for the document)";

#[derive(Args)]
#[command(next_help_heading = RULES)]
pub struct DocumentArgs {
    /// Read rules from a TOML file; flags are added to them
    #[arg(long = "rules", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,
    /// Select files and add fields from their paths: '{channel}/{day}.json', with TABLE: in front to name the table
    #[arg(long, value_name = "PATTERN")]
    pub from_path: Vec<FilePattern>,
    /// The documents are the values there
    #[arg(long, value_name = "PATH")]
    pub records: Option<Path>,
    /// With --records, copy this field of the wrapper into each record
    #[arg(long, value_name = "PATH")]
    pub wrapper_field: Vec<Path>,
    /// Take each document out of its change event or bulk action
    #[arg(long, value_enum, value_name = "KIND")]
    pub envelope: Option<Envelope>,
    /// A string there holds JSON or a Python literal: treat it as that value
    #[arg(long, value_name = "PATH")]
    pub parse: Vec<Path>,
    /// Parse the strings there that hold an object or an array, and keep the others
    #[arg(long, value_name = "PATH")]
    pub try_parse: Vec<Path>,
    /// The values there are typed, as DynamoDB and Firestore write them: make them plain
    #[arg(long, value_name = "PATH")]
    pub unwrap: Vec<Path>,
    /// The arrays in that list are rows: name their cells by the first, or by the list NAMES beside it
    #[arg(long, value_name = "PATH[=NAMES]")]
    pub header: Vec<Setting>,
    /// That object holds a table's columns: turn it into a list of rows
    #[arg(long, value_name = "PATH")]
    pub transpose: Vec<Path>,
    /// Strings there that spell a number become that number
    #[arg(long, value_name = "PATH")]
    pub as_number: Vec<Path>,
    /// A scalar there becomes an object with this one key
    #[arg(long, value_name = "PATH=KEY")]
    pub as_object: Vec<Setting>,
    /// Drop it before hashing
    #[arg(long, value_name = "PATH")]
    pub exclude: Vec<Path>,
}

#[derive(Args)]
#[command(next_help_heading = RULES)]
pub struct LeafArgs {
    /// Keep it as one column of JSON text
    #[arg(long, value_name = "PATH")]
    pub keep_json: Vec<Path>,
    /// Keep everything below N levels as JSON text; 0 gives one table
    #[arg(long, value_name = "N")]
    pub max_depth: Option<usize>,
    /// Convert the values there, for querying
    #[arg(long = "type", value_name = "PATH=text|integer|real", value_parser = typed_path)]
    pub types: Vec<(Path, ColumnType)>,
}

#[derive(Args)]
#[command(next_help_heading = RULES)]
pub struct LayoutArgs {
    /// Make that object's fields columns of its parent; '**' for all
    #[arg(long, value_name = "PATH")]
    pub flatten: Vec<Path>,
    /// That object keeps its own table, whatever --flatten says
    #[arg(long, value_name = "PATH")]
    pub no_flatten: Vec<Path>,
    /// Make each element of a short array there a column
    #[arg(long, value_name = "PATH")]
    pub spread: Vec<Path>,
    /// Store a single value there in the table of a list's elements
    #[arg(long, value_name = "PATH")]
    pub as_list: Vec<Path>,
    /// That object's keys are data: store a row an entry
    #[arg(long, value_name = "PATH")]
    pub map: Vec<Path>,
    /// That object is a record: store a column a key
    #[arg(long, value_name = "PATH")]
    pub no_map: Vec<Path>,
    /// Store equal objects once, with a link table
    #[arg(long, value_name = "PATH")]
    pub share: Vec<Path>,
    /// Copy that field of the document onto its child rows
    #[arg(long, value_name = "PATH")]
    pub carry: Vec<Path>,
    /// How child tables are named
    #[arg(long, value_enum, value_name = "BY")]
    pub names: Option<Names>,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .parse::<f64>()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds.clamp(-1.0, 1e9)).ok());
    seconds.ok_or("expected a number of seconds".into())
}

fn delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one ASCII character other than a quote, or \"tab\"".into()),
    }
}

fn typed_path(text: &str) -> Result<(Path, ColumnType), String> {
    let expected = || "expected PATH=text, PATH=integer or PATH=real".to_owned();
    let (path, to) = text.rsplit_once('=').ok_or_else(expected)?;
    Ok((
        path.parse().map_err(|error: Error| error.to_string())?,
        clap::ValueEnum::from_str(to, true).map_err(|_| expected())?,
    ))
}

impl LayoutArgs {
    /// Where `--map` and `--no-map` name one path, the later one counts.
    pub fn keep_last_map_choices(&mut self, flags: &ArgMatches) {
        let last = |flag: &str, path: &Path| {
            let given = flags.get_many::<Path>(flag)?.zip(flags.indices_of(flag)?);
            given
                .filter(|(given, _)| *given == path)
                .map(|(_, index)| index)
                .max()
        };
        self.map
            .retain(|path| last("map", path) > last("no_map", path));
        self.no_map.retain(|path| !self.map.contains(path));
    }
}

impl DatabaseArgs {
    pub fn destination(&self) -> Destination {
        let mut destination = Destination::new(&self.path);
        destination.wait = self.wait;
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

pub fn load_options(
    source: &SourceArgs,
    read: &ReadArgs,
    work: &WorkArgs,
    rules: Rules,
    monitor: &Monitor,
) -> LoadOptions {
    let dialect = Dialect {
        format: read.input_format,
        arrays: read.arrays,
        delimiter: read.delimiter,
        columns: read.columns.clone(),
        skip_rows: read.skip_rows,
        quoted: read.no_quoting.then_some(false),
        header_rows: read.header_rows,
        decimal: read.decimal,
        escapes: read.escapes,
        totals: read.totals,
        line_prefix: read.line_prefix.clone(),
        ..Dialect::default()
    };
    let selection = read
        .from_table
        .clone()
        .map(Selection::Table)
        .or(read.query.clone().map(Selection::Query));
    LoadOptions {
        table: source.table.clone(),
        table_per_name: source.table_per_name,
        moved: source.moved,
        source: source.source.clone(),
        seed: source.seed.clone(),
        rules: Rules {
            seed_filename: rules.seed_filename || source.seed_filename,
            ..rules
        },
        read: ReadOptions {
            dialect,
            encoding: read.encoding.clone(),
            selection,
            skip_bad: read.skip_bad,
            ..ReadOptions::default()
        },
        answers: source.parsed_answers.clone(),
        threads: work.threads,
        monitor: monitor.clone(),
        ..LoadOptions::default()
    }
}
