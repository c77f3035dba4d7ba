//! Fetches which sources hold the stored documents that a load has to do with.

use super::view::RootView;
use crate::base::error::Result;
use crate::reconcile::records::SourceRecord;
use crate::reconcile::{
    DocumentId, Holders, Incoming, Membership, Mode, Policy, SourceId, Stored, holders, wanted,
};
use crate::schema::plan::Plan;

pub fn add_holders(
    view: &RootView,
    plan: &Plan,
    incoming: &Incoming,
    policy: &Policy,
    stored: &mut Stored,
) -> Result<()> {
    let is_loaded = |source| stored.sources.iter().any(|own| own.id == source);
    let mut known = view.db.sources_of(view.root.id);
    let is_alone = stored.sources.len() == 1 && known.all(|other| is_loaded(other.id));
    if is_alone && !policy.has_mode(Mode::Append) {
        return Ok(());
    }
    // A patch does not keep a document that has left its dump.
    let counts = |source: SourceId| {
        let record = view.db.source(source);
        let has_patches = record.is_some_and(|own| own.dialect.has_patches);
        plan.takes_patches || !has_patches || is_loaded(source)
    };
    let documents = wanted::holders(stored, incoming, policy);
    if wanted::latest_holder_may_do(stored, incoming, policy)
        && let Some(latest) = latest_holder(view, &documents)?
        && counts(latest.id)
        && let Some(found) = held_by(view, latest, &documents, stored)?
    {
        (stored.snapshots, stored.holders) = found;
        stored.lacks_other_holders = true;
        return Ok(());
    }
    (stored.snapshots, stored.holders) = view.holders(&documents, counts)?;
    Ok(())
}

/// The source loaded last of those that hold the newest of the documents.
fn latest_holder<'a>(
    view: &RootView<'a>,
    documents: &[DocumentId],
) -> Result<Option<&'a SourceRecord>> {
    let Some(&newest) = documents.last() else {
        return Ok(None);
    };
    let held = view.memberships(newest)?;
    let sources = held.iter().filter_map(|held| view.db.source(held.source));
    Ok(sources.max_by_key(|source| (source.last_load, source.id)))
}

/// `None` if only another source could vouch for the natural id of one of the documents.
fn held_by(
    view: &RootView,
    source: &SourceRecord,
    documents: &[DocumentId],
    stored: &Stored,
) -> Result<Option<Holders>> {
    let mut holdings = view.holdings_of(source.id)?;
    let none_vouches = view.db.sources_of(view.root.id).all(|any| !any.ids_unique);
    let has_id = |document| {
        let fetched = stored.document(document);
        fetched.is_some_and(|own| own.identity.natural().is_some())
    };
    let mut held = Vec::new();
    let mut rest = holdings.iter().peekable();
    for &document in documents {
        while rest.next_if(|own| own.document < document).is_some() {}
        let own = rest.next_if(|own| own.document == document);
        let is_vouched_for = own.is_some() && source.ids_unique;
        if !is_vouched_for && !none_vouches && has_id(document) {
            return Ok(None);
        }
        held.extend(own.map(|&holding| Membership {
            source: source.id,
            line: 0,
            holding,
        }));
    }
    let read_source = |_| Ok((std::mem::take(&mut holdings), source.ids_unique));
    holders(&held, read_source).map(Some)
}
