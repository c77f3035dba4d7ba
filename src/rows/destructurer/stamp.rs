//! `--lineage`: what a root row says of where its version came from.

use jiff::Timestamp;

use crate::schema::plan::StoredScalar;

#[derive(Debug)]
pub struct LineageStamp {
    pub load: i64,
    /// `None` if the log has lost the load.
    at: Option<String>,
    /// `None` for an unnamed stream.
    pub source: Option<String>,
}

impl LineageStamp {
    pub fn new(load: i64, at: Option<Timestamp>, source: Option<&str>) -> Self {
        Self {
            load,
            at: at.map(Self::spell),
            source: source.map(str::to_owned),
        }
    }

    /// All have the same length, so that they sort as text.
    pub fn spell(at: Timestamp) -> String {
        format!("{at:.6}")
    }

    /// In the order of `ColumnRole::LINEAGE`. Their text is appended to `text`.
    pub fn cells(&self, text: &mut Vec<u8>) -> [StoredScalar; 3] {
        let [at, source] = [&self.at, &self.source].map(|value| {
            value.as_ref().map_or(StoredScalar::Null, |value| {
                text.extend_from_slice(value.as_bytes());
                StoredScalar::text(text.len() - value.len()..text.len())
            })
        });
        [StoredScalar::Integer(self.load), at, source]
    }
}
