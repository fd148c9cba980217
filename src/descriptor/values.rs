//! How each kind of value in a descriptor is spelt in JSON.

use serde_json::{Value, json};

use super::Clamp;
use crate::{Border, DType, Divisor, Indices, Layout, Nan, Padding, PerAxis, Quantization};
use crate::{Reduce, Rounding, Scalar, Window};

pub(crate) trait Json: Sized {
    /// Completes the sentence "this value is not ...".
    fn expected() -> String;
    fn read(value: &Value) -> Option<Self>;
    fn write(&self) -> Value;
}

/// Implements [`Json`] for enums that are spelt by name.
macro_rules! json_by_name {
    ($($enum:ty),+) => {$(
        impl $crate::descriptor::values::Json for $enum {
            fn expected() -> String {
                let names: Vec<_> = Self::ALL.iter().map(|value| value.name()).collect();
                format!("one of \"{}\"", names.join("\", \""))
            }

            fn read(value: &serde_json::Value) -> Option<Self> {
                value.as_str()?.parse().ok()
            }

            fn write(&self) -> serde_json::Value {
                self.name().into()
            }
        }
    )+};
}

pub(crate) use json_by_name;

json_by_name!(DType, Indices, Layout, Nan, Rounding);

/// `3.0` is as good as `3`: JSON has one kind of number.
fn whole<T: TryFrom<i64>>(value: &Value) -> Option<T> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0)?;
    T::try_from(number as i64).ok()
}

/// The value of an object that has just the one key.
fn tagged<'a>(value: &'a Value, tag: &str) -> Option<&'a Value> {
    value.as_object().filter(|object| object.len() == 1)?.get(tag)
}

impl Json for u32 {
    fn expected() -> String {
        format!("a whole number from 0 to {}", Self::MAX)
    }

    fn read(value: &Value) -> Option<Self> {
        whole(value)
    }

    fn write(&self) -> Value {
        (*self).into()
    }
}

impl Json for isize {
    fn expected() -> String {
        "a whole number".into()
    }

    fn read(value: &Value) -> Option<Self> {
        whole::<i32>(value).map(|number| number as Self)
    }

    fn write(&self) -> Value {
        (*self).into()
    }
}

impl Json for f32 {
    fn expected() -> String {
        "a number".into()
    }

    fn read(value: &Value) -> Option<Self> {
        Scalar::read(value).filter(|number| !number.is_nan()).map(|number| number.to_f64() as Self)
    }

    fn write(&self) -> Value {
        Scalar::as_written(*self).to_f64().into()
    }
}

impl Json for f64 {
    fn expected() -> String {
        f32::expected()
    }

    fn read(value: &Value) -> Option<Self> {
        Scalar::read(value).filter(|number| !number.is_nan()).map(Scalar::to_f64)
    }

    fn write(&self) -> Value {
        (*self).into()
    }
}

/// The numbers that JSON lacks are strings. So may an integer be, since JavaScript would round a long one.
impl Json for Scalar {
    fn expected() -> String {
        r#"a number, "NaN", "Infinity" or "-Infinity""#.into()
    }

    fn read(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some("NaN") => Some(f64::NAN.into()),
            Some("Infinity") => Some(f64::INFINITY.into()),
            Some("-Infinity") => Some(f64::NEG_INFINITY.into()),
            Some(digits) => {
                let whole: i128 = digits.parse().ok()?;
                let exact = u64::try_from(whole).map(Self::from).or(i64::try_from(whole).map(Self::from));
                (whole.unsigned_abs() >= LONG_INTEGER).then(|| exact.unwrap_or((whole as f64).into()))
            }
            None => value
                .as_u64()
                .map(Self::from)
                .or(value.as_i64().map(Self::from))
                .or(value.as_f64().map(Self::from)),
        }
    }

    fn write(&self) -> Value {
        match (self.to_integer(), self.to_f64()) {
            (Some(whole @ 0..), _) => (whole as u64).into(),
            (Some(whole), _) => (whole as i64).into(),
            (None, f64::INFINITY) => "Infinity".into(),
            (None, f64::NEG_INFINITY) => "-Infinity".into(),
            (None, real) if real.is_nan() => "NaN".into(),
            (None, real) => real.into(),
        }
    }
}

/// From here on, a double skips some integers.
const LONG_INTEGER: u128 = 1 << 53;

impl Json for String {
    fn expected() -> String {
        "a string".into()
    }

    fn read(value: &Value) -> Option<Self> {
        value.as_str().map(Self::from)
    }

    fn write(&self) -> Value {
        self.as_str().into()
    }
}

impl Json for bool {
    fn expected() -> String {
        "true, false, 1 or 0".into()
    }

    fn read(value: &Value) -> Option<Self> {
        value.as_bool().or_else(|| u32::read(value).filter(|&flag| flag <= 1).map(|flag| flag == 1))
    }

    fn write(&self) -> Value {
        (*self).into()
    }
}

impl<T: Json> Json for Option<T> {
    fn expected() -> String {
        format!("{} or null", T::expected())
    }

    fn read(value: &Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::read(value).map(Some) }
    }

    fn write(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::write)
    }
}

impl<T: Json> Json for Vec<T> {
    fn expected() -> String {
        format!("an array, each of whose values is {}", T::expected())
    }

    fn read(value: &Value) -> Option<Self> {
        value.as_array()?.iter().map(T::read).collect()
    }

    fn write(&self) -> Value {
        self.iter().map(T::write).collect()
    }
}

impl<T: Json> Json for PerAxis<T> {
    fn expected() -> String {
        format!("{}, or an array of them", T::expected())
    }

