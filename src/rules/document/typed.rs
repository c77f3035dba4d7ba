//! `--unwrap`: the typed values of DynamoDB and Firestore, such as `{"N": "9"}`, as plain JSON.

use super::writing::close;
use crate::json::{Kind, NodeId, Tree, number};

/// What the one member of a typed value holds.
#[derive(Clone, Copy)]
enum Holds {
    Text,
    Number,
    Boolean,
    Null,
    Texts,
    Numbers,
    /// An object of plain values.
    Point,
    Map,
    List,
    /// A map or a list one level down, under a key that is left out when it is empty.
    MapInFields,
    ListInValues,
}

fn dynamodb(tag: &[u8]) -> Option<Holds> {
    Some(match tag {
        b"S" | b"B" => Holds::Text,
        b"N" => Holds::Number,
        b"BOOL" => Holds::Boolean,
        b"NULL" => Holds::Null,
        b"SS" | b"BS" => Holds::Texts,
        b"NS" => Holds::Numbers,
        b"M" => Holds::Map,
        b"L" => Holds::List,
        _ => return None,
    })
}

fn firestore(tag: &[u8]) -> Option<Holds> {
    Some(match tag {
        b"stringValue" | b"timestampValue" | b"bytesValue" | b"referenceValue" => Holds::Text,
        b"integerValue" | b"doubleValue" => Holds::Number,
        b"booleanValue" => Holds::Boolean,
        b"nullValue" => Holds::Null,
        b"geoPointValue" => Holds::Point,
        b"mapValue" => Holds::MapInFields,
        b"arrayValue" => Holds::ListInValues,
        _ => return None,
    })
}

pub fn is_dynamodb_tag(key: &[u8]) -> bool {
    dynamodb(key).is_some()
}

pub fn is_firestore_tag(key: &[u8]) -> bool {
    firestore(key).is_some()
}

/// `None` unless the value, and all that is in it, is typed.
pub fn write_plain(tree: &Tree, typed: NodeId, out: &mut Vec<u8>) -> Option<()> {
    let value = sole_member(tree, typed)?;
    let tag = tree.key(value);
    match (dynamodb(tag).or_else(|| firestore(tag))?, tree.kind(value)) {
        (Holds::Text, _) => write_text(tree, value, out)?,
        // DynamoDB always spells a number as a string.
        (Holds::Number, kind) if tag != b"N" || kind == Kind::String => {
            write_number(tree, value, out)?
        }
        (Holds::Boolean, Kind::True | Kind::False) | (Holds::Point, Kind::Object) => {
            out.extend_from_slice(tree.raw(value))
        }
        (Holds::Null, _) if matches!(tree.raw(value), b"true" | b"null" | b"\"NULL_VALUE\"") => {
            out.extend_from_slice(b"null")
        }
        (Holds::Texts, _) => write_each(tree, value, Kind::Array, write_text, out)?,
        (Holds::Numbers, _) => write_each(tree, value, Kind::Array, write_number, out)?,
        (Holds::Map, _) => write_each(tree, value, Kind::Object, write_plain, out)?,
        (Holds::List, _) => write_each(tree, value, Kind::Array, write_plain, out)?,
        (Holds::MapInFields, Kind::Object) if tree.subtree(value).len() == 1 => out.extend(b"{}"),
        (Holds::ListInValues, Kind::Object) if tree.subtree(value).len() == 1 => out.extend(b"[]"),
        (Holds::MapInFields, _) => {
            let fields = sole_member(tree, value).filter(|&inner| tree.key(inner) == b"fields")?;
            write_each(tree, fields, Kind::Object, write_plain, out)?
        }
        (Holds::ListInValues, _) => {
            let values = sole_member(tree, value).filter(|&inner| tree.key(inner) == b"values")?;
            write_each(tree, values, Kind::Array, write_plain, out)?
        }
        _ => return None,
    }
    Some(())
}

fn sole_member(tree: &Tree, object: NodeId) -> Option<NodeId> {
    let mut members = tree.written_children(object);
    let first = members.next()?;
    (tree.kind(object) == Kind::Object && members.next().is_none()).then_some(first)
}

fn write_text(tree: &Tree, value: NodeId, out: &mut Vec<u8>) -> Option<()> {
    (tree.kind(value) == Kind::String).then(|| out.extend_from_slice(tree.raw(value)))
}

fn write_number(tree: &Tree, value: NodeId, out: &mut Vec<u8>) -> Option<()> {
    let text = if tree.kind(value) == Kind::String {
        tree.string(value)
    } else {
        tree.raw(value)
    };
    number::is_any_number(text).then(|| out.extend_from_slice(text))
}

/// Writes an array or an object with each value as `write_value` gives it. `None` if it is not of that `kind`.
fn write_each(
    tree: &Tree,
    container: NodeId,
    kind: Kind,
    write_value: fn(&Tree, NodeId, &mut Vec<u8>) -> Option<()>,
    out: &mut Vec<u8>,
) -> Option<()> {
    if tree.kind(container) != kind {
        return None;
    }
    let is_object = kind == Kind::Object;
    out.push(if is_object { b'{' } else { b'[' });
    for child in tree.written_children(container) {
        if is_object {
            tree.write_key(child, out);
            out.push(b':');
        }
        write_value(tree, child, out)?;
        out.push(b',');
    }
    close(if is_object { b'}' } else { b']' }, out);
    Some(())
}
