//! Chooses the kinds afresh from stored documents, for `rebuild`.

use std::collections::BTreeMap;

use super::cell::{CellType, InputCell, Notation};
use super::kind::ColumnKind;
use super::kinds::ColumnKinds;
use super::names::HeaderColumn;
use super::numeral::DecimalSign;
use super::spellings::{RowPlace, is_quantity};
use super::tally::{Tally, choose_kinds};
use crate::json::{Kind, ROOT, Tree};
use crate::rules::{Matcher, Path, Rules};

/// A column keeps its kind wherever the stored documents do not show what its cells were.
pub struct ColumnRetyper {
    old: ColumnKinds,
    columns: BTreeMap<Vec<u8>, RetypedColumn>,
    scratch: Tree,
}

struct RetypedColumn {
    name: String,
    old: ColumnKind,
    /// What a rule says that it is.
    ruled: Option<ColumnKind>,
    tally: Tally,
    /// A value that no cell of the old kind gives, such as one that `--parse` made.
    has_foreign_value: bool,
    has_fraction: bool,
    /// A string that is a number in a way that depends on the decimal mark.
    has_unclear: bool,
    has_comma: bool,
    /// A string that a column of JSON would refuse.
    has_non_json: bool,
}

impl ColumnRetyper {
    /// `rules` are those that the table will have.
    pub fn new(old: &ColumnKinds, rules: &Rules) -> Self {
        let mut columns = BTreeMap::new();
        let masks = Matcher::of_paths(&rules.mask);
        // Under `--records` the stored documents are not the rows.
        for name in old.names().filter(|_| rules.records.is_none()) {
            let Some(kind) = old.get(name) else { continue };
            if matches!(
                kind,
                ColumnKind::TypedString | ColumnKind::Nested | ColumnKind::OldJson
            ) {
                continue;
            }
            // Under another kind a cell could get another digest.
            if masks.covering(&Path::of_keys([name])).is_some() {
                continue;
            }
            let afresh = HeaderColumn::new(name.to_owned(), &ColumnKinds::default(), rules);
            let column = RetypedColumn {
                tally: Tally::new(&afresh),
                name: afresh.name,
                old: kind,
                ruled: afresh.kind,
                has_foreign_value: false,
                has_fraction: false,
                has_unclear: false,
                has_comma: false,
                has_non_json: false,
            };
            columns.insert(name.as_bytes().to_vec(), column);
        }
        Self {
            old: old.clone(),
            columns,
            scratch: Tree::default(),
        }
    }

    /// Counts a stored document that was a row of a CSV or TSV file.
    pub fn observe(&mut self, document: &Tree) {
        if document.kind(ROOT) != Kind::Object {
            return;
        }
        for member in document.children(ROOT) {
            let Some(column) = self.columns.get_mut(document.key(member)) else {
                continue;
            };
            match document.kind(member) {
                Kind::Null => {}
                Kind::String => column.add_string(document.string(member), &mut self.scratch),
                kind @ (Kind::Integer | Kind::Decimal) if !column.was_text() => {
                    column.has_fraction |= kind == Kind::Decimal;
                    column.tally.add_stored_number(kind == Kind::Decimal);
                }
                _ => column.has_foreign_value = true,
            }
        }
    }

    pub fn finish(self) -> ColumnKinds {
        let tallies = self.columns.values().map(|column| &column.tally);
        let mut kinds = self.old;
        for (column, chosen) in self.columns.values().zip(choose_kinds(tallies)) {
            if let Some(kind) = column.ruled.or(chosen)
                && column.can_become(kind)
            {
                kinds.remember(&column.name, Some(kind));
            }
        }
        kinds
    }
}

impl RetypedColumn {
    fn was_text(&self) -> bool {
        matches!(self.old, ColumnKind::String | ColumnKind::OldText)
    }

    fn could_hold_codes(&self) -> bool {
        !self.was_text() && self.old != ColumnKind::NumericComma && !is_quantity(&self.name)
    }

    fn add_string(&mut self, text: &[u8], scratch: &mut Tree) {
        // The file's separator is not known, so `1.200` is in doubt.
        let notation = Notation {
            doubts_points: true,
            ..Notation::default()
        };
        let is_odd = self.tally.add(
            InputCell {
                text,
                cell_type: CellType::Untyped,
            },
            notation,
            RowPlace::default(),
            scratch,
        );
        let numeral = DecimalSign::of(text);
        self.has_unclear |= matches!(
            numeral,
            Some(DecimalSign::Unclear | DecimalSign::UnclearPoint)
        );
        self.has_comma |= numeral == Some(DecimalSign::Comma);
        self.has_non_json =
            self.has_non_json || ((is_odd || numeral.is_some()) && scratch.parse(text).is_err());
    }

