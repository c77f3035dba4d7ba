//! JavaScript that assigns or wraps one JSON value: `window.data = [...]`, or JSONP's `callback({...})`.

use super::cursor::Cursor;
use super::window::Window;
use crate::base::error::{Error, Result};
use crate::json::{Tree, skip_space};

/// No opening is longer than this.
const LONGEST_OPENING: usize = 1024;

/// Where the array or the object starts, if `text` opens by assigning one or by passing it to a function.
pub fn opening_length(text: &[u8]) -> Option<usize> {
    let in_name = |byte: &u8| byte.is_ascii_alphabetic() || b"_$".contains(byte);
    if !in_name(text.first()?) {
        return None;
    }
    let head = &text[..text.len().min(LONGEST_OPENING)];
    for (at, &byte) in head.iter().enumerate() {
        let is_opener = matches!(byte, b'=' | b'(') || &head[..=at] == b"export default";
        let value = skip_space(head, at + 1);
        if is_opener && matches!(head.get(value), Some(b'[' | b'{')) {
            return Some(value);
        }
        // Enough for `const a: B[] =`, `a["b"].c =` and Express's `typeof f === 'function' && f(`.
        if !byte.is_ascii_alphanumeric() && !b"_$. =&'\"[]:".contains(&byte) {
            return None;
        }
    }
    None
}

/// Whether an opening is a declaration, a guarded call or a bare name, and not words such as `status: 500 body=`.
pub fn is_code(opening: &[u8]) -> bool {
    let opening = String::from_utf8_lossy(opening);
    let target = opening.trim_end().trim_end_matches(['=', '(']).trim_end();
    let first_word = target.split([' ', ':']).next().unwrap_or_default();
    first_word == target
        || target.contains("&&")
        || ["var", "let", "const", "export"].contains(&first_word)
}

/// Whether the start of a `.js` file is that of a wrapped JSON value, and not of a program.
pub fn is_wrapped_json(head: &[u8]) -> bool {
    let mut window = Window::new(Box::new(head), "");
    let Ok(Some(_)) = window.next_byte() else {
        return false;
    };
    if window.fill(head.len()).is_err() {
        return false;
    }
    let Some(start) = opening_length(window.text()) else {
        return false;
    };
    let value = &window.text()[start..];
    let Err(error) = Tree::default().parse_document(value) else {
        return true;
    };
    window.consume(start + error.offset);
    error.is_cut_off() || (error.is_past_value() && matches!(pass_closing(&mut window), Ok(true)))
}

/// Steps over the `)` and the `;` that may follow the value, and returns whether the text ends there.
fn pass_closing(window: &mut Window) -> Result<bool> {
    window.take(b')')?;
    window.take(b';')?;
    Ok(window.next_byte()?.is_none())
}

/// Reads the value with `read`, and steps over the script around it.
pub fn read_wrapped(
    cursor: &mut Cursor,
    opening: usize,
    read: impl FnOnce(&mut Cursor) -> Result<()>,
) -> Result<()> {
    cursor.window.consume(opening);
    read(cursor)?;
    if pass_closing(&mut cursor.window)? {
        return Ok(());
    }
    let cause = "the script goes on after its JSON value; only one that assigns or wraps a single value is read";
    Err(cursor.window.place(Error::input(cause)))
}
