//! The rules by which one value of a source becomes many documents, or two become one: `--header .`,
//! `--transpose .`, and `--envelope` for Elasticsearch and Singer.

use super::bulk::read_bulk;
use super::reading::{Frame, ReadSummary, Reading, Sink};
use super::singer::read_singer;
use super::split::emit_composed;
use crate::base::advice::flag_with;
use crate::base::error::{Error, InputQuestion, Result};
use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::document::tabular::{Header, is_name_list, write_transposed};
use crate::rules::document::unopened::{Mention, unopened_error};
use crate::rules::document::{Reshaper, RuleHits};
use crate::rules::{Envelope, Path, Rules, Setting};

/// Reads a source's frames as its format and the `records` rule give them.
pub type ReadFrames<'a> = &'a dyn Fn(&Reading, &mut Sink) -> Result<ReadSummary>;

/// Whether a source's documents may be other than its values.
#[cfg(feature = "parquet")]
pub fn regroups(rules: &Rules) -> bool {
    let headed = rules.header.iter().map(|rule| &rule.path);
    rules.records.is_some()
        || rules.envelope.is_some()
        || headed
            .chain(&rules.transpose)
            .any(|path| path.steps.is_empty())
}

pub fn read_regrouped(
    label: &str,
    reading: &Reading,
    sink: &mut Sink,
    read: ReadFrames,
) -> Result<ReadSummary> {
    let rules = reading.rules;
    let joined = |reading: &Reading, sink: &mut Sink| match rules.envelope {
        Some(Envelope::Elasticsearch) => read_bulk(label, rules, sink, |sink| read(reading, sink)),
        Some(Envelope::Singer) => read_singer(label, sink, |sink| read(reading, sink)),
        _ => read(reading, sink),
    };
    let header = rules.header.iter().find(|rule| rule.path.steps.is_empty());
    let records = rules.records.as_ref().filter(|path| !path.steps.is_empty());
    let named = |reading: &Reading, sink: &mut Sink| match (header, records) {
        (Some(header), Some(records)) => read_named(header, records, label, reading, sink, &joined),
        (Some(header), None) => read_under_first(header, label, reading, sink, &joined),
        (None, _) => joined(reading, sink),
    };
    if rules.transpose.contains(&Path::default()) {
        read_transposed(reading, sink, &named)
    } else {
        named(reading, sink)
    }
}

/// Calls `each` with every value that `read` gives, and its line. Bad frames go straight to the sink.
fn read_values(
    reading: &Reading,
    sink: &mut Sink,
    read: ReadFrames,
    mut each: impl FnMut(&Tree, u64, &mut Sink) -> Result<()>,
) -> Result<ReadSummary> {
    let mut tree = Tree::default();
    read(reading, &mut |frame| {
        let line = frame.line;
        frame.each_value(&mut tree, sink, &mut |tree, _, sink| each(tree, line, sink))?;
        Ok(())
    })
}

/// A bad document in the place of a row that does not fit its names, one of which is excluded or masked. It has no
/// text, since any cell could be that one.
fn unopened(private: &Path, rules: &Rules, label: &str, line: u64) -> Frame<'static> {
    let is_mask = !rules.exclude.contains(private);
    let fault = unopened_error(private, is_mask, Some("--header")).at(label, line, None);
    Frame::composed(b"", line, Some(fault))
}

/// A later page of a table often has no header, and its first row would be lost to the names of new columns.
fn check_first_row(tree: &Tree, row: NodeId, rules: &Rules) -> Result<()> {
    if rules.marks.guessed_documents && !is_name_list(tree, row) {
        return Err(InputQuestion::GuessedHeaderMissing.into());
    }
    Ok(())
}

