//! Which places of the documents get a column, from surveys that keep array positions.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::lists::ListHandling;
use crate::rules::{ColumnType, Matcher, Path, PathRule, Progress, Step};
use crate::schema::inferrer::NeedsEveryKey;
use crate::schema::plan::Plan;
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
    /// Once the columns are numbered: its own, and that together with all those below it.
    pub column: Option<usize>,
    pub columns: Range<usize>,
    pub converts_to: Option<ColumnType>,
    /// Whether they stay one JSON text.
    pub keeps_scalars: bool,
    pub keeps_objects: bool,
    pub keeps_arrays: bool,
    /// The scalars of some list go into the place's own column.
    pub has_joined_lists: bool,
    /// Some list here gives rows. Its elements have this same place, and no position.
    has_unwound_lists: bool,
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
    joins_lists: bool,
    survey_number: usize,
}

/// How deep an object and an array are at a place. An array directly inside another is one level further down.
#[derive(Clone, Copy, Default)]
struct Levels {
    object: usize,
    array: usize,
}

/// How a place is reached.
#[derive(Clone, Copy)]
struct Approach<'a> {
    at: &'a Progress,
    /// `None` for the document itself, which never stays JSON text.
    levels: Option<Levels>,
    /// The names that still lead to the unwound list; `None` off the way there, and in its elements.
    way: Option<&'a [&'a [u8]]>,
    /// It is a position in a list whose scalars are joined.
    is_in_joined_list: bool,
}

impl FlatPlace {
    /// These places of the documents, and those of the survey with this number.
    pub fn extended(
        &self,
        survey: &Survey,
        survey_number: usize,
        plan: &Plan,
        lists: &ListHandling,
    ) -> Result<Self, NeedsEveryKey> {
        let rules = LeafRules {
            matcher: plan
                .matcher(|action| matches!(action, PathRule::KeepJson | PathRule::Type(_))),
            max_depth: plan.rules.max_depth.unwrap_or(usize::MAX),
            joins_lists: lists.separator.is_some(),
            survey_number,
        };
        let way = lists.way();
        let approach = Approach {
            at: &rules.matcher.start(),
            levels: None,
            way: way.as_deref(),
            is_in_joined_list: false,
        };
        let mut root = self.clone();
        root.add(&survey.root, &rules, approach)?;
        Ok(root)
    }

    fn add(
        &mut self,
        node: &Node,
        rules: &LeafRules,
        mut approach: Approach,
    ) -> Result<(), NeedsEveryKey> {
        let seen = node.first_seen().map(|seen| (rules.survey_number, seen));
        self.first_seen = self.first_seen.into_iter().chain(seen).min();
        // What is unwound is opened whatever the rules say, and its depth counts from its own row.
        if let Some(way) = approach.way {
            approach.levels = approach.levels.filter(|_| way.is_empty());
            approach.levels = approach.levels.map(|_| Levels::default());
        }
        for (_, action) in rules.matcher.matches(approach.at) {
            match action {
                PathRule::Type(to) => self.converts_to = Some(*to),
                _ => self.keeps_scalars = approach.levels.is_some(),
            }
        }
        let Levels { object, array } = approach.levels.unwrap_or_default();
        self.keeps_objects = self.keeps_scalars || object > rules.max_depth;
        self.keeps_arrays = self.keeps_scalars || array > rules.max_depth;
        self.has_value |= (node.counts.scalars() > 0 && !approach.is_in_joined_list)
            || (self.keeps_objects && node.counts.objects > 0)
            || (self.keeps_arrays && node.elements.is_some());
        if !self.keeps_objects {
            self.add_members(node, rules, approach)?;
        }
        let Some(positions) = &node.elements else {
            return Ok(());
        };
        if let Some(way) = approach.way {
            self.has_unwound_lists = true;
            approach.way = Some(way).filter(|way| !way.is_empty());
            let mut elements = positions.all_members();
            elements.try_for_each(|element| self.add(element, rules, approach))
        } else if self.keeps_arrays {
            Ok(())
        } else {
            self.add_positions(positions, rules, approach)
        }
    }

