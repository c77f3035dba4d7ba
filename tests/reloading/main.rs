//! Tests of loading into a database that already holds documents, through the real binary.

#![cfg(feature = "cli")]

mod advice;
mod altered_tables;
mod answers;
mod checks;
#[cfg(feature = "delta")]
mod cluster;
mod column_types;
mod conformance;
mod cut_off;
mod damage;
mod dated_dumps;
mod decisions;
#[cfg(feature = "delta")]
mod delta_tables;
#[cfg(feature = "delta")]
mod delta_versions;
mod destinations;
mod diff;
mod evidence;
mod exclusions;
mod families;
mod file_order;
mod generate;
mod guesses;
mod history;
#[cfg(feature = "delta")]
mod in_process;
mod integer_ids;
mod keys;
mod known_files;
mod lake_formats;
mod lake_partitions;
mod lake_rows;
#[cfg(feature = "delta")]
mod lake_small_loads;
mod lineage;
mod masks;
mod model_origins;
mod model_rules;
mod modes;
mod parquet_folders;
mod postgres;
mod primary_keys;
mod properties;
mod repair_and_key;
mod reports;
mod requirements;
mod restore;
mod restore_sequences;
mod routine;
mod selections;
mod snapshot;
mod sources;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod table_names;
mod times_and_decimals;
mod two_roots;
mod user_objects;
mod versions;
mod writes;
