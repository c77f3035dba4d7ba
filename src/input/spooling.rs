//! Copies a source into the spool, so that it can be read again.

use std::io::{self, Read, Write};

use super::body::SourceBody;
use super::bytes::{PARQUET_MAGIC, Spooled, peek};
use super::columns::ColumnKinds;
use super::options::{Dialect, ReadOptions};
use super::reading::Reading;
use super::share::{ShareFacts, ShareFrames};
use super::source::{Source, SourceContent};
use super::split;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::rules::Rules;

/// Gives the dialect of a stream that the destination knows by its name.
pub type Remembered<'a> = dyn Fn(&Source) -> Result<Option<Dialect>> + 'a;

impl<'a> Source<'a> {
    /// Copies a stream, or a file that is slow to decompress, so that it can be read again at little cost.
    pub fn spool(&mut self, options: &ReadOptions, monitor: &Monitor) -> Result<()> {
        self.spool_as(&|_| Ok(None), options, monitor)
    }

    fn spool_as(
        &mut self,
        remembered: &Remembered,
        options: &ReadOptions,
        monitor: &Monitor,
    ) -> Result<()> {
        let about = |error: Error| error.about(&self.label);
        #[cfg(feature = "parquet")]
        if self.content == SourceContent::ArrowBatches {
            let threads = crate::base::parallel::thread_count(self.threads);
            self.size = Some(self.body.hold_batches(threads, monitor).map_err(about)?);
            return Ok(());
        }
        let may_be_parquet = self.content == SourceContent::Parquet || self.could_be_parquet();
        if may_be_parquet
            && !self.is_stream()
            && self.body.first_bytes(monitor).map_err(about)? == PARQUET_MAGIC
        {
            self.content = SourceContent::Parquet;
            return Ok(());
        }
        // Parquet is not read in order, so it is unpacked once however quick that is.
        if self.content != SourceContent::Parquet
            && !self.body.is_worth_spooling().map_err(about)?
        {
            return Ok(());
        }
        let mut content = self.content;
        let may_be_json = self.is_stream()
            && !self.is_table()
            && options.encoding.is_none()
            && self.dialect.line_prefix.is_none();
        let reading = Reading {
            options,
            rules: &Rules::default(),
            column_kinds: &ColumnKinds::default(),
            monitor,
        };
        let (spooled, cut_short) = self.with_bytes(monitor, |mut plain| {
            if self.could_be_parquet() {
                let peeked = peek(plain, PARQUET_MAGIC.len() as u64);
                let (first, whole) = peeked.map_err(|error| about(error.into()))?;
                if first == PARQUET_MAGIC {
                    content = SourceContent::Parquet;
                }
                plain = whole;
            }
            if content == SourceContent::Parquet {
                return Ok((self.spool.copy(plain).map_err(about)?, None));
            }
            let mut plain = split::UntilRunaway::new(plain, may_be_json, options.skip_bad);
            let copied = self.copy_until_fault(&mut plain, remembered, &reading);
            let (copy, fault) = copied.map_err(about)?;
            let runaway = plain.is_cut_short().then(|| {
                Error::input("a string is longer than 1 GiB, or the nesting deeper than 256 levels")
            });
            Ok((copy, fault.or(runaway)))
        })?;
        self.content = content;
        self.size = Some(spooled.size());
        self.body = SourceBody::Spooled(spooled, cut_short);
        Ok(())
    }

