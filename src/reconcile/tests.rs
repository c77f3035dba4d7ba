//! `reconcile` alone. A document is written as its content's number, with `(id, content)` for one with a natural id.

use std::num::NonZeroI64;

use xxhash_rust::xxh3::xxh3_128;

use super::stored::StoredSnapshot;
use super::*;
use crate::json::Tree;
use crate::rules::Duplicates;
use crate::rules::document::identity::NaturalHash;
use crate::schema::survey::{FieldSet, Identity};

/// Its natural id, or 0 for none, and its content.
type Document = (i64, u32);

fn lines(contents: impl IntoIterator<Item = u32>) -> Vec<Document> {
    contents.into_iter().map(|content| (0, content)).collect()
}

fn identity(document: Document) -> Identity {
    let id = xxh3_128(format!("{document:?}").as_bytes()).to_le_bytes();
    Identity::unkeyed(id, NonZeroI64::new(document.0).map(NaturalHash))
}

fn fields(json: &str) -> FieldSet {
    let mut tree = Tree::default();
    tree.parse(json.as_bytes()).unwrap();
    let mut fields = FieldSet::default();
    fields.observe(&tree, &[]);
    fields
}

/// A table that one source has filled, and a load of one source.
struct Case {
    stored: Stored,
    incoming: Incoming,
    policy: Policy,
}

impl Case {
    fn other_source(held: &[Document], brought: &[Document]) -> Self {
        let mut stored = Stored {
            count: held.len() as u64,
            ..Stored::default()
        };
        for (place, &document) in held.iter().enumerate() {
            let id = stored.next.take();
            let repeat = held[..place]
                .iter()
                .filter(|&&earlier| earlier == document)
                .count() as u32;
            stored.documents.push(StoredDocument {
                id,
                identity: identity(document),
                repeat,
                is_damaged: false,
            });
            stored.holders.push((id, 0));
            stored.all.push(id);
        }
        stored.snapshots.push(StoredSnapshot {
            source: SourceId(1),
            is_current: true,
            has_unique_ids: true,
            size: held.len(),
            last: DocumentId(stored.next.0 - 1),
        });
        stored.sources.push(StoredSource {
            id: SourceId(2),
            had_unique_ids: true,
            ..StoredSource::default()
        });
        let mut incoming = Incoming::default();
        for (position, &document) in brought.iter().enumerate() {
            incoming.seen.push(Seen::Parsed(position as u32));
            incoming.identities.push(identity(document));
            incoming.fingerprints.push(Fingerprint::default());
        }
        incoming.sources.push(IncomingSource {
            arrivals: 0..brought.len(),
            ..IncomingSource::default()
        });
        Self {
            stored,
            incoming,
            policy: Policy::default(),
        }
    }

    fn same_source(held: &[Document], brought: &[Document]) -> Self {
        let mut case = Self::other_source(held, brought);
        let source = &mut case.stored.sources.raw[0];
        source.id = SourceId(1);
        for document in &case.stored.documents {
            source.held.push(Holding {
                document: document.id,
                natural: document.identity.natural(),
                ..Holding::default()
            });
        }
        case
    }

    fn mode(mut self, mode: Mode) -> Self {
        self.policy.mode = mode;
        self
    }

    fn duplicates(mut self, duplicates: Duplicates) -> Self {
        self.policy.duplicates = Some(duplicates);
        self
    }

    /// Gives the stored and the incoming documents the fields of these objects.
    fn fields(mut self, old: &str, new: &str) -> Self {
        let documents = self.stored.count;
        self.stored.sources.raw[0].sample = Some(Sample {
            fields: fields(old),
            documents,
            identified: documents,
        });
        self.incoming.sources.raw[0].fields = fields(new);
        self
    }

    /// Added, updated, unchanged and removed.
    #[track_caller]
    fn counts(&self) -> [u64; 4] {
        let counts = reconcile(&self.stored, &self.incoming, &self.policy)
            .unwrap()
            .counts;
        [
            counts.added,
            counts.updated,
            counts.unchanged,
            counts.removed,
        ]
    }

    #[track_caller]
    fn ambiguity(&self) -> Ambiguity {
        reconcile(&self.stored, &self.incoming, &self.policy).unwrap_err()
    }
}

