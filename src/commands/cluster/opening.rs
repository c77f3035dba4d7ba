//! Brings the root table of a load on many machines under the load's rules.

use super::refusals::refuse_options;
use crate::base::error::{Error, Result};
use crate::commands::load::{
    LoadOptions, RuleChange, Target, assess, forget_outdated_fingerprints, guard_deletions,
};
use crate::reconcile::Mode;
use crate::store::lake::LakeFormat;

/// Under `--replace` the target has no documents left.
pub fn open_target(target: &mut Target, format: LakeFormat, options: &LoadOptions) -> Result<()> {
    let mut rules = target.root.rules.clone().merged(&options.rules);
    rules.check()?;
    target.take_mask_key(&mut rules)?;
    target.guard_widening(&rules, options.mode)?;
    let replaces = options.mode == Mode::Replace;
    refuse_options(options, &rules, !replaces && target.stored.has_documents())?;
    if format == LakeFormat::Parquet {
        target.start_afresh(options)?;
    } else if replaces && !target.is_new() {
        target.empty(Mode::Replace)?;
    } else {
        target.heal(false)?;
    }
    // Tasks go by the ledger alone, and would call a damaged document unchanged.
    if target.has_found_damage {
        let message = format!("another program has changed rows of {}", target.root.name);
        return Err(Error::database(message).hint("mend them with `denest load --repair` on one machine, or give --replace with all the documents"));
    }
    target.check_pinned(&options.rules, &rules, options.mode)?;
    let has_documents = target.stored.has_documents();
    let before = &target.root.rules;
    match assess(before, &rules, &target.schema, has_documents, options.mode)? {
        RuleChange::None => forget_outdated_fingerprints(target, &rules)?,
        RuleChange::Restart => target.restart(options.mode)?,
        RuleChange::Rekey => {
            let error = Error::usage(
                "a key gives every stored document another id, which a load on many machines cannot do",
            );
            return Err(error.hint("give --replace with all the documents, or run `denest rebuild` with --key on one machine first"));
        }
    }
    guard_deletions(target, &rules, options.allow_removal || replaces)?;
    target.root.rules = rules;
    target.grow_to_pinned(&options.rules)
}
