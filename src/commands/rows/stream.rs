//! Cuts a stream into stretches that are held in memory, so that each can go through both passes.

use std::ops::Range;

use crate::base::error::{Error, Result};
use crate::input::{Frame, ReadSummary, Sink};
use crate::passes::ReadJob;
use crate::reconcile::SourceIndex;

/// Maps are detected from the stretch in which they first occur, so a longer one judges better and prints later.
const STRETCH_BYTES: usize = 1 << 20;

struct HeldFrame {
    text: Range<usize>,
    line: u64,
    column: Option<u64>,
    fault: Option<Error>,
}

#[derive(Default)]
pub struct StreamStretch {
    text: Vec<u8>,
    frames: Vec<HeldFrame>,
    /// How the stream ended, if it did here.
    end: Option<Result<ReadSummary>>,
}

impl ReadJob for StreamStretch {
    fn read(&self, _source: SourceIndex, sink: &mut Sink) -> Result<ReadSummary> {
        for held in &self.frames {
            sink(Frame {
                text: &self.text[held.text.clone()],
                line: held.line,
                column: held.column,
                fault: held.fault.clone(),
            })?;
        }
        self.end.clone().unwrap_or(Ok(ReadSummary::default()))
    }

    fn size(&self, _source: SourceIndex) -> Option<u64> {
        None
    }
}

/// Reads the one source of `stream`. If that fails, so does reading the last stretch, after its documents.
pub fn each_stretch(
    stream: &dyn ReadJob,
    mut each: impl FnMut(&StreamStretch) -> Result<()>,
) -> Result<()> {
    let mut stretch = StreamStretch::default();
    let end = stream.read(SourceIndex::new(0), &mut |frame| {
        if stretch.text.len() >= STRETCH_BYTES {
            each(&std::mem::take(&mut stretch))?;
        }
        let start = stretch.text.len();
        stretch.text.extend_from_slice(frame.text);
        stretch.frames.push(HeldFrame {
            text: start..stretch.text.len(),
            line: frame.line,
            column: frame.column,
            fault: frame.fault,
        });
        Ok(())
    });
    stretch.end = Some(end);
    each(&stretch)
}
