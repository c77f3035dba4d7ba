//! JSON as `jsonb` takes it and gives it back, white space aside.

use std::borrow::Cow;

use super::numeric;
use crate::json::{Kind, NodeId, ROOT, Tree, string};

/// A number with a larger exponent is null, where `jsonb` would spell all its zeros.
const LARGEST_EXPONENT: i64 = 1000;

/// PostgreSQL's text has no NUL, and no lone surrogate.
pub fn storable(text: &[u8]) -> Cow<'_, str> {
    let text = string::readable(text);
    if text.contains('\0') {
        text.replace('\0', "\u{fffd}").into()
    } else {
        text
    }
}

pub fn write_string(text: &[u8], out: &mut Vec<u8>) {
    string::write_quoted(storable(text).as_bytes(), out);
}

/// Returns false, and writes nothing, unless the text is JSON.
pub fn write(text: &[u8], tree: &mut Tree, out: &mut Vec<u8>) -> bool {
    let is_json = tree.parse(text).is_ok();
    if is_json {
        write_node(tree, ROOT, out);
    }
    is_json
}

fn write_node(tree: &Tree, node: NodeId, out: &mut Vec<u8>) {
    match tree.kind(node) {
        Kind::Object => {
            let named = tree
                .children(node)
                .map(|member| (storable(tree.key(member)), member));
            let mut members = Vec::from_iter(named);
            members.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
            members.dedup_by(|(a, _), (b, _)| a == b);
            out.push(b'{');
            for (position, (name, member)) in members.iter().enumerate() {
                out.extend((position > 0).then_some(b','));
                string::write_quoted(name.as_bytes(), out);
                out.push(b':');
                write_node(tree, *member, out);
            }
            out.push(b'}');
        }
        Kind::Array => {
            out.push(b'[');
            for (position, element) in tree.children(node).enumerate() {
                out.extend((position > 0).then_some(b','));
                write_node(tree, element, out);
            }
            out.push(b']');
        }
        Kind::String => write_string(tree.string(node), out),
        Kind::Integer | Kind::Decimal => match without_exponent(tree.raw(node)) {
            Some(plain) if numeric::fits(&plain) => {
                let is_zero = plain.iter().all(|byte| b"-0.".contains(byte));
                out.extend(plain.iter().filter(|&&byte| !(is_zero && byte == b'-')));
            }
            _ => out.extend_from_slice(b"null"),
        },
        Kind::NonFinite => out.extend_from_slice(b"null"),
        Kind::Null | Kind::True | Kind::False => out.extend_from_slice(tree.raw(node)),
    }
}

fn without_exponent(number: &[u8]) -> Option<Cow<'_, [u8]>> {
    if memchr::memchr2(b'e', b'E', number).is_none() {
        return Some(number.into());
    }
    let (mantissa, exponent) = str::from_utf8(number).ok()?.split_once(['e', 'E'])?;
    let exponent: i64 = exponent.parse().ok()?;
    if !(-LARGEST_EXPONENT..=LARGEST_EXPONENT).contains(&exponent) {
        return None;
    }
    let unsigned = mantissa.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let places = fraction.len() as i64 - exponent;
    let zeros = |count: i64| "0".repeat(count.max(0) as usize);
    let digits = [&zeros(places), whole, fraction, &zeros(-places)].concat();
    let (whole, fraction) = digits.split_at(digits.len() - places.max(0) as usize);
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty());
    let sign = &mantissa[..mantissa.len() - unsigned.len()];
    let point = if fraction.is_empty() { "" } else { "." };
    Some(
        [sign, whole.unwrap_or("0"), point, fraction]
            .concat()
            .into_bytes()
            .into(),
    )
}
