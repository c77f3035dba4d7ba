//! A folder or an archive that a load is given.

use std::path::{Path, PathBuf};

use crate::input::naming;
use crate::reconcile::records::{Root, SourceRecord, root_of};

pub struct FolderFacts<'a> {
    /// As it was given.
    pub path: PathBuf,
    /// What the names of its sources start with.
    pub prefix: String,
    pub is_archive: bool,
    /// The table that its name gives.
    pub own_table: Option<String>,
    /// The known sources that are, or were, its data files.
    pub known: Vec<SourceRecord>,
    /// The table that takes all of its files, whatever their names.
    pub merged_into: Option<&'a Root>,
}

impl FolderFacts<'_> {
    pub fn contains(&self, known: &SourceRecord) -> bool {
        let inner = known.file_name().strip_prefix(&self.prefix);
        inner.is_some_and(|inner| !inner.starts_with("../"))
    }

    /// The one table of all its known files, unless their names have put them there.
    pub fn common_root<'r>(&self, roots: &'r [Root]) -> Option<&'r Root> {
        let root = root_of(roots, self.known.first()?)?;
        let undated = naming::without_front_date(&root.name);
        let is_by_name = |known: &SourceRecord| {
            let inner = Path::new(&known.file_name()[self.prefix.len()..]);
            let table = naming::table_of_path(inner, None).or(self.own_table.clone());
            table.is_some_and(|table| table.eq_ignore_ascii_case(undated))
        };
        let is_common = self.known.iter().all(|known| known.root == root.id);
        (is_common && !self.known.iter().all(is_by_name)).then_some(root)
    }
}
