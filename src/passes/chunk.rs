//! A stretch of documents, on its way to a worker.

use std::ops::Range;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::parallel::{Spares, Submit};
use crate::input::{LARGE_ROW_BYTES, RowComposer, UnwrittenRow};
use crate::json::{DocumentText, TreeBuilder};

/// Small enough that its rows stay in the processor's cache.
const CHUNK_BYTES: usize = 256 << 10;
/// What a document costs besides its text, so that tiny ones do not make a huge chunk.
const DOCUMENT_BYTES: usize = 64;
/// One row keeps its whole batch in memory.
const MOST_BATCHES: usize = 5;

pub struct DocumentChunk<T> {
    text: Vec<u8>,
    /// Of the batches that it has unwritten rows of, and about how long the text of those is.
    composers: Vec<RowComposer>,
    unwritten_bytes: usize,
    /// Each document, with what else the worker needs.
    items: Vec<(Chunked, T)>,
}

enum Chunked {
    Text(Range<usize>),
    /// A position in the batch of one of the `composers`.
    Row {
        batch: usize,
        position: usize,
    },
}

impl<T> Default for DocumentChunk<T> {
    fn default() -> Self {
        Self {
            text: Vec::new(),
            composers: Vec::new(),
            unwritten_bytes: 0,
            items: Vec::new(),
        }
    }
}

impl<T> DocumentChunk<T> {
    pub fn documents(&self) -> ChunkDocuments<'_, T> {
        ChunkDocuments {
            chunk: self,
            rest: &self.items,
            builder: TreeBuilder::default(),
        }
    }

    /// For documents that pass 1 has found to be good.
    #[inline]
    pub fn try_for_each(&self, mut each: impl FnMut(DocumentText, &T) -> Result<()>) -> Result<()> {
        let mut documents = self.documents();
        while let Some(document) = documents.next_document() {
            each(document.json, document.item)?;
        }
        Ok(())
    }

    /// For a chunk that was given only texts.
    pub fn texts(&self) -> impl Iterator<Item = (&[u8], &T)> {
        self.items.iter().map(|(document, item)| match document {
            Chunked::Text(range) => (&self.text[range.clone()], item),
            Chunked::Row { .. } => unreachable!("a row has no text yet"),
        })
    }

    pub fn size(&self) -> usize {
        self.text.len() + self.unwritten_bytes + DOCUMENT_BYTES * self.items.len()
    }

    /// Whether its buffers, and those made from it, are of a size that is worth using again.
    pub fn is_ordinary(&self) -> bool {
        self.size() <= 4 * CHUNK_BYTES
    }

    /// Takes out the last document, which alone can be large, as a text.
    pub fn split_last_if(&mut self, moves: impl Fn(&[u8], &T) -> bool) -> Option<(Vec<u8>, T)> {
        let (last, item) = self.items.last()?;
        let text = match *last {
            Chunked::Text(ref range) if moves(&self.text[range.clone()], item) => {
                let others = self.text[..range.start].to_vec();
                let mut text = std::mem::replace(&mut self.text, others);
                text.drain(..range.start);
                text
            }
            Chunked::Row { batch, position } if self.unwritten_bytes > LARGE_ROW_BYTES => {
                let mut builder = TreeBuilder::default();
                self.composers[batch](position, &mut builder);
                Some(builder.into_text()).filter(|text| moves(text, item))?
            }
            _ => return None,
        };
        self.items.pop().map(|(_, item)| (text, item))
    }

    pub fn recycle(mut self, spares: &Spares<Self>) {
        if self.is_ordinary() {
            self.text.clear();
            self.composers.clear();
            self.unwritten_bytes = 0;
            self.items.clear();
            spares.give(self);
        }
    }
}

/// Gives a chunk's documents one by one, and writes each row as its turn comes.
pub struct ChunkDocuments<'c, T> {
    chunk: &'c DocumentChunk<T>,
    rest: &'c [(Chunked, T)],
    builder: TreeBuilder,
}

