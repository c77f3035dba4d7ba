//! Text to tree.

use std::ops::Range;

use super::comments::blanked;
use super::diagnose::{Fault, SyntaxError};
use super::known_keys::KeysSoFar;
use super::limits::{MAX_DEPTH, MAX_DOCUMENT};
use super::space::skip_space;
use super::span::Span;
use super::tree::{
    ESCAPED_KEY, HAS_EXPONENT, Kind, LONE_SURROGATE, RESPELLED, ROOT, Tree, TreeNode,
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
        let parsed = parser.value(0, Span::default(), 0, top);
        let end = parsed.unwrap_or_else(|(at, _)| at);
        // The second check is slower, and tells where.
        if !self.trusts_encoding
            && simdutf8::basic::from_utf8(&text[..end]).is_err()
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

    /// The first byte from a position that is not white space, and where it is.
    #[inline(always)]
    fn token(&self, at: usize) -> (usize, u8) {
        match self.source.get(at) {
            Some(&byte) if byte > b' ' => (at, byte),
            _ => {
                let at = skip_space(self.source, at);
                (at, self.byte(at))
            }
        }
    }

    /// Reads the next value, and returns where it ends.
    #[inline(always)]
    fn value(
        &mut self,
        from: usize,
        key: Span,
        mut flags: u8,
        within: Enclosure,
    ) -> ParseResult<usize> {
        let mut content = Span::default();
        let (start, first) = self.token(from);
        let (kind, end) = match first {
            b'"' => {
                let (end, text, string_flags) = self.string(start)?;
                content = text;
                flags |= string_flags & !ESCAPED_KEY;
                (Kind::String, end)
            }
            b'{' | b'[' => return self.container(start, key, flags, within),
            _ => {
                let (kind, end, has_exponent) = self.word(start)?;
                flags |= if has_exponent { HAS_EXPONENT } else { 0 };
                (kind, end)
            }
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

    /// Reads a number or a name: its kind, where it ends, and whether it has an exponent.
    #[inline(always)]
    fn word(&self, start: usize) -> ParseResult<(Kind, usize, bool)> {
        const WORDS: [(&[u8], Kind); 6] = [
            (b"null", Kind::Null),
            (b"false", Kind::False),
            (b"true", Kind::True),
            (b"NaN", Kind::NonFinite),
            (b"Infinity", Kind::NonFinite),
            (b"-Infinity", Kind::NonFinite),
        ];
        let rest = &self.source[start..];
        let mut found = number::scan_with_exponent(rest);
        if found.is_none() {
            let word = WORDS.iter().find(|(word, _)| rest.starts_with(word));
            found = word.map(|&(word, kind)| (kind, word.len(), false));
        }
        match found {
            Some((kind, length, has_exponent)) if !continues_word(self.byte(start + length)) => {
                Ok((kind, start + length, has_exponent))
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
        within.depth += 1;
        let end = match (kind, self.token(start + 1)) {
            (Kind::Object, (at, b'}')) | (Kind::Array, (at, b']')) => at + 1,
            (Kind::Object, (at, _)) => self.members(node, at, within)?,
            (_, (at, _)) => self.elements(at, within)?,
        };
        self.tree.nodes[node].raw = Span::new(start, end);
        self.tree.nodes[node].end = self.tree.nodes.len() as u32;
        Ok(end)
    }

    fn elements(&mut self, mut at: usize, within: Enclosure) -> ParseResult<usize> {
        loop {
            let end = self.value(at, Span::default(), 0, within)?;
            match self.token(end) {
                (comma, b',') => at = comma + 1,
                (closer, b']') => return Ok(closer + 1),
                (other, _) => return Err((other, Fault::ExpectedCommaOr(']'))),
            }
        }
    }

    fn members(
        &mut self,
        object: usize,
        mut at: usize,
        mut within: Enclosure,
    ) -> ParseResult<usize> {
        within.keys = self.tree.known_keys.begin(within.keys);
        let end = loop {
            let (after_colon, key, key_flags) = self.key(at, &mut within.keys)?;
            let end = self.value(after_colon, key, key_flags, within)?;
            match self.token(end) {
                (comma, b',') => at = self.token(comma + 1).0,
                (closer, b'}') => break closer + 1,
                (other, _) => return Err((other, Fault::ExpectedCommaOr('}'))),
            }
        };
        self.tree.order_members(self.source, object, within.keys);
        Ok(end)
    }

    /// Reads the key at `start` with its colon, and adds it to `keys`: where they end, its content, and its flags.
    #[inline(always)]
    fn key(&mut self, start: usize, keys: &mut KeysSoFar) -> ParseResult<(usize, Span, u8)> {
        let known = &self.tree.known_keys;
        if let Some((longer, length)) = known.expected(*keys, self.source, start) {
            *keys = longer;
            return Ok((start + length, Span::new(start + 1, start + length - 2), 0));
        }
        self.unexpected_key(start, *keys).map(|(read, longer)| {
            *keys = longer;
            read
        })
    }

    #[inline(never)]
    fn unexpected_key(
        &mut self,
        start: usize,
        keys: KeysSoFar,
    ) -> ParseResult<((usize, Span, u8), KeysSoFar)> {
        if self.byte(start) != b'"' {
            return Err((start, Fault::ExpectedKey));
        }
        let (end, key, flags) = self.string(start)?;
        let colon = match self.token(end) {
            (colon, b':') => colon,
            (other, _) => return Err((other, Fault::ExpectedColon)),
        };
        let longer = match flags {
            0 => self.tree.known_keys.follow(keys, &self.source[start..end]),
            _ => KeysSoFar::UNKNOWN,
        };
        Ok(((colon + 1, key, flags & ESCAPED_KEY), longer))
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

#[inline]
fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-' | b'_')
}
