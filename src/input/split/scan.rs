//! Finds where a value ends by its brackets and quotes alone. The parser checks the rest later.

use super::window::Window;
use crate::base::error::Result;
use crate::json::{is_space, starts_comment, string};

#[derive(Clone, Copy)]
pub enum ValueExtent {
    /// The value ends before this position.
    Whole(usize),
    /// The text cannot start any value within the limits.
    Broken,
    /// The value is longer than the caller wants to hold.
    Long,
}

/// The extent of the value that starts at `start` in the window.
pub fn extent(
    window: &mut Window,
    start: usize,
    max_depth: usize,
    max_length: usize,
) -> Result<ValueExtent> {
    if !matches!(window.text()[start], b'{' | b'[' | b'"') {
        return word_end(window, start).map(ValueExtent::Whole);
    }
    let mut scanner = Scanner {
        at: start,
        depth: 0,
        max_depth,
        in_string: false,
        previous: b',',
    };
    loop {
        if let Some(extent) = scanner.resume(window.text()) {
            return Ok(extent);
        }
        if !scanner.in_string && window.text().get(scanner.at) == Some(&b'/') {
            let comment_end = window.comment_end(scanner.at)?;
            scanner.at = match comment_end {
                Some(end) => end,
                None if starts_comment(&window.text()[scanner.at..]) => {
                    return Ok(ValueExtent::Broken);
                }
                None => scanner.at + 1,
            };
            continue;
        }
        if scanner.at > max_length {
            return Ok(ValueExtent::Long);
        }
        if !window.grow()? {
            return Ok(ValueExtent::Broken);
        }
    }
}

fn word_end(window: &mut Window, start: usize) -> Result<usize> {
    let in_word = |byte| {
        !is_space(byte) && !matches!(byte, b',' | b'"' | b'[' | b']' | b'{' | b'}' | 0 | 0x1E)
    };
    if !in_word(window.text()[start]) {
        return Ok(start + 1);
    }
    let end = window.look_past(start, in_word)?.0;
    let word = &window.text()[start..end];
    // The slashes of an unquoted `http://` start no comment.
    let ends_at = |&at: &usize| starts_comment(&word[at..]) && word[at - 1].is_ascii_alphanumeric();
    Ok(start + (1..word.len()).find(ends_at).unwrap_or(word.len()))
}

struct Scanner {
    at: usize,
    depth: usize,
    max_depth: usize,
    in_string: bool,
    /// The last byte outside strings and white space.
    previous: u8,
}

impl Scanner {
    /// Goes on from where the text ended last time. `None` means that it needs more, or has come to a slash.
    fn resume(&mut self, text: &[u8]) -> Option<ValueExtent> {
        loop {
            while self.in_string {
                self.at = string::plain_run_end(text, self.at);
                match *text.get(self.at)? {
                    b'"' if self.depth == 0 => return Some(ValueExtent::Whole(self.at + 1)),
                    b'"' => self.in_string = false,
                    b'\n' => return Some(ValueExtent::Broken),
                    b'\\' => self.at += usize::from(*text.get(self.at + 1)? != b'\n'),
                    _ => {}
                }
                self.at += 1;
            }
            let byte = *text.get(self.at)?;
            self.at += 1;
            match byte {
                b'"' => self.in_string = true,
                // An object that opens a line where no value can stand is the next document.
                b'{' if !matches!(self.previous, b'[' | b',' | b':')
                    && text[self.at - 2] == b'\n' =>
                {
                    return Some(ValueExtent::Broken);
                }
                b'{' | b'[' if self.depth == self.max_depth => return Some(ValueExtent::Broken),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth == 1 => return Some(ValueExtent::Whole(self.at)),
                b'}' | b']' => self.depth -= 1,
                b'/' => {
                    self.at -= 1;
                    return None;
                }
                b' ' | b'\n' | b'\r' | b'\t' => continue,
                _ => {}
            }
            self.previous = byte;
        }
    }
}
