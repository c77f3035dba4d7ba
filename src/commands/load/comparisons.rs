//! Reads pairs of documents that share an id, so that `reconcile` can judge whether they are versions of one another.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::table_inputs::TableInputs;
use crate::base::error::Result;
use crate::json::{Tree, canonical};
use crate::passes::Wanted;
use crate::reconcile::{
    Ambiguity, DocumentId, Example, FieldHashes, Incoming, IncomingId, KeyKind, Outcome,
    PossibleKey, SourceIndex, are_unrelated, are_versions, has_restarted_before, mass_updates,
};
use crate::rules::document::identity::natural_id;
use crate::rules::document::snapshot_row::{could_be_snapshot_row, hash_snapshot_row};
use crate::rules::{Envelope, Path};
use crate::schema::plan::Preparer;
use crate::schema::survey::hash_value;
use crate::store::catalog::RootView;

/// How many documents of a source are compared.
const SAMPLE_SIZE: usize = 32;
/// How far back among the stored documents a sample reaches.
const MOST_LATEST: usize = 50_000;

pub struct Comparisons<'a> {
    pub stored: &'a RootView<'a>,
    pub inputs: &'a TableInputs<'a>,
    pub outcome: Outcome<'a>,
}

pub enum Compared {
    Sound,
    Ambiguous(Ambiguity),
    /// The ids of these sources have started again, and the last time the user said to keep both.
    RestartedAgain(Vec<SourceIndex>),
}

