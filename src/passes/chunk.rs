//! The text of a stretch of documents, on its way to a worker.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::parallel::{Spares, Submit};

/// Small enough that its rows stay in the processor's cache.
const CHUNK_BYTES: usize = 256 << 10;
/// What a document costs besides its text, so that tiny ones do not make a huge chunk.
const DOCUMENT_BYTES: usize = 64;

pub struct TextChunk<T> {
    text: Vec<u8>,
    /// Each document's place in `text`, with what else the worker needs.
    items: Vec<(Range<usize>, T)>,
}

impl<T> Default for TextChunk<T> {
    fn default() -> Self {
        Self {
            text: Vec::new(),
            items: Vec::new(),
        }
    }
}

impl<T> TextChunk<T> {
    pub fn documents(&self) -> impl Iterator<Item = (&[u8], &T)> {
        self.items
            .iter()
            .map(|(range, item)| (&self.text[range.clone()], item))
    }

    pub fn size(&self) -> usize {
        self.text.len() + DOCUMENT_BYTES * self.items.len()
    }

    /// Whether its buffers, and those made from it, are of a size that is worth using again.
    pub fn is_ordinary(&self) -> bool {
        self.size() <= 4 * CHUNK_BYTES
    }

    /// Moves the last document, which alone can be large, to a chunk of its own. That is empty if it stays.
    pub fn split_last_if(&mut self, moves: impl FnOnce(&[u8], &T) -> bool) -> Self {
        let Some((range, item)) = self
            .items
            .pop_if(|(range, item)| moves(&self.text[range.clone()], item))
        else {
            return Self::default();
        };
        let others = self.text[..range.start].to_vec();
        Self {
            text: std::mem::replace(&mut self.text, others),
            items: vec![(range, item)],
        }
    }

    pub fn recycle(mut self, spares: &Spares<Self>) {
        if self.is_ordinary() {
            self.text.clear();
            self.items.clear();
            spares.give(self);
        }
    }
}

/// Fills chunks, and submits each once the document after it has come.
pub struct Chunker<'a, 's, T> {
    chunk: TextChunk<T>,
    spares: &'a Spares<TextChunk<T>>,
    submit: &'a mut Submit<'s, TextChunk<T>>,
}

impl<'a, 's, T> Chunker<'a, 's, T> {
    pub fn new(spares: &'a Spares<TextChunk<T>>, submit: &'a mut Submit<'s, TextChunk<T>>) -> Self {
        Self {
            chunk: TextChunk::default(),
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
        self.chunk.items.push((start..self.chunk.text.len(), item));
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
        let lengths = |chunk: &TextChunk<usize>| {
            chunk
                .documents()
                .map(|(text, _)| text.len())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            [&chunks[0], &large, &chunks[1]].map(lengths),
            [vec![1, 2], vec![CHUNK_BYTES], vec![3]]
        );
    }
}
