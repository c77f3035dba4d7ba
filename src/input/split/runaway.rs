//! A stream is copied before it is read, so one that passes a limit and never ends must be cut short.

use std::io::{self, Read};

use crate::json::{MAX_DEPTH, MAX_DOCUMENT, string};

/// How far past a limit the copy goes, so that reading it finds the fault and names its place.
const MARGIN: usize = 16 << 20;

/// Ends JSON text soon after a point that no way of reading it could get past.
pub struct UntilRunaway<R> {
    inner: R,
    /// `None` before the first byte that is no white space.
    is_json: Option<bool>,
    max_depth: usize,
    depth: usize,
    /// The length so far of the string that the text is in.
    string: Option<usize>,
    is_escaped: bool,
    /// The bytes still to give, once a limit is passed.
    left: Option<usize>,
}

impl<R> UntilRunaway<R> {
    /// Under `skip_bad`, a document that is too deep may be passed over.
    pub fn new(inner: R, may_be_json: bool, skip_bad: bool) -> Self {
        // The path to the documents may be as deep as they are.
        let max_depth = if skip_bad { usize::MAX } else { 4 * MAX_DEPTH };
        Self {
            inner,
            is_json: (!may_be_json).then_some(false),
            max_depth,
            depth: 0,
            string: None,
            is_escaped: false,
            left: None,
        }
    }

    pub fn is_cut_short(&self) -> bool {
        self.left == Some(0)
    }

    fn passes_a_limit(&mut self, text: &[u8]) -> bool {
        let mut at = 0;
        while at < text.len() {
            if let Some(length) = &mut self.string {
                let end = if std::mem::take(&mut self.is_escaped) {
                    at + 1
                } else {
                    at
                };
                let end = string::plain_run_end(text, end);
                *length += end - at + 1;
                at = end;
                match text.get(at) {
                    _ if *length > MAX_DOCUMENT => return true,
                    Some(b'"' | b'\n') => self.string = None,
                    Some(b'\\') => self.is_escaped = true,
                    _ => {}
                }
            } else {
                match text[at] {
                    b'"' => self.string = Some(0),
                    b'{' | b'[' if self.depth == self.max_depth => return true,
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    _ => {}
                }
            }
            at += 1;
        }
        false
    }
}

impl<R: Read> Read for UntilRunaway<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_cut_short() {
            return Ok(0);
        }
        let length = self.inner.read(buffer)?;
        let text = &buffer[..length];
        self.is_json = self.is_json.or_else(|| {
            text.trim_ascii_start()
                .first()
                .map(|first| b"{[\"".contains(first))
        });
        if let Some(left) = self.left {
            self.left = Some(left.saturating_sub(length));
        } else if self.is_json == Some(true) && self.passes_a_limit(text) {
            self.left = Some(MARGIN);
        }
        Ok(length)
    }
}
