//! What a row is recognised by, and what other rows point at it with.

use crate::base::value::Value;
use crate::json::hash::{self, Digest, HashKind};

/// The content hashes of a batch's rows.
#[derive(Debug, Default)]
pub(super) struct RowHashes {
    /// The bytes of one digest.
    length: usize,
    digests: Vec<u8>,
    /// For each row a line feed and its hash in hex, ready to be hashed into its children's.
    lines: Vec<u8>,
}

impl RowHashes {
    pub fn resize(&mut self, kind: HashKind, rows: usize) {
        self.length = hash::digest_length(kind);
        self.digests.resize(rows * self.length, 0);
        self.lines.resize(rows * self.line_length(), b'\n');
    }

    #[inline]
    fn line_length(&self) -> usize {
        1 + 2 * self.length
    }

    #[inline]
    pub fn set(&mut self, row: usize, digest: &Digest) {
        let line_length = self.line_length();
        digest.write_hex(&mut self.lines[row * line_length..][1..line_length]);
        digest.write(&mut self.digests[row * self.length..][..self.length]);
    }

    #[inline]
    pub fn get(&self, row: usize) -> ContentHash<'_> {
        ContentHash { hashes: self, row }
    }
}

/// The hash of a row's content and its place. Documents and shared objects are recognised by it.
#[derive(Clone, Copy)]
pub struct ContentHash<'b> {
    hashes: &'b RowHashes,
    row: usize,
}

impl<'b> ContentHash<'b> {
    #[inline]
    pub fn bytes(self) -> &'b [u8] {
        let length = self.hashes.length;
        &self.hashes.digests[self.row * length..][..length]
    }

    #[inline]
    pub fn hex(self) -> &'b [u8] {
        &self.line()[1..]
    }

    #[inline]
    pub(super) fn line(self) -> &'b [u8] {
        let length = self.hashes.line_length();
        &self.hashes.lines[self.row * length..][..length]
    }
}

/// What a row has in `__id__`, and other rows in `__parent_id__`, `__root_id__` or `__child_id__` to point at it.
#[derive(Clone, Copy)]
pub enum RowLink<'b> {
    Hash(ContentHash<'b>),
    /// Under `--ids integer`. It is 0 until the destination has given the row its number.
    Number(i64),
}

impl<'b> RowLink<'b> {
    #[inline]
    pub fn value(self) -> Value<'b> {
        match self {
            Self::Hash(hash) => Value::Text(hash.hex()),
            Self::Number(number) => Value::Integer(number),
        }
    }
}
