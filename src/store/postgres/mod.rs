//! PostgreSQL as a destination.

pub mod connection;
pub mod dependent_views;
