//! Each command: from its flags to a call of the library, and from the result to a printer.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use clap::CommandFactory;
use denest::text::counted;
use denest::{Monitor, Result, flatten, inspect, make_views, write_rows};

use super::args::{self, ChangeArgs, Cli, Command, ReportFormat};
use super::failure::Status;
use super::invocation::Invocation;
use super::options::inputs;
use super::progress::with_progress;
use super::signals::{Signals, survive_file_size_limit};
use super::terminal::{clean, print_data, print_json, warn};
use super::{inspection, report, schema_output};

pub fn run(invocation: &Invocation, signals: &Signals, out: &mut dyn Write) -> Result<Status> {
    let Invocation { command, words, .. } = invocation;
    let monitor = &Monitor::default();
    survive_file_size_limit()?;
    if matches!(
        command,
        Command::Load(_) | Command::Rebuild(_) | Command::Restore(_) | Command::Views(_)
    ) {
        signals.cancel(monitor)?;
    }
    match command {
        Command::Load(args) => {
            let options = args.options(monitor)?;
            let report = with_progress(monitor, !args.change.quiet, || {
                args.destination().load(inputs(&args.inputs), &options)
            })?;
            let ChangeArgs {
                report: how, quiet, ..
            } = &args.change;
            report::print_committed(&report, how, *quiet, &args.database.path, words);
        }
        Command::Rebuild(args) => {
            let options = args.options(monitor)?;
            let report = with_progress(monitor, !args.change.quiet, || {
                args.database.destination().rebuild(&args.table, &options)
            })?;
            let ChangeArgs {
                report: how, quiet, ..
            } = &args.change;
            report::print_committed(&report, how, *quiet, &args.database.path, words);
        }
        Command::Restore(args) => {
            let options = args.options(monitor);
            let report = with_progress(monitor, !args.quiet, || {
                args.database.destination().restore(&args.as_of, &options)
            })?;
            report::print_committed(
                &report,
                &args.report,
                args.quiet,
                &args.database.path,
                words,
            );
        }
        Command::Verify(args) => return run_verify(args, monitor, out),
        Command::Export(args) => print_stream(monitor, out, |out| run_export(args, monitor, out))?,
        Command::Log(args) => {
            let loads = args.database.destination().past_loads(monitor)?;
            match args.report.format {
                ReportFormat::Json => print_json(&loads, out)?,
                ReportFormat::Text => report::print_log(&loads, out)?,
            }
        }
        Command::Query(args) => super::query::run(args, signals, monitor, out)?,
        Command::Diff(args) => super::diff::run(args, monitor, out)?,
        Command::Inspect(args) => {
            let options = args.no_database.options(monitor)?;
            let inspection = with_progress(monitor, true, || {
                inspect(inputs(&args.no_database.inputs), &options)
            })?;
            args.write_rules(&inspection, &options)?;
            match args.report.format {
                ReportFormat::Json => print_json(&inspection, out)?,
                ReportFormat::Text => inspection::print(&inspection, words, out)?,
            }
        }
        Command::Rows(args) => {
            let options = args.no_database.options(monitor)?;
            let inputs = inputs(&args.no_database.inputs);
            print_stream(monitor, out, |out| write_rows(inputs, &options, out))?;
        }
        Command::Flatten(args) => run_flatten(args, monitor, out)?,
        Command::Schema(args) => schema_output::print(args, monitor, out)?,
        Command::Views(args) => run_views(args, monitor, out)?,
        Command::Convert(args) => super::convert::run(args, signals, monitor, out)?,
        Command::Completions { shell } => {
            // Given the output itself, the generator would panic on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "denest", &mut script);
            out.write_all(&script)?;
        }
        Command::Man => print_man(out)?,
    }
    Ok(Status::Done)
}

