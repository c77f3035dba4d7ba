//! All that a command has decided, as a value for the store to carry out.

use std::collections::BTreeMap;
use std::rc::Rc;

use index_vec::IndexVec;

use super::past::RestoredRecords;
use super::set_aside::RejectSpool;
use super::spool::DocumentSpool;
use super::to_write::{DocumentsToWrite, Provenance};
use crate::base::error::Result;
use crate::input::Source;
use crate::json::hash::ShortDigest;
use crate::passes::TableSources;
use crate::reconcile::records::{Root, RootId, SourceRecord};
use crate::reconcile::{
    ChangeHoldings, Changes, DocumentId, Fate, HoldingChange, HoldingEdit, Incoming, IncomingId,
    Outcome, Policy, Removals, SourceId, Stored, Warrant,
};
use crate::rules::Rules;
use crate::rules::document::identity::NaturalHash;
use crate::rules::document::{Overruled, Recency, VersionField};
use crate::schema::inferrer::Inference;
use crate::schema::notes::Note;
use crate::schema::plan::{Schema, TableId};

pub struct Commit<'a> {
    pub load: i64,
    pub roots: Vec<RootCommit<'a>>,
}

/// One root table's part: its steps in order, and then what the inputs bring.
pub struct RootCommit<'a> {
    /// As it is to be. It may be new.
    pub root: Root,
    /// As it was found.
    pub schema: Schema,
    pub steps: Vec<CommitStep>,
    pub inputs: Option<InputChanges<'a>>,
    /// At the end, what the rules withhold is to go from all that is kept beside the documents.
    pub purges: bool,
    /// The rules that all of that has been through.
    pub earlier_rules: Rules,
}

/// A change to what is stored that does not come from the inputs' documents.
pub enum CommitStep {
    Heal(Healing),
    /// A source holds these documents no longer.
    Release(SourceId, Vec<DocumentId>),
    /// The next load is to parse every document.
    ForgetFingerprints,
    ForgetDeletions,
    Remove(Removals),
    /// Every document goes, and the tables are dropped.
    Restart(Warrant),
    /// The tables are dropped, and made again with these documents.
    LayOut(Rc<StoredRewrite>),
    /// Some documents are written, in the tables that are there.
    Rewrite(Box<StoredRewrite>),
    /// The sources are again as they were after an earlier load.
    Restore(Box<RestoredRecords>),
}

/// Brings the catalog in line with what other programs have done to the tables, and puts back dropped ones, empty.
#[derive(Default)]
pub struct Healing {
    /// Their root row is gone. They are forgotten, so that a load adds them again.
    pub missing: Vec<DocumentId>,
    /// They are marked, so that a load writes them again.
    pub damaged: Vec<DocumentId>,
    /// Set under `--repair`, to the rows that belong to no document. They are deleted.
    pub strays: Option<Vec<(TableId, i64)>>,
}

/// Stored documents that are to be written again under another plan.
pub struct StoredRewrite {
    pub spool: DocumentSpool,
    pub inference: Inference,
    pub incoming: Incoming,
    pub fates: IndexVec<IncomingId, Fate>,
    /// Those that are not, since they give way to others.
    pub removed: Removals,
    /// For each of those the other, which its sources then hold.
    pub heirs: BTreeMap<DocumentId, DocumentId>,
    /// What the holdings know of the documents' texts and natural ids is no longer true.
    pub outdates_holdings: bool,
}

pub struct InputChanges<'a> {
    pub sources: TableSources<&'a [Source<'static>]>,
    /// Of the sources, as they are to be. Some may be new.
    pub records: Vec<SourceRecord>,
    pub inference: Inference,
    pub stored: Stored,
    pub incoming: Incoming,
    pub policy: Policy,
    pub changes: Changes,
    pub rejects: RejectSpool,
    /// The values that repeated keys overrule, of documents that are stored in the end.
    pub overruled: Vec<(DocumentId, Overruled)>,
    /// What the sources that a `--replace` has not read hold of the documents that stay.
    pub released: Vec<(SourceId, Vec<DocumentId>)>,
}