/// The documents are rows, and the source's first names their cells.
fn read_under_first(
    rule: &Setting,
    label: &str,
    reading: &Reading,
    sink: &mut Sink,
    read: ReadFrames,
) -> Result<ReadSummary> {
    let mut header: Option<Header> = None;
    let private = reading.rules.private_paths();
    let mut excluded = None;
    let mut text = Vec::new();
    let mut unfit = 0;
    let summary = read_values(reading, sink, read, |row, line, sink| {
        let Some(header) = &header else {
            let no_header = || {
                Error::input("--header .: the first document is not a list of names")
                    .at(label, line, None)
            };
            header = Some(Header::in_row(row, ROOT, &private).ok_or_else(no_header)?);
            excluded = Mention::Column.find(&private, row.raw(ROOT));
            check_first_row(row, ROOT, reading.rules)
                .map_err(|error| error.at(label, line, None))?;
            return Ok(());
        };
        text.clear();
        if !header.write_row(row, ROOT, &[], &mut text) {
            if let Some(exclusion) = excluded {
                return sink(unopened(exclusion, reading.rules, label, line));
            }
            unfit += 1;
        }
        sink(Frame::composed(&text, line, None))
    })?;
    Ok(summary.with_unfit(flag_with("--header", rule), unfit))
}

/// The records are rows. Their names may come after them, so the value that holds both is read whole.
fn read_named(
    rule: &Setting,
    records: &Path,
    label: &str,
    reading: &Reading,
    sink: &mut Sink,
    read: ReadFrames,
) -> Result<ReadSummary> {
    let on_records = Setting {
        path: records.clone(),
        value: rule.value.clone(),
    };
    let exclude = &reading.rules.private_paths();
    let mut reshaper = Reshaper::of_header(on_records, exclude);
    let mut text = Vec::new();
    let mut hits = RuleHits::default();
    let mut of_records = ReadSummary::default();
    let take = |holder: &Tree, line: u64, sink: &mut Sink| {
        if rule.value.is_none()
            && let Some(rows) = records.find(holder)
            && let Some(first) = holder.children(rows).next()
            && Header::in_row(holder, first, &[]).is_some()
        {
            check_first_row(holder, first, reading.rules)
                .map_err(|error| error.at(label, line, None))?;
        }
        text.clear();
        let mut new_hits = RuleHits::default();
        let written = reshaper.write(holder, &mut new_hits, &mut text);
        written.map_err(|error| error.at(label, line, None))?;
        let exclusions = exclude.iter().filter(|_| !new_hits.unfit.is_empty());
        let excluded = Mention::Column.find(exclusions, holder.raw(ROOT));
        hits.merge(new_hits);
        emit_composed(&text, line, label, reading, &mut of_records, &mut |row| {
            // With a field of the wrapper, a row that does not fit is an object too.
            let is_named = || row.text.starts_with(b"{") && reading.rules.wrapper_field.is_empty();
            match excluded {
                Some(exclusion) if !is_named() => {
                    sink(unopened(exclusion, reading.rules, label, line))
                }
                _ => sink(row),
            }
        })
    };
    let rules = &Rules {
        records: None,
        ..reading.rules.clone()
    };
    let whole = read_values(&Reading { rules, ..*reading }, sink, read, take)?;
    let summary = ReadSummary {
        records_matched: of_records.records_matched,
        single_record: of_records.single_record,
        without_records: of_records.without_records,
        paths_seen: of_records.paths_seen,
        left_out: of_records.left_out,
        ..whole
    };
    let unfit = hits.unfit.values().sum();
    Ok(summary.with_unfit(flag_with("--header", rule), unfit))
}

/// Each document holds columns, and its rows take its place.
fn read_transposed(reading: &Reading, sink: &mut Sink, read: ReadFrames) -> Result<ReadSummary> {
    let mut rows = Tree::default();
    let mut text = Vec::new();
    let mut unfit = 0;
    let summary = read_values(reading, sink, read, |columns, line, sink| {
        text.clear();
        let fits = columns.kind(ROOT) == Kind::Object
            && write_transposed(columns, ROOT, &mut text).is_some()
            && rows.parse(&text).is_ok();
        if !fits {
            unfit += 1;
            return sink(Frame::composed(columns.raw(ROOT), line, None));
        }
        for row in rows.children(ROOT) {
            sink(Frame::composed(rows.raw(row), line, None))?;
        }
        Ok(())
    })?;
    Ok(summary.with_unfit(flag_with("--transpose", "."), unfit))
}
