//! Brings the stored documents under the rules of a load.

use super::lost_deletions::guard_deletions;
use super::options::LoadOptions;
use super::relayout::{RelayoutOptions, relayout};
use super::rule_changes::{RuleChange, added_rules, assess};
use super::target::Target;
use crate::base::error::Result;
use crate::reconcile::{DocumentId, DocumentSet, Evidence, Mode};
use crate::rules::document::identity::Key;
use crate::rules::{Path, Rules};
use crate::store::catalog::CommitStep;

pub fn change_rules(target: &mut Target, mut rules: Rules, options: &LoadOptions) -> Result<()> {
    // `--tidy` may have chosen such a field.
    rules.check_needed_fields()?;
    target.stored.db.refuse_partitions(&rules)?;
    target.take_mask_key(&mut rules)?;
    target.guard_widening(&rules, options.mode)?;
    let old = target.root.rules.clone();
    let has_documents = target.stored.has_documents();
    target.start_history(&rules);
    let needed = assess(&old, &rules, &target.schema, has_documents, options.mode)?;
    let allows_removal = options.allow_removal || options.mode == Mode::Replace;
    guard_deletions(target, &rules, allows_removal)?;
    match needed {
        RuleChange::None => forget_outdated_fingerprints(target, &rules)?,
        RuleChange::Rekey => {
            if options.mode == Mode::Replace {
                // They would be removed anyway, so they must not keep the table from getting a key.
                let keyless = documents_without(&rules.key, target)?;
                target.remove(keyless, Evidence::ABSENCE, options.mode)?;
            }
            rekey(target, &rules, allows_removal)?;
        }
        RuleChange::Restart => target.restart(options.mode)?,
    }
    target.root.rules = rules;
    Ok(())
}

/// A text that was known under the table's rules may be another document under these, or a bad one.
pub fn forget_outdated_fingerprints(target: &mut Target, rules: &Rules) -> Result<()> {
    let old = &target.root.rules;
    let reads_otherwise = !added_rules(old, rules).is_empty()
        || old.schema != rules.schema
        || old.deleted != rules.deleted
        || old.require != rules.require;
    if reads_otherwise && target.stored.has_documents() {
        target.stored.take(CommitStep::ForgetFingerprints)?;
    }
    Ok(())
}

/// Gives the stored documents the ids that they have under another key, or under none.
pub fn rekey(target: &mut Target, rules: &Rules, allows_removal: bool) -> Result<()> {
    target.require_intact()?;
    let mut root = target.root.clone();
    root.rules = rules.clone();
    let plan = root.plan(&target.schema);
    let options = RelayoutOptions {
        allows_removal,
        retypes: false,
    };
    relayout(target, plan, options).map(drop)
}

fn documents_without(key: &[Path], target: &Target) -> Result<Vec<DocumentId>> {
    let root = &target.root;
    let has_text_cells = |path: &_| root.column_kinds.has_text_cells(path, &root.rules);
    let key = Key::new(key).map(|key| key.refusing_nan(has_text_cells));
    let mut keyed = DocumentSet::default();
    target.stored.each_parsed(|entry, tree| {
        let is_in_document = |key: &Key| key.write(tree, &mut Vec::new()).is_ok();
        if key.as_ref().is_none_or(is_in_document) {
            keyed.insert(entry.document);
        }
    })?;
    let mut documents = target.stored.documents()?;
    documents.retain(|&document| !keyed.contains(document));
    Ok(documents)
}