/// What a store says of one root table once it has carried a commit out.
pub struct Applied {
    /// With the numbers of rows.
    pub schema: Schema,
    pub notes: Vec<Note>,
    pub example_query: String,
    /// The columns, as `table.column`, that a new layout would give a type that suits more of their values.
    pub outvoted: Vec<String>,
}

impl RootCommit<'_> {
    pub fn changes_documents(&self) -> bool {
        let changes = self.inputs.as_ref().map(|inputs| &inputs.changes);
        let has_effect = |step: &CommitStep| {
            matches!(
                step,
                CommitStep::Remove(_) | CommitStep::Restart(_) | CommitStep::Restore(_)
            )
        };
        changes.is_some_and(|changes| changes.writes_documents() || !changes.removed.is_empty())
            || self.steps.iter().any(has_effect)
    }
}

impl CommitStep {
    /// Gives what it does to the holdings of the documents that stay. That comes before its other effects.
    pub fn change_holdings(&self, root: RootId, change: &mut ChangeHoldings) -> Result<()> {
        let forget_all =
            HoldingChange::Edit(None, root.documents(), HoldingEdit::ForgetFingerprint);
        match self {
            Self::Heal(healing) => {
                HoldingEdit::ForgetFingerprint.make(None, healing.damaged.clone(), change)
            }
            Self::Release(source, documents) => {
                HoldingEdit::Release.make(Some(*source), documents.clone(), change)
            }
            Self::ForgetFingerprints => change(forget_all),
            Self::LayOut(layout) => {
                for (&document, &heir) in &layout.heirs {
                    HoldingEdit::MoveTo(heir).make(None, [document], change)?;
                }
                if !layout.outdates_holdings {
                    return Ok(());
                }
                for (arrival, origin) in layout.spool.origins.iter_enumerated() {
                    let edit = HoldingEdit::SetNatural(layout.natural(arrival));
                    change(HoldingChange::Edit(None, [origin.document; 2], edit))?;
                }
                change(forget_all)
            }
            Self::Restore(records) => records.holdings.iter().cloned().try_for_each(change),
            Self::ForgetDeletions | Self::Remove(_) | Self::Restart(_) | Self::Rewrite(_) => Ok(()),
        }
    }
}

impl StoredRewrite {
    pub fn to_write(&self) -> DocumentsToWrite<'_> {
        DocumentsToWrite {
            plan: &self.inference.plan,
            incoming: &self.incoming,
            jobs: self.spool.feed().jobs,
            fates: &self.fates,
            provenance: Provenance::Ledger(&self.spool.origins),
        }
    }

    pub(super) fn arrival_of(&self, document: DocumentId) -> Option<IncomingId> {
        let origins = &self.spool.origins;
        origins
            .binary_search_by_key(&document, |origin| origin.document)
            .ok()
    }

    pub fn natural(&self, arrival: IncomingId) -> Option<NaturalHash> {
        let natural = self.incoming.identity(arrival)?.natural();
        natural.filter(|_| !self.inference.plan.is_keyed())
    }
}

impl InputChanges<'_> {
    pub fn outcome(&self) -> Outcome<'_> {
        Outcome {
            stored: &self.stored,
            incoming: &self.incoming,
            policy: &self.policy,
            changes: &self.changes,
        }
    }

    pub fn to_write(&self, load: i64) -> DocumentsToWrite<'_> {
        DocumentsToWrite {
            plan: &self.inference.plan,
            incoming: &self.incoming,
            jobs: &self.sources.jobs,
            fates: &self.changes.fates,
            provenance: Provenance::Load(load, &self.stored.sources),
        }
    }

    pub fn change_holdings(&self, load: i64, change: &mut ChangeHoldings) -> Result<()> {
        self.outcome().change_holdings(load, change)?;
        for (source, documents) in &self.released {
            HoldingEdit::Release.make(Some(*source), documents.clone(), change)?;
        }
        Ok(())
    }

    /// The deletions to remember, if there are any, behind the name of the `newest` field.
    pub fn deletions(&self) -> Option<(String, &[(ShortDigest, Recency)])> {
        let field = VersionField::of(&self.inference.plan.rules)?;
        let deletions = &self.changes.deletions[..];
        (!deletions.is_empty()).then(|| (field.name(), deletions))
    }
}
