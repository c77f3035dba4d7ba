//! A new file of a series, such as tonight's dated dump, where the earlier ones did not go to the table of their name.

use std::path::Path;

use crate::input::naming;
use crate::reconcile::records::{Root, SourceRecord};
use crate::rules;

pub const NAMELESS: &str = "root";

/// The files of one folder whose names differ only in a date or a number.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Series {
    pub folder: String,
    /// What their own names say.
    stem: Option<String>,
    /// The table that their paths give.
    pub table: String,
}

impl Series {
    /// `name` is that of the source, and `table` is what its `path` as given suggests.
    pub fn of(path: &Path, name: &str, mut table: String) -> Self {
        let stem = naming::table_of_file(path);
        if stem.is_none() && table == NAMELESS {
            // It is in the working folder, which says something if that is not the database's.
            table = naming::table_of_path(Path::new(name), None).unwrap_or(table);
        }
        Self {
            folder: name[..name.rfind('/').map_or(0, |slash| slash + 1)].to_owned(),
            stem,
            table,
        }
    }

    /// A table that was made with this file's date in its name, and may have these very documents.
    pub fn dated_root<'r>(&self, name: &str, roots: &'r [Root]) -> Option<&'r Root> {
        roots.iter().find(|root| {
            let undated = naming::without_front_date(&root.name);
            undated != root.name
                && undated.eq_ignore_ascii_case(&self.table)
                && naming::spells_table(name, &root.name)
        })
    }

    /// A `--table` is for one file, unless denest asked for it: because a child table had the name, or the table of
    /// the name had wrappers. Numbered files used to go to `root`, and go on so.
    pub fn could_follow(&self, root: &Root, is_name_taken: bool) -> bool {
        let lists = root.rules.records.as_ref();
        is_name_taken
            || lists.is_some_and(|list| other_table(&self.table, list) == root.name)
            || (self.stem.is_none() && root.name == NAMELESS)
    }

    /// Which of `roots` a file of the series went to last. `below` are the known sources below its folder.
    pub fn latest_root<'r>(&self, below: &[SourceRecord], roots: &[&'r Root]) -> Option<&'r Root> {
        let loads = below.iter().filter_map(|known| {
            let file = known.file_name().get(self.folder.len()..)?;
            let root = roots.iter().find(|root| root.id == known.root)?;
            let is_ours =
                !file.contains('/') && naming::table_of_file(Path::new(file)) == self.stem;
            is_ours.then_some((known.last_load, *root))
        });
        loads.max_by_key(|&(load, _)| load).map(|(_, root)| root)
    }
}

/// A name for the table of the records at a path, beside the table of their wrappers.
pub fn other_table(table: &str, records: &rules::Path) -> String {
    let steps = Vec::from_iter(records.steps.last().cloned());
    match (rules::Path { steps }).joined("_").as_str() {
        "" => format!("{table}_records"),
        last_key => format!("{table}_{last_key}"),
    }
}
