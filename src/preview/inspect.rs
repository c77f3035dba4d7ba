//! What is in an input: its key paths, likely keys and record paths, and the tables it would make.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::each_document;
use crate::destructure::{SlotRole, mongo_member};
use crate::document::canonical;
use crate::error::Result;
use crate::input::Sources;
use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::load::{LoadOptions, TableCount};
use crate::rules::{Path, Step};
use crate::schema::{Schema, decisions};
use crate::store::is_named_like_key;
use crate::words::excerpt;

/// After this many documents, only the best few candidates for a key are followed, to bound memory.
const OPEN_SEARCH: u64 = 10_000;
const MOST_KEYS: usize = 3;

#[derive(Debug, Serialize)]
pub struct PathStatistics {
    pub table: String,
    pub path: Path,
    /// How many values of each type there are, an array's elements included.
    pub types: BTreeMap<&'static str, u64>,
    /// The documents that have the path, and their share of all.
    pub documents: u64,
    pub present: f64,
    /// The share of documents that have something other than null there.
    pub filled: f64,
    pub example: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Inspection {
    pub documents: u64,
    pub paths: Vec<PathStatistics>,
    pub likely_keys: Vec<Path>,
    pub record_paths: Vec<Path>,
    pub tables: Vec<TableCount>,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Place {
    inner: Vec<(Step, usize)>,
    types: BTreeMap<&'static str, u64>,
    documents: u64,
    last_document: u64,
    filled_documents: u64,
    last_filled: u64,
    example: Option<String>,
    /// The objects here, and their bytes.
    objects: u64,
    bytes: u64,
    /// The hashes of its values, while every document has had one, and another than all the others.
    distinct: Option<HashSet<u64>>,
}

#[derive(Default)]
struct Census {
    places: Vec<Place>,
    by_step: HashMap<(usize, Step), usize>,
    documents: u64,
    /// The map entries of the current document.
    entries: HashSet<NodeId>,
}

fn type_name(tree: &Tree, node: NodeId) -> &'static str {
    match tree.kind(node) {
        Kind::Null => "null",
        Kind::True | Kind::False => "boolean",
        Kind::Integer => "integer",
        Kind::Decimal | Kind::NonFinite => "real",
        Kind::String => "string",
        Kind::Array => "array",
        Kind::Object if mongo_member(tree, node).is_some() => "mongo",
        Kind::Object => "object",
    }
}

impl Census {
    fn count(&mut self, tree: &Tree, node: NodeId, number: usize, is_single: bool) {
        let (place, kind) = (&mut self.places[number], type_name(tree, node));
        *place.types.entry(kind).or_default() += 1;
        place.documents += u64::from(std::mem::replace(&mut place.last_document, self.documents) != self.documents);
        if kind != "null" {
            place.filled_documents +=
                u64::from(std::mem::replace(&mut place.last_filled, self.documents) != self.documents);
        }
        let could_be_key = is_single
            && matches!(kind, "string" | "integer" | "mongo")
            && place.documents == self.documents
            && tree.raw(node).len() <= 100;
        if self.documents == 1 && could_be_key {
            place.distinct = Some(HashSet::default());
        }
        place.distinct.take_if(|distinct| !could_be_key || !distinct.insert(xxh3_64(&canonical(tree, node))));
        match kind {
            "array" => tree.children(node).for_each(|element| self.count(tree, element, number, false)),
            "object" => {
                (place.objects, place.bytes) = (place.objects + 1, place.bytes + tree.raw(node).len() as u64);
                for member in tree.children(node) {
                    let is_entry = self.entries.contains(&member);
                    let inner =
                        self.place(number, if is_entry { Step::AnyKey } else { Step::Key(tree.key(member).to_vec()) });
                    self.count(tree, member, inner, is_single && !is_entry);
                }
            }
            "null" => {}
            _ => drop(place.example.get_or_insert_with(|| excerpt(&canonical(tree, node)))),
        }
    }

    fn place(&mut self, outer: usize, step: Step) -> usize {
        *self.by_step.entry((outer, step)).or_insert_with_key(|(_, step)| {
            let place = self.places.len();
            self.places[outer].inner.push((step.clone(), place));
            self.places.push(Place::default());
            place
        })
    }

    /// Every place with its path, each before those inside it.
    fn paths(&self) -> Vec<(Path, usize)> {
        let (mut paths, mut stack) = (Vec::new(), vec![(Path::default(), 0)]);
        while let Some((path, place)) = stack.pop() {
            stack.extend(self.places[place].inner.iter().rev().map(|(step, inner)| (path.with(step.clone()), *inner)));
            paths.push((path, place));
        }
        paths
    }

