//! Names the columns of a table.

use std::collections::{HashMap, HashSet};

use super::kind::ColumnKind;
use super::kinds::ColumnKinds;
use crate::base::error::Result;
use crate::base::monitor::Monitor;
use crate::json::string;
use crate::rules::document::Selector;
use crate::rules::{ColumnType, Path, PathRule, Rules, Step, free_name_after};

#[derive(Default)]
pub struct HeaderColumn {
    pub name: String,
    /// The header gives no name, as after a trailing separator, so an empty cell is no field.
    pub is_unnamed: bool,
    /// Neither it nor any later column has a name, so a row may end before it.
    pub is_trailing: bool,
    pub is_key: bool,
    /// A `type` rule says what it holds.
    pub is_typed: bool,
    /// A rule parses its strings.
    pub is_parsed: bool,
    /// A rule drops it, so its cells are not read, and no question or note quotes one.
    pub is_excluded: bool,
    /// It repeats an excluded name. The rule would miss it under its numbered one, so it is no field.
    pub is_excluded_repeat: bool,
    /// No question or note quotes one of its cells.
    pub is_masked: bool,
    /// `--only` drops it. A later load may want it, and chooses its kind then.
    pub is_unwanted: bool,
    pub kind: Option<ColumnKind>,
}

impl HeaderColumn {
    /// A column with the kind that it has been given, or that a rule gives it.
    pub fn new(name: String, kinds: &ColumnKinds, rules: &Rules) -> Self {
        let path = Path::of_keys([&name]);
        let stays_text = rules.types.get(&path) == Some(&ColumnType::Text);
        let kind = kinds
            .get(&name)
            .or(stays_text.then_some(ColumnKind::String));
        // Under `--records`, a key is a field of the records inside a cell.
        Self {
            name,
            is_typed: rules.types.contains_key(&path),
            is_key: rules.records.is_none() && rules.key.contains(&path),
            kind,
            ..Self::default()
        }
    }
}

/// The columns under a header. A name in another letter case takes the spelling already in use.
pub fn columns_of(
    header: &[String],
    kinds: &ColumnKinds,
    rules: &Rules,
    monitor: &Monitor,
) -> Result<Vec<HeaderColumn>> {
    let by_path = rules.by_path();
    let mut known: Vec<&str> = kinds.names().collect();
    for path in by_path
        .iter()
        .map(|(path, _)| path)
        .chain(&rules.key)
        .chain(&rules.newest)
        .chain(&rules.records)
    {
        if let Some(Step::Key(key)) = path.steps.first() {
            known.extend(str::from_utf8(key));
        }
    }
    let parsing = rules.matcher(|action| matches!(action, PathRule::Parse | PathRule::TryParse));
    let has_row_documents = rules.document_flags().is_empty();
    let excluding = rules.matcher(|action| action == PathRule::Exclude && has_row_documents);
    let excludes = |name: &str| {
        let at = excluding.step(&excluding.start(), name.as_bytes());
        excluding.matches(&at).next().is_some()
    };
    let masking = rules.matcher(|action| action == PathRule::Mask && has_row_documents);
    let masks = |name: &str| masking.covering(&Path::of_keys([name])).is_some();
    // One column may have the names for the rows in another.
    let selector = Selector::new(rules).filter(|_| has_row_documents && rules.header.is_empty());
    let named = header.iter().rposition(|name| !name.trim().is_empty());
    let mut columns = Vec::new();
    for ((wanted, mut name), written) in column_names(header, &known).zip(header) {
        monitor.check()?;
        // The mask would miss a repeated name under its numbered one.
        if masks(&wanted) && !masks(&name) {
            name.clone_from(&wanted);
        }
        let at = parsing.step(&parsing.start(), name.as_bytes());
        // `--parse '*'` takes only JSON.
        let takes_python =
            |(path, action): &(Path, PathRule)| path.ends_in_key() || *action == PathRule::TryParse;
        let is_excluded_repeat = name != wanted && excludes(&wanted) && !excludes(&name);
        let drops = |selector: &Selector| selector.drops(&Path::of_keys([&name]));
        let is_unwanted = selector.as_ref().is_some_and(drops);
        let is_excluded = is_excluded_repeat || is_unwanted || excludes(&name);
        let is_masked = masks(&name);
        let column = HeaderColumn::new(name, kinds, rules);
        columns.push(HeaderColumn {
            is_excluded,
            is_excluded_repeat,
            is_masked,
            is_unwanted,
            kind: column
                .kind
                .or((is_excluded || is_masked).then_some(ColumnKind::String)),
            is_unnamed: written.trim().is_empty(),
            is_trailing: named.is_none_or(|last| columns.len() > last),
            is_parsed: rules.records.is_none() && parsing.matches(&at).any(takes_python),
            ..column
        });
    }
    Ok(columns)
}

/// The name that each column wants, in the `known` spelling where only letter case differs, and the distinct one
/// that it gets.
fn column_names(header: &[String], known: &[&str]) -> impl Iterator<Item = (String, String)> {
    let written: HashSet<&str> = header.iter().map(|name| name.trim()).collect();
    let exact: HashSet<&str> = known.iter().copied().collect();
    let by_folded: HashMap<String, &str> = known
        .iter()
        .rev()
        .filter(|name| !written.contains(*name))
        .map(|name| (name.to_lowercase(), *name))
        .collect();
    let mut taken: HashSet<String> = HashSet::new();
    let mut last_numbers: HashMap<String, usize> = HashMap::new();
    header.iter().zip(1..).map(move |(own, position)| {
        let wanted = match own.trim() {
            "" => format!("column_{position}"),
            name if exact.contains(name) => name.to_owned(),
            name => by_folded
                .get(&name.to_lowercase())
                .copied()
                .unwrap_or(name)
                .to_owned(),
        };
        let is_taken = |name: &[u8]| {
            let name = &*string::readable(name);
            taken.contains(name) || (name != own.trim() && written.contains(name))
        };
        let number = last_numbers.entry(wanted.clone()).or_insert(1);
        let name = free_name_after(wanted.as_bytes(), number, is_taken);
        let name = string::readable(&name).into_owned();
        taken.insert(name.clone());
        (wanted, name)
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use super::*;
    use crate::base::error::ErrorKind;

    #[test]
    fn naming_the_columns_can_be_interrupted() {
        let monitor = Monitor::default();
        monitor.cancel_flag().store(true, Ordering::Relaxed);
        let kinds = ColumnKinds::default();
        let named = columns_of(&["a".into()], &kinds, &Rules::default(), &monitor);
        assert!(named.is_err_and(|error| error.kind() == ErrorKind::Interrupted));
    }
}
