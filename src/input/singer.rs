//! `--envelope singer`: each `RECORD` message of a Singer tap becomes its record, with the name of its stream.

use std::collections::BTreeMap;

use super::fields::write_with_fields;
use super::reading::{Frame, ReadSummary, Sink};
use crate::base::error::{Error, Result};
use crate::json::{Kind, NodeId, ROOT, Tree, string};
use crate::rules::{Path, SINGER_STREAM};

pub enum SingerMessage {
    Record {
        stream: NodeId,
        record: NodeId,
    },
    Schema {
        stream: NodeId,
    },
    /// It says how far the tap has come.
    Bookkeeping,
}

impl SingerMessage {
    /// `None` for any other value, and for a `BATCH`, whose records are in other files.
    pub fn of(tree: &Tree) -> Option<Self> {
        let field = |name: &str, kind: Kind| {
            let node = tree.get(ROOT, name.as_bytes());
            node.filter(|&node| tree.kind(node) == kind)
        };
        Some(match tree.string(field("type", Kind::String)?) {
            b"RECORD" => Self::Record {
                stream: field("stream", Kind::String)?,
                record: field("record", Kind::Object)?,
            },
            b"SCHEMA" => Self::Schema {
                stream: field("stream", Kind::String)?,
            },
            b"STATE" | b"ACTIVATE_VERSION" => Self::Bookkeeping,
            _ => return None,
        })
    }
}

pub fn read_singer(
    label: &str,
    sink: &mut Sink,
    read: impl FnOnce(&mut Sink) -> Result<ReadSummary>,
) -> Result<ReadSummary> {
    let mut stream_keys = BTreeMap::new();
    let mut text = Vec::new();
    let mut take = |tree: &Tree, frame: Frame, sink: &mut Sink| {
        let cause = match SingerMessage::of(tree) {
            Some(SingerMessage::Record { record, .. })
                if tree.get(record, SINGER_STREAM.as_bytes()).is_some() =>
            {
                format!("this record has a field {SINGER_STREAM} of its own")
            }
            Some(SingerMessage::Record { stream, record }) => {
                let fields = [(SINGER_STREAM, tree.string(stream))];
                text.clear();
                write_with_fields(&fields, string::write_quoted, tree, record, &mut text);
                return sink(Frame::composed(&text, frame.line, None));
            }
            Some(SingerMessage::Schema { stream }) => {
                let name = string::readable(tree.string(stream)).into_owned();
                stream_keys.insert(name, declared_key(tree));
                return Ok(());
            }
            Some(SingerMessage::Bookkeeping) => return Ok(()),
            None => "this is no RECORD, SCHEMA or STATE message".to_owned(),
        };
        let error = Error::input(format!("--envelope singer: {cause}"));
        let fault = Some(error.at(label, frame.line, frame.column));
        sink(Frame { fault, ..frame })
    };
    let mut tree = Tree::default();
    let summary = read(&mut |frame| frame.each_value(&mut tree, sink, &mut take).map(drop))?;
    Ok(ReadSummary {
        stream_keys,
        ..summary
    })
}

fn declared_key(schema: &Tree) -> Vec<Path> {
    let Some(list) = schema.get(ROOT, b"key_properties") else {
        return Vec::new();
    };
    // Some taps write a single name without a list.
    let values = schema.subtree(list);
    let names = values.filter(|&node| schema.kind(node) == Kind::String);
    Vec::from_iter(names.map(|name| Path::of_keys([schema.string(name)])))
}
