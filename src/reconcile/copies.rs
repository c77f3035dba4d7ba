//! The stored and newly added documents that have each content, by their repeat numbers.

use foldhash::HashMap;
use index_vec::IndexVec;

use super::contents::{ContentId, Contents};
use super::stored::DocumentId;

/// Content that comes only once is left out, since nothing will ask for it.
#[derive(Default)]
pub struct Copies {
    /// For each stored content, the copy whose repeat is 0. Most are such, and are asked for in their order.
    firsts: IndexVec<ContentId, Option<DocumentId>>,
    others: HashMap<(ContentId, u32), DocumentId>,
    /// For content with several copies, a repeat below which all are taken.
    taken_below: HashMap<ContentId, u32>,
    /// For content with several copies, the highest repeat. Removals may have left gaps below it.
    highest: HashMap<ContentId, u32>,
}

impl Copies {
    pub fn of(contents: &Contents) -> Self {
        let stored = contents.stored;
        let mut copies = Self::default();
        copies.firsts.resize(stored.documents.len(), None);
        for (position, document) in stored.documents.iter().enumerate() {
            copies.insert(contents.at(position), document.repeat, document.id);
        }
        copies
    }

    pub fn get(&self, content: ContentId, repeat: u32) -> Option<DocumentId> {
        match self.firsts.get(content) {
            Some(&first) if repeat == 0 => first,
            _ => self.others.get(&(content, repeat)).copied(),
        }
    }

    pub fn insert(&mut self, content: ContentId, repeat: u32, document: DocumentId) {
        match self.firsts.get_mut(content) {
            Some(first) if repeat == 0 => *first = Some(document),
            _ => _ = self.others.insert((content, repeat), document),
        }
        if repeat > 0 {
            let highest = self.highest.entry(content).or_default();
            *highest = repeat.max(*highest);
        }
    }

    pub fn highest_repeat(&self, content: ContentId) -> u32 {
        self.highest.get(&content).copied().unwrap_or(0)
    }

    pub fn remove(&mut self, content: ContentId, repeat: u32) {
        match self.firsts.get_mut(content) {
            Some(first) if repeat == 0 => *first = None,
            _ => _ = self.others.remove(&(content, repeat)),
        }
    }

    /// Adds a copy under the lowest repeat that is free, and returns that.
    pub fn add(&mut self, content: ContentId, document: DocumentId) -> u32 {
        let mut repeat = self.taken_below.get(&content).copied().unwrap_or(0);
        while self.get(content, repeat).is_some() {
            repeat += 1;
        }
        if repeat > 0 {
            self.taken_below.insert(content, repeat + 1);
        }
        self.insert(content, repeat, document);
        repeat
    }
}

/// Documents waiting to be matched, by content, each in the order in which they were given.
#[derive(Default)]
pub struct Candidates {
    documents: Vec<(DocumentId, Option<u32>)>,
    firsts: HashMap<ContentId, u32>,
}

impl Candidates {
    pub fn new(documents: impl DoubleEndedIterator<Item = (ContentId, DocumentId)>) -> Self {
        let mut candidates = Self::default();
        for (content, document) in documents.rev() {
            let position = candidates.documents.len() as u32;
            let next = candidates.firsts.insert(content, position);
            candidates.documents.push((document, next));
        }
        candidates
    }

    /// Takes the next document of this content that passes a test.
    pub fn take(
        &mut self,
        content: ContentId,
        is_free: impl Fn(DocumentId) -> bool,
    ) -> Option<DocumentId> {
        loop {
            let (document, next) = self.documents[self.firsts.remove(&content)? as usize];
            if let Some(next) = next {
                self.firsts.insert(content, next);
            }
            if is_free(document) {
                return Some(document);
            }
        }
    }
}
