//! Python's keyword arguments, as the JSON that the crate reads.

use numpy::PyArrayDescr;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PySequence, PyString};
use serde_json::{Map, Value};
use wgpu_pooling::frameworks::PyTorch;

use crate::errors::exception;
use crate::memory::dtype_of;

pub type Keys = Map<String, Value>;

/// No valid value is nested nearly so deeply, and a list that holds itself would never end.
const DEEPEST: usize = 8;

/// A descriptor's keys. Their names, and the names among their values, may be in snake case.
pub fn descriptor(keywords: &Bound<'_, PyDict>) -> PyResult<Keys> {
    object(keywords, 0)
}

fn object(keywords: &Bound<'_, PyDict>, depth: usize) -> PyResult<Keys> {
    let mut keys = Keys::new();
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        let name = name.extract::<&str>()?;
        let value = match name {
            // A name that NumPy doesn't know may be one of the crate's.
            "output_type" if let Ok(descr) = PyArrayDescr::new(value.py(), &value) => {
                dtype_of(&descr)?.name().into()
            }
            _ => match (name, json(name, &value, depth)?) {
                ("nodata" | "constant", Value::Bool(element)) => u8::from(element).into(),
                (_, value) => value,
            },
        };
        keys.insert(camel_case(name), value);
    }
    Ok(keys)
}

/// The JSON descriptor for these arguments of a `torch.nn` module, on an input of this shape.
#[pyfunction]
pub fn from_pytorch(arguments: &Bound<'_, PyDict>, shape: Vec<usize>) -> PyResult<String> {
    let entry = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let name: String = name.extract()?;
        json(&name, &value, 0).map(|value| (name, value))
    };
    let arguments: Keys = arguments.iter().map(entry).collect::<PyResult<_>>()?;
    let pool = PyTorch::try_from(Value::from(arguments)).and_then(|module| module.to_pool(&shape));
    pool.map(|pool| pool.to_json()).map_err(exception)
}

fn json(name: &str, value: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    Ok(if depth > DEEPEST {
        return Err(PyTypeError::new_err(format!("invalid {name}: it is nested too deeply")));
    } else if value.is_none() {
        Value::Null
    } else if let Ok(text) = value.cast::<PyString>() {
        camel_case(text.to_str()?).into()
    } else if let Ok(flag) = value.cast::<PyBool>() {
        flag.is_true().into()
    } else if value.is_instance_of::<PyInt>() {
        value.extract::<i64>().map_or_else(|_| value.to_string().into(), Value::from)
    } else if let Ok(number) = value.cast::<PyFloat>() {
        match number.value() {
            f64::INFINITY => "Infinity".into(),
            f64::NEG_INFINITY => "-Infinity".into(),
            number if number.is_nan() => "NaN".into(),
            number => number.into(),
        }
    } else if let Ok(entries) = value.cast::<PyDict>() {
        object(entries, depth + 1)?.into()
    } else if value.is_instance_of::<PySequence>() {
        value.try_iter()?.map(|item| json(name, &item?, depth + 1)).collect::<PyResult<_>>()?
    } else {
        // NumPy's and PyTorch's arrays and scalars turn themselves into Python's own, if those can hold them.
        match value.call_method0("tolist") {
            Ok(plain) if !plain.get_type().is(value.get_type()) => json(name, &plain, depth + 1)?,
            _ => {
                let reason = format!("{} is not a number, a name, a sequence or a dict", value.repr()?);
                return Err(PyTypeError::new_err(format!("invalid {name}: {reason}")));
            }
        }
    })
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        joined.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    }
    joined
}
