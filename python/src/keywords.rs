//! Between Python's keyword arguments and the command line's options.

use std::ffi::OsString;
use std::path::Path;

use denest::cli::{Call, Keyword};
use denest::{Destination, Error, ErrorKind, LoadOptions, Monitor};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyTuple};
use serde::{Deserialize, Serialize};

use crate::errors::raise;
use crate::json::{JsonWriter, Refusal, subscripts};

/// Stands for the inputs in a call, which are not given as words.
pub const INPUTS: &str = "-";

/// What the keywords of a load mean. The call is for `Failure::new`, which words a question's choices with it.
pub fn load_request(
    destination: &Path,
    keywords: &Bound<'_, PyDict>,
) -> PyResult<(Destination, LoadOptions, Call)> {
    let call = UnparsedCall::new("load", vec![destination.into(), INPUTS.into()], keywords)?;
    let read = || {
        let call = call.parse()?;
        Ok((
            call.destination()?,
            call.load_options(&Monitor::default())?,
            call,
        ))
    };
    read().map_err(raise)
}

/// The parts of a [`Call`], which can pass from one process to another.
#[derive(Serialize, Deserialize)]
pub struct UnparsedCall {
    command: String,
    arguments: Vec<OsString>,
    keywords: Vec<(String, Keyword)>,
}

impl UnparsedCall {
    /// A keyword whose value is `None` counts as left out.
    pub fn new(
        command: &str,
        arguments: Vec<OsString>,
        given: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let mut keywords = Vec::new();
        for (name, value) in given {
            if !value.is_none() {
                let name: String = name.extract()?;
                let value = keyword(&name, &value)?;
                keywords.push((name, value));
            }
        }
        Ok(Self {
            command: command.to_owned(),
            arguments,
            keywords,
        })
    }

    pub fn parse(&self) -> denest::Result<Call> {
        Call::new(&self.command, &self.arguments, &self.keywords)
    }
}

fn keyword(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Keyword> {
    if let Ok(switch) = value.cast::<PyBool>() {
        return Ok(Keyword::Switch(switch.is_true()));
    }
    let mut words = Vec::new();
    if let Ok(pairs) = value.cast::<PyMapping>() {
        if name == "rules" {
            return rules(value);
        }
        for pair in pairs.items()? {
            let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = pair.extract()?;
            words.push([word(name, &key)?, word(name, &value)?].join("=".as_ref()));
        }
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        for element in value.try_iter()? {
            words.push(word(name, &element?)?);
        }
    } else {
        return Ok(Keyword::One(word(name, value)?));
    }
    Ok(Keyword::Many(words))
}

fn rules(value: &Bound<'_, PyAny>) -> PyResult<Keyword> {
    let mut writer = JsonWriter::new(&value.py().None().into_bound(value.py()))?;
    match writer.value(value, 0) {
        Ok(()) => Ok(Keyword::of_rules(&String::from_utf8_lossy(&writer.out))),
        Err(Refusal::Raised(error)) => Err(error),
        Err(Refusal::Value { steps, .. }) => {
            let message = format!(
                "rules{} is nothing that a rules file can have",
                subscripts(&steps)
            );
            Err(raise(Error::new(ErrorKind::Usage, message)))
        }
    }
}

fn word(name: &str, value: &Bound<'_, PyAny>) -> PyResult<OsString> {
    if let Ok(switch) = value.cast::<PyBool>() {
        return Ok(switch.is_true().to_string().into());
    }
    if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        return value.str()?.extract();
    }
    // A date, or a date and time.
    if value.hasattr("isoformat")? {
        return value.call_method0("isoformat")?.extract();
    }
    if let Ok(text) = value.extract::<std::path::PathBuf>() {
        return Ok(text.into());
    }
    let message = format!("{name} cannot be of type {}", value.get_type().name()?);
    Err(raise(Error::new(ErrorKind::Usage, message)))
}
