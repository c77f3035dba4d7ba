//! The data of a write's `COPY` statements. A connection takes one at a time, so the largest goes to the server as it
//! comes, and the others wait in a file. Each is then one statement, however many rows it has.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use postgres::error::{DbError, SqlState};
use postgres::{Client, CopyInWriter};
use tempfile::SpooledTempFile;

use crate::base::error::{Error, Result};
use crate::schema::plan::TableId;
use crate::store::postgres::connection::{copy_error, server_error};
use crate::store::postgres::transaction::PostgresTransaction;

const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = &[0xFF; 2];

/// So many bytes wait in the buffers.
const MOST_BUFFERED: usize = 1 << 20;
/// The server reads a message whole.
const MESSAGE_BYTES: usize = 64 << 10;

/// In the order in which they are carried out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CopyTarget {
    /// The ids of rows to delete. Children come first, which leaves their parents' foreign keys nothing to do.
    Deletions(std::cmp::Reverse<TableId>),
    /// Rows with `__verbatim__` and with the id of the row whose place they take.
    Updates(TableId),
    /// New rows, without `__verbatim__` and then with it.
    Rows(TableId, bool),
    NewEntries,
    /// Entries of the ledger that may take the place of others.
    Entries,
    Shapes,
    SharedRows,
}

#[derive(Default)]
struct CopyStream {
    buffer: Vec<u8>,
    /// What has gone to the file.
    extents: Vec<Range<u64>>,
}

/// The way to the thread that has the connection. The first message is the statement.
pub struct LiveCopy {
    sender: SyncSender<Vec<u8>>,
    target: Option<CopyTarget>,
}

pub struct CopyStreams {
    streams: BTreeMap<CopyTarget, CopyStream>,
    file: SpooledTempFile,
    length: u64,
}

impl CopyStreams {
    pub fn new() -> Self {
        Self {
            streams: BTreeMap::new(),
            file: SpooledTempFile::new(MOST_BUFFERED),
            length: 0,
        }
    }

    /// Begins a row of so many fields, and returns the buffer for them.
    #[inline]
    pub fn row(&mut self, target: CopyTarget, fields: usize) -> &mut Vec<u8> {
        let buffer = &mut self.streams.entry(target).or_default().buffer;
        buffer.extend_from_slice(&(fields as u16).to_be_bytes());
        buffer
    }

    /// Empties the buffers if they are large. `statement` gives that for a target which may go to the server now.
    pub fn make_room(
        &mut self,
        mut live: Option<&mut LiveCopy>,
        statement: impl Fn(CopyTarget) -> Option<String>,
    ) -> Result<()> {
        let sizes = self.streams.values().map(|stream| stream.buffer.len());
        if sizes.sum::<usize>() < MOST_BUFFERED {
            return Ok(());
        }
        if let Some(live) = &mut live {
            if live.target.is_none() && self.length == 0 {
                let all = self.streams.iter();
                let possible = all.filter_map(|(&target, own)| {
                    Some((own.buffer.len(), target, statement(target)?))
                });
                if let Some((_, target, statement)) = possible.max() {
                    live.target = Some(target);
                    live.send(statement.into_bytes())?;
                }
            }
            if let Some(stream) = live.target.and_then(|target| self.streams.get_mut(&target)) {
                let next = Vec::with_capacity(stream.buffer.len());
                live.send(std::mem::replace(&mut stream.buffer, next))?;
            }
        }
        for stream in self
            .streams
            .values_mut()
            .filter(|own| !own.buffer.is_empty())
        {
            self.file
                .write_all(&stream.buffer)
                .map_err(in_temporary_folder)?;
            let start = self.length;
            self.length += stream.buffer.len() as u64;
            stream.extents.push(start..self.length);
            stream.buffer = Vec::new();
        }
        Ok(())
    }

    /// Those that have rows left.
    pub fn targets(&self) -> Vec<CopyTarget> {
        let all = self.streams.iter();
        let filled = all.filter(|(_, own)| !own.buffer.is_empty() || !own.extents.is_empty());
        filled.map(|(&target, _)| target).collect()
    }

    pub fn send(
        &mut self,
        db: &PostgresTransaction,
        target: CopyTarget,
        statement: &str,
    ) -> Result<()> {
        let stream = self.streams.remove(&target).unwrap_or_default();
        let mut session = db.session()?;
        let mut writer = begin_copy(&mut session, statement)?;
        let mut piece = Vec::new();
        for extent in stream.extents {
            db.monitor.check()?;
            db.monitor.advance(extent.end - extent.start);
            piece.resize((extent.end - extent.start) as usize, 0);
            self.file.seek(SeekFrom::Start(extent.start))?;
            self.file.read_exact(&mut piece)?;
            write_messages(&mut writer, &piece)?;
        }
        write_messages(&mut writer, &stream.buffer)?;
        end_copy(writer).map_err(|error| explain_overflow(db, error))
    }

    pub fn spooled_bytes(&self) -> u64 {
        self.length
    }
}

fn in_temporary_folder(error: std::io::Error) -> Error {
    Error::from(error).about("a file in the temporary folder (TMPDIR)")
}

fn begin_copy<'c>(client: &'c mut Client, statement: &str) -> Result<CopyInWriter<'c>> {
    let mut writer = client.copy_in(statement)?;
    write_messages(&mut writer, HEADER)?;
    Ok(writer)
}

fn write_messages(writer: &mut CopyInWriter, bytes: &[u8]) -> Result<()> {
    let mut messages = bytes.chunks(MESSAGE_BYTES);
    messages.try_for_each(|message| writer.write_all(message).map_err(copy_error))
}

fn end_copy(mut writer: CopyInWriter) -> Result<()> {
    write_messages(&mut writer, TRAILER)?;
    writer.finish()?;
    Ok(())
}

/// Notes a row that does not fit a page, so that the command can try fewer columns.
pub fn explain_overflow(db: &PostgresTransaction, error: Error) -> Error {
    // The same code is that of an entry too big for an index, but then the server names the index or its size.
    let is_of_row = |own: &DbError| {
        let is_of_index = own.constraint().is_some() || own.message().contains("8191");
        *own.code() == SqlState::PROGRAM_LIMIT_EXCEEDED && !is_of_index
    };
    if !server_error(&error).is_some_and(is_of_row) {
        return error;
    }
    db.has_overflowed.set(true);
    error
}

impl LiveCopy {
    fn send(&self, message: Vec<u8>) -> Result<()> {
        // It fails only if the copying has, and that is the error to report.
        let sent = self.sender.send(message);
        sent.map_err(|_| Error::internal("the copying has ended"))
    }

    /// Lends the connection to another thread, while `work` makes the rows. It must not use the database.
    pub fn during(
        db: &PostgresTransaction,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut session = db.session()?;
        let client: &mut Client = &mut session;
        let (sender, messages) = sync_channel(4);
        std::thread::scope(|scope| {
            let copying = scope.spawn(move || copy_live(client, &messages));
            let worked = work(&mut Self {
                sender,
                target: None,
            });
            let copied = copying
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            copied
                .map_err(|error| explain_overflow(db, error))
                .and(worked)
        })
    }
}

fn copy_live(client: &mut Client, messages: &Receiver<Vec<u8>>) -> Result<()> {
    let Ok(statement) = messages.recv() else {
        return Ok(());
    };
    let mut writer = begin_copy(client, &String::from_utf8_lossy(&statement))?;
    for rows in messages {
        write_messages(&mut writer, &rows)?;
    }
    end_copy(writer)
}
