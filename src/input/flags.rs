//! No input flag is ignored without a word.

use super::options::{Escapes, ReadOptions};
use super::source::{Source, SourceContent};
use crate::base::error::{Error, Result};

/// Fails if a flag fits none of the sources of a command. Call it once they have their remembered dialects.
pub fn refuse_idle_flags(sources: &[Source], options: &ReadOptions) -> Result<()> {
    let Some(first) = sources.first() else {
        return Ok(());
    };
    let texts = || {
        sources
            .iter()
            .filter(|source| source.content == SourceContent::Text)
    };
    let has_table = texts().any(Source::is_table);
    let has_json = texts().any(|source| !source.is_table());
    let has_text = has_table || has_json;
    let dialect = &options.dialect;
    if dialect.escapes == Some(Escapes::Spark) && dialect.quoted == Some(false) {
        return Err(Error::usage(
            "--escapes spark is about quoted cells, so it does not go with --no-quoting",
        ));
    }
    let for_text = [
        ("--input-format", dialect.format.is_some()),
        ("--encoding", options.encoding.is_some()),
    ];
    let for_json = [
        ("--arrays", dialect.arrays.is_some()),
        ("--line-prefix", dialect.line_prefix.is_some()),
    ];
    let for_tables = [
        ("--delimiter", dialect.delimiter.is_some()),
        ("--columns", dialect.columns.is_some()),
        ("--skip-rows", dialect.skip_rows.is_some()),
        ("--header-rows", dialect.header_rows.is_some()),
        ("--decimal", dialect.decimal.is_some()),
        ("--escapes", dialect.escapes.is_some()),
        ("--totals", dialect.totals.is_some()),
        ("--no-quoting", dialect.quoted.is_some()),
    ];
    for (flags, purpose, fits) in [
        (&for_text[..], "text", has_text),
        (&for_json, "JSON text", has_json),
        (&for_tables, "CSV and TSV", has_table),
    ] {
        let Some((flag, _)) = flags.iter().find(|&&(_, is_given)| is_given && !fits) else {
            continue;
        };
        let read_as = match first.content {
            SourceContent::Text if first.is_table() => "a table",
            SourceContent::Text => "JSON",
            SourceContent::Values => "values in memory",
            SourceContent::QueryRows => "a database",
            SourceContent::Parquet => "Parquet",
            SourceContent::ArrowBatches => "Arrow",
        };
        let error = Error::usage(format!(
            "{flag} is for {purpose}, and {} is read as {read_as}",
            first.label
        ));
        return Err(if has_text {
            error.hint("leave it out, or say what the input holds with --input-format")
        } else {
            error
        });
    }
    Ok(())
}
