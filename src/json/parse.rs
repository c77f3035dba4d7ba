//! Text to tree.

use std::ops::Range;

use super::comments::blanked;
use super::diagnose::{Fault, SyntaxError};
use super::known_keys::KeysSoFar;
use super::limits::{MAX_DEPTH, MAX_DOCUMENT};
use super::space::skip_space;
use super::tree::{
    ESCAPED_KEY, Kind, LONE_SURROGATE, RESPELLED, ROOT, SHADOWED, Span, Tree, TreeNode,
};
use super::{number, string};

impl Tree {
    /// Parses a text that holds exactly one value.
    pub fn parse(&mut self, text: &[u8]) -> Result<(), SyntaxError> {
        match self.parse_first(text)? {
            rest if rest == text.len() => Ok(()),
            rest => Err(SyntaxError::new(text, rest, Fault::Trailing)),
        }
    }

    /// Like `parse`, for the text of an input. Its comments and trailing commas are spaces in the tree's copy.
    #[inline]
    pub fn parse_document(&mut self, text: &[u8]) -> Result<(), SyntaxError> {
        // Strict JSON never pays for them: they are looked for only once it has failed.
        self.parse(text)
            .or_else(|error| self.parse(&blanked(text).ok_or(error)?))
    }

    /// Checks an input's text that holds values back to back.
    pub fn check_sequence(&mut self, text: &[u8]) -> Result<(), SyntaxError> {
        self.split_sequence(text).map(drop)
    }

    /// Where each of the values that an input's text holds back to back starts and ends.
    pub fn split_sequence(&mut self, text: &[u8]) -> Result<Vec<Range<usize>>, SyntaxError> {
        self.split_strict(text)
            .or_else(|error| self.split_strict(&blanked(text).ok_or(error)?))
    }

    fn split_strict(&mut self, text: &[u8]) -> Result<Vec<Range<usize>>, SyntaxError> {
        let mut values = Vec::new();
        let mut at = 0;
        while at < text.len() || values.is_empty() {
            let length = self.parse_first(&text[at..]).map_err(|error| SyntaxError {
                offset: at + error.offset,
                ..error
            })?;
            values.push(at..at + self.raw_range(ROOT).end);
            at += length;
        }
        Ok(values)
    }

    /// Parses the first value of a text, and returns where the next one would start.
    pub fn parse_first(&mut self, text: &[u8]) -> Result<usize, SyntaxError> {
        if text.len() > MAX_DOCUMENT {
            return Err(SyntaxError::new(text, 0, Fault::TooLarge));
        }
        self.nodes.clear();
        self.sorted.clear();
        self.open_members.clear();
        self.decoded.clear();
        self.has_repeated_keys = false;
        let mut parser = Parser {
            source: text,
            tree: self,
        };
        let top = Enclosure {
            depth: 0,
            keys: KeysSoFar::UNKNOWN,
        };
        let parsed = parser.value(skip_space(text, 0), Span::default(), 0, top);
        let end = parsed.unwrap_or_else(|(at, _)| at);
        // The second check is slower, and tells where.
        if simdutf8::basic::from_utf8(&text[..end]).is_err()
            && let Err(invalid) = str::from_utf8(&text[..end])
        {
            let cut_off = invalid.error_len().is_none() && end == text.len() && parsed.is_err();
            if !cut_off {
                return Err(SyntaxError::new(
                    text,
                    invalid.valid_up_to(),
                    Fault::NotUtf8,
                ));
            }
        }
        parsed.map_err(|(at, fault)| SyntaxError::new(text, at, fault))?;
        self.join_text(text, end);
        Ok(skip_space(text, end))
    }

    /// Keeps the parsed part of the source, and moves the decoded strings up behind it.
    fn join_text(&mut self, source: &[u8], end: usize) {
        self.text.clear();
        self.text.extend_from_slice(&source[..end]);
        self.text.extend_from_slice(&self.decoded);
        let gap = (source.len() - end) as u32;
        if gap == 0 || self.decoded.is_empty() {
            return;
        }
        for node in &mut self.nodes {
            let content = (node.kind == Kind::String).then_some(&mut node.content);
            for span in content.into_iter().chain([&mut node.key]) {
                if span.start as usize >= source.len() {
                    *span = Span {
                        start: span.start - gap,
                        end: span.end - gap,
                    };
                }
            }
        }
    }
}

type ParseResult<T> = Result<T, (usize, Fault)>;

/// What a value lies in.
#[derive(Clone, Copy)]
struct Enclosure {
    depth: u32,
    /// Of the nearest object around it, up to the member that holds it.
    keys: KeysSoFar,
}

struct Parser<'a> {
    source: &'a [u8],
    tree: &'a mut Tree,
}

