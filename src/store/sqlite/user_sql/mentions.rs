//! What a statement can read, told from its words.
//!
//! SQL reaches a table only by its name, and a column by its name, `*` or a natural join. SQLite's authorizer would be
//! more exact, but it hears nothing of the columns in `USING`, and only once the tables are there.

use crate::schema::plan::{GroupedBy, Projection};
use crate::store::sqlite::definition::table_sql::{unquote, words};

/// Names that start so show the catalog, or the state of the file.
const INTERNAL: [&str; 4] = ["_denest_", "sqlite_", "pragma", "dbstat"];

const IDS: [&str; 6] = [
    "__id__",
    "__parent_id__",
    "__child_id__",
    "rowid",
    "oid",
    "_rowid_",
];

pub struct SqlMentions {
    /// In lower case, with their quotes.
    words: Vec<String>,
}

impl SqlMentions {
    pub fn of(sql: &str) -> Self {
        // SQLite takes a byte-order mark before a word for a space.
        let words = words(sql)
            .into_iter()
            .map(|word| word.trim_start_matches('\u{feff}').to_ascii_lowercase());
        Self {
            words: words.filter(|word| !word.is_empty()).collect(),
        }
    }

    /// Quotes of any kind make no difference, since SQLite takes even a string for a name where it needs one.
    pub fn has(&self, name: &str) -> bool {
        let is_it = |word: &String| unquote(word).eq_ignore_ascii_case(name);
        self.words.iter().any(is_it)
    }

    /// Whether this name follows `FROM` or `JOIN`.
    pub fn selects_from(&self, table: &str) -> bool {
        self.words.windows(2).any(|pair| {
            matches!(&*pair[0], "from" | "join") && unquote(&pair[1]).eq_ignore_ascii_case(table)
        })
    }

    /// `None` if it may read more than the data tables. The database must have no view.
    pub fn projection(&self) -> Option<Projection> {
        let names = self.words.iter().map(|word| unquote(word));
        let is_internal = |name: String| INTERNAL.iter().any(|start| name.starts_with(start));
        if names.clone().any(is_internal) {
            return None;
        }
        let is_wildcard = |pair: &[String]| pair[0] == "*" && matches!(&*pair[1], "from" | ",");
        Some(Projection {
            shows_ids: self.shows_ids(),
            grouped_by: self.grouped_by(),
            names: names.collect(),
            has_every_column: self.has("natural") || self.words.windows(2).any(is_wildcard),
        })
    }

    /// The word that a single `SELECT` groups by, by name or as `1`. One that is no column does no harm.
    fn grouped_by(&self) -> Option<GroupedBy> {
        let words = self.unqualified_words();
        let selects = words.iter().filter(|word| **word == "select").count();
        // A window has an order of its own.
        if selects != 1 || words.contains(&"over") {
            return None;
        }
        let start = words.windows(2).position(|pair| pair == ["group", "by"])?;
        let (&term, rest) = words[start + 2..].split_first()?;
        if !matches!(rest, ["having" | "order" | "limit" | ";", ..]) {
            return None;
        }
        let name = match (term, &words[..]) {
            ("1", ["select", first, "," | "as" | "from", ..]) => first,
            _ => term,
        };
        Some(GroupedBy {
            name: unquote(name),
            is_descending: has_one_descending_term(rest),
        })
    }

    /// The name that `__parent_id__` is said to equal, unless the statement may have given an id that name.
    pub fn field_joined_as_id(&self) -> Option<String> {
        let is_parent = |word: &str| unquote(word) == "__parent_id__";
        let words = self.unqualified_words();
        let has_other_id = words.iter().any(|word| is_id(word) && !is_parent(word));
        let may_be_alias = |name: &str| {
            let defines = |pair: &[&str]| {
                pair[1] == name && (matches!(pair[0], "as" | ")") || is_id(pair[0]))
            };
            has_other_id && (self.has("with") || words.windows(2).any(defines))
        };
        let other_side = words.windows(3).filter_map(|three| match *three {
            [parent, "=", other] | [other, "=", parent] if is_parent(parent) => Some(other),
            _ => None,
        });
        let is_name =
            |word: &str| word.starts_with(|c: char| c.is_alphabetic() || "_\"`[".contains(c));
        let mut fields =
            other_side.filter(|word| is_name(word) && !is_id(word) && !may_be_alias(word));
        fields.next().map(unquote)
    }

    /// A string such as `'2026-03-01T10:00:00Z'`, without its quotes and its `Z`.
    pub fn time_ending_in_z(&self) -> Option<String> {
        self.words.iter().find_map(|word| {
            let text = word.strip_prefix('\'')?.strip_suffix("z'")?;
            let is_time = text.parse::<jiff::civil::DateTime>().is_ok();
            is_time.then(|| text.to_ascii_uppercase())
        })
    }

    /// The words without the table in front of a column, and with a `;` at the end.
    fn unqualified_words(&self) -> Vec<&str> {
        let mut words: Vec<&str> = Vec::new();
        for word in &self.words {
            if word == "." {
                words.pop();
            } else {
                words.push(word);
            }
        }
        words.push(";");
        words
    }

    /// Whether any id is used otherwise than in a whole condition such as `a.__parent_id__ = b.__id__`.
    fn shows_ids(&self) -> bool {
        let words = self.unqualified_words();
        // What could take one side for its own operand is a sign, or the AND of a BETWEEN.
        let is_join = |five: &&[&str]| {
            let [before, left, "=", right, after] = **five else {
                return false;
            };
            matches!(before, "on" | "where" | "(" | "and" | "or")
                && is_id(left)
                && is_id(right)
                && (matches!(after, ")" | "," | ";") || after.starts_with(char::is_alphabetic))
        };
        let joins = words.windows(5).filter(is_join).count();
        let has_between = words
            .windows(5)
            .any(|five| is_join(&five) && five[0] == "and")
            && self.has("between");
        has_between || words.iter().filter(|word| is_id(word)).count() != 2 * joins
    }
}

/// Whether the `ORDER BY` among these words does. SQLite then groups in that direction too, whatever the term is.
fn has_one_descending_term(words: &[&str]) -> bool {
    let mut depth = 0;
    let outside_brackets = words.iter().filter(|&&word| {
        depth += i32::from(word == "(") - i32::from(word == ")");
        depth == 0
    });
    let clause = outside_brackets
        .skip_while(|&&word| word != "order")
        .take_while(|&&word| word != "limit");
    // A column may be called `desc`.
    let after_first = Vec::from_iter(clause.skip(3).copied());
    after_first.contains(&"desc") && !after_first.contains(&",")
}

fn is_id(word: &str) -> bool {
    IDS.contains(&&*unquote(word))
}
