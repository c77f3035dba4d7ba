//! The shapes of one root's rows, each under its hash.

use foldhash::HashMap;

use crate::base::error::{Error, Result};
use crate::rows::columnar::{Field, RowBuffer, TypedValue};
use crate::schema::plan::{Encoding, Part, Shape, StoredType};
use crate::store::catalog::RootId;
use crate::store::lake::table_set::TableSet;

pub fn shape_list(root: RootId) -> String {
    format!("_denest/shapes/{}", root.0)
}

pub fn shape_fields() -> Vec<Field> {
    Field::list(&[("number", StoredType::Integer), ("shape", StoredType::Text)])
}

#[derive(Default)]
pub struct Shapes(HashMap<i64, String>);

impl Shapes {
    pub fn read(tables: &TableSet, root: RootId) -> Result<Self> {
        let mut shapes = Self::default();
        let names = ["number", "shape"];
        tables.each_row(&shape_list(root), names, |[numbers, texts], row| {
            if let Some(text) = texts.string(row) {
                shapes.0.insert(numbers.integer(row), text);
            }
        })?;
        Ok(shapes)
    }

    pub fn get(&self, number: i64) -> Option<Shape> {
        serde_json::from_str(self.0.get(&number)?).ok()
    }

    /// The numbers of the shapes that have this part. A numeral counts as the string that it was.
    pub fn with_part(&self, part: &Part) -> impl Iterator<Item = i64> {
        let mut forms = vec![part.clone()];
        if let Part::Column(Encoding::Text, column) = *part {
            forms.push(Part::Numeral { column, places: 0 });
        }
        let forms: Vec<String> = forms.iter().flat_map(serde_json::to_string).collect();
        let has_it = move |text: &str| forms.iter().any(|json| text.contains(json));
        let found = self.0.iter().filter(move |(_, text)| has_it(text));
        found.map(|(&number, _)| number)
    }

    /// Returns the rows that the list is to gain.
    pub fn add(&mut self, shapes: Vec<(i64, String)>) -> Result<RowBuffer> {
        let mut rows = RowBuffer::new(&shape_fields());
        for (number, text) in shapes {
            match self.0.get(&number) {
                Some(known) if *known == text => {}
                Some(_) => return Err(Error::internal("two shapes have one hash")),
                None => {
                    rows.push_row(&[
                        TypedValue::Integer(number),
                        TypedValue::Text(text.as_bytes()),
                    ]);
                    self.0.insert(number, text);
                }
            }
        }
        Ok(rows)
    }
}
