//! Elasticsearch's bulk format: a line with an action, and then the document that it is about.

use super::reading::{Frame, ReadSummary, Sink};
use crate::base::advice::flag_with;
use crate::base::error::{Error, Result};
use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::document::patch::BULK_ACTION;
use crate::rules::document::writing::{close, copy_member, write_member};
use crate::rules::{Envelope, Rules};

/// The fields that make an `update` more than a patch.
pub const UPDATE_EXTRAS: [&str; 2] = ["script", "upsert"];

/// An action whose document has not come yet.
struct BulkAction {
    /// An unclosed object with its fields.
    text: Vec<u8>,
    line: u64,
    is_update: bool,
}

struct BulkReader<'a> {
    label: &'a str,
    is_keyed: bool,
    waiting: Option<BulkAction>,
    /// The documents that follow no action.
    unfit: u64,
}

pub fn is_bulk_action(key: &[u8]) -> bool {
    matches!(key, b"index" | b"create" | b"update" | b"delete")
}

fn action_in(tree: &Tree) -> Option<NodeId> {
    let mut members = tree.written_children(ROOT);
    let action = members.next()?;
    let is_action = is_bulk_action(tree.key(action)) && tree.kind(action) == Kind::Object;
    (is_action && members.next().is_none()).then_some(action)
}

/// The fields that the body of an `update` sets, if that is all that it does.
fn patch_in(body: &Tree) -> Option<NodeId> {
    let is_plain = UPDATE_EXTRAS
        .iter()
        .all(|key| body.get(ROOT, key.as_bytes()).is_none());
    body.get(ROOT, b"doc")
        .filter(|&patch| is_plain && body.kind(patch) == Kind::Object)
}

/// Passes on each document of `read` joined with its action.
pub fn read_bulk(
    label: &str,
    rules: &Rules,
    sink: &mut Sink,
    read: impl FnOnce(&mut Sink) -> Result<ReadSummary>,
) -> Result<ReadSummary> {
    let mut tree = Tree::default();
    let mut bulk = BulkReader {
        label,
        is_keyed: !rules.key.is_empty(),
        waiting: None,
        unfit: 0,
    };
    let summary = read(&mut |frame| {
        let line = frame.line;
        if !frame.each_value(&mut tree, sink, &mut |tree, _, sink| {
            bulk.take(tree, line, sink)
        })? {
            // A bad line has taken the place of the document.
            bulk.waiting = None;
        }
        Ok(())
    })?;
    if let Some(BulkAction { mut text, line, .. }) = bulk.waiting.take() {
        close(b'}', &mut text);
        let fault = "no document follows this bulk action; the file looks cut off";
        bulk.emit(&text, line, Some(fault), sink)?;
    }
    Ok(summary.with_unfit(flag_with("--envelope", Envelope::Elasticsearch), bulk.unfit))
}

impl BulkReader<'_> {
    /// Takes the next value, and passes a document on once it is complete.
    fn take(&mut self, tree: &Tree, line: u64, sink: &mut Sink) -> Result<()> {
        if let Some(action) = self.waiting.take() {
            return self.join(action, tree, line, sink);
        }
        let Some(action) = action_in(tree) else {
            self.unfit += 1;
            return self.emit(tree.raw(ROOT), line, None, sink);
        };
        let name = tree.key(action);
        let mut text = vec![b'{'];
        // With `_` in front, as `_id` has, `version` or `routing` cannot be taken for a field of the document.
        for field in tree.written_children(action) {
            let key = tree.key(field);
            let key = [b"_", key.strip_prefix(b"_").unwrap_or(key)].concat();
            write_member(&key, tree.raw(field), &mut text);
        }
        if matches!(name, b"update" | b"delete") {
            let quoted = [b"\"", name, b"\""].concat();
            write_member(BULK_ACTION.as_bytes(), &quoted, &mut text);
        }
        if name == b"delete" {
            close(b'}', &mut text);
            return self.emit(&text, line, None, sink);
        }
        self.waiting = Some(BulkAction {
            text,
            line,
            is_update: name == b"update",
        });
        Ok(())
    }

    fn join(&self, action: BulkAction, tree: &Tree, line: u64, sink: &mut Sink) -> Result<()> {
        if tree.kind(ROOT) != Kind::Object {
            let fault = "the document of a bulk action is not an object";
            return self.emit(tree.raw(ROOT), line, Some(fault), sink);
        }
        let is_patch = action.is_update && self.is_keyed;
        let patch = patch_in(tree).filter(|_| is_patch);
        let mut text = action.text;
        for member in tree.written_children(patch.unwrap_or(ROOT)) {
            copy_member(tree, member, &mut text);
        }
        close(b'}', &mut text);
        let fault = (is_patch && patch.is_none()).then_some(
            "this bulk `update` has a `script`, an `upsert` or no `doc`, so only Elasticsearch can carry it out",
        );
        self.emit(&text, line, fault, sink)
    }

    fn emit(&self, text: &[u8], line: u64, fault: Option<&str>, sink: &mut Sink) -> Result<()> {
        let fault = fault.map(|fault| Error::input(fault).at(self.label, line, None));
        sink(Frame::composed(text, line, fault))
    }
}
