//! JSON text is parsed by JavaScript's own parser, since serde_json's would add 20 kB to each module.

use js_sys::{Array, JSON, Object};
use serde_json::{Map, Value};
use wasm_bindgen::{JsCast, JsValue};
use wgpu_pooling::Scalar;

use crate::error::{Failure, Result};

/// Reads what `toJson` of `src/wasm.ts` wrote. What users gave it is checked later, so as to name the field.
pub fn parse(json: &str) -> Result<Value> {
    JSON::parse(json).map(value_of).map_err(|_| Failure::new("argument", format_args!("{json} is not JSON")))
}

fn value_of(parsed: JsValue) -> Value {
    if let Some(number) = parsed.as_f64() {
        match Scalar::from(number).to_integer() {
            Some(whole @ 0..) => (whole as u64).into(),
            Some(whole) => (whole as i64).into(),
            None => number.into(),
        }
    } else if let Some(text) = parsed.as_string() {
        text.into()
    } else if let Some(list) = parsed.dyn_ref::<Array>() {
        list.iter().map(value_of).collect()
    } else if parsed.is_object() {
        let mut object = Map::new();
        for entry in Object::entries(parsed.unchecked_ref()).iter().map(JsCast::unchecked_into::<Array>) {
            object.insert(entry.get(0).as_string().unwrap_or_default(), value_of(entry.get(1)));
        }
        object.into()
    } else {
        parsed.as_bool().into()
    }
}

/// What `json!` gives, in much less code.
pub fn object<const N: usize>(mut entries: [(&str, Value); N]) -> Value {
    #[inline(never)]
    fn of(entries: &mut [(&str, Value)]) -> Value {
        let mut object = Map::new();
        for (key, value) in entries {
            object.insert((*key).into(), value.take());
        }
        object.into()
    }
    of(&mut entries)
}
