//! Moves a document whose type has changed out of the table of its old type.
//!
//! An id under another type is not evidence enough, since many systems count each type from 1. So a document moves only
//! if it has kept most of its values, or has a declared key and a source that has come again whole. Once two types have
//! been seen to share an id, it takes both.

use foldhash::HashMap;

use crate::base::error::{Error, Question, Result};
use crate::base::words::excerpt;
use crate::commands::load::conclusion::Decision;
use crate::json::Tree;
use crate::json::hash::digest;
use crate::passes::VersionFacts;
use crate::reconcile::{
    DocumentId, DocumentSet, Evidence, Guessed, IncomingId, KeyKind, Mode, Removals,
    keep_most_values,
};
use crate::rules::document::identity::{Key, write_natural_id, write_root_tail};
use crate::rules::{Envelope, Rules};
use crate::schema::notes::{Note, Notes};
use crate::schema::plan::Preparer;
use crate::store::catalog::Documents;

/// Reading a stored document costs as much as looking for so many ids.
const READ_COST: usize = 16;

/// The text of a declared key or of a natural id, and the seed.
type SeededId = (Vec<u8>, Option<String>);

/// A document that the load adds, by its table's position in the family.
type Newcomer = (usize, IncomingId);

/// A stored document that the load has not brought, and a new one of another type that has its id.
struct Namesakes {
    table: usize,
    document: DocumentId,
    newcomer: Newcomer,
    old: VersionFacts,
    /// The newcomer's source had it last time.
    has_same_source: bool,
    is_alike: bool,
    is_outdated: bool,
}

impl Decision<'_, '_> {
    fn rules(&self) -> &Rules {
        &self.target.root.rules
    }

    fn declared_key(&self) -> Option<Key> {
        let is_declared = self.inputs.policy.key != Some(KeyKind::Guessed);
        Key::new(&self.rules().key).filter(|_| is_declared)
    }

    fn is_untouched(&self, document: DocumentId) -> bool {
        let changes = &self.inputs.changes;
        !changes.has_brought(document) && !changes.removed.has(document)
    }

    /// The documents that have left a source of this load and would stay, each with the position of that source.
    fn departed(&self) -> HashMap<DocumentId, usize> {
        let mut departed = HashMap::default();
        for (position, source) in self.inputs.stored.sources.iter().enumerate() {
            let held = source.current().map(|holding| holding.document);
            departed.extend(
                held.filter(|&own| self.is_untouched(own))
                    .map(|own| (own, position)),
            );
        }
        departed
    }

    fn label_of(&self, arrival: IncomingId) -> &str {
        &self.inputs.sources.jobs[self.inputs.incoming.source_of(arrival)].label
    }

    /// Visits the wanted documents of the input as the rules leave them.
    fn each_prepared(
        &self,
        is_wanted: impl Fn(IncomingId) -> bool,
        mut visit: impl FnMut(IncomingId, &Tree),
    ) -> Result<()> {
        let sources = &self.inputs.sources;
        let mut preparer = Preparer::new(&sources.plan);
        let feed = sources.feed();
        feed.each_text(&self.inputs.incoming, is_wanted, |arrival, text| {
            preparer.prepare(text)?;
            visit(arrival, &preparer.tree);
            Ok(())
        })
    }

    /// The stored documents that may have one of these keys, whatever their sources.
    fn documents_with(&self, keys: &HashMap<SeededId, Newcomer>) -> Result<Vec<DocumentId>> {
        let stored = &self.target.stored;
        if stored.count() as usize * READ_COST <= keys.len() {
            return stored.documents();
        }
        let hash = self.inputs.sources.plan.hash();
        let id_here = |(key, seed): &SeededId| {
            let mut tail = Vec::new();
            write_root_tail(Some(&self.target.schema.root), seed.as_deref(), &mut tail);
            digest(hash, &[key, &tail]).short()
        };
        let mut ids = Vec::from_iter(keys.keys().map(id_here));
        ids.sort_unstable();
        if ids.len() * READ_COST <= stored.count() as usize
            && let Some(found) = stored.look_up(&ids, &[])?
        {
            return Ok(found);
        }
        let mut found = Vec::new();
        stored.each_entry(Documents::All, |entry| {
            if ids
                .binary_search(&stored.document(&entry).identity.id)
                .is_ok()
            {
                found.push(entry.document);
            }
        })?;
        Ok(found)
    }
}

