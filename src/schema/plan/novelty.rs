//! What a document would add to a schema, for `--schema freeze` and `--schema ignore`.

use std::fmt;

use index_vec::IndexVec;

use super::definition::Plan;
use super::scalar::Converter;
use super::schema::Table;
use super::spread::element_keys;
use super::state::{ROOT_STATE, StateId};
use super::states::PathStates;
use super::table_key::ColumnRole;
use super::treatment::Treatment;
use super::types::{ValueType, ValueTypes};
use crate::json::{NodeId, ROOT, Tree};
use crate::rules::Path;

/// A field or a type that the schema does not have.
#[derive(Debug)]
pub struct Novelty {
    pub node: NodeId,
    /// The table's name, a dot, and the keys from its row.
    pub field: String,
    pub is_new_type: bool,
}

impl fmt::Display for Novelty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.is_new_type {
            "new type in"
        } else {
            "new field"
        };
        write!(f, "{what} {}", self.field)
    }
}

/// What earlier values have shown of one place in the documents. It spares the look-ups by name.
#[derive(Clone, Copy, Default)]
struct KnownFit {
    /// Those of the column that scalars go to.
    types: Option<ValueTypes>,
    /// A container with this treatment fits.
    container: Option<Treatment>,
}

pub struct NoveltyFinder<'p> {
    plan: &'p Plan,
    states: PathStates,
    known: IndexVec<StateId, KnownFit>,
}

impl<'p> NoveltyFinder<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self {
            plan,
            states: PathStates::new(plan),
            known: IndexVec::new(),
        }
    }

    /// The outermost new values of a document, in its order.
    pub fn find(&mut self, tree: &Tree) -> Vec<Novelty> {
        let mut search = NoveltySearch {
            plan: self.plan,
            states: &mut self.states,
            known: &mut self.known,
            tree,
            text: Vec::new(),
            found: Vec::new(),
        };
        search.visit(ROOT, ROOT_STATE);
        search.found
    }
}

struct NoveltySearch<'a> {
    plan: &'a Plan,
    states: &'a mut PathStates,
    known: &'a mut IndexVec<StateId, KnownFit>,
    tree: &'a Tree,
    text: Vec<u8>,
    found: Vec<Novelty>,
}

