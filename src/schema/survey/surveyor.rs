//! Looks at each document once: counts it in a survey, and works out what identifies it.

use std::num::NonZeroI64;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_128;

use super::conversions::ConversionCheck;
use super::key_aliases::{KeyAliases, OtherIds};
use super::walk::{SurveyWalk, unwound_lists};
use super::whole::Survey;
use crate::base::error::{Error, Result, Violations};
use crate::json::hash::{self, ShortDigest};
use crate::json::{DocumentText, ROOT, Tree, write_canonical};
use crate::rules::Path;
use crate::rules::document::deletion::is_tombstone;
use crate::rules::document::identity::{Key, NaturalHash, write_natural_id, write_root_tail};
use crate::rules::document::unavailable::{has_placeholder, is_change_feed};
use crate::rules::document::{Recency, VersionField, overruled_values};
use crate::schema::plan::{Converter, Plan, Prepared, Preparer, TimeTypes};

/// What tells a document from the others. A load keeps one for each document, so it is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Identity {
    /// The start of the id that it has if no equal document comes before it.
    pub id: [u8; 16],
    /// With a key the start of the hash of its content, and else the hash of its natural id, or zeros.
    detail: [u8; 16],
}

impl Identity {
    pub(crate) fn keyed(id: ShortDigest, content: ShortDigest) -> Self {
        Self {
            id,
            detail: content,
        }
    }

    pub(crate) fn unkeyed(id: ShortDigest, natural: Option<NaturalHash>) -> Self {
        Self {
            id,
            detail: i128::from(natural.map_or(0, |natural| natural.0.get())).to_le_bytes(),
        }
    }

    /// Whether two versions of a document are the same. With a key their ids may differ, by how it is spelled.
    pub(crate) fn is_same_version(&self, other: &Self, is_keyed: bool) -> bool {
        self.detail == other.detail && (is_keyed || self.id == other.id)
    }

    /// The start of the hash of the content. Call it only where there is a key.
    pub(crate) fn content(&self) -> &ShortDigest {
        &self.detail
    }

    /// The hash of the natural id. Call it only where there is no key.
    pub(crate) fn natural(&self) -> Option<NaturalHash> {
        NonZeroI64::new(i128::from_le_bytes(self.detail) as i64).map(NaturalHash)
    }
}

/// What else there is to know about a document. For most, nothing.
#[derive(Debug, Default)]
pub struct Remarks {
    pub(crate) prepared: Prepared,
    pub(crate) recency: Option<Recency>,
    pub(crate) other_ids: OtherIds,
    /// It is a patch, or a change event with a placeholder for a value that has not changed.
    pub(crate) is_incomplete: bool,
    /// The earlier values of repeated keys.
    pub(crate) overruled: Vec<(Path, Vec<u8>)>,
}

impl Remarks {
    /// Whether the document only says that its key is deleted. It is not in the survey, and is not to be shredded.
    pub fn is_deletion(&self) -> bool {
        self.prepared.is_deletion
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.recency.is_none()
            && self.other_ids == OtherIds::default()
            && !self.is_incomplete
            && self.overruled.is_empty()
            && self.prepared.retyped.is_empty()
            && !self.prepared.is_reshaped
            && !self.prepared.is_deletion
    }
}

/// The texts that a document's identity is hashed from, in `Surveyor::texts`.
struct Unhashed {
    content: Range<usize>,
    key: Option<Range<usize>>,
    tail: Range<usize>,
    natural: Option<NaturalHash>,
}

/// What is wanted of pass 1. A caller that needs only one half saves the time of the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    All,
    /// The identities mean nothing, and nor do the ids of rows that are made with them.
    Survey,
    /// The identities tell only different texts apart, and the ids of rows that are made with them mean nothing.
    Rough,
    /// The survey stays as it was.
    Identities,
}

/// Pass 1 on one thread.
pub struct Surveyor<'p> {
    plan: &'p Plan,
    preparer: Preparer<'p>,
    conversions: ConversionCheck<'p>,
    key: Option<Key>,
    aliases: KeyAliases<'p>,
    version_field: Option<VersionField<'p>>,
    is_change_feed: bool,
    times: TimeTypes,
    survey: Survey,
    /// The next document's place in the input. Only the choice of examples depends on it.
    pub(crate) position: u64,
    aim: Aim,
    texts: Vec<u8>,
    unhashed: Vec<Unhashed>,
    scratch: Vec<u8>,
}

