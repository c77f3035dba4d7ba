//! The command `query`: its flags, and its table on a terminal.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum, ValueHint};
use console::{Alignment, measure_text_width, pad_str, style};
use denest::text::counted;
use denest::{
    Error, ErrorKind, Input, LoadOptions, Monitor, Query, QueryFile, QueryFormat, QueryValue,
    Result, Value,
};

use super::flag_sets;
use super::options::{SourceArgs, WorkArgs, inputs, seconds};
use super::progress::with_progress;
use super::signals::Signals;
use super::terminal::{clean, print_data, warn, widest};

pub const HELP: &str = "\
Examples:
  denest query 'SELECT status, count(*) FROM orders GROUP BY 1' orders.jsonl
  denest query 'SELECT customer_name FROM orders' orders.jsonl --tidy
  denest query 'SELECT * FROM items' shop.db --out items.xlsx";

/// So many rows decide the widths of a table's columns, and the rest are printed as they come.
const MEASURED_ROWS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum PrintedAs {
    Table,
    Csv,
    Jsonl,
    Markdown,
}

#[derive(Args)]
#[command(args = flag_sets::of_query())]
pub struct QueryArgs {
    /// One statement, such as a SELECT
    #[arg(value_name = "SQL", allow_hyphen_values = true, value_parser = statement)]
    sql: String,
    /// Files, folders, zip or tar archives, - for standard input, or one SQLite database
    #[arg(value_name = "INPUT", required = true, value_hint = ValueHint::AnyPath)]
    inputs: Vec<PathBuf>,
    /// How to print the rows; a table on a terminal, and else CSV
    #[arg(long, value_enum)]
    format: Option<PrintedAs>,
    /// Write the rows to a .csv, .jsonl, .md, .xlsx or .parquet file
    #[arg(long, value_name = "FILE", conflicts_with = "format", value_hint = ValueHint::FilePath)]
    out: Option<PathBuf>,
    /// Replace that file if it is there; never an input
    #[arg(long, requires = "out")]
    replace: bool,
    /// In CSV, put no apostrophe before a text that a spreadsheet would run as a formula
    #[arg(long)]
    verbatim: bool,
    /// Go on where denest would stop to ask whether an --exclude, --mask or --only that matches nothing is misspelled
    #[arg(long)]
    allow_unmatched: bool,
    /// How long to wait for the lock of a database
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
    #[command(flatten)]
    work: WorkArgs,
    #[command(flatten)]
    pub source: SourceArgs,
}

/// SQL from a file often starts with a `--` comment, and then has more lines, unlike a misspelled flag.
fn statement(text: &str) -> Result<String, &'static str> {
    if text.starts_with('-') && !text.contains('\n') {
        return Err("there is no such flag");
    }
    Ok(text.to_owned())
}

impl QueryArgs {
    fn prepare<'a>(
        &self,
        inputs: impl IntoIterator<Item = Input<'a>>,
        monitor: &Monitor,
    ) -> Result<Query> {
        let options = LoadOptions {
            wait: self.wait,
            allow_unmatched: self.allow_unmatched,
            ..self.source.options(&self.work, monitor)?
        };
        denest::query(&self.sql, inputs, &options)
    }

    /// For a caller that takes the rows itself.
    pub fn prepare_for_call(&self, inputs: Vec<Input>, monitor: &Monitor) -> Result<Query> {
        if self.out.is_some() || self.verbatim {
            let message = "out and verbatim are for the command; this function returns the rows";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        self.prepare(inputs, monitor)
    }
}

pub fn run(
    args: &QueryArgs,
    signals: &Signals,
    monitor: &Monitor,
    out: &mut dyn Write,
) -> Result<()> {
    let mut file = args.out.as_ref().map(QueryFile::new).transpose()?;
    // On Unix the temporary database has no name, so a signal that ends the process leaves nothing of it.
    if file.is_some() || cfg!(not(unix)) {
        signals.cancel(monitor)?;
    }
    let query = with_progress(monitor, true, || {
        args.prepare(inputs(&args.inputs), monitor)
    })?;
    query.notes().iter().for_each(warn);
    if let Some(file) = &mut file {
        file.replace = args.replace;
        file.verbatim = args.verbatim;
        let saved = with_progress(monitor, true, || query.save(file))?;
        saved.notes.iter().for_each(warn);
        let rows = saved.tables.iter().map(|table| table.rows).sum();
        return Ok(writeln!(out, "{}", counted(rows, "row", "rows"))?);
    }
    let format = match args.format {
        Some(PrintedAs::Table) => return print_table(&query, out),
        None if std::io::stdout().is_terminal() => return print_table(&query, out),
        Some(PrintedAs::Csv) | None if args.verbatim => QueryFormat::VerbatimCsv,
        Some(PrintedAs::Csv) | None => QueryFormat::Csv,
        Some(PrintedAs::Jsonl) => QueryFormat::Jsonl,
        Some(PrintedAs::Markdown) => QueryFormat::Markdown,
    };
    let written = print_data(out, |out| query.write(format, out))?;
    out.flush()?;
    written.notes.iter().for_each(warn);
    Ok(())
}

fn shown(value: &QueryValue) -> String {
    match value.stored() {
        Value::Null => style("NULL").dim().to_string(),
        _ => clean(&value.to_string()),
    }
}

fn print_table(query: &Query, out: &mut dyn Write) -> Result<()> {
    let header = Vec::from_iter(query.columns().into_iter().map(clean));
    let mut table = TerminalTable {
        has_only_numbers: vec![None; header.len()],
        waiting: vec![header],
        widths: Vec::new(),
    };
    query.each_row(|values| table.add(values, out))?;
    table.print_waiting(out)
}

struct TerminalTable {
    /// At first the header, and the rows that are measured.
    waiting: Vec<Vec<String>>,
    /// For each column; `None` while it has only NULL.
    has_only_numbers: Vec<Option<bool>>,
    /// Empty until the header is printed.
    widths: Vec<usize>,
}

impl TerminalTable {
    fn add(&mut self, values: &[QueryValue], out: &mut dyn Write) -> Result<()> {
        self.waiting.push(values.iter().map(shown).collect());
        if self.widths.is_empty() {
            for (value, so_far) in values.iter().zip(&mut self.has_only_numbers) {
                if value.stored() != Value::Null {
                    *so_far = Some(value.is_number() && *so_far != Some(false));
                }
            }
            if self.waiting.len() <= MEASURED_ROWS {
                return Ok(());
            }
        }
        self.print_waiting(out)
    }

    fn print_waiting(&mut self, out: &mut dyn Write) -> Result<()> {
        if self.widths.is_empty() {
            for column in 0..self.has_only_numbers.len() {
                let width = widest(self.waiting.iter().map(|row| &row[column]));
                self.widths.push(width.max(1));
            }
            let rule = self.widths.iter().map(|&width| "─".repeat(width));
            self.waiting.insert(1, rule.collect());
        }
        for row in self.waiting.drain(..) {
            let mut line = String::new();
            // What a long value takes beyond its column comes off the padding of the next ones.
            let mut end = 0;
            for (column, cell) in row.iter().enumerate() {
                end += self.widths[column];
                let room = end.saturating_sub(measure_text_width(&line));
                let side = match self.has_only_numbers[column] {
                    Some(true) => Alignment::Right,
                    _ => Alignment::Left,
                };
                line += &pad_str(cell, room, side, None);
                line += "  ";
                end += 2;
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