pub struct ChunkDocument<'d, T> {
    pub json: DocumentText<'d>,
    /// What writing a row has shown to be wrong with it.
    pub fault: Option<Error>,
    pub item: &'d T,
}

impl<'c, T> ChunkDocuments<'c, T> {
    pub fn peek(&self) -> Option<&'c T> {
        self.rest.first().map(|(_, item)| item)
    }

    #[inline]
    pub fn next_document(&mut self) -> Option<ChunkDocument<'_, T>> {
        let (document, item) = self.rest.split_off_first()?;
        let (json, fault) = match *document {
            Chunked::Text(ref range) => (DocumentText::from(&self.chunk.text[range.clone()]), None),
            Chunked::Row { batch, position } => {
                self.builder.clear();
                let fault = self.chunk.composers[batch](position, &mut self.builder);
                (self.builder.written(), fault)
            }
        };
        Some(ChunkDocument { json, fault, item })
    }
}

/// Fills chunks, and submits each once the document after it has come.
pub struct Chunker<'a, 's, T> {
    chunk: DocumentChunk<T>,
    spares: &'a Spares<DocumentChunk<T>>,
    submit: &'a mut Submit<'s, DocumentChunk<T>>,
}

impl<'a, 's, T> Chunker<'a, 's, T> {
    pub fn new(
        spares: &'a Spares<DocumentChunk<T>>,
        submit: &'a mut Submit<'s, DocumentChunk<T>>,
    ) -> Self {
        Self {
            chunk: DocumentChunk::default(),
            spares,
            submit,
        }
    }

    #[inline]
    pub fn push(&mut self, text: &[u8], item: T) -> Result<()> {
        if self.chunk.size() >= CHUNK_BYTES {
            self.flush()?;
        }
        let start = self.chunk.text.len();
        self.chunk.text.extend_from_slice(text);
        let range = start..self.chunk.text.len();
        self.chunk.items.push((Chunked::Text(range), item));
        Ok(())
    }

    #[inline]
    pub fn push_row(&mut self, row: &UnwrittenRow, item: T) -> Result<()> {
        if self.chunk.size() >= CHUNK_BYTES || self.chunk.composers.len() == MOST_BATCHES {
            self.flush()?;
        }
        let composers = &mut self.chunk.composers;
        let is_its_own = |last: &RowComposer| Arc::ptr_eq(last, row.composer);
        if !composers.last().is_some_and(is_its_own) {
            composers.push(Arc::clone(row.composer));
        }
        let (batch, position) = (composers.len() - 1, row.position);
        self.chunk.unwritten_bytes += row.bytes;
        self.chunk
            .items
            .push((Chunked::Row { batch, position }, item));
        Ok(())
    }

    /// The items that have not been submitted.
    pub fn waiting(&mut self) -> impl DoubleEndedIterator<Item = &mut T> {
        self.chunk.items.iter_mut().map(|(_, item)| item)
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.chunk.items.is_empty() {
            return Ok(());
        }
        let chunk = std::mem::replace(&mut self.chunk, self.spares.take());
        let size = chunk.size();
        (self.submit)(chunk, size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_document_ends_its_chunk_and_can_be_split_off() {
        let mut chunks = Vec::new();
        let spares = Spares::new();
        let mut submit = |chunk, _| {
            chunks.push(chunk);
            Ok(())
        };
        let mut chunker = Chunker::new(&spares, &mut submit);
        for length in [1, 2, CHUNK_BYTES, 3] {
            chunker.push(&vec![b'0'; length], length).unwrap();
        }
        chunker.flush().unwrap();
        let large = chunks[0].split_last_if(|text, _| text.len() > 3);
        assert_eq!(large, Some((vec![b'0'; CHUNK_BYTES], CHUNK_BYTES)));
        let lengths = |chunk: &DocumentChunk<usize>| {
            chunk
                .texts()
                .map(|(text, _)| text.len())
                .collect::<Vec<_>>()
        };
        assert_eq!([&chunks[0], &chunks[1]].map(lengths), [vec![1, 2], vec![3]]);
    }
}
