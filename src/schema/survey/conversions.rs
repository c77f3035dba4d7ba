//! Finds a value that a `type` rule cannot convert or a list that cannot be flattened, before anything counts its document.

use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Question};
use crate::json::{Kind, NodeId, ROOT, Tree};
use crate::rules::{Matcher, Path, PathRule, Progress};
use crate::schema::plan::{Conversion, Converter, Plan, ValueKind};

/// Finding the path of each takes a search of the document.
const MOST_MISFITS: usize = 100;

#[derive(Default)]
struct Misfits {
    unconverted: Vec<Error>,
    /// Each with the pattern of its `flatten_list` rule.
    long_lists: Vec<(Path, NodeId)>,
}

pub struct ConversionCheck<'p> {
    plan: &'p Plan,
    matcher: Matcher<PathRule>,
    numeric_columns: foldhash::HashSet<Vec<u8>>,
    has_types: bool,
}

impl<'p> ConversionCheck<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let matcher = plan.matcher(|action| {
            matches!(
                action,
                PathRule::KeepJson | PathRule::FlattenList | PathRule::Type(_)
            )
        });
        Self {
            plan,
            matcher,
            numeric_columns: plan.column_kinds.columns_with_missing_marks(),
            has_types: !plan.types().is_empty(),
        }
    }

    /// Whether a member of the document is a table's column of numbers.
    #[inline]
    pub fn is_numeric_column(&self, key: &[u8]) -> bool {
        !self.numeric_columns.is_empty() && self.numeric_columns.contains(key)
    }

    /// One error for each value that will not convert, and one for all lists that are too long.
    #[inline]
    pub fn misfits(&self, tree: &Tree) -> Vec<Error> {
        let mut found = Misfits::default();
        if self.has_types || !self.plan.rules.flatten_list.is_empty() {
            self.visit(tree, ROOT, &self.matcher.start(), 0, false, &mut found);
        }
        if !found.long_lists.is_empty() {
            found
                .unconverted
                .extend(self.long_list_error(tree, &found.long_lists));
        }
        found.unconverted
    }

    /// It is not known yet which objects are maps, so `level` counts them all as records.
    fn visit(
        &self,
        tree: &Tree,
        node: NodeId,
        at: &Progress,
        level: usize,
        has_missing_marks: bool,
        found: &mut Misfits,
    ) {
        let mut conversion = Conversion {
            to: None,
            has_missing_marks,
        };
        for (_, action) in self.matcher.matches(at) {
            match action {
                PathRule::Type(to) => conversion.to = Some(*to),
                PathRule::KeepJson if node != ROOT => return,
                _ => {}
            }
        }
        let kind = ValueKind::of(tree, node, self.plan.dates);
        if kind == ValueKind::Scalar {
            let converted =
                Converter::new(tree, self.plan.dates, &mut Vec::new()).convert(node, conversion);
            let misfit = converted
                .err()
                .filter(|_| found.unconverted.len() < MOST_MISFITS);
            return found
                .unconverted
                .extend(misfit.map(|error| self.placed(error, Path::of_node(tree, node))));
        }
        if at.is_dead() || self.plan.rules.max_depth.is_some_and(|most| level > most) {
            return;
        }
        for child in tree.children(node) {
            if kind == ValueKind::Array {
                let is_deeper =
                    node == ROOT || ValueKind::of(tree, child, self.plan.dates) == ValueKind::Array;
                let level = level + usize::from(is_deeper && tree.kind(child).is_container());
                self.visit(tree, child, at, level, false, found);
            } else {
                let key = tree.key(child);
                let has_missing_marks = node == ROOT && self.is_numeric_column(key);
                let below = self.matcher.step(at, key);
                if let Some(pattern) = self.overfull_rule(tree, child, &below, level + 1) {
                    found.long_lists.push((pattern.clone(), child));
                }
                self.visit(tree, child, &below, level + 1, has_missing_marks, found);
            }
        }
    }

    /// Says where a type comes from that no rule has asked for.
    #[cold]
    fn placed(&self, error: Error, path: Path) -> Error {
        let declared = Matcher::new(self.plan.declared_types());
        let Some(pattern) = declared.covering(&path) else {
            return error.about(path);
        };
        let flag = shell_words(&flag_with("--type", format!("{pattern}=text")));
        error.about(&path).hint(format!(
            "a Parquet or Arrow input gave the column this type; after a rebuild with {flag} it takes any value"
        ))
    }

    /// The `flatten_list` rule that a member has too many elements for.
    fn overfull_rule(
        &self,
        tree: &Tree,
        member: NodeId,
        at: &Progress,
        level: usize,
    ) -> Option<&Path> {
        if tree.kind(member) != Kind::Array || tree.children(member).nth(1).is_none() {
            return None;
        }
        let rule = |wanted| {
            self.matcher
                .matches(at)
                .find(|(_, action)| *action == wanted)
        };
        let (pattern, _) = rule(PathRule::FlattenList)?;
        let is_too_deep = self.plan.rules.max_depth.is_some_and(|most| level > most);
        (!is_too_deep && rule(PathRule::KeepJson).is_none()).then_some(pattern)
    }

    /// Columns have room for one element, and rows for the longer lists alone would make every count wrong.
    #[cold]
    fn long_list_error(&self, tree: &Tree, lists: &[(Path, NodeId)]) -> Option<Error> {
        let rules = &self.plan.rules;
        let (pattern, list) = lists.first()?;
        let path = Path::of_node(tree, *list);
        let mut tables = self.plan.schema.tables.iter();
        // What `--tidy` has chosen fits the documents that it saw, so those are stored.
        let is_stored = rules.marks.tidied || tables.any(|table| table.fields().next().is_some());
        if !is_stored || self.plan.stored_under.is_some() || rules.pinned.is_some() {
            let rule = shell_words(&flag_with("--flatten-list", pattern));
            let message = format!("{path} has several elements, and {rule} has room for one");
            return Some(Error::input(message));
        }
        let mut without = rules.clone();
        without
            .flatten_list
            .retain(|rule| lists.iter().all(|(overfull, _)| overfull != rule));
        Some(Error::from(Question::ListHasSeveral {
            path: path.to_string(),
            table: self.plan.schema.root.clone(),
            rebuild_flags: without.rebuild_flags(),
        }))
    }
}
