//! Stored rows that their file now shows to be no data: one that was cut off, or one of totals.

use std::fs;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::options::LoadOptions;
use super::routing::Route;
use super::target::Target;
use crate::base::error::{Error, ErrorKind, InputQuestion, Result};
use crate::input::{InputNote, ReadSummary, Source, Totals, naming};
use crate::passes::KnownTexts;
use crate::reconcile::{Declared, DocumentId, Evidence, Fingerprint, Guessed, Holding, Mode};
use crate::rules;
use crate::store::catalog::{CommitStep, SourceRecord};

/// Call it before the sources are surveyed.
pub fn remove_false_rows(
    target: &mut Target,
    sources: &[Source],
    routes: &[Route],
    options: &LoadOptions,
) -> Result<()> {
    let rotations = latest_rotations(sources);
    for (source, route) in sources.iter().zip(routes) {
        let Some(known) = route.known.as_ref().filter(|known| known.is_table) else {
            continue;
        };
        let mut rows = Vec::new();
        if source.dialect.totals == Some(Totals::Skip) && known.dialect.totals != Some(Totals::Skip)
        {
            let totals = totals_rows(target, source, known, options)?;
            // The answer for another file removes nothing from this one.
            if let Some(&(line, _)) = totals.first()
                && !route.answers.settle_totals(options)
            {
                let question = Error::from(InputQuestion::TotalsRow).at(&source.label, line, None);
                let count = totals.len() as u64;
                return Err(source.confine(question.losing("skip", "removes", count)));
            }
            let evidence = Evidence::Declared(Declared::Totals);
            rows.extend(totals.into_iter().map(|(_, document)| (document, evidence)));
        }
        let mode = route.answers.over(options).mode;
        if mode == Mode::Append {
            let rotated = source.path.as_deref().and_then(|log| rotations.get(log));
            for file in [source].iter().chain(rotated) {
                let row = cut_row(target, file, known, options)?;
                rows.extend(row.map(|document| (document, Evidence::Guessed(Guessed::CutRow))));
            }
        }
        rows.dedup_by_key(|&mut (document, _)| document);
        for (document, evidence) in rows {
            let holders = target.stored.memberships(document)?;
            if holders.iter().all(|holder| holder.source == known.id) {
                target.remove(vec![document], evidence, mode)?;
            } else {
                let release = CommitStep::Release(known.id, vec![document]);
                target.stored.take(release)?;
            }
        }
    }
    Ok(())
}

/// The rows of totals that an earlier load took for data, each with its line.
fn totals_rows(
    target: &Target,
    source: &Source,
    known: &SourceRecord,
    options: &LoadOptions,
) -> Result<Vec<(u64, DocumentId)>> {
    let texts = known_texts(target, known)?;
    let (summary, data) = find_held(target, source, &texts, options)?;
    let is_skipped = |note: &InputNote| matches!(note, InputNote::TotalsSkipped { .. });
    if !summary.notes.iter().any(is_skipped) {
        return Ok(Vec::new());
    }
    let mut whole = source.head(u64::MAX, &options.monitor)?;
    whole.dialect.totals = Some(Totals::Keep);
    let (_, rows) = find_held(target, &whole, &texts, options)?;
    let data_lines: HashSet<u64> = data.iter().map(|&(line, _)| line).collect();
    // Two subtotals may be equal.
    let mut copies: HashMap<Fingerprint, Vec<u64>> = HashMap::default();
    for (line, holding) in rows {
        if let Some(holding) = holding.filter(|_| !data_lines.contains(&line)) {
            copies.entry(holding.fingerprint).or_default().push(line);
        }
    }
    let mut documents = Vec::new();
    for holding in texts.held.iter().rev() {
        let line = copies.get_mut(&holding.fingerprint).and_then(Vec::pop);
        documents.extend(line.map(|line| (line, holding.document)));
    }
    documents.reverse();
    Ok(documents)
}

/// The last row that `known` had, if `source` starts with all that it had, and goes on within that row.
fn cut_row(
    target: &Target,
    source: &Source,
    known: &SourceRecord,
    options: &LoadOptions,
) -> Result<Option<DocumentId>> {
    let length = known.size.unwrap_or_default() as u64;
    if !source.is_table() || !source.goes_on_within_line(length, &options.monitor)? {
        return Ok(None);
    }
    let mut earlier = source.head(length, &options.monitor)?;
    earlier.dialect = known.dialect.clone().or(earlier.dialect);
    let texts = known_texts(target, known)?;
    let (summary, rows) = find_held(target, &earlier, &texts, options)?;
    let (Some(column), Some((_, Some(last)))) = (summary.open_column, rows.last()) else {
        return Ok(None);
    };
    let key = &target.root.rules.key;
    // The whole row has the same key, and updates the other.
    if !key.is_empty() && !key.contains(&rules::Path::of_keys([column])) {
        return Ok(None);
    }
    let current = || texts.held.iter().filter(|holding| holding.is_current());
    if rows.iter().filter(|row| row.1.is_some()).count() < current().count() {
        return Ok(None);
    }
    // Of equal rows it is the latest.
    let cut = current().rfind(|holding| holding.fingerprint == last.fingerprint);
    Ok(cut.map(|holding| holding.document))
}

/// For the path of each log, the file that it was last rotated to.
fn latest_rotations<'s, 'a>(sources: &'s [Source<'a>]) -> HashMap<&'s Path, &'s Source<'a>> {
    let mut rotations = Vec::new();
    for source in sources.iter().filter(|source| source.is_table()) {
        let Some(name) = source.path.as_deref().and_then(Path::to_str) else {
            continue;
        };
        let plain = naming::without_compression(name);
        let log = naming::without_rotation(plain);
        if log != plain {
            let written = fs::metadata(name).and_then(|file| file.modified()).ok();
            rotations.push((written, Path::new(log), source));
        }
    }
    rotations.sort_by_key(|&(written, ..)| written);
    let oldest_first = rotations.into_iter();
    oldest_first.map(|(_, log, source)| (log, source)).collect()
}

fn known_texts(target: &Target, known: &SourceRecord) -> Result<KnownTexts> {
    let held = target.stored.holdings_of(known.id)?;
    KnownTexts::new(held, &target.root.rules, known.seed.as_deref())
}

/// For each row its line, and the holding that has its text.
type HeldRows<'t> = Vec<(u64, Option<&'t Holding>)>;

/// Reads a source as the table stands. One that cannot be read so has no rows; the load itself reports a bad one.
fn find_held<'t>(
    target: &Target,
    source: &Source,
    texts: &'t KnownTexts,
    options: &LoadOptions,
) -> Result<(ReadSummary, HeldRows<'t>)> {
    let mut rows = Vec::new();
    let outcome = source.read(&options.reading(&target.root), &mut |frame| {
        rows.push((frame.line, texts.holding_of(frame.text)));
        Ok(())
    });
    match outcome {
        Ok(summary) => Ok((summary, rows)),
        Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
        Err(_) => Ok(Default::default()),
    }
}
