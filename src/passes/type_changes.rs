//! Keys that one input has under several types: documents whose type has changed, or types that each count their own ids.
//!
//! Loading a folder must leave what loading its files one by one does, so only the last type of a document counts.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use super::sorter::{LastTypes, Sorter};
use super::version_facts::VersionFacts;
use super::whole_input::WholeInput;
use crate::base::error::Result;
use crate::reconcile::{FieldHashes, keep_most_values};
use crate::rules::document::VersionField;
use crate::rules::{FamilyRole, Rules};

/// Finds the ids that have several types. It knows an id by its hash, and a type by a number.
#[derive(Default)]
pub struct SharedIds {
    /// The type of each id, and the position of its source, as they were last seen.
    last: HashMap<u64, (u32, u32)>,
    /// Those with several types, each of which may be one document.
    pub contested: HashSet<u64>,
    /// Some id is that of two documents.
    pub are_certain: bool,
    /// Versions of a document can be in two sources, and can be in one.
    are_versions_apart: bool,
    are_versions_together: bool,
}

impl SharedIds {
    /// `may_move` says that a key which changes its type could be one document.
    pub fn new(rules: &Rules, may_move: bool) -> Self {
        Self {
            are_versions_apart: may_move,
            are_versions_together: may_move && VersionField::of(rules).is_some(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, ids: &[u64], type_number: usize, source: usize) {
        let (type_number, source) = (type_number as u32, source as u32);
        for &id in ids {
            if self.are_certain {
                return;
            }
            match self.last.insert(id, (type_number, source)) {
                Some((earlier, _)) if earlier == type_number => {}
                Some((_, other)) if other != source && self.are_versions_apart => {
                    self.contested.insert(id);
                }
                Some(_) if self.are_versions_together => _ = self.contested.insert(id),
                Some(_) => self.are_certain = true,
                None => {}
            }
        }
    }

    /// Frees what only `add` needs.
    pub fn finish(&mut self) {
        self.last = HashMap::default();
    }
}

/// The version of a key that counts so far.
struct LastVersion {
    role: FamilyRole,
    facts: VersionFacts,
    /// The positions of its changes of type, among those of all keys.
    changes: Vec<usize>,
}

impl LastVersion {
    /// `changes` gets the values before and after a change of type.
    fn follow_with(
        &mut self,
        role: FamilyRole,
        facts: VersionFacts,
        changes: &mut Vec<(FieldHashes, FieldHashes)>,
    ) {
        let is_newer = facts.supersedes(&self.facts);
        if role != self.role {
            let (known, brought) = (self.facts.values.clone(), facts.values.clone());
            self.changes.push(changes.len());
            changes.push(if is_newer {
                (known, brought)
            } else {
                (brought, known)
            });
        }
        if is_newer {
            (self.role, self.facts) = (role, facts);
        }
    }
}

#[derive(Default)]
pub struct TypeChanges {
    pub last_types: LastTypes,
    /// How many keys have documents of several types that are unlike each other.
    pub unlike: usize,
}

impl TypeChanges {
    /// Reads the input again, and compares the versions of the `contested` ids.
    pub fn among(input: &WholeInput, contested: &HashSet<u64>) -> Result<Self> {
        let mut keys: HashMap<Vec<u8>, LastVersion> = HashMap::default();
        let mut values = Vec::new();
        let none = LastTypes::default();
        input.each_chunk(
            || Sorter::new(input, &none),
            |sorter, chunk| sorter.versions(chunk, contested),
            |versions| {
                for (key, role, facts) in versions {
                    match keys.entry(key) {
                        Entry::Occupied(mut last) => {
                            last.get_mut().follow_with(role, facts, &mut values)
                        }
                        Entry::Vacant(first) => {
                            first.insert(LastVersion {
                                role,
                                facts,
                                changes: Vec::new(),
                            });
                        }
                    }
                }
                Ok(())
            },
        )?;
        let are_alike = keep_most_values(&values);
        let mut changes = Self::default();
        for (key, last) in keys
            .into_iter()
            .filter(|(_, last)| !last.changes.is_empty())
        {
            match last.changes.iter().all(|&change| are_alike[change]) {
                true => _ = changes.last_types.insert(key, last.role),
                false => changes.unlike += 1,
            }
        }
        Ok(changes)
    }

    /// Whether each type counts its own ids, so that the few documents which are alike are so by chance.
    pub fn are_by_chance(&self) -> bool {
        self.unlike > 0 && self.unlike >= self.last_types.len()
    }
}
