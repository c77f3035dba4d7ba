//! Finds where a value ends by its brackets and quotes alone. The parser checks the rest later.

use super::window::Window;
use crate::error::Result;
use crate::json::{is_space, string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The value ends before this position.
    Whole(usize),
    /// The text up to this position cannot start any value within the limits.
    Broken(usize),
    /// The value is longer than the caller wants to hold.
    Long,
}

/// The extent of the value that starts at `start` in the window.
pub fn extent(
    window: &mut Window,
    start: usize,
    max_depth: usize,
    max_length: usize,
) -> Result<Extent> {
    if !matches!(window.text()[start], b'{' | b'[' | b'"') {
        let in_word =
            |byte| !is_space(byte) && !matches!(byte, b',' | b'"' | b'[' | b']' | b'{' | b'}' | 0);
        let is_word = in_word(window.text()[start]);
        return Ok(Extent::Whole(if is_word {
            window.look_past(start, in_word)?.0
        } else {
            start + 1
        }));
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
        if scanner.at > max_length {
            return Ok(Extent::Long);
        }
        if !window.grow()? {
            return Ok(Extent::Broken(window.text().len()));
        }
    }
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
    /// Goes on from where the text ended last time. `None` means that it needs more.
    fn resume(&mut self, text: &[u8]) -> Option<Extent> {
        loop {
            while self.in_string {
                self.at = string::plain_run_end(text, self.at);
                match *text.get(self.at)? {
                    b'"' if self.depth == 0 => return Some(Extent::Whole(self.at + 1)),
                    b'"' => self.in_string = false,
                    b'\n' => return Some(Extent::Broken(self.at + 1)),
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
                    return Some(Extent::Broken(self.at));
                }
                b'{' | b'[' if self.depth == self.max_depth => {
                    return Some(Extent::Broken(self.at));
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth == 1 => return Some(Extent::Whole(self.at)),
                b'}' | b']' => self.depth -= 1,
                b' ' | b'\n' | b'\r' | b'\t' => continue,
                _ => {}
            }
            self.previous = byte;
        }
    }
}
