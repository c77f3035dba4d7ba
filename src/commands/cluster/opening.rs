//! Brings the root table of a load on many machines under the load's rules.

use super::questions::refuse_options;
use crate::base::error::{Error, Result};
use crate::commands::load::{LoadOptions, RuleChange, Target, assess, guard_deletions};
use crate::reconcile::Mode;
use crate::store::catalog::{Ledger, Root, RootTables, StoredRows};
use crate::store::lake::{Lake, LakeFormat, LakeTables};

/// With the rules of this load. Under `--replace` it has no documents left.
pub fn open_target<'l>(
    lake: &'l Lake,
    root: Root,
    options: &LoadOptions,
) -> Result<Target<'l, LakeTables<'l>>> {
    let rules = root.rules.clone().merged(&options.rules);
    rules.check()?;
    let is_snapshot = lake.format == LakeFormat::Parquet;
    let replaces = options.mode == Mode::Replace;
    refuse_options(options, &rules, !replaces && lake.has_documents(root.id)?)?;
    let open = |root: &mut Root| {
        if is_snapshot {
            LakeTables::afresh(lake, root)
        } else {
            LakeTables::open(lake, root)
        }
    };
    let stored = lake
        .schema(&root)?
        .tables
        .first()
        .map_or(0, |table| table.row_count);
    let mut target = Target::open(lake, root, &open, 1)?;
    if replaces {
        target.counts.removed = stored as u64;
    }
    if replaces && !target.is_new() {
        target.tables.drop_rows()?;
    }
    // Tasks go by the ledger alone, and would call a damaged document unchanged.
    if target.heal(false)? > 0 {
        let message = format!("another program has changed rows of {}", target.root.name);
        return Err(Error::database(message).hint("mend them with `denest load --repair` on one machine, or give --replace with all the documents"));
    }
    match assess(
        &target.root.rules,
        &rules,
        target.tables.schema(),
        lake.has_documents(target.root.id)?,
        options.mode,
    )? {
        RuleChange::None => {}
        RuleChange::Restart => target.tables = LakeTables::afresh(lake, &mut target.root)?,
        RuleChange::Rekey => {
            let error = Error::usage(
                "a key gives every stored document another id, which a load on many machines cannot do",
            );
            return Err(error.hint("give --replace with all the documents, or run `denest rebuild` with --key on one machine first"));
        }
    }
    guard_deletions(
        lake,
        &target.root,
        &rules,
        options.allow_removal || replaces,
    )?;
    target.root.rules = rules;
    Ok(target)
}
