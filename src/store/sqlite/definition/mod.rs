//! What `sqlite_schema` says: our tables, indexes and views, and what the user has added to them.

pub mod alterations;
pub mod define;
pub mod full_text;
pub mod indexes;
pub mod objects;
pub mod primary_key;
pub mod statistics;
pub mod table_sql;
pub mod user_objects;
pub mod views;