#[test]
fn an_id_makes_an_edit_only_within_its_source() {
    let held = [(1, 1), (2, 2)];
    let brought = [(1, 1), (2, 3)];
    assert_eq!(Case::same_source(&held, &brought).counts(), [0, 1, 1, 0]);
    let case = Case::other_source(&held, &brought);
    assert!(matches!(
        case.ambiguity(),
        Ambiguity::SameId {
            count: 1,
            could_be_key: true,
            ..
        }
    ));
    assert_eq!(case.mode(Mode::Append).counts(), [1, 0, 1, 0]);
}

#[test]
fn a_repeated_line_does_not_stop_ids_from_counting() {
    let case = Case::other_source(&[(1, 1), (2, 2)], &[(1, 3), (2, 4), (2, 4)]);
    assert!(matches!(case.ambiguity(), Ambiguity::SameId { .. }));
    let case = Case::other_source(&[(1, 1), (2, 2)], &[(1, 3), (2, 4), (2, 5)]);
    assert_eq!(case.counts(), [3, 0, 0, 0]);
}

#[test]
fn without_ids_the_mode_says_what_gone_and_new_lines_are() {
    let case = || Case::same_source(&lines([1, 2]), &lines([3, 1]));
    assert!(matches!(
        case().ambiguity(),
        Ambiguity::EditsOrBatch {
            gone: 1,
            new: 1,
            ..
        }
    ));
    assert_eq!(case().mode(Mode::Sync).counts(), [1, 0, 1, 1]);
    assert_eq!(case().mode(Mode::Append).counts(), [2, 0, 0, 0]);
}

#[test]
fn a_line_in_two_sources_needs_an_answer() {
    for held in [lines([1, 2]), lines([1])] {
        let case = || Case::other_source(&held, &lines([1, 3]));
        assert!(matches!(
            case().ambiguity(),
            Ambiguity::EqualDocuments { count: 1, .. }
        ));
        assert_eq!(case().duplicates(Duplicates::Keep).counts(), [2, 0, 0, 0]);
        assert_eq!(case().duplicates(Duplicates::Merge).counts(), [1, 0, 1, 0]);
    }
}

#[test]
fn a_source_that_derives_from_another_needs_none() {
    for (brought, added) in [(0..10, 0), (0..12, 2), (7..12, 2), (1..9, 0)] {
        let case = Case::other_source(&lines(0..10), &lines(brought.clone()));
        let expected = [added, 0, brought.len() as u64 - added, 0];
        assert_eq!(case.counts(), expected, "{brought:?}");
        let all_kept = [brought.len() as u64, 0, 0, 0];
        assert_eq!(case.duplicates(Duplicates::Keep).counts(), all_kept);
    }
}

#[test]
fn sync_may_halve_a_table_but_no_more() {
    let sync = |held, left| Case::same_source(&lines(0..held), &lines(0..left)).mode(Mode::Sync);
    assert_eq!(sync(20, 10).counts(), [0, 0, 10, 10]);
    assert_eq!(sync(19, 2).counts(), [0, 0, 2, 17]);
    let mut case = sync(20, 9);
    assert!(matches!(
        case.ambiguity(),
        Ambiguity::MassRemoval {
            removed: 11,
            stored: 20
        }
    ));
    case.policy.allows_removal = true;
    assert_eq!(case.counts(), [0, 0, 9, 11]);
}

#[test]
fn fields_tell_an_edit_from_another_kind_and_from_an_error() {
    let person = r#"{"name":1,"email":1}"#;
    let edit = |new| Case::same_source(&[(1, 1), (2, 2)], &[(1, 3), (2, 4)]).fields(person, new);
    assert_eq!(
        edit(r#"{"name":1,"email":1,"a":1,"b":1,"c":1}"#).counts(),
        [0, 2, 0, 0]
    );
    assert!(matches!(
        edit(r#"{"name":1,"price":1}"#).ambiguity(),
        Ambiguity::OtherFields { .. }
    ));
    for mode in [Mode::Sync, Mode::Replace] {
        let last = |new| {
            Case::same_source(&[(1, 1), (2, 2)], &lines([3]))
                .mode(mode)
                .fields(person, new)
        };
        assert!(matches!(
            last(r#"{"message":1}"#).ambiguity(),
            Ambiguity::FailedDownload { .. }
        ));
        assert_eq!(last(person).counts(), [1, 0, 0, 2]);
    }
}
