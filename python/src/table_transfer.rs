//! Arrow tables on their way from the child, a batch at a time, so that it can free what it has sent.

use std::mem::take;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use denest::{ArrowTable, Error, ErrorKind, Result};

use crate::messages::{FromChild, tell_parent};
use crate::table::Table;

pub fn send_table(table: ArrowTable) -> Result<()> {
    let (name, parent) = (table.name, table.parent);
    tell_parent(&FromChild::Table { name, parent }, &[])?;
    let mut writer = StreamWriter::try_new(Vec::new(), &table.schema)?;
    for batch in table.batches {
        writer.write(&batch)?;
        tell_parent(&FromChild::TablePart, &take(writer.get_mut()))?;
    }
    Ok(tell_parent(&FromChild::TablePart, &writer.into_inner()?)?)
}

pub struct IncomingTable {
    name: String,
    parent: Option<String>,
    decoder: StreamDecoder,
    batches: Vec<RecordBatch>,
}

impl IncomingTable {
    pub fn new(name: String, parent: Option<String>) -> Self {
        Self {
            name,
            parent,
            decoder: StreamDecoder::new(),
            batches: Vec::new(),
        }
    }

    /// The batches keep the payload's memory as theirs.
    pub fn add(&mut self, payload: Vec<u8>) -> Result<()> {
        let mut rest = Buffer::from_vec(payload);
        while let Some(batch) = self.decoder.decode(&mut rest)? {
            self.batches.push(batch);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Table> {
        let no_schema = || Error::new(ErrorKind::Io, "a table has come without its schema");
        Ok(Table {
            schema: self.decoder.schema().ok_or_else(no_schema)?,
            name: self.name,
            parent: self.parent,
            batches: self.batches,
        })
    }
}
