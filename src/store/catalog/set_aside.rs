//! The bad documents that a load has passed over.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;
use xxhash_rust::xxh3::xxh3_128;

use crate::base::error::Result;
use crate::json::DuplicateCounter;
use crate::passes::BadDocument;
use crate::reconcile::SourceIndex;
use crate::rules::Rules;
use crate::rules::document::MaskKey;
use crate::schema::plan::Redactor;

#[derive(Serialize, Deserialize)]
pub struct Reject {
    pub source: String,
    pub line: u64,
    pub error: String,
    /// Without what the rules withhold.
    #[serde(skip)]
    pub text: Vec<u8>,
    pub load: i64,
    /// The same however often its source is loaded.
    pub hash: u128,
}

/// Tells equal bad texts of one source apart, and takes out of them what the rules withhold.
pub struct RejectCounter {
    equals: DuplicateCounter<(SourceIndex, u128)>,
    redactor: Option<Redactor>,
    mask_key: Option<MaskKey>,
}

impl RejectCounter {
    pub fn new(rules: &Rules) -> Result<Self> {
        Ok(Self {
            equals: DuplicateCounter::default(),
            redactor: Redactor::new(rules),
            mask_key: MaskKey::of(rules)?,
        })
    }

    pub fn reject(&mut self, source: &str, bad: &BadDocument, load: i64) -> Reject {
        let text_hash = xxh3_128(&bad.text);
        let repeat = u64::from(self.equals.count((bad.source, text_hash)));
        let mut identity = text_hash.to_le_bytes().to_vec();
        identity.extend(repeat.to_le_bytes());
        identity.extend(source.as_bytes());
        let text = match &mut self.redactor {
            Some(redactor) => redactor.source_text(&bad.text).unwrap_or_default(),
            None => bad.text.clone(),
        };
        Reject {
            source: source.to_owned(),
            line: bad.line,
            error: bad.error.message().to_owned(),
            text,
            load,
            hash: concealed(xxh3_128(&identity), self.mask_key.as_ref()),
        }
    }
}

/// The hash of a reject as it is stored.
pub(super) fn concealed(hash: u128, key: Option<&MaskKey>) -> u128 {
    key.map_or(hash, |key| {
        u128::from_le_bytes(key.conceal(&hash.to_le_bytes()))
    })
}

/// Rejects on their way to a commit. There may be more than memory holds.
pub struct RejectSpool {
    file: RefCell<BufWriter<SpooledTempFile>>,
    count: usize,
}

impl Default for RejectSpool {
    fn default() -> Self {
        Self {
            file: RefCell::new(BufWriter::new(SpooledTempFile::new(1 << 20))),
            count: 0,
        }
    }
}

impl RejectSpool {
    pub fn push(&mut self, reject: &Reject) -> Result<()> {
        let file = self.file.get_mut();
        serde_json::to_writer(&mut *file, &(reject, reject.text.len()))
            .map_err(std::io::Error::from)?;
        file.write_all(b"\n")?;
        file.write_all(&reject.text)?;
        self.count += 1;
        Ok(())
    }

    pub fn each(&self, mut visit: impl FnMut(&Reject) -> Result<()>) -> Result<()> {
        let mut file = self.file.borrow_mut();
        file.rewind()?;
        let mut reader = BufReader::new(file.get_mut());
        let mut head = String::new();
        for _ in 0..self.count {
            head.clear();
            reader.read_line(&mut head)?;
            let (mut reject, length): (Reject, usize) =
                serde_json::from_str(&head).map_err(std::io::Error::from)?;
            reject.text = vec![0; length];
            reader.read_exact(&mut reject.text)?;
            visit(&reject)?;
        }
        Ok(())
    }
}
