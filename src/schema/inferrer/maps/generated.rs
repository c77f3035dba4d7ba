//! Recognises generated ids, such as `-Nq1aB3dEfGhIjKlMnOp` or `cus_9s6XKzkNRiz8i3`.
//!
//! A field name falls into words where its letter case changes. Random text falls into scraps.

use foldhash::HashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Lower,
    Upper,
    Digit,
    Other,
}

fn class(byte: u8) -> Class {
    match byte {
        b'a'..=b'z' => Class::Lower,
        b'A'..=b'Z' => Class::Upper,
        b'0'..=b'9' => Class::Digit,
        _ => Class::Other,
    }
}

/// Cuts letters and digits as `parseHTML5Doc` is read: `parse`, `HTML`, `5`, `Doc`.
fn pieces(text: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for at in 1..text.len() {
        let is_cut = match (class(text[at - 1]), class(text[at])) {
            (Class::Upper, Class::Lower) => false,
            (Class::Upper, Class::Upper) => text.get(at + 1).is_some_and(u8::is_ascii_lowercase),
            (before, here) => before != here,
        };
        if is_cut {
            pieces.push(&text[start..at]);
            start = at;
        }
    }
    pieces.push(&text[start..]);
    pieces
}

fn is_pronounceable(letters: &[u8]) -> bool {
    let is_vowel = |letter: &u8| b"aeiouy".contains(&letter.to_ascii_lowercase());
    letters.len() >= 2
        && letters.iter().any(is_vowel)
        && letters.split(is_vowel).all(|run| run.len() <= 4)
}

/// The pieces that touch another and are no word, nor a number at the end of one.
fn scraps(key: &[u8]) -> usize {
    let mut count = 0;
    for text in key.split(|byte| !byte.is_ascii_alphanumeric()) {
        let pieces = pieces(text);
        if pieces.len() == 1 {
            continue;
        }
        for (position, piece) in pieces.iter().enumerate() {
            let is_scrap = if piece[0].is_ascii_digit() {
                position + 1 < pieces.len()
            } else {
                !is_pronounceable(piece)
            };
            count += usize::from(is_scrap);
        }
    }
    count
}

fn is_token(key: &[u8]) -> bool {
    key.len() >= 8 && key.iter().all(u8::is_ascii_graphic)
}

/// Whether one key is long and scrambled enough to be judged alone.
pub fn is_generated(key: &[u8]) -> bool {
    key.len() >= 16 && is_token(key) && scraps(key) >= (key.len() / 4).max(5)
}

/// Whether keys are ids from one generator: of one length, scrambled, and each in its own way. Codes for
/// variables, such as `S1Q2R3C4`, are scrambled too, but all have their digits in the same places.
pub fn are_generated(keys: &[&[u8]]) -> bool {
    if !keys.iter().all(|key| is_token(key)) {
        return false;
    }
    let lengths: HashSet<usize> = keys.iter().map(|key| key.len()).collect();
    let patterns: HashSet<Vec<Class>> = keys
        .iter()
        .map(|key| key.iter().map(|&byte| class(byte)).collect())
        .collect();
    let scrap_count: usize = keys.iter().map(|key| scraps(key)).sum();
    let length: usize = keys.iter().map(|key| key.len()).sum();
    // Services lengthen their ids as they grow.
    let most_lengths = if keys.len() >= 6 { 2 } else { 1 };
    // Short ids have only a few dozen patterns.
    let are_varied =
        patterns.len() >= 2 && (patterns.len() * 2 > keys.len() || patterns.len() >= 24);
    lengths.len() <= most_lengths && are_varied && scrap_count >= (length / 7).max(8)
}
