//! Each command: from its flags to a call of the library, and from the result to a printer.

use std::io::{IsTerminal, Write};

use clap::CommandFactory;
use denest::text::counted;
use denest::{FlatFormat, FlatNaming, Monitor, Result, flatten, inspect, make_views, write_rows};

use super::args::{self, Cli, Command, ReportFormat, SchemaFormat};
use super::failure::Status;
use super::invocation::Invocation;
use super::options::inputs;
use super::progress::with_progress;
use super::signals::{Signals, survive_file_size_limit};
use super::terminal::{clean, print_data, print_json, warn};
use super::{inspection, report, schema_output};

pub fn run(invocation: &Invocation, signals: &Signals, out: &mut dyn Write) -> Result<Status> {
    let Invocation { command, words } = invocation;
    let monitor = &Monitor::default();
    // Progress and a stream of data on one terminal would garble each other.
    let shows_stream_progress = !std::io::stdout().is_terminal();
    survive_file_size_limit()?;
    if matches!(
        command,
        Command::Load(_) | Command::Rebuild(_) | Command::Views(_)
    ) {
        signals.cancel(monitor)?;
    }
    match command {
        Command::Load(args) => run_load(args, words, monitor)?,
        Command::Rebuild(args) => run_rebuild(args, words, monitor)?,
        Command::Verify(args) => return run_verify(args, monitor, out),
        Command::Export(args) => {
            let notes = with_progress(monitor, shows_stream_progress, || {
                print_data(out, |out| run_export(args, monitor, out))
            })?;
            notes.iter().for_each(|note| warn(note));
        }
        Command::Log(args) => {
            let loads = args.database.destination().past_loads(monitor)?;
            if args.report.format == ReportFormat::Json {
                print_json(&loads, out)?
            } else {
                report::print_log(&loads, out)?
            }
        }
        Command::Inspect(args) => {
            let options = args.no_database.options_with(&args.rules, monitor)?;
            let inspection = with_progress(monitor, true, || {
                inspect(inputs(&args.no_database.inputs), &options)
            })?;
            args.write_rules(&inspection, &options)?;
            if args.report.format == ReportFormat::Json {
                print_json(&inspection, out)?
            } else {
                inspection::print(&inspection, words, out)?
            }
        }
        Command::Rows(args) => {
            let options = args.no_database.options_with(&args.rules, monitor)?;
            let notes = with_progress(monitor, shows_stream_progress, || {
                print_data(out, |out| {
                    write_rows(inputs(&args.no_database.inputs), &options, out)
                })
            })?;
            notes.iter().for_each(|note| warn(&note.to_string()));
        }
        Command::Flatten(args) => run_flatten(args, monitor, out)?,
        Command::Schema(args) => {
            let with_profiles = matches!(args.format, SchemaFormat::Json | SchemaFormat::Html);
            let description = with_progress(monitor, true, || {
                args.database
                    .destination()
                    .describe(args.table.as_deref(), with_profiles, monitor)
            })?;
            schema_output::print(&description, &args.database.path, args.format, out)?;
        }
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

fn run_flatten(args: &args::Flatten, monitor: &Monitor, out: &mut dyn Write) -> Result<()> {
    let options = args.no_database.options(monitor)?;
    let naming = FlatNaming {
        prefix: args.prefix.clone().unwrap_or_default(),
        separator: args.separator.clone(),
        leaf_names: args.leaf_names,
    };
    let format = match args.format {
        args::FlatFormatFlag::Csv => FlatFormat::Csv,
        args::FlatFormatFlag::Jsonl => FlatFormat::Jsonl,
    };
    let flattened = with_progress(monitor, true, || {
        flatten(inputs(&args.no_database.inputs), &options, &naming)
    })?;
    flattened
        .notes()
        .iter()
        .for_each(|note| warn(&note.to_string()));
    print_data(out, |out| flattened.write(format, out))
}

fn run_load(args: &args::Load, given: &[String], monitor: &Monitor) -> Result<()> {
    let options = args.options(monitor)?;
    let destination = args.destination();
    let report = with_progress(monitor, !args.change.quiet, || {
        destination.load(inputs(&args.inputs), &options)
    })?;
    report::print_committed(&report, &args.change, &destination.path, given);
    Ok(())
}

fn run_rebuild(args: &args::Rebuild, given: &[String], monitor: &Monitor) -> Result<()> {
    let options = args.options(monitor)?;
    let report = with_progress(monitor, !args.change.quiet, || {
        args.database.destination().rebuild(&args.table, &options)
    })?;
    report::print_committed(&report, &args.change, &args.database.path, given);
    Ok(())
}

fn run_verify(args: &args::Verify, monitor: &Monitor, out: &mut dyn Write) -> Result<Status> {
    let options = args.options(monitor)?;
    let verdict = with_progress(monitor, true, || {
        args.database
            .destination()
            .verify(inputs(&args.inputs), &options)
    })?;
    let printed = if args.report.format == ReportFormat::Json {
        print_json(&verdict, out)
    } else {
        report::print_verdict(&verdict, out)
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
    let (mut before, after): (&[u8], &[u8]) = if args.array {
        (b"[\n", b"")
    } else {
        (b"", b"\n")
    };
    let exported = args.database.destination().export(&options, |text| {
        [before, text.as_bytes(), after]
            .iter()
            .try_for_each(|part| out.write_all(part))?;
        before = if args.array { b",\n" } else { b"" };
        Ok(())
    })?;
    if args.array {
        out.write_all(if exported.documents == 0 {
            b"[]\n"
        } else {
            b"\n]\n"
        })?;
    }
    let damage = [
        (
            exported.missing,
            "left out, since the root row has been deleted",
        ),
        (
            exported.incomplete,
            "incomplete, since rows have been deleted or added",
        ),
    ];
    let notes = damage.into_iter().filter(|(count, _)| *count > 0);
    Ok(notes
        .map(|(count, what)| {
            format!(
                "{} {what}; `denest verify` says more",
                counted(count, "document", "documents")
            )
        })
        .collect())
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
    for denest::View { name, is_cut, .. } in views {
        writeln!(
            out,
            "{}{}",
            clean(&name),
            if is_cut {
                "  (cut short at SQLite's limit on joins or columns)"
            } else {
                ""
            }
        )?;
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
