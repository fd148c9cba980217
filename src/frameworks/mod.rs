//! Descriptors from each framework's own parameters, with that framework's defaults.
//!
//! Each has a builder whose methods are the framework's parameter names, and a JSON form with the
//! same names and the operator under `"op"`.
//!
//! ```
//! use wgpu_pooling::frameworks::{Onnx, PyTorch, PyTorchOp};
//!
//! let shape = [1, 64, 35, 35];
//! let torch = PyTorch::new(PyTorchOp::AvgPool2d).kernel_size(3).padding(1).ceil_mode(true);
//! assert_eq!(torch.to_pool(&shape)?.output_shape(&shape)?, [1, 64, 12, 12]);
//!
//! let onnx = Onnx::from_json(r#"{"op": "MaxPool", "kernel_shape": [3, 3], "auto_pad": "SAME_UPPER"}"#)?;
//! assert_eq!(onnx.to_pool(&shape)?.output_shape(&shape)?, shape);
//! # Ok::<(), wgpu_pooling::Error>(())
//! ```

/// Declares a framework's parameters: a builder, `from_json`, and `only`, which refuses the
/// parameters that an operator doesn't have.
macro_rules! parameters {
    (
        $(#[$meta:meta])*
        pub struct $name:ident for $op:ident {
            $($(#[$field_meta:meta])* $field:ident($given:ty): $stored:ty = $key:literal,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        #[must_use]
        pub struct $name {
            op: $op,
            $($field: Option<$stored>,)+
        }

        impl $name {
            /// The operator with every parameter at its default.
            pub fn new(op: $op) -> Self {
                Self { op, $($field: None,)+ }
            }

            $(
                $(#[$field_meta])*
                pub fn $field(self, value: $given) -> Self {
                    Self { $field: Some(value.into()), ..self }
                }
            )+

            #[allow(dead_code, reason = "all of WebNN's operations have the same options")]
            fn only(&self, keys: &[&str]) -> $crate::Result<()> {
                let given = [$(($key, self.$field.is_some())),+];
                match given.into_iter().find(|(key, given)| *given && !keys.contains(key)) {
                    Some((key, _)) => Err($crate::Error::descriptor(key, format!("{} has no such parameter", self.op))),
                    None => Ok(()),
                }
            }
        }

        $crate::descriptor::json::json_readers!($name, r#"{"op": operator, parameter: value, ...}"#);

        impl $crate::descriptor::json::FromObject for $name {
            fn from_object(object: &$crate::descriptor::json::Object) -> $crate::Result<Self> {
                object.check_keys(&["op", $($key),+])?;
                let mut read = Self::new(object.required("op")?);
                $(read.$field = object.optional($key)?;)+
                Ok(read)
            }
        }
    };
}

mod onnx;
mod pytorch;
mod webnn;

pub use onnx::{AutoPad, CoordinateMode, Onnx, OnnxOp, RoiMode};
pub use pytorch::{OutputSize, PyTorch, PyTorchOp};
pub use webnn::{WebNn, WebNnLayout, WebNnOp, WebNnRounding};

use std::fmt::Display;

use crate::{Error, Pool, Reduce, Result};

fn required<T: Clone>(op: impl Display, key: &str, value: &Option<T>) -> Result<T> {
    value.clone().ok_or_else(|| Error::descriptor(key, format!("{op} needs it")))
}

fn check_length<T>(key: &str, values: Option<&Vec<T>>, length: usize) -> Result<()> {
    match values.map(Vec::len).filter(|&given| given != length) {
        Some(given) => {
            Err(Error::descriptor(key, format!("it must have {length} values for this shape, not {given}")))
        }
        None => Ok(()),
    }
}

/// `l2` has a faster kernel than `lp`.
fn norm(power: f64) -> Reduce {
    if power == 2.0 { Reduce::L2 } else { Reduce::Lp(power) }
}

/// Checks `pool` against the shape. An error names the framework's parameter, where `names` has
/// one for the descriptor's key.
fn checked(pool: Pool, input_shape: &[usize], names: &[(&str, &str)]) -> Result<Pool> {
    // A framework's input has a batch and channels, even if it is handed over as an array.
    let pool = Pool { layout: Some(pool.get_layout()), ..pool };
    match pool.output_shape(input_shape) {
        Err(Error::Descriptor { key, reason, facts }) => {
            let name = names.iter().find(|(ours, _)| *ours == key).map_or(key.as_str(), |(_, theirs)| theirs);
            Err(Error::Descriptor { key: name.into(), reason, facts })
        }
        other => other.map(|_| pool),
    }
}
