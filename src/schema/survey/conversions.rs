//! Finds a value that a `type` rule cannot convert, so that its document is bad before anything counts it.

use crate::base::error::Error;
use crate::json::{NodeId, ROOT, Tree};
use crate::rules::{Matcher, Path, PathRule, Progress};
use crate::schema::plan::{Conversion, Converter, Plan, ValueKind};

/// Finding the path of each takes a search of the document.
const MOST_MISFITS: usize = 100;

pub struct ConversionCheck<'p> {
    plan: &'p Plan,
    matcher: Matcher<PathRule>,
    numeric_columns: foldhash::HashSet<Vec<u8>>,
}

impl<'p> ConversionCheck<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let matcher = plan
            .rules
            .matcher(|action| matches!(action, PathRule::KeepJson | PathRule::Type(_)));
        Self {
            plan,
            matcher,
            numeric_columns: plan.column_kinds.columns_with_missing_marks(),
        }
    }

    /// Whether a member of the document is a table's column of numbers.
    #[inline]
    pub fn is_numeric_column(&self, key: &[u8]) -> bool {
        self.numeric_columns.contains(key)
    }

    /// One error for each value that will not convert.
    #[inline]
    pub fn misfits(&self, tree: &Tree) -> Vec<Error> {
        let mut found = Vec::new();
        if !self.plan.rules.types.is_empty() {
            self.visit(tree, ROOT, &self.matcher.start(), 0, false, &mut found);
        }
        found
    }

    /// It is not known yet which objects are maps, so `level` counts them all as records.
    fn visit(
        &self,
        tree: &Tree,
        node: NodeId,
        at: &Progress,
        level: usize,
        has_missing_marks: bool,
        found: &mut Vec<Error>,
    ) {
        let mut conversion = Conversion {
            to: None,
            has_missing_marks,
        };
        for (_, action) in self.matcher.matches(at) {
            match action {
                PathRule::Type(to) => conversion.to = Some(*to),
                _ if node != ROOT => return,
                _ => {}
            }
        }
        let kind = ValueKind::of(tree, node, self.plan.dates);
        if kind == ValueKind::Scalar {
            let converted =
                Converter::new(tree, self.plan.dates, &mut Vec::new()).convert(node, conversion);
            let misfit = converted.err().filter(|_| found.len() < MOST_MISFITS);
            return found.extend(misfit.map(|error| error.about(Path::of_node(tree, node))));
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
                self.visit(tree, child, &below, level + 1, has_missing_marks, found);
            }
        }
    }
}
