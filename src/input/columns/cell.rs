//! One cell of a table.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellType {
    /// From a text file, where numbers and nulls are text too.
    Untyped,
    /// A string from a database.
    Text,
    /// A number or null from a database, as JSON.
    Literal,
}

#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    pub text: &'a [u8],
    pub cell_type: CellType,
}
