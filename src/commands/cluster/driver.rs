//! The machine that plans a load and commits it. What it holds grows with the files, and not with the documents.

use std::collections::BTreeMap;

use super::job::{
    Extent, InputFault, Job, PartitionResult, PieceKey, SurveyResult, SurveyedPiece, pack, unpack,
};
use super::scheduler::Cluster;
use crate::base::error::{Error, Question, Result, Violations};
use crate::commands::load::{EMPTY_ON_PURPOSE, LoadOptions, Target};
use crate::input::naming::FileAge;
use crate::passes::retry_with_every_key;
use crate::reconcile::{Counts, InputCounts, Mode};
use crate::rows::columnar::refuse_many_partitions;
use crate::schema::inferrer::Inference;
use crate::schema::notes::Note;
use crate::schema::plan::Limits;
use crate::schema::survey::Survey;
use crate::store::lake::{Delegation, LakeTables, Written};

/// A partition is held in memory.
const PARTITION_BYTES: u64 = 256 << 20;
/// Enough for a scheduler's own hashing to give partitions of about one size.
const BUCKETS_A_PARTITION: u64 = 32;

pub struct Driver<'a, 'l> {
    pub cluster: &'a mut dyn Cluster,
    pub options: &'a LoadOptions,
    pub target: Target<'l>,
    pub tables: LakeTables<'l>,
    pub delegation: Delegation<'l>,
    pub limits: Limits,
    pub job: Job,
    /// How many documents and bytes the whole input has.
    pub documents: u64,
    pub bytes: u64,
    /// The paths or addresses of the input, if it is files.
    pub files: &'a [String],
    pub changes_holdings: bool,
}

impl Driver<'_, '_> {
    pub fn run(&mut self) -> Result<InputCounts> {
        let mut inference = self.infer(Self::survey)?;
        let mut parts = self.write(&inference)?;
        let (_, assumed) = totals(&parts);
        let corrections = assumed.corrections(self.job.mode, self.job.plan.rules.duplicates);
        self.job.corrections = corrections.map_err(|asked| self.ask(asked))?;
        if !self.job.corrections.is_empty() {
            parts = self.write(&inference)?;
        }
        let (counts, input_counts) = totals(&parts);
        if self.job.mode == Mode::Merge {
            let id_field = parts.iter().find_map(|part| part.id_field.clone());
            let stored = counts.unchanged + input_counts.absent;
            if let Err(asked) = input_counts.refuse_edits(counts.unchanged, id_field) {
                let error = self.ask(asked);
                return Err(error.losing("--replace", "replaces up to", stored));
            }
        }
        self.changes_holdings = parts.iter().any(|part| part.changes_holdings);

        // Versions that gave way must not shape the tables. Where they have, the documents are written again.
        if counts.superseded > 0 {
            let mut written = Some(self.merged(&mut parts));
            let exact = self.infer(|driver| {
                if let Some(survey) = written.take() {
                    return Ok(survey);
                }
                let mut parts = driver.write(&inference)?;
                Ok(driver.merged(&mut parts))
            })?;
            let layouts = self.delegation.detach(&self.tables, Some(&exact)).layouts;
            if exact.plan != inference.plan || layouts != self.job.lake.layouts {
                parts = self.write(&exact)?;
                inference = exact;
            }
        }
        self.target.summary.counts += counts;
        let repeated = parts.iter().filter_map(|part| part.repeated_keys.clone());
        if let Some((count, first)) =
            repeated.reduce(|(count, first), (more, _)| (count + more, first))
        {
            self.target.summary.notes.push(Note::RepeatedKeys {
                count,
                first,
                are_kept: true,
            });
        }
        self.target.adopt(&inference);
        self.tables.grow(&inference);
        let written = Vec::from_iter(parts.into_iter().map(|part| part.written));
        if let Some(root) = inference.plan.schema.tables.first() {
            let new = self.delegation.count_new_partitions(&root.name, &written);
            refuse_many_partitions(&inference.plan.rules, new, self.documents)?;
        }
        self.commit(written)?;
        Ok(input_counts)
    }

