//! Documents in memory, which the passes read as they read a source.

use std::borrow::Cow;

use index_vec::IndexVec;

use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::input::{Frame, ReadSummary, Sink};
use crate::passes::{Feed, ReadJob, SourceJob};
use crate::reconcile::SourceIndex;

pub struct Text<'t> {
    pub text: Cow<'t, [u8]>,
    pub line: u64,
    pub column: Option<u64>,
    pub fault: Option<Error>,
}

impl<'t> Text<'t> {
    /// A document that has been cut out of its source, so that offsets in it mean nothing.
    pub fn whole(text: &'t [u8], line: u64) -> Self {
        Self {
            text: Cow::Borrowed(text),
            line,
            column: None,
            fault: None,
        }
    }

    pub fn of(frame: Frame) -> Self {
        Self {
            text: Cow::Owned(frame.text.to_vec()),
            line: frame.line,
            column: frame.column,
            fault: frame.fault,
        }
    }

    pub fn frame(&self) -> Frame<'_> {
        Frame {
            text: &self.text,
            line: self.line,
            column: self.column,
            fault: self.fault.clone(),
        }
    }
}

#[derive(Default)]
pub struct Texts<'t> {
    /// They were read from nothing but white space.
    pub is_blank: bool,
    jobs: IndexVec<SourceIndex, SourceJob>,
    texts: IndexVec<SourceIndex, Vec<Text<'t>>>,
    monitor: Monitor,
}

impl<'t> Texts<'t> {
    pub fn add_source(&mut self, label: &str, seed: Option<String>, texts: Vec<Text<'t>>) {
        self.jobs.push(SourceJob {
            label: label.to_owned(),
            seed,
            known: None,
        });
        self.texts.push(texts);
    }

    pub fn bytes(&self) -> u64 {
        let texts = self.texts.iter().flatten();
        texts.map(|text| text.text.len() as u64).sum()
    }

    /// A scheduler gives each task one core.
    pub fn feed(&self) -> Feed<'_> {
        Feed {
            jobs: &self.jobs,
            reader: self,
            threads: 1,
            monitor: &self.monitor,
        }
    }
}

impl ReadJob for Texts<'_> {
    fn read(&self, source: SourceIndex, sink: &mut Sink) -> Result<ReadSummary> {
        for text in &self.texts[source] {
            sink(text.frame())?;
        }
        Ok(ReadSummary::default())
    }

    fn size(&self, _: SourceIndex) -> Option<u64> {
        None
    }
}
