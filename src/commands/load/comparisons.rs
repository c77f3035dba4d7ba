//! Reads pairs of documents that share an id, so that `reconcile` can judge whether they are versions of one another.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::table_inputs::TableInputs;
use crate::base::error::Result;
use crate::json::{Tree, canonical};
use crate::passes::Wanted;
use crate::reconcile::{
    Ambiguity, Changes, DocumentId, Example, FieldHashes, Incoming, IncomingId, PossibleKey,
    SourceIndex, are_unrelated, are_versions,
};
use crate::rules::Path;
use crate::rules::document::identity::natural_id;
use crate::rules::document::snapshot_row::{could_be_snapshot_row, hash_snapshot_row};
use crate::schema::plan::Preparer;
use crate::schema::survey::hash_value;
use crate::store::catalog::{Documents, RootView};

/// How many documents of a source are compared.
const SAMPLE_SIZE: usize = 32;
/// How far back among the stored documents a sample reaches.
const MOST_LATEST: usize = 50_000;

pub struct Comparisons<'a> {
    pub stored: &'a RootView<'a>,
    pub inputs: &'a TableInputs<'a>,
    pub incoming: &'a Incoming,
    pub changes: &'a Changes,
}

impl Comparisons<'_> {
    /// Those of the sources whose updates are mostly other documents, each with its question.
    pub fn restarts(
        &self,
        mut updates: Vec<(SourceIndex, Vec<IncomingId>)>,
    ) -> Result<Vec<(SourceIndex, Ambiguity)>> {
        let counts = Vec::from_iter(updates.iter().map(|(_, arrivals)| arrivals.len()));
        for (_, arrivals) in &mut updates {
            *arrivals = sample_of(std::mem::take(arrivals));
        }
        let document_of = |arrival: IncomingId| self.changes.fates[arrival].document;
        let sampled = updates.iter().flat_map(|(_, arrivals)| arrivals);
        let mut old = BTreeMap::new();
        let key = &self.inputs.plan.rules.key;
        let documents = sampled.map(|&arrival| document_of(arrival)).collect();
        self.each_stored(documents, |document, tree| {
            old.insert(document, other_values(tree, key));
        })?;
        let mut found = Vec::new();
        for ((source, arrivals), count) in updates.into_iter().zip(counts) {
            let mut pairs = Vec::new();
            self.each_incoming(source, &arrivals, |arrival, tree| {
                let old = old.remove(&document_of(arrival)).unwrap_or_default();
                pairs.push((old, other_values(tree, key)));
            })?;
            if are_unrelated(&pairs) {
                let pair = (document_of(arrivals[0]), arrivals[0]);
                let count = count as u64;
                found.push((source, Ambiguity::IdsRestart { count, pair }));
            }
        }
        Ok(found)
    }

    /// The question, if the documents that share a value of a possible key are mostly alike.
    pub fn likely_key(&self, possible: &PossibleKey) -> Result<Option<Ambiguity>> {
        let PossibleKey { source, field, .. } = possible;
        let key = std::slice::from_ref(field);
        let value_of = |tree: &Tree| Some(hash_value(&canonical(tree, field.find(tree)?)));
        let mut old = HashMap::default();
        let mut keep =
            |tree: &Tree| old.extend(value_of(tree).map(|value| (value, other_values(tree, key))));
        let is_added = |&arrival: &IncomingId| self.changes.fates[arrival].is_written();
        let mut before = (0..source.index()).rev().map(SourceIndex::new);
        match before.find(|&earlier| {
            self.incoming
                .good(earlier)
                .any(|arrival| is_added(&arrival))
        }) {
            Some(earlier) => {
                let added = self.incoming.good(earlier).filter(is_added);
                self.each_incoming(earlier, &sample_of(added.collect()), |_, tree| keep(tree))?;
            }
            None => {
                let count = self.incoming.sources[*source]
                    .arrivals
                    .len()
                    .min(MOST_LATEST);
                let documents = sample_of(self.stored.latest(count)?.into_iter().rev().collect());
                self.each_stored(documents, |_, tree| keep(tree))?;
            }
        }
        let candidates = self.incoming.sources[*source].values.candidates().iter();
        let values = candidates
            .filter(|(path, _)| path == field)
            .flat_map(|(_, values)| values);
        let arrivals = self.incoming.good(*source).zip(values);
        let sharing =
            arrivals.filter_map(|(arrival, value)| old.contains_key(value).then_some(arrival));
        let sharing = Vec::from_iter(sharing);
        let mut pairs = Vec::new();
        self.each_incoming(*source, &sharing, |_, tree| {
            let old = value_of(tree).and_then(|value| old.remove(&value));
            pairs.extend(old.map(|old| (old, other_values(tree, key))));
        })?;
        Ok(are_versions(&pairs).then(|| Ambiguity::SameKey {
            field: field.clone(),
            count: possible.count,
            first: possible.first,
        }))
    }

    /// The question, if two different rows of a feed's snapshot have one key. Documents from `next` on are new.
    pub fn snapshot_rows(&self, next: DocumentId) -> Result<Option<Ambiguity>> {
        let mut rows: HashMap<DocumentId, (IncomingId, u64)> = HashMap::default();
        let mut ambiguity = None;
        let mut preparer = Preparer::new(&self.inputs.plan);
        let document_of = |arrival: IncomingId| self.changes.fates[arrival].document;
        // A row that the load deletes has no document.
        let repeat_of = |arrival| (document_of(arrival) != DocumentId::default()).then_some(0);
        let mut compare = |text: &[u8], Wanted { arrival, .. }| {
            if ambiguity.is_some() || !could_be_snapshot_row(text) {
                return Ok(());
            }
            preparer.prepare(text)?;
            if let Some(row) = hash_snapshot_row(&preparer.tree) {
                let (first, first_row) =
                    *rows.entry(document_of(arrival)).or_insert((arrival, row));
                ambiguity = (row != first_row).then_some((Example::Incoming(first), arrival));
            }
            Ok(())
        };
        for source in self
            .incoming
            .sources
            .indices()
            .filter(|_| !self.incoming.identities.is_empty())
        {
            self.inputs
                .feed()
                .read_again(self.incoming, source, &repeat_of, &mut compare)?;
        }
        rows.retain(|&document, &mut (arrival, _)| {
            document < next && self.incoming.identity(arrival).is_some()
        });
        self.each_stored(rows.keys().copied().collect(), |document, tree| {
            let (arrival, row) = rows[&document];
            if hash_snapshot_row(tree).is_some_and(|stored| stored != row) {
                ambiguity.get_or_insert((Example::Stored(document), arrival));
            }
        })?;
        Ok(ambiguity.map(|(earlier, second)| Ambiguity::SnapshotKeyRepeats { earlier, second }))
    }

    fn each_stored(
        &self,
        mut documents: Vec<DocumentId>,
        mut visit: impl FnMut(DocumentId, &Tree),
    ) -> Result<()> {
        documents.sort_unstable();
        documents.dedup();
        let documents = Documents::These(&documents);
        self.stored
            .each_parsed(documents, |entry, tree| visit(entry.document, tree))
    }

    /// `arrivals` are sorted.
    fn each_incoming(
        &self,
        source: SourceIndex,
        arrivals: &[IncomingId],
        visit: impl FnMut(IncomingId, &Tree),
    ) -> Result<()> {
        let is_wanted = |arrival| arrivals.binary_search(&arrival).is_ok();
        each_prepared(self.inputs, self.incoming, source, &is_wanted, visit)
    }
}

