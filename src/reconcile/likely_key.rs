//! New sources without natural ids that look like a later version of what is there: by a field that is unique
//! in each and shares its values, or by the list in their wrapper.

use foldhash::{HashMap, HashSet};

use super::ambiguity::Ambiguity;
use super::changes::PossibleKey;
use super::incoming::{Incoming, IncomingId, SourceIndex};
use super::policy::{Mode, Policy};
use super::stored::Stored;
use crate::rules::{Duplicates, Path};
use crate::schema::survey::KeyName;

/// The ids of who did something, which an event has although it is not that person or thing.
const ACTORS: [&str; 24] = [
    "person",
    "employee",
    "student",
    "patient",
    "subscriber",
    "sender",
    "recipient",
    "tenant",
    "user",
    "customer",
    "account",
    "member",
    "player",
    "author",
    "owner",
    "actor",
    "visitor",
    "anonymous",
    "distinct",
    "client",
    "session",
    "device",
    "sensor",
    "host",
];

/// The values that earlier documents have in one field; `None` once one has come twice.
type EarlierValues = Option<HashSet<u64>>;

pub struct KeySearch<'a> {
    incoming: &'a Incoming,
    stored: &'a Stored,
    policy: &'a Policy,
    earlier: HashMap<&'a Path, EarlierValues>,
    earlier_lists: &'a [Vec<u64>],
}

/// How many of a source's possible keys are worth a look at the documents.
const MOST_POSSIBLE_KEYS: usize = 2;

/// Whether two lists, each as the hashes of its elements, are mostly the same.
pub fn share_most_items(earlier: &[u64], later: &[u64]) -> bool {
    let earlier: HashSet<u64> = earlier.iter().copied().collect();
    let distinct: HashSet<u64> = later.iter().copied().collect();
    let shared = distinct.intersection(&earlier).count();
    shared >= 2 && shared * 2 > later.len().min(earlier.len())
}

/// Whether a field is named as the id of the table's own documents.
pub fn is_own_id(field: &Path, table: &str) -> bool {
    let name = field.joined("_").to_ascii_lowercase();
    let thing = ["uuid", "guid", "id"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending));
    let thing = thing.unwrap_or(&name).trim_end_matches(['_', '-', ' ']);
    let actor = ACTORS.iter().find(|&actor| thing.ends_with(actor));
    let table = table.to_ascii_lowercase();
    KeyName::of(field) == KeyName::Id
        && actor.is_none_or(|actor| table.trim_end_matches('s').ends_with(actor))
}

/// The fields that tell a source's documents apart, if all of them were looked at.
fn unique_fields(incoming: &Incoming, source: SourceIndex) -> Vec<&(Path, Vec<u64>)> {
    let values = &incoming.sources[source].values;
    if values.documents() == incoming.good(source).count() {
        values.identifying().collect()
    } else {
        Vec::new()
    }
}

pub fn has_own_key(incoming: &Incoming, source: SourceIndex, policy: &Policy) -> bool {
    let has_several = incoming.sources[source].values.documents() > 1;
    let is_key = |(field, _): &(Path, _)| is_own_id(field, &policy.table);
    has_several && unique_fields(incoming, source).into_iter().any(is_key)
}

/// Whether a load could ask about a key at all.
pub fn looks_for_keys(policy: &Policy) -> bool {
    !policy.is_keyed()
        && matches!(policy.mode, Mode::Merge | Mode::Sync)
        && policy.duplicates != Some(Duplicates::Keep)
}

impl<'a> KeySearch<'a> {
    pub fn new(stored: &'a Stored, incoming: &'a Incoming, policy: &'a Policy) -> Self {
        let mut earlier = HashMap::default();
        for (field, values) in &stored.key_values {
            let distinct: HashSet<u64> = values.iter().copied().collect();
            earlier.insert(field, (distinct.len() == values.len()).then_some(distinct));
        }
        Self {
            incoming,
            stored,
            policy,
            earlier,
            earlier_lists: &stored.lists,
        }
    }

