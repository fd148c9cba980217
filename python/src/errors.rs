//! The crate's errors as Python's exceptions.

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use wgpu_pooling::{Error, ErrorKind, Facts};

/// The exception has the error's facts as attributes.
pub fn exception(error: Error) -> PyErr {
    let (Facts { kind, axis, value, limit, .. }, message) =
        (error.facts(), in_snake_case(&error.to_string()));
    let exception = match (kind, error.field()) {
        (ErrorKind::UnknownKey, _) | (_, Some("dtype")) => PyTypeError::new_err(message),
        (ErrorKind::OutOfMemory, _) => PyMemoryError::new_err(message),
        (ErrorKind::NoAdapter | ErrorKind::NoComputeShaders | ErrorKind::Device, _) => {
            PyRuntimeError::new_err(message)
        }
        _ => PyValueError::new_err(message),
    };
    let described = Python::attach(|py| {
        let object = exception.value(py);
        object.setattr("kind", in_snake_case(kind.name()))?;
        object.setattr("field", error.field().map(in_snake_case))?;
        object.setattr("axis", axis)?;
        object.setattr("value", value)?;
        object.setattr("limit", limit)
    });
    described.err().unwrap_or(exception)
}

/// `message`, with each word that is in camel case spelt as Python's keywords are.
fn in_snake_case(message: &str) -> String {
    let mut spelt = String::new();
    for letter in message.chars() {
        let word = spelt.rsplit(|before: char| !before.is_alphanumeric()).next().unwrap_or_default();
        if letter.is_ascii_uppercase() && word.starts_with(|first: char| first.is_ascii_lowercase()) {
            spelt.extend(['_', letter.to_ascii_lowercase()]);
        } else {
            spelt.push(letter);
        }
    }
    spelt
}
