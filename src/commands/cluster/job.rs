//! What the driver and its tasks tell each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, ErrorKind, Question, Result, Violations};
use crate::input::Dialect;
use crate::input::naming::FileAge;
use crate::passes::SurveyOptions;
use crate::reconcile::{Counts, InputCounts, Mode, SourceId, WholeSource};
use crate::rows::destructurer::LineageStamp;
use crate::rules::document::MaskKey;
use crate::schema::plan::Plan;
use crate::schema::survey::{Aim, Identity, Survey};
use crate::store::lake::{Detached, Edits, FileTask, Written};

/// MessagePack, since a survey is nested deeper than serde_json reads.
pub fn pack(message: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(message)
        .map_err(|error| Error::internal("a message cannot be written").caused_by(error))
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| {
        Error::usage(format!(
            "a message cannot be read ({error}); has every machine the same denest?"
        ))
        .caused_by(error)
    })
}

/// A stretch of the input that one task reads: a name, and a number that orders the pieces of that name.
pub type PieceKey = (String, u64);

/// How much there is in a piece, or before it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    pub lines: u64,
    pub documents: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceIds {
    /// The input as a whole.
    pub whole: SourceId,
    /// The table's sources whose ids repeated when they were last loaded, and those that have no name.
    pub had_repeats: BTreeSet<SourceId>,
    pub streams: BTreeSet<SourceId>,
    /// Those of its files that are sources too, by their names in the input.
    pub files: BTreeMap<String, SourceId>,
    /// What the catalog calls those and the whole.
    pub names: BTreeMap<SourceId, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    /// With the rules of this load, and the schema as it is stored.
    pub stored_plan: Plan,
    pub empty_survey: Survey,
    pub seed: Option<String>,
    pub dialect: Dialect,
    pub encoding: Option<String>,
    pub skips_bad: bool,
    /// The plan has the columns of Parquet files among the input.
    pub has_parquet: bool,
    /// The plan has those that stand beside the JSON in a data frame.
    pub keeps_other_columns: bool,
    pub lists_violations: bool,
    pub mode: Mode,
    /// When the load began, in microseconds since 1970.
    pub began: i64,
    pub sources: SourceIds,
    pub lake: Detached,
    /// The rest follows from the survey.
    pub plan: Plan,
    /// The input's names, sorted.
    pub names: Vec<String>,
    /// For each piece, the lines of its name and the documents of the input that come before it.
    pub offsets: BTreeMap<PieceKey, Extent>,
    pub buckets: u64,
    /// By the position in `names`.
    pub corrections: BTreeMap<usize, WholeSource>,
    pub edits: Edits,
    /// The files that each task of step 4 rewrites.
    pub rewrites: Vec<Vec<FileTask>>,
}

impl Job {
    /// For a task that reads documents. The key of `--mask` is not sent, so each machine must have it.
    pub fn for_documents(bytes: &[u8]) -> Result<Self> {
        let job: Self = unpack(bytes)?;
        let advice = "every executor needs it in its environment, as the driver has it";
        MaskKey::of(&job.stored_plan.rules)
            .map_err(|error| Error::usage(format!("on an executor, {error}; {advice}")))?;
        Ok(job)
    }

    /// The age of each of `names`.
    pub fn ages(&self) -> Vec<FileAge> {
        let paths = Vec::from_iter(self.names.iter().map(Path::new));
        FileAge::of(&paths, &self.stored_plan.rules.file_order)
    }

    pub fn survey_options(&self, aim: Aim) -> SurveyOptions {
        SurveyOptions {
            start: self.empty_survey.clone(),
            aim,
            ..SurveyOptions::new(&self.stored_plan)
        }
    }

    /// The bucket of a document. Without a key, those with one natural id must meet, since one could be an edit of another.
    pub fn bucket_of(&self, identity: &Identity) -> u64 {
        let hash = match identity.natural().filter(|_| !self.stored_plan.is_keyed()) {
            Some(natural) => natural.0.get() as u64,
            None => u128::from_le_bytes(identity.id) as u64,
        };
        hash % self.buckets
    }

