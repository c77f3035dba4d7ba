//! The holdings' blocks against a plain map, with a cache so small that it is often emptied.

use std::collections::BTreeMap;
use std::num::{NonZeroI64, NonZeroU32};

use fastrand::Rng;
use rusqlite::Connection;

use crate::base::monitor::Monitor;
use crate::reconcile::{
    DocumentId, Fingerprint, Holding, HoldingChange, HoldingEdit, Membership, SourceId,
};
use crate::rules::document::identity::NaturalHash;
use crate::store::catalog::RootId;
use crate::store::sql::holdings::{change, has_any, of_document, of_source};
use crate::store::sqlite::begin_writing;

type HoldingsModel = BTreeMap<(SourceId, DocumentId), Membership>;

const ROOT: RootId = RootId(3);
const SOURCES: std::ops::Range<i64> = 1..7;

/// Near the edge of one of several blocks.
fn document(rng: &mut Rng) -> DocumentId {
    DocumentId(ROOT.documents()[0].0 + 1024 * rng.i64(1..6) + rng.i64(-4..4))
}

fn natural(rng: &mut Rng) -> Option<NaturalHash> {
    NonZeroI64::new(rng.i64(-1..2)).map(NaturalHash)
}

fn random_change(rng: &mut Rng) -> HoldingChange {
    let source = SourceId(rng.i64(SOURCES));
    let mut first = document(rng);
    if rng.bool() {
        let spacing = rng.u64(..3);
        let held = (0..rng.u64(1..8)).map(|position| Membership {
            source,
            line: 1 + position * spacing + 1000 * (rng.u64(..5) / 4),
            holding: Holding {
                document: first.take(),
                natural: natural(rng),
                fingerprint: Fingerprint([rng.u8(..3); 16]),
                ..Holding::default()
            },
        });
        return HoldingChange::Add(held.collect());
    }
    let how = match rng.u8(..6) {
        0 => HoldingEdit::Release,
        1 => HoldingEdit::ForgetFingerprint,
        2 => HoldingEdit::SetLeft(NonZeroU32::new(rng.u32(..3))),
        3 => HoldingEdit::SetKept(rng.bool()),
        4 => HoldingEdit::SetNatural(natural(rng)),
        _ => return HoldingChange::Edit(None, [first; 2], HoldingEdit::MoveTo(document(rng))),
    };
    let range = match rng.u8(..20) {
        0 => ROOT.documents(),
        _ => [first, DocumentId(first.0 + rng.i64(0..6))],
    };
    HoldingChange::Edit(rng.bool().then_some(source), range, how)
}

fn add_to(model: &mut HoldingsModel, new: Membership) {
    let held = model.entry((new.source, new.holding.document));
    let holding = &mut held.or_insert(new).holding;
    if new.holding.fingerprint.bytes().is_some() {
        holding.fingerprint = new.holding.fingerprint;
    }
}

fn apply_to(model: &mut HoldingsModel, change: &HoldingChange) {
    let (source, [first, last], how) = match *change {
        HoldingChange::Add(ref all) => return all.iter().for_each(|&new| add_to(model, new)),
        HoldingChange::Edit(source, range, how) => (source, range, how),
    };
    for (key, mut held) in model.clone() {
        if source.is_some_and(|source| source != key.0) || !(first..=last).contains(&key.1) {
            continue;
        }
        let holding = &mut held.holding;
        match how {
            HoldingEdit::Release => {
                model.remove(&key);
                continue;
            }
            HoldingEdit::MoveTo(heir) => {
                holding.document = heir;
                holding.fingerprint = Fingerprint::default();
                add_to(model, held);
                continue;
            }
            HoldingEdit::ForgetFingerprint => holding.fingerprint = Fingerprint::default(),
            HoldingEdit::SetLeft(load) => holding.left_in = load,
            HoldingEdit::SetKept(is_kept) => holding.is_kept = is_kept,
            HoldingEdit::SetNatural(natural) => holding.natural = natural,
        }
        model.insert(key, held);
    }
}

#[test]
fn any_changes_leave_what_a_row_for_each_holding_would_say() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let connection = Connection::open_in_memory().unwrap();
        let mut model = HoldingsModel::new();
        for _ in 0..30 {
            let db = begin_writing(&connection, &Monitor::default(), 1).unwrap();
            let changes = Vec::from_iter((0..rng.u8(1..20)).map(|_| random_change(rng)));
            changes.iter().for_each(|own| apply_to(&mut model, own));
            change(&db, |change| changes.into_iter().try_for_each(change)).unwrap();
            for source in SOURCES.map(SourceId) {
                let own = model.values().filter(|held| held.source == source);
                let expected = Vec::from_iter(own.map(|held| held.holding));
                assert_eq!(of_source(&db, source).unwrap(), expected, "seed {seed}");
                assert_eq!(has_any(&db, source).unwrap(), !expected.is_empty());
            }
            for document in (0..10).map(|_| document(rng)) {
                let mut expected = Vec::from_iter(model.values().copied());
                expected.retain(|held| held.holding.document == document);
                assert_eq!(of_document(&db, document).unwrap(), expected, "seed {seed}");
            }
            db.commit().unwrap();
        }
    }
}
