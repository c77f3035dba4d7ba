//! Names for tables and columns, with substitutes where the destination cannot take the key as written.

use foldhash::HashSet;

use super::table_key::{ColumnRole, TableRole};
use super::wanted_names::WantedTable;
use crate::base::advice::acts_on_terminal;
use crate::rules::Names;

/// The alias of the rowid that is kept free of the user's keys.
pub const ROWID: &str = "_rowid_";

const BOOKKEEPING: [(ColumnRole, &str); 9] = [
    (ColumnRole::Id, "__id__"),
    (ColumnRole::ParentId, "__parent_id__"),
    (ColumnRole::ParentTable, "__parent_table__"),
    (ColumnRole::Index, "__index__"),
    (ColumnRole::Key, "__key__"),
    (ColumnRole::ChildId, "__child_id__"),
    (ColumnRole::Shape, "__shape__"),
    (ColumnRole::Exact, "__exact__"),
    (ColumnRole::Spill, "__spill__"),
];

/// Which names a destination can take, and which it takes for the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    /// A name is that of a folder, which globs and addresses must be able to mention.
    pub is_folder: bool,
    /// Spark must take it without column mapping.
    pub suits_spark: bool,
    pub in_postgres: Option<PostgresName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PostgresName {
    Table,
    Column,
}

impl PostgresName {
    pub const LONGEST: usize = 63;

    /// PostgreSQL's own catalog comes first in the search path, so a query of such a table could reach that.
    fn is_reserved(self, name: &str) -> bool {
        match self {
            Self::Table => name.starts_with("pg_"),
            Self::Column => ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"].contains(&name),
        }
    }
}

impl From<PostgresName> for Spelling {
    fn from(kind: PostgresName) -> Self {
        Self {
            in_postgres: Some(kind),
            ..Self::default()
        }
    }
}

/// File systems allow 255 bytes, and a substitute adds some.
const LONGEST_FOLDER_NAME: usize = 200;

impl Spelling {
    /// SQLite folds only ASCII case.
    fn fold(self, name: &str) -> String {
        if !self.is_folder && !self.suits_spark {
            name.to_ascii_lowercase()
        } else {
            name.to_uppercase().to_lowercase()
        }
    }

    /// The nearest name that can be taken.
    fn mend(self, name: &str) -> String {
        let is_bad = |c: char| {
            c == '\0'
                || (self.in_postgres.is_some() && acts_on_terminal(c))
                || (self.suits_spark && (c.is_control() || " ,;{}()=".contains(c)))
                || (self.is_folder && (c.is_control() || r#"/\:*?"<>|%#=[]{}"#.contains(c)))
        };
        let mut name = name.replace(is_bad, "_");
        if self.is_folder {
            while name.len() > LONGEST_FOLDER_NAME {
                name.pop();
            }
            if name.starts_with('.') {
                name.replace_range(..1, "_");
            }
            if name.ends_with(['.', ' ']) {
                name.push('_');
            }
        }
        if self.in_postgres.is_some_and(|kind| kind.is_reserved(&name)) {
            name.insert(0, '_');
        }
        self.with_suffix(name, "")
    }

    /// The name is cut to leave room for it.
    fn with_suffix(self, mut name: String, suffix: &str) -> String {
        while self.in_postgres.is_some() && name.len() + suffix.len() > PostgresName::LONGEST {
            name.pop();
        }
        name + suffix
    }
}

/// The names in use in a database or a table.
#[derive(Clone, Debug, Default)]
pub struct Namespace {
    spelling: Spelling,
    taken: HashSet<String>,
    /// How many of them are tables.
    pub table_count: usize,
}

impl Namespace {
    pub fn new(spelling: Spelling) -> Self {
        Self {
            spelling,
            ..Self::default()
        }
    }

    pub fn for_columns(spelling: Spelling) -> Self {
        let mut names = Self::new(spelling);
        names.reserve(ROWID);
        for (_, name) in BOOKKEEPING {
            names.reserve(name);
        }
        names
    }

    /// Returns whether the name was free.
    pub fn reserve(&mut self, name: &str) -> bool {
        self.taken.insert(self.spelling.fold(name))
    }

    /// Returns whether the name was taken.
    pub fn release(&mut self, name: &str) -> bool {
        self.taken.remove(&self.spelling.fold(name))
    }

    pub fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(&self.spelling.fold(name))
    }

    /// Whether the name is free, and needs no mending.
    pub fn can_take(&self, name: &str) -> bool {
        self.is_free(name)
            && (self.spelling == Spelling::default() || self.spelling.mend(name) == name)
    }

    /// Takes `wanted`, or else the first free one of `wanted_2`, `wanted_3` and so on.
    pub fn claim(&mut self, wanted: &str) -> String {
        let wanted = if wanted.is_empty() {
            "_".to_owned()
        } else {
            self.spelling.mend(wanted)
        };
        let numbered = (2..).map(|number| {
            self.spelling
                .with_suffix(wanted.clone(), &format!("_{number}"))
        });
        let name = std::iter::once(wanted.clone())
            .chain(numbered)
            .find(|name| self.is_free(name))
            .unwrap_or_default();
        self.reserve(&name);
        name
    }

    /// Those that are fine as they are go first, so that no substitute takes another's name.
    pub fn claim_all<'n>(&mut self, wanted: impl IntoIterator<Item = &'n str>) -> Vec<String> {
        let mut names = Vec::from_iter(wanted.into_iter().map(str::to_owned));
        let mut unfit = Vec::from_iter(&mut names);
        unfit.retain(|name| !(!name.is_empty() && self.can_take(name) && self.reserve(name)));
        for name in unfit {
            *name = self.claim(name);
        }
        names
    }

    pub fn claim_bookkeeping(&mut self, role: &ColumnRole) -> String {
        let found = BOOKKEEPING
            .iter()
            .chain(&ColumnRole::LINEAGE)
            .find(|(known, _)| known == role);
        self.claim(found.map_or("", |(_, name)| name))
    }

    pub fn claim_table(&mut self, table: &WantedTable) -> String {
        let WantedTable { root, key, .. } = table;
        let mut wanted = self.spelling.mend(&table.name());
        if table.naming == Names::Short && !self.is_free(&wanted) {
            wanted = self.spelling.mend(&key.wanted_name(root, Names::Name));
        }
        let is_usable = !is_reserved(&wanted)
            && !wanted.is_empty()
            && (key.role == TableRole::Root || self.is_free(&wanted));
        let name = match key.role {
            _ if is_usable => wanted,
            TableRole::Root => format!("root_{wanted}"),
            _ => format!("{root}_{wanted}"),
        };
        self.claim(&if is_reserved(&name) {
            format!("root_{name}")
        } else {
            name
        })
    }
}

fn is_reserved(name: &str) -> bool {
    ["sqlite_", "_denest_"].iter().any(|prefix| {
        name.get(..prefix.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    })
}