    fn read(value: &Value) -> Option<Self> {
        if value.is_array() { Vec::read(value).map(Self::Each) } else { T::read(value).map(Self::All) }
    }

    fn write(&self) -> Value {
        match self {
            Self::All(value) => value.write(),
            Self::Each(values) => values.write(),
        }
    }
}

/// The padding of one axis.
impl Json for [u32; 2] {
    fn expected() -> String {
        "a whole number or [before, after]".into()
    }

    fn read(value: &Value) -> Option<Self> {
        u32::read(value).map(|pad| [pad, pad]).or_else(|| Vec::read(value)?.try_into().ok())
    }

    fn write(&self) -> Value {
        if self[0] == self[1] { self[0].write() } else { self.to_vec().write() }
    }
}

impl Json for Padding {
    fn expected() -> String {
        r#"a whole number from 0 to below 2^31, an array with one or a [before, after] pair for each axis, "valid", "same" or "sameLower""#.into()
    }

    fn read(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some("valid") => Some(Self::Valid),
            Some("same") => Some(Self::Same),
            Some("sameLower") => Some(Self::SameLower),
            _ => PerAxis::read(value).map(Self::Explicit),
        }
    }

    fn write(&self) -> Value {
        match self {
            Self::Explicit(pads) => pads.write(),
            Self::Valid => "valid".into(),
            Self::Same => "same".into(),
            Self::SameLower => "sameLower".into(),
        }
    }
}

impl Json for Reduce {
    fn expected() -> String {
        let names: Vec<_> = Self::PLAIN.iter().map(Self::to_string).collect();
        format!(r#"one of "{}", {{"lp": p}}, {{"quantile": q}}"#, names.join(r#"", ""#))
    }

    fn read(value: &Value) -> Option<Self> {
        let named = value.as_str().and_then(|name| name.parse().ok());
        named
            .or_else(|| f64::read(tagged(value, "lp")?).map(Self::Lp))
            .or_else(|| tagged(value, "quantile")?.as_f64().map(Self::Quantile))
    }

    fn write(&self) -> Value {
        match self {
            Self::Lp(power) => json!({ "lp": power.write() }),
            Self::Quantile(share) => json!({ "quantile": share }),
            plain => plain.to_string().into(),
        }
    }
}

impl Json for Window {
    fn expected() -> String {
        r#"a whole number below 2^31, an array with one for each axis, "global", {"adaptive": size} or {"area": size}"#.into()
    }

    fn read(value: &Value) -> Option<Self> {
        match (tagged(value, "adaptive"), tagged(value, "area")) {
            (Some(size), _) => PerAxis::read(size).map(Self::Adaptive),
            (_, Some(size)) => PerAxis::read(size).map(Self::Area),
            _ if value == "global" => Some(Self::Global),
            _ => PerAxis::read(value).map(Self::Sliding),
        }
    }

    fn write(&self) -> Value {
        match self {
            Self::Sliding(taps) => taps.write(),
            Self::Global => "global".into(),
            Self::Adaptive(size) => json!({ "adaptive": size.write() }),
            Self::Area(size) => json!({ "area": size.write() }),
        }
    }
}

impl Json for Divisor {
    fn expected() -> String {
        r#""valid", "padded", "full" or a positive whole number"#.into()
    }

    fn read(value: &Value) -> Option<Self> {
        let named =
            [Self::Valid, Self::Padded, Self::Full].into_iter().find(|divisor| divisor.write() == *value);
        named.or_else(|| u32::read(value).map(Self::Fixed))
    }

    fn write(&self) -> Value {
        match self {
            Self::Valid => "valid".into(),
            Self::Padded => "padded".into(),
            Self::Full => "full".into(),
            Self::Fixed(divisor) => divisor.write(),
        }
    }
}

impl Json for Clamp {
    fn expected() -> String {
        "[low, high], each a number or null".into()
    }

    fn read(value: &Value) -> Option<Self> {
        let [low, high]: [Option<Scalar>; 2] = Vec::read(value)?.try_into().ok()?;
        let bounds = [low.unwrap_or(f64::NEG_INFINITY.into()), high.unwrap_or(f64::INFINITY.into())];
        (!bounds.into_iter().any(Scalar::is_nan)).then_some(Self(bounds))
    }

    fn write(&self) -> Value {
        let write = |bound: &Scalar| match bound.to_f64() {
            real if Scalar::from(real) == *bound => real.into(),
            _ => bound.write(),
        };
        self.0.iter().map(write).collect()
    }
}

impl Json for Border {
    fn expected() -> String {
        r#""edge", "reflect", "symmetric" or {"constant": a number}"#.into()
    }

    fn read(value: &Value) -> Option<Self> {
        let named =
            [Self::Edge, Self::Reflect, Self::Symmetric].into_iter().find(|border| border.write() == *value);
        named.or_else(|| Scalar::read(tagged(value, "constant")?).map(Self::Constant))
    }

    fn write(&self) -> Value {
        match self {
            Self::Edge => "edge".into(),
            Self::Reflect => "reflect".into(),
            Self::Symmetric => "symmetric".into(),
            Self::Constant(value) => json!({ "constant": value.write() }),
        }
    }
}

impl Json for Quantization {
    fn expected() -> String {
        r#"{"scale": a number, "zeroPoint": a whole number}"#.into()
    }

    fn read(value: &Value) -> Option<Self> {
        let object = value.as_object().filter(|object| object.len() == 2)?;
        Some(Self::new(f32::read(object.get("scale")?)?, whole(object.get("zeroPoint")?)?))
    }

    fn write(&self) -> Value {
        json!({ "scale": self.scale().write(), "zeroPoint": self.zero_point() })
    }
}
