//! The commands and their flags. Help, completions and the man page all come from here.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

use super::flag_sets::{self, RELOADS};
use super::help::with_short_help;
use super::options::{DatabaseArgs, SourceArgs, WorkArgs};
use super::rule_flags::GivenFlags;

/// Load nested JSON into relational SQLite, Parquet or Delta tables, losslessly and without duplicates on re-load
#[derive(Parser)]
#[command(
    name = "denest",
    version,
    max_term_width = 110,
    args_override_self = true,
    mut_subcommands = with_short_help,
    after_help = "\
Examples:
  denest load shop.db orders.jsonl     make or update the tables
  denest schema shop.db                see the tables and how they join
  denest export shop.db                get the documents back
  denest query SQL orders.jsonl        an answer, with no database to keep

Exit status: 0 done, 1 failed, 2 wrong usage, 3 needs a decision. With any but 0 the database is as it was."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Create or update the tables, in one transaction
    #[command(after_help = "\
Examples:
  denest load shop.db orders.jsonl            load, or load again
  denest load shop.db page.json --tidy        the tables that you would design
  denest load shop.db dump.json.gz --key id   update by a key
  denest load shop.db exports/ --sync         mirror a folder")]
    Load(Load),
    /// Answer SQL over files, with no database to keep; or over a SQLite database
    #[command(after_help = super::query::HELP)]
    Query(super::query::QueryArgs),
    /// Print the stored documents as JSON Lines, in stored order
    #[command(after_help = "\
Examples:
  denest export shop.db orders > orders.jsonl
  denest export shop.db orders --array --as-of 12")]
    Export(Export),
    /// Check ids, links and contents; with inputs, that each of their documents is stored
    #[command(after_help = "\
Examples:
  denest verify shop.db
  denest verify shop.db orders.jsonl")]
    Verify(Verify),
    /// List past loads with their counts
    #[command(after_help = "\
Examples:
  denest log shop.db
  denest log shop.db --format json")]
    Log(Log),
    /// Show what changed between two loads, or between two files
    #[command(after_help = super::diff::HELP, override_usage = super::diff::USAGE)]
    Diff(super::diff::DiffArgs),
    /// Show paths, types, fill rates, likely keys, and the tables that a load would make
    #[command(after_help = "\
Examples:
  denest inspect dump.json
  denest inspect dump.json --records hits.hits --rules-out rules.toml")]
    Inspect(Inspect),
    /// Print the destructured rows as JSON Lines, with no database
    #[command(after_help = "\
Examples:
  denest rows orders.jsonl
  gunzip -c orders.jsonl.gz | denest rows - --table orders")]
    Rows(Rows),
    /// Print a wide row for each document or list element, as CSV or JSON Lines
    #[command(after_help = "\
Examples:
  denest flatten people.json --join-lists ', ' > people.csv
  denest flatten orders.jsonl --unwind items > items.csv
  denest flatten page.json --tidy --format jsonl --separator .")]
    Flatten(Flatten),
    /// Lay the stored documents out again under other rules
    #[command(after_help = "\
The layout rules given replace the stored ones; rules such as --parse are added to them.

Examples:
  denest rebuild shop.db orders --flatten customer --carry status
  denest rebuild shop.db orders      back to the default layout")]
    Rebuild(Rebuild),
    /// Put the tables back as they stood after an earlier load, as a new load
    #[command(after_help = "\
SQLite tables need --history, and Delta tables their own earlier versions.

Examples:
  denest restore shop.db --as-of 12 --dry-run
  denest restore lake orders --as-of 2026-05-12")]
    Restore(Restore),
    /// Show the tables as a tree, JSON, SQL or a diagram
    #[command(after_help = "\
Examples:
  denest schema shop.db
  denest schema shop.db --format html > shop.html")]
    Schema(ShowSchema),
    /// Make a wide view for each table, joined with its one-to-one children
    #[command(after_help = "\
Examples:
  denest views shop.db
  sqlite3 shop.db 'SELECT customer_address_city FROM orders_flat'")]
    Views(Views),
    /// Write the tables as Parquet, CSV, Excel, or a script for PostgreSQL
    #[command(after_help = super::convert::HELP)]
    Convert(super::convert::Convert),
    /// Print a completion script for a shell
    #[command(after_help = "\
Examples:
  denest completions bash > ~/.local/share/bash-completion/completions/denest")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "\
Examples:
  denest man > ~/.local/share/man/man1/denest.1")]
    Man,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    Json,
}

#[derive(Args)]
pub struct ReportArgs {
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
}

#[derive(Args)]
pub struct ChangeArgs {
    /// Report what would happen, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Go on where denest would stop to ask whether a removal is meant
    #[arg(long)]
    pub allow_removal: bool,
    /// Go on where denest would stop to ask whether an --exclude, --mask or --only that matches nothing is misspelled
    #[arg(long)]
    pub allow_unmatched: bool,
    /// Print no report and no progress
    #[arg(long, short)]
    pub quiet: bool,
    #[command(flatten)]
    pub report: ReportArgs,
}

