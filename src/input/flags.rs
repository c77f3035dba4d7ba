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
            .filter(|source| source.content() == SourceContent::Text)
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
    let flags = [
        ("--input-format", dialect.format.is_some(), has_text, "text"),
        ("--encoding", options.encoding.is_some(), has_text, "text"),
        ("--arrays", dialect.arrays.is_some(), has_json, "JSON text"),
        (
            "--line-prefix",
            dialect.line_prefix.is_some(),
            has_json,
            "JSON text",
        ),
        (
            "--delimiter",
            dialect.delimiter.is_some(),
            has_table,
            "CSV and TSV",
        ),
        (
            "--columns",
            dialect.columns.is_some(),
            has_table,
            "CSV and TSV",
        ),
        (
            "--skip-rows",
            dialect.skip_rows.is_some(),
            has_table,
            "CSV and TSV",
        ),
        (
            "--header-rows",
            dialect.header_rows.is_some(),
            has_table,
            "CSV and TSV",
        ),
        (
            "--decimal",
            dialect.decimal.is_some(),
            has_table,
            "CSV and TSV",
        ),
        (
            "--escapes",
            dialect.escapes.is_some(),
            has_table,
            "CSV and TSV",
        ),
        (
            "--totals",
            dialect.totals.is_some(),
            has_table,
            "CSV and TSV",
        ),
        (
            "--no-quoting",
            dialect.quoted.is_some(),
            has_table,
            "CSV and TSV",
        ),
    ];
    for (flag, is_given, fits, purpose) in flags {
        if !is_given || fits {
            continue;
        }
        let read_as = match first.content() {
            SourceContent::Text if first.is_table() => "a table",
            SourceContent::Text => "JSON",
            SourceContent::Values => "values in memory",
            SourceContent::QueryRows => "a database",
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