    fn add_members(
        &mut self,
        node: &Node,
        rules: &LeafRules,
        outer: Approach,
    ) -> Result<(), NeedsEveryKey> {
        let depth = outer.levels.unwrap_or_default().object + 1;
        for (key, member) in every_member(node)? {
            let approach = Approach {
                at: &rules.matcher.step(outer.at, key),
                levels: Some(Levels {
                    object: depth,
                    array: depth,
                }),
                way: outer.way.and_then(|way| way.strip_prefix(&[key])),
                is_in_joined_list: false,
            };
            let place = self.members.entry(key.into()).or_default();
            place.add(member, rules, approach)?;
        }
        Ok(())
    }

    fn add_positions(
        &mut self,
        positions: &Node,
        rules: &LeafRules,
        outer: Approach,
    ) -> Result<(), NeedsEveryKey> {
        let needs_place = |element: &Node| !rules.joins_lists || element.counts.containers() > 0;
        if rules.joins_lists && positions.all_members().any(|one| one.counts.scalars() > 0) {
            self.has_joined_lists = true;
            self.has_value = true;
        }
        // A joined list may be of any length, since its positions are not asked for.
        if !positions.all_members().any(needs_place) {
            return Ok(());
        }
        let depth = outer.levels.unwrap_or_default().array;
        let approach = Approach {
            levels: Some(Levels {
                object: depth,
                array: depth + 1,
            }),
            is_in_joined_list: rules.joins_lists,
            ..outer
        };
        let length = self.elements.len().max(positions.members.len());
        self.elements.resize_with(length, FlatPlace::default);
        for (_, element) in every_member(positions)? {
            if needs_place(element) {
                self.elements[element.position as usize].add(element, rules, approach)?;
            }
        }
        Ok(())
    }

    /// The place at the end of some names.
    pub fn below(&self, way: &[&[u8]]) -> Option<&FlatPlace> {
        way.iter()
            .try_fold(self, |place, &name| place.members.get(name))
    }

    /// Whether a list gives rows here, or on the way from here.
    pub fn unwinds(&self, way: &[&[u8]]) -> bool {
        let mut places = (0..=way.len()).filter_map(|length| self.below(&way[..length]));
        places.any(|place| place.has_unwound_lists)
    }

    /// Adds the paths of the lists at this place, which is at `path`, and below it.
    pub fn add_list_paths(&self, path: &Path, paths: &mut BTreeSet<Path>) {
        if self.has_unwound_lists || self.has_joined_lists || !self.elements.is_empty() {
            paths.insert(path.clone());
        }
        for (key, place) in &self.members {
            place.add_list_paths(&path.with(Step::Key(key.to_vec())), paths);
        }
        for place in &self.elements {
            place.add_list_paths(path, paths);
        }
    }

    /// Numbers the columns from `first` on, in the order in which the input first has them. Returns the way to each.
    pub fn number_columns(&mut self, first: usize) -> Vec<Vec<LeafStep<'_>>> {
        let mut leaves = Vec::new();
        self.find_leaves(first, &mut Vec::new(), &mut leaves);
        leaves
    }

    /// A null or an empty container gets no column where other documents have more below it.
    fn find_leaves<'p>(
        &'p mut self,
        first: usize,
        steps: &mut Vec<LeafStep<'p>>,
        leaves: &mut Vec<Vec<LeafStep<'p>>>,
    ) {
        let start = first + leaves.len();
        if self.has_value
            || (self.members.is_empty() && self.elements.is_empty() && !steps.is_empty())
        {
            leaves.push(steps.clone());
            self.column = Some(start);
        }
        let mut inner = Vec::new();
        for (key, place) in &mut self.members {
            inner.push((LeafStep::Key(key), place));
        }
        for (position, place) in self.elements.iter_mut().enumerate() {
            inner.push((LeafStep::Position(position), place));
        }
        // A position whose values are all joined was never reached.
        inner.retain(|(_, place)| place.first_seen.is_some());
        inner.sort_by_key(|(_, place)| place.first_seen);
        for (step, place) in inner {
            steps.push(step);
            place.find_leaves(first, steps, leaves);
            steps.pop();
        }
        self.columns = start..first + leaves.len();
    }
}

fn every_member(node: &Node) -> Result<impl Iterator<Item = (&[u8], &Node)>, NeedsEveryKey> {
    if node.folded.is_some() {
        return Err(NeedsEveryKey);
    }
    Ok(node.members.iter().map(|(key, member)| (&**key, member)))
}
