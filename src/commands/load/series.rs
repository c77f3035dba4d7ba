//! A new file of a series, such as tonight's dated dump, where the earlier ones did not go to the table of their name.

use std::path::Path;

use foldhash::HashMap;

use super::rule_changes::other_table;
use crate::base::error::Result;
use crate::input::naming;
use crate::store::catalog::{Catalog, Root, SourceRecord};

pub const NAMELESS: &str = "root";

pub struct Series<'a> {
    db: &'a dyn Catalog,
    roots: &'a [Root],
    /// For a folder and the table that a file's own name gives, where such files have gone instead.
    followed: HashMap<(String, Option<String>), Option<&'a Root>>,
}

impl<'a> Series<'a> {
    pub fn new(db: &'a dyn Catalog, roots: &'a [Root]) -> Self {
        Self {
            db,
            roots,
            followed: HashMap::default(),
        }
    }

    /// `name` is that of the source, and `table` is what its path as given suggests.
    pub fn table_for(&mut self, path: &Path, name: &str, mut table: String) -> Result<String> {
        let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
        let series = (folder.to_owned(), naming::table_of_file(path));
        if series.1.is_none() && table == NAMELESS {
            // It is in the working folder, which says something if that is not the database's.
            table = naming::table_of_path(Path::new(name), None).unwrap_or(table);
        }
        // Its table may have been made with the date in its name, and have these very documents.
        let has_its_date = |root: &&Root| {
            let undated = naming::without_front_date(&root.name);
            undated != root.name
                && undated.eq_ignore_ascii_case(&table)
                && naming::spells_table(name, &root.name)
        };
        if let Some(root) = self.roots.iter().find(has_its_date) {
            return Ok(root.name.clone());
        }
        if !self.followed.contains_key(&series) {
            let root = self.diverted_to(folder, &series.1, &table)?;
            self.followed.insert(series.clone(), root);
        }
        Ok(self.followed[&series].map_or(table, |root| root.name.clone()))
    }

    /// A `--table` is for one file, unless denest asked for it. Numbered files used to go to `root`, and go on so.
    fn diverted_to(
        &self,
        folder: &str,
        own_name: &Option<String>,
        table: &str,
    ) -> Result<Option<&'a Root>> {
        let is_taken = !self.roots.is_empty() && self.db.owner_of_child(table)?.is_some();
        let could_follow = |root: &&Root| {
            let is_unwrapped = root
                .rules
                .records
                .as_ref()
                .is_some_and(|list| other_table(table, list) == root.name);
            is_taken || is_unwrapped || (own_name.is_none() && root.name == NAMELESS)
        };
        let roots: Vec<&Root> = self.roots.iter().filter(could_follow).collect();
        if roots.is_empty() {
            return Ok(None);
        }
        let mut earlier = self.db.sources_starting_with(folder)?;
        earlier.retain(|known| {
            let file = known
                .name
                .as_deref()
                .and_then(|name| name.get(folder.len()..));
            file.is_some_and(|file| {
                !file.contains('/') && naming::table_of_file(Path::new(file)) == *own_name
            })
        });
        earlier.sort_by_key(|known| known.last_load);
        let root_of =
            |known: &SourceRecord| roots.iter().copied().find(|root| root.id == known.root);
        Ok(earlier.iter().rev().find_map(root_of))
    }
}
