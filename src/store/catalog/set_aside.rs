//! What a load brought that is in no document: bad text, and the earlier values of repeated keys.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_128;

use super::ledger::Entry;
use crate::base::error::Result;
use crate::json::DuplicateCounter;
use crate::passes::BadDocument;
use crate::reconcile::SourceIndex;
use crate::rules::Rules;
use crate::rules::document::Overruled;
use crate::schema::plan::Redactor;

pub struct Reject<'a> {
    pub source: &'a str,
    pub line: u64,
    pub error: &'a str,
    /// Without what is excluded.
    pub text: Cow<'a, [u8]>,
    pub load: i64,
    /// The same however often its source is loaded.
    pub hash: u128,
}

/// Tells equal bad texts of one source apart, and takes out of them what is excluded.
pub struct RejectCounter {
    equals: DuplicateCounter<(SourceIndex, u128)>,
    redactor: Option<Redactor>,
}

impl RejectCounter {
    pub fn new(rules: &Rules) -> Self {
        Self {
            equals: DuplicateCounter::default(),
            redactor: Redactor::new(rules),
        }
    }

    pub fn reject<'a>(&mut self, source: &'a str, bad: &'a BadDocument, load: i64) -> Reject<'a> {
        let text_hash = xxh3_128(&bad.text);
        let repeat = u64::from(self.equals.count((bad.source, text_hash)));
        let hash = xxh3_128(
            &[
                &text_hash.to_le_bytes()[..],
                &repeat.to_le_bytes(),
                source.as_bytes(),
            ]
            .concat(),
        );
        let text = match &mut self.redactor {
            Some(redactor) => redactor.source_text(&bad.text).unwrap_or_default().into(),
            None => Cow::from(&bad.text),
        };
        Reject {
            source,
            line: bad.line,
            error: bad.error.message(),
            text,
            load,
            hash,
        }
    }
}

pub trait SetAside {
    /// Keeps each once.
    fn keep_reject(&self, reject: &Reject) -> Result<()>;

    /// Keeps the values that a document's repeated keys overrule, unless they are kept already.
    fn keep_overruled(&self, entry: &Entry, overruled: &Overruled) -> Result<()>;
}