impl<'p> Surveyor<'p> {
    /// Goes on from a survey, which is usually [`Survey::new`].
    pub fn new(plan: &'p Plan, survey: Survey) -> Self {
        let mut key = Key::new(&plan.rules.key);
        let stored_key = plan.stored_under.as_ref().map(|rules| &rules.key);
        if stored_key != Some(&plan.rules.key) {
            let has_text_cells = |path: &_| plan.column_kinds.has_text_cells(path, &plan.rules);
            key = key.map(|key| key.refusing_nan(has_text_cells));
        }
        Self {
            plan,
            preparer: Preparer::new(plan),
            conversions: ConversionCheck::new(plan),
            key,
            aliases: KeyAliases::new(plan),
            version_field: VersionField::of(&plan.rules),
            is_change_feed: plan.stored_under.is_none() && is_change_feed(&plan.rules),
            times: plan.times_to_find(),
            survey,
            position: 0,
            aim: Aim::All,
            texts: Vec::new(),
            unhashed: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub(crate) fn with_aim(self, aim: Aim) -> Self {
        Self { aim, ..self }
    }

    /// Takes the JSON text of one document. A bad one is an error, and leaves no trace.
    pub fn observe(&mut self, json: &[u8], seed: Option<&str>) -> Result<Remarks> {
        self.observe_text(json.into(), seed)
    }

    pub(crate) fn observe_text(
        &mut self,
        json: DocumentText,
        seed: Option<&str>,
    ) -> Result<Remarks> {
        let observed = match self.preparer.prepare(json) {
            Ok(prepared) => self.observe_prepared(prepared, seed),
            // It could not be read, so there is nothing more to check.
            Err(error) if error.violations().is_empty() => return Err(error),
            Err(error) => Err(error),
        };
        observed.map_err(|error| self.with_all_violations(error))
    }

    /// A document may be bad in several ways, and a dry run lists them all.
    #[cold]
    fn with_all_violations(&self, first: Error) -> Error {
        let tree = &self.preparer.tree;
        let mut others = self.conversions.misfits(tree);
        others.extend(
            self.key
                .as_ref()
                .and_then(|key| key.write(tree, &mut Vec::new()).err()),
        );
        others.extend(
            self.version_field
                .as_ref()
                .and_then(|field| field.read(tree).err()),
        );
        let causes = [&first]
            .into_iter()
            .chain(&others)
            .flat_map(Violations::causes_of);
        let causes = causes.collect();
        first.with_violations(causes)
    }

    #[inline]
    fn observe_prepared(&mut self, prepared: Prepared, seed: Option<&str>) -> Result<Remarks> {
        let tree = &self.preparer.tree;
        let is_tombstone = prepared.is_deletion && is_tombstone(tree);
        let recency = match &self.version_field {
            _ if is_tombstone => None,
            // A stored document need not have the field.
            Some(field) if self.plan.stored_under.is_some() => field.read(tree).ok().flatten(),
            Some(field) => field.read(tree)?,
            None => None,
        };
        let start = self.texts.len();
        let mut key = None;
        let mut natural = None;
        self.scratch.clear();
        if let Some(fields) = &self.key {
            // A tombstone deletes the empty key, which no document has.
            if !is_tombstone {
                self.aliases.write(fields, tree, &mut self.texts)?;
            }
            key = Some(start..self.texts.len());
        } else if write_natural_id(tree, &mut self.scratch) {
            natural = Some(NaturalHash::of(&self.scratch, seed));
        }
        if !prepared.is_deletion
            && let Some(misfit) = self.conversions.misfits(tree).into_iter().next()
        {
            return Err(misfit);
        }

        let content_start = self.texts.len();
        match self.aim {
            Aim::Survey => {}
            Aim::Rough => self.texts.extend(xxh3_128(tree.text()).to_le_bytes()),
            Aim::All | Aim::Identities => write_canonical(tree, ROOT, &mut self.texts),
        }
        let content = content_start..self.texts.len();
        let keyed_table = key.as_ref().map(|_| self.plan.schema.root.as_str());
        write_root_tail(keyed_table, seed, &mut self.texts);
        let other_ids = match key.clone() {
            Some(key) => self
                .aliases
                .ids(&self.texts[key], &self.texts[content.end..]),
            None => OtherIds::default(),
        };
        self.unhashed.push(Unhashed {
            tail: content.end..self.texts.len(),
            content,
            key,
            natural,
        });

        let mut remarks = Remarks {
            prepared,
            recency,
            other_ids,
            ..Remarks::default()
        };
        if remarks.is_deletion() {
            self.survey.effects.deletions += 1;
            return Ok(remarks);
        }
        let mut walk = SurveyWalk {
            converter: Converter::new(tree, self.plan.dates, &mut self.scratch),
            conversions: &self.conversions,
            folding: &self.survey.folding,
            position: self.survey.has_details.then_some(self.position),
            keeps_positions: self.survey.keeps_positions,
            unwound_lists: unwound_lists(tree, &self.survey.folding),
            times: self.times,
        };
        if self.aim != Aim::Identities {
            walk.count(ROOT, &mut self.survey.root, false)?;
        }
        self.position += 1;
        remarks.is_incomplete =
            self.plan.is_patch(tree) || (self.is_change_feed && has_placeholder(tree));
        remarks.overruled = overruled_values(tree);
        Ok(remarks)
    }

    /// The last good document, as the rules left it.
    pub(crate) fn document(&self) -> &Tree {
        &self.preparer.tree
    }

    /// The identities of the good documents since the last call. Many at once are quicker to hash.
    pub fn take_identities(&mut self) -> Vec<Identity> {
        let text = |range: &Range<usize>| &self.texts[range.clone()];
        let mut messages = Vec::with_capacity(self.unhashed.len());
        for document in &self.unhashed {
            let head = document.key.as_ref().unwrap_or(&document.content);
            messages.push([text(head), text(&document.tail), &[]]);
        }
        if self.key.is_some() {
            for document in &self.unhashed {
                messages.push([text(&document.content), &[], &[]]);
            }
        }
        let digests = hash::digest_all(self.plan.hash(), &messages);
        let (ids, contents) = digests.split_at(self.unhashed.len());
        let mut identities = Vec::with_capacity(ids.len());
        for (position, document) in self.unhashed.drain(..).enumerate() {
            identities.push(match contents.get(position) {
                Some(content) => Identity::keyed(ids[position].short(), content.short()),
                None => Identity::unkeyed(ids[position].short(), document.natural),
            });
        }
        self.texts.clear();
        identities
    }

    /// The survey with every good document in it.
    pub fn finish(mut self) -> Survey {
        self.survey.effects.merge(self.preparer.effects);
        self.survey
    }
}
