//! Whether a source's natural ids tell its documents apart.

use foldhash::{HashMap, HashSet};

use super::contents::Contents;
use super::incoming::SourceIndex;
use super::stored::{DocumentId, StoredSource};
use crate::rules::document::identity::NaturalHash;

pub struct NaturalIds {
    pub count: u64,
    /// How many are that of another, different document.
    pub namesakes: u64,
    /// The ids that come more than once, also where the documents are equal.
    repeated: HashSet<NaturalHash>,
}

impl NaturalIds {
    pub fn of(contents: &Contents, source: SourceIndex) -> Self {
        let stored = contents.stored;
        let incoming = contents.incoming;
        let natural = |arrival| contents.natural(source, arrival);
        let mut ids: Vec<NaturalHash> = incoming.good(source).filter_map(natural).collect();
        let repeated = repeated_among(&mut ids);
        let mut versions = HashSet::default();
        if !repeated.is_empty() {
            for arrival in incoming.good(source) {
                let Some(id) = natural(arrival).filter(|id| repeated.contains(id)) else {
                    continue;
                };
                // Known texts that were not fetched differ if their fingerprints do.
                let content = contents
                    .of_arrival(source, arrival)
                    .ok_or(stored.fingerprint(incoming, source, arrival));
                versions.insert((id, content));
            }
        }
        Self {
            count: ids.len() as u64,
            namesakes: (versions.len() - repeated.len()) as u64,
            repeated,
        }
    }

    pub fn is_repeated(&self, id: NaturalHash) -> bool {
        self.repeated.contains(&id)
    }
}

fn repeated_among(ids: &mut [NaturalHash]) -> HashSet<NaturalHash> {
    ids.sort_unstable();
    ids.windows(2)
        .filter(|pair| pair[0] == pair[1])
        .map(|pair| pair[0])
        .collect()
}

/// For each natural id that a source held, the document that an edit replaces. Of several versions, as after
/// `--append`, that is the one still in the source, or else the latest. `None` where it held several at once.
pub fn editable_documents(source: &StoredSource) -> HashMap<NaturalHash, Option<DocumentId>> {
    let mut editable: HashMap<NaturalHash, Option<DocumentId>> = HashMap::default();
    editable.reserve(source.held.len());
    for holding in source.current() {
        if let Some(id) = holding.natural {
            editable
                .entry(id)
                .and_modify(|document| *document = None)
                .or_insert(Some(holding.document));
        }
    }
    for holding in source.departed().rev() {
        if let Some(id) = holding.natural {
            editable.entry(id).or_insert(Some(holding.document));
        }
    }
    editable
}
