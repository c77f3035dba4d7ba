//! An export that runs a little ahead of the Python code that takes its documents.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::keywords::UnparsedCall;
use crate::messages::{FromChild, Function, Job};
use crate::process::Process;

#[pyclass(module = "denest._native")]
pub struct Export {
    /// The mutex is never waited for; a Python object has to be `Sync`.
    process: Mutex<Option<Process>>,
    /// How many documents were damaged, once all have been given.
    #[pyo3(get)]
    damaged: u64,
}

impl Export {
    fn process(&mut self) -> &mut Option<Process> {
        self.process
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Export {
    #[new]
    fn new(
        destination: PathBuf,
        table: Option<String>,
        keywords: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let mut arguments = vec![destination.into()];
        arguments.extend(table.map(Into::into));
        let job = Job {
            function: Function::Export,
            call: UnparsedCall::new("export", arguments, keywords)?,
            inputs: Vec::new(),
            table_copies: None,
        };
        Ok(Self {
            process: Mutex::new(Some(Process::start(keywords.py(), &job)?)),
            damaged: 0,
        })
    }

    /// The JSON text of the next documents; none at the end.
    fn next_chunk<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyString>>> {
        if let Some(process) = self.process()
            && let Some((FromChild::Documents { lengths }, texts)) =
                process.receive(&py.None().into_bound(py))?
        {
            let mut start = 0;
            let mut documents = Vec::new();
            for length in lengths {
                documents.push(PyString::from_bytes(py, &texts[start..start + length])?);
                start += length;
            }
            return Ok(documents);
        }
        if let Some(process) = self.process().take() {
            self.damaged = process.finish(py)?.json.parse()?;
        }
        Ok(Vec::new())
    }

    /// When it returns, the database's lock is free.
    fn close(&mut self, py: Python<'_>) {
        let process = self.process().take();
        py.detach(|| drop(process));
    }
}
