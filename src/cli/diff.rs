//! `denest diff`: its flags, which of its two forms is meant, and its text for people.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches, ValueEnum, ValueHint};
use console::style;
use denest::text::{grouped, resembles_postgres_address};
use denest::{
    AsOf, ChangeKind, ChangedDocument, ComparedLoads, Diff, DiffFormat, DiffOptions, Error,
    ErrorKind, Input, LoadOptions, Monitor, Result, TableDiff, diff_inputs,
};

use super::flag_sets;
use super::options::{DatabaseArgs, SourceArgs, WorkArgs, inputs, seconds};
use super::progress::with_progress;
use super::terminal::{clean, plain_text, print_data, warn};

pub const HELP: &str = "\
Examples:
  denest diff shop.db                              the latest changes
  denest diff shop.db orders --from 2026-05-01     all since then
  denest diff shop.db --from 3 --to 7 --format csv
  denest diff monday.json tuesday.json --key sku   two inputs, with no database

A SQLite database needs a load with --history first. Rules are for two inputs.";

pub const USAGE: &str = "denest diff [OPTIONS] <DB> [TABLE]
       denest diff [OPTIONS] <OLD> <NEW>";

/// The arguments that a diff of a database takes.
const FOR_DATABASE: [&str; 9] = [
    "first",
    "second",
    "from",
    "to",
    "format",
    "wait",
    "db_schema",
    "threads",
    "table",
];

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum ChangeFormat {
    #[default]
    Text,
    Jsonl,
    Csv,
}

#[derive(Args)]
#[command(args = flag_sets::of_diff())]
pub struct DiffArgs {
    /// The SQLite file, postgresql:// URL or Delta tables; or the old input: a file, folder or archive, or - for standard input
    #[arg(value_name = "DB|OLD", value_hint = ValueHint::AnyPath)]
    pub first: PathBuf,
    /// A root table, or all of them if left out; or the new input
    #[arg(value_name = "TABLE|NEW", value_hint = ValueHint::AnyPath)]
    second: Option<PathBuf>,
    /// The load that left the old documents, by number, date or time; the one before --to if left out
    #[arg(long, value_name = "LOAD")]
    from: Option<AsOf>,
    /// The load that left the new documents; the last if left out
    #[arg(long, value_name = "LOAD")]
    to: Option<AsOf>,
    /// How to print the changes; jsonl and csv have a line for each
    #[arg(long, value_enum, default_value_t)]
    format: ChangeFormat,
    /// How long to wait for another process's lock
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    wait: std::time::Duration,
    /// The schema in PostgreSQL; the first of the search path if left out
    #[arg(long, value_name = "NAME")]
    db_schema: Option<String>,
    #[command(flatten)]
    work: WorkArgs,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    input_flag: GivenInputFlag,
}

impl DiffArgs {
    /// `given` takes the place of the two arguments.
    pub fn compare(&self, given: Option<[Input; 2]>, monitor: &Monitor) -> Result<Diff> {
        let options = LoadOptions {
            wait: Some(self.wait),
            ..self.source.options(&self.work, monitor)?
        };
        if let Some([old, new]) = given.or_else(|| self.two_inputs(&options)) {
            if self.from.is_some() || self.to.is_some() {
                let message =
                    "--from and --to name the loads of a database, and these are two inputs";
                return Err(usage(message));
            }
            return diff_inputs(old, new, &options);
        }
        if !is_destination(&self.first) && (self.first.exists() || self.first.as_os_str() == "-") {
            let message = format!(
                "{} is not a database, and nothing is named to compare it with",
                self.first.display()
            );
            return Err(usage(message).hint("`denest diff OLD NEW` compares two inputs"));
        }
        if let Some(flag) = &self.input_flag.0 {
            let message = format!(
                "--{flag} is for two inputs; a database's documents are compared as they were loaded"
            );
            return Err(usage(message));
        }
        let second = self.second.as_ref();
        let table = second.map(|table| table.to_string_lossy().into_owned());
        if table.is_some() && options.table.is_some() {
            return Err(usage("the table is named twice; leave out --table"));
        }
        let compared = self.database().destination().diff(&DiffOptions {
            table: table.or(options.table),
            from: self.from.clone(),
            to: self.to.clone(),
            threads: options.threads,
            monitor: options.monitor,
        });
        compared.map_err(|error| match second {
            Some(path) if path.is_file() => error.hint(
                "to compare a file with the stored documents, load it with --dry-run; to compare two databases, their exports",
            ),
            _ => error,
        })
    }

