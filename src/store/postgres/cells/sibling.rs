//! The column of text beside one of dates or timestamps. It takes the later values that are none, so that one `"n/a"`
//! changes no type under the user's queries. Together they read as one column of text.

use super::column_type::PostgresType;
use crate::schema::plan::{Column, ColumnRole, PostgresName, StoredType};
use crate::store::sqlite::quote;

#[derive(Clone)]
pub struct TextSibling {
    pub name: String,
    /// That of the column beside it.
    pub time_type: PostgresType,
}

impl TextSibling {
    /// What a column would have, if it has times and other values.
    pub fn for_column(column: &Column) -> Option<Self> {
        let kind = column.types.time_kind()?;
        let name = format!("{}__text", column.name);
        let is_mixed = column.types.narrowest() == StoredType::Text;
        let is_field = matches!(column.role, ColumnRole::Field(_) | ColumnRole::Carried(_));
        (is_mixed && is_field && name.len() <= PostgresName::LONGEST).then_some(Self {
            name,
            time_type: PostgresType::Plain(StoredType::Time(kind)),
        })
    }

    pub fn definition(&self) -> String {
        format!("{} text", quote(&self.name))
    }

    /// The value of either column, in the table `this`.
    pub fn selected_with(&self, column: &Column) -> String {
        let time = time_as_text(&format!("this.{}", quote(&column.name)));
        format!("coalesce({time}, this.{})", quote(&self.name))
    }
}

/// In ISO 8601, which a cast would not give.
pub fn time_as_text(time: &str) -> String {
    format!("(to_json({time}) #>> '{{}}')")
}