    /// The fields that tell all documents apart, the likeliest first.
    fn keys(&self) -> Vec<(Path, usize)> {
        let mut keys = self.paths();
        keys.retain(|(path, place)| {
            let is_telling = self.documents >= 20 || is_named_like_key(&path.joined("_"));
            self.places[*place].distinct.is_some()
                && self.places[*place].documents == self.documents
                && is_telling
                && !path.steps.is_empty()
        });
        keys.sort_by_key(|(path, _)| {
            (
                !is_named_like_key(&path.joined("_")),
                path.steps.len(),
                !path.joined("_").to_ascii_lowercase().ends_with("id"),
            )
        });
        keys.truncate(if self.documents > 1 { MOST_KEYS } else { 0 });
        keys
    }

    fn narrow_keys(&mut self) {
        let kept: Vec<usize> = self.keys().into_iter().map(|(_, place)| place).collect();
        self.places
            .iter_mut()
            .enumerate()
            .filter(|(number, _)| !kept.contains(number))
            .for_each(|(_, place)| place.distinct = None);
    }

    /// The lists of objects that make up much of a few documents, and the object that makes up most of each.
    fn record_paths(&self, path: &Path, number: usize, found: &mut Vec<Path>) {
        let (outer, total) = (&self.places[number], self.places[0].bytes);
        for (step, inner) in outer.inner.iter().filter(|(_, inner)| self.places[*inner].bytes * 5 >= total.max(1)) {
            let (path, place) = (path.with(step.clone()), &self.places[*inner]);
            if place.objects < 2 * self.documents || (self.documents > 1 && place.objects < 10 * self.documents) {
                self.record_paths(&path, *inner, found);
                continue;
            }
            let is_payload = |(_, member): &&(Step, usize)| {
                self.places[*member].objects == place.objects && self.places[*member].bytes * 4 >= place.bytes * 3
            };
            found.push(path.clone());
            found.extend(place.inner.iter().filter(is_payload).map(|(step, _)| path.with(step.clone())));
        }
    }
}

pub fn inspect(found: Sources, options: &LoadOptions) -> Result<Inspection> {
    let (mut censuses, mut tree) = (BTreeMap::<usize, Census>::new(), Tree::default());
    let (schemas, source_notes) = each_document(found, options, |mut visit| {
        visit.place_rows(|_, _, _, _| Ok(()))?;
        let (census, rows) = (
            censuses
                .entry(visit.root)
                .or_insert_with(|| Census { places: vec![Place::default()], ..Census::default() }),
            &visit.batch.rows,
        );
        let is_entry = |&row: &usize| {
            rows.form(rows.row(row).form()).slots.first().is_some_and(|slot| slot.role == SlotRole::EntryKey)
        };
        census.entries = rows.range(visit.number).filter(is_entry).map(|row| rows.row(row).node()).collect();
        census.documents += 1;
        visit.batch.parse(visit.item, &mut tree)?;
        census.count(&tree, ROOT, 0, true);
        if census.documents == OPEN_SEARCH {
            census.narrow_keys();
        }
        Ok(())
    })?;
    let mut inspection = Inspection { notes: source_notes, ..Inspection::default() };
    for (root, schema) in schemas.iter().enumerate() {
        inspection.tables.extend(TableCount::tree(schema));
        inspection.notes.extend(decisions(&Schema::new(&schema.root), schema, &options.rules));
        let Some(census) = censuses.get(&root) else { continue };
        inspection.documents += census.documents;
        inspection.likely_keys.extend(census.keys().into_iter().map(|(path, _)| path));
        if options.rules.records.is_none() {
            census.record_paths(&Path::default(), 0, &mut inspection.record_paths);
        }
        let is_plain_root =
            |(path, place): &(Path, usize)| path.steps.is_empty() && census.places[*place].types.keys().eq([&"object"]);
        inspection.paths.extend(census.paths().into_iter().filter(|entry| !is_plain_root(entry)).map(
            |(path, place)| {
                let Place { types, documents, filled_documents, example, .. } = &census.places[place];
                let [present, filled] =
                    [documents, filled_documents].map(|&count| count as f64 / census.documents as f64);
                PathStatistics {
                    table: schema.root.clone(),
                    path,
                    types: types.clone(),
                    documents: *documents,
                    present,
                    filled,
                    example: example.clone(),
                }
            },
        ));
    }
    Ok(inspection)
}
