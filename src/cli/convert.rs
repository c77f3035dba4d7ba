//! The command `convert`: its flags, and its report.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::{Args, ValueHint};
use denest::text::counted;
use denest::{ConvertFormat, ConvertOptions, ConvertOutput, Converted, Dates, Monitor, Result};

use super::options::DatabaseArgs;
use super::progress::with_progress;
use super::signals::Signals;
use super::terminal::{clean, padded, print_data, warn, widest};

pub const HELP: &str = "\
A file or folder appears whole or not at all.
A name or a value that the format cannot take gets a substitute, and a note says so.

Examples:
  denest convert shop.db lake --to parquet
  denest convert lake tables --to csv
  denest convert shop.db shop.xlsx --to xlsx orders items     only these tables
  denest convert shop.db - --to postgres | psql shop";

#[derive(Args)]
#[command(mut_arg("path", |path| path.help("The SQLite file, or a folder of Parquet or Delta tables").index(1)))]
#[command(mut_arg("db_schema", |flag| flag.hide(true)))]
pub struct Convert {
    #[command(flatten)]
    database: DatabaseArgs,
    /// The file or folder to make; for postgres, - is standard output
    #[arg(index = 2, value_name = "OUT", value_hint = ValueHint::AnyPath)]
    out: PathBuf,
    /// Only these tables or views; all the tables that denest has made if left out
    #[arg(index = 3, value_name = "TABLE")]
    tables: Vec<String>,
    /// What to write
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: ConvertFormat,
    /// Replace an earlier output; never a database, or a folder that has other files
    #[arg(long)]
    replace: bool,
    /// In CSV, put no apostrophe before a text that a spreadsheet would run as a formula
    #[arg(long)]
    verbatim: bool,
    /// What columns of ISO dates and timestamps become; as their load said if left out
    #[arg(long, value_enum, value_name = "HOW")]
    dates: Option<Dates>,
    /// Print only the notes on substitutes
    #[arg(long, short)]
    quiet: bool,
}

impl Convert {
    fn options(&self, monitor: &Monitor) -> ConvertOptions {
        ConvertOptions {
            format: self.to,
            tables: self.tables.clone(),
            replace: self.replace,
            verbatim: self.verbatim,
            dates: self.dates,
            monitor: monitor.clone(),
        }
    }

    pub fn write_to_path(&self, monitor: &Monitor) -> Result<Converted> {
        let output = ConvertOutput::Path(&self.out);
        self.database
            .destination()
            .convert(output, &self.options(monitor))
    }
}

pub fn run(
    args: &Convert,
    signals: &Signals,
    monitor: &Monitor,
    out: &mut dyn Write,
) -> Result<()> {
    let is_streamed = args.out.as_os_str() == "-";
    // A script on the terminal and a progress line would garble each other.
    let shows_progress = !(args.quiet || is_streamed && std::io::stdout().is_terminal());
    // A stream leaves nothing to clear away, and a write that waits for its reader would not hear of a cancel.
    if !is_streamed {
        signals.cancel(monitor)?;
    }
    let converted = with_progress(monitor, shows_progress, || {
        if is_streamed {
            let source = args.database.destination();
            print_data(out, |out| {
                source.convert(ConvertOutput::Stream(out), &args.options(monitor))
            })
        } else {
            args.write_to_path(monitor)
        }
    })?;
    for renamed in &converted.renamed {
        warn(format!("renamed {renamed}"));
    }
    converted.notes.iter().for_each(warn);
    if is_streamed || args.quiet {
        return Ok(());
    }
    print_tables(&converted, out)
}

pub fn print_tables(converted: &Converted, out: &mut dyn Write) -> Result<()> {
    let width = widest(converted.tables.iter().map(|table| clean(&table.name)));
    for table in &converted.tables {
        let rows = counted(table.rows, "row", "rows");
        writeln!(out, "{}  {rows}", padded(&clean(&table.name), width))?;
    }
    Ok(())
}
