//! A document that is a row of columns. The thread that works on it writes it, and need not parse what it has written.

use std::sync::Arc;

use super::reading::Frame;
use crate::base::error::{Error, Result};
use crate::json::TreeBuilder;

/// Writes the row at a position of its batch, and returns what is wrong with it.
pub type RowComposer = Arc<dyn Fn(usize, &mut TreeBuilder) -> Option<Error> + Send + Sync>;

pub struct UnwrittenRow<'a> {
    pub composer: &'a RowComposer,
    pub position: usize,
    /// Its number in the source.
    pub line: u64,
    /// About how long its text is. Up to `LARGE_ROW_BYTES` it is the mean of its neighbours'.
    pub bytes: usize,
}

pub const LARGE_ROW_BYTES: usize = 1 << 20;

/// One document of a source.
pub enum SourcePiece<'a> {
    Frame(Frame<'a>),
    Row(&'a UnwrittenRow<'a>),
}

impl<'a> SourcePiece<'a> {
    pub fn of_text(text: &'a [u8], line: u64) -> Self {
        Self::Frame(Frame::composed(text, line, None))
    }
}

pub type RowSink<'a> = dyn FnMut(&UnwrittenRow) -> Result<()> + 'a;

impl UnwrittenRow<'_> {
    pub fn write<'b>(&self, builder: &'b mut TreeBuilder) -> Frame<'b> {
        builder.clear();
        let fault = (self.composer)(self.position, builder);
        Frame::composed(builder.written().text, self.line, fault)
    }
}
