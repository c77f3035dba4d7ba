//! The driver and the tasks of a load on many machines, for `denest.spark`.

use std::path::PathBuf;

use denest::cluster::{self, Bundles, Chunk, Cluster, ClusterInput, Content};
use denest::{Error, ErrorKind};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;

use crate::commands::{report_json, warn_of_commit};
use crate::errors::{Failure, raise};
use crate::keywords::load_request;

/// A Python object with the methods of [`Cluster`].
struct Scheduler<'py> {
    object: Bound<'py, PyAny>,
    cores: usize,
    raised: Option<PyErr>,
}

impl<'py> Scheduler<'py> {
    fn run(
        &mut self,
        step: &str,
        arguments: impl pyo3::call::PyCallArgs<'py>,
    ) -> denest::Result<Vec<Vec<u8>>> {
        self.object
            .call_method1(step, arguments)
            .and_then(|results| results.extract())
            .map_err(|raised| {
                self.raised = Some(raised);
                Error::new(ErrorKind::Interrupted, "the scheduler has failed")
            })
    }
}

impl Cluster for Scheduler<'_> {
    fn cores(&self) -> usize {
        self.cores
    }

    fn survey(&mut self, job: &[u8]) -> denest::Result<Vec<Vec<u8>>> {
        self.run("survey", (job,))
    }

    fn write(
        &mut self,
        job: &[u8],
        stored_files: usize,
        partitions: usize,
    ) -> denest::Result<Vec<Vec<u8>>> {
        self.run("write", (job, stored_files, partitions))
    }

    fn rewrite(&mut self, job: &[u8], tasks: usize) -> denest::Result<Vec<Vec<u8>>> {
        self.run("rewrite", (job, tasks))
    }
}

#[pyfunction]
pub fn load_on<'py>(
    scheduler: Bound<'py, PyAny>,
    destination: PathBuf,
    name: Option<String>,
    files: Vec<String>,
    other_columns: Option<Vec<u8>>,
    other_columns_are_meant: bool,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<String> {
    let py = scheduler.py();
    let (destination, options, call) = load_request(&destination, keywords)?;
    let mut scheduler = Scheduler {
        cores: scheduler.getattr("cores")?.extract()?,
        object: scheduler,
        raised: None,
    };
    let input = ClusterInput {
        name,
        files,
        other_columns,
        other_columns_are_meant,
    };
    match destination.load_on(&mut scheduler, &input, &options) {
        Ok(report) => {
            // Python sees no signal while the driver commits.
            let signalled = py.check_signals();
            if signalled.is_err() && !report.dry_run {
                warn_of_commit(py)?;
            }
            signalled.and_then(|()| report_json(&report))
        }
        Err(error) => Err(scheduler
            .raised
            .unwrap_or_else(|| Failure::new(&error, Some(&call)).into())),
    }
}

#[pyfunction]
pub fn is_data_file(path: PathBuf) -> bool {
    cluster::is_data_file(&path)
}

#[pyclass(unsendable)]
pub struct Reader(cluster::Reader);

/// A number for `content` says where the texts end, and their other columns begin.
fn chunk<'a>(
    name: &'a str,
    piece: u64,
    content: &Bound<'_, PyAny>,
    bytes: &'a [u8],
) -> PyResult<Chunk<'a>> {
    let content = match content.extract::<&str>() {
        Err(_) => Content::Rows {
            text_bytes: content.extract()?,
        },
        Ok("file") => Content::File,
        Ok("lines") => Content::Lines,
        Ok("documents") => Content::Documents,
        Ok(other) => {
            return Err(PyValueError::new_err(format!(
                "no content is called {other}"
            )));
        }
    };
    Ok(Chunk {
        name,
        piece,
        content,
        bytes,
    })
}

#[pymethods]
impl Reader {
    #[new]
    fn new(job: &[u8]) -> PyResult<Self> {
        cluster::Reader::new(job).map(Self).map_err(raise)
    }

    fn survey(
        &mut self,
        name: &str,
        piece: u64,
        content: &Bound<'_, PyAny>,
        bytes: &[u8],
    ) -> PyResult<()> {
        self.0
            .survey(chunk(name, piece, content, bytes)?)
            .map_err(raise)
    }

    fn finish(&self) -> PyResult<Vec<u8>> {
        self.0.finish().map_err(raise)
    }

    fn deal(
        &mut self,
        name: &str,
        piece: u64,
        content: &Bound<'_, PyAny>,
        bytes: &[u8],
    ) -> PyResult<Bundles> {
        self.0
            .deal(chunk(name, piece, content, bytes)?)
            .map_err(raise)
    }
}

#[pyfunction]
pub fn deal_stored(job: &[u8], file: usize) -> PyResult<Bundles> {
    cluster::deal_stored(job, file).map_err(raise)
}

#[pyfunction]
pub fn write_partition(job: &[u8], part: u32, bundles: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    let bundles: Vec<&[u8]> = bundles.iter().map(|bundle| &**bundle).collect();
    cluster::write_partition(job, part, &bundles).map_err(raise)
}

#[pyfunction]
pub fn rewrite_files(job: &[u8], task: usize) -> PyResult<Vec<u8>> {
    cluster::rewrite_files(job, task).map_err(raise)
}
