//! Brings the root table of a load on many machines under the load's rules.

use super::questions::refuse_options;
use crate::catalog::{Ledger, Root, RootTables};
use crate::error::{Error, Result};
use crate::lake::{Lake, LakeFormat, LakeTables};
use crate::load::{LoadOptions, Relayout, Target, assess, guard_deletions};
use crate::plan::ROOT_TABLE;
use crate::reconcile::Mode;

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
    let mut target = Target::open(lake, root, &open, 1)?;
    if replaces && !target.is_new() {
        target.counts.removed = target.tables.schema().tables[ROOT_TABLE].row_count as u64;
        target.tables.drop_rows()?;
    }
    target.heal(false)?;
    match assess(
        &target.root.rules,
        &rules,
        target.tables.schema(),
        lake.has_documents(target.root.id)?,
        options.mode,
    )? {
        Relayout::None => {}
        Relayout::Restart => target.tables = LakeTables::afresh(lake, &mut target.root)?,
        Relayout::Rekey => {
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
