//! A table in memory, which other libraries take through Arrow's PyCapsule interface.

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, RecordBatch, RecordBatchIterator};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{ArrowError, DataType, SchemaRef};
use denest::text::counted;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::raise;

/// A table in Arrow's memory. pyarrow, polars, DuckDB and pandas take it as it is, any number of times.
#[pyclass(frozen, module = "denest")]
pub struct Table {
    /// Its name.
    #[pyo3(get)]
    pub name: String,
    /// The name of the table that it hangs under; None for a root table.
    #[pyo3(get)]
    pub parent: Option<String>,
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

#[pymethods]
impl Table {
    /// The names of its columns.
    #[getter]
    fn column_names(&self) -> Vec<&str> {
        self.schema
            .fields()
            .iter()
            .map(|field| field.name().as_str())
            .collect()
    }

    /// A pandas DataFrame, whose integers and booleans have pandas' nullable types. It needs pyarrow.
    fn to_pandas<'py>(table: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let methods = table.py().import("denest._table")?;
        methods.call_method1("to_pandas", (table,))
    }

    /// A polars DataFrame.
    fn to_polars<'py>(table: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let polars = table.py().import("polars")?;
        polars.call_method1("DataFrame", (table,))
    }

    fn _repr_html_<'py>(table: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let methods = table.py().import("denest._table")?;
        methods.call_method1("preview", (table,))
    }

    /// Their values as text.
    fn _first_rows(&self, count: usize) -> PyResult<Vec<Vec<Option<String>>>> {
        let batches = self.batches.iter();
        let rows = batches.flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
        let mut texts = Vec::new();
        for (batch, row) in rows.take(count) {
            let cells = batch.columns().iter().map(|column| text_at(column, row));
            let cells: Result<_, _> = cells.collect();
            texts.push(cells.map_err(|error| raise(error.into()))?);
        }
        Ok(texts)
    }

    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn __repr__(&self) -> String {
        let rows = counted(self.__len__() as u64, "row", "rows");
        format!(
            "<denest.Table {:?}, {rows}: {:?}>",
            self.name,
            self.column_names()
        )
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema =
            FFI_ArrowSchema::try_from(&*self.schema).map_err(|error| raise(error.into()))?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    /// The interface lets a producer ignore the requested schema, and leave any cast to the consumer.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = self.batches.clone().into_iter().map(Ok);
        let reader = RecordBatchIterator::new(batches, self.schema.clone());
        PyCapsule::new_with_value(
            py,
            FFI_ArrowArrayStream::new(Box::new(reader)),
            c"arrow_array_stream",
        )
    }
}

fn text_at(column: &dyn Array, row: usize) -> Result<Option<String>, ArrowError> {
    let mut value = column.slice(row, 1);
    if value.logical_null_count() > 0 {
        return Ok(None);
    }
    // Arrow needs a database of zones to print one that has a name, even UTC.
    if let DataType::Timestamp(unit, Some(_)) = column.data_type() {
        value = arrow_cast::cast(&value, &DataType::Timestamp(*unit, Some("+00:00".into())))?;
    }
    Ok(Some(denest::cli::clean(&array_value_to_string(&value, 0)?)))
}
