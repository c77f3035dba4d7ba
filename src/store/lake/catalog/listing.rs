//! The roots, sources and loads of a lake.

use std::cell::Ref;

use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::parallel::map_waiting;
use crate::reconcile::{DocumentId, SourceId};
use crate::schema::plan::{Limits, Schema};
use crate::store::catalog::{
    Catalog, History, Holdings, LoadLog, LoadRecord, Root, RootId, Roots, SourceList, SourceRecord,
};
use crate::store::lake::files::CATALOG;
use crate::store::lake::open::is_leftover;
use crate::store::lake::state::{LakeFormat, RootState, read_decided};
use crate::store::lake::transaction::Lake;

impl Catalog for Lake {
    fn monitor(&self) -> &Monitor {
        &self.tables.monitor
    }

    fn path(&self) -> Option<&std::path::Path> {
        Some(&self.path)
    }

    /// What the user has put in the folder keeps its name. What a killed load has left does not.
    fn limits(&self) -> Result<Limits> {
        let mut limits = self.table_limits();
        for name in [CATALOG, "_delta_log"] {
            limits.names.reserve(name);
        }
        for root in &self.state.borrow().roots {
            limits.occupy(&root.schema);
        }
        for entry in self.storage().list("")? {
            if self.tables.open.borrow().contains_key(&entry.name) {
                continue;
            }
            if !is_leftover(self.storage(), &entry)? {
                limits.names.reserve(&entry.name);
            }
        }
        Ok(limits)
    }
}

impl Roots for Lake {
    fn roots(&self) -> Result<Vec<Root>> {
        Ok(self
            .state
            .borrow()
            .roots
            .iter()
            .map(|state| state.root.clone())
            .collect())
    }

    fn find_root(&self, name: &str) -> Result<Option<Root>> {
        let roots = &self.state.borrow().roots;
        let has_table = |state: &&RootState| {
            state
                .schema
                .tables
                .first()
                .is_some_and(|table| table.name.eq_ignore_ascii_case(name))
        };
        let asked = roots
            .iter()
            .find(|state| state.root.name.eq_ignore_ascii_case(name));
        Ok(asked
            .or(roots.iter().find(has_table))
            .map(|state| state.root.clone()))
    }

    fn owner_of_child(&self, table: &str) -> Result<Option<String>> {
        let owns = |state: &&RootState| {
            state
                .schema
                .tables
                .iter()
                .skip(1)
                .any(|child| child.name.eq_ignore_ascii_case(table))
        };
        Ok(self
            .state
            .borrow()
            .roots
            .iter()
            .find(owns)
            .map(|state| state.root.name.clone()))
    }

    fn create_root(&self, name: &str) -> Result<Root> {
        let roots = &mut self.state.borrow_mut().roots;
        let root = Root {
            id: RootId(roots.len() as i64 + 1),
            name: name.to_owned(),
            rules: Default::default(),
            maps: Default::default(),
            column_kinds: Default::default(),
            history_since: None,
            views: None,
        };
        roots.push(RootState {
            root: root.clone(),
            schema: Schema::new(name),
            layouts: Default::default(),
            next_number: 0,
            holdings_load: 0,
            needs_audit: false,
            was_restored: false,
        });
        Ok(root)
    }

    fn save_root(&self, root: &Root) -> Result<()> {
        self.root_mut(root.id).root.clone_from(root);
        Ok(())
    }
}

impl Lake {
    fn sources_where(&self, is_wanted: impl Fn(&SourceRecord) -> bool) -> Vec<SourceRecord> {
        self.state
            .borrow()
            .sources
            .iter()
            .filter(|source| is_wanted(source))
            .cloned()
            .collect()
    }

    pub(super) fn source(&self, source: SourceId) -> Result<Ref<'_, SourceRecord>> {
        Ref::filter_map(self.state.borrow(), |state| {
            state.sources.get((source.0 as usize).wrapping_sub(1))
        })
        .map_err(|_| Error::database("the catalog lacks a source of its documents"))
    }

    fn those_holding(&self, sources: Vec<SourceRecord>) -> Result<Vec<SourceRecord>> {
        let mut holding = Vec::new();
        for source in sources {
            // A snapshot keeps no holdings, and so cannot tell.
            if self.format == LakeFormat::Parquet || self.holds_any(source.id)? {
                holding.push(source);
            }
        }
        Ok(holding)
    }
}

impl SourceList for Lake {
    fn sources_named(&self, name: &str) -> Result<Vec<SourceRecord>> {
        let numbers = self.source_numbers.get(name).into_iter().flatten();
        let mut sources = numbers
            .map(|&source| Ok(self.source(source)?.clone()))
            .collect::<Result<Vec<_>>>()?;
        sources.sort_by_key(|source| -source.last_load);
        Ok(sources)
    }

    fn sources_starting_with(&self, prefix: &str) -> Result<Vec<SourceRecord>> {
        let names = self
            .source_numbers
            .range(prefix.to_owned()..)
            .take_while(|(name, _)| name.starts_with(prefix));
        names
            .flat_map(|(_, numbers)| numbers)
            .map(|&source| Ok(self.source(source)?.clone()))
            .collect()
    }

    fn file_sources(&self) -> Result<Vec<SourceRecord>> {
        let mut sources = self.sources_where(|source| source.is_file && source.name.is_some());
        sources.sort_by_key(|source| (-source.last_load, -source.id.0));
        Ok(sources)
    }

    fn sources_holding(&self, root: RootId) -> Result<Vec<SourceRecord>> {
        self.those_holding(self.sources_where(|source| source.root == root))
    }

    fn has_seeded_source(&self, root: RootId) -> Result<bool> {
        let seeded = self.sources_where(|source| source.root == root && source.seed.is_some());
        Ok(!self.those_holding(seeded)?.is_empty())
    }

    fn has_other_sources(&self, root: RootId, source: SourceId) -> Result<bool> {
        Ok(self
            .state
            .borrow()
            .sources
            .iter()
            .any(|other| other.root == root && other.id != source))
    }

    fn source_label(&self, source: SourceId) -> Result<String> {
        Ok(self.source(source)?.name.clone().unwrap_or("-".into()))
    }

    fn create_source(
        &self,
        root: RootId,
        name: Option<&str>,
        is_file: bool,
    ) -> Result<SourceRecord> {
        let sources = &mut self.state.borrow_mut().sources;
        let source = SourceRecord {
            id: SourceId(sources.len() as i64 + 1),
            name: name.map(str::to_owned),
            root,
            is_file,
            ids_unique: true,
            ..SourceRecord::default()
        };
        sources.push(source.clone());
        Ok(source)
    }

    fn save_source(&self, source: &SourceRecord) -> Result<()> {
        self.state.borrow_mut().sources[source.id.0 as usize - 1].clone_from(source);
        Ok(())
    }
}

impl LoadLog for Lake {
    fn last_load(&self) -> Result<i64> {
        Ok(self.last_load)
    }

    fn past_loads(&self) -> Result<Vec<LoadRecord>> {
        let storage = self.storage();
        map_waiting((1..=self.last_load).collect(), |load| {
            Ok(read_decided(storage, load)?.record)
        })
    }
}

/// `--history` is refused, so there are no old versions.
impl History for Lake {
    fn standing_after(&self, _: RootId, _: i64) -> Result<Vec<(DocumentId, i64)>> {
        Ok(Vec::new())
    }

    fn old_version(&self, _: i64) -> Result<Vec<u8>> {
        Err(Error::internal("a lake has no history"))
    }
}
