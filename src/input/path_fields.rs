//! `--from-path`: the values in a file's path join each of its documents.

use std::collections::BTreeMap;
use std::path::Path;

use super::fields::{FieldAdder, own_field, write_with_fields};
use super::naming;
use super::note::InputNote;
use super::reading::{ReadSummary, Sink};
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::json::{Kind, ROOT, Tree, string};
use crate::rules::document::debezium;
use crate::rules::{Envelope, FilePattern, Rules};

/// Passes on the frames of `read` with the fields that a pattern takes from their file's path.
pub fn read_with_path_fields(
    pattern: &FilePattern,
    path: &Path,
    label: &str,
    rules: &Rules,
    sink: &mut Sink,
    read: impl FnOnce(&mut Sink) -> Result<ReadSummary>,
) -> Result<ReadSummary> {
    let Some(fields) = naming::path_values(pattern, &naming::names_in(path)) else {
        let flag = shell_words(&flag_with("--from-path", pattern));
        let cause = format!("this source was loaded with {flag}, which its path no longer matches");
        return Err(Error::usage(cause).about(label));
    };
    if fields.is_empty() {
        return read(sink);
    }
    let mut adder = FieldAdder::default();
    let mut differing = BTreeMap::new();
    let mut summary = read(&mut |frame| {
        adder.pass(frame, sink, &mut |document, out| {
            write_with_path_fields(&fields, document, rules.envelope, &mut differing, out);
        })
    })?;
    for (field, count) in differing {
        let source = label.to_owned();
        summary.notes.push(InputNote::OwnFieldKept {
            source,
            field,
            count,
        });
    }
    Ok(summary)
}

/// Writes a document with the fields of its path that it lacks, and counts those where its own value is another.
fn write_with_path_fields(
    fields: &[(String, String)],
    tree: &Tree,
    envelope: Option<Envelope>,
    differing: &mut BTreeMap<String, u64>,
    out: &mut Vec<u8>,
) {
    let mut document = ROOT;
    let mut rows = [None; 2];
    // The envelope is opened later, and then the event's fields join those of its row.
    if envelope == Some(Envelope::Debezium) {
        document = debezium::event_in(tree, ROOT);
        if tree.get(document, b"op").is_none() {
            return out.extend_from_slice(tree.raw(ROOT));
        }
        rows = [tree.get(document, b"after"), tree.get(document, b"before")];
    }
    let mut lacking = Vec::new();
    for (name, value) in fields {
        let in_row = || rows.iter().find_map(|&row| tree.get(row?, name.as_bytes()));
        let Some(own) = own_field(tree, document, name.as_bytes()).or_else(in_row) else {
            lacking.push((name, value.as_bytes()));
            continue;
        };
        let text = match tree.kind(own) {
            Kind::String => tree.string(own),
            _ => tree.raw(own),
        };
        if text != value.as_bytes() {
            *differing.entry(name.clone()).or_default() += 1;
        }
    }
    write_with_fields(&lacking, string::write_quoted, tree, document, out);
}
