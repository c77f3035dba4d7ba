mod database;
mod ids;
mod limits;
mod trees;
