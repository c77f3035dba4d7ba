//! The texts of one side's documents, set aside until they are compared.

use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::base::error::{Error, Result};
use crate::schema::plan::Plan;

/// More than this goes to the temporary folder.
const MOST_IN_MEMORY: usize = 1 << 20;

struct TextPlace {
    position: u32,
    length: u32,
    start: u64,
}

pub struct DocumentTexts {
    /// Its rules are yet to be applied to the texts.
    plan: Plan,
    file: BufWriter<SpooledTempFile>,
    length: u64,
    places: Vec<TextPlace>,
}

fn in_temporary_folder(error: std::io::Error) -> Error {
    Error::from(error).about("a file in the temporary folder (TMPDIR)")
}

impl DocumentTexts {
    /// For texts as an input has them.
    pub fn under(plan: Plan) -> Self {
        Self {
            plan,
            file: BufWriter::with_capacity(1 << 16, SpooledTempFile::new(MOST_IN_MEMORY)),
            length: 0,
            places: Vec::new(),
        }
    }

    /// For texts that the rules have been applied to.
    pub fn finished(table: &str) -> Result<Self> {
        Plan::new(table, &Default::default()).map(Self::under)
    }

    /// The positions may come in any order, though reading is quickest in the same one.
    pub fn push(&mut self, position: u32, text: &[u8]) -> Result<()> {
        self.file.write_all(text).map_err(in_temporary_folder)?;
        self.places.push(TextPlace {
            position,
            length: text.len() as u32,
            start: self.length,
        });
        self.length += text.len() as u64;
        Ok(())
    }

    /// Nothing may be pushed after this.
    pub(super) fn reader(&mut self) -> Result<(&Plan, TextReader<'_>)> {
        let rewound = self.file.seek(SeekFrom::Start(0));
        rewound.map_err(in_temporary_folder)?;
        self.places.sort_unstable_by_key(|place| place.position);
        let reader = TextReader {
            file: BufReader::new(self.file.get_mut()),
            offset: 0,
            places: &self.places,
        };
        Ok((&self.plan, reader))
    }
}

pub(super) struct TextReader<'t> {
    file: BufReader<&'t mut SpooledTempFile>,
    offset: u64,
    places: &'t [TextPlace],
}

impl TextReader<'_> {
    pub fn append(&mut self, position: u32, out: &mut Vec<u8>) -> Result<()> {
        let found = self
            .places
            .binary_search_by_key(&position, |place| place.position);
        let found = found.map_err(|_| Error::internal("a document's text was not set aside"))?;
        let TextPlace { start, length, .. } = self.places[found];
        let end = out.len();
        out.resize(end + length as usize, 0);
        self.file
            .seek_relative(start as i64 - self.offset as i64)
            .and_then(|()| self.file.read_exact(&mut out[end..]))
            .map_err(in_temporary_folder)?;
        self.offset = start + u64::from(length);
        Ok(())
    }
}