    /// Takes the surveys out of the results.
    fn merged(&self, parts: &mut [PartitionResult]) -> Survey {
        let empty = &self.job.empty_survey;
        let mut survey = empty.clone();
        for part in parts {
            survey.merge(std::mem::replace(&mut part.survey, empty.clone()));
        }
        survey
    }

    fn ask(&self, (file, question): (usize, Question)) -> Error {
        Error::from(question).about(&self.job.names[file])
    }

    fn infer(&mut self, mut survey: impl FnMut(&mut Self) -> Result<Survey>) -> Result<Inference> {
        let inference = retry_with_every_key(self.job.empty_survey.clone(), |start| {
            self.job.empty_survey = start;
            let merged = survey(self)?;
            Ok(self.job.stored_plan.infer(&merged, &self.limits))
        })?;
        self.target.refuse_mistaken_maps(&inference)?;
        Ok(inference)
    }

    fn survey(&mut self) -> Result<Survey> {
        let mut survey = self.job.empty_survey.clone();
        let mut pieces = BTreeMap::new();
        for result in self.cluster.survey(&pack(&self.job)?)? {
            let result: SurveyResult = unpack(&result)?;
            survey.merge(result.survey);
            pieces.extend(result.pieces);
        }
        self.job.names = pieces.keys().map(|(name, _)| name.clone()).collect();
        self.job.names.dedup();
        let failed_download = self.failed_download(&pieces);
        self.bytes = pieces.values().map(|piece| piece.bytes).sum();
        let bad: u64 = pieces.values().map(|piece| piece.bad).sum();
        let may_skip = self.options.read.skip_bad
            && self.options.mode != Mode::Replace
            && survey.documents() > 0;
        let mut before = Extent::default();
        let mut first_bad = None;
        let oldest_first = FileAge::oldest_first(&self.job.ages());
        let names = oldest_first.into_iter().map(|name| &self.job.names[name]);
        let ranks: BTreeMap<&String, usize> = names.zip(0..).collect();
        let mut pieces = Vec::from_iter(pieces);
        pieces.sort_by_key(|((name, _), _)| ranks[name]);
        let mut last_rank = None;
        let mut violations = Violations::default();
        for (key, piece) in pieces {
            if last_rank.replace(ranks[&key.0]) != Some(ranks[&key.0]) {
                before.lines = 0;
            }
            violations.append(piece.violations, before.lines);
            if let Some(fault) = piece.fault {
                let error = fault.after(before.lines).into_error();
                if piece.is_cut_short || (!may_skip && violations.is_empty()) {
                    return Err(error);
                }
                first_bad.get_or_insert(error);
            }
            self.job.offsets.insert(key, before);
            before.lines += piece.extent.lines;
            before.documents += piece.extent.documents;
        }
        if let Some(error) = first_bad.take_if(|_| !violations.is_empty()) {
            return Err(violations.under(error));
        }
        self.documents = before.documents;
        if let Some(error) = failed_download {
            return Err(error);
        }
        if !self.options.allow_unmatched {
            self.target
                .check_unmatched(&self.job.stored_plan.rules, &survey, false)?;
        }
        if self.options.mode == Mode::Replace
            && self.documents <= 1
            && self.job.lake.first_number > 1
            && !self.options.allow_removal
        {
            return Err(Error::input(
                "the input is one document or none, as a failed download would be",
            )
            .hint("if the table is to have no more, add --allow-removal"));
        }
        let notes = &mut self.target.summary.notes;
        notes.retain(|note| !matches!(note, Note::Skipped { .. }));
        notes.extend(first_bad.map(|error| Note::Skipped {
            count: bad,
            first: error.to_string(),
            are_kept: true,
        }));
        Ok(survey)
    }

