//! Counts the values of one document in the nodes of a survey.

use super::conversions::ConversionCheck;
use super::node::{Folding, Node};
use crate::base::error::Result;
use crate::base::words::excerpt;
use crate::json::{Kind, NodeId, ROOT, Tree, canonical};
use crate::rules::Step;
use crate::schema::plan::{
    Conversion, Converter, Encoding, Scalar, TimeTypes, ValueKind, ValueType, short_length,
    wrapped_date,
};

pub struct SurveyWalk<'a> {
    pub converter: Converter<'a>,
    pub conversions: &'a ConversionCheck<'a>,
    pub folding: &'a Folding,
    /// The document's place in the input; `None` unless details are kept.
    pub position: Option<u64>,
    pub keeps_positions: bool,
    /// Sorted.
    pub unwound_lists: Vec<NodeId>,
    /// The kinds of time to look for.
    pub times: TimeTypes,
}

impl SurveyWalk<'_> {
    #[inline(always)]
    pub fn count(&mut self, value: NodeId, node: &mut Node, has_missing_marks: bool) -> Result<()> {
        let tree = self.converter.tree;
        if let Some(position) = self.position {
            note_details(&self.converter, value, position, node);
        }
        if !has_missing_marks && let Some(scalar) = Scalar::usual(tree, value, 0) {
            self.count_scalar(value, scalar, node);
            return Ok(());
        }
        match ValueKind::of(tree, value, self.converter.dates) {
            ValueKind::Null | ValueKind::Scalar => {
                self.count_rare_scalar(value, node, has_missing_marks)
            }
            kind => self.count_container(value, kind, node),
        }
    }

    #[inline(never)]
    fn count_rare_scalar(
        &mut self,
        value: NodeId,
        node: &mut Node,
        has_missing_marks: bool,
    ) -> Result<()> {
        let conversion = Conversion {
            to: None,
            has_missing_marks,
        };
        let scalar = self.converter.convert(value, conversion)?;
        node.is_inexact |= scalar.encoding == Encoding::Exact;
        self.count_scalar(value, scalar, node);
        Ok(())
    }

    #[inline(always)]
    fn count_scalar(&mut self, value: NodeId, scalar: Scalar, node: &mut Node) {
        let tree = self.converter.tree;
        let Node { counts, census, .. } = node;
        match tree.kind(value) {
            Kind::Null => return counts.nulls += 1,
            Kind::String => {
                let text = tree.string(value);
                counts.strings += 1;
                node.has_version_range |= is_version_range(text);
                if scalar.value_type == ValueType::Text {
                    return census.add_string(text, self.times);
                }
            }
            Kind::Integer => counts.integers += 1,
            Kind::True | Kind::False => counts.booleans += 1,
            Kind::Decimal => counts.reals += 1,
            Kind::NonFinite => {
                counts.reals += 1;
                node.has_non_finite = true;
            }
            Kind::Object | Kind::Array => {
                counts.wrappers += 1;
                if let Some(date) = self.wanted_date(value) {
                    return census.add_string(date.as_bytes(), self.times);
                }
            }
        }
        census.add(scalar.value_type, 1);
    }

    fn wanted_date(&self, wrapper: NodeId) -> Option<String> {
        (self.times != TimeTypes::None).then(|| wrapped_date(self.converter.tree, wrapper))?
    }

    fn count_container(&mut self, value: NodeId, kind: ValueKind, node: &mut Node) -> Result<()> {
        let tree = self.converter.tree;
        node.bytes += tree.raw(value).len() as u64;
        if kind == ValueKind::Array {
            node.counts.arrays += 1;
            if let Some(length) = short_length(tree, value) {
                node.short_arrays += 1;
                node.short_elements += length as u64;
                node.short_length = node.short_length.max(length as u8);
            }
            let mut likely = 0;
            let is_unwound = self.unwound_lists.binary_search(&value).is_ok();
            for (element, position) in tree.written_children(value).zip(0u32..) {
                let mut inner = &mut **node.elements.get_or_insert_default();
                if self.keeps_positions {
                    let position = if is_unwound { 0 } else { position };
                    inner = inner.member(&position.to_be_bytes(), &mut likely, self.folding);
                    inner.position = position;
                }
                self.count(element, inner, false)?;
            }
            return Ok(());
        }
        if kind == ValueKind::EmptyObject {
            node.counts.empty_objects += 1;
            return Ok(());
        }
        node.counts.objects += 1;
        let mut likely = 0;
        for (member, position) in tree.children(value).zip(0..) {
            let key = tree.key(member);
            let inner = node.member(key, &mut likely, self.folding);
            inner.position = inner.position.max(position);
            inner.has_inexact_key |= tree.key_has_lone_surrogate(member);
            let has_missing_marks = value == ROOT && self.conversions.is_numeric_column(key);
            self.count(member, inner, has_missing_marks)?;
        }
        Ok(())
    }
}

/// The lists at [`Folding::unwound`] and on the way there.
#[inline]
pub fn unwound_lists(tree: &Tree, folding: &Folding) -> Vec<NodeId> {
    fn find(tree: &Tree, node: NodeId, steps: &[Step], lists: &mut Vec<NodeId>) {
        if tree.kind(node) == Kind::Array {
            lists.push(node);
            for element in tree.children(node).take_while(|_| !steps.is_empty()) {
                find(tree, element, steps, lists);
            }
        } else if let [Step::Key(key), rest @ ..] = steps
            && let Some(member) = tree.get(node, key)
        {
            find(tree, member, rest, lists);
        }
    }
    let mut lists = Vec::new();
    if let Some(path) = &folding.unwound {
        find(tree, ROOT, &path.steps, &mut lists);
        lists.sort_unstable();
    }
    lists
}

/// `~1.5` may be a rough number, so a tilde needs all three parts.
#[inline]
fn is_version_range(text: &[u8]) -> bool {
    let [mark @ (b'^' | b'~'), b'0'..=b'9', rest @ ..] = text else {
        return false;
    };
    rest.iter().filter(|&&byte| byte == b'.').count() > usize::from(*mark == b'~')
}

#[inline(never)]
fn note_details(converter: &Converter, value: NodeId, position: u64, node: &mut Node) {
    let tree = converter.tree;
    let kind = ValueKind::of(tree, value, converter.dates);
    let details = node.details.get_or_insert_default();
    details.clues.observe(tree, value);
    details.first_seen.get_or_insert((position, value));
    details.documents += u64::from(details.last_document.replace(position) != Some(position));
    if kind != ValueKind::Null {
        details.filled_documents +=
            u64::from(details.last_filled.replace(position) != Some(position));
    }
    if kind == ValueKind::Scalar && details.example.is_none() {
        details.example = Some(((position, value), excerpt(&canonical(tree, value))));
    }
}