#[derive(Args)]
#[command(args = flag_sets::of_load())]
pub struct Load {
    #[command(flatten)]
    pub database: DatabaseArgs,
    /// Files, folders, zip or tar archives, or - for standard input
    #[arg(value_name = "INPUT", required = true, value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,
    /// What a first load makes; later commands recognise it
    #[arg(long, value_enum, value_name = "FORMAT")]
    pub to: Option<denest::Format>,
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    pub work: WorkArgs,
    /// Without --key, only add
    ///
    /// A later --sync will not remove the documents loaded before.
    #[arg(long, group = "mode", help_heading = RELOADS)]
    pub append: bool,
    /// Remove the documents that these sources held and hold no longer
    #[arg(long, group = "mode", help_heading = RELOADS)]
    pub sync: bool,
    /// Leave exactly this load's documents in the table
    #[arg(long, group = "mode", help_heading = RELOADS)]
    pub replace: bool,
    /// With a key, a document updates only the fields that it has
    #[arg(long, help_heading = RELOADS)]
    pub patch: bool,
    /// Each file is a full dump with a date in its name: apply the new ones in turn, with --sync and history
    #[arg(long, help_heading = RELOADS)]
    pub snapshots: bool,
    /// The date or time that the data is of; by default that of the clock
    #[arg(long, value_name = "TIME", help_heading = RELOADS)]
    pub as_of: Option<denest::LoadTime>,
    /// Check every stored row first, and write damaged documents again
    #[arg(long, help_heading = RELOADS)]
    pub repair: bool,
    #[command(flatten)]
    pub source: SourceArgs,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub database: DatabaseArgs,
    /// A root table; all of them if left out
    pub table: Option<String>,
    /// Print one JSON array
    #[arg(long)]
    pub array: bool,
    /// The documents as they stood after this load, or at this date or time; SQLite needs --history
    #[arg(long, value_name = "LOAD")]
    pub as_of: Option<denest::AsOf>,
    /// Print what is left of damaged documents, in place of failing
    #[arg(long)]
    pub salvage: bool,
}

#[derive(Args)]
pub struct Restore {
    #[command(flatten)]
    pub database: DatabaseArgs,
    /// A root table; all of them if left out
    pub table: Option<String>,
    /// The load to go back to, or a date or time
    #[arg(long, value_name = "LOAD")]
    pub as_of: denest::AsOf,
    /// Report what would happen, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print no report and no progress
    #[arg(long, short)]
    pub quiet: bool,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub work: WorkArgs,
}

#[derive(Args)]
#[command(args = flag_sets::of_verify())]
pub struct Verify {
    #[command(flatten)]
    pub database: DatabaseArgs,
    /// Files, folders, zip or tar archives, or - for standard input
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,
    /// The inputs are patches: check only the fields that they have
    #[arg(long)]
    pub patch: bool,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub work: WorkArgs,
    #[command(flatten)]
    pub source: SourceArgs,
}

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    pub database: DatabaseArgs,
    #[command(flatten)]
    pub report: ReportArgs,
}

/// The inputs of a command that has no database.
#[derive(Args)]
pub struct NoDatabaseArgs {
    /// How long to wait for the lock of a database that is an input
    #[arg(long, value_name = "SECONDS", value_parser = super::options::seconds)]
    pub wait: Option<std::time::Duration>,
    /// Files, folders, zip or tar archives, or - for standard input
    #[arg(value_name = "INPUT", required = true, value_hint = ValueHint::AnyPath)]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub work: WorkArgs,
    #[command(flatten)]
    pub source: SourceArgs,
}

#[derive(Args)]
#[command(args = flag_sets::of_inspect())]
pub struct Inspect {
    /// Write a commented rules file to edit; an existing file is not overwritten
    #[arg(long, value_name = "FILE")]
    pub rules_out: Option<PathBuf>,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub no_database: NoDatabaseArgs,
}

#[derive(Args)]
#[command(args = flag_sets::of_rows())]
pub struct Rows {
    #[command(flatten)]
    pub no_database: NoDatabaseArgs,
}

#[derive(Args)]
#[command(args = flag_sets::of_flatten())]
pub struct Flatten {
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    pub format: denest::FlatFormat,
    /// A row for each element of that list, with its ancestors' fields
    ///
    /// The lists on the way to it are unwound too. __index__ has the element's position. Where a list is empty or
    /// missing there is one row, with no __index__. A single value counts as a list of one, and --max-depth counts
    /// from the element.
    #[arg(long, value_name = "PATH")]
    pub unwind: Vec<denest::Path>,
    /// Put a list of scalars in one cell, with this between them
    ///
    /// A value that holds the separator is quoted, as in CSV. A null leaves its place empty, and so does an object
    /// or a list, which has columns of its own.
    #[arg(long, value_name = "SEP")]
    pub join_lists: Option<String>,
    /// Put this before every column's name
    #[arg(long, value_name = "TEXT")]
    pub prefix: Option<String>,
    /// Join the parts of a column's name with this
    #[arg(long, value_name = "TEXT", default_value = "_")]
    pub separator: String,
    /// Name a column by its own field alone, where that is unambiguous
    #[arg(long)]
    pub leaf_names: bool,
    #[command(flatten)]
    pub no_database: NoDatabaseArgs,
}

#[derive(Args)]
#[command(args = flag_sets::of_rebuild())]
pub struct Rebuild {
    #[command(flatten)]
    pub database: DatabaseArgs,
    /// The root table
    pub table: String,
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    pub work: WorkArgs,
    #[command(flatten)]
    pub given: GivenFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum SchemaFormat {
    #[default]
    Text,
    Json,
    Sql,
    Mermaid,
    Html,
    Rules,
}

#[derive(Args)]
pub struct ShowSchema {
    #[command(flatten)]
    pub database: DatabaseArgs,
    /// A root table; all of them if left out
    pub table: Option<String>,
    /// How to print the schema; rules is a file for --rules that pins it, html is one page that works offline, and sql is for SQLite alone (for
    /// PostgreSQL see `denest convert`)
    #[arg(long, value_enum, default_value_t)]
    pub format: SchemaFormat,
}

#[derive(Args)]
#[command(mut_arg("db_schema", |flag| flag.hide(true)))]
pub struct Views {
    #[command(flatten)]
    pub database: DatabaseArgs,
    /// A root table; all of them if left out
    pub table: Option<String>,
    #[command(flatten)]
    pub report: ReportArgs,
}