impl Parser<'_> {
    /// The byte at a position, or 0 past the end: no rule accepts that.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.source.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn value(
        &mut self,
        start: usize,
        key: Span,
        mut flags: u8,
        within: Enclosure,
    ) -> ParseResult<usize> {
        let mut content = Span::default();
        let (kind, end) = match self.byte(start) {
            b'"' => {
                let (end, text, string_flags) = self.string(start)?;
                content = text;
                flags |= string_flags & !ESCAPED_KEY;
                (Kind::String, end)
            }
            b'{' | b'[' => return self.container(start, key, flags, within),
            _ => self.word(start)?,
        };
        let next = self.tree.nodes.len() as u32 + 1;
        self.tree.nodes.push(TreeNode {
            kind,
            flags,
            key,
            raw: Span::new(start, end),
            content,
            end: next,
        });
        Ok(end)
    }

    #[inline(always)]
    fn word(&self, start: usize) -> ParseResult<(Kind, usize)> {
        const WORDS: [(&[u8], Kind); 6] = [
            (b"null", Kind::Null),
            (b"false", Kind::False),
            (b"true", Kind::True),
            (b"NaN", Kind::NonFinite),
            (b"Infinity", Kind::NonFinite),
            (b"-Infinity", Kind::NonFinite),
        ];
        let rest = &self.source[start..];
        let found = number::scan(rest).or_else(|| {
            WORDS
                .iter()
                .find(|(word, _)| rest.starts_with(word))
                .map(|&(word, kind)| (kind, word.len()))
        });
        match found {
            Some((kind, length)) if !continues_word(self.byte(start + length)) => {
                Ok((kind, start + length))
            }
            _ => Err((start, Fault::ExpectedValue)),
        }
    }

    fn container(
        &mut self,
        start: usize,
        key: Span,
        flags: u8,
        mut within: Enclosure,
    ) -> ParseResult<usize> {
        if within.depth as usize == MAX_DEPTH {
            return Err((start, Fault::TooDeep));
        }
        let node = self.tree.nodes.len();
        let kind = if self.byte(start) == b'{' {
            Kind::Object
        } else {
            Kind::Array
        };
        self.tree.nodes.push(TreeNode {
            kind,
            flags,
            key,
            raw: Span::default(),
            content: Span::default(),
            end: 0,
        });
        let first = skip_space(self.source, start + 1);
        within.depth += 1;
        let end = if kind == Kind::Object {
            self.members(node, first, within)?
        } else {
            self.elements(first, within)?
        };
        self.tree.nodes[node].raw = Span::new(start, end);
        self.tree.nodes[node].end = self.tree.nodes.len() as u32;
        Ok(end)
    }

    fn elements(&mut self, mut at: usize, within: Enclosure) -> ParseResult<usize> {
        if self.byte(at) == b']' {
            return Ok(at + 1);
        }
        loop {
            at = skip_space(self.source, self.value(at, Span::default(), 0, within)?);
            match self.byte(at) {
                b',' => at = skip_space(self.source, at + 1),
                b']' => return Ok(at + 1),
                _ => return Err((at, Fault::ExpectedCommaOr(']'))),
            }
        }
    }

    fn members(
        &mut self,
        object: usize,
        mut at: usize,
        mut within: Enclosure,
    ) -> ParseResult<usize> {
        if self.byte(at) == b'}' {
            return Ok(at + 1);
        }
        let first_member = self.tree.open_members.len();
        within.keys = self.tree.known_keys.begin(within.keys);
        loop {
            let (key_end, key, key_flags) = self.key(at, &mut within.keys)?;
            at = skip_space(self.source, key_end);
            if self.byte(at) != b':' {
                return Err((at, Fault::ExpectedColon));
            }
            self.tree.open_members.push(self.tree.nodes.len() as u32);
            at = self.value(skip_space(self.source, at + 1), key, key_flags, within)?;
            at = skip_space(self.source, at);
            match self.byte(at) {
                b',' => at = skip_space(self.source, at + 1),
                b'}' => break,
                _ => return Err((at, Fault::ExpectedCommaOr('}'))),
            }
        }
        let tree = &mut *self.tree;
        let first_sorted = tree.sorted.len();
        if let Some(order) = tree.known_keys.order(within.keys) {
            let members = &tree.open_members[first_member..];
            let member_at = |&position: &u32| members[position as usize];
            tree.sorted.extend(order.iter().map(member_at));
        } else {
            self.sort_members(first_member, within.keys);
        }
        self.tree.nodes[object].content = Span::new(first_sorted, self.tree.sorted.len());
        self.tree.open_members.truncate(first_member);
        Ok(at + 1)
    }

    /// Reads the key at `start`, and adds it to `keys`: where it ends, its content, and its flags.
    #[inline(always)]
    fn key(&mut self, start: usize, keys: &mut KeysSoFar) -> ParseResult<(usize, Span, u8)> {
        let known = &self.tree.known_keys;
        if let Some((longer, length)) = known.expected(*keys, &self.source[start..]) {
            *keys = longer;
            return Ok((start + length, Span::new(start + 1, start + length - 1), 0));
        }
        if self.byte(start) != b'"' {
            return Err((start, Fault::ExpectedKey));
        }
        let (end, key, flags) = self.string(start)?;
        *keys = match flags {
            0 => self.tree.known_keys.follow(*keys, &self.source[start..end]),
            _ => KeysSoFar::UNKNOWN,
        };
        Ok((end, key, flags & ESCAPED_KEY))
    }

    /// A number that orders as the key does, as far as its first ASCII bytes tell.
    #[inline]
    fn sort_prefix(&self, key: Span) -> u64 {
        let length = key.range().len();
        let word = match self
            .source
            .get(key.start as usize..)
            .and_then(<[u8]>::first_chunk::<8>)
        {
            Some(&head) if length >= 8 => u64::from_be_bytes(head),
            Some(&head) => u64::from_be_bytes(head) & !(u64::MAX >> (8 * length)),
            None => {
                let mut head = [0; 8];
                let bytes = resolve(self.source, &self.tree.decoded, key);
                head[..length.min(8)].copy_from_slice(&bytes[..length.min(8)]);
                u64::from_be_bytes(head)
            }
        };
        match word & 0x8080_8080_8080_8080 {
            0 => word,
            // Beyond ASCII, bytes do not order as UTF-16 does: leave those to the full comparison.
            high => word | (u64::MAX >> high.leading_zeros()),
        }
    }

    /// Appends the open object's members to `sorted`, without those that a later one shadows.
    #[inline(never)]
    fn sort_members(&mut self, first_member: usize, keys: KeysSoFar) {
        let mut members = std::mem::take(&mut self.tree.sorting);
        let prefixed = |&member: &u32| {
            (
                self.sort_prefix(self.tree.nodes[member as usize].key),
                member,
            )
        };
        members.clear();
        members.extend(self.tree.open_members[first_member..].iter().map(prefixed));
        let Tree {
            nodes,
            open_members,
            sorting,
            sorted,
            decoded,
            has_repeated_keys,
            known_keys,
            ..
        } = &mut *self.tree;
        let key = |nodes: &[TreeNode], member: u32| {
            resolve(self.source, decoded, nodes[member as usize].key)
        };
        members.sort_unstable_by_key(|&(prefix, _)| prefix);
        let first_sorted = sorted.len();
        for alike in members.chunk_by_mut(|a, b| a.0 == b.0) {
            if alike.len() > 1 {
                alike.sort_unstable_by(|a, b| {
                    string::compare_utf16(key(nodes, a.1), key(nodes, b.1)).then(a.1.cmp(&b.1))
                });
            }
            for (position, &(_, member)) in alike.iter().enumerate() {
                if alike
                    .get(position + 1)
                    .is_some_and(|&(_, next)| key(nodes, next) == key(nodes, member))
                {
                    nodes[member as usize].flags |= SHADOWED;
                    *has_repeated_keys = true;
                } else {
                    sorted.push(member);
                }
            }
        }
        if sorted.len() - first_sorted == members.len() {
            let written = &open_members[first_member..];
            let position = |member: &u32| written.partition_point(|other| other < member) as u32;
            known_keys.learn_order(keys, sorted[first_sorted..].iter().map(position));
        }
        *sorting = members;
    }

    /// Reads the string at `start`: where it ends, its content, and its flags.
    #[inline(always)]
    fn string(&mut self, start: usize) -> ParseResult<(usize, Span, u8)> {
        let stop = string::plain_run_end(self.source, start + 1);
        if self.byte(stop) == b'"' {
            return Ok((stop + 1, Span::new(start + 1, stop), 0));
        }
        self.escaped_string(start + 1, stop)
    }

    fn escaped_string(
        &mut self,
        mut run: usize,
        mut stop: usize,
    ) -> ParseResult<(usize, Span, u8)> {
        let source = self.source;
        let first = source.len() + self.tree.decoded.len();
        let mut flags = ESCAPED_KEY;
        loop {
            self.tree.decoded.extend_from_slice(&source[run..stop]);
            match source.get(stop) {
                Some(b'"') => {
                    return Ok((
                        stop + 1,
                        Span::new(first, source.len() + self.tree.decoded.len()),
                        flags,
                    ));
                }
                Some(b'\\') => {
                    let (code, length) =
                        string::read_escape(&source[stop..]).ok_or((stop, Fault::BadEscape))?;
                    if length > 2 || code == u32::from(b'/') {
                        flags |= RESPELLED;
                    }
                    if !string::push_code_point(code, &mut self.tree.decoded) {
                        flags |= LONE_SURROGATE;
                    }
                    run = stop + length;
                    stop = string::plain_run_end(source, run);
                }
                _ => return Err((stop, Fault::OpenString)),
            }
        }
    }
}

/// While parsing, a span past the source's end points into the decoded strings.
fn resolve<'a>(source: &'a [u8], decoded: &'a [u8], span: Span) -> &'a [u8] {
    match (span.start as usize).checked_sub(source.len()) {
        Some(start) => &decoded[start..start + span.range().len()],
        None => &source[span.range()],
    }
}

#[inline]
fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-' | b'_')
}