    /// What `--lineage` says of the documents of the file at this position in `names`.
    pub fn stamp(&self, file: Option<usize>) -> LineageStamp {
        let name = file.and_then(|file| self.sources.names.get(&self.source_of(file)));
        let began = Timestamp::from_microsecond(self.began).ok();
        LineageStamp::new(self.lake.load, began, name.map(String::as_str))
    }

    /// The source of the file at this position in `names`.
    pub fn source_of(&self, file: usize) -> SourceId {
        let own = self.sources.files.get(&self.names[file]);
        own.copied().unwrap_or(self.sources.whole)
    }
}

/// A fault of the input. It comes back as a result, since running the task again would not help.
#[derive(Clone, Serialize, Deserialize)]
pub struct InputFault {
    pub message: String,
    pub hints: Vec<String>,
    pub name: String,
    pub line: Option<u64>,
    pub column: Option<u64>,
    /// The fields of a `Question::FileOrderUnclear`, which the driver asks in its turn.
    file_order: Option<(String, Vec<(String, String)>)>,
}

impl InputFault {
    /// Any other error is given back.
    pub fn of(error: Error, name: &str) -> Result<Self> {
        if !matches!(error.kind(), ErrorKind::Input | ErrorKind::Decision) {
            return Err(error);
        }
        let mut hints = error.hints().to_vec();
        for choice in error.choices() {
            hints.push(format!("{}: {}", choice.effect, choice.flags.join(" ")));
        }
        Ok(Self {
            message: error.message().to_owned(),
            hints,
            name: name.to_owned(),
            line: error.place().map(|place| place.line),
            column: error.place().and_then(|place| place.column),
            file_order: match error.question() {
                Some(Question::FileOrderUnclear { other, answers }) => {
                    Some((other.clone(), answers.clone()))
                }
                _ => None,
            },
        })
    }

    pub fn after(mut self, lines: u64) -> Self {
        self.line = self.line.map(|line| line + lines);
        self
    }

    pub fn into_error(self) -> Error {
        if let (Some((other, answers)), Some(line)) = (self.file_order, self.line) {
            return Error::from(Question::FileOrderUnclear { other, answers })
                .at(&self.name, line, None);
        }
        let hints = self.hints.into_iter();
        let error = hints.fold(Error::input(self.message), Error::hint);
        match self.line {
            Some(line) => error.at(&self.name, line, self.column),
            None => error,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct SurveyedPiece {
    pub extent: Extent,
    pub bytes: u64,
    pub bad: u64,
    /// The first, with its line in the piece.
    pub fault: Option<InputFault>,
    /// Empty unless the job lists them. Their lines count from the start of the piece.
    pub violations: Violations,
    /// It has more than white space.
    pub has_text: bool,
    /// A chunk of it is one document, which is unlike those of the table.
    pub has_stranger: bool,
    /// Reading could not go on past a fault.
    pub is_cut_short: bool,
}

#[derive(Serialize, Deserialize)]
pub struct SurveyResult {
    pub survey: Survey,
    pub pieces: BTreeMap<PieceKey, SurveyedPiece>,
}

#[derive(Serialize, Deserialize)]
pub struct PartitionResult {
    /// How many it was dealt, the bad ones too.
    pub documents: u64,
    pub counts: Counts,
    pub input_counts: InputCounts,
    /// A source holds a document that it did not, or holds one in another way.
    pub changes_holdings: bool,
    /// The name of a natural id that clashes.
    pub id_field: Option<String>,
    /// The documents that repeat a key, and where one does.
    pub repeated_keys: Option<(u64, String)>,
    /// Of the documents that are written, and maybe of unchanged ones. Empty if there is no key.
    pub survey: Survey,
    pub written: Written,
}
