//! The list of a root's documents: their ids, their order, and where they came from.

use crate::base::value::Value;
use crate::json::hash::{ShortDigest, from_hex};
use crate::reconcile::{DocumentId, SourceId};
use crate::rules::document::identity::NaturalHash;
use crate::schema::survey::Identity;

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub document: DocumentId,
    /// The hash that it is recognised by, in hex. It is also the id of its root row, unless that is `root_row`.
    pub id: String,
    /// Under `--ids integer`.
    pub root_row: Option<i64>,
    /// With a key, the hash of its content. With a repeat, the id that it would have without.
    pub digest: Option<Vec<u8>>,
    pub natural_id: Option<String>,
    pub seed: Option<String>,
    pub repeat: u32,
    /// Without shared rows.
    pub row_count: u64,
    pub source: SourceId,
    pub line: u64,
    pub changed_load: i64,
    pub is_damaged: bool,
    /// If it has no root row, that is damage too, and no deletion by the user.
    pub is_lost: bool,
}

pub fn short(digest: &[u8]) -> ShortDigest {
    digest.first_chunk().copied().unwrap_or_default()
}

impl Entry {
    /// What its root row has in `__id__`.
    #[inline]
    pub fn root_id(&self) -> Value<'_> {
        self.root_row
            .map_or(Value::Text(self.id.as_bytes()), Value::Integer)
    }

    /// How messages name the document.
    pub fn label(&self) -> String {
        match self.root_row {
            Some(number) => format!("{number} ({})", self.id),
            None => self.id.clone(),
        }
    }

    pub fn natural_hash(&self) -> Option<NaturalHash> {
        let id = self.natural_id.as_ref()?;
        Some(NaturalHash::of(id.as_bytes(), self.seed.as_deref()))
    }

    /// What a survey of the document would give.
    pub fn identity(&self) -> Identity {
        let hex = self.id.as_bytes().get(..32);
        // An edited id gives zeros, which match no document.
        let id = hex.and_then(from_hex).unwrap_or_default();
        match &self.digest {
            Some(first_copy) if self.repeat > 0 => {
                Identity::unkeyed(short(first_copy), self.natural_hash())
            }
            Some(content) => Identity::keyed(id, short(content)),
            None => Identity::unkeyed(id, self.natural_hash()),
        }
    }
}