impl Comparisons<'_> {
    /// The checks that need the documents' values, and not only their hashes.
    pub fn check(&self) -> Result<Compared> {
        if self.outcome.policy.key == Some(KeyKind::GuessedForFeed)
            && self.inputs.plan.rules.envelope == Some(Envelope::Debezium)
            && let Some(ambiguity) = self.snapshot_rows()?
        {
            return Ok(Compared::Ambiguous(ambiguity));
        }
        let restarts = self.restarts()?;
        if !matches!(restarts, Compared::Sound) {
            return Ok(restarts);
        }
        for possible in &self.outcome.changes.possible_keys {
            if let Some(ambiguity) = self.likely_key(possible)? {
                return Ok(Compared::Ambiguous(ambiguity));
            }
        }
        Ok(Compared::Sound)
    }

    /// Looks for sources whose updates are mostly other documents.
    fn restarts(&self) -> Result<Compared> {
        let mut samples = Vec::new();
        let mut documents = Vec::new();
        for (source, updates) in mass_updates(self.outcome) {
            let sample = sample_of(&updates);
            documents.extend(sample.iter().map(|&arrival| self.document_of(arrival)));
            samples.push((source, sample, updates.len() as u64));
        }
        let mut old = BTreeMap::new();
        let key = &self.inputs.plan.rules.key;
        self.stored.each_of(documents, |document, tree| {
            old.insert(document, other_values(tree, key));
        })?;
        let mut restarted = Vec::new();
        for (source, sample, count) in samples {
            let mut pairs = Vec::new();
            self.each_incoming(source, &sample, |arrival, tree| {
                let old = old.remove(&self.document_of(arrival)).unwrap_or_default();
                pairs.push((old, other_values(tree, key)));
            })?;
            if !are_unrelated(&pairs) {
                continue;
            }
            if !has_restarted_before(&self.outcome.stored.sources[source]) {
                let pair = (self.document_of(sample[0]), sample[0]);
                return Ok(Compared::Ambiguous(Ambiguity::IdsRestart { count, pair }));
            }
            restarted.push(source);
        }
        if restarted.is_empty() {
            return Ok(Compared::Sound);
        }
        Ok(Compared::RestartedAgain(restarted))
    }

    /// The question, if the documents that share a value of a possible key are mostly alike.
    fn likely_key(&self, possible: &PossibleKey) -> Result<Option<Ambiguity>> {
        let PossibleKey { source, field, .. } = possible;
        let key = std::slice::from_ref(field);
        let value_of = |tree: &Tree| Some(hash_value(&canonical(tree, field.find(tree)?)));
        let mut old = HashMap::default();
        let mut keep =
            |tree: &Tree| old.extend(value_of(tree).map(|value| (value, other_values(tree, key))));
        let incoming = self.outcome.incoming;
        let is_written = |arrival: &IncomingId| self.outcome.changes.fates[*arrival].is_written();
        let written = |earlier| incoming.good(earlier).filter(is_written);
        let mut before = (0..source.index()).rev().map(SourceIndex::new);
        if let Some(earlier) = before.find(|&earlier| written(earlier).next().is_some()) {
            let sample = sample_of(&Vec::from_iter(written(earlier)));
            self.each_incoming(earlier, &sample, |_, tree| keep(tree))?;
        } else {
            let count = incoming.sources[*source].arrivals.len().min(MOST_LATEST);
            let mut latest = self.stored.latest(count)?;
            latest.reverse();
            self.stored
                .each_of(sample_of(&latest), |_, tree| keep(tree))?;
        }
        let candidates = incoming.sources[*source].values.candidates().iter();
        let values = candidates
            .filter(|(path, _)| path == field)
            .flat_map(|(_, values)| values);
        let arrivals = incoming.good(*source).zip(values);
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

    /// The question, if two different rows of a feed's snapshot have one key.
    fn snapshot_rows(&self) -> Result<Option<Ambiguity>> {
        let incoming = self.outcome.incoming;
        if incoming.identities.is_empty() {
            return Ok(None);
        }
        let mut rows: HashMap<DocumentId, (IncomingId, u64)> = HashMap::default();
        let mut ambiguity = None;
        let mut preparer = Preparer::new(&self.inputs.plan);
        let document_of = |arrival| self.document_of(arrival);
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
        let feed = self.inputs.feed();
        for source in incoming.sources.indices() {
            feed.read_again(incoming, source, &repeat_of, &mut compare)?;
        }
        rows.retain(|&document, &mut (arrival, _)| {
            document < self.outcome.stored.next && incoming.identity(arrival).is_some()
        });
        let documents = rows.keys().copied().collect();
        self.stored.each_of(documents, |document, tree| {
            let (arrival, row) = rows[&document];
            if hash_snapshot_row(tree).is_some_and(|stored| stored != row) {
                ambiguity.get_or_insert((Example::Stored(document), arrival));
            }
        })?;
        Ok(ambiguity.map(|(earlier, second)| Ambiguity::SnapshotKeyRepeats { earlier, second }))
    }

    fn document_of(&self, arrival: IncomingId) -> DocumentId {
        self.outcome.changes.fates[arrival].document
    }

    /// `arrivals` are sorted.
    fn each_incoming(
        &self,
        source: SourceIndex,
        arrivals: &[IncomingId],
        visit: impl FnMut(IncomingId, &Tree),
    ) -> Result<()> {
        let is_wanted = |arrival| arrivals.binary_search(&arrival).is_ok();
        let incoming = self.outcome.incoming;
        each_prepared(self.inputs, incoming, source, &is_wanted, visit)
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
    let feed = inputs.feed();
    feed.read_again(incoming, source, &repeat_of, &mut |text, wanted| {
        preparer.prepare(text)?;
        visit(wanted.arrival, &preparer.tree);
        Ok(())
    })
}

/// The values besides the key's, or with no key besides the natural id.
fn other_values(tree: &Tree, key: &[Path]) -> FieldHashes {
    let mut identifying = Vec::from_iter(key.iter().filter_map(|path| path.find(tree)));
    if key.is_empty() {
        identifying.extend(natural_id(tree).map(|(_, node)| node));
    }
    FieldHashes::of(tree, &identifying)
}

/// A few of them, evenly spread.
fn sample_of<T: Copy>(all: &[T]) -> Vec<T> {
    let step = all.len().div_ceil(SAMPLE_SIZE).max(1);
    all.iter().copied().step_by(step).collect()
}