fn id_of(tree: &Tree, key: Option<&Key>) -> Option<Vec<u8>> {
    let mut id = Vec::new();
    let has_id = match key {
        Some(key) => key.write(tree, &mut id).is_ok(),
        None => write_natural_id(tree, &mut id),
    };
    has_id.then_some(id)
}

pub fn move_documents(tables: &mut [&mut Decision]) -> Result<()> {
    let rules = tables[0].rules();
    // Each of Singer's streams is a table in its own right.
    if rules.envelope == Some(Envelope::Singer) || tables[0].options.mode == Mode::Replace {
        return Ok(());
    }
    let shares_ids = rules
        .marks
        .family
        .as_ref()
        .is_some_and(|own| own.shares_ids);
    let mut pairs = find_namesakes(tables, shares_ids)?;
    if pairs.is_empty() {
        return Ok(());
    }
    compare(tables, &mut pairs)?;
    let whole = sources_that_came_whole(tables);
    let is_evident = |pair: &Namesakes, shares_ids: bool| {
        let (table, arrival) = pair.newcomer;
        let new = &tables[table];
        let mode = new
            .inputs
            .policy
            .mode_of(new.inputs.incoming.source_of(arrival));
        let is_keyed = new.declared_key().is_some();
        let has_left = pair.has_same_source && whole[new.label_of(arrival)] && mode != Mode::Append;
        let is_version = pair.is_alike && (is_keyed || mode != Mode::Append);
        match shares_ids {
            true => has_left && is_version,
            false => (has_left && is_keyed) || is_version,
        }
    };
    let mut keeps_both = false;
    let mut doubtful = Vec::new();
    for pair in pairs
        .iter()
        .filter(|pair| !shares_ids && !is_evident(pair, false))
    {
        let new = &tables[pair.newcomer.0].inputs;
        let source = new.incoming.source_of(pair.newcomer.1);
        if new.policy.mode_of(source) == Mode::Append {
            keeps_both = true;
        } else if !new.policy.allows_removal_by(source) {
            doubtful.push(pair);
        }
    }
    if !doubtful.is_empty() {
        return Err(ask(tables, &doubtful)?);
    }
    if shares_ids || keeps_both {
        pairs.retain(|pair| is_evident(pair, true));
    }
    for (position, table) in tables.iter_mut().enumerate() {
        carry_out(table, position, &pairs);
        if let Some(mark) = &mut table.target.root.rules.marks.family {
            mark.shares_ids |= keeps_both;
        }
    }
    Ok(())
}

fn find_namesakes(tables: &[&mut Decision], shares_ids: bool) -> Result<Vec<Namesakes>> {
    let departed = Vec::from_iter(tables.iter().map(|table| table.departed()));
    let has_key_of_family = |table: &Decision| {
        !shares_ids && table.declared_key().is_some() && table.target.stored.has_documents()
    };
    if departed.iter().all(HashMap::is_empty) && !tables.iter().any(|own| has_key_of_family(own)) {
        return Ok(Vec::new());
    }
    let mut newcomers: HashMap<SeededId, Newcomer> = HashMap::default();
    for (position, table) in tables.iter().enumerate() {
        let key = table.declared_key();
        let inputs = &table.inputs;
        let is_added = |arrival: IncomingId| inputs.changes.fates[arrival].is_added();
        table.each_prepared(is_added, |arrival, tree| {
            let seed = &inputs.sources.jobs[inputs.incoming.source_of(arrival)].seed;
            let id = id_of(tree, key.as_ref());
            newcomers.extend(id.map(|id| ((id, seed.clone()), (position, arrival))));
        })?;
    }
    let mut pairs = Vec::new();
    for (position, table) in tables.iter().enumerate().filter(|_| !newcomers.is_empty()) {
        let departed = &departed[position];
        let mut candidates = Vec::from_iter(departed.keys().copied());
        if has_key_of_family(table) {
            candidates.extend(table.documents_with(&newcomers)?);
        }
        candidates.retain(|&document| table.is_untouched(document));
        candidates.sort_unstable();
        candidates.dedup();
        let key = table.declared_key();
        let stored = &table.target.stored;
        stored.read(Documents::These(&candidates), &mut |entry, reader| {
            reader.find(&entry)?;
            let Some(tree) = reader.parsed() else {
                return Ok(());
            };
            let seed = stored
                .db
                .source(entry.source)
                .and_then(|own| own.seed.clone());
            let newcomer = id_of(tree, key.as_ref()).and_then(|id| newcomers.get(&(id, seed)));
            let Some(&(other, arrival)) = newcomer.filter(|(other, _)| *other != position) else {
                return Ok(());
            };
            let label = departed.get(&entry.document);
            let label = label.map(|&source| &table.inputs.sources.jobs.raw[source].label);
            let has_same_source = label.is_some_and(|own| own == tables[other].label_of(arrival));
            // A natural id says nothing between sources.
            if has_same_source || key.is_some() {
                pairs.push(Namesakes {
                    table: position,
                    document: entry.document,
                    newcomer: (other, arrival),
                    old: VersionFacts::of(tree, table.rules()),
                    has_same_source,
                    is_alike: false,
                    is_outdated: false,
                });
            }
            Ok(())
        })?;
    }
    Ok(pairs)
}

