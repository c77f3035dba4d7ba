//! Checks the tables against the ids, and inputs against the tables.

use foldhash::HashSet;
use index_vec::IndexVec;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::thread_count;
use crate::commands::load::{
    LoadOptions, Route, TableInputs, gather_spooled, group_by_root, refuse_idle_answers, route,
    seed_of, sources_by_group,
};
use crate::input::{Input, Source, Sources, refuse_idle_flags};
use crate::passes::{SourceJob, SurveyOptions};
use crate::reconcile::{
    Action, Ambiguity, DocumentId, DocumentSet, IncomingId, KeyKind, Mode, Policy, StoredSource,
    reconcile,
};
use crate::rules::{Duplicates, SchemaMode};
use crate::schema::plan::sample;
use crate::store::catalog::{Catalog, Fetcher, Root, RootView, Store};
use crate::store::sqlite::{Connection, begin_reading, path_of};
use crate::store::verify::{Verdict, audit};

/// Checks that every stored document still gives its rows and ids, and that each document of `inputs` is stored.
///
/// `options` says how the inputs are read, and may name one root table. Nothing is written.
pub fn verify<'a>(
    connection: &Connection,
    inputs: impl IntoIterator<Item = Input<'a>>,
    options: &LoadOptions,
) -> Result<Verdict> {
    let found = gather_spooled(inputs, path_of(connection), options)?;
    let db = begin_reading(connection, &options.monitor)?;
    verify_in(&db, found, options)
}

pub fn verify_in(
    store: &dyn Store,
    found: Sources<'static>,
    options: &LoadOptions,
) -> Result<Verdict> {
    let db = &Catalog::open(store)?;
    let mut verdict = Verdict::default();
    let mut damaged = HashSet::default();
    let mut is_readable = true;
    for root in db.select_roots(options.table.as_deref())? {
        let schema = db.schema(&root);
        let lost = store.lost_tables(&schema)?;
        for table in &lost {
            let problem = "the table, or a column of it, has been dropped";
            verdict.find(table, problem.into());
            is_readable = false;
        }
        if lost.is_empty() {
            let threads = thread_count(options.threads);
            let audit = audit(store, &root, &schema, &DocumentSet::default(), threads)?;
            damaged.extend(audit.damaged);
            verdict.add(audit.verdict);
        }
    }
    if is_readable && !(found.sources.is_empty() && found.folders.is_empty()) {
        InputCheck {
            db,
            damaged,
            verdict: &mut verdict,
        }
        .check(found, options)?;
    }
    Ok(verdict)
}

struct InputCheck<'a> {
    db: &'a Catalog<'a>,
    damaged: HashSet<DocumentId>,
    verdict: &'a mut Verdict,
}

