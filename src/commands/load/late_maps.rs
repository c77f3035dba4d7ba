//! An object that was only ever empty is stored as a record, with a row of its own. Once it turns out to be a map,
//! those rows go, since each would count as an entry.

use std::collections::BTreeMap;

use super::lineage::stamp_stored;
use super::relayout::{spool_documents, survey_spool};
use super::target::Target;
use crate::base::error::Result;
use crate::reconcile::{Action, Fate, Origin, Removals, Warrant};
use crate::schema::plan::{Limits, MapChoice, Plan};
use crate::store::catalog::{CommitStep, StoredRewrite};

/// Has the stored documents written again where `extended` has found such maps. Returns whether there are any.
pub fn settle_late_maps(target: &mut Target, extended: &Plan, limits: &Limits) -> Result<bool> {
    let mut root = target.root.clone();
    for (site, choice) in &mut root.maps {
        if *choice == MapChoice::Open && extended.maps.get(site) == Some(&MapChoice::MapUnlessEmpty)
        {
            *choice = MapChoice::Map;
        }
    }
    // Writing an edited document again would make the edit look like the original.
    if root.maps == target.root.maps || !target.audit()?.damaged.is_empty() {
        return Ok(false);
    }
    let plan = root.plan(&target.schema).for_stored(&root.rules);
    let plan = target.for_destination(plan);
    let spool = spool_documents(target, |_, text| {
        memchr::memmem::find(text, b"{}").is_some()
    })?;
    let mut surveyed = survey_spool(target, &spool, &plan)?;
    stamp_stored(target.stored.db, &plan, &spool, &mut surveyed.incoming)?;
    let survey = Some(&surveyed.survey);
    let feed = spool.feed();
    let inference = feed.infer(&plan, survey, &surveyed.incoming, &|_| true, limits)?;
    target.adopt(&inference);
    let fate = |origin: &Origin| Fate {
        action: Action::Update(Warrant::NOTHING_LOST),
        document: origin.document,
        repeat: origin.repeat,
    };
    let rewrite = StoredRewrite {
        fates: spool.origins.iter().map(fate).collect(),
        spool,
        inference,
        incoming: surveyed.incoming,
        removed: Removals::default(),
        heirs: BTreeMap::new(),
        outdates_holdings: false,
    };
    target.stored.take(CommitStep::Rewrite(Box::new(rewrite)))?;
    Ok(true)
}
