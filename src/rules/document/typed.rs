//! `--unwrap`: the typed values of DynamoDB, Firestore, GA4 and OpenTelemetry, such as `{"N": "9"}`, as plain JSON.

use super::pivot::{PairFields, WriteValue};
use super::writing::{close, repeats_a_key};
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
    /// The same for a list of pairs, each with a `key` and a `value`.
    PairsInValues,
}

/// When a GA4 user's property was set. It stands beside the tags.
const SET_AT: &str = "set_timestamp_micros";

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

/// Those of GA4 and OpenTelemetry. The latter spells them in both ways.
fn telemetry(tag: &[u8]) -> Option<Holds> {
    Some(match tag {
        b"stringValue" | b"string_value" | b"bytesValue" | b"bytes_value" => Holds::Text,
        b"intValue" | b"int_value" | b"doubleValue" | b"double_value" | b"float_value" => {
            Holds::Number
        }
        b"boolValue" | b"bool_value" => Holds::Boolean,
        b"arrayValue" | b"array_value" => Holds::ListInValues,
        b"kvlistValue" | b"kvlist_value" => Holds::PairsInValues,
        _ => return None,
    })
}

fn holds(tag: &[u8]) -> Option<Holds> {
    dynamodb(tag)
        .or_else(|| firestore(tag))
        .or_else(|| telemetry(tag))
}

pub fn is_tag(key: &[u8]) -> bool {
    holds(key).is_some()
}

/// Whether a typed value of GA4 or OpenTelemetry can have this field.
pub fn is_telemetry_field(key: &[u8]) -> bool {
    telemetry(key).is_some() || key == SET_AT.as_bytes()
}

pub fn is_dynamodb_tag(key: &[u8]) -> bool {
    dynamodb(key).is_some()
}

pub fn is_firestore_tag(key: &[u8]) -> bool {
    firestore(key).is_some()
}

/// `None` unless the value, and all that is in it, is typed.
pub fn write_plain(tree: &Tree, typed: NodeId, out: &mut Vec<u8>) -> Option<()> {
    let is_ours = |field| is_telemetry_field(tree.key(field));
    if tree.kind(typed) != Kind::Object || !tree.children(typed).all(is_ours) {
        return write_tagged(tree, sole_member(tree, typed)?, write_plain, out);
    }
    // BigQuery writes every tag, with null in those that are not meant.
    let is_set = |field: &NodeId| tree.kind(*field) != Kind::Null;
    let set_at = tree.get(typed, SET_AT.as_bytes()).filter(is_set);
    let mut tagged = tree
        .children(typed)
        .filter(is_set)
        .filter(|&field| Some(field) != set_at);
    let value = tagged.next();
    if tagged.next().is_some() || repeats_a_key(tree, typed) {
        return None;
    }
    if set_at.is_some() {
        out.extend_from_slice(br#"{"value":"#);
    }
    match value {
        Some(value) => write_tagged(tree, value, write_plain, out)?,
        None => out.extend_from_slice(b"null"),
    }
    if let Some(set_at) = set_at {
        out.extend(format!(r#","{SET_AT}":"#).bytes());
        write_number(tree, set_at, out)?;
        out.push(b'}');
    }
    Some(())
}

/// Like `write_plain`, for the values of DynamoDB and Firestore alone.
pub fn write_plain_narrowly(tree: &Tree, typed: NodeId, out: &mut Vec<u8>) -> Option<()> {
    let value = sole_member(tree, typed)?;
    let tag = tree.key(value);
    dynamodb(tag).or_else(|| firestore(tag))?;
    write_tagged(tree, value, write_plain_narrowly, out)
}

/// Writes the member of a typed value whose name is the tag, with `write_inner` for the typed values in it.
fn write_tagged(
    tree: &Tree,
    value: NodeId,
    write_inner: WriteValue,
    out: &mut Vec<u8>,
) -> Option<()> {
    let tag = tree.key(value);
    let inner = |name: &[u8]| sole_member(tree, value).filter(|&inner| tree.key(inner) == name);
    match (holds(tag)?, tree.kind(value)) {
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
        (Holds::Map, _) => write_each(tree, value, Kind::Object, write_inner, out)?,
        (Holds::List, _) => write_each(tree, value, Kind::Array, write_inner, out)?,
        (Holds::MapInFields | Holds::PairsInValues, Kind::Object)
            if tree.subtree(value).len() == 1 =>
        {
            out.extend(b"{}")
        }
        (Holds::ListInValues, Kind::Object) if tree.subtree(value).len() == 1 => out.extend(b"[]"),
        (Holds::MapInFields, _) => {
            write_each(tree, inner(b"fields")?, Kind::Object, write_inner, out)?
        }
        (Holds::ListInValues, _) => {
            write_each(tree, inner(b"values")?, Kind::Array, write_inner, out)?
        }
        (Holds::PairsInValues, _) => {
            let pairs = inner(b"values").filter(|&pairs| tree.kind(pairs) == Kind::Array)?;
            let fields = PairFields {
                name: b"key".into(),
                value: b"value".into(),
            };
            fields.write_object(tree, pairs, write_inner, out)?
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
    write_value: WriteValue,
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
