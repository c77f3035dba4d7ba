//! Documents set aside on disk, to be turned into rows later.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Batch, Job, Lane, What};
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::monitor::Monitor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    offset: u64,
    length: u32,
    seed: u32,
}

#[derive(Default)]
pub struct Stash {
    file: Option<BufWriter<File>>,
    length: u64,
    seeds: HashMap<Option<String>, u32>,
}

fn in_temporary_folder(error: std::io::Error) -> Error {
    Error::from(error).about("a file in the temporary folder (TMPDIR)")
}

impl Stash {
    pub fn put(&mut self, text: &[u8], seed: Option<&str>) -> Result<Ticket> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(BufWriter::new(tempfile::tempfile().map_err(in_temporary_folder)?)),
        };
        file.write_all(text).map_err(in_temporary_folder)?;
        let seed_count = self.seeds.len() as u32;
        let ticket = Ticket {
            offset: self.length,
            length: text.len() as u32,
            seed: *self.seeds.entry(seed.map(str::to_owned)).or_insert(seed_count),
        };
        self.length += text.len() as u64;
        Ok(ticket)
    }

    /// Destructures the documents of `tickets`. `consume` gets each batch, and for each of its
    /// documents the position of its ticket and its number among the rows, or its fault.
    pub fn replay(
        &mut self,
        lane: &Arc<Lane>,
        tickets: impl Iterator<Item = Ticket>,
        monitor: &Monitor,
        mut consume: impl FnMut(&mut Batch, Vec<(usize, Result<usize>)>) -> Result<()>,
    ) -> Result<()> {
        let mut tickets = tickets.zip(0..).peekable();
        if tickets.peek().is_none() {
            return Ok(());
        }
        let file = self.file.as_mut().ok_or_else(|| Error::internal("a document that was set aside is gone"))?;
        file.rewind().map_err(in_temporary_folder)?;
        let mut seeds: Vec<_> = self.seeds.iter().collect();
        seeds.sort_by_key(|&(_, number)| number);
        let jobs: Vec<Job> = seeds
            .into_iter()
            .map(|(seed, _)| Job { label: String::new(), lane: Arc::clone(lane), seed: seed.clone(), known: None })
            .collect();
        let (mut reader, mut at, mut text) = (BufReader::new(file.get_ref()), 0, Vec::new());
        let mut batch = Batch::for_lane(lane, None, true);
        while let Some((ticket, position)) = tickets.next() {
            text.resize(ticket.length as usize, 0);
            reader.seek_relative(ticket.offset as i64 - at).and_then(|()| reader.read_exact(&mut text))?;
            at = ticket.offset as i64 + i64::from(ticket.length);
            // A line break in the text would move an error's line, which here is the ticket's position.
            text.iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
            batch.push_frame(ticket.seed as usize, Frame { text: &text, line: position, column: None, fault: None });
            if batch.is_full() || tickets.peek().is_none() {
                monitor.check()?;
                batch.process(&jobs);
                batch.settle_maps(&jobs);
                monitor.advance(batch.items.len() as u64);
                let documents = batch.items.iter().filter_map(|item| match &item.what {
                    What::Document(number) => Some((item.line as usize, Ok(*number))),
                    What::Bad(error) => Some((item.line as usize, Err(error.clone()))),
                    _ => None,
                });
                let documents = documents.collect();
                consume(&mut batch, documents)?;
                batch = Batch::for_lane(lane, Some(batch), false);
            }
        }
        file.seek(SeekFrom::End(0)).map(drop).map_err(in_temporary_folder)
    }
}
