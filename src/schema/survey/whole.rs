//! The survey of some documents.

use serde::{Deserialize, Serialize};

use super::node::{Folding, Node};
use crate::rules::{Path, Step};
use crate::schema::plan::{
    PathStates, Plan, ROOT_STATE, RuleEffects, StateId, Treatment, ValueKind,
};

/// What is at each path of some documents. It does not depend on their order, or on how they were divided.
///
/// A [`Surveyor`](crate::Surveyor) fills one. It can be serialised, and merged with those of other machines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    pub(crate) root: Node,
    pub(crate) effects: RuleEffects,
    pub(super) folding: Folding,
    pub(super) has_details: bool,
    pub(super) keeps_positions: bool,
}

impl Survey {
    /// The survey of no documents.
    pub fn new(plan: &Plan) -> Self {
        let mut folding = Folding::default();
        for (path, _) in plan.rules.by_path() {
            for step in path.steps {
                if let Step::Key(key) = step {
                    folding.named_keys.insert(key.into());
                }
            }
        }
        Self {
            root: Node::default(),
            effects: RuleEffects::default(),
            folding,
            has_details: false,
            keeps_positions: false,
        }
    }

    /// Keeps every key of an object with very many, which are otherwise only sampled. Start again from
    /// this when [`Plan::extend`] asks for it.
    pub fn with_every_key(mut self) -> Self {
        self.folding.keeps_every_key = true;
        self
    }

    /// Also counts the documents at each path, and keeps an example.
    pub(crate) fn with_details(self) -> Self {
        Self {
            has_details: true,
            ..self
        }
    }

    /// Keeps an array's elements apart: the node for them has a member for each position. The lists on the way to
    /// `unwound` have just one, so that their length costs no memory.
    pub(crate) fn with_positions(mut self, unwound: Option<Path>) -> Self {
        self.folding.unwound = unwound;
        Self {
            keeps_positions: true,
            ..self
        }
    }

    /// A survey with positions, as the inferrer takes it.
    pub(crate) fn without_positions(&self) -> Self {
        let mut survey = Self {
            keeps_positions: false,
            ..self.clone()
        };
        survey.root.merge_positions(&self.folding);
        survey
    }

    /// The survey of one document that has nothing but a null at these keys.
    pub(crate) fn of_null_at(plan: &Plan, path: &Path) -> Self {
        let mut survey = Self::new(plan);
        let mut node = &mut survey.root;
        for key in path.keys().unwrap_or_default() {
            node.counts.objects = 1;
            node = node.members.entry(key.into()).or_default();
        }
        node.counts.nulls = 1;
        survey
    }

    /// How many documents it covers.
    pub fn documents(&self) -> u64 {
        self.root.counts.total()
    }

    /// Adds the survey of other documents. Both must have begun as the same empty survey.
    pub fn merge(&mut self, other: Survey) {
        self.effects.merge(other.effects);
        if self.root == Node::default() {
            self.root = other.root;
        } else {
            self.root.merge(other.root, &self.folding);
        }
    }

    /// Makes one path of the entries of each of the plan's maps. Returns whether any entries are merged, and so
    /// count their document once each.
    pub(crate) fn fold_maps(&mut self, plan: &Plan) -> bool {
        let mut states = PathStates::new(plan);
        fold_maps(&mut self.root, ROOT_STATE, &mut states, &self.folding);
        self.root.any(&|node| node.folded.is_some())
    }

    /// An empty survey in which what is merged here is one path from the start.
    pub(crate) fn restarted(&self) -> Survey {
        Survey {
            root: self.root.emptied(),
            effects: RuleEffects::default(),
            folding: self.folding.clone(),
            ..*self
        }
    }
}

fn fold_maps(node: &mut Node, mut state: StateId, states: &mut PathStates, folding: &Folding) {
    if let Some(elements) = &mut node.elements {
        fold_maps(elements, states.element(state), states, folding);
    }
    if states.treatment(state, ValueKind::Object) == Treatment::Single {
        state = states.element(state);
    }
    let is_map =
        node.counts.objects > 0 && states.treatment(state, ValueKind::Object) == Treatment::Map;
    if is_map {
        node.fold(folding);
    }
    for (key, member) in &mut node.members {
        let inner = if is_map {
            states.entry(state, key)
        } else {
            states.member(state, key)
        };
        fold_maps(member, inner, states, folding);
    }
    if let Some(folded) = &mut node.folded {
        let inner = states.any_entry(state);
        fold_maps(&mut folded.entries, inner, states, folding);
    }
}