/// Runs `print`, which writes data as it goes, and then shows the notes that it returns.
fn print_stream<N: Display>(
    monitor: &Monitor,
    out: &mut dyn Write,
    print: impl FnOnce(&mut dyn Write) -> Result<Vec<N>>,
) -> Result<()> {
    // Progress and a stream of data on one terminal would garble each other.
    let shows_progress = !std::io::stdout().is_terminal();
    let notes = with_progress(monitor, shows_progress, || print_data(out, print))?;
    notes.iter().for_each(warn);
    Ok(())
}

fn run_flatten(args: &args::Flatten, monitor: &Monitor, out: &mut dyn Write) -> Result<()> {
    let options = args.no_database.options(monitor)?;
    let flattened = with_progress(monitor, true, || {
        flatten(inputs(&args.no_database.inputs), &options, &args.naming())
    })?;
    flattened.notes().iter().for_each(warn);
    print_data(out, |out| flattened.write(args.format, out))
}

fn run_verify(args: &args::Verify, monitor: &Monitor, out: &mut dyn Write) -> Result<Status> {
    let options = args.options(monitor)?;
    let verdict = with_progress(monitor, true, || {
        args.database
            .destination()
            .verify(inputs(&args.inputs), &options)
    })?;
    let printed = match args.report.format {
        ReportFormat::Json => print_json(&verdict, out),
        ReportFormat::Text => report::print_verdict(&verdict, out),
    };
    if verdict.finding_count == 0 {
        return printed.map(|()| Status::Done);
    }
    // A closed pipe must not turn findings into success.
    let _ = out.flush();
    Ok(Status::Failed)
}

fn run_export(args: &args::Export, monitor: &Monitor, out: &mut dyn Write) -> Result<Vec<String>> {
    let options = args.options(monitor);
    let mut before: &[u8] = b"[\n";
    let exported = args.database.destination().export(&options, |text| {
        if args.array {
            out.write_all(std::mem::replace(&mut before, b",\n"))?;
            return Ok(out.write_all(text.as_bytes())?);
        }
        out.write_all(text.as_bytes())?;
        Ok(out.write_all(b"\n")?)
    })?;
    match exported.documents {
        _ if !args.array => {}
        0 => out.write_all(b"[]\n")?,
        _ => out.write_all(b"\n]\n")?,
    }
    let missing = "left out, since the root row has been deleted";
    let incomplete = "incomplete, since rows have been deleted or added";
    let mut notes = Vec::new();
    for (count, what) in [
        (exported.missing, missing),
        (exported.incomplete, incomplete),
    ] {
        if count > 0 {
            let documents = counted(count, "document", "documents");
            notes.push(format!("{documents} {what}; `denest verify` says more"));
        }
    }
    Ok(notes)
}

fn run_views(args: &args::Views, monitor: &Monitor, out: &mut dyn Write) -> Result<()> {
    let views = args
        .database
        .file(monitor)
        .with_connection(|connection| make_views(connection, args.table.as_deref(), monitor))?;
    if args.report.format == ReportFormat::Json {
        return print_json(&serde_json::json!({ "views": views }), out);
    }
    if views.is_empty() {
        warn("no table has a one-to-one child; a load that brings one will make its view");
    }
    for view in views {
        write!(out, "{}", clean(&view.name))?;
        if view.is_cut {
            write!(out, "  (cut short at SQLite's limit on joins or columns)")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// One page: the overview, then every command in full.
fn print_man(out: &mut dyn Write) -> Result<()> {
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    clap_mangen::Man::new(top.clone()).render(out)?;
    for command in top.get_subcommands() {
        let page = clap_mangen::Man::new(command.clone());
        let mut text = Vec::new();
        page.render_description_section(&mut text)?;
        page.render_synopsis_section(&mut text)?;
        page.render_options_section(&mut text)?;
        page.render_extra_section(&mut text)?;
        let text = String::from_utf8_lossy(&text)
            .replace("\n.SH EXTRA", "\n.SS NOTES")
            .replace("\n.SH ", "\n.SS ");
        write!(
            out,
            ".SH \"DENEST {}\"\n{text}",
            command.get_name().to_uppercase()
        )?;
    }
    Ok(())
}
