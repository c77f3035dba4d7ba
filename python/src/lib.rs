//! `denest._native`, which the Python files in `python/denest` wrap.

mod arrow_copies;
mod arrow_input;
mod arrow_nulls;
mod arrow_sparse;
mod arrow_views;
mod child;
mod cluster;
mod commands;
mod errors;
mod export;
mod inputs;
mod jobs;
mod json;
mod keywords;
mod messages;
mod process;
mod table;
mod table_transfer;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // SAFETY: this copy of SQLite is the module's own, and nothing has used it yet.
    unsafe { denest::configure_process() };
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(child::serve, module)?)?;
    module.add_function(wrap_pyfunction!(commands::main, module)?)?;
    module.add_function(wrap_pyfunction!(commands::load, module)?)?;
    module.add_function(wrap_pyfunction!(commands::rebuild, module)?)?;
    module.add_function(wrap_pyfunction!(commands::restore, module)?)?;
    module.add_function(wrap_pyfunction!(commands::verify, module)?)?;
    module.add_function(wrap_pyfunction!(commands::diff, module)?)?;
    module.add_function(wrap_pyfunction!(commands::inspect, module)?)?;
    module.add_function(wrap_pyfunction!(commands::schema, module)?)?;
    module.add_function(wrap_pyfunction!(commands::pinned_rules, module)?)?;
    module.add_function(wrap_pyfunction!(commands::log, module)?)?;
    module.add_function(wrap_pyfunction!(commands::convert, module)?)?;
    module.add_function(wrap_pyfunction!(commands::clean, module)?)?;
    module.add_function(wrap_pyfunction!(commands::tables, module)?)?;
    module.add_function(wrap_pyfunction!(commands::query, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::load_on, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::deal_stored, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::is_data_file, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::write_partition, module)?)?;
    module.add_function(wrap_pyfunction!(cluster::rewrite_files, module)?)?;
    module.add_class::<cluster::Reader>()?;
    module.add_class::<export::Export>()?;
    module.add_class::<table::Table>()?;
    Ok(())
}
