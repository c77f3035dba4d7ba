//! A store with its state, and the look-ups in that.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;

use jiff::Timestamp;

use super::interface::{State, Store};
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::reconcile::SourceId;
use crate::reconcile::records::{Root, RootId, SourceRecord};
use crate::rules::{FamilyRole, Rules, free_name};
use crate::schema::plan::{Schema, Table};

pub struct Catalog<'s> {
    pub store: &'s dyn Store,
    pub state: State,
    /// When the command got hold of the store. Writers take turns, so these times are in the order of the loads.
    pub began: Timestamp,
    /// The positions of the sources that have a name, sorted by it.
    by_name: Vec<usize>,
    /// What has been given a number, and is not in the store yet.
    new_roots: RefCell<Vec<String>>,
    new_sources: Cell<i64>,
}

impl<'s> Catalog<'s> {
    pub fn open(store: &'s dyn Store) -> Result<Self> {
        Ok(Self::of(store, store.state()?))
    }

    pub fn of(store: &'s dyn Store, state: State) -> Self {
        let mut by_name = Vec::from_iter(0..state.sources.len());
        by_name.retain(|&position| state.sources[position].name.is_some());
        by_name.sort_by_key(|&position| state.sources[position].file_name());
        Self {
            store,
            state,
            began: Timestamp::now(),
            by_name,
            new_roots: RefCell::default(),
            new_sources: Cell::new(0),
        }
    }

