//! JSON text that SQLite's functions read, although it has a `NaN` or an infinity.
//!
//! These are written `null`, `9e999` and `-9e999`, each followed by a tab. We write no other white
//! space and a string cannot hold a raw tab, so the tab tells them from the literals.

use std::borrow::Cow;

use memchr::memmem;

use super::tree::{ROOT, Tree};

const SPELLINGS: [(&[u8], &[u8]); 2] = [(b"NaN", b"null\t"), (b"Infinity", b"9e999\t")];

/// JSON text as valid JSON.
pub fn encode(text: &[u8]) -> Cow<'_, [u8]> {
    let mut tree = Tree::default();
    if SPELLINGS
        .iter()
        .all(|(word, _)| memmem::find(text, word).is_none())
        || tree.parse(text).is_err()
    {
        return text.into();
    }
    let mut out = Vec::new();
    tree.write_with(ROOT, &mut out, &|scalar, out| match tree.raw(scalar) {
        b"NaN" => out.extend_from_slice(b"null\t"),
        b"Infinity" => out.extend_from_slice(b"9e999\t"),
        b"-Infinity" => out.extend_from_slice(b"-9e999\t"),
        _ => tree.write_scalar(scalar, out),
    });
    out.into()
}

/// The text that `encode` was given.
pub fn decode(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\t') {
        return text.into();
    }
    let mut out = Vec::new();
    for piece in text.split_inclusive(|&byte| byte == b'\t') {
        out.extend_from_slice(piece);
        if let Some((word, spelling)) = SPELLINGS
            .iter()
            .find(|(_, spelling)| piece.ends_with(spelling))
        {
            out.truncate(out.len() - spelling.len());
            out.extend_from_slice(word);
        }
    }
    out.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_encoded_has_no_word_and_decodes_to_itself() {
        let text = br#"{"a":[NaN,null,Infinity,9e999,-Infinity],"b":"null\t"}"#;
        let encoded = encode(text);
        assert!(
            SPELLINGS
                .iter()
                .all(|(word, _)| memmem::find(&encoded, word).is_none())
        );
        assert_eq!(&*decode(&encoded), text);
    }
}
