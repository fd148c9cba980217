//! Failures as the package's `PoolingError`.

use std::fmt::Display;

use serde_json::Value;
use wasm_bindgen::JsValue;
use wgpu_pooling::{Error, Facts};

use crate::json::object;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    code: &'static str,
    message: String,
    /// The `ErrorFacts` of `src/error.ts`.
    facts: Value,
}

impl Failure {
    pub fn new(code: &'static str, message: impl Display) -> Self {
        Self { code, message: message.to_string(), facts: Value::Null }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let Facts { kind, axis, value, limit, .. } = error.facts();
        let facts = object([
            ("kind", kind.name().into()),
            ("field", error.field().into()),
            ("axis", axis.into()),
            ("value", value.into()),
            ("limit", limit.into()),
        ]);
        Self { facts, ..Self::new(error.code(), error) }
    }
}

/// `src/wasm.ts` turns the three into an `Error`.
impl From<Failure> for JsValue {
    fn from(Failure { code, message, facts }: Failure) -> Self {
        js_sys::Array::of3(&code.into(), &message.into(), &facts.to_string().into()).into()
    }
}
