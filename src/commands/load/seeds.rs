//! Which seed a source has, and the questions where seeds would keep equal documents from matching.

use super::options::LoadOptions;
use super::routing::Route;
use crate::base::error::{Error, Question, Result};
use crate::input::Source;
use crate::reconcile::Mode;
use crate::store::catalog::{CommitStep, Root, RootView};

/// `root` has the rules from before this load.
pub fn seed_of(route: &Route, root: &Root, options: &LoadOptions) -> Option<String> {
    let options = route.answers.over(options);
    let earlier = route.known.as_ref().and_then(|known| known.seed.clone());
    let is_by_name = match &route.known {
        None if route.family_seed.is_some() => false,
        // A source that has been moved keeps the seed of its first name.
        Some(_) => options.rules.seed_filename && !(root.rules.seed_filename && earlier.is_some()),
        None => options.rules.seed_filename || root.rules.seed_filename,
    };
    let name = route.name.clone().filter(|_| is_by_name);
    options
        .seed
        .clone()
        .or(name)
        .or(earlier)
        .or(route.family_seed.clone())
}

pub fn check_seeds(
    stored: &mut RootView,
    sources: &[Source],
    routes: &[Route],
    options: &LoadOptions,
) -> Result<()> {
    let root = &stored.root.clone();
    let table = root.name.clone();
    let mut needs_seed = root.rules.seed_filename || options.rules.seed_filename;
    let others = stored.db.sources_of(root.id);
    for other in others.filter(|_| options.mode != Mode::Replace) {
        needs_seed = needs_seed || (other.seed.is_some() && stored.holds_any(other)?);
    }
    for (source, route) in sources.iter().zip(routes) {
        let mode = route.answers.over(options).mode;
        let seed = seed_of(route, root, options);
        match &route.known {
            None if seed.is_none() && needs_seed => {
                let has_name = route.name.is_some();
                let error = Error::from(Question::SeedMissing { table, has_name });
                return Err(error.about(&source.label));
            }
            Some(known) if known.seed != seed && mode == Mode::Merge => {
                let held = stored.holdings_of(known.id)?;
                let documents = Vec::from_iter(held.iter().map(|holding| holding.document));
                for &document in &documents {
                    if stored.memberships(document)?.len() == 1 {
                        let was = known.seed.clone();
                        let error = Error::from(Question::SeedChanged { was }).about(&source.label);
                        return Err(error.losing("--sync", "removes", held.len() as u64));
                    }
                }
                stored.take(CommitStep::Release(known.id, documents))?;
            }
            _ => {}
        }
    }
    if options.rules.seed_filename
        && !root.rules.seed_filename
        && matches!(options.mode, Mode::Merge | Mode::Sync)
    {
        let known = routes.iter().flat_map(|route| &route.known);
        let is_loaded = |id| known.clone().any(|known| known.id == id);
        let mut others = stored.sources_holding()?.into_iter();
        if others.any(|other| other.seed.is_none() && !is_loaded(other.id)) {
            return Err(Question::SeedsMix { table }.into());
        }
    }
    Ok(())
}