    /// Whether loading the rows under this kind would give what `ColumnKinds::retype` does.
    fn can_become(&self, kind: ColumnKind) -> bool {
        match kind {
            _ if self.has_foreign_value => false,
            // Only as text can later cells such as `1.1` and `1.10` stay apart.
            ColumnKind::String if self.ruled.is_some() && self.could_hold_codes() => true,
            // `1.5` may have been written `1.50`, and `1200` in a column with a known mark `1,200`.
            ColumnKind::String => {
                !self.was_text() && !self.has_fraction && self.old.decimal().is_none()
            }
            ColumnKind::Nested => self.was_text() && !self.has_non_json,
            ColumnKind::NumericKey => {
                self.was_text() || !(self.has_fraction || self.old.decimal().is_some())
            }
            _ if self.tally.unclear_numbers().is_some() => false,
            // The numbers no longer show the mark that they were read with.
            _ if self.old.is_numeric() => false,
            // Only `--decimal point` has kept `1,5` text since version 0.1.
            _ if self.has_comma && !self.old.is_old() => false,
            ColumnKind::NumericComma => !self.has_fraction,
            _ => !self.has_unclear || kind == ColumnKind::NumericPoint,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The new kind of the column `v`, and its values under that kind.
    fn retyped(kind: &str, values: &[&str], rules: &Rules) -> (String, Vec<String>) {
        let old: ColumnKinds = serde_json::from_str(&format!(r#"{{"v":"{kind}"}}"#)).unwrap();
        let mut documents = Vec::new();
        let mut retyper = ColumnRetyper::new(&old, rules);
        for value in values {
            let mut tree = Tree::default();
            tree.parse(format!(r#"{{"other":"5","v":{value}}}"#).as_bytes())
                .unwrap();
            retyper.observe(&tree);
            documents.push(tree);
        }
        let new = retyper.finish();
        let mut results = Vec::new();
        for document in &documents {
            let text = String::from_utf8(
                new.retype(&old, document)
                    .unwrap_or(br#"{"other":"5","v":same}"#.into()),
            )
            .unwrap();
            results.push(
                text.strip_prefix(r#"{"other":"5","v":"#)
                    .unwrap()
                    .strip_suffix('}')
                    .unwrap()
                    .to_owned(),
            );
        }
        (
            serde_json::to_value(&new).unwrap()["v"]
                .as_str()
                .unwrap()
                .to_owned(),
            results,
        )
    }

    #[test]
    fn a_column_takes_the_kind_that_its_cells_call_for() {
        for (old, values, new, expected) in [
            (
                "text",
                &[r#""9""#, r#""n/a""#, "null", r#"" 25""#][..],
                "numeric",
                &["9", "same", "same", "25"][..],
            ),
            (
                "text",
                &[r#""1,99""#, r#""1.200""#],
                "numeric-comma",
                &["1.99", "1200"],
            ),
            (
                "text",
                &[r#""1,200.50""#, r#""1,200""#],
                "numeric-point",
                &["1200.50", "1200"],
            ),
            ("text", &[r#""[1]""#, r#""NA""#], "nested", &["[1]", "same"]),
            ("string", &[r#""7""#], "numeric", &["7"]),
            (
                "number",
                &["1.5", r#""NA""#],
                "numeric-point",
                &["same", "same"],
            ),
            (
                "numeric",
                &["12345", r#""01234""#],
                "string",
                &[r#""12345""#, "same"],
            ),
        ] {
            let (kind, results) = retyped(old, values, &Rules::default());
            assert_eq!(kind, new, "{values:?}");
            assert_eq!(results, expected);
        }
    }

    #[test]
    fn a_column_keeps_its_kind_where_the_documents_do_not_show_its_cells() {
        for (old, values) in [
            ("text", &[r#""1,200""#][..]),
            ("text", &[r#""5""#, r#""five""#]),
            ("text", &[r#""5""#, "[1]"]),
            ("text", &[r#""[1]""#, r#""[2]""#, r#""[""#]),
            ("typed-string", &[r#""5""#]),
            ("string", &[r#""1,5""#]),
            ("number", &["1.5", r#""A7""#]),
            ("numeric-comma", &["1.5", "1200"]),
        ] {
            let (kind, results) = retyped(old, values, &Rules::default());
            assert_eq!(kind, old, "{values:?}");
            assert!(results.iter().all(|result| result == "same"), "{results:?}");
        }
    }

    #[test]
    fn rules_keep_cells_text() {
        let keyed = Rules {
            key: vec!["v".parse().unwrap()],
            ..Rules::default()
        };
        assert_eq!(
            retyped("text", &[r#""1.1""#, r#""1.10""#], &keyed).0,
            "text"
        );
        assert_eq!(retyped("numeric", &["1", "2"], &keyed).0, "numeric-key");
        let typed = Rules {
            types: [("v".parse().unwrap(), crate::rules::ColumnType::Text)].into(),
            ..Rules::default()
        };
        assert_eq!(retyped("text", &[r#""5""#], &typed).0, "text");
    }
}
