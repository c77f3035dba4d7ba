//! Which places of the documents get a column, from surveys that keep array positions.

use foldhash::HashMap;

use crate::rules::{ColumnType, Matcher, PathRule, Progress, Rules};
use crate::schema::inferrer::NeedsEveryKey;
use crate::schema::survey::{Node, Survey};

/// One step on the way to a leaf.
#[derive(Clone, Copy)]
pub enum LeafStep<'p> {
    Key(&'p [u8]),
    Position(usize),
}

/// What becomes of the values at one place.
#[derive(Clone, Default)]
pub struct FlatPlace {
    /// Once the columns are numbered. The first is the id's.
    pub column: Option<usize>,
    pub converts_to: Option<ColumnType>,
    /// Whether they stay one JSON text.
    pub keeps_scalars: bool,
    pub keeps_objects: bool,
    pub keeps_arrays: bool,
    pub members: HashMap<Box<[u8]>, FlatPlace>,
    pub elements: Vec<FlatPlace>,
    /// Some document ends here with something other than null, `[]` or `{}`.
    has_value: bool,
    /// The number of the survey that first had it, and where.
    first_seen: Option<(usize, (u64, usize))>,
}

/// The rules that end a path early or convert its value, while one survey is added.
struct LeafRules {
    matcher: Matcher<PathRule>,
    max_depth: usize,
    survey_number: usize,
}

/// How deep an object and an array are at a place. An array directly inside another is one level further down.
#[derive(Clone, Copy, Default)]
struct Levels {
    object: usize,
    array: usize,
}

impl FlatPlace {
    /// These places of the documents, and those of the survey with this number.
    pub fn extended(
        &self,
        survey: &Survey,
        survey_number: usize,
        rules: &Rules,
    ) -> Result<Self, NeedsEveryKey> {
        let rules = LeafRules {
            matcher: rules
                .matcher(|action| matches!(action, PathRule::KeepJson | PathRule::Type(_))),
            max_depth: rules.max_depth.unwrap_or(usize::MAX),
            survey_number,
        };
        let mut root = self.clone();
        root.add(&survey.root, &rules, &rules.matcher.start(), None)?;
        Ok(root)
    }

    /// `levels` is `None` for the document itself, which never stays JSON text.
    fn add(
        &mut self,
        node: &Node,
        rules: &LeafRules,
        at: &Progress,
        levels: Option<Levels>,
    ) -> Result<(), NeedsEveryKey> {
        self.first_seen = self
            .first_seen
            .or(node.first_seen().map(|seen| (rules.survey_number, seen)));
        for (_, action) in rules.matcher.matches(at) {
            match action {
                PathRule::Type(to) => self.converts_to = Some(*to),
                _ => self.keeps_scalars = levels.is_some(),
            }
        }
        let Levels { object, array } = levels.unwrap_or_default();
        self.keeps_objects = self.keeps_scalars || object > rules.max_depth;
        self.keeps_arrays = self.keeps_scalars || array > rules.max_depth;
        self.has_value |= node.counts.scalars() > 0
            || (self.keeps_objects && node.counts.objects > 0)
            || (self.keeps_arrays && node.elements.is_some());
        if !self.keeps_objects {
            let levels = Levels {
                object: object + 1,
                array: object + 1,
            };
            for (key, member) in every_member(node)? {
                let place = self.members.entry(key.into()).or_default();
                place.add(member, rules, &rules.matcher.step(at, key), Some(levels))?;
            }
        }
        if !self.keeps_arrays
            && let Some(positions) = &node.elements
        {
            let levels = Levels {
                object: array,
                array: array + 1,
            };
            self.elements.resize_with(
                self.elements.len().max(positions.members.len()),
                FlatPlace::default,
            );
            for (_, element) in every_member(positions)? {
                self.elements[element.position as usize].add(element, rules, at, Some(levels))?;
            }
        }
        Ok(())
    }

    /// Numbers the columns in the order in which the input first has them, and returns the way to each but the id's.
    pub fn number_columns(&mut self) -> Vec<Vec<LeafStep<'_>>> {
        let mut leaves = Vec::new();
        self.find_leaves(&mut Vec::new(), &mut leaves);
        leaves
    }

    /// A null or an empty container gets no column where other documents have more below it.
    fn find_leaves<'p>(
        &'p mut self,
        steps: &mut Vec<LeafStep<'p>>,
        leaves: &mut Vec<Vec<LeafStep<'p>>>,
    ) {
        if self.has_value
            || (self.members.is_empty() && self.elements.is_empty() && !steps.is_empty())
        {
            leaves.push(steps.clone());
            self.column = Some(leaves.len());
        }
        let mut inner = Vec::new();
        for (key, place) in &mut self.members {
            inner.push((LeafStep::Key(key), place));
        }
        for (position, place) in self.elements.iter_mut().enumerate() {
            inner.push((LeafStep::Position(position), place));
        }
        inner.sort_by_key(|(_, place)| place.first_seen);
        for (step, place) in inner {
            steps.push(step);
            place.find_leaves(steps, leaves);
            steps.pop();
        }
    }
}

fn every_member(node: &Node) -> Result<impl Iterator<Item = (&[u8], &Node)>, NeedsEveryKey> {
    if node.folded.is_some() {
        return Err(NeedsEveryKey);
    }
    Ok(node.members.iter().map(|(key, member)| (&**key, member)))
}
