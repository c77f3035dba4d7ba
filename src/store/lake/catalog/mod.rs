//! An open lake as the catalog that every command reads.

mod columns;
mod deletions;
mod documents;
mod holdings;
mod listing;
mod sorting;
mod stored_rows;
mod window;
