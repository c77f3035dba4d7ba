//! Sorts a load's routed sources by root table, and divides those of a family.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::family::{Divider, FamilyTable};
use super::options::LoadOptions;
use super::routing::Route;
use crate::base::error::{Question, Result};
use crate::input::{Source, Sources};
use crate::schema::notes::Note;
use crate::store::catalog::{Catalog, Root, SourceRecord};

/// A root, with the route of each of its sources.
pub type RootGroup = (Root, Vec<Route>);

/// Also returns the notes on dividing. `root_for` finds or makes the root of a name that is no family's.
pub fn group_by_root(
    db: &Catalog,
    found: &mut Sources<'static>,
    routes: Vec<Route>,
    options: &LoadOptions,
    root_for: impl FnMut(&str) -> Result<Root>,
) -> Result<(Vec<RootGroup>, Vec<Note>)> {
    let routed = Vec::from_iter(routes.iter().map(|route| route.root.as_str()));
    let mut divider = Divider::new(&db.state, db.store.limits()?.names, &routed);
    // A root's table may have another name than the root.
    let by_name = |name: &str| {
        let stored = db
            .find_root(name)
            .filter(|root| root.rules.family_name().is_none());
        Ok(stored.map_or(name, |root| &root.name).to_owned())
    };
    let tables = sort_by(&mut found.sources, routes, by_name, String::clone)?;
    let names_tables = tables.len() > 1 || !options.answers.is_empty();
    let mut whole_routes = Vec::new();
    let mut share_routes = Vec::new();
    let mut are_divided = Vec::new();
    found.shares.clear();
    for (table, routes) in tables {
        let sources = &found.sources[are_divided.len()..][..routes.len()];
        let answers = Vec::from_iter(routes.iter().map(|route| &route.answers));
        let is_known_in = |at: usize, root: &Root| record_in(db, &routes[at], root).is_some();
        let divided = divider.divide(&table, sources, &answers, options, is_known_in);
        let scope = names_tables.then_some(&table);
        let divided = divided.map_err(|error| error.confined_to(scope.as_slice()))?;
        are_divided.extend(routes.iter().map(|_| divided.is_some()));
        let Some(family) = divided else {
            whole_routes.extend(routes);
            continue;
        };
        for table in family {
            share_routes.extend(route_shares(db, table, &routes, &mut found.shares));
        }
    }
    let mut are_divided = are_divided.into_iter();
    let divided = found
        .sources
        .extract_if(.., |_| are_divided.next() == Some(true));
    let divided = Vec::from_iter(divided);
    let whole = sort_by(&mut found.sources, whole_routes, root_for, name_of);
    found.sources.extend(divided);
    let mut groups = whole?;
    let root_for = |name: &str| find_or_make_root(db, name);
    groups.extend(sort_by(&mut found.shares, share_routes, root_for, name_of)?);
    Ok((groups, divider.notes))
}

/// The sources of each group.
pub fn sources_by_group<'s>(
    found: &'s Sources<'static>,
    groups: &[RootGroup],
) -> Vec<&'s [Source<'static>]> {
    let mut lists = [&found.sources[..], &found.shares[..]];
    let take = |(_, routes): &RootGroup| {
        let are_shares = routes.iter().any(|route| route.table_options.is_some());
        let list = &mut lists[usize::from(are_shares)];
        list.split_off(..routes.len()).unwrap_or_default()
    };
    groups.iter().map(take).collect()
}

pub fn find_or_make_root(db: &Catalog, name: &str) -> Result<Root> {
    if let Some(root) = db.find_root(name) {
        return Ok(root.clone());
    }
    match db.owner_of_child(name) {
        Some(owner) => Err(Question::TableTaken {
            table: name.to_owned(),
            owner: owner.name.clone(),
            other_table: db.free_table_name(name),
        }
        .into()),
        None => Ok(db.new_root(name)),
    }
}

/// What one table of a family remembers of a source that routing has recognised.
fn record_in(db: &Catalog, route: &Route, root: &Root) -> Option<SourceRecord> {
    let mut namesakes = db.sources_called(route.known.as_ref()?.file_name());
    namesakes.find(|known| known.root == root.id).cloned()
}

/// Moves a table's shares to `shares`, and returns their routes. `routes` are those of the whole sources.
fn route_shares(
    db: &Catalog,
    table: FamilyTable<'static>,
    routes: &[Route],
    shares: &mut Vec<Source<'static>>,
) -> Vec<Route> {
    let root = db.find_root(&table.name);
    let options = Arc::new(table.options);
    let mut own = Vec::new();
    for (position, share) in table.shares {
        let whole = &routes[position];
        own.push(Route {
            root: table.name.clone(),
            known: root.and_then(|root| record_in(db, whole, root)),
            family_seed: whole.known.as_ref().and_then(|known| known.seed.clone()),
            table_options: Some(Arc::clone(&options)),
            ..whole.clone()
        });
        shares.push(share);
    }
    own
}

fn name_of(root: &Root) -> String {
    root.name.clone()
}

/// Puts the sources of each table next to one another, and gives each table with its routes, in that order.
fn sort_by<T: Clone>(
    sources: &mut Vec<Source>,
    routes: Vec<Route>,
    mut table_for: impl FnMut(&str) -> Result<T>,
    name_of: impl Fn(&T) -> String,
) -> Result<Vec<(T, Vec<Route>)>> {
    let mut tables = HashMap::default();
    for route in &routes {
        if let Entry::Vacant(entry) = tables.entry(route.root.to_ascii_lowercase()) {
            entry.insert(table_for(&route.root).map_err(|error| {
                let is_other = |other: &Route| !other.root.eq_ignore_ascii_case(&route.root);
                let scope = routes.iter().any(is_other).then_some(&route.root);
                error.confined_to(scope.as_slice())
            })?);
        }
    }
    let mut groups = IndexMap::new();
    for (source, route) in sources.drain(..).zip(routes) {
        let table = &tables[&route.root.to_ascii_lowercase()];
        let (_, members) = groups.entry(name_of(table)).or_insert((table, Vec::new()));
        members.push((source, route));
    }
    let mut grouped = Vec::new();
    for (table, members) in groups.into_values() {
        let (own_sources, routes): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        sources.extend(own_sources);
        grouped.push((table.clone(), routes));
    }
    Ok(grouped)
}
