//! Python's values as JSON text. `denest._values` turns the rarer types into those that are known here.

use std::io::Write;

use denest::text::write_real;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PySet, PyString, PyTuple};

/// Far enough past denest's own limit that this only stops a value that holds itself.
const DEEPEST: usize = 300;
const MOST_STEPS_SHOWN: usize = 12;

/// Why a value has no JSON text.
pub enum Refusal {
    /// With the subscripts that lead to it, the innermost first.
    Value {
        problem: String,
        steps: Vec<String>,
    },
    Raised(PyErr),
}

impl From<PyErr> for Refusal {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

impl Refusal {
    pub fn of(problem: impl Into<String>) -> Self {
        Self::Value {
            problem: problem.into(),
            steps: Vec::new(),
        }
    }

    fn under(mut self, step: impl std::fmt::Debug) -> Self {
        if let Self::Value { steps, .. } = &mut self {
            steps.push(format!("[{step:?}]"));
        }
        self
    }
}

/// A value as Python code would reach it.
pub fn subscripts(steps: &[String]) -> String {
    let mut shown: String = steps
        .iter()
        .rev()
        .take(MOST_STEPS_SHOWN)
        .map(String::as_str)
        .collect();
    if steps.len() > MOST_STEPS_SHOWN {
        shown.push('…');
    }
    shown
}

pub struct JsonWriter<'py> {
    pub out: Vec<u8>,
    values: Bound<'py, PyModule>,
    /// The user's function for types that are known to neither side, or `None`.
    default: Bound<'py, PyAny>,
}

impl<'py> JsonWriter<'py> {
    pub fn new(default: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(Self {
            out: Vec::new(),
            values: default.py().import("denest._values")?,
            default: default.clone(),
        })
    }

    pub fn value(&mut self, value: &Bound<'py, PyAny>, depth: usize) -> Result<(), Refusal> {
        if depth > DEEPEST {
            return Err(Refusal::of("is nested too deeply, or holds itself"));
        }
        // An exact type is told by one comparison.
        if let Ok(text) = value.cast_exact::<PyString>() {
            self.string(text)?;
        } else if value.is_exact_instance_of::<PyInt>() {
            self.integer(value)?;
        } else if let Ok(object) = value.cast_exact::<PyDict>() {
            self.object(object, depth)?;
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            self.array(list.iter(), depth)?;
        } else if value.is_none() {
            self.out.extend_from_slice(b"null");
        } else if let Ok(switch) = value.cast::<PyBool>() {
            self.out
                .extend_from_slice(if switch.is_true() { b"true" } else { b"false" });
        } else if let Ok(real) = value.cast::<PyFloat>() {
            write_real(real.value(), &mut self.out);
        } else if let Ok(text) = value.cast::<PyString>() {
            self.string(text)?;
        } else if value.is_instance_of::<PyInt>() {
            self.integer(value)?;
        } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
            self.array(tuple.iter(), depth)?;
        } else {
            self.other(value, depth)?;
        }
        Ok(())
    }

    fn other(&mut self, value: &Bound<'py, PyAny>, depth: usize) -> Result<(), Refusal> {
        let py = value.py();
        let plain = self
            .values
            .call_method1(pyo3::intern!(py, "plain"), (value, &self.default))?;
        if plain.is(py.NotImplemented()) && value.hasattr("__arrow_c_stream__")? {
            let advice =
                "is a frame; pass each as an input of its own, as in load(destination, *frames)";
            return Err(Refusal::of(advice.to_owned()));
        }
        if plain.is(py.NotImplemented()) {
            return Err(Refusal::of(format!(
                "is of type {}, which JSON does not have; convert it, or pass a function that does as default=",
                value.get_type().name()?
            )));
        }
        if let Ok(digits) = plain.cast::<PyBytes>()
            && plain
                .get_type()
                .is(self.values.getattr(pyo3::intern!(py, "Digits"))?)
        {
            self.out.extend_from_slice(digits.as_bytes());
            return Ok(());
        }
        // A container counts its own level.
        let is_container =
            plain.is_exact_instance_of::<PyDict>() || plain.is_exact_instance_of::<PyList>();
        self.value(&plain, depth + usize::from(!is_container))
    }

    fn array(
        &mut self,
        elements: impl Iterator<Item = Bound<'py, PyAny>>,
        depth: usize,
    ) -> Result<(), Refusal> {
        self.out.push(b'[');
        for (index, element) in elements.enumerate() {
            if index > 0 {
                self.out.push(b',');
            }
            self.value(&element, depth + 1)
                .map_err(|refusal| refusal.under(index))?;
        }
        self.out.push(b']');
        Ok(())
    }

    fn object(&mut self, object: &Bound<'py, PyDict>, depth: usize) -> Result<(), Refusal> {
        let mut made_names = None;
        self.out.push(b'{');
        for (index, (key, value)) in object.iter().enumerate() {
            if index > 0 {
                self.out.push(b',');
            }
            match key.cast::<PyString>() {
                Ok(name) => self.string(name)?,
                Err(_) => self.other_key(&key, object, &mut made_names)?,
            }
            self.out.push(b':');
            self.value(&value, depth + 1)
                .map_err(|refusal| refusal.under(&key))?;
        }
        self.out.push(b'}');
        Ok(())
    }

    /// `made_names` are those that the object's earlier keys of other types have been given.
    fn other_key(
        &mut self,
        key: &Bound<'py, PyAny>,
        object: &Bound<'py, PyDict>,
        made_names: &mut Option<Bound<'py, PySet>>,
    ) -> Result<(), Refusal> {
        let py = key.py();
        let name = self
            .values
            .call_method1(pyo3::intern!(py, "key_text"), (key,))?;
        let Ok(name) = name.cast::<PyString>() else {
            return Err(Refusal::of(format!(
                "has the key {key:?}, which cannot be a string"
            )));
        };
        let made_names = match made_names {
            Some(names) => names,
            None => made_names.insert(PySet::empty(py)?),
        };
        if object.contains(name)? || made_names.contains(name)? {
            return Err(Refusal::of(format!(
                "has two keys that are both {name:?} in JSON"
            )));
        }
        made_names.add(name)?;
        Ok(self.string(name)?)
    }

    fn integer(&mut self, value: &Bound<'py, PyAny>) -> PyResult<()> {
        if let Ok(small) = value.extract::<i64>() {
            self.out
                .extend_from_slice(itoa::Buffer::new().format(small).as_bytes());
            return Ok(());
        }
        // Unlike `str`, a Decimal has no limit on the number of digits.
        let digits = self.values.call_method1("Decimal", (value,))?.str()?;
        self.out.extend_from_slice(digits.to_str()?.as_bytes());
        Ok(())
    }

    fn string(&mut self, text: &Bound<'py, PyString>) -> PyResult<()> {
        if let Ok(text) = text.to_str() {
            return Ok(serde_json::to_writer(&mut self.out, text).map_err(std::io::Error::from)?);
        }
        // A lone surrogate has no UTF-8, but it has an escape.
        let escaped = text.py().import("json")?.call_method1("dumps", (text,))?;
        Ok(self.out.write_all(escaped.extract::<&str>()?.as_bytes())?)
    }
}
