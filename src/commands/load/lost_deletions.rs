//! The remembered deletions of a table whose rules change.

use super::rule_changes::added_rules;
use super::target::Target;
use crate::base::error::{Error, Question, Result};
use crate::rules::document::VersionField;
use crate::rules::{self, Path, PathRule, Rules};
use crate::store::catalog::CommitStep;

/// Asks before `new` rules make a table forget its deletions. Of each only a hash of its key and its `newest` value
/// are kept. Those serve under another `--hash`, but not under another key or `--newest` field.
pub fn guard_deletions(target: &mut Target, new: &Rules, allows_removal: bool) -> Result<()> {
    let old = &target.root.rules;
    let Some(field) = VersionField::of(old).map(|field| field.name()) else {
        return Ok(());
    };
    let keeps_field = VersionField::of(new).is_some_and(|new| new.name() == field);
    if keeps_field && old.key == new.key && !converts_key(old, new) {
        return Ok(());
    }
    let count = target.stored.deletions(&field, None)?.len() as u64;
    if count == 0 {
        return Ok(());
    }
    if allows_removal {
        return target.stored.take(CommitStep::ForgetDeletions);
    }
    let table = target.root.name.clone();
    Err(Error::from(Question::DeletionsLost { table, count })
        .hint("to keep them, leave the key and --newest as they are"))
}

/// Whether a new rule, such as `--as-number`, may change the values of the key.
fn converts_key(old: &Rules, new: &Rules) -> bool {
    let may_reach = |pattern: &Path, key: &Path| {
        let mut steps = pattern.steps.iter().zip(&key.steps);
        match steps.find(|(step, field)| step != field && **step != rules::Step::AnyKey) {
            Some((step, _)) => *step == rules::Step::AnyDepth && !ends_elsewhere(pattern, key),
            None => true,
        }
    };
    added_rules(old, new).iter().any(|(path, action)| {
        action.reshapes()
            && !matches!(action, PathRule::Exclude | PathRule::Only)
            && new.key.iter().any(|key| may_reach(path, key))
    })
}

fn ends_elsewhere(pattern: &Path, key: &Path) -> bool {
    let last = pattern.steps.last();
    pattern.ends_in_key() && last.is_none_or(|step| !key.steps.contains(step))
}