    /// Stops once a trial of the copy shows a fault. Reading the copy then meets that fault,
    /// or an earlier one, as it would in the whole stream.
    fn copy_until_fault(
        &self,
        plain: &mut dyn Read,
        remembered: &Remembered,
        reading: &Reading,
    ) -> Result<(Spooled, Option<Error>)> {
        let mut copy = self.spool.start();
        let mut tried = self.stand_in();
        let may_be_endless = self.is_stream() && self.content == SourceContent::Text;
        let mut goal = if may_be_endless {
            split::FIRST_TRIAL
        } else {
            u64::MAX
        };
        loop {
            let mut more = plain.take(goal - copy.size());
            copy.extend(|out| Ok(io::copy(&mut more, out).map(drop)?))?;
            if copy.size() < goal {
                return Ok((copy, None));
            }
            let fault = split::find_fault(&copy, tried.is_table(), reading, |plain, sink| {
                tried.read_text(plain, reading, sink)
            });
            if fault.is_none() {
                goal = split::next_trial(goal, tried.is_table());
                continue;
            }
            match remembered(self) {
                Ok(Some(dialect)) if !tried.is_known => {
                    tried.dialect = tried.dialect.or(dialect);
                    tried.is_known = true;
                }
                Ok(_) => return Ok((copy, fault)),
                // Another load may hold the lock. This one will have to wait for that in any case.
                Err(_) => goal = split::next_trial(goal, tried.is_table()),
            }
        }
    }

    /// The source after `spool`, which no longer borrows a stream.
    pub fn into_spooled(
        mut self,
        remembered: &Remembered,
        options: &ReadOptions,
        monitor: &Monitor,
    ) -> Result<Source<'static>> {
        self.spool_as(remembered, options, monitor)?;
        Ok(self.into_owned())
    }

    /// The source without its borrow. A stream that has not been copied is lost.
    pub(super) fn into_owned(self) -> Source<'static> {
        let body = match self.body {
            SourceBody::File(file) => SourceBody::File(file),
            SourceBody::Spooled(copy, cut_short) => SourceBody::Spooled(copy, cut_short),
            #[cfg(feature = "parquet")]
            SourceBody::Batches(held) => SourceBody::Batches(held),
            SourceBody::Stream(_) => SourceBody::default(),
        };
        Source { body, ..self }
    }

    /// Makes this the source of a query's rows. `write` calls `write_row` with the column names, then with each row.
    pub fn spool_rows(&mut self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let spooled = self.spool.keep(write)?;
        self.size = Some(spooled.size());
        self.content = SourceContent::QueryRows;
        self.body = SourceBody::Spooled(spooled, None);
        Ok(())
    }

    /// A copy of the source's first bytes, once they are decompressed.
    pub fn head(&self, length: u64, monitor: &Monitor) -> Result<Source<'static>> {
        let copy = self.with_bytes(monitor, |plain| self.spool.copy(plain.take(length)))?;
        Ok(Source {
            body: SourceBody::Spooled(copy, None),
            ..self.stand_in()
        })
    }

    /// The start of one of its shares.
    pub fn no_frames(&self) -> ShareFrames {
        ShareFrames(self.spool.start())
    }

    /// A source that is known by all that this one is, and has only these frames.
    pub fn share(&self, frames: ShareFrames, facts: ShareFacts) -> Source<'a> {
        Source {
            label: self.label.clone(),
            path: self.path.clone(),
            folder: self.folder.clone(),
            argument: self.argument,
            later_argument: self.later_argument,
            repeat: self.repeat,
            age: self.age.clone(),
            size: self.size,
            is_known: self.is_known,
            is_alone: self.is_alone,
            skips_bad: self.skips_bad,
            content: self.content,
            body: SourceBody::Spooled(frames.0, None),
            share: Some(Box::new(facts)),
            ..Source::empty(&self.dialect, &self.spool)
        }
    }

    /// The bytes that one read takes. The `size` of a share is that of its whole source.
    pub fn bytes_to_read(&self) -> Option<u64> {
        match &self.body {
            SourceBody::Spooled(copy, _) if self.share.is_some() => Some(copy.size()),
            _ => self.size,
        }
    }

    /// A source that has no bytes, and would read them as this one does.
    fn stand_in(&self) -> Source<'static> {
        Source {
            label: self.label.clone(),
            path: self.path.clone(),
            content: self.content,
            ..Source::empty(&self.dialect, &self.spool)
        }
    }
}
