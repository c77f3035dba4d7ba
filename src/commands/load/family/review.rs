//! What follows for a family once each of its tables has been decided by itself.

use indexmap::IndexMap;

use super::losses::check_losses;
use super::moves::move_documents;
use crate::base::error::Result;
use crate::commands::load::conclusion::Decision;

/// Guards each family of types against a bad input, and moves the documents whose type has changed.
pub fn review_families(decisions: &mut [Decision], has_several_sources: bool) -> Result<()> {
    let table_count = decisions.len();
    let mut families: IndexMap<String, Vec<&mut Decision>> = IndexMap::new();
    for decision in decisions {
        let rules = &decision.target.root.rules;
        if let Some(name) = rules.family_name().filter(|_| rules.table_by.is_some()) {
            families.entry(name.to_owned()).or_default().push(decision);
        }
    }
    for (name, mut tables) in families {
        let has_answers = !tables[0].options.answers.is_empty();
        let scope = (tables.len() < table_count || has_answers).then_some(&name);
        let reviewed = check_losses(&name, &tables, has_several_sources)
            .and_then(|()| move_documents(&mut tables));
        reviewed.map_err(|error| error.confined_to(scope.as_slice()))?;
    }
    Ok(())
}
