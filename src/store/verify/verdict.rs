//! What a check has found.

use serde::Serialize;

/// Past this many, findings are only counted.
const MOST_FINDINGS: usize = 1000;

/// Something that is not as it was stored.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A table, or a place in an input.
    pub place: String,
    /// What is wrong there. It quotes user data.
    pub problem: String,
}

/// The outcome of [`verify`](crate::verify).
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The stored documents that were checked.
    pub documents: u64,
    /// The rows of their tables.
    pub rows: u64,
    /// The documents of the inputs.
    pub input_documents: u64,
    /// 0 if all is well.
    pub finding_count: u64,
    /// The first thousand.
    pub findings: Vec<Finding>,
    /// The tables are plain Parquet, which only `--replace` mends.
    #[serde(skip)]
    pub is_of_snapshot: bool,
    /// How many findings say themselves what helps. Writing the documents again does not.
    #[serde(skip)]
    pub with_own_remedy: u64,
}

impl Verdict {
    pub(crate) fn find(&mut self, place: impl Into<String>, problem: String) {
        self.finding_count += 1;
        if self.findings.len() < MOST_FINDINGS {
            self.findings.push(Finding {
                place: place.into(),
                problem,
            });
        }
    }

    pub(crate) fn find_with_remedy(&mut self, place: impl Into<String>, problem: String) {
        self.with_own_remedy += 1;
        self.find(place, problem);
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.documents += other.documents;
        self.rows += other.rows;
        self.finding_count += other.finding_count;
        self.findings.extend(other.findings);
        self.findings.truncate(MOST_FINDINGS);
    }
}