    fn database(&self) -> DatabaseArgs {
        DatabaseArgs {
            path: self.first.clone(),
            wait: self.wait,
            db_schema: self.db_schema.clone(),
        }
    }

    fn two_inputs(&self, options: &LoadOptions) -> Option<[Input<'static>; 2]> {
        let paths = [self.first.clone(), self.second.clone()?];
        if options.read.selection.is_none() && is_destination(&self.first) {
            return None;
        }
        let mut both = inputs(&paths);
        Some([both.next()?, both.next()?])
    }
}

fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
}

/// Whether it is a SQLite file, or a folder or address of tables. A pipe is not opened, since that would take its start.
fn is_destination(path: &Path) -> bool {
    if !path.is_file() {
        let text = path.to_string_lossy();
        return path.join("_denest/loads").is_dir()
            || text.contains("://")
            || resembles_postgres_address(&text);
    }
    let mut start = [0; 16];
    let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *b"SQLite format 3\0"
}

/// Adds no flag to the command, and finds one among those given that only inputs take.
struct GivenInputFlag(Option<String>);

impl FromArgMatches for GivenInputFlag {
    fn from_arg_matches(given: &ArgMatches) -> Result<Self, clap::Error> {
        let command = DiffArgs::augment_args(Command::new("diff"));
        let found = command.get_arguments().find(|flag| {
            let id = flag.get_id().as_str();
            !FOR_DATABASE.contains(&id) && given.value_source(id) == Some(ValueSource::CommandLine)
        });
        Ok(Self(found.and_then(|flag| flag.get_long()).map(Into::into)))
    }

    fn update_from_arg_matches(&mut self, given: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(given)?;
        Ok(())
    }
}

impl Args for GivenInputFlag {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

pub fn run(args: &DiffArgs, monitor: &Monitor, out: &mut dyn Write) -> Result<()> {
    let mut diff = with_progress(monitor, true, || args.compare(None, monitor))?;
    // They come first, since a reader such as `head` may not wait for the end.
    diff.notes.iter().for_each(warn);
    match args.format {
        ChangeFormat::Text => print(&mut diff, out),
        ChangeFormat::Jsonl => print_data(out, |out| diff.write(DiffFormat::Jsonl, out)),
        ChangeFormat::Csv => print_data(out, |out| diff.write(DiffFormat::Csv, out)),
    }
}

/// What `denest diff` prints.
pub fn diff_text(diff: &mut Diff) -> Result<String> {
    plain_text(|out| {
        for note in &diff.notes {
            writeln!(out, "note: {}", clean(note))?;
        }
        print(diff, out)
    })
}

fn print(diff: &mut Diff, out: &mut dyn Write) -> Result<()> {
    for (position, table) in diff.tables.iter().enumerate() {
        let summary = summary(table, diff.loads.get(position));
        writeln!(out, "{}", style(clean(&summary)).bold())?;
    }
    if diff.tables.is_empty() {
        writeln!(out, "nothing has changed")?;
    }
    diff.each(|document| print_document(document, out))
}

fn summary(table: &TableDiff, loads: Option<&ComparedLoads>) -> String {
    let [added, changed, removed] = [table.added, table.changed, table.removed].map(grouped);
    let counts = format!("{added} added, {changed} changed, {removed} removed");
    let Some(loads) = loads else {
        return format!("{}: {counts}", table.table);
    };
    let state = |load: i64, time: &Option<String>| match time {
        Some(time) => format!("load {load} ({time})"),
        None => "the start".to_owned(),
    };
    let from = state(loads.from_load, &loads.from_time);
    let to = state(loads.to_load, &loads.to_time);
    format!("{}, from {from} to {to}: {counts}", table.table)
}

fn print_document(document: &ChangedDocument, out: &mut dyn Write) -> Result<()> {
    let kind = match document.kind {
        ChangeKind::Added => style(document.kind).green(),
        ChangeKind::Changed => style(document.kind).yellow(),
        ChangeKind::Removed => style(document.kind).red(),
    };
    writeln!(out, "{kind} {}", clean(&document.label()))?;
    for change in &document.changes {
        writeln!(out, "  {}", clean(&change.to_string()))?;
    }
    Ok(())
}
