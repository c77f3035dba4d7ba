//! The rules and the tables that a restored root is to have.

use crate::base::error::{Error, Result};
use crate::commands::load::target::Target;
use crate::rules::Rules;
use crate::schema::plan::{Plan, Schema};
use crate::store::catalog::{PastRoot, Root};

pub struct RestoredLayout {
    pub plan: Plan,
    /// The tables are to be dropped and made again. Otherwise only the documents that differ are written.
    pub is_new: bool,
}

impl RestoredLayout {
    pub fn choose(target: &Target, past: &PastRoot) -> Result<Self> {
        let present = &target.root;
        let (mut root, mut schema) = earlier_root(target, past)?;
        let limits = target.own_limits(&target.stored.db.store.limits()?);
        if !(schema.tables.iter()).all(|table| limits.names.is_free(&table.name)) {
            schema = Schema::new(&root.name);
        }
        let has_other_rows = root.rules.rebuild_flags() != present.rules.rebuild_flags()
            || root.rules.document_flags() != present.rules.document_flags();
        let is_new = if past.was_laid_out || has_other_rows {
            target.require_intact()?;
            true
        } else {
            schema.outline() != target.schema.outline() && loses_nothing_by_layout(target)
        };
        if !is_new {
            root.maps.clone_from(&present.maps);
            schema.clone_from(&target.schema);
        }
        let mut plan = target.for_destination(root.plan(&schema));
        if schema.tables.is_empty() {
            plan = target.with_pinned(plan)?;
        }
        Ok(Self {
            plan: plan.for_stored(&root.rules),
            is_new,
        })
    }
}

/// Being rid of the columns that later loads have added is not worth a row's number, or a column of the user's.
fn loses_nothing_by_layout(target: &Target) -> bool {
    !target.schema.has_integer_ids() && target.require_intact().is_ok()
}

fn earlier_root(target: &Target, past: &PastRoot) -> Result<(Root, Schema)> {
    let present = &target.root;
    let mut root = past.root.clone().unwrap_or_else(|| Root {
        name: present.name.clone(),
        ..Root::default()
    });
    // Emptied, it is still the table that its family has for such documents.
    if past.root.is_none() && present.rules.family_name().is_some() {
        root.rules.clone_from(&present.rules);
    }
    root.rules.history = present.rules.history;
    let now = &present.rules;
    if now.withholds_more_than(&root.rules) {
        // The rules stay, and would then speak of a change that the restored documents have not been through.
        if let Some(rule) = now
            .new_change_of_values(&root.rules)
            .filter(|_| past.root.is_some())
        {
            let message = format!(
                "{} has since got {rule}, and a rule that withholds values; a restore cannot undo the one and keep the other",
                present.name
            );
            return Err(Error::database(message)
                .hint("`denest export --as-of` gives the earlier documents"));
        }
        let rules = with_earlier_key(now, &root.rules);
        return Ok((
            Root {
                rules,
                ..present.clone()
            },
            target.schema.clone(),
        ));
    }
    let schema = past.schema.clone();
    Ok((root, schema.unwrap_or_else(|| Schema::new(&present.name))))
}

/// What is withheld stays so, and that may rest on any rule that changes values.
fn with_earlier_key(now: &Rules, then: &Rules) -> Rules {
    let mut rules = now.clone();
    rules.key.clone_from(&then.key);
    rules.newest.clone_from(&then.newest);
    rules.deleted.clone_from(&then.deleted);
    rules.marks.guessed_key = then.marks.guessed_key;
    match rules.check() {
        Ok(()) => rules,
        Err(_) => now.clone(),
    }
}
