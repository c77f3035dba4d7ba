//! A *share* is those documents of a source that go to one table of a family. It is a source in its own right, whose
//! frames are kept in the spool, so that the passes of each table read only its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::Arc;

use super::bytes::{Bytes, Spooled};
use super::columns::ColumnKinds;
use super::reading::{Frame, ReadSummary, Sink};
use crate::base::error::{Error, Result};

/// Frames on their way to a share.
#[derive(Default)]
pub struct FrameBuffer {
    /// For each its line, its column or 0, its fault's place in `faults` from 1 or 0, its length, and its text.
    bytes: Vec<u8>,
}

impl FrameBuffer {
    /// `fault` is a position among the faults that the share will be given.
    pub fn push(&mut self, frame: &Frame, fault: Option<usize>) {
        let column = frame.column.unwrap_or(0);
        let fault = fault.map_or(0, |position| position as u64 + 1);
        for number in [frame.line, column, fault, frame.text.len() as u64] {
            self.bytes.extend(number.to_le_bytes());
        }
        self.bytes.extend(frame.text);
    }
}

/// The frames of a share so far.
pub struct ShareFrames(pub(super) Spooled);

impl ShareFrames {
    pub fn append(&mut self, frames: &FrameBuffer) -> Result<()> {
        Ok(self.0.write_all(&frames.bytes)?)
    }

    /// These frames, and then the others of the same source.
    pub fn followed_by(self, others: Self) -> Self {
        Self(self.0.followed_by(others.0))
    }
}

/// What a share has besides its frames.
pub struct ShareFacts {
    pub faults: Vec<Error>,
    /// What reading the whole source found.
    pub summary: ReadSummary,
    /// Those by which the cells of a table were read.
    pub column_kinds: Arc<ColumnKinds>,
}

impl ShareFacts {
    pub(super) fn replay(&self, frames: Bytes, sink: &mut Sink) -> Result<ReadSummary> {
        let mut frames = BufReader::with_capacity(64 << 10, frames);
        let mut text = Vec::new();
        while !frames.fill_buf()?.is_empty() {
            let mut head = [[0; 8]; 4];
            frames.read_exact(head.as_flattened_mut())?;
            let [line, column, fault, length] = head.map(u64::from_le_bytes);
            text.resize(length as usize, 0);
            frames.read_exact(&mut text)?;
            let fault = (fault as usize).checked_sub(1);
            sink(Frame {
                text: &text,
                line,
                column: (column > 0).then_some(column),
                fault: fault.map(|position| self.faults[position].clone()),
            })?;
        }
        Ok(self.summary.clone())
    }
}