/// Visits some documents of a source, as the rules leave them.
pub fn each_prepared(
    inputs: &TableInputs,
    incoming: &Incoming,
    source: SourceIndex,
    is_wanted: &dyn Fn(IncomingId) -> bool,
    mut visit: impl FnMut(IncomingId, &Tree),
) -> Result<()> {
    let mut preparer = Preparer::new(&inputs.plan);
    let repeat_of = |arrival| is_wanted(arrival).then_some(0);
    inputs
        .feed()
        .read_again(incoming, source, &repeat_of, &mut |text, wanted| {
            preparer.prepare(text)?;
            visit(wanted.arrival, &preparer.tree);
            Ok(())
        })
}

/// The values besides the key's, or with no key besides the natural id.
fn other_values(tree: &Tree, key: &[Path]) -> FieldHashes {
    let mut identifying = Vec::from_iter(key.iter().filter_map(|path| path.find(tree)));
    identifying.extend(
        natural_id(tree)
            .filter(|_| key.is_empty())
            .map(|(_, node)| node),
    );
    FieldHashes::of(tree, &identifying)
}

/// A few of them, evenly spread.
fn sample_of<T>(all: Vec<T>) -> Vec<T> {
    let step = all.len().div_ceil(SAMPLE_SIZE).max(1);
    all.into_iter().step_by(step).collect()
}