impl NoveltySearch<'_> {
    #[inline]
    fn is_known_to_fit(&mut self, node: NodeId, state: StateId, treatment: Treatment) -> bool {
        let known = self.known.get(state).copied().unwrap_or_default();
        let (Treatment::Column(conversion), Some(types)) = (treatment, known.types) else {
            return known.container == Some(treatment);
        };
        let mut converter = Converter::new(self.tree, self.plan.dates, &mut self.text);
        let mode = self.plan.schema_mode();
        let scalar = converter.convert(node, conversion);
        scalar.is_ok_and(|scalar| types.admit(scalar.value_type, self.tree, node, mode))
    }

    /// Notes the value if it is new, and returns whether what is in it is to be searched.
    fn examine(&mut self, node: NodeId, state: StateId, treatment: Treatment) -> bool {
        let schema = &self.plan.schema;
        let holder = self.states.table_key(self.states[state].holder);
        // Without a table, the value is inside one that has spilled.
        let Some(table) = schema.table_of(holder).map(|id| &schema.tables[id]) else {
            return false;
        };
        let keys = self.states[state].keys.clone();
        let role = ColumnRole::field(&keys);
        let column = table.column(&role);
        if !self.fits(table, &keys, node, state, treatment) {
            self.found.push(Novelty {
                node,
                field: format!("{}.{}", table.name, role.path().unwrap_or(&keys)),
                is_new_type: column.is_some() || table.links.iter().any(|link| link.path == keys),
            });
            return false;
        }
        self.known.resize(self.states.count(), KnownFit::default());
        let known = &mut self.known[state];
        match treatment {
            Treatment::Column(_) => known.types = column.map(|column| table.columns[column].types),
            // Whether it fits depends on its elements.
            Treatment::Spread | Treatment::FlattenedList => {}
            _ => known.container = Some(treatment),
        }
        true
    }

    fn visit(&mut self, node: NodeId, state: StateId) {
        let tree = self.tree;
        let treatment = self.states.treatment_of(state, tree, node);
        if !self.is_known_to_fit(node, state, treatment) && !self.examine(node, state, treatment) {
            return;
        }
        if treatment == Treatment::Single {
            let element = self.states.element(state);
            return self.visit(node, element);
        }
        for child in tree.children(node) {
            let inner = match treatment {
                Treatment::Column(_) | Treatment::Json | Treatment::Spread | Treatment::Single => {
                    break;
                }
                Treatment::Array | Treatment::FlattenedList | Treatment::KeyedList => {
                    self.states.element(state)
                }
                Treatment::Map => self.states.entry(state, tree.key(child)),
                Treatment::Record | Treatment::Inline | Treatment::Shared => {
                    self.states.member(state, tree.key(child))
                }
            };
            self.visit(child, inner);
        }
    }

    fn fits(
        &mut self,
        table: &Table,
        keys: &Path,
        node: NodeId,
        state: StateId,
        treatment: Treatment,
    ) -> bool {
        let is_member = !keys.steps.is_empty();
        match treatment {
            Treatment::Column(conversion) => {
                let mut converter = Converter::new(self.tree, self.plan.dates, &mut self.text);
                // A value that will not convert is for the check of conversions to report.
                let scalar = converter.convert(node, conversion);
                scalar
                    .ok()
                    .is_none_or(|own| self.fits_column(table, keys, node, own.value_type))
            }
            Treatment::Json => self.fits_column(table, keys, node, ValueType::Text),
            Treatment::Inline => {
                table.is_full || has_anything_in(table, keys) || self.is_pinned_object(state)
            }
            Treatment::Spread => self.fits_elements(table, keys, node, state),
            Treatment::FlattenedList => {
                let is_known = has_anything_in(table, keys) || table.is_full;
                is_known || self.tree.subtree(node).len() == 1
            }
            Treatment::KeyedList => true,
            Treatment::Record if !is_member => true,
            _ => {
                let (nesting, child) = self.states.link(state, treatment, is_member);
                match self.plan.schema.table_of(self.states.table_key(child)) {
                    Some(child) => table.has_link(keys, nesting, child),
                    None => self.plan.schema.is_full && is_member,
                }
            }
        }
    }

    /// A flattened object that has only been empty has no column to show for it.
    fn is_pinned_object(&self, state: StateId) -> bool {
        self.plan.rules.pinned.is_some()
            && (self.states[state].has_map_rule
                || self.plan.maps.contains_key(&self.states.site(state)))
    }

    fn fits_elements(&mut self, table: &Table, keys: &Path, array: NodeId, state: StateId) -> bool {
        let tree = self.tree;
        let state = self.states.element(state);
        for (position, element) in tree.children(array).enumerate() {
            let treatment = self.states.treatment_of(state, tree, element);
            let keys = element_keys(keys, position);
            if !self.fits(table, &keys, element, state, treatment) {
                return false;
            }
        }
        true
    }

    fn fits_column(&self, table: &Table, keys: &Path, node: NodeId, value_type: ValueType) -> bool {
        let Some(column) = table.column(&ColumnRole::field(keys)) else {
            return table.is_full && !keys.steps.is_empty();
        };
        let types = table.columns[column].types;
        types.admit(value_type, self.tree, node, self.plan.schema_mode())
    }
}

fn has_anything_in(table: &Table, object: &Path) -> bool {
    let is_inside = |path: &Path| path.steps.starts_with(&object.steps);
    table.fields().any(|(_, keys)| is_inside(keys))
        || table.links.iter().any(|link| is_inside(&link.path))
}