    /// `new` are the source's added documents. `is_explained` says that none equals another source's by chance.
    pub fn check(
        &mut self,
        source: SourceIndex,
        new: &[IncomingId],
        is_explained: bool,
    ) -> Result<Vec<PossibleKey>, Ambiguity> {
        let mut possible: Vec<PossibleKey> = Vec::new();
        let is_first_and_last = self.stored.count == 0 && self.incoming.sources.len() == 1;
        if !looks_for_keys(self.policy) || new.is_empty() || is_first_and_last {
            return Ok(possible);
        }
        // What a known source held says more, and under `--sync` a deleted file may be giving way to this one.
        let mode = self.policy.mode_of(source);
        let takes_over = mode == Mode::Sync && self.has_emptied_source();
        let is_new =
            self.stored.sources[source].held.is_empty() && !takes_over && mode != Mode::Append;
        self.check_list(source, new[0], is_new)?;
        let fields = unique_fields(self.incoming, source);
        let mut good = Vec::new();
        if !fields.is_empty() {
            good.extend(self.incoming.good(source));
        }
        let is_added = |position: &usize| new.binary_search(&good[*position]).is_ok();
        if is_new {
            let mut has_fresh_id = false;
            let mut suspect = None;
            for (field, values) in &fields {
                let earlier = self.earlier.get(field).and_then(Option::as_ref);
                let earlier_count = earlier.map_or(0, HashSet::len);
                let is_shared = |position: &usize| {
                    earlier.is_some_and(|earlier| earlier.contains(&values[*position]))
                };
                let shared: Vec<usize> =
                    (0..good.len()).filter(is_added).filter(is_shared).collect();
                has_fresh_id |=
                    shared.is_empty() && earlier.is_some() && is_own_id(field, &self.policy.table);
                let Some(first) = shared.first().map(|&position| good[position]) else {
                    continue;
                };
                let count = shared.len() as u64;
                if suspect.is_none()
                    && self.is_likely(field, good.len(), earlier_count, shared.len(), is_explained)
                {
                    // A `name` that is unique only by chance shows that a `customer_id` beside it is the key.
                    let is_id = |field: &Path| KeyName::of(field) == KeyName::Id;
                    let id = possible
                        .iter()
                        .find(|key| is_id(&key.field) && !is_id(field));
                    let field = id.map_or(field, |key| &key.field).clone();
                    suspect = Some(Ambiguity::SameKey {
                        field,
                        count,
                        first,
                    });
                }
                let smaller = good.len().min(earlier_count);
                if shared.len() >= 2 && shared.len() * 2 >= smaller {
                    possible.push(PossibleKey {
                        source,
                        field: field.clone(),
                        count,
                        first,
                    });
                }
            }
            if let Some(ambiguity) = suspect.filter(|_| !has_fresh_id) {
                return Err(ambiguity);
            }
            possible.truncate(if has_fresh_id { 0 } else { MOST_POSSIBLE_KEYS });
        }
        if source != self.incoming.sources.last_idx() {
            self.remember(&fields, (0..good.len()).filter(is_added));
        }
        Ok(possible)
    }

    fn has_emptied_source(&self) -> bool {
        let mut sources = self.incoming.sources.iter().zip(&self.stored.sources);
        sources.any(|(incoming, stored)| incoming.arrivals.is_empty() && !stored.held.is_empty())
    }

    /// Uniqueness among very few documents says little, so the plainer the name, the more it takes.
    fn is_likely(
        &self,
        field: &Path,
        documents: usize,
        earlier: usize,
        shared: usize,
        is_explained: bool,
    ) -> bool {
        let smaller = documents.min(earlier);
        let name = KeyName::of(field);
        if is_own_id(field, &self.policy.table) {
            smaller >= 2 || earlier >= 20
        } else if !is_explained {
            // Some documents are equal to earlier ones, as in a dump that is taken again.
            smaller >= if name <= KeyName::Code { 2 } else { 20 }
        } else if name == KeyName::Label {
            let label = field.joined("_").to_ascii_lowercase();
            let names_actor = ACTORS.iter().any(|actor| label.contains(actor));
            !names_actor && smaller >= 20 && shared * 10 >= documents.max(earlier) * 9
        } else {
            name == KeyName::Code && smaller >= 10 && shared * 2 >= smaller
        }
    }

    fn remember(
        &mut self,
        fields: &[&'a (Path, Vec<u64>)],
        added: impl Iterator<Item = usize> + Clone,
    ) {
        let is_first = self.earlier.is_empty() && self.stored.count == 0;
        for (field, earlier) in &mut self.earlier {
            if !fields.iter().any(|(unique, _)| unique == *field) {
                *earlier = None;
            }
        }
        for (field, values) in fields {
            let earlier = self
                .earlier
                .entry(field)
                .or_insert_with(|| is_first.then(HashSet::default));
            let fresh: HashSet<u64> = added.clone().map(|position| values[position]).collect();
            if earlier
                .as_mut()
                .is_some_and(|earlier| !fresh.into_iter().all(|value| earlier.insert(value)))
            {
                *earlier = None;
            }
        }
    }

    fn check_list(
        &mut self,
        source: SourceIndex,
        arrival: IncomingId,
        is_new: bool,
    ) -> Result<(), Ambiguity> {
        let lists = &self.incoming.sources[source].lists;
        let earlier = std::mem::replace(&mut self.earlier_lists, lists);
        let mut pairs = earlier.iter().zip(lists);
        match pairs.position(|(earlier, later)| is_new && share_most_items(earlier, later)) {
            Some(list) => Err(Ambiguity::SameList { arrival, list }),
            None => Ok(()),
        }
    }
}
