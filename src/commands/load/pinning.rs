//! Brings a root table under the schema that a command's rules pin.

use super::pin_differences::PinDifferences;
use super::routing::Route;
use super::target::Target;
use crate::base::error::{Error, Question, Result};
use crate::reconcile::Mode;
use crate::rules::{Rules, SchemaMode};
use crate::schema::notes::{Note, Notes};
use crate::schema::plan::{Limits, Plan, Schema};
use crate::store::catalog::{Catalog, Root};

const MOST_CONFLICTS_SHOWN: usize = 5;

impl Target<'_> {
    fn limits(&self) -> Result<Limits> {
        Ok(self.own_limits(&self.stored.db.store.limits()?))
    }

    /// Fails if the stored tables cannot become the pinned ones by growing, unless none of their documents is to stay.
    /// `rules` are the stored ones with `given` on top. Call it before they are the table's.
    pub fn check_pinned(&mut self, given: &Rules, rules: &Rules, mode: Mode) -> Result<()> {
        let is_other_kind = self.root.rules.document_flags() != rules.document_flags();
        if given.pinned.is_none() || self.schema.tables.is_empty() || is_other_kind {
            return Ok(());
        }
        let pinned =
            Plan::with_any_ids(&self.root.name, rules)?.with_pinned(&mut self.limits()?)?;
        let store = self.stored.db.store;
        let PinDifferences {
            mut conflicts,
            mut extras,
            reordered,
        } = PinDifferences::find(store, &self.root, &self.schema, &pinned)?;
        // The documents would be judged by more than the contract allows.
        if rules.schema == Some(SchemaMode::Freeze) {
            let phrases = extras
                .drain(..)
                .map(|extra| format!("they have {extra} too"));
            conflicts.extend(phrases);
        }
        extras.extend(reordered);
        let other_kind = self.root.column_kinds.first_unlike(&pinned.column_kinds);
        let has_conflict = !conflicts.is_empty() || other_kind.is_some();
        let is_empty = !self.stored.has_documents();
        if (has_conflict && mode == Mode::Replace)
            || (is_empty && (has_conflict || !extras.is_empty()))
        {
            self.layout_obstacle.clone().map_or(Ok(()), Err)?;
            return self.restart(mode);
        }
        self.refuse_other_kinds(&pinned)?;
        if conflicts.is_empty() {
            self.summary.notes.add_list(extras, Note::Unpinned);
            return Ok(());
        }
        let mut error = Error::from(Question::RuleContradicts {
            rule: "the pinned schema".into(),
            table: self.root.name.clone(),
            rebuild_flags: rules.rebuild_flags(),
        });
        for conflict in conflicts.iter().take(MOST_CONFLICTS_SHOWN) {
            error = error.hint(format!("in the stored tables, {conflict}"));
        }
        if let more @ 1.. = conflicts.len().saturating_sub(MOST_CONFLICTS_SHOWN) {
            error = error.hint(format!("and {more} more"));
        }
        Err(error.hint("if the tables are right, `denest schema --format rules` prints their file"))
    }

    /// The kind of a CSV column decides what its cells become in the documents, so a rebuild cannot give it another.
    fn refuse_other_kinds(&self, pinned: &Plan) -> Result<()> {
        let Some(column) = self.root.column_kinds.first_unlike(&pinned.column_kinds) else {
            return Ok(());
        };
        let table = &self.root.name;
        let message = format!(
            "{table} has read the input column {column} as another kind than the pinned one"
        );
        Err(Error::database(message).hint("load all its files again, with --replace"))
    }

    /// Adds what the stored tables lack of the pinned ones. Call it once the rules are the table's.
    pub fn grow_to_pinned(&mut self, given: &Rules) -> Result<()> {
        if given.pinned.is_some() && !self.schema.tables.is_empty() {
            let plan = self.plan().with_pinned(&mut self.limits()?)?;
            self.root.maps.clone_from(&plan.maps);
            self.schema.clone_from(&plan.schema);
        }
        Ok(())
    }

    /// The plan for a new layout, with the tables that its rules pin. It has none yet.
    pub fn with_pinned(&self, plan: Plan) -> Result<Plan> {
        plan.with_pinned(&mut self.limits()?)
    }

    /// The same for a rebuild. A frozen schema judges the stored documents, and `ignore` drops nothing of them.
    pub fn pinned_for_rebuild(&mut self, plan: Plan) -> Result<Plan> {
        if plan.rules.pinned.is_none() {
            let dropped = self.root.rules.pinned.iter();
            let dropped = dropped.map(|_| "the pinned schema".to_owned());
            self.summary
                .notes
                .add_list(dropped.collect(), Note::RulesDropped);
            return Ok(plan);
        }
        let schema = Schema::new(&self.root.name);
        let bare = Plan::of(
            schema,
            plan.rules.clone(),
            Default::default(),
            Default::default(),
        );
        let bare = self.with_pinned(bare.with_time_types(plan.time_types))?;
        self.refuse_other_kinds(&bare)?;
        let kinds = plan.column_kinds.clone().with_pinned(&plan.rules)?;
        let is_frozen = plan.rules.schema == Some(SchemaMode::Freeze);
        Ok(bare
            .with_column_kinds(kinds)
            .for_input(is_frozen, Default::default()))
    }
}

/// The pinned root tables that are not there yet, and that none of the `loaded` ones is.
pub fn missing_roots(db: &Catalog, loaded: &[&Root], rules: &Rules) -> Result<Vec<Root>> {
    if let ([first, second, ..], Some(_)) = (loaded, &rules.pinned) {
        let (first, second) = (&first.name, &second.name);
        let message =
            format!("the rules pin one root table, and the inputs go to {first} and {second}");
        return Err(Error::usage(message).hint("load each table's inputs with its own rules file"));
    }
    let mut missing = Vec::new();
    for root in loaded {
        rules.require_root(&root.name)?;
    }
    for name in rules.pinned_roots() {
        let pinned = rules.root[name].pinned.as_ref();
        let is_it =
            |root: &Root| root.is_named(name) || pinned.is_some_and(|pin| pin.is_for(&root.name));
        if !loaded.iter().copied().chain(&db.state.roots).any(is_it) {
            missing.push(db.new_root(name));
        }
    }
    Ok(missing)
}

/// Adds those roots to the groups of a load, each with no source.
pub fn with_pinned_roots(
    db: &Catalog,
    mut groups: Vec<(Root, Vec<Route>)>,
    rules: &Rules,
) -> Result<Vec<(Root, Vec<Route>)>> {
    let loaded = Vec::from_iter(groups.iter().map(|(root, _)| root));
    let missing = missing_roots(db, &loaded, rules)?;
    groups.extend(missing.into_iter().map(|root| (root, Vec::new())));
    Ok(groups)
}
