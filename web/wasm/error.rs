//! Failures as the package's `PoolingError`.

use std::fmt::Display;

use wasm_bindgen::JsValue;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    code: &'static str,
    message: String,
}

impl Failure {
    pub fn new(code: &'static str, message: impl Display) -> Self {
        Self { code, message: message.to_string() }
    }
}

impl From<wgpu_pooling::Error> for Failure {
    fn from(error: wgpu_pooling::Error) -> Self {
        Self::new(error.code(), error)
    }
}

/// `src/wasm.ts` turns the pair into an `Error`.
impl From<Failure> for JsValue {
    fn from(Failure { code, message }: Failure) -> Self {
        js_sys::Array::of2(&code.into(), &message.into()).into()
    }
}