impl InputCheck<'_> {
    fn check(&mut self, mut found: Sources<'static>, options: &LoadOptions) -> Result<()> {
        let db = self.db;
        let roots = db.select_roots(options.table.as_deref())?;
        let tables = roots.iter();
        let tables = tables.map(|root| root.rules.family_name().unwrap_or(&root.name));
        let tables = HashSet::from_iter(tables);
        let sole_table = tables.iter().next().filter(|_| tables.len() == 1);
        let options = LoadOptions {
            table: sole_table.map(|&table| table.to_owned()),
            table_per_name: true,
            mode: Mode::Merge,
            ..options.clone()
        };
        let routes = route(self.db, &mut found, &options)?;
        refuse_idle_flags(&found.sources, &options.read)?;
        refuse_idle_answers(routes.iter().map(|route| &route.answers), &[], &options)?;
        let (groups, _) = group_by_root(db, &mut found, routes, &options, |name| {
            db.require_root(name).map_err(|error| {
                error.hint("--table names the table that an input is checked against")
            })
        })?;
        let is_asked = |root: &Root| roots.iter().any(|asked| asked.id == root.id);
        for ((root, routes), sources) in groups.iter().zip(sources_by_group(&found, &groups)) {
            let family = root.rules.family_name().unwrap_or(&root.name);
            if is_asked(root) {
                self.check_root(root, sources, routes, &options)?;
            } else if db.family(family).all(is_asked) {
                self.find_all(root, sources, &options)?;
            }
        }
        Ok(())
    }

    /// For the documents of a type that has no table.
    fn find_all(&mut self, root: &Root, shares: &[Source], options: &LoadOptions) -> Result<()> {
        for share in shares {
            share.read(&options.reading(root), &mut |frame| {
                self.verdict.input_documents += 1;
                let problem = format!(
                    "this document is not stored: there is no table {}",
                    root.name
                );
                self.verdict
                    .find(format!("{}:{}", share.label, frame.line), problem);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A document is stored if a load that takes equal documents for one would not write it.
    fn check_root(
        &mut self,
        root: &Root,
        sources: &[Source<'static>],
        routes: &[Route],
        options: &LoadOptions,
    ) -> Result<()> {
        let view = RootView::new(self.db, root, self.db.whole_schema(root)?);
        let ignores = root.rules.schema == Some(SchemaMode::Ignore);
        let plan = view.plan_for_input(root.plan(&view.schema), ignores)?;
        let are_patches = options.patch || routes.iter().all(Route::had_patches);
        let mut inputs = TableInputs::new(sources, plan.with_patches(are_patches)?, options)?;
        let mut stored_sources = IndexVec::new();
        for (source, route) in sources.iter().zip(routes) {
            inputs.jobs.push(SourceJob {
                label: source.label.clone(),
                seed: seed_of(route, root, options),
                known: None,
            });
            let mut stored = StoredSource::default();
            if let Some(known) = &route.known {
                stored.held = view.holdings_of(known.id)?;
            }
            stored_sources.push(stored);
        }
        let feed = inputs.feed();
        let mut incoming = feed
            .survey(&inputs.plan, &SurveyOptions::new(&inputs.plan), |bad| {
                if bad.error.kind() == ErrorKind::Input && feed.reader.skips_bad(bad.source) {
                    Ok(())
                } else {
                    Err(bad.error)
                }
            })?
            .incoming;
        incoming.retyped.clear();
        let policy = Policy {
            mode: Mode::Replace,
            // Whoever chose it, nothing is replaced.
            key: inputs.plan.is_keyed().then_some(KeyKind::Declared),
            allows_removal: true,
            // So no holder has to explain an equal document.
            duplicates: Some(Duplicates::Merge),
            ..Policy::new(&root.name, &root.rules)
        };
        let stored = Fetcher {
            view: &view,
            plan: &inputs.plan,
            incoming: &incoming,
            policy: &policy,
        }
        .fetch(stored_sources)
        .map_err(|error| match error.kind() {
            // Its choices are for a load.
            ErrorKind::Decision => Error::database(error.to_string())
                .hint("a load of these inputs prints the command that mends this"),
            _ => error,
        })?;
        feed.complete(&inputs.plan, &stored, &mut incoming)?;
        let fates = match reconcile(&stored, &incoming, &policy) {
            Ok(changes) => changes.fates,
            Err(Ambiguity::Unordered { arrival, error }) => {
                return Err(feed.locate(&incoming, arrival, error));
            }
            Err(_) => {
                return Err(Error::internal(
                    "a check that changes nothing has met a question",
                ));
            }
        };
        let problem = |arrival: IncomingId| match fates[arrival].action {
            Action::Add => Some("this document is not stored"),
            Action::Remove => Some("the document that this deletes is still stored"),
            _ if self.damaged.contains(&fates[arrival].document)
                || stored.is_damaged(fates[arrival].document) =>
            {
                Some("this document is not stored whole")
            }
            Action::Update(_) => Some("another version of this document is stored"),
            _ => None,
        };
        for source in incoming.sources.indices() {
            self.verdict.input_documents += incoming.good(source).count() as u64;
            let repeat_of = |arrival| problem(arrival).map(|_| 0);
            if incoming.good(source).find_map(repeat_of).is_none() {
                continue;
            }
            feed.read_again(&incoming, source, &repeat_of, &mut |text, wanted| {
                let place = feed.place_of(&incoming, wanted.arrival);
                let problem = problem(wanted.arrival).unwrap_or_default();
                let document = sample(&inputs.plan.rules, text);
                self.verdict.find(place, format!("{problem}: {document}"));
                Ok(())
            })?;
        }
        Ok(())
    }
}