fn compare(tables: &[&mut Decision], pairs: &mut [Namesakes]) -> Result<()> {
    let mut by_newcomer: HashMap<Newcomer, Vec<usize>> = HashMap::default();
    for (position, pair) in pairs.iter().enumerate() {
        by_newcomer.entry(pair.newcomer).or_default().push(position);
    }
    let mut values = Vec::new();
    let mut positions = Vec::new();
    for (position, table) in tables.iter().enumerate() {
        let is_wanted = |arrival| by_newcomer.contains_key(&(position, arrival));
        table.each_prepared(is_wanted, |arrival, tree| {
            let new = VersionFacts::of(tree, table.rules());
            for &pair in &by_newcomer[&(position, arrival)] {
                positions.push(pair);
                let pair = &mut pairs[pair];
                values.push((std::mem::take(&mut pair.old.values), new.values.clone()));
                pair.is_outdated = !new.supersedes(&pair.old);
            }
        })?;
    }
    for (pair, is_alike) in positions.into_iter().zip(keep_most_values(&values)) {
        pairs[pair].is_alike = is_alike;
    }
    Ok(())
}

/// For the label of each source, whether it has brought again at least half of what it had last time.
fn sources_that_came_whole(tables: &[&mut Decision]) -> HashMap<String, bool> {
    let mut counts: HashMap<&str, [usize; 2]> = HashMap::default();
    for inputs in tables.iter().map(|table| &table.inputs) {
        for (job, source) in inputs.sources.jobs.iter().zip(&inputs.stored.sources) {
            let [held, brought] = counts.entry(&job.label).or_default();
            for holding in source.current() {
                *held += 1;
                *brought += usize::from(inputs.changes.has_brought(holding.document));
            }
        }
    }
    let judge = |(label, [held, brought]): (&str, [usize; 2])| (label.into(), brought * 2 >= held);
    counts.into_iter().map(judge).collect()
}

fn ask(tables: &[&mut Decision], doubtful: &[&Namesakes]) -> Result<Error> {
    let first = doubtful[0];
    let old = &tables[first.table].target;
    let (new, arrival) = (&tables[first.newcomer.0], first.newcomer.1);
    let count = doubtful.len() as u64;
    let mut text = String::new();
    new.each_prepared(|own| own == arrival, |_, tree| text = excerpt(tree.text()))?;
    let place = new
        .inputs
        .sources
        .feed()
        .place_of(&new.inputs.incoming, arrival);
    let table = old.root.name.clone();
    Ok(Error::from(Question::TypeUnclear { count, table })
        .about(new.label_of(arrival))
        .hint(format!(
            "stored: {}",
            excerpt(&old.stored.text_of(first.document)?)
        ))
        .hint(format!("new:    {place}: {text}"))
        .losing("--allow-removal", "replaces", count))
}

/// Of each pair the newer version stays.
fn carry_out(table: &mut Decision, position: usize, pairs: &[Namesakes]) {
    let changes = &mut table.inputs.changes;
    let mut outdated = DocumentSet::default();
    let mut moved = Vec::new();
    for pair in pairs {
        if pair.is_outdated && pair.newcomer.0 == position {
            outdated.insert(changes.fates[pair.newcomer.1].document);
        } else if !pair.is_outdated && pair.table == position {
            moved.push(pair.document);
        }
    }
    changes.outdate(&outdated);
    let moved = Removals::of(
        moved,
        Evidence::Guessed(Guessed::TypeChange),
        table.options.mode,
    );
    changes.move_out(&moved);
    let notes = &mut table.target.summary.notes;
    notes.add_count(moved.len() as u64, Note::TypeChanged);
}