    pub fn monitor(&self) -> &'s Monitor {
        self.store.monitor()
    }

    pub fn refuse_partitions(&self, rules: &Rules) -> Result<()> {
        if rules.partition_by.is_none() || self.state.has_partitions || self.state.is_temporary {
            return Ok(());
        }
        let error = Error::usage("--partition-by works only with Parquet and Delta tables");
        Err(error.hint("leave it out, or load with --to parquet or --to delta"))
    }

    /// Empty for a new root.
    pub fn schema(&self, root: &Root) -> Schema {
        let stored = self.state.schemas.get(&root.id).cloned();
        stored.unwrap_or_else(|| Schema::new(&root.name))
    }

    /// Fails if a table is lost.
    pub fn whole_schema(&self, root: &Root) -> Result<Schema> {
        let schema = self.schema(root);
        let Some(table) = self.store.lost_tables(&schema)?.into_iter().next() else {
            return Ok(schema);
        };
        let message = format!("the table {table}, or a column of it, has been dropped");
        Err(Error::database(message).hint("loading the files again puts it back"))
    }

    fn tables_of(&self, root: &Root) -> &[Table] {
        &self.state.schemas[&root.id].tables.raw
    }

    /// The root that was asked for by this name, or else the one whose table has it.
    pub fn find_root(&self, name: &str) -> Option<&Root> {
        let has_table = |root: &&Root| {
            let table = self.tables_of(root).first();
            table.is_some_and(|table| table.name.eq_ignore_ascii_case(name))
        };
        let asked = self.state.roots.iter().find(|root| root.is_named(name));
        asked.or_else(|| self.state.roots.iter().find(has_table))
    }

    pub fn require_root(&self, name: &str) -> Result<Root> {
        if let Some(root) = self.find_root(name) {
            return Ok(root.clone());
        }
        let names = Vec::from_iter(self.state.roots.iter().map(|root| root.name.as_str()));
        let family = Vec::from_iter(self.family(name).map(|root| root.name.as_str()));
        let known = if names.is_empty() {
            "nothing has been loaded into it".to_owned()
        } else if !family.is_empty() {
            format!("its documents are divided among: {}", family.join(", "))
        } else {
            format!("its root tables are: {}", names.join(", "))
        };
        Err(Error::database(format!("there is no root table {name}")).hint(known))
    }

    /// The roots among which the input of this name is divided.
    pub fn family(&self, name: &str) -> impl Iterator<Item = &Root> {
        let is_in_it = move |root: &&Root| {
            let own = root.rules.family_name();
            own.is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        self.state.roots.iter().filter(is_in_it)
    }

    /// The root or the family of this name, or every root if there is no name.
    ///
    /// A family's plain table does not take its name, or one document without a type would hide all the others.
    pub fn select_roots(&self, name: Option<&str>) -> Result<Vec<Root>> {
        let Some(name) = name else {
            return Ok(self.state.roots.clone());
        };
        let is_plain = |root: &Root| root.rules.family_role() == Some(&FamilyRole::Plain);
        let family = Vec::from_iter(self.family(name).cloned());
        if family.is_empty() || !self.find_root(name).is_none_or(is_plain) {
            return Ok(vec![self.require_root(name)?]);
        }
        Ok(family)
    }

    /// The root that has a child table of this name.
    pub fn owner_of_child(&self, name: &str) -> Option<&Root> {
        self.state.roots.iter().find(|root| {
            let mut children = self.tables_of(root).iter().skip(1);
            children.any(|child| child.name.eq_ignore_ascii_case(name))
        })
    }

    /// A name for a second table beside `table`, that no root or child table has.
    pub fn free_table_name(&self, table: &str) -> String {
        let new_roots = self.new_roots.borrow();
        let is_taken = |name: &[u8]| {
            let name = String::from_utf8_lossy(name);
            let is_new = new_roots.iter().any(|new| new.eq_ignore_ascii_case(&name));
            let owner = self.find_root(&name).or(self.owner_of_child(&name));
            name == table || is_new || owner.is_some()
        };
        String::from_utf8_lossy(&free_name(table.as_bytes(), is_taken)).into_owned()
    }

    /// The record of a root for a commit to add.
    pub fn new_root(&self, name: &str) -> Root {
        let mut new_roots = self.new_roots.borrow_mut();
        new_roots.push(name.to_owned());
        let last = self.state.roots.last().map_or(0, |root| root.id.0);
        Root {
            id: RootId(last + new_roots.len() as i64),
            name: name.to_owned(),
            ..Root::default()
        }
    }

    /// The record of a source for a commit to add.
    pub fn new_source(&self, root: RootId, name: Option<&str>, is_file: bool) -> SourceRecord {
        self.new_sources.update(|count| count + 1);
        let last = self.state.sources.last().map_or(0, |source| source.id.0);
        SourceRecord {
            id: SourceId(last + self.new_sources.get()),
            name: name.map(str::to_owned),
            root,
            is_file,
            ids_unique: true,
            ..SourceRecord::default()
        }
    }

    /// `None` for a new one.
    pub fn source(&self, id: SourceId) -> Option<&SourceRecord> {
        let sources = &self.state.sources;
        let position = sources.binary_search_by_key(&id, |source| source.id).ok()?;
        Some(&sources[position])
    }

    /// As messages show it.
    pub fn source_label(&self, id: SourceId) -> &str {
        let name = self.source(id).and_then(|source| source.name.as_deref());
        name.unwrap_or("-")
    }

    pub fn sources_of(&self, root: RootId) -> impl Iterator<Item = &SourceRecord> {
        let sources = self.state.sources.iter();
        sources.filter(move |source| source.root == root)
    }

    /// The named sources in the order of their names, from this one on.
    fn sources_from(&self, name: &str) -> impl Iterator<Item = &SourceRecord> + use<'_> {
        let sources = &self.state.sources;
        let first = self
            .by_name
            .partition_point(|&at| sources[at].file_name() < name);
        self.by_name[first..].iter().map(|&at| &sources[at])
    }

    /// The sources of this name, one a root.
    pub fn sources_called(&self, name: &str) -> impl Iterator<Item = &SourceRecord> {
        let sources = self.sources_from(name);
        sources.take_while(move |source| source.file_name() == name)
    }

    /// Copies of those, the last loaded first.
    pub fn sources_named(&self, name: &str) -> Vec<SourceRecord> {
        let mut named = Vec::from_iter(self.sources_called(name).cloned());
        named.sort_by_key(|source| Reverse(source.last_load));
        named
    }

    pub fn sources_starting_with(&self, prefix: &str) -> Vec<SourceRecord> {
        let has_prefix = |source: &&SourceRecord| source.file_name().starts_with(prefix);
        Vec::from_iter(self.sources_from(prefix).take_while(has_prefix).cloned())
    }

    /// The sources that are files, the last loaded first.
    pub fn file_sources(&self) -> Vec<SourceRecord> {
        let mut files = self.sources_starting_with("");
        files.retain(|source| source.is_file);
        files.sort_by_key(|source| Reverse((source.last_load, source.id)));
        files
    }
}