    /// One file of many that looks like a failed download must not take its documents out of the table.
    fn failed_download(&self, pieces: &BTreeMap<PieceKey, SurveyedPiece>) -> Option<Error> {
        for name in self.files.iter().filter(|_| self.job.mode == Mode::Replace) {
            let own = pieces.range((name.clone(), 0)..=(name.clone(), u64::MAX));
            let mut own = own.map(|(_, piece)| piece);
            if !own.clone().any(|piece| piece.has_text) {
                let error = Error::input("the input is empty, as a failed download would be");
                return Some(error.about(name).hint(EMPTY_ON_PURPOSE));
            }
            let documents: u64 = own.clone().map(|piece| piece.extent.documents).sum();
            if documents == 1 && own.any(|piece| piece.has_stranger) && !self.options.allow_removal
            {
                let error = Error::input(
                    "the input is one value that is unlike the stored documents, as a failed download would be",
                );
                let error = error.about(name);
                return Some(error.hint("if it is meant, add --allow-removal"));
            }
        }
        None
    }

    fn write(&mut self, inference: &Inference) -> Result<Vec<PartitionResult>> {
        self.job.plan = inference.plan.clone();
        self.job.lake = self.delegation.detach(&self.tables, Some(inference));
        self.job.lake.documents = self.documents;
        let stored_files = self.job.lake.ledger_files();
        // An entry takes several times as much room in memory as in its file.
        let bytes = self.bytes + stored_files.iter().map(|file| 8 * file.size).sum::<u64>();
        let stored_files = stored_files.len();
        let partitions = partition_count(bytes, self.cluster.cores().max(1) as u64) as usize;
        self.job.buckets = partitions as u64 * BUCKETS_A_PARTITION;
        let mut parts = Vec::new();
        let mut fault = None;
        let job = pack(&self.job)?;
        for result in self.cluster.write(&job, stored_files, partitions)? {
            match unpack::<Result<PartitionResult, InputFault>>(&result)? {
                Ok(part) => {
                    self.delegation.take_over(&part.written)?;
                    parts.push(part);
                }
                Err(found) => _ = fault.get_or_insert(found),
            }
        }
        if let Some(fault) = fault {
            return Err(fault.into_error());
        }
        if parts.iter().map(|part| part.documents).sum::<u64>() != self.documents {
            return Err(Error::input(
                "the input has changed since it was first read",
            ));
        }
        Ok(parts)
    }

    fn commit(&mut self, parts: Vec<Written>) -> Result<()> {
        let Self { cluster, job, .. } = self;
        self.delegation
            .commit(&mut self.tables, parts, self.documents, |edits, files| {
                job.edits = edits;
                let per_task = files.len().div_ceil(4 * cluster.cores().max(1));
                job.rewrites = files.chunks(per_task).map(<[_]>::to_vec).collect();
                let mut results = BTreeMap::new();
                for result in cluster.rewrite(&pack(job)?, job.rewrites.len())? {
                    let (task, files): (usize, Vec<_>) = unpack(&result)?;
                    results.insert(task, files);
                }
                if results.len() != job.rewrites.len() {
                    return Err(Error::internal("a task has given no result"));
                }
                Ok(results.into_values().flatten().collect())
            })
    }
}

fn totals(parts: &[PartitionResult]) -> (Counts, InputCounts) {
    let mut counts = Counts::default();
    let mut input_counts = InputCounts::default();
    for part in parts {
        counts += part.counts;
        input_counts.add(&part.input_counts);
    }
    (counts, input_counts)
}

/// As many partitions for each core, so that none is idle in the last round, unless they would be tiny.
fn partition_count(bytes: u64, cores: u64) -> u64 {
    let filling = bytes.div_ceil(PARTITION_BYTES).next_multiple_of(cores);
    filling.min(bytes.div_ceil(1 << 20)).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partitions_fit_in_memory_and_fill_the_cores() {
        assert_eq!(partition_count(0, 8), 1);
        assert_eq!(partition_count(3 << 20, 8), 3);
        assert_eq!(partition_count(100 << 20, 8), 8);
        assert_eq!(partition_count(5 * PARTITION_BYTES, 2), 6);
    }
}
