//! The crate's errors as Python's exceptions.

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use wgpu_pooling::Error;

pub fn exception(error: Error) -> PyErr {
    with_message(&error, error.to_string())
}

pub fn with_message(error: &Error, message: String) -> PyErr {
    match error {
        Error::Descriptor { reason, .. } if reason.starts_with("there is no such key") => {
            PyTypeError::new_err(message)
        }
        Error::Tensor { field: "dtype", .. } => PyTypeError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::NoAdapter { .. } | Error::Device { .. } => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// The numbers as Python writes a shape.
pub fn tuple(numbers: &[impl ToString]) -> String {
    let numbers: Vec<_> = numbers.iter().map(ToString::to_string).collect();
    format!("({}{})", numbers.join(", "), if numbers.len() == 1 { "," } else { "" })
}
